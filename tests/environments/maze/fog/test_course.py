from collections import Counter

import pytest

from tests.fog_mazes import create_course
from tuirl.environments.maze.fog import ground as g
from tuirl.environments.maze.fog.runner import DOWN, GRIP, LEFT, RIGHT, UP


def run_actions(course, actions, heat=0):
    runner = course.create_runner(heat)
    for action in actions:
        course.apply_action(runner, action)
    return runner


@pytest.mark.parametrize(
    ("row", "expected_cell", "expected_seconds"),
    [
        ("S.....G", 1, 1),
        ("S#....G", 0, 1),
        ("Sm....G", 1, 6),
        ("SO....G", 0, 16),
        ("S^O...G", 3, 1),
        ("S^.#..G", 1, 1),
        ("S^#O..G", 0, 16),
        ("S>>>m.G", 4, 6),
        ("S>>^#.G", 5, 1),
    ],
)
def test_deterministic_ground_moves_and_delays_runner(row, expected_cell, expected_seconds):
    state = run_actions(create_course(row), [RIGHT]).state
    assert (state["cell"], state["seconds"]) == (expected_cell, expected_seconds)


@pytest.mark.parametrize(
    ("symbol", "actions", "expected"),
    [
        ("i", [RIGHT, RIGHT], {6: 1 / 2, 1: 1 / 4, 9: 1 / 4}),
        ("i", [RIGHT, RIGHT + GRIP], {6: 1}),
        ("=", [RIGHT], {5: 2 / 3, 4: 1 / 3}),
        ("H", [RIGHT], {5: 1 / 4, 4: 3 / 4}),
        ("~", [RIGHT], {5: 1 / 2, 9: 1 / 2}),
        ("P", [RIGHT], {7: 1 / 2, 4: 1 / 2}),
    ],
)
def test_random_ground_has_documented_odds(symbol, actions, expected):
    course = create_course("....", f"S{symbol}.G", "....")
    counts = Counter(
        int(run_actions(course._replace(noise_seed=seed), actions).state["cell"])
        for seed in range(1000)
    )
    assert {cell: count / 1000 for cell, count in counts.items()} == pytest.approx(
        expected, abs=0.05
    )


def test_runners_get_same_outcome_at_a_cell_whatever_their_route():
    outcomes = []
    for seed in range(40):
        course = create_course("S=G", "...", noise_seed=seed)
        direct, delayed, next_heat = (
            run_actions(course, actions, heat).state["cell"]
            for actions, heat in (([RIGHT], 0), ([DOWN, LEFT, UP, RIGHT], 0), ([RIGHT], 1))
        )
        assert direct == delayed
        outcomes.append((direct, next_heat))
    assert len(set(outcomes)) == 4


def test_map_and_spent_grips_carry_over_to_next_heat():
    course = create_course("S....m.G")
    runner = run_actions(course, [RIGHT, RIGHT])
    assert runner.grounds[5] == g.UNSEEN
    course.apply_action(runner, RIGHT + GRIP)
    course.start_heat(runner, 1)
    assert runner.grounds[5:7].tolist() == [g.MUD, g.UNSEEN]
    assert [runner.state[name] for name in ("cell", "seconds", "grip_count")] == [0, 0, 2]
