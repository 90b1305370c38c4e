"""Line charts drawn with matplotlib."""

from collections.abc import Sequence

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure
lazy from matplotlib.ticker import MaxNLocator, NullLocator

from tuirl.array_types import Floats
from tuirl.formatting import format_count
from tuirl.plotting.figure import COLOURS, create_figure
from tuirl.plotting.plot import Plot

LINE_STYLES = ("-", (0, (5, 1)), (0, (3, 1, 1, 1)), (0, (1, 1)))
"""Dash patterns that distinguish curves in monochrome print and where they overlap."""
MAX_POINTS_WITH_MARKERS = 25
DENSE_POINT_COUNT = 150


def create_curves_figure(plots: Sequence[Plot], title: str, legend_title: str = "") -> Figure:
    """Return a figure that stacks `plots`, which have the same series, above one shared legend."""
    labels = [series.label for series in plots[0].series]
    column_count = max(1, min(4, 84 // (8 + max(map(len, labels)))))
    legend_height = 0.22 * (1 + (len(labels) + 1) // column_count)
    with create_figure(7, 1.2 + 2.7 * len(plots) + legend_height, title) as figure:
        subplots = figure.subplots(len(plots), squeeze=False)[:, 0]
        for axes, plot in zip(subplots, plots, strict=True):
            draw_curves(axes, plot)
        handles = {
            label: handle
            for axes in subplots
            for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
        }
        figure.legend(
            handles.values(),
            handles,
            loc="outside lower center",
            ncols=column_count,
            title=legend_title,
            title_fontsize=8,
        )
    return figure


def draw_curves(axes: Axes, plot: Plot) -> None:
    gap_indices, point_count = np.flatnonzero(~plot.connected_mask) + 1, len(plot.x)

    def insert_gaps(values: Floats) -> Floats:
        """Return `values` with NaN at `gap_indices`, where matplotlib then interrupts the line."""
        return np.insert(values.astype(float), gap_indices, np.nan)

    x = insert_gaps(plot.x)
    for index, series in enumerate(plot.series):
        colour = COLOURS[index]
        axes.plot(
            x,
            insert_gaps(series.values),
            color=colour,
            linestyle=LINE_STYLES[index % len(LINE_STYLES)]
            if point_count < DENSE_POINT_COUNT
            else "-",
            linewidth=1.6 if point_count < DENSE_POINT_COUNT else 0.9,
            marker="osD^"[index % 4]
            if point_count <= MAX_POINTS_WITH_MARKERS or plot.isolated_mask.any()
            else "",
            markersize=3.5,
            # The space is needed because matplotlib omits labels that start with an underscore.
            label=f" {series.label}",
        )
        if series.low is not None and series.high is not None:
            low, high, isolated_mask = series.low, series.high, plot.isolated_mask
            axes.fill_between(
                x, insert_gaps(low), insert_gaps(high), color=colour, alpha=0.16, linewidth=0
            )
            axes.vlines(
                plot.x[isolated_mask],
                low[isolated_mask],
                high[isolated_mask],
                color=colour,
                alpha=0.5,
            )
    for optimum in plot.optima:
        axes.axhline(optimum, color="0.3", linestyle="--", linewidth=0.8, label=" optimal policy")
    if plot.change_marker:
        axes.axvline(
            plot.change_marker[0], color="0.3", linestyle=":", label=f" {plot.change_marker[1]}"
        )
    _configure_axes(axes, plot)


def _configure_axes(axes: Axes, plot: Plot) -> None:
    if plot.is_x_logarithmic and plot.x[0] <= 0:
        axes.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(plot.x[1])), linscale=0.3)
    elif plot.is_x_logarithmic:
        axes.set_xscale("log")
    elif plot.is_x_count:
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter(
        lambda value, _: format_count(value) if plot.is_x_count else f"{value:g}"
    )
    low, high = plot.y_limits
    if plot.is_y_logarithmic and any(series.values.max() > 0 for series in plot.series):
        axes.set_yscale("log")
    else:
        axes.set_ylim(low - (high - low) / 25, high + (high - low) / 25)
    axes.set(xlabel=plot.x_label, ylabel=plot.y_label)
    axes.margins(x=0.015)
    axes.grid(color="0.92", linewidth=0.6)
    axes.set_axisbelow(True)
