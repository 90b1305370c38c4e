import numpy as np
import pytest

from tests.fog_mazes import create_course
from tuirl.environments.maze.fog.generator import generate_level_course
from tuirl.environments.maze.fog.runner import DOWN, GRIP, LAST_HEAT, RIGHT, encode_stage
from tuirl.evaluation.first_run import SolvedCourse

BRIDGE_ROWS = (".O.", "SiG", ".O.", ".#.", "...")
"""The bridge takes 2 s with a grip, and the detour 8 s."""


@pytest.mark.parametrize(
    ("row", "expected_seconds"),
    [
        ("S.m.G", 9),
        ("SHG", 2 * 4 + 1),
        ("S.=G", 2 * 3 / 2 + 1),
        ("S.P#G", 7 * 2),
        ("S^O>>G", 1),
        ("SiiiiG", 1 + 3 + 2),
    ],
)
def test_optimal_time_matches_closed_form(row, expected_seconds):
    solved = SolvedCourse.solve(create_course(row))
    assert solved.optimal_seconds == pytest.approx(expected_seconds, abs=1e-3)


def test_planner_crosses_bridge_only_with_a_grip():
    planner = SolvedCourse.solve(create_course(*BRIDGE_ROWS)).planner
    assert planner.trace_route(encode_stage(LAST_HEAT, 1), 3) == {3: RIGHT, 4: RIGHT + GRIP}
    assert planner.select_action(encode_stage(LAST_HEAT, 0), 3, 0.5) == DOWN


def test_planner_saves_grip_for_later_heat_that_gains_more():
    course = create_course("##.O.", "Si.iG", "##.O.", "##.#.", "##...")
    solved = SolvedCourse.solve(course, 0)
    assert solved.planner.select_action(encode_stage(0, 3), 6, 0.5) == RIGHT
    assert solved.planner.select_action(encode_stage(LAST_HEAT, 3), 6, 0.5) == RIGHT + GRIP
    assert solved.optimal_seconds == pytest.approx(3 * (1 + 2 + 2), abs=1e-3)


def test_tied_actions_are_selected_evenly():
    planner = SolvedCourse.solve(create_course("S.", ".G")).planner
    actions = [planner.select_action(0, 0, roll) for roll in np.arange(100) / 100]
    assert (actions.count(RIGHT), actions.count(DOWN)) == (50, 50)


@pytest.mark.parametrize("level", [1, 5, 7, 8])
def test_optimal_time_matches_simulated_races(level):
    solved, totals = SolvedCourse.solve(generate_level_course(level, 3), 0), []
    for noise_seed in range(40):
        course = solved.course._replace(noise_seed=noise_seed)
        runner = course.create_runner()
        totals.append(0)
        for heat in range(3):
            course.start_heat(runner, heat)
            while not runner.is_heat_over():
                action = solved.planner.select_action(runner.get_stage(), runner.state["cell"], 0)
                course.apply_action(runner, action)
            totals[-1] += runner.state["seconds"]
    tolerance = 3.5 * np.std(totals) / np.sqrt(len(totals)) + 0.01
    assert np.mean(totals) == pytest.approx(solved.optimal_seconds, abs=tolerance)
