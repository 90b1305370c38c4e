from types import SimpleNamespace

import pytest

from tuirl.agents.budget import Budget
from tuirl.agents.history import RunLog
from tuirl.evaluation.base import EvaluationSummary
from tuirl.evaluation.rating import create_rating_summary
from tuirl.gameplay.profile.store import GameLog
from tuirl.training.report import describe_stop_reason, describe_strength_change

SOLVED = EvaluationSummary(1.0, "unbeatable", solved=True)


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        (create_rating_summary(910, 40), "Its rating rose from 556 to 910."),
        (create_rating_summary(400, 40), "Its rating fell from 556 to 400."),
        (create_rating_summary(600, 40), "No change was measured beyond the margin of error"),
        (EvaluationSummary(600, "rating 600 ± 40"), "It went from “rating 556 ± 40” to"),
        (None, "Its strength was not measured"),
    ],
)
def test_gain_is_reported_only_beyond_margin_of_error(after, expected):
    run = RunLog(0.0, Budget(60), create_rating_summary(556, 40), after=after)
    header = SimpleNamespace(run=run, metric_name="rating")
    assert describe_strength_change(header).startswith(expected)


@pytest.mark.parametrize(("rating", "expected"), [(530, "it scores 64%"), (910, "rose from 556")])
def test_match_against_earlier_weights_replaces_an_inconclusive_rating(rating, expected):
    before, after = create_rating_summary(556, 40), create_rating_summary(rating, 40)
    run = RunLog(0.0, Budget(60), before, after=after, checkpoint_report=["it scores 64%"])
    assert expected in describe_strength_change(SimpleNamespace(run=run, metric_name="rating"))


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"seconds": 5}, "was interrupted"),
        ({"seconds": 5, "finished": True, "after": SOLVED}, "because it is solved"),
        ({"seconds": 60, "finished": True, "after": SOLVED}, "at the end of its training budget"),
        ({"finished": True, "stall_reason": "it has stopped gaining."}, "It has stopped gaining."),
    ],
)
def test_stop_reason_matches_run(fields, expected):
    assert expected in describe_stop_reason(RunLog(0.0, Budget(60), **fields))


def test_train_report_begins_with_refuted_wins(run_cli, repository, save_agent):
    save_agent("Owl", imagined_games=0)
    agent = repository.load("Owl")
    agent.learn_from([0, 4, 8, 2, 6, 3, 7], seat=1)
    agent.save(repository.get_path("Owl"))
    lines = run_cli("resume Owl --episodes 20000").stdout.splitlines()
    assert lines[0] == "Your win no longer works."
    assert "on move 4" in lines[1]


def test_night_report_begins_with_refuted_wins(run_cli, repository, player, save_agent):
    agent = save_agent("Owl", imagined_games=0)
    agent.learn_from([0, 4, 8, 2, 6, 3, 7], seat=1)
    agent.save(repository.get_path("Owl"))
    player.store.save_game(GameLog(None, "tictactoe", "duel", agent.id, "Owl", 0, {}))
    report = run_cli("train --for 8h").stdout
    assert report.startswith("Owl in tictactoe: Your win no longer works. It went from")
