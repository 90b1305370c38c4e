"""Play scripted humans against a large-board rival: while it trains, at Even, and after replay.

The players share no code with the learner or the ladder. Post-game training budgets were tuned
against `SCRIPTED_PLAYERS` on other seeds.
`MCTS_PLAYERS` were not used in tuning.
"""

import argparse
import math
import time
from collections.abc import Iterator
from pathlib import Path
from random import Random
from statistics import mean
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

from benchmarks.outsiders import create_mcts_player
from benchmarks.table import ResultRow, print_table
from benchmarks.ultimate_players import ULTIMATE_PLAYERS
from tuirl import Agent
from tuirl.array_types import Floats, Ints
from tuirl.environments.board.k_in_a_row import Board
from tuirl.environments.board.two_player import GameState
from tuirl.evaluation.elo import HumanRating
from tuirl.learners.base import NO_LIMIT
from tuirl.learners.board.search import training

ENVIRONMENT_NAMES = ("four-in-a-row", "gomoku")
GAME_NUMBER_RANGES = ((1, 5), (11, 15), (26, 35))
"""The first and last game of each part of a session whose score is reported."""
FIRST_GAME_COUNT = 6
"""The game by which the median sitting should include a loss or a draw."""
COMPLETE_LINE_VALUE = 1e6


def compute_move_scores(board: Board, state: Ints, player_index: int) -> dict[int, float]:
    """Score each legal move by the open lines that it extends or blocks, without lookahead."""
    player_counts, opponent_counts = (
        (state[board.lines] == piece).sum(axis=1) for piece in (player_index + 1, 2 - player_index)
    )
    value_by_count = np.array([*4.0 ** np.arange(board.line_length - 1), COMPLETE_LINE_VALUE, 0])
    line_values = value_by_count[player_counts] * (opponent_counts == 0) * 1.1 + value_by_count[
        opponent_counts
    ] * (player_counts == 0) * np.where(opponent_counts, 1, 0.1)
    line_values[(player_counts == board.line_length - 1) & (opponent_counts == 0)] *= 100
    cell_values = np.bincount(
        board.lines.ravel(), line_values.repeat(board.line_length), board.cell_count
    )
    moves = np.flatnonzero(board.get_legal_action_mask(state)).tolist()
    cells = [board.get_target_cell(state, move) for move in moves] if board.has_gravity else moves
    return dict(zip(moves, cell_values[cells].tolist(), strict=True))


def choose_line_count_move(game: GameState[Board], rng: Random) -> int:
    move_scores = compute_move_scores(game.environment, game.state, game.current_player)
    return int(max(move_scores, key=lambda move: (move_scores[move], rng.random())))


def choose_casual_move(game: GameState[Board], rng: Random) -> int:
    """Choose a move with high score noise, and overlook a required block with probability 0.2."""
    move_scores = compute_move_scores(game.environment, game.state, game.current_player)
    if max(move_scores.values()) < 100 * COMPLETE_LINE_VALUE and rng.random() < 0.2:
        move_scores = {move: score % COMPLETE_LINE_VALUE for move, score in move_scores.items()}
    return int(max(move_scores, key=lambda move: move_scores[move] * rng.lognormvariate(0, 0.7)))


def choose_keen_move(game: GameState[Board], rng: Random) -> int:
    """Choose a move with low score noise, avoiding moves that allow an immediate win."""
    board, move_scores = (
        game.environment,
        compute_move_scores(game.environment, game.state, game.current_player),
    )
    ranked_moves = sorted(
        move_scores, key=lambda move: -move_scores[move] * rng.lognormvariate(0, 0.25)
    )
    for move in ranked_moves[:5]:
        reply_scores = compute_move_scores(
            board,
            board.apply_action(game.state, move, game.current_player),
            1 - game.current_player,
        )
        if (
            move_scores[move] >= 100 * COMPLETE_LINE_VALUE
            or max(reply_scores.values(), default=0) < 100 * COMPLETE_LINE_VALUE
        ):
            return int(move)
    return int(ranked_moves[0])


def choose_strong_move(game: GameState[Board], rng: Random) -> int:
    """Choose a move by a 3-ply search over the highest-scoring moves."""
    values = search_move_values(game.environment, game.state, game.current_player, 3)
    return int(max(values, key=lambda move: values[move] + 3 * rng.random()))


def search_move_values(
    board: Board, state: Ints, player_index: int, depth: int
) -> dict[int, float]:
    move_scores, values = compute_move_scores(board, state, player_index), {}
    ranked_moves = sorted(move_scores, key=lambda move: -move_scores[move])[: depth + 2]
    if ranked_moves and move_scores[ranked_moves[0]] >= 100 * COMPLETE_LINE_VALUE:
        return {ranked_moves[0]: COMPLETE_LINE_VALUE * depth}
    for move in ranked_moves[
        : 1 if ranked_moves and move_scores[ranked_moves[0]] >= COMPLETE_LINE_VALUE else None
    ]:
        next_state = board.apply_action(state, move, player_index)
        if depth > 1:
            values[move] = -max(
                search_move_values(board, next_state, 1 - player_index, depth - 1).values(),
                default=0,
            )
        else:
            player_counts, opponent_counts = (
                (next_state[board.lines] == piece).sum(axis=1)
                for piece in (player_index + 1, 2 - player_index)
            )
            line_values: Floats = 4.0**player_counts * (
                opponent_counts == 0
            ) - 2 * 4.0**opponent_counts * (player_counts == 0)
            values[move] = float(line_values.sum())
    return values


def create_habitual_player(habit_seed: int):
    """Return `choose_keen_move`, made a function of the position with probability 0.95."""

    def choose_move(game: GameState[Board], rng: Random) -> int:
        position_rng = Random(bytes([habit_seed]) + game.state.tobytes())
        return choose_keen_move(game, rng if rng.random() < 0.05 else position_rng)

    return choose_move


def create_tree_search_player(simulation_count: int):
    """Return a player that uses OpenSpiel's MCTS, which has no line heuristic."""

    def choose_move(game: GameState[Board], rng: Random) -> int:
        return create_mcts_player(game.environment, simulation_count, rng.randrange(2**30))(
            game, rng
        )

    return choose_move


SCRIPTED_PLAYERS = {
    "casual": choose_casual_move,
    "keen": choose_keen_move,
    "strong": choose_strong_move,
}
MCTS_PLAYERS = {f"MCTS of {count:,}": create_tree_search_player(count) for count in (30, 150, 750)}


def play_game(
    agent: Agent, human, game_index: int, rng: Random, **choose_options
) -> GameState[Board]:
    """Play one game between `agent` and `human`, who moves first if `game_index` is even."""
    game = GameState(agent.world)
    while not game.is_terminal:
        is_human_turn = game.current_player == game_index % 2
        game.apply_action(
            human(game, rng) if is_human_turn else agent.choose(game.moves, **choose_options)
        )
    return game


class Session(NamedTuple):
    points: list[float]
    """The human's points in each game."""
    generation: int
    max_learning_seconds: float
    """The longest processor time of `learn_from`."""
    replay_results: list[bool]
    """After each game, whether each earlier winning line won when it was replayed."""


def replay_line(agent: Agent, line: list[int], human_index: int) -> bool:
    """Return whether the legal moves of `line` beat `agent`, played in order."""
    game, remaining_moves = GameState(agent.world), iter(line)
    while not game.is_terminal:
        legal_moves = game.get_legal_actions()
        if game.current_player != human_index:
            game.apply_action(agent.learner.get_best_moves(game)[-1])
        elif (move := next(filter(legal_moves.__contains__, remaining_moves), None)) is not None:
            game.apply_action(move)
        else:
            break
    return game.winner == human_index


def play_session(
    environment_name: str, human, seed: int, game_count: int, *, should_replay: bool = True
) -> Session:
    """Play `human` against an initially untrained rival, without the self-play timeout."""
    agent, rng = Agent.create(environment_name, seed=seed), Random(seed)
    points, durations, winning_lines, replay_results = [], [], [], []
    agent.learner.compile_kernels()
    for game_index in range(game_count):
        game, human_index = play_game(agent, human, game_index, rng), game_index % 2
        points.append(game.get_score(human_index))
        if game_index == game_count - 1:
            break
        start_time = time.process_time()
        with patch.object(training, "SELF_PLAY_TIMEOUT_SECONDS", math.inf):
            agent.learn_from(game.moves, 1 - human_index)
        durations.append(time.process_time() - start_time)
        if should_replay and game.winner == human_index:
            winning_lines.append((game.moves[human_index::2], human_index))
        replay_results += [replay_line(agent, *line) for line in winning_lines]
    return Session(points, agent.learner.generation, max(durations), replay_results)


def measure_first_games(environment_name: str, seed_count: int) -> Iterator[ResultRow]:
    for label, human in SCRIPTED_PLAYERS.items():
        points = np.array(
            [
                play_session(environment_name, human, 400 + seed, FIRST_GAME_COUNT).points
                for seed in range(seed_count)
            ]
        )
        first_numbers = np.where((points < 1).any(axis=1), (points < 1).argmax(axis=1) + 1, np.inf)
        median_number, score = np.median(first_numbers), points[:, :5].mean()
        yield ResultRow(
            f"{environment_name}, {label}, {seed_count} sittings: games 1-5; first loss or draw",
            f"{score:.0%}; median game {median_number:g}, "
            f"by game {FIRST_GAME_COUNT} in {np.isfinite(first_numbers).sum()}",
        )


def measure_rival_progress(
    environment_name: str, seed_count: int, humans=SCRIPTED_PLAYERS
) -> Iterator[ResultRow]:
    sessions, mean_generations = [], []
    for label, human in humans.items():
        sessions += [
            play_session(environment_name, human, 200 + seed, 35) for seed in range(seed_count)
        ]
        points = np.array([session.points for session in sessions[-seed_count:]])
        for first, last in GAME_NUMBER_RANGES:
            score = points[:, first - 1 : last].mean()
            yield ResultRow(
                f"{environment_name}, {label} against a blank rival, games {first}-{last}",
                f"{score:.0%}",
            )
        mean_generations.append(mean(session.generation for session in sessions[-seed_count:]))
    yield ResultRow(
        f"{environment_name}, the rival's final generation",
        ", ".join(f"{count:.1f}" for count in mean_generations),
    )
    replay_results = [has_won for session in sessions for has_won in session.replay_results]
    yield ResultRow(
        f"{environment_name}, replays of a winning line that win again",
        f"{sum(replay_results)} of {len(replay_results):,}",
    )
    max_seconds = max(session.max_learning_seconds for session in sessions)
    yield ResultRow(
        f"{environment_name}, longest processor time after a game", f"{max_seconds:.2f} s"
    )


def measure_ultimate_sessions(
    seed_count: int, labels=tuple(ULTIMATE_PLAYERS)
) -> Iterator[ResultRow]:
    """Yield each newcomer's score in every five games of a session of ultimate."""
    for label in labels:
        sessions = [
            play_session("ultimate", ULTIMATE_PLAYERS[label], 200 + seed, 35, should_replay=False)
            for seed in range(seed_count)
        ]
        scores = np.reshape([session.points for session in sessions], (seed_count, -1, 5)).mean(
            (0, 2)
        )
        max_seconds = max(session.max_learning_seconds for session in sessions)
        yield ResultRow(
            f"ultimate, {label}, {seed_count} sittings: each five games; longest study",
            f"{' '.join(f'{score:.0%}' for score in scores)}; {max_seconds:.1f} s",
        )


def measure_even_difficulty(agent: Agent) -> Iterator[ResultRow]:
    for label, human in SCRIPTED_PLAYERS.items():
        human_rating, rng, points = HumanRating(), Random(100), []
        for game_index in range(60):
            game = play_game(agent, human, game_index, rng, rating=human_rating.rating)
            points.append(game.get_score(game_index % 2))
            level = agent.evaluator.calibrate_level(human_rating.rating)
            human_rating = human_rating.apply_result(
                human_rating.rating if level.is_rating_lower_bound else level.rating, points[-1]
            )
        mean_score = mean(points[10:])
        yield ResultRow(
            f"{agent.world.name} after {agent.episodes:,} games, {label} at Even, 11-60",
            f"{mean_score:.0%}, rated {human_rating.rating:.0f}",
        )


def measure_replay_benefit(
    environment_name: str,
    seed_count: int,
    *,
    should_learn_between_games: bool,
    game_count: int = 1_500,
) -> ResultRow:
    """Compare two equally trained agents, one of which first played 20 games against the opponent.

    The opponent has five habit seeds. With `should_learn_between_games` the agent learns after each
    game, as in the UI; otherwise the games are only added to its replay buffer.
    """
    losses = [0, 0]

    def play_habitual_games(
        agent: Agent, session_length: int, rng: Random
    ) -> Iterator[GameState[Board]]:
        return (
            play_game(agent, create_habitual_player(game_index // 2 % 5), game_index, rng)
            for game_index in range(session_length)
        )

    for seed in range(100, 100 + seed_count):
        control, rng = Agent.create(environment_name, seed=seed), Random(seed)
        control.learner.run(NO_LIMIT, game_count // 3)
        rival = control.copy()
        for game_index, game in enumerate(play_habitual_games(rival, 20, rng)):
            if should_learn_between_games:
                rival.learn_from(game.moves, 1 - game_index % 2)
            else:
                rival.learner.replay_buffer.add_game(game.moves, 1 - game_index % 2, game.winner)
        total_episodes = rival.episodes + game_count
        for agent_index, agent in enumerate((rival, control)):
            agent.learner.run(NO_LIMIT, total_episodes - agent.episodes)
            indexed_games = enumerate(play_habitual_games(agent, 40, rng))
            losses[agent_index] += sum(
                game.winner == game_index % 2 for game_index, game in indexed_games
            )
    schedule_label = "between games" if should_learn_between_games else "only afterwards"
    return ResultRow(
        f"{environment_name}, losses in {40 * seed_count} games to a "
        f"habitual player, studied {schedule_label} or not at all",
        f"{losses[0]} against {losses[1]}",
    )


def run_benchmark(seed_count: int = 1, save_paths: tuple[Path, ...] = ()) -> Iterator[ResultRow]:
    for environment_name in ENVIRONMENT_NAMES:
        yield from measure_first_games(environment_name, 5 * seed_count)
        yield from measure_rival_progress(environment_name, seed_count)
        yield from (
            measure_replay_benefit(
                environment_name, seed_count, should_learn_between_games=should_learn
            )
            for should_learn in (True, False)
        )
        if not save_paths:
            agent = Agent.create(environment_name, seed=100)
            agent.learner.run(NO_LIMIT, 10_000)
            yield from measure_even_difficulty(agent)
    yield from measure_rival_progress("four-in-a-row", seed_count, MCTS_PLAYERS)
    yield from measure_ultimate_sessions(seed_count)
    for save_path in save_paths:
        yield from measure_even_difficulty(Agent.load(save_path))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10, help="sessions for each figure")
    parser.add_argument("saves", nargs="*", type=Path, help="trained agents to play at Even")
    parser.add_argument("--ultimate", action="store_true", help="measure only ultimate")
    options = parser.parse_args()
    print_table(
        measure_ultimate_sessions(options.seeds)
        if options.ultimate
        else run_benchmark(options.seeds, tuple(options.saves))
    )
