import numpy as np
import pytest

from benchmarks.races import run_exams, teach_at_random, teach_by_syllabus
from tuirl.games.maze.controllers.fog.syllabus import Syllabus, count_exam_stars


def sit_exam(exam):
    exam.start_exam()
    exam.wait()
    exam.finish_exam()
    return exam


def test_chosen_demonstrations_pass_at_least_twice_as_often_as_random_ones():
    chosen, random = (run_exams(teacher, 5) > 0 for teacher in (teach_by_syllabus, teach_at_random))
    assert chosen.sum() >= max(3, 2 * random.sum())


def test_untaught_pupil_fails_and_rival_learns_nothing(open_controller):
    exam = sit_exam(open_controller("maze:any", "teach"))
    assert (exam.log.finished, exam.star_count, exam.log.result) == (True, 0, None)
    assert exam.commentary.surprising_grounds
    assert not exam.session.agent.learner.model.effect_counts.any()


def test_pass_earns_stars_and_opens_next_level(open_controller):
    exam = open_controller("maze:any", "teach", seed=0)
    teach_by_syllabus(exam, None)
    assert sit_exam(exam).star_count
    assert open_controller("maze:any", "teach").level == 2


def test_steps_are_limited_and_lessons_resume(open_controller):
    exam = open_controller("maze:fog:4", "teach")
    teach_at_random(exam, np.random.default_rng(0))
    exam.handle_direction("up")
    assert len(exam.log.moves) == exam.syllabus.step_limit
    resumed = open_controller("maze:any", "teach", seed=5)
    assert [lesson.heats for lesson in resumed.lessons] == [lesson.heats for lesson in exam.lessons]
    assert (resumed.level, resumed.remaining_step_count) == (4, 0)


@pytest.mark.parametrize("level", range(1, 9))
def test_lessons_hold_every_ground_of_the_exam(level):
    syllabus = Syllabus.generate(level, level)
    lesson_grounds = {ground for lesson in syllabus.lessons for ground in lesson.grounds}
    assert set(syllabus.generate_exam(1).grounds) <= lesson_grounds


@pytest.mark.parametrize(
    ("seconds", "spare_step_count", "expected"), [(24, 9, 0), (23, 9, 1), (20, 2, 2), (19, 3, 3)]
)
def test_exam_stars_follow_par_and_spare_steps(seconds, spare_step_count, expected):
    assert count_exam_stars(seconds, 20, spare_step_count) == expected
