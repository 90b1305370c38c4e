import math
from collections import Counter

import numpy as np
import pytest
from numpy.random import SFC64, Generator
from scipy.stats import chisquare

from tuirl.environments.board.game import Game
from tuirl.environments.board.ultimate import UltimateRules
from tuirl.solvers.games import uct


class Matches(Game):
    """Take 1 to 3 matches; taking the last one wins, so multiples of 4 are lost."""

    action_count, max_length = 3, 10

    def create_initial_state(self):
        return np.array([10])

    def is_legal(self, state, player, action):
        return action < state[0]

    def apply_action(self, state, player, action):
        state[0] -= action + 1

    def get_result(self, state, player):
        return 1.0 if state[0] == 0 else -1.0


class Bandit(Matches):
    """The only move is a win, a draw or a loss."""

    def get_result(self, state, player):
        return (state[0] - 7) / 2


def run_interpreted_search(rules, state, player, playout_count, rng):
    search = uct.create_search(rules, rng)._replace(nodes=np.zeros(2000, uct.NODE_DTYPE))
    actions = np.zeros(1, np.int64)
    uct.run_searches(compiled=False)(search, np.array([state]), player, playout_count, actions)
    return actions[0], search.nodes


def test_visit_counts_follow_ucb1_with_exploration_2():
    values, expected = (-1, 0, 1), [1, 1, 1]
    for total in range(3, 500):
        bounds = [
            value + 2 * math.sqrt(math.log(total) / count)
            for value, count in zip(values, expected, strict=True)
        ]
        expected[np.argmax(bounds)] += 1
    action, nodes = run_interpreted_search(Bandit(), [10], 0, 500, Generator(SFC64(0)))
    assert action == 0
    assert np.sort(nodes[1:4], order="action")["visit_count"][::-1].tolist() == expected


@pytest.mark.parametrize("player", [0, 1])
@pytest.mark.parametrize("match_count", [5, 6, 7])
def test_search_finds_optimal_action(match_count, player):
    action, _ = run_interpreted_search(Matches(), [match_count], player, 200, Generator(SFC64(0)))
    assert action + 1 == match_count % 4


def test_each_playout_adds_one_node_and_resumed_search_matches():
    """The compiled search outgrows its initial node array, and the interpreted one does not."""
    rules, playout_count = UltimateRules(), 220
    state = rules.create_initial_state()
    rng = Generator(SFC64(np.random.default_rng(0).integers(2**63)))
    expected, nodes = run_interpreted_search(rules, state, 0, playout_count, rng)
    assert np.count_nonzero(nodes["visit_count"]) == 1 + playout_count
    assert nodes["child_count"].sum() > len(uct.create_search(rules, rng).nodes)
    actions = uct.choose_uct_actions(rules, state[None], 0, playout_count, np.random.default_rng(0))
    assert actions == [expected]


@pytest.mark.parametrize("has_fast_listing", [False, True])
def test_playout_actions_are_uniform_over_legal_actions(has_fast_listing):
    search = uct.create_search(UltimateRules(), Generator(SFC64(0)))
    search = search._replace(has_fast_listing=has_fast_listing)
    search.rules.apply_action(search.state, 0, 40)
    counts = Counter(search.sample_legal_action(1) for _ in range(2000))
    assert sorted(counts) == [36, 37, 38, 39, 41, 42, 43, 44]
    assert chisquare(list(counts.values())).pvalue > 0.01
