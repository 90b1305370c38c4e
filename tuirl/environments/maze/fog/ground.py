"""The ground types of fog mazes and their true rules."""

from typing import NamedTuple, Self

import numpy as np

from tuirl.array_types import Floats

GROUND_COUNT, EFFECT_COUNT = 12, 7
FLOOR, WALL, PIT, ICE, MUD, SPRING, PLANKS, BELT, GATE, RIVER, PORTAL, UNSEEN = range(GROUND_COUNT)
"""Ground types. `UNSEEN` occurs only in a runner's map."""
STAY, BLOCK, TO_START, TO_GOAL, LEAP, PUSH_RIGHT, PUSH_DOWN = range(EFFECT_COUNT)
"""The effects that entering a cell can have on a runner's position."""
EFFECT_NAMES = ("stay", "block", "to_start", "to_goal", "leap", "push_right", "push_down")


class Ground(NamedTuple):
    name: str
    delay: int = 0
    """The seconds that entering adds to the one second of a move."""
    slip_probability: float = 0.0
    """The probability that a move from this ground goes sideways, split between the two sides."""
    effect: int = STAY
    effect_probability: float = 1.0


GROUNDS = {
    FLOOR: Ground("floor"),
    PIT: Ground("pit", delay=15, effect=TO_START),
    ICE: Ground("ice", slip_probability=1 / 2),
    MUD: Ground("mud", delay=5),
    SPRING: Ground("spring", effect=LEAP),
    PLANKS: Ground("planks", effect=TO_START, effect_probability=1 / 3),
    BELT: Ground("belt", effect=PUSH_RIGHT),
    GATE: Ground("gate", delay=1, effect=BLOCK, effect_probability=3 / 4),
    RIVER: Ground("river", delay=1, effect=PUSH_DOWN, effect_probability=1 / 2),
    PORTAL: Ground("portal", delay=5, effect=TO_GOAL, effect_probability=1 / 2),
}
NEW_GROUND_BY_LEVEL = dict(enumerate((ICE, MUD, GATE, SPRING, PLANKS, BELT, RIVER, PORTAL), 1))
LEVEL_COUNT = len(NEW_GROUND_BY_LEVEL)


class Rules(NamedTuple):
    """The behaviour of each ground type, either true or estimated."""

    delays: Floats
    slip_probabilities: Floats
    effect_probabilities: Floats
    """Indexed by ground type and effect."""

    @classmethod
    def create_plain(cls) -> Self:
        """Return rules under which every ground type behaves as floor."""
        effect_probabilities = np.zeros((GROUND_COUNT, EFFECT_COUNT))
        effect_probabilities[:, STAY] = 1
        return cls(np.zeros(GROUND_COUNT), np.zeros(GROUND_COUNT), effect_probabilities)


def create_true_rules() -> Rules:
    rules = Rules.create_plain()
    for index, ground in GROUNDS.items():
        rules.delays[index], rules.slip_probabilities[index] = ground.delay, ground.slip_probability
        probabilities = rules.effect_probabilities[index]
        probabilities[STAY] = 0
        probabilities[TO_START if index == PORTAL else STAY] = 1 - ground.effect_probability
        probabilities[ground.effect] += ground.effect_probability
    return rules


def list_level_grounds(level: int) -> list[int]:
    """Return the ground types other than floor that `level` can contain, with the newest last."""
    return [PIT, *(NEW_GROUND_BY_LEVEL[number] for number in range(1, level + 1))]
