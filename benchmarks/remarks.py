"""Print the rival's remarks from whole sessions, each with its position and the previous remark.

    python -m benchmarks.remarks --seed 1 --count 200

The output is for reading. The last lines count the remarks by type, and the consecutive repeats.
"""

import argparse
import time
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import pairwise, product
from random import Random
from typing import Any, NamedTuple

import numpy as np

from benchmarks.commands import use_temporary_directory
from benchmarks.rivals import choose_casual_move, choose_keen_move
from tuirl.environments.board.two_player import GameState
from tuirl.gameplay.agent_selection import create_controller
from tuirl.gameplay.commands import OpenRequest
from tuirl.gameplay.profile.player import PlayerProfile
from tuirl.games.board.controllers.analysis import get_exact_move_values
from tuirl.games.board.controllers.duel import DuelController
from tuirl.games.board.controllers.opponents.base import EVEN_LEVEL
from tuirl.games.board.controllers.remarks import Remark
from tuirl.repository.repository import AgentRepository

type Player = Callable[[GameState[Any], Random], int]

TRAINING_GAME_COUNTS = {"tictactoe": 800, "nim": 200, "four-in-a-row": 3000, "gomoku": 1500}
"""The self-play games of the trained rival on each board."""
LEVELS = (EVEN_LEVEL, 0.01, 0.0)
"""The levels at which a trained large-board rival plays; the seed selects one."""
GAMES_PER_SESSION = 10
MISTAKE_PROBABILITY, TAKE_DRAW_PROBABILITY = 0.25, 0.5


class RemarkRecord(NamedTuple):
    game_number: int
    game: GameState[Any]
    human_index: int
    remark: Remark


def choose_fallible_move(game: GameState[Any], rng: Random) -> int:
    """Choose an optimal move of an enumerable game, or with `MISTAKE_PROBABILITY` any move."""
    values = get_exact_move_values(game)
    if rng.random() < MISTAKE_PROBABILITY:
        return rng.choice([*values])
    return max(values, key=lambda move: (values[move], rng.random()))


def play_session(
    duel: DuelController, player: Player, rng: Random, game_count: int
) -> Iterator[RemarkRecord]:
    """Play `game_count` games, and yield each remark before `duel` advances."""
    for _ in range(game_count):
        duel.wait()
        game_number = duel.log.setup["game"]
        while not duel.game.is_terminal:
            if duel.game.moves:
                remark = duel.remarks[len(duel.game.moves) - 1]
                yield RemarkRecord(
                    game_number, duel.game.copy_with_moves(), duel.human_index, remark
                )
            if duel.can_take_draw and rng.random() < TAKE_DRAW_PROBABILITY:
                duel.take_draw()
            else:
                duel.play_human_move(player(duel.game, rng))
            duel.wait()
        yield RemarkRecord(game_number, duel.game, duel.human_index, duel.get_result_remark())
        duel.start_next_game()


def record_session(environment_name: str, is_trained: bool, seed: int) -> list[RemarkRecord]:
    with use_temporary_directory() as directory:
        profile, rng = PlayerProfile(AgentRepository(directory)), Random(seed)
        duel = create_controller(
            profile, OpenRequest(environment_name, "play"), np.random.default_rng(seed)
        )
        while not duel.opponent.is_ready:
            time.sleep(0.1)
        duel.wait()
        if is_trained:
            duel.agent.train(episodes=TRAINING_GAME_COUNTS[environment_name], threads=1)
            if not duel.environment.is_enumerable:
                duel.opponent.set_level(LEVELS[seed // 2 % len(LEVELS)])
        duel.post_game_trainer.refresh_rating()
        player = (
            choose_fallible_move
            if duel.environment.is_enumerable
            else rng.choice([choose_casual_move, choose_keen_move])
        )
        records = [*play_session(duel, player, rng, GAMES_PER_SESSION)]
        duel.close()
        duel.session.close()
    return records


def format_record(record: RemarkRecord, previous_remark: Remark | None) -> str:
    """Return `record` as text. A board is one line of rows, from the top; X moved first."""
    game, environment = record.game, record.game.environment
    plies = range(len(game.moves)) if game.is_terminal else range(len(game.moves))[-2:]
    moves = " ".join(
        f"{ply + 1}.{'you' if ply % 2 == record.human_index else 'me'}:"
        + environment.format_move(game.moves[ply]).removeprefix("the ").removeprefix("column ")
        for ply in plies
    )
    outcome = {None: "draw", record.human_index: "you won"}.get(game.winner, "I won")
    return (
        f"game {record.game_number}, you are {environment.player_names[record.human_index]}"
        f"{f', {outcome}' * game.is_terminal} | {environment.format_state(game.state)} | {moves}\n"
        f"    ({previous_remark.text if previous_remark else 'no previous remark'})\n"
        f"    {record.remark.text}"
    )


def print_remarks(seed: int, remark_count: int) -> None:
    """Print `remark_count` remarks: the same number of consecutive ones from each session."""
    sessions = [*product(TRAINING_GAME_COUNTS, (False, True))]
    window_size, rng = remark_count // len(sessions), Random(seed)
    type_counts, repeat_counts = Counter[str](), Counter[str]()
    for session_index, (environment_name, is_trained) in enumerate(sessions):
        records = record_session(environment_name, is_trained, len(sessions) * seed + session_index)
        print(f"\n== {environment_name}, {'trained' if is_trained else 'blank'} rival")
        start = rng.randrange(max(0, len(records) - window_size) + 1)
        for index, record in [*enumerate(records)][start : start + window_size]:
            print(format_record(record, records[index - 1].remark if index else None))
            repeat_counts["printed"] += 1
        type_counts.update(str(record.remark.remark_type) for record in records)
        for (*_, previous), (*_, current) in pairwise(records):
            repeat_counts["same type"] += previous.remark_type == current.remark_type
            if previous.text == current.text:
                repeat_counts[current.text] += 1
    print(f"\n{type_counts.total()} remarks:", dict(type_counts.most_common()))
    print(dict(repeat_counts))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=200, help="remarks to print")
    options = parser.parse_args()
    print_remarks(options.seed, options.count)
