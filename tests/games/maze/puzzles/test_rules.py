from dataclasses import fields, replace

import pytest

from tuirl.games.maze.puzzles import rules
from tuirl.games.maze.puzzles.book import find_puzzle, load_puzzles
from tuirl.games.maze.puzzles.puzzle import Objective, Puzzle


def format_all_rules(puzzle):
    pieces = [rules.describe_piece(puzzle, piece_type) for piece_type in puzzle.piece_types]
    return rules.describe_rules(puzzle), pieces


def iter_changed_rules(puzzle):
    """Yield copies of the single-learner `puzzle` in which one number of its rules differs."""
    maze, aim = puzzle.maze, puzzle.aim
    is_present = {"pit": "X" in maze.cells or "pit" in puzzle.tiles}
    for name, value in puzzle.rules.items():
        if is_present.get(name, True) and (name != "obstacle" or "M" in maze.cells):
            yield replace(puzzle, rules=puzzle.rules | {name: value + 0.05})
    for name, value in puzzle.rewards.items():
        yield replace(puzzle, rewards=puzzle.rewards | {name: value + 1})
    yield replace(puzzle, settings=puzzle.settings | {"gamma": 0.123})
    yield replace(puzzle, aim=replace(aim, moves=aim.moves + 1))
    yield replace(puzzle, aim=replace(aim, ending="pit" if aim.ending == "home" else "home"))
    yield replace(puzzle, aim=replace(aim, chance=aim.chance / 2, runs=aim.runs + 1))
    if puzzle.late:
        yield replace(puzzle, late=())
    if puzzle.kind == "teach":
        yield replace(puzzle, trust=puzzle.trust + 1)


def test_changing_any_rule_changes_the_description():
    for puzzle in load_puzzles().values():
        for part in puzzle.parts:
            for changed_part in iter_changed_rules(part):
                assert format_all_rules(changed_part) != format_all_rules(part), changed_part


def test_every_field_is_described_or_is_not_a_rule():
    described = (
        "aim rules rewards tiles late trust roles name learner settings experience practice map"
    )
    others = "key title chapter kind task fact seed solution"
    assert {field.name for field in fields(Puzzle)} == {*described.split(), *others.split()}
    assert [field.name for field in fields(Objective)] == [
        *("ending", "moves", "runs", "needed", "chance")
    ]


@pytest.mark.parametrize(
    ("key", "label", "expected_text"),
    [
        ("once-bitten", "Aim", "fall into ◎ within 30 moves, in 5 of 5 runs."),
        ("once-bitten", "Maze", "step -1, ★ 0, ◎ -17.5, ▒ -2."),
        ("slalom", "Aim", "pass ⚑1 ⚑2 in order, reach ★ within 80 moves, 80% of the time."),
        ("crampons", "Ada", "pass ⚑A."),
        ("crampons", "Bit", "pass ⚑B, 40% of moves slip sideways."),
    ],
)
def test_describe_rules_returns_expected_sentence(key, label, expected_text):
    assert dict(rules.describe_rules(find_puzzle(key)))[label] == expected_text
