"""Value and policy plots: heatmaps for environments with grids, otherwise plots by state index."""

import math

import numpy as np
lazy from matplotlib import colormaps
lazy from matplotlib.axes import Axes
lazy from matplotlib.colors import ListedColormap, to_rgb
lazy from matplotlib.figure import Figure, SubFigure
lazy from matplotlib.patches import Patch

from tuirl.array_types import Bools, Floats
from tuirl.environments.finite.grid import WALL, Grid
from tuirl.environments.finite.mdp import MdpEnvironment
from tuirl.plotting.figure import COLOURS, create_figure

DIRECTION_VECTORS = {"up": (0, -1), "right": (1, 0), "down": (0, 1), "left": (-1, 0)}
WALL_COLOUR, NO_DATA_COLOUR = "#3a3a3a", "#ececec"
MIN_VALUE_CELL_SIZE, MIN_ARROW_CELL_SIZE = 24, 7
"""The minimum cell sizes, in points, for drawing a value and for drawing arrows."""
MAX_SIZE_WITH_GRIDLINES = 16
MAX_LABELS = 12
"""The maximum number of state or action labels on an axis or in a legend."""


def create_map_figure(
    environment: MdpEnvironment, values: Floats, policy_mask: Bools, title: str
) -> Figure:
    """Return a figure of `values[state]` and of the policy in `policy_mask[state, action]`."""
    width, height = compute_map_size(environment)
    with create_figure(width, height + 0.3, title) as figure:
        draw_map(figure, environment, values, policy_mask)
    return figure


def compute_map_size(environment: MdpEnvironment) -> tuple[float, float]:
    """Return the (width, height) in inches of the map of `environment`."""
    if not environment.grids:
        return 7, 5 if environment.mdp.action_count > 1 else 3.2
    (row_count, column_count), (subplot_row_count, subplot_column_count) = (
        environment.grids[0].states.shape,
        _compute_subplot_shape(environment),
    )
    width = 7 if subplot_column_count == 1 else 9.5
    return width, subplot_row_count * (
        0.5 + min(6, max(1.2, 0.75 * width / subplot_column_count * row_count / column_count))
    )


def draw_map(
    figure: Figure | SubFigure, environment: MdpEnvironment, values: Floats, policy_mask: Bools
) -> None:
    if not environment.grids:
        _plot_by_state(figure, environment, values, policy_mask)
        return
    masked_values = np.where(
        environment.mdp.decision_state_mask & np.isfinite(values), values, np.nan
    )
    subplots, is_policy_separate = (
        figure.subplots(*_compute_subplot_shape(environment), squeeze=False),
        _has_separate_policy_plot(environment),
    )
    for axes in subplots.flat[len(environment.grids) * (1 + is_policy_separate) :]:
        axes.set_axis_off()
    for axes, grid in zip(
        subplots[:, 1] if is_policy_separate else subplots.flat, environment.grids, strict=False
    ):
        heatmap = Heatmap(
            axes, grid, masked_values, 440 / subplots.shape[1] ** 0.8 / max(grid.states.shape)
        )
        heatmap.draw_labels(should_shift_down=not is_policy_separate)
        if not is_policy_separate:
            heatmap.draw_policy(environment, policy_mask)
        _configure_axes(axes, grid, "value" * is_policy_separate)
    for axes, grid in zip(
        subplots[:, 0] if is_policy_separate else (), environment.grids, strict=False
    ):
        _draw_action_map(axes, grid, environment, policy_mask)
        _configure_axes(axes, grid, "policy")
    shrink = 0.85 / len(subplots) ** 0.5
    figure.colorbar(heatmap.image, ax=subplots, label="value", shrink=shrink, pad=0.03)


def _has_separate_policy_plot(environment: MdpEnvironment) -> bool:
    """Return whether no action of `environment` is a direction that can be drawn over the
    values.
    """
    return not set(environment.action_names) & set(DIRECTION_VECTORS)


def _compute_subplot_shape(environment: MdpEnvironment) -> tuple[int, int]:
    grid_count = len(environment.grids)
    column_count = math.ceil(grid_count**0.5)
    return (
        (grid_count, 2)
        if _has_separate_policy_plot(environment)
        else (math.ceil(grid_count / column_count), column_count)
    )


class Heatmap:
    """A grid coloured by state value. `cell_size` is the approximate side of a cell, in points."""

    def __init__(self, axes: Axes, grid: Grid, values: Floats, cell_size: float) -> None:
        self.axes, self.states, self.cell_size = axes, grid.states, cell_size
        self.values = np.where(grid.states >= 0, values[grid.states], np.nan)
        finite_values = values[np.isfinite(values)]
        low, high = (finite_values.min(), finite_values.max()) if finite_values.size else (0, 1)
        digits = math.ceil(math.log10(max(-low, high) or 1))
        self.decimals = min(4, max(0, 3 - digits - (digits < 1)))
        colormap = colormaps["viridis"].with_extremes(bad=NO_DATA_COLOUR)
        self.image = axes.imshow(
            self.values, colormap, vmin=low, vmax=high, interpolation="nearest"
        )
        dark_mask = np.isfinite(self.values) & (
            np.ma.filled(self.image.norm(self.values), 1) < 0.55
        )
        self.text_colours = np.where(dark_mask, "white", "black")
        self.markers = np.full(grid.states.shape, " ")
        self.markers[:] = [[*row] for row in grid.markers] or " "
        walls = np.where(self.markers == WALL, 0, np.nan)
        axes.imshow(walls, ListedColormap([WALL_COLOUR]), interpolation="nearest")

    def draw_labels(self, *, should_shift_down: bool) -> None:
        """Draw each cell's value and marker if `cell_size` is large enough."""
        font_size = min(13, self.cell_size / 4)
        for cell, value in (
            np.ndenumerate(self.values) if self.cell_size >= MIN_ARROW_CELL_SIZE else ()
        ):
            if np.isfinite(value) and self.cell_size >= MIN_VALUE_CELL_SIZE:
                self._draw_text(
                    cell, 0, 0.33 * should_shift_down, f"{value:z.{self.decimals}f}", font_size
                )
            if (marker := str(self.markers[cell])) not in (" ", WALL):
                offset = -0.32 * np.isfinite(value)
                self._draw_text(
                    cell, offset, offset, marker, font_size if offset else 2 * font_size, "bold"
                )

    def draw_policy(self, environment: MdpEnvironment, policy_mask: Bools) -> None:
        """Draw an arrow or letter per action in `policy_mask`, except where all legal
        actions tie.
        """
        if self.cell_size < MIN_ARROW_CELL_SIZE:
            return
        has_preference = environment.mdp.decision_state_mask & (
            policy_mask != environment.mdp.legal
        ).any(axis=1)
        action_mask = (policy_mask & has_preference[:, None])[self.states] & (self.states >= 0)[
            ..., None
        ]
        directions = np.array(
            [DIRECTION_VECTORS.get(name, (0, 0)) for name in environment.action_names]
        )
        for row, column, action in np.argwhere(action_mask & ~directions.any(axis=1)):
            self._draw_text(
                (row, column), 0, 0, environment.action_symbols[action], self.cell_size / 2, "bold"
            )
        rows, columns, actions = np.nonzero(action_mask & directions.any(axis=1))
        is_only_action = action_mask.sum(axis=2)[rows, columns, None] == 1
        length, y_offset = (0.4, 0.1) if self.cell_size >= MIN_VALUE_CELL_SIZE else (0.66, 0)
        tails = (
            np.column_stack([columns, rows - y_offset])
            - is_only_action * directions[actions] * length / 2
        )
        if len(tails):
            self.axes.quiver(
                *tails.T,
                *(directions[actions] * np.where(is_only_action, length, 0.7 * length)).T,
                color=self.text_colours[rows, columns].tolist(),
                angles="xy",
                scale_units="xy",
                scale=1,
                units="xy",
                width=length / 11,
                headwidth=4,
                headlength=4,
                headaxislength=3.6,
            )

    def _draw_text(
        self,
        cell: tuple[int, ...],
        dx: float,
        dy: float,
        text: str,
        font_size: float,
        weight: str = "normal",
    ) -> None:
        style = {
            "color": self.text_colours[cell],
            "ha": "center",
            "va": "center",
            "in_layout": False,
        }
        self.axes.text(cell[1] + dx, cell[0] + dy, text, style, size=font_size, weight=weight)


def _draw_action_map(
    axes: Axes, grid: Grid, environment: MdpEnvironment, policy_mask: Bools
) -> None:
    """Colour each cell of `grid` by its action in `policy_mask`, or grey for a tie."""
    names = environment.action_names[:MAX_LABELS]
    colours = [*COLOURS[: len(names)], NO_DATA_COLOUR]
    greedy_actions = np.where(
        environment.mdp.decision_state_mask & (policy_mask.sum(axis=1) == 1),
        policy_mask.argmax(axis=1),
        -1,
    )
    cells = np.where(grid.states >= 0, np.minimum(greedy_actions, len(names))[grid.states], -1)
    axes.imshow(np.array([to_rgb(colour) for colour in colours])[cells], interpolation="nearest")
    legend_handles = [
        Patch(color=colours[action], label=[*names, "undecided"][action])
        for action in np.unique(cells)
    ]
    axes.legend(handles=legend_handles, loc="upper left", bbox_to_anchor=(1, 1), handlelength=1)


def _configure_axes(axes: Axes, grid: Grid, subtitle: str) -> None:
    row_count, column_count = grid.states.shape
    axes.set_title(": ".join(filter(None, (grid.title, subtitle))))
    axes.set(xlabel=grid.axis_labels[0], ylabel=grid.axis_labels[1])
    axes.set_xticks(range(len(grid.column_labels)), grid.column_labels)
    axes.set_yticks(range(len(grid.row_labels)), grid.row_labels)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    if max(row_count, column_count) <= MAX_SIZE_WITH_GRIDLINES:
        axes.hlines(
            np.arange(1, row_count) - 0.5, -0.5, column_count - 0.5, color="white", linewidth=0.8
        )
        axes.vlines(
            np.arange(1, column_count) - 0.5, -0.5, row_count - 0.5, color="white", linewidth=0.8
        )
    axes.set(xlim=(-0.5, column_count - 0.5), ylim=(row_count - 0.5, -0.5))


def _plot_by_state(
    figure: Figure | SubFigure, environment: MdpEnvironment, values: Floats, policy_mask: Bools
) -> None:
    states, names = np.flatnonzero(environment.mdp.decision_state_mask), environment.action_names
    subplots = figure.subplots(1 + (len(names) > 1), sharex=True, squeeze=False)[:, 0]
    marker_style = {"marker": "o", "linestyle": "", "markersize": 5 if len(states) < 30 else 2.5}
    marker_style["rasterized"] = len(states) > 2000
    subplots[0].plot(states, values[states], color=COLOURS[0], **marker_style)
    subplots[0].set_ylabel("value")
    if len(names) > 1:
        first_best_actions, (rows, actions) = (
            policy_mask[states].argmax(axis=1),
            np.nonzero(policy_mask[states]),
        )
        tie_mask = actions != first_best_actions[rows]
        subplots[1].plot(states[rows[tie_mask]], actions[tie_mask], color="0.78", **marker_style)
        subplots[1].plot(states, first_best_actions, color=COLOURS[1], **marker_style)
        subplots[1].set_ylabel("best action" + " (ties in grey)" * bool(tie_mask.any()))
        labelled_actions = np.unique(
            np.linspace(0, len(names) - 1, min(len(names), 8)).round().astype(int)
        )
        labelled_actions = np.arange(len(names)) if len(names) <= MAX_LABELS else labelled_actions
        subplots[1].set_yticks(labelled_actions, [names[action] for action in labelled_actions])
    if len(states) <= MAX_LABELS:
        subplots[-1].set_xticks(
            states, [environment.get_state_name(state) for state in states.tolist()]
        )
    subplots[-1].set_xlabel("state")
    for axes in subplots:
        axes.grid(color="0.92", linewidth=0.6)
