"""An equivalence test for whether a learning curve has stopped rising.

Scores grow roughly with the logarithm of the step count, so the test regresses the score on
log2(steps) over the last `WINDOW_DOUBLINGS`. A slope that is merely not significant proves nothing:
a plateau requires the upper confidence bound of the slope to be below a minimum effect size.
"""

from collections.abc import Sequence

import numpy as np
lazy from scipy.special import stdtrit

WINDOW_DOUBLINGS = 2
MIN_SAMPLE_SIZE = 32
MIN_GAIN_DEVIATIONS = 0.5
"""The minimum effect size per doubling, in standard deviations of one measurement."""
MIN_GAIN_FRACTION = 0.002
"""A gain per doubling below this fraction of the total gain is negligible even if significant."""


def has_plateaued(step_counts: Sequence[int], scores: Sequence[float]) -> bool:
    """Return whether the `scores` measured at the increasing `step_counts` have stopped rising."""
    steps, all_scores = np.array(step_counts, float), np.array(scores, float)
    if len(steps) < MIN_SAMPLE_SIZE:
        return False
    window_mask = steps >= max(1, steps[-1] / 2**WINDOW_DOUBLINGS)
    doublings, sample = np.log2(steps[window_mask]), all_scores[window_mask]
    if len(sample) < MIN_SAMPLE_SIZE or np.ptp(doublings) < WINDOW_DOUBLINGS / 2:
        return False
    if not np.ptp(sample):
        return True
    doublings, centered_scores = doublings - doublings.mean(), sample - sample.mean()
    slope = doublings @ centered_scores / (doublings @ doublings)
    deviation = (centered_scores - slope * doublings).std(ddof=2)
    margin = stdtrit(len(sample) - 2, 0.975) * deviation / np.linalg.norm(doublings)
    is_negligible = slope + margin <= MIN_GAIN_FRACTION * (sample.mean() - all_scores[0])
    is_within_noise = slope <= margin and slope + margin <= MIN_GAIN_DEVIATIONS * deviation
    return bool(is_negligible or is_within_noise)
