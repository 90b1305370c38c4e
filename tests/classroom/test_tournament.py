import pytest
from scipy.stats import binomtest

from tuirl import Agent
from tuirl.classroom.entrants import Entrant, load_entrants, prepare_entrants, select_game
from tuirl.classroom.tournament import Tournament
from tuirl.environments.base import resolve_environment
from tuirl.errors import UsageError
from tuirl.evaluation.statistics import compute_wilson_interval
from tuirl.repository.repository import AgentRepository
from tuirl.solvers.games.minimax import compute_outcome_probabilities
from tuirl.solvers.games.opponents import BASELINE_DESCRIPTIONS, get_baseline_policy


def run_tournament(environment, entrants, games_per_pair):
    tournament = Tournament(environment, entrants, games_per_pair, seed=1)
    assert [*tournament.play_games()][-1] == 1
    return tournament.compute_standings()


@pytest.mark.parametrize("name", ["tictactoe", "nim"])
def test_tournament_scores_match_exact_probabilities(name):
    environment = resolve_environment(name)
    players = {name: get_baseline_policy(environment, name) for name in BASELINE_DESCRIPTIONS}
    standings = run_tournament(
        environment,
        [Entrant(player_name, policy=policy) for player_name, policy in players.items()],
        40_000,
    )
    assert [standing.name for standing in standings] == ["perfect", "short-sighted", "random"]
    for standing in standings:
        assert standing.won + standing.drawn + standing.lost == 80_000
        for opponent, score in standing.against.items():
            expected_scores = [
                compute_outcome_probabilities(
                    environment, players[standing.name], player_index, players[opponent]
                ).expected_score
                for player_index in (0, 1)
            ]
            assert score == pytest.approx(sum(expected_scores) / 2, abs=0.008)


def test_forfeiting_entrant_loses_all_games():
    environment = resolve_environment("nim")
    entrants = [Entrant("a", forfeit_reason="x"), Entrant("b", forfeit_reason="y")]
    entrants += [Entrant(name, policy=get_baseline_policy(environment, "perfect")) for name in "cd"]
    rows = [
        (standing.name, standing.won, standing.lost)
        for standing in run_tournament(environment, entrants, 10)
    ]
    assert rows == [("c", 25, 5), ("d", 25, 5), ("a", 0, 30), ("b", 0, 30)]


def test_tournament_completes_games_on_large_board():
    agent = Agent.create("four-in-a-row", seed=1)
    first, second = run_tournament(agent.world, [Entrant("blank", agent), Entrant("random")], 6)
    assert (first.won + first.drawn + first.lost, first.won) == (6, second.lost)


@pytest.mark.parametrize("name", ["ultimate", "tictactoe"])
def test_uct_entrant_beats_random_entrant(name, tmp_path):
    entrants = load_entrants(["random", "uct:0.2k"], AgentRepository(tmp_path))
    environment = select_game(entrants, resolve_environment(name))
    list(prepare_entrants(entrants, environment, 1, 0, 1))
    winner, _ = run_tournament(environment, entrants, 10)
    assert winner.name == "uct:0.2k"
    assert winner.score > 0.8


@pytest.mark.parametrize("name", ["uct:0", "uct:11M", "uct:", "uct:many"])
def test_load_entrants_rejects_invalid_playout_count(name, tmp_path):
    with pytest.raises(UsageError, match=r"from 1 to 10,000,000|is not a count"):
        load_entrants(["random", name], AgentRepository(tmp_path))


def test_wilson_interval_matches_scipy():
    assert compute_wilson_interval(81 / 263, 263) == pytest.approx(
        binomtest(81, 263).proportion_ci(method="wilson"), abs=1e-4
    )
