"""Measure how quickly a rival stops losing, against scripted players and OpenSpiel's Q-learner."""

import statistics
from collections.abc import Iterator

import numpy as np

from benchmarks.commands import run_json_command, use_temporary_directory
from benchmarks.peers import call_peer
from benchmarks.players import (
    PLAYER_FACTORIES,
    create_habitual_player,
    play_games,
    play_untrained_rival,
)
from benchmarks.table import ResultRow, print_table
from tuirl import Agent
from tuirl.environments.board.k_in_a_row import create_tictactoe
from tuirl.environments.board.positions import enumerate_positions
from tuirl.solvers.games.minimax import count_total_losing_lines

SEEDS = range(1000, 1050)


def measure_scripted_sessions() -> Iterator[ResultRow]:
    for name, create_player in PLAYER_FACTORIES.items():
        for should_learn in (True, False):
            losses = np.array(
                [
                    play_untrained_rival(create_player(seed), seed, 25, should_learn=should_learn)
                    for seed in SEEDS
                ]
            )
            early_loss_rate, late_loss_rate = losses[:, :5].mean(), losses[:, 15:].mean()
            yield ResultRow(
                f"blank rival v “{name}”{', learning off' * (not should_learn)}",
                f"loses {early_loss_rate:.0%} of games 1-5, {late_loss_rate:.1%} of 16-25",
            )


def measure_trained_strength() -> Iterator[ResultRow]:
    evaluations = []
    for seed in SEEDS[:20]:
        rival = Agent.create("tictactoe", seed=seed)
        rival.train(episodes=50_000)
        evaluations.append(rival.evaluate().facts)
    unbeatable_count = sum(metrics["losing_lines"] == 0 for metrics in evaluations)
    x_win_rate, o_win_rate = (
        min(metrics[side]["random"]["wins"] for metrics in evaluations) for side in ("as_x", "as_o")
    )
    yield ResultRow(
        "rival after 50,000 games, worst of 20 seeds",
        f"{unbeatable_count} with no losing line; beats random "
        f"{x_win_rate:.2%} as X, {o_win_rate:.2%} as O",
    )


def measure_solution_stability() -> Iterator[ResultRow]:
    for learner_name in ("rival", "td"):
        solved_counts = np.zeros(2, int)
        for seed in SEEDS[:20]:
            agent = Agent.create("tictactoe", learner_name, seed)
            for check_index, episode_count in enumerate((200_000, 1_000_000)):
                agent.train(episodes=episode_count - agent.episodes)
                solved_counts[check_index] += agent.solved
        early_count, late_count = solved_counts
        description = f"`{learner_name}` solved at 200,000 and at 1,000,000 games"
        yield ResultRow(description, f"{early_count} and {late_count} of 20 seeds")


def measure_nim() -> Iterator[ResultRow]:
    for learner_name in ("rival", "td"):
        agents = [Agent.create("nim", learner_name, seed) for seed in SEEDS[:20]]
        for agent in agents:
            agent.train(until_solved=True, episodes=1_000_000)
        solved_count, max_episode_count = (
            sum(trained_agent.solved for trained_agent in agents),
            max(trained_agent.episodes for trained_agent in agents),
        )
        measured = f"{solved_count} of 20 seeds, within {max_episode_count:,} games"
        yield ResultRow(f"`{learner_name}` solves Nim", measured)


def measure_replay_benefit() -> Iterator[ResultRow]:
    """Compare equal training after six games with a player, with and without replay, and from
    scratch.
    """
    loss_rates = np.zeros(3)
    for seed in SEEDS:
        with_replay, control = (Agent.create("tictactoe", seed=seed) for _ in range(2))
        play_games(with_replay, create_habitual_player(seed), 6)
        without_replay = with_replay.copy()
        without_replay.learner.replay_buffer.game_count[0] = 0
        for agent_index, rival in enumerate((with_replay, without_replay, control)):
            rival.train(episodes=200 - rival.episodes)
            loss_rates[agent_index] += np.mean(
                play_games(rival, create_habitual_player(seed), 10, should_learn=False)
            ) / len(SEEDS)
    yield ResultRow(
        "losses to “same habits” at 200 games, 6 with it: studied, only reviewed, never played",
        ", ".join(f"{loss_rate:.1%}" for loss_rate in loss_rates),
    )


def time_open_spiel_training(seed: int) -> float:
    """Return OpenSpiel's training seconds until it first has no losing line, excluding
    evaluation.
    """
    game, move_sequences = enumerate_positions(create_tictactoe()), {0: ()}
    for position, move in np.argwhere(game.legal_mask).tolist():
        move_sequences.setdefault(
            int(game.next_positions[position, move]), (*move_sequences[position], move)
        )
    nonterminal = np.flatnonzero(game.legal_mask.any(axis=1))
    sequences = tuple(move_sequences[position] for position in nonterminal)
    q = np.zeros(game.legal_mask.shape)
    while True:
        seconds, q[nonterminal] = call_peer("spiel:train_batch", seed, sequences)
        q[~game.legal_mask] = -np.inf
        if (
            count_total_losing_lines(
                create_tictactoe(), game.legal_mask & (q == q.max(axis=1, keepdims=True))
            )
            == 0
        ):
            return seconds


def compare_training_time() -> Iterator[ResultRow]:
    peer_seconds = statistics.median(time_open_spiel_training(seed) for seed in SEEDS[:3])
    for learner_name in ("rival", "td"):
        with use_temporary_directory():
            runs = [
                run_json_command(
                    "train", "tictactoe", "--learner", learner_name, "--seed", seed, "--agent", seed
                )
                for seed in SEEDS[:5]
            ]
        tuirl_seconds = statistics.median(run["seconds"] for run in runs)
        yield ResultRow(
            f"`{learner_name}` until it stays solved (OpenSpiel's "
            f"first pass: {peer_seconds:.1f} s)",
            f"{tuirl_seconds:.3f} s, 1/{peer_seconds / tuirl_seconds:.0f}; "
            f"{sum(run['solved'] for run in runs)} of {len(runs)} solved",
        )


def run_benchmark() -> Iterator[ResultRow]:
    for benchmark in (
        measure_scripted_sessions,
        measure_trained_strength,
        measure_solution_stability,
        measure_nim,
        measure_replay_benefit,
        compare_training_time,
    ):
        yield from benchmark()


if __name__ == "__main__":
    print_table(run_benchmark())
