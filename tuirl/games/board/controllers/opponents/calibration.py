"""Keep a rival's calibration in the player store, so that reopening it plays no rating matches."""

from contextlib import suppress

import msgspec

from tuirl.agents.agent import Agent
from tuirl.evaluation.rating import RatingEvaluator
from tuirl.gameplay.profile.store import PlayerStore

STORE_KEY = "calibration"


class StoredCalibration(msgspec.Struct):
    """The field names are stored keys."""

    steps: int
    ratings: list[int]
    baseline_ratings: list[int]
    """Identifies the ladder on which `ratings` were measured."""


def restore_calibration(store: PlayerStore, agent: Agent, evaluator: RatingEvaluator) -> None:
    """Give `evaluator` the stored calibration, or else the save's rating, if it is current."""
    if summary := agent.current_summary:
        evaluator.calibration = agent.steps, [int(summary.score)]
    with suppress(msgspec.ValidationError):
        stored = msgspec.convert(store.get_value(agent.id, STORE_KEY), StoredCalibration)
        is_same_ladder = stored.baseline_ratings == _list_baseline_ratings(evaluator)
        if stored.ratings and stored.steps == agent.steps and is_same_ladder:
            evaluator.calibration = stored.steps, stored.ratings


def save_calibration(store: PlayerStore, agent: Agent, evaluator: RatingEvaluator) -> None:
    """Store the calibration of `evaluator` if it has changed. An untrained agent has no save."""
    calibration = StoredCalibration(*evaluator.calibration, _list_baseline_ratings(evaluator))
    value = msgspec.to_builtins(calibration)
    if agent.episodes and value != store.get_value(agent.id, STORE_KEY):
        store.set_value(agent.id, STORE_KEY, value)


def _list_baseline_ratings(evaluator: RatingEvaluator) -> list[int]:
    return [baseline.rating for baseline in evaluator.ladder.baselines]
