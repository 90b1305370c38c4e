"""Benchmark Q-learning against a JAX scan and a plain Gymnasium loop, and time each
learner's step.
"""

import math
import statistics
import time
from collections.abc import Iterator

import gymnasium
import numpy as np

from benchmarks import jax_qlearning as peer
from benchmarks.commands import measure_jax_rate, run_json_command, use_temporary_directory
from benchmarks.table import ResultRow, print_table
from tuirl import Agent
from tuirl.learners.base import NO_LIMIT

ROUND_COUNT = 5
LEARNER_CONFIGS = [
    *((name, {}) for name in ("q-learning", "sarsa", "expected-sarsa", "double-q")),
    *((name, {}) for name in ("n-step-sarsa", "monte-carlo", "evolution")),
    *((name, {"trace_decay": 0.8}) for name in ("q-learning", "sarsa")),
    *(("q-learning", {"exploration": strategy}) for strategy in ("softmax", "ucb")),
    *((name, {"planning_steps": 10}) for name in ("dyna-q", "prioritized-sweeping")),
]


def measure_gymnasium_loop_rate(step_count: int = 50_000) -> float:
    """Return the steps per CPU second of a typical tutorial implementation of Q-learning."""
    env, rng = gymnasium.make("FrozenLake-v1", map_name="8x8"), np.random.default_rng(0)
    q, (state, _) = np.ones((64, 4)), env.reset(seed=0)
    start_time = time.process_time()
    for _ in range(step_count):
        is_exploratory = rng.random() < peer.SETTINGS["epsilon"]
        action = int(rng.integers(4) if is_exploratory else q[state].argmax())
        next_state, reward, terminated, truncated, _ = env.step(action)
        target = reward + peer.SETTINGS["gamma"] * q[next_state].max() * (not terminated)
        q[state, action] += peer.SETTINGS["alpha"] * (target - q[state, action])
        state = env.reset()[0] if terminated or truncated else next_state
    return step_count / (time.process_time() - start_time)


def measure_cli_rate(seed: int) -> float:
    """Return the steps per wall-clock second of `tuirl train`, including evaluation and batching
    overhead.
    """
    options = (f"--{name.replace('_', '-')}={value}" for name, value in peer.SETTINGS.items())
    with use_temporary_directory():
        report = run_json_command(
            *("train", "gym:FrozenLake8x8-v1", "--seed", seed, "--steps", peer.UPDATE_COUNT),
            *("--start", "start", *options),
        )
    return report["steps"] / report["seconds"]


def compare_with_peers() -> Iterator[ResultRow]:
    rounds = [
        (measure_cli_rate(seed), measure_jax_rate(), measure_gymnasium_loop_rate())
        for seed in range(ROUND_COUNT)
    ]
    tuirl_rate, peer_rate, loop_rate = map(statistics.median, zip(*rounds, strict=True))
    ratios = sorted(tuirl_rate / peer_rate for tuirl_rate, peer_rate, _ in rounds)
    median_ratio = statistics.median(ratios)
    measured = (
        f"{median_ratio:.2f} times; from {ratios[0]:.2f} to {ratios[-1]:.2f} in {ROUND_COUNT} runs"
    )
    yield ResultRow("Q-learning through `tuirl train`", f"{tuirl_rate / 1e6:.1f}M updates/s")
    yield ResultRow(f"against JAX ({peer_rate / 1e6:.1f}M)", measured)
    yield ResultRow(
        f"against the Gymnasium loop ({loop_rate / 1e6:.3f}M)",
        f"{tuirl_rate / loop_rate:.0f} times",
    )


def measure_step_nanoseconds(name: str, settings: dict[str, object]) -> float:
    """Return the CPU nanoseconds per step in `maze`, including all updates; the minimum of
    10 runs.
    """
    learner = Agent.create("maze", name, seed=1, **settings).learner
    step_count, durations = 20_000 if settings.get("planning_steps") else 500_000, []
    learner.run(5 * step_count, NO_LIMIT)
    for _ in range(10):
        start_time = time.process_time()
        learner.run(step_count, NO_LIMIT)
        durations.append(time.process_time() - start_time)
    return min(durations) / step_count * 1e9


def measure_gambler_steps(sampling: str = "stratified", seed_count: int = 10) -> ResultRow:
    """Return the step counts at which training on `gambler` stops as solved."""
    step_counts = []
    for seed in range(seed_count):
        agent = Agent.create("gambler", seed=seed, sampling=sampling)
        agent.train(steps=1_000_000_000, until_solved=True)
        step_counts.append(agent.steps / 1e6 if agent.solved else math.inf)
    measured = f"median {statistics.median(step_counts):.1f}M, slowest {max(step_counts):.1f}M"
    description = f"steps to solve `gambler` with {sampling} sampling, {seed_count} seeds"
    return ResultRow(description, measured)


def run_benchmark() -> Iterator[ResultRow]:
    yield from compare_with_peers()
    yield measure_gambler_steps()
    for name, settings in LEARNER_CONFIGS:
        label = " ".join([name, *(f"{key}={value}" for key, value in settings.items())])
        yield ResultRow(
            f"one step of {label} in `maze`", f"{measure_step_nanoseconds(name, settings):.1f} ns"
        )


if __name__ == "__main__":
    print_table(run_benchmark())
