"""Terminal line charts drawn with braille characters. Unmeasured intervals are left blank."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tuirl.array_types import Bools, Floats, Ints
from tuirl.formatting import format_count, format_number
from tuirl.plotting.braille import BRAILLE_BASE, BRAILLE_DOT_BITS
from tuirl.plotting.plot import SERIES_LETTERS, Plot, ScoredPoint, build_learning_curve

NO_SERIES = -1
POINT_GLYPH, OPTIMUM_GLYPH, BAND_GLYPH, CHANGE_GLYPH = "•", "╌", "·", "┊"
MIN_WIDTH, MIN_HEIGHT = 24, 3


class Cell(NamedTuple):
    glyph: str
    curve_index: int = NO_SERIES
    """Index of the series whose curve, point or letter occupies this cell."""
    band_index: int = NO_SERIES
    """Index of the series whose band covers this cell."""


def render_learning_curve(
    points: Sequence[ScoredPoint],
    optimal_score: float | None,
    width: int,
    height: int,
    margin: float | None = None,
) -> list[str]:
    """Return a chart of score against steps, with `optimal_score` as a dashed line.

    `margin` is the scores' margin of error. The result is empty if there are fewer than two
    `points` or the size is too small.
    """
    return (
        cells_to_lines(
            render_cells(build_learning_curve(points, optimal_score, margin=margin), width, height)
        )
        if len(points) > 1
        else []
    )


def cells_to_lines(rows: list[list[Cell]]) -> list[str]:
    return ["".join(cell.glyph for cell in row) for row in rows]


def format_legend(plot: Plot) -> str:
    """Return the legend for the band, optimum and change markers of `plot`."""
    parts = [
        plot.band_label and f"{BAND_GLYPH * 3} {plot.band_label}",
        len(plot.optima) and f"{OPTIMUM_GLYPH * 3} the optimal policy",
        plot.change_marker and f"{CHANGE_GLYPH} {plot.change_marker[1]}",
    ]
    return "   ".join(part for part in parts if part and isinstance(part, str))


def render_cells(plot: Plot, width: int, height: int) -> list[list[Cell]]:
    """Return `plot` with its axes as rows of cells, or no rows if the size is too small."""
    if width < MIN_WIDTH or height < MIN_HEIGHT:
        return []
    labels = _format_y_labels(*plot.y_limits, height - 1)
    margin = max(map(len, labels))
    canvas = ChartCanvas(plot, height - 1, max(2, width - margin - 1))
    canvas.draw_bands()
    canvas.draw_reference_lines()
    canvas.draw_lines()
    canvas.draw_points()
    layers = (canvas.glyphs.tolist(), canvas.curve_indices.tolist(), canvas.band_indices.tolist())
    rows = [
        [*map(Cell, f"{label:>{margin}}{'┤' if label else '│'}"), *map(Cell, *row, strict=True)]
        for label, *row in zip(labels, *layers, strict=True)
    ]
    return [*rows, [*map(Cell, f"{'':{margin + 1}}{_format_x_axis(plot, canvas.column_count)}")]]


class ChartCanvas:
    """The plot area inside the axes. A cell is two dots wide and four dots high."""

    def __init__(self, plot: Plot, row_count: int, column_count: int) -> None:
        self.plot, self.row_count, self.column_count = plot, row_count, column_count
        self.glyphs = np.full((row_count, column_count), " ")
        self.curve_indices, self.band_indices = np.full((2, row_count, column_count), NO_SERIES)
        self.dot_columns: Ints = np.rint(plot.normalized_x * (2 * column_count - 1)).astype(
            np.int64
        )
        """The dot column of each data point."""
        self.measured_mask: Bools = np.zeros(2 * column_count, bool)
        """Mask of the dot columns that a line may cross."""
        for start_index in np.flatnonzero(plot.connected_mask):
            self.measured_mask[
                self.dot_columns[start_index] : self.dot_columns[start_index + 1] + 1
            ] = True

    def to_dot_rows(self, values: Floats) -> Floats:
        """Return the dot row of each of `values`, counted from the top."""
        low, high = self.plot.y_limits
        return np.rint((high - values) / (high - low) * (4 * self.row_count - 1))

    def interpolate_dot_rows(self, values: Floats) -> Floats:
        """Return the dot row of `values` interpolated at each dot column."""
        x_fractions = np.linspace(0, 1, 2 * self.column_count)
        return self.to_dot_rows(np.interp(x_fractions, self.plot.normalized_x, values))

    def draw_bands(self) -> None:
        row_centers = 4 * np.arange(self.row_count)[:, None] + 1.5
        min_distances, measured_cells = (
            np.full(self.glyphs.shape, np.inf),
            self.measured_mask[::2].copy(),
        )
        measured_cells[self.dot_columns // 2] = True
        for series_index, series in enumerate(self.plot.series):
            if series.low is not None and series.high is not None:
                edges = (series.high, series.values, series.low)
                top, line, bottom = (self.interpolate_dot_rows(values)[::2] for values in edges)
                distances = np.abs(row_centers - line)
                band_mask = (
                    measured_cells
                    & (top <= row_centers)
                    & (row_centers <= bottom)
                    & (distances < min_distances)
                )
                self.glyphs[band_mask], self.band_indices[band_mask] = BAND_GLYPH, series_index
                min_distances[band_mask] = distances[band_mask]

    def draw_reference_lines(self) -> None:
        plot = self.plot
        if plot.change_marker:
            self.glyphs[:, int(np.interp(plot.change_marker[0], plot.x, self.dot_columns)) // 2] = (
                CHANGE_GLYPH
            )
        self.glyphs[self.to_dot_rows(np.array(plot.optima)).astype(int) // 4] = OPTIMUM_GLYPH

    def draw_lines(self) -> None:
        dots, dot_rows = np.zeros(self.glyphs.shape, int), np.arange(4 * self.row_count)[:, None]
        for series_index, series in enumerate(self.plot.series):
            line = self.interpolate_dot_rows(series.values)
            previous_line = np.where(
                np.append(False, self.measured_mask[:-1]), np.roll(line, 1), line
            )
            top, bottom = np.minimum(line, previous_line), np.maximum(line, previous_line)
            # Where several points share a column, the line spans their full range.
            np.minimum.at(top, self.dot_columns, self.to_dot_rows(series.values))
            np.maximum.at(bottom, self.dot_columns, self.to_dot_rows(series.values))
            line_mask = self.measured_mask & (top <= dot_rows) & (dot_rows <= bottom)
            series_dots = np.einsum(
                "ridj,ij->rd",
                line_mask.reshape(self.row_count, 4, self.column_count, 2),
                BRAILLE_DOT_BITS,
            )
            # Curves that overlap in a cell alternate in colouring it.
            priority_mask = np.arange(self.column_count) // 2 % (series_index + 1) == 0
            self.curve_indices[(series_dots > 0) & ((dots == 0) | priority_mask)] = series_index
            dots |= series_dots
        self.glyphs[dots > 0] = [chr(BRAILLE_BASE + cell) for cell in dots[dots > 0].tolist()]

    def draw_points(self) -> None:
        """Draw isolated points, and label the curves with letters if there are several series."""
        series_count, isolated_mask = len(self.plot.series), self.plot.isolated_mask
        for series_index, series in enumerate(self.plot.series):
            columns, dot_rows = (
                self.dot_columns[isolated_mask] // 2,
                self.to_dot_rows(series.values[isolated_mask]),
            )
            if series_count > 1:
                stride = max(3 * series_count, self.column_count // 3)
                label_columns = np.arange(self.column_count - 1 - 2 * series_index, 2, -stride)
                label_columns = label_columns[self.measured_mask[2 * label_columns]]
                columns = np.append(columns, label_columns)
                dot_rows = np.append(
                    dot_rows, self.interpolate_dot_rows(series.values)[2 * label_columns]
                )
            visible_mask = (dot_rows >= 0) & (dot_rows < 4 * self.row_count)
            coordinates = (dot_rows[visible_mask].astype(int) // 4, columns[visible_mask])
            self.glyphs[coordinates], self.curve_indices[coordinates] = (
                SERIES_LETTERS[series_index] if series_count > 1 else POINT_GLYPH,
                series_index,
            )


def _format_y_labels(low: float, high: float, row_count: int) -> list[str]:
    """Return one label per row: the values at the top, the bottom and a few rows between, otherwise
    empty.
    """
    decimals = max(0, 2 - int(np.floor(np.log10(high - low))))
    values = high - (high - low) * (4 * np.arange(row_count) + 1.5) / (4 * row_count - 1)
    values[0], values[-1] = high, low
    labeled_rows = np.linspace(0, row_count - 1, 2 + row_count // 7).round()
    is_large_range = max(-low, high) >= 1e9
    return [
        ""
        if row not in labeled_rows
        else format_number(value)
        if is_large_range
        else f"{value:z,.{decimals}f}"
        for row, value in enumerate(values)
    ]


def _format_x_axis(plot: Plot, column_count: int) -> str:
    first, last = (
        format_count(x) if plot.is_x_count else f"{x:g}" for x in (plot.x[0], plot.x[-1])
    )
    available_width = max(0, column_count - len(first) - len(last))
    scale_label = f"{plot.x_label}, log scale" if plot.is_x_logarithmic else plot.x_label
    label = scale_label if len(scale_label) < available_width - 1 else plot.x_label
    return f"{first}{label[:available_width]:^{available_width}}{last}"
