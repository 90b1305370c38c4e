"""Certainty-equivalent control in one maze: estimate the rules, plan on the map, act, observe."""

from typing import NamedTuple, Self

import numpy as np

from tuirl.array_types import Floats, Ints
from tuirl.environments.maze.fog.course import Course, hash_to_uniform
from tuirl.environments.maze.fog.ground import GROUND_COUNT, Rules
from tuirl.environments.maze.fog.runner import MAX_HEAT_SECONDS, Runner
from tuirl.jit.decorators import jitable, kernel
from tuirl.learners.maze.model import GroundModel
from tuirl.learners.maze.planner import DEFAULT_TOLERANCE, Planner

RACE_OPTIMISM = 0.1
"""Enough to try a new ground type once, if that takes only a short detour."""


class Navigator(NamedTuple):
    """A policy. It has no reference to a `Course`, so it cannot read rules or unseen cells."""

    model: GroundModel
    planner: Planner
    fog_predictions: Floats
    optimism: float
    tie_seed: int

    @classmethod
    def create(cls, model: GroundModel, runner: Runner, optimism: float, tie_seed: int) -> Self:
        """Return a navigator for `runner` that updates `model` in place."""
        planner = Planner.create(runner, Rules.create_plain())
        return cls(model, planner, np.zeros((3, GROUND_COUNT)), float(optimism), int(tie_seed))

    @jitable
    def plan_action(self) -> int:
        planner, state = self.planner, self.planner.runner.state
        self.model.estimate_rules(planner.rules, self.optimism)
        for arrival in range(2):
            delays = planner.fog_delays[arrival]
            self.model.predict_fog(
                planner.rules, planner.runner, arrival, self.fog_predictions, delays
            )
        planner.update_values(DEFAULT_TOLERANCE)
        tie_roll = hash_to_uniform(self.tie_seed, int(state["move_count"]))
        return planner.select_action(planner.runner.get_stage(), state["cell"], tie_roll)


@kernel
def choose_action(navigator: Navigator) -> int:
    return navigator.plan_action()


@jitable
def take_step(course: Course, navigator: Navigator, action: int) -> None:
    """Apply `action` to the navigator's runner, and update its model from the result."""
    course.apply_action(navigator.planner.runner, action)
    navigator.model.observe_move(navigator.planner.runner)


@kernel
def run_heat(course: Course, navigator: Navigator, max_steps: int, steps: Ints) -> int:
    """Take up to `max_steps` steps of the current heat, and return their count.

    Each step's cell, stage and action are written to a row of `steps`.
    """
    runner, step_count = navigator.planner.runner, 0
    while step_count < max_steps and not runner.is_heat_over():
        action, step = navigator.plan_action(), steps[step_count]
        step[0], step[1], step[2] = runner.state["cell"], runner.get_stage(), action
        take_step(course, navigator, action)
        step_count += 1
    return step_count


def record_steps(
    course: Course,
    navigator: Navigator,
    max_steps: int = MAX_HEAT_SECONDS,
    *,
    compiled: bool = True,
) -> Ints:
    """Call `run_heat`, and return the rows of the steps taken."""
    steps = np.zeros((MAX_HEAT_SECONDS, 3), np.int64)
    return steps[: run_heat(compiled=compiled)(course, navigator, max_steps, steps)]
