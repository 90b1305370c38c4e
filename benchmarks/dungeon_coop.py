"""Measure the co-op dungeon with scripted partners, over the 200 held-out runs of `tuirl eval`.

The generator and the partners were tuned on other seeds.

The planning player deduces the twist, uses the companion's reports, gives orders and plans its
route around the companion's. A fixed weighting scores each door, and each order, by a weighted sum
of what is displayed. The cautious and the greedy player are fixed weightings too.
"""

from collections.abc import Iterator
from statistics import fmean
from typing import cast

import numpy as np

from benchmarks.dungeon_partners import (
    CAUTIOUS_PARTNER,
    FEATURES,
    GREEDY_PARTNER,
    WeightedPartner,
)
from benchmarks.table import ResultRow, print_table
from tuirl import Agent
from tuirl.environments.dungeon.coop.floor import get_next_room
from tuirl.environments.dungeon.coop.partner import Partner, PlanningPartner
from tuirl.environments.dungeon.coop.rules import KNOWN
from tuirl.environments.dungeon.coop.run import FLOOR_COUNT, TIERS, Run
from tuirl.evaluation.team_gold import HELD_OUT_SEEDS, compute_team_gold
from tuirl.learners.base import NO_LIMIT
from tuirl.learners.dungeon.coop.learner import Teammate

COMPANION_COUNT = 5
TRAINED_RUN_COUNT, SHARED_RUN_COUNT = 2000, 10
SEARCH_SEEDS = range(10_000, 10_200)
SEARCH_STEPS = {"report": 0.5, "coins": 0.5, "gold": 0.5, "vault": 0.5}
"""Initial step sizes of the weight search. Other weights are in gold, and use `GOLD_STEP`."""
GOLD_STEP, SEARCH_STEP_SCALES = 30.0, (1.0, 1.0, 0.4)
PLANNER = PlanningPartner.create()


def create_companion(seed: int, run_count: int = 0) -> Teammate:
    companion = cast(Teammate, Agent.create("dungeon:coop", seed=seed).learner)
    companion.run(NO_LIMIT, run_count)
    return companion


def measure_gold(companions: list[Teammate], partner: Partner = PLANNER) -> float:
    return fmean(
        compute_team_gold(companion, companion.model, partner).mean() for companion in companions
    )


def search_best_weighting(companion: Teammate) -> WeightedPartner:
    """Return the best partner that coordinate ascent finds on `SEARCH_SEEDS`."""

    def compute_score(parameters: dict[str, float]) -> float:
        partner = WeightedPartner.create(**parameters)
        return compute_team_gold(companion, companion.model, partner, SEARCH_SEEDS).mean()

    best = (
        {"min_order_gain": 40.0} | dict.fromkeys(FEATURES, 0.0) | dict.fromkeys(SEARCH_STEPS, 1.0)
    )
    best |= {"glint": 45.0, "claws": -45.0, "key": 40.0}
    best_score = compute_score(best)
    for scale in SEARCH_STEP_SCALES:
        for name in best:
            for direction in (1, -1):
                step = direction * scale * SEARCH_STEPS.get(name, GOLD_STEP)
                candidate = best | {name: best[name] + step}
                if (score := compute_score(candidate)) > best_score:
                    best, best_score = candidate, score
                    break
    return WeightedPartner.create(**best)


def play_with_partner(seed: int, partner: Partner) -> Teammate:
    """Return a new companion after `SHARED_RUN_COUNT` runs in which `partner` is the human."""
    companion = create_companion(seed)
    for index in range(SHARED_RUN_COUNT):
        run = Run(seed * SHARED_RUN_COUNT + index)
        companion.create_team(run, companion.human_model).play(partner)
    return companion


def measure_choice_fraction(companion: Teammate) -> float:
    """Return the fraction of the planning player's key presses that are choices.

    A door is a repeat if the player took it before on the floor and both rooms ahead are known.
    Leaving a floor is a confirmation.
    """
    choice_count = press_count = 0
    for seed in HELD_OUT_SEEDS:
        team = companion.create_team(Run(seed), companion.model.copy())
        run, party, used_doors = team.run, team.run.party, set()
        press_count += FLOOR_COUNT
        while not run.is_over:
            intent, room = team.choose_door(compiled=True), party["player_room"]
            door, is_ordered = PLANNER.choose_move(
                run.floor.omens, run.shared_map, team.plan.reports, team.plan.routes, intent
            )
            is_known = all(run.shared_map.status[get_next_room(room, d)] == KNOWN for d in (0, 1))
            door_id = party["floor_index"], room, door
            choice_count += int(not (is_known and door_id in used_doors)) + is_ordered
            press_count += 1 + is_ordered
            used_doors.add(door_id)
            team.play(PLANNER, 1)
    return choice_count / press_count


def run_benchmark() -> Iterator[ResultRow]:
    blank = [create_companion(0)]
    young, trained = (
        [create_companion(seed, run_count) for seed in range(COMPANION_COUNT)]
        for run_count in (20, TRAINED_RUN_COUNT)
    )
    blank_gold, young_gold, trained_gold = map(measure_gold, (blank, young, trained))
    for label, gold in (("a blank one", blank_gold), ("20 runs", young_gold)):
        yield ResultRow(
            f"co-op: a companion after {TRAINED_RUN_COUNT:,} runs, against {label}",
            f"{trained_gold:,.0f} to {gold:,.0f}, {trained_gold / gold:.2f}x",
        )
    for label, partner in (
        ("ignores reports", PlanningPartner.create(report_weight=0.0)),
        ("has the best fixed weighting", search_best_weighting(trained[0])),
    ):
        gold = measure_gold(trained, partner)
        yield ResultRow(
            f"co-op: a player who {label}",
            f"{gold:,.0f}, {gold / trained_gold:.1%} of the planning player's",
        )
    partners = {"cautious": CAUTIOUS_PARTNER, "greedy": GREEDY_PARTNER}
    companions = {
        name: [play_with_partner(seed, partner) for seed in range(COMPANION_COUNT)]
        for name, partner in partners.items()
    }
    for name, other_name in (("cautious", "greedy"), ("greedy", "cautious")):
        own_gold, other_gold = (
            np.array(
                [
                    compute_team_gold(companion, companion.human_model, partners[name]).mean()
                    for companion in companions[teacher_name]
                ]
            )
            for teacher_name in (name, other_name)
        )
        yield ResultRow(
            f"co-op: a {name} player, with their own companion and with the {other_name} one's",
            f"{own_gold.mean():,.0f} to {other_gold.mean():,.0f}, "
            f"better in {(own_gold > other_gold).sum()} of {COMPANION_COUNT}",
        )
    fraction = measure_choice_fraction(young[0])
    yield ResultRow("co-op: key presses that are choices", f"{fraction:.1%}")
    for tier, (goal, _) in TIERS.items():
        win_rates = [
            (compute_team_gold(companion, companion.model, PLANNER, tier=tier) >= goal).mean()
            for companion in (blank[0], young[0], trained[0])
        ]
        yield ResultRow(
            f"co-op: wins at tier {tier}, with a new, a 20-run and a trained companion",
            ", ".join(f"{win_rate:.1%}" for win_rate in win_rates),
        )


if __name__ == "__main__":
    print_table(run_benchmark())
