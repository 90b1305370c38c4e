"""Print a table of all benchmarks, or of the named ones: python -m benchmarks [NAME...]"""

import sys
from importlib import import_module

from benchmarks.table import print_table

BENCHMARK_NAMES = (
    *("q_learning", "startup", "screens", "tictactoe", "dungeon", "dungeon_coop", "mazes"),
    *("puzzles", "board_puzzles", "player_model", "races", "circuits", "gymnasium"),
    *("saves", "lab", "solve", "large_boards", "rivals", "duels", "nights", "everything"),
)

if unknown_names := set(sys.argv[1:]) - set(BENCHMARK_NAMES):
    sys.exit(
        f"unknown benchmark {unknown_names.pop()!r}; choose from: {', '.join(BENCHMARK_NAMES)}"
    )
print_table(
    row
    for name in sys.argv[1:] or BENCHMARK_NAMES
    for row in import_module(f"benchmarks.{name}").run_benchmark()
)
