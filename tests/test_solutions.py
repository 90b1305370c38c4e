import csv

import numpy as np
import pytest

import tuirl
from tuirl import UsageError


def test_solve_gridworld_reproduces_figure_4_1():
    final = tuirl.solve("gridworld", policy="random", sweeps=[1, 2, 3, 10, "all"])
    expected_values = [
        [0, -1, -1, -1, -1, -1, -1, -1],
        [0, -1.7, -2, -2, -1.7, -2, -2, -2],
        [0, -2.4, -2.9, -3, -2.4, -2.9, -3, -2.9],
        [0, -6.1, -8.4, -9, -6.1, -7.7, -8.4, -8.4],
        [0, -14, -20, -22, -14, -18, -20, -20],
    ]
    for report, first_half in zip((*final.earlier, final), expected_values, strict=True):
        assert report.values == pytest.approx(first_half + first_half[::-1], abs=0.051)
    optimal = tuirl.solve("gridworld").best
    assert [not (earlier_report.best & ~optimal).any() for earlier_report in final.earlier] == [
        False,
        False,
        True,
        True,
    ]


def test_solve_gambler_reproduces_figure_4_3():
    def compute_bold_play_value(capital, depth=60):
        if capital in (0, 100) or not depth:
            return capital // 100
        stake = min(capital, 100 - capital)
        win_value, loss_value = (
            compute_bold_play_value(capital + sign * stake, depth - 1) for sign in (1, -1)
        )
        return 0.4 * win_value + 0.6 * loss_value

    final = tuirl.solve("gambler", sweeps="1,2,32,all")
    first, second, late = final.earlier
    assert final.values[:100] == pytest.approx(
        [*map(compute_bold_play_value, range(100))], abs=1e-12
    )
    assert first.values[1:100].tolist() == [0] * 49 + [0.4] * 50
    assert second.values[[24, 25, 50, 75]] == pytest.approx([0, 0.16, 0.4, 0.64])
    assert late.values == pytest.approx(final.values, abs=1e-6)
    stake_pattern = [*range(1, 13), *range(12, 0, -1)]
    assert final.policy[1:100].tolist() == [
        *stake_pattern,
        25,
        *stake_pattern,
        50,
        *stake_pattern,
        25,
        *stake_pattern,
    ]


def test_solve_book_grid_matches_berkeley_values_per_sweep():
    final = tuirl.solve("maze:book", sweeps=[1, 2, 3, "all"])
    top_rows = [report.values[:4] for report in final.earlier]
    expected = [[0, 0, 0, 1], [0, 0, 0.72, 1], [0, 0.5184, 0.7848, 1]]
    assert np.array(top_rows) == pytest.approx(np.array(expected))
    assert final.start_value == pytest.approx(0.490684, abs=1e-6)


def test_solve_forest_matches_pymdptoolbox():
    """The expected values are from its `PolicyIteration` on `example.forest(1000)` at gamma
    0.99.
    """
    report = tuirl.solve("forest:1000", gamma=0.99)
    assert report.values[[0, 1, 990, 999]] == pytest.approx(
        [47.117927, 47.646748, 55.782899, 79.492429], abs=1e-6
    )
    assert np.flatnonzero(report.policy == 0).tolist() == [0, *range(982, 1000)]


def test_solve_random_walk_matches_textbook_values():
    assert tuirl.solve("random-walk").values == pytest.approx(np.arange(1, 6) / 6)
    assert tuirl.solve("random-walk:19").values == pytest.approx(np.arange(-9, 10) / 10)


def test_solve_evaluates_explicit_policy():
    assert tuirl.solve("forest", 0.5, policy=[1, 1, 1]).values == pytest.approx([0, 1, 2])


def test_save_writes_values_and_policy_with_escaped_names(tmp_path):
    names = {"state_names": ["=A1"], "action_names": ["x", "y", "z"], "legal": [[1, 1, 0]]}
    report = tuirl.solve(tuirl.mdp(np.ones((3, 1, 1)), [[-2, -1, 5]], **names), 0.5)
    for extension in ("csv", "npz"):
        report.save(tmp_path / f"a.{extension}")
    assert list(csv.reader((tmp_path / "a.csv").read_text("utf-8").splitlines())) == [
        ["state", "V", "policy", "Q x", "Q y", "Q z"],
        ["'=A1", "-2.0", "y", "-3.0", "-2.0", ""],
    ]
    with np.load(tmp_path / "a.npz") as saved:
        arrays = {name: saved[name].tolist() for name in saved}
    assert arrays == {"V": [-2], "Q": [[-3, -2, -np.inf]], "policy": [1]}
    assert "<td>=A1</td><td>-2</td><td>y</td>" in report._repr_html_()


@pytest.mark.parametrize("world", ["gambler", "gridworld"])
def test_saved_figure_shows_every_sweep_count(world, tmp_path):
    tuirl.solve(world, sweeps=[2, "all"]).save(tmp_path / "a.svg")
    svg_text = (tmp_path / "a.svg").read_text("utf-8")
    assert ("after 2 sweeps" in svg_text, "exact" in svg_text) == (True, True)


@pytest.mark.parametrize(
    ("world", "arguments", "expected_message"),
    [
        ("gomoku", {}, "too large"),
        ("nim", {"gamma": 0.9}, "no discount"),
        ("nim", {"sweeps": 1}, "two-player game"),
        ("maze", {"gamma": 2}, "gamma must be"),
        ("maze", {"sweeps": "-1"}, "sweeps must be"),
        ("maze", {"sweeps": []}, "1 to 12 counts"),
        ("maze", {"policy": "best"}, "optimal, random"),
        ("forest", {"policy": [0, 1]}, "each of 3 states"),
        ("forest", {"policy": [0, 1, 2]}, "not legal in state 2"),
    ],
)
def test_solve_rejects_invalid_arguments(world, arguments, expected_message):
    with pytest.raises(UsageError, match=expected_message):
        tuirl.solve(world, **arguments)
