import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tuirl.agents.history import CurvePoint
from tuirl.plotting.plot import Plot, Series
from tuirl.plotting.terminal import cells_to_lines, render_cells, render_learning_curve


def render_scores(steps, scores, optimal_score=None, width=60, height=10):
    points = [CurvePoint(x, 0, 0.0, y, None) for x, y in zip(steps, scores, strict=True)]
    return render_learning_curve(points, optimal_score, width, height)


def find_line_columns(lines):
    """Return the columns of `lines` that contain a non-blank braille character."""
    return {column for line in lines for column, glyph in enumerate(line) if "⠀" < glyph <= "⣿"}


@pytest.mark.parametrize("steps", [[0, 25_000], [0, 9000, 25_000], [0, 10, 20, 30, 40]])
def test_chart_draws_sparse_points_without_line(steps):
    lines = render_scores(steps, range(len(steps)))
    assert not find_line_columns(lines)
    assert "".join(lines).count("•") == len(steps)
    assert lines[0].endswith("•")
    assert "┤•" in lines[-2]


@pytest.mark.parametrize("steps", [range(0, 1500, 100), [0, *(100 * 2 ** np.arange(14))]])
def test_chart_joins_fifteen_points_into_continuous_curve(steps):
    lines = render_scores(steps, range(15))
    assert find_line_columns(lines) == set(range(lines[0].index("┤") + 1, 60))
    assert ("log scale" in lines[-1]) == (steps[-1] > 1500)


def test_chart_leaves_unmeasured_interval_blank():
    steps = [*range(0, 300, 10), *range(700, 1001, 10)]
    assert not find_line_columns(render_scores(steps, steps)) & set(range(24, 42))


def test_chart_preserves_peak_among_dense_points():
    lines = render_scores(range(1000), np.arange(1000) == 501)
    assert len(find_line_columns(lines[:1])) == 1


def test_chart_draws_isolated_points_as_series_letters():
    x = np.array([0.0, 50, 100])
    text = "".join(
        cells_to_lines(
            render_cells(Plot(x, [Series("a", x), Series("b", -x - 50)], "steps"), 40, 12)
        )
    )
    assert (text.count("A"), text.count("B")) == (3, 3)


@given(
    st.dictionaries(st.integers(0, 10**15), st.floats(-1e100, 1e100), min_size=2, max_size=20),
    st.none() | st.floats(-1e6, 1e6),
    st.integers(24, 120),
    st.integers(3, 30),
)
def test_chart_matches_requested_size(scores, best, width, height):
    steps = sorted(scores)
    lines = render_scores(steps, [scores[x] for x in steps], best, width, height)
    assert [len(line) for line in lines] == [width] * height


def count_curve_rows(lines):
    return sum(bool(find_line_columns([line])) or "•" in line for line in lines)


@pytest.mark.parametrize("mean", [0, 900, -13])
def test_chart_does_not_magnify_noise(mean):
    noise = np.random.default_rng(0).normal(mean, 20, 100)
    assert count_curve_rows(render_scores(range(100), noise, height=21)) <= 8
    assert count_curve_rows(render_scores(range(100), noise + 9 * np.arange(100), height=21)) == 20


def test_chart_range_exceeds_known_margin_of_error():
    points = [CurvePoint(0, 0, 0.0, 550, None), CurvePoint(9, 0, 0.0, 590, None)]
    lines = render_learning_curve(points, None, 60, 10, margin=45)
    assert [line.partition("┤")[0] for line in (lines[0], lines[-2])] == ["750", "390"]
