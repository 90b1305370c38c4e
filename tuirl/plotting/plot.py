"""Backend-independent chart data, drawn in a terminal or with matplotlib."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from tuirl.array_types import Bools, Floats

SERIES_LETTERS = "ABCDEFGHIJKL"
"""Letters that identify series without relying on colour."""
MAX_GAP_FRACTION = 1 / 8
"""The maximum distance between connected points, as a fraction of the axis; wider gaps have no
data.
"""
MIN_SPAN_DEVIATIONS = 16
"""The minimum y range in standard deviations of the noise, which then fills a quarter of it."""
MIN_SPAN_FRACTION = 0.05
"""The minimum y range as a fraction of the largest absolute value."""
MIN_NOISE_SAMPLE_SIZE = 8


def estimate_noise(values: Floats) -> float:
    """Return the standard deviation of `values` around their trend, or 0 for too few `values`.

    Second differences remove the trend, and their median ignores steps and outliers.
    """
    if len(values) < MIN_NOISE_SAMPLE_SIZE:
        return 0.0
    # For Gaussian noise, the median absolute second difference is 0.6745 * sqrt(6) deviations.
    return float(np.median(np.abs(np.diff(values, 2)))) / 1.652


class ScoredPoint(Protocol):
    """A point of a learning curve."""

    @property
    def steps(self) -> int: ...

    @property
    def score(self) -> float: ...


class Series(NamedTuple):
    label: str
    values: Floats
    low: Floats | None = None
    high: Floats | None = None
    """The lower and upper bounds of a band around `values`."""


@dataclass(frozen=True)
class Plot:
    x: Floats
    series: Sequence[Series]
    x_label: str
    y_label: str = ""
    optima: Sequence[float] = ()
    change_marker: tuple[float, str] | None = None
    """The x value and label of a change during the run, or None."""
    is_x_count: bool = True
    """Whether `x` holds step or episode counts rather than the values of a setting."""
    band_label: str = ""
    """A description of the series' bands."""
    should_clip_outliers: bool = False
    """Whether `y_limits` may exclude outliers in the first eighth of the points."""
    is_y_logarithmic: bool = False
    """Whether the values span several orders of magnitude; matplotlib then uses a log scale."""
    margin: float | None = None
    """The 95% margin of error of each value, if known."""

    @cached_property
    def is_x_logarithmic(self) -> bool:
        """Whether to use a log x axis, because a linear one would compress densely sampled early
        points.
        """
        gaps = np.diff(self.x)
        return len(gaps) > 2 and bool(gaps[-1] > 3 * gaps[0] and (self.is_x_count or self.x[0] > 0))

    @property
    def log_offset(self) -> float:
        """The offset added to `x` before taking its logarithm, so that 0 can be plotted."""
        return float(self.x[1] - 2 * self.x[0]) if self.is_x_count else 0.0

    @cached_property
    def normalized_x(self) -> Floats:
        """The position of each point along the x axis, in [0, 1]."""
        scaled_x = np.log(self.x + self.log_offset) if self.is_x_logarithmic else self.x
        normalized: Floats = (scaled_x - scaled_x[0]) / (scaled_x[-1] - scaled_x[0] or 1)
        return normalized

    @cached_property
    def connected_mask(self) -> Bools:
        """For each pair of adjacent points, whether they are close enough to connect with a
        line.
        """
        consecutive_mask = self.is_x_count & (np.diff(self.x) <= 1)
        mask: Bools = consecutive_mask | (np.diff(self.normalized_x) <= MAX_GAP_FRACTION + 1e-9)
        return mask

    @cached_property
    def isolated_mask(self) -> Bools:
        """The mask of points that are connected to neither neighbour."""
        mask: Bools = ~(
            np.append(self.connected_mask, False) | np.append(False, self.connected_mask)
        )
        return mask

    @cached_property
    def y_limits(self) -> tuple[float, float]:
        """The (low, high) y range that covers `optima`, the series and their bands.

        The range is widened where it would otherwise magnify measurement noise.
        """
        values = np.array([series.values for series in self.series])
        bands = [
            bound
            for series in self.series
            for bound in (series.low, series.high)
            if bound is not None
        ]
        all_values = np.concatenate([values.ravel(), *bands, self.optima])
        low, high = all_values.min(), all_values.max()
        if self.should_clip_outliers:
            late_values = np.append(values[:, values.shape[1] // 8 :], self.optima)
            margin = max(2 * np.ptp(late_values), np.ptp(values) / 25)
            floor, ceiling = (
                max(low, late_values.min() - margin),
                min(high, late_values.max() + margin),
            )
            low, high = (floor, ceiling) if ceiling - floor < 0.7 * (high - low) else (low, high)
        return self._widen_range(float(low), float(high))

    def _widen_range(self, low: float, high: float) -> tuple[float, float]:
        noise = max((self.margin or 0) / 2, *(estimate_noise(line.values) for line in self.series))
        min_span = max(
            0 if self.is_y_logarithmic else MIN_SPAN_DEVIATIONS * noise,
            MIN_SPAN_FRACTION * max(abs(low), abs(high)),
            2e-3 * np.isclose(low, high),
        )
        if (padding := float(min_span - (high - low))) <= 0:
            return low, high
        # No score exceeds the optimum, and non-negative values need no negative axis.
        lower_padding = padding if high in self.optima else padding / 2
        lower_padding = min(lower_padding, low) if low >= 0 else lower_padding
        return low - lower_padding, high + padding - lower_padding


def build_learning_curve(
    points: Sequence[ScoredPoint],
    optimum: float | None,
    metric_name: str = "",
    margin: float | None = None,
) -> Plot:
    steps, scores = np.array([(point.steps, point.score) for point in points], float).T
    return Plot(
        steps,
        [Series(metric_name, scores)],
        "steps",
        metric_name,
        [] if optimum is None else [optimum],
        margin=margin,
    )
