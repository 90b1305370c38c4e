import gymnasium
import numpy as np
import pytest

from tuirl.environments.textbook.blackjack import HIT, STATE_INDICES, STICK, Blackjack, Hand
from tuirl.solvers.mdp.chain import MarkovRewardProcess
from tuirl.solvers.mdp.dp import create_one_hot_policy, solve_mdp

ENVIRONMENT = Blackjack()


def test_optimal_policy_matches_figure_5_2():
    policy = solve_mdp(ENVIRONMENT.mdp, 1).policy
    soft, hard = (policy[grid.states] for grid in ENVIRONMENT.grids)
    assert (12 + soft.sum(axis=0)).tolist() == [19, 18, 18, 18, 18, 18, 18, 18, 19, 19]
    assert (12 + hard.sum(axis=0)).tolist() == [17, 13, 13, 12, 12, 12, 17, 17, 17, 17]


def test_stick_on_20_value_matches_example_5_4():

    actions = np.array([HIT if hand.total < 20 else STICK for hand, _ in STATE_INDICES])
    values = MarkovRewardProcess(ENVIRONMENT.mdp, create_one_hot_policy(actions, 2)).compute_values(
        1
    )
    assert values[STATE_INDICES[Hand(13, True), 2]] == pytest.approx(-0.27726, abs=1e-4)


def test_start_value_matches_gymnasium_mean_return():
    solution, env = (
        solve_mdp(ENVIRONMENT.mdp, 1),
        gymnasium.make("Blackjack-v1", sab=True).unwrapped,
    )
    env.reset(seed=0)
    returns = []
    for _ in range(8000):
        (total, upcard, has_usable_ace), terminated = env.reset()[0], False
        while not terminated:
            action = (
                HIT
                if total < 12
                else solution.policy[STATE_INDICES[Hand(total, bool(has_usable_ace)), upcard]]
            )
            (total, upcard, has_usable_ace), reward, terminated, *_ = env.step(action)
        returns.append(reward)
    assert np.mean(returns) == pytest.approx(solution.start_value, abs=0.03)


def test_blackjack_descriptions_name_cards():
    state, sample = STATE_INDICES[Hand(16), 1], ENVIRONMENT.mdp.dynamics.sample_transition
    assert ENVIRONMENT.describe_state(state)[:2] == [
        "You hold 16.",
        "The dealer shows an ace, and must draw to 17.",
    ]
    assert (
        ENVIRONMENT.describe_transition(sample(state, HIT, 0.99))
        == "You draw a 10, which makes 26: bust."
    )
    assert (
        ENVIRONMENT.describe_transition(sample(state, STICK, 0))
        == "The dealer sticks on 17: you lose."
    )
    assert not ENVIRONMENT.mdp.legal[STATE_INDICES[Hand(21, True, is_natural=True), 5], HIT]
