"""OpenSpiel's rules, Monte Carlo tree search and tabular Q-learner."""

import time
from collections.abc import Iterator
from functools import cache

import numpy as np
import pyspiel
from open_spiel.python import rl_environment, rl_tools
from open_spiel.python.algorithms.tabular_qlearner import QLearner

EPISODES_PER_BATCH = 1000
load_game = cache(pyspiel.load_game)


def replay_moves(game_name: str, moves: list[int]) -> pyspiel.State:
    state = load_game(game_name).new_initial_state()
    for move in moves:
        state.apply_action(move)
    return state


def trace_game(game_name: str, moves: list[int]) -> tuple[list[list[int]], float | None]:
    """Return the legal moves before each of `moves`, and the first player's return if terminal."""
    state, legal_moves = replay_moves(game_name, []), []
    for move in moves:
        legal_moves.append(state.legal_actions())
        if move not in legal_moves[-1]:
            return legal_moves, None
        state.apply_action(move)
    return legal_moves, state.returns()[0] if state.is_terminal() else None


def choose_mcts_move(game_name: str, moves: list[int], simulation_count: int, seed: int) -> int:
    """Search with the settings of OpenSpiel's example: UCT constant 2, one rollout, solving."""
    rollouts = pyspiel.RandomRolloutEvaluator(1, seed)
    game = load_game(game_name)
    bot = pyspiel.MCTSBot(game, rollouts, 2.0, simulation_count, 1000, True, seed, False)
    return int(bot.step(replay_moves(game_name, moves)))


@cache
def _train_in_batches(
    seed: int, positions: tuple[tuple[int, ...], ...]
) -> Iterator[tuple[float, list[list[float]]]]:
    np.random.seed(seed)
    env, epsilon = rl_environment.Environment("tic_tac_toe"), rl_tools.ConstantSchedule(0.3)
    players = [
        QLearner(player_index, 9, step_size=0.5, epsilon_schedule=epsilon)
        for player_index in (0, 1)
    ]
    states = [replay_moves("tic_tac_toe", list(moves)) for moves in positions]
    keys = [
        (state.current_player(), str(state.observation_tensor(state.current_player())))
        for state in states
    ]
    seconds = 0.0
    while True:
        start_time = time.process_time()
        for _ in range(EPISODES_PER_BATCH):
            step = env.reset()
            while not step.last():
                step = env.step([players[step.observations["current_player"]].step(step).action])
            for player in players:
                player.step(step)
        seconds += time.process_time() - start_time
        rows = [players[player_index]._q_values.get(key, {}) for player_index, key in keys]
        yield seconds, [[float(row.get(move, 0.0)) for move in range(9)] for row in rows]


def train_batch(
    seed: int, positions: tuple[tuple[int, ...], ...]
) -> tuple[float, list[list[float]]]:
    """Continue the tic-tac-toe run of `seed` for `EPISODES_PER_BATCH` episodes.

    Return the total CPU seconds and the Q-values at `positions`, each a sequence of moves.
    """
    return next(_train_in_batches(seed, positions))
