"""Benchmark default settings in Gymnasium environments: python -m benchmarks.gymnasium [options]

Times are CPU seconds of `Agent.train`, including curve evaluations and excluding compilation. The
defaults were tuned on seeds from 100 up.
"""

import argparse
import time
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from statistics import median

import gymnasium

from benchmarks.peers import call_peer
from benchmarks.table import ResultRow, print_table
from tuirl import Agent

SEED_COUNT, STEP_COUNT, BLACKJACK_STEP_COUNT = 10, 60_000, 700_000
CONTROL_ENVIRONMENTS = ("MountainCar-v0", "CartPole-v1", "Acrobot-v1")
THIRD_PARTY_ENVIRONMENT = "flappy_bird_gymnasium:FlappyBird-v0:use_lidar=False"
CARD_PROBABILITIES = {card: (4 if card == 10 else 1) / 13 for card in range(1, 11)}


def train_agent(name: str, seed: int, step_count: int) -> tuple[Agent, float]:
    agent = Agent.create(f"gym:{name}", seed=seed)
    agent.learner.run(0, 0)
    start_time = time.process_time()
    agent.train(steps=step_count)
    return agent, time.process_time() - start_time


def measure_random_step_rate(name: str, step_count: int = 30_000) -> float:
    env = gymnasium.make(name)
    env.reset(seed=0)
    start_time = time.process_time()
    for _ in range(step_count):
        _, _, terminated, truncated, _ = env.step(env.action_space.sample())
        if terminated or truncated:
            env.reset()
    return step_count / (time.process_time() - start_time)


def create_speed_row(name: str, training_rate: float) -> ResultRow:
    baseline_rate = measure_random_step_rate(name)
    measured = (
        f"{training_rate:,.0f} steps/s against {baseline_rate:,.0f}: "
        f"{training_rate / baseline_rate:.0%}"
    )
    return ResultRow(f"{name}: training beside bare random steps", measured)


def compute_blackjack_return(agent: Agent | None) -> float:
    """Return the exact expected return of `agent`, or of the optimal policy if None, under
    Gymnasium's rules.
    """

    def compute_hand_total(hard_total: int, has_ace: bool) -> int:
        return hard_total + 10 * (has_ace and hard_total <= 11)

    @cache
    def compute_stick_value(player_total: int, hard_total: int, has_ace: bool) -> float:
        if (dealer_total := compute_hand_total(hard_total, has_ace)) >= 17:
            return (
                1
                if dealer_total > 21
                else (player_total > dealer_total) - (player_total < dealer_total)
            )
        return sum(
            probability * compute_stick_value(player_total, hard_total + card, has_ace or card == 1)
            for card, probability in CARD_PROBABILITIES.items()
        )

    @cache
    def compute_hand_value(
        hard_total: int, has_ace: bool, dealer_card: int, is_natural: bool = False
    ) -> float:
        if hard_total > 21:
            return -1
        player_total, tie_probability = (
            compute_hand_total(hard_total, has_ace),
            {1: CARD_PROBABILITIES[10], 10: CARD_PROBABILITIES[1]}.get(dealer_card, 0),
        )
        stick_value = (
            1 - tie_probability
            if is_natural
            else compute_stick_value(player_total, dealer_card, dealer_card == 1)
        )
        hit_value = sum(
            probability * compute_hand_value(hard_total + card, has_ace or card == 1, dealer_card)
            for card, probability in CARD_PROBABILITIES.items()
        )
        if agent is None:
            return max(stick_value, hit_value)
        return (stick_value, hit_value)[
            agent.act((player_total, dealer_card, int(player_total != hard_total)))
        ]

    return sum(
        first_probability
        * second_probability
        * dealer_probability
        * compute_hand_value(
            first_card + second_card,
            1 in (first_card, second_card),
            dealer_card,
            {first_card, second_card} == {1, 10},
        )
        for first_card, first_probability in CARD_PROBABILITIES.items()
        for second_card, second_probability in CARD_PROBABILITIES.items()
        for dealer_card, dealer_probability in CARD_PROBABILITIES.items()
    )


def measure_dqn_peer(seconds: float) -> Iterator[ResultRow]:
    points = call_peer("dqn:train_dqn")
    step_count, peer_seconds, mean_return = next(
        (point for point in points if point[2] >= -110), points[-1]
    )
    measured = (
        f"{mean_return:.0f} after {step_count:,} steps in {peer_seconds:.0f} "
        f"s: {peer_seconds / seconds:.0f}x as long"
    )
    yield ResultRow("MountainCar-v0: Stable-Baselines3's DQN", measured)


def run_benchmark(*, full: bool = False, dqn: bool = False) -> Iterator[ResultRow]:
    for name in CONTROL_ENVIRONMENTS:
        seed_count = 3 if name == "Acrobot-v1" and not full else SEED_COUNT
        runs = [train_agent(name, seed, STEP_COUNT) for seed in range(seed_count)]
        mean_returns = [agent.evaluate().strength.score for agent, _ in runs]
        median_return, seconds = median(mean_returns), median(seconds for _, seconds in runs)
        measured = (
            f"{median_return:.1f} ({min(mean_returns):.0f} to "
            f"{max(mean_returns):.0f}) in {seconds:.2f} s"
        )
        label = f"{name}: return after {STEP_COUNT:,} steps, median of {seed_count} seeds"
        yield ResultRow(label, measured)
        yield create_speed_row(name, STEP_COUNT / seconds)
        if dqn and name == "MountainCar-v0":
            yield from measure_dqn_peer(seconds)

    runs = [
        train_agent("Blackjack-v1", seed, BLACKJACK_STEP_COUNT)
        for seed in range(SEED_COUNT if full else 1)
    ]
    optimal_return, policy_returns = (
        compute_blackjack_return(None),
        [compute_blackjack_return(agent) for agent, _ in runs],
    )
    gap, sampled_return = (
        optimal_return - median(policy_returns),
        median(agent.evaluate().strength.score for agent, _ in runs),
    )
    label = (
        "Blackjack-v1: short of the optimum after "
        f"{BLACKJACK_STEP_COUNT:,} steps, {len(runs)} seeds"
    )
    measured = f"{gap:.4f} (optimum {optimal_return:.4f}; sampled return {sampled_return:.3f})"
    yield ResultRow(label, measured)
    yield create_speed_row(
        "Blackjack-v1", BLACKJACK_STEP_COUNT / median(seconds for _, seconds in runs)
    )

    if find_spec("flappy_bird_gymnasium"):
        untrained_return = Agent.create(f"gym:{THIRD_PARTY_ENVIRONMENT}").evaluate().strength.score
        agents = [
            train_agent(THIRD_PARTY_ENVIRONMENT, seed, 200_000)[0]
            for seed in range(SEED_COUNT if full else 1)
        ]
        trained_return = median(agent.evaluate().strength.score for agent in agents)
        label = f"flappy-bird-gymnasium: return after 200,000 steps, {len(agents)} seeds"
        yield ResultRow(label, f"{trained_return:.1f}, from {untrained_return:.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true", help="ten seeds for every row")
    parser.add_argument("--dqn", action="store_true", help="also train Stable-Baselines3's DQN")
    print_table(run_benchmark(**vars(parser.parse_args())))
