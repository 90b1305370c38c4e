"""Measure the model of the human: its accuracy, its traps, the habits found, and its speed.

python -m benchmarks.player_model [--games FILE | --only traps|habits|speed]

The trap scores pool three scripted players and rivals of each of `RIVAL_AGES`, in four in a row and
gomoku. Without the model, the rival runs minimax on a tree of the same shape.
"""

import argparse
import time
from collections.abc import Iterator
from copy import copy
from pathlib import Path
from random import Random

import numpy as np

from benchmarks.human_games import ENVIRONMENT_NAME, read_games
from benchmarks.rivals import ENVIRONMENT_NAMES, SCRIPTED_PLAYERS, compute_move_scores, play_game
from benchmarks.table import ResultRow, print_table
from tuirl import Agent
from tuirl.environments.base import resolve_environment
from tuirl.environments.board.two_player import GameState
from tuirl.learners.board.player_model import traps
from tuirl.learners.board.player_model.habits import find_habits
from tuirl.learners.board.player_model.model import fit_player_model, get_player_model
from tuirl.learners.board.player_model.search import BeamSearch
from tuirl.learners.replay_buffer import MAX_GAMES, GameRecord

TUNING_PARTICIPANTS = (0, 1, 2, 10, 11, 12, 13)
"""The participants on whom the features and the penalty were selected."""
RIVAL_AGES = (100, 500, 2_500)
GAMES_PER_PAIRING = 56
RANDOM_OPENING_PLIES = 2
"""Without these, the nearly deterministic players would repeat a few games."""
HABIT_SEED_COUNT, HABIT_GAME_COUNT = 20, 15


def measure_people(path: Path) -> Iterator[ResultRow]:
    hits = {"tuning": [], "held-out": []}
    for participant, games in read_games(path).items():
        agent = Agent.create(ENVIRONMENT_NAME, seed=participant)
        group = hits["tuning" if participant in TUNING_PARTICIPANTS else "held-out"]
        for game_index, (game, player_index) in enumerate(games):
            for ply in range(player_index, len(game.moves) * (game_index >= 3), 2):
                probabilities = agent.predict_move(game.moves[:ply])
                group.append(max(probabilities, key=probabilities.get) == game.moves[ply])
            if game.is_terminal:
                agent.learn_from(game.moves, 1 - player_index)
    for label, group in hits.items():
        yield ResultRow(
            f"moves predicted from the fourth game on, {label} participants",
            f"{np.mean(group):.1%} of {len(group):,}",
        )


def play_searching_rival(agent: Agent, human, game_index: int, *, has_model: bool) -> float:
    """Return the score of `human`. Both rivals search a tree of the same shape."""
    learner, game, rng = agent.learner, GameState(agent.world), Random(game_index)
    while not game.is_terminal:
        if len(game.moves) < RANDOM_OPENING_PLIES:
            move = rng.choice(game.get_legal_actions())
        elif game.current_player == game_index % 2:
            move = human(game, rng)
        elif has_model:
            move = traps.choose_with_model(learner, game).move
        else:
            move, *other_moves = moves = traps.list_candidate_moves(learner, game)
            if other_moves:
                replies = BeamSearch(learner, None).search_replies(game, moves)
                move = moves[np.nanmin(replies.scores, axis=1).argmax()]
        game.apply_action(move)
    return game.get_score(game_index % 2)


def play_rival_of_age(name: str, age: int) -> list[list[float]]:
    """Return the scripted players' scores with and without the model, one pair per opening."""
    rival, scores = Agent.create(name, seed=age), []
    rival.train(episodes=age)
    for human in SCRIPTED_PLAYERS.values():
        agent, rng = rival.copy(), Random(age)
        for index in range(traps.MIN_GAME_COUNT):  # Stored without training, to keep its age.
            game = play_game(rival, human, index, rng)
            agent.learner.replay_buffer.add_game(game.moves, 1 - index % 2, game.winner)
        first_index = 10 * age + len(scores)
        scores += [
            [play_searching_rival(agent, human, index, has_model=flag) for flag in (True, False)]
            for index in range(first_index, first_index + GAMES_PER_PAIRING)
        ]
    return scores


def measure_traps() -> Iterator[ResultRow]:
    all_scores = []
    for name in ENVIRONMENT_NAMES:
        all_scores.append(np.concatenate([play_rival_of_age(name, age) for age in RIVAL_AGES]))
        yield create_ratio_row(name, all_scores[-1])
    yield create_ratio_row("pooled", np.concatenate(all_scores))


def create_ratio_row(label: str, scores) -> ResultRow:
    with_model, without_model = scores.mean(axis=0)
    ratio = with_model / without_model
    error = (scores @ [1, -ratio]).std() / without_model / len(scores) ** 0.5
    return ResultRow(
        f"{label}: the players' score with and without the model, {len(scores):,} games a side",
        f"{with_model:.1%} and {without_model:.1%}, ratio {ratio:.2f} ± {1.96 * error:.2f}",
    )


def choose_without_diagonals(game: GameState, rng: Random) -> int:
    """Play as the keen player on a board whose diagonal lines it cannot see."""
    board, blind_game = copy(game.environment), game.copy_with_moves()
    vars(board)["lines"] = board.lines[np.isin(np.diff(board.lines)[:, 0], (1, board.width))]
    blind_game.environment = board
    return SCRIPTED_PLAYERS["keen"](blind_game, rng)


def choose_beside_last(game: GameState, rng: Random) -> int:
    """Choose by line count among the cells that touch the last piece, if there are any."""
    board = game.environment
    scores = compute_move_scores(board, game.state, game.current_player)
    last_cells = board.get_played_cells(game.moves)[-1:]

    def is_beside(move: int) -> bool:
        row, column = divmod(board.get_target_cell(game.state, move), board.width)
        return any(
            max(abs(row - cell // board.width), abs(column - cell % board.width)) == 1
            for cell in last_cells
        )

    return int(max(scores, key=lambda m: (is_beside(m), scores[m] * rng.lognormvariate(0, 0.25))))


def collect_habit_names(rival: Agent, human, seed: int) -> set[str]:
    """Return every habit that is reported after any game of one sitting."""
    rng, games, names = Random(seed), [], set()
    agent = rival.copy()
    agent.learner.rng = np.random.default_rng(seed)
    for index in range(HABIT_GAME_COUNT):
        game = play_game(agent, human, index, rng)
        games.append(GameRecord(index + 1, tuple(game.moves), 1 - index % 2, 0))
        names |= {habit.name for habit in find_habits(agent.world, games)}
    return names


def measure_habits() -> Iterator[ResultRow]:
    players = {
        "never sees diagonals": (choose_without_diagonals, "misses_diagonals"),
        "answers beside the last move": (choose_beside_last, "follows_rival"),
        "casual": (SCRIPTED_PLAYERS["casual"], None),
        "keen": (SCRIPTED_PLAYERS["keen"], None),
    }
    for name in ENVIRONMENT_NAMES:
        rivals = [Agent.create(name, seed=seed) for seed in range(4)]
        for rival in rivals:
            rival.train(episodes=RIVAL_AGES[1])
        for label, (human, habit_name) in players.items():
            results = [
                collect_habit_names(rivals[seed % len(rivals)], human, seed)
                for seed in range(HABIT_SEED_COUNT)
            ]
            count = sum(habit_name in names if habit_name else bool(names) for names in results)
            yield ResultRow(
                f"{name}, {label}: {'named' if habit_name else 'told of any habit'} in 15 games",
                f"{count} of {HABIT_SEED_COUNT}",
            )


def measure_speed() -> Iterator[ResultRow]:
    def measure_milliseconds(function, *arguments) -> float:
        start_time = time.process_time()
        function(*arguments)
        return 1000 * (time.process_time() - start_time)

    for name in ("nim", "tictactoe", *ENVIRONMENT_NAMES, "gomoku:15x15"):
        agent, rng = Agent.create(resolve_environment(name), seed=0), Random(0)
        agent.train(episodes=20)
        agent.learner.evaluate_sequences(np.zeros((1, 0), np.int64))
        for index in range(MAX_GAMES):
            game = GameState(agent.world)
            while not game.is_terminal:
                game.apply_action(rng.choice(game.get_legal_actions()))
            agent.learner.replay_buffer.add_game(game.moves, index % 2, game.winner)
        games = agent.learner.replay_buffer.get_games()
        fit = measure_milliseconds(fit_player_model, agent.learner, games)
        get_player_model(agent.learner)
        openings = [game.moves[: len(game.moves) // 2] for game in games[:20]]
        predict, choose = (
            np.mean([measure_milliseconds(function, moves) for moves in openings])
            for function in (agent.predict_move, agent.choose)
        )
        yield ResultRow(
            f"{name}, {MAX_GAMES} remembered games: a fit, a prediction and a move",
            f"{fit:.0f}, {predict:.1f} and {choose:.1f} ms",
        )


def run_benchmark() -> Iterator[ResultRow]:
    yield from measure_speed()
    yield from measure_habits()
    yield from measure_traps()


if __name__ == "__main__":
    parts = {"traps": measure_traps, "habits": measure_habits, "speed": measure_speed}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=Path, help="measure accuracy on this data_hvh.txt instead")
    parser.add_argument("--only", choices=parts)
    options = parser.parse_args()
    print_table(
        measure_people(options.games) if options.games else parts.get(options.only, run_benchmark)()
    )
