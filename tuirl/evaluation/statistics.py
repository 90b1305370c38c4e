"""Confidence intervals for sample means and proportions."""

import math

lazy from scipy.special import stdtrit

from tuirl.array_types import Floats

Z_SCORE_95 = 1.96
"""The half-width of a normal 95% confidence interval, in standard errors."""


def compute_margin_of_error(sample: Floats) -> float:
    """Return the half-width of the 95% Student's t interval for the mean of `sample` (2+
    values).
    """
    sample_size = len(sample)
    return float(stdtrit(sample_size - 1, 0.975) * sample.std(ddof=1) / math.sqrt(sample_size))


def compute_wilson_interval(proportion: float, game_count: int) -> tuple[float, float]:
    """Return the 95% Wilson score interval of `proportion`, observed in `game_count` games."""
    center = (proportion + Z_SCORE_95**2 / (2 * game_count)) / (1 + Z_SCORE_95**2 / game_count)
    half_width = (
        Z_SCORE_95
        * math.sqrt(
            proportion * (1 - proportion) / game_count + Z_SCORE_95**2 / (4 * game_count**2)
        )
        / (1 + Z_SCORE_95**2 / game_count)
    )
    return max(0.0, min(proportion, center - half_width)), min(
        1.0, max(proportion, center + half_width)
    )
