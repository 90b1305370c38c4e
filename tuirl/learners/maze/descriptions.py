"""Sentences that report the counts in a `GroundModel`."""

from collections.abc import Iterable

import numpy as np

from tuirl.environments.maze.fog import ground as g
from tuirl.learners.maze.model import GroundModel

EFFECT_PHRASES = {
    g.BLOCK: "stopped me",
    g.TO_GOAL: "took me to the goal",
    g.TO_START: "sent me back",
    g.LEAP: "threw me on",
    g.PUSH_RIGHT: "carried me right",
    g.PUSH_DOWN: "swept me down",
}
MIN_FOG_SAMPLE_COUNT = 4
SPECIAL_GROUNDS = g.list_level_grounds(g.LEVEL_COUNT)
COUNTABLE_GROUNDS = frozenset((g.PIT, g.GATE, g.SPRING, g.BELT, g.RIVER, g.PORTAL))


def get_generic_name(ground: int) -> str:
    """Return the name of `ground` as a plural or a mass noun, such as `pits` or `ice`."""
    return g.GROUNDS[ground].name + "s" * (ground in COUNTABLE_GROUNDS)


def describe_ground(model: GroundModel, ground: int) -> str:
    """Return what `model` has observed of `ground`, such as `I slid on 14 of 20 steps`."""
    effect_counts, slip_counts = model.effect_counts[ground], model.slip_counts[ground]
    if not (entry_count := int(effect_counts.sum())):
        return "never tried"
    clauses = []
    if delay := model.delay_sums[ground] / entry_count:
        clauses.append(f"cost me {delay:.3g} s")
    if effect := next((effect for effect in EFFECT_PHRASES if effect_counts[effect]), None):
        frequency = f"{effect_counts[effect]:,} of {entry_count:,} times"
        clauses.append(f"{EFFECT_PHRASES[effect]} {'once' if entry_count == 1 else frequency}")
    if slip_counts[1]:
        unit = "step" if slip_counts.sum() == 1 else "steps"
        clauses.append(f"I slid on {slip_counts[1]:,} of {slip_counts.sum():,} {unit}")
    tries = "1 try" if entry_count == 1 else f"{entry_count:,} tries"
    return " and ".join(clauses) or f"harmless in {tries}"


def describe_fog(model: GroundModel, grounds: Iterable[int] = SPECIAL_GROUNDS) -> list[str]:
    """Return what fog has hidden most often beside each of `grounds`, strongest pattern first."""
    counts, patterns = model.reveal_counts.sum(axis=0), []
    for ground in grounds:
        hidden = SPECIAL_GROUNDS[np.argmax(counts[ground, SPECIAL_GROUNDS])]
        count, total = counts[ground, hidden], counts[ground].sum()
        if count and total >= MIN_FOG_SAMPLE_COUNT:
            names = get_generic_name(ground), get_generic_name(hidden)
            sentence = f"Beside {names[0]}, fog hid {names[1]} {count:,} of {total:,} times"
            patterns.append((-count / total, sentence))
    return [sentence for _, sentence in sorted(patterns)]


def describe_model(model: GroundModel) -> list[str]:
    return [
        *(f"{g.GROUNDS[i].name}: {describe_ground(model, i)}" for i in SPECIAL_GROUNDS),
        *describe_fog(model)[:3],
    ]
