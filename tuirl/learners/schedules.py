"""Decay schedules for step sizes and exploration rates. Each halves its rate at `half_life`."""

import math

from tuirl.jit.decorators import jitable
from tuirl.jit.records import ExtensibleNamedTuple
from tuirl.settings import Settings


@jitable
def decay_hyperbolically(rate: float, half_life: float, count: int) -> float:
    """Return `rate` decayed to 1/2 at `count` = `half_life` and 1/3 at twice that.

    A `half_life` of 0 disables decay.
    """
    return rate * half_life / (half_life + count) if half_life > 0 else rate


class Schedule(ExtensibleNamedTuple):
    """Hyperbolic decay. With `initial` 1 and `half_life` 1, it is the sample average's 1/n."""

    initial: float
    half_life: float
    floor: float

    @jitable
    def get_rate(self, count: int) -> float:
        if self.half_life <= 0:
            return self.initial
        return max(self.floor, decay_hyperbolically(self.initial, self.half_life, count))


class LinearSchedule(Schedule):
    @jitable
    def get_rate(self, count: int) -> float:
        return max(self.floor, self.initial * (1 - count / (2 * self.half_life)))


class ExponentialSchedule(Schedule):
    @jitable
    def get_rate(self, count: int) -> float:
        return max(self.floor, self.initial * math.exp(-math.log(2) * count / self.half_life))


SCHEDULE_CLASSES = {
    "hyperbolic": Schedule,
    "linear": LinearSchedule,
    "exponential": ExponentialSchedule,
}


def create_schedule(settings: Settings, name: str) -> Schedule:
    """Return the schedule that `settings` specify for the rate `name`, such as alpha."""
    initial, half_life = settings.get(name, 0.0), settings.get(f"{name}_half_life", 0.0)
    schedule_class = (
        SCHEDULE_CLASSES[settings.get(f"{name}_decay", "hyperbolic")] if half_life else Schedule
    )
    return schedule_class(initial, half_life, min(initial, settings.get(f"{name}_floor", 0.0)))
