"""Generate the practice mazes and the exam of teach mode, and grade the pupil."""

from random import Random
from typing import NamedTuple, Self

import numpy as np

from tuirl.environments.maze.fog import ground as g
from tuirl.environments.maze.fog.course import Course
from tuirl.environments.maze.fog.generator import (
    TRUE_RULES,
    generate_course,
    generate_practice_course,
)
from tuirl.environments.maze.fog.runner import LAST_HEAT
from tuirl.learners.maze.model import GroundModel
from tuirl.learners.maze.navigator import Navigator, record_steps

LESSON_COUNT, GROUNDS_PER_LESSON = 3, 3
STEPS_PER_GROUND, STEPS_PER_RANDOM_GROUND = 4, 7
"""The step budget for each examined ground type, by whether its behavior is random."""
PASS_MARGIN_SECONDS, SPARE_STEPS_FOR_THIRD_STAR = 3, 3
CANDIDATE_COUNT, EXPERT_SAMPLE_COUNT = 40, 1200


class Syllabus(NamedTuple):
    grounds: list[int]
    """The ground types in the exam."""
    lessons: list[Course]
    step_limit: int
    """The total number of steps that the human may demonstrate."""

    @classmethod
    def generate(cls, level: int, seed: int) -> Self:
        """Return a syllabus whose lessons hold each examined ground type, among distractors."""
        rng, (*older_grounds, newest_ground) = Random(seed), g.list_level_grounds(level)
        optional_grounds = [ground for ground in older_grounds if ground != g.PIT]
        sampled_grounds = rng.sample(optional_grounds, min(len(optional_grounds), 1 + level // 4))
        grounds = [newest_ground, *sampled_grounds, g.PIT]
        distractors = [i for i in g.list_level_grounds(g.LEVEL_COUNT) if i not in grounds]
        shuffled_grounds, lessons = rng.sample(grounds, len(grounds)), []
        for index in range(LESSON_COUNT):
            examined = shuffled_grounds[index::LESSON_COUNT] or [rng.choice(grounds)]
            padding = rng.sample(distractors, GROUNDS_PER_LESSON - len(examined))
            lessons.append(generate_practice_course([*examined, *padding], rng))
        step_limit = sum(
            STEPS_PER_RANDOM_GROUND if is_random(ground) else STEPS_PER_GROUND for ground in grounds
        )
        return cls(grounds, lessons, step_limit)

    def generate_exam(self, exam_seed: int) -> Course:
        return generate_course(self.grounds, Random(exam_seed))

    def select_exam(self, seed: int) -> tuple[int, int]:
        """Return an exam's seed and its par, the time of a pupil who knows every rule.

        Of `CANDIDATE_COUNT` mazes it selects one that an untaught pupil fails and pupils with few
        samples pass, and in which most ground types cause a failure if they alone are unknown.
        The selection does not depend on the lessons.
        """
        untaught, expert = GroundModel.create_empty(), create_expert_model()
        partial_models = [create_expert_model(unknown_ground=ground) for ground in self.grounds]

        novices = [create_novice_model(try_count) for try_count in (1, 3)]

        def rank_exam(exam_seed: int) -> tuple[bool, int]:
            course = self.generate_exam(exam_seed)
            pass_seconds = run_exam(course, expert) + PASS_MARGIN_SECONDS
            if run_exam(course, untaught) <= pass_seconds:
                return False, 0
            is_fair = all(run_exam(course, model) <= pass_seconds for model in novices)
            return is_fair, 1 + sum(run_exam(course, i) > pass_seconds for i in partial_models)

        exam_seed = max(range(seed + 1, seed + 1 + CANDIDATE_COUNT), key=rank_exam)
        return exam_seed, run_exam(self.generate_exam(exam_seed), expert)


def is_random(ground: int) -> bool:
    return bool(g.GROUNDS[ground].slip_probability or g.GROUNDS[ground].effect_probability < 1)


def create_expert_model(unknown_ground: int | None = None) -> GroundModel:
    """Return counts that match the true rules, except for `unknown_ground`. Only par uses them."""
    model, slip_probabilities = GroundModel.create_empty(), TRUE_RULES.slip_probabilities
    slip_distributions = np.stack([1 - slip_probabilities, slip_probabilities], axis=1)
    expectations = TRUE_RULES.effect_probabilities, TRUE_RULES.delays, slip_distributions
    for counts, expectation in zip(model[:3], expectations, strict=True):
        counts[...] = np.rint(EXPERT_SAMPLE_COUNT * expectation)
        if unknown_ground is not None:
            counts[unknown_ground] = 0
    return model


def create_novice_model(try_count: int) -> GroundModel:
    """Return counts in which each random behavior occurred once in `try_count` tries."""
    model = GroundModel.create_empty()
    for index, ground in g.GROUNDS.items():
        entry_count = try_count if ground.effect_probability < 1 else 1
        model.effect_counts[index, g.TO_START if index == g.PORTAL else g.STAY] = entry_count - 1
        model.effect_counts[index, ground.effect] += 1
        model.delay_sums[index] = entry_count * ground.delay
        model.slip_counts[index] = (try_count - 1, 1) if ground.slip_probability else (1, 0)
    return model


def run_exam(course: Course, model: GroundModel) -> int:
    """Return the seconds that a pupil with a copy of `model` takes on `course`."""
    runner = course.create_runner(LAST_HEAT, has_fog=False)
    record_steps(course, Navigator.create(model.copy(), runner, 0, 0))
    return int(runner.state["seconds"])


def count_exam_stars(seconds: int, par_seconds: int, spare_step_count: int) -> int:
    if seconds > par_seconds:
        return int(seconds <= par_seconds + PASS_MARGIN_SECONDS)
    return 2 + (spare_step_count >= SPARE_STEPS_FOR_THIRD_STAR)
