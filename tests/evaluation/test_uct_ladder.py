from itertools import pairwise

import numpy as np
import pytest

from tuirl.environments.base import resolve_environment
from tuirl.environments.board.two_player import GameState
from tuirl.environments.board.ultimate import Ultimate, UltimateRules
from tuirl.evaluation.arena import play_games, play_match
from tuirl.evaluation.elo import MatchResult, estimate_rating
from tuirl.evaluation.ladder import create_ladder
from tuirl.evaluation.uct_ladder import create_uct_policy


@pytest.fixture(scope="module")
def ladder():
    return create_ladder(resolve_environment("ultimate"))


def test_openings_are_short_and_distinct(ladder):
    assert ladder.openings.ply == 4
    assert len(np.unique(ladder.openings.moves, axis=0)) == len(ladder.openings) > 1000


def test_rules_batch_matches_game_state_results(ladder):
    def choose_and_record_moves(games, rng):
        moves = create_uct_policy(0)(games, rng)
        assert games.moves[0].tolist() == game.moves
        game.apply_action(moves[0])
        return moves

    rng = np.random.default_rng(0)
    for index in range(10):
        games = ladder.openings.select_games([index])
        game = GameState(ladder.environment, games.moves[0])
        points = play_games(choose_and_record_moves, choose_and_record_moves, games, rng)
        assert game.is_terminal
        assert points == [game.get_score(0)]


def test_baseline_ratings_agree_with_matches(ladder):
    for weaker, stronger in pairwise(ladder.baselines[:4]):
        points = play_match(*map(ladder.create_policy, (stronger, weaker)), ladder.openings, 150)
        rating, margin = estimate_rating([MatchResult(weaker.rating, 150, points)])
        assert rating == pytest.approx(stronger.rating, abs=margin)


def test_slower_rules_play_fewer_games(ladder):
    class SlowRules(UltimateRules):
        def get_result(self, state, player):
            for _ in range(100):
                result = super().get_result(state, player)
            return result

    class SlowUltimate(Ultimate):
        rules = SlowRules()

    slow_baseline, baseline = create_ladder(SlowUltimate()).baselines[-1], ladder.baselines[-1]
    assert slow_baseline.rating == baseline.rating
    assert slow_baseline.game_count < baseline.game_count / 2
