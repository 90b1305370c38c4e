"""A run in which a companion acts and learns, with a human or with a scripted partner."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from tuirl.environments.dungeon.coop.floor import ROOM_COUNT, ROOM_DEPTHS, Floor, get_next_room
from tuirl.environments.dungeon.coop.partner import Partner
from tuirl.environments.dungeon.coop.rules import KNOWN, SharedMap, take_step
from tuirl.environments.dungeon.coop.run import Run
from tuirl.jit.decorators import jitable, kernel
from tuirl.learners.base import NO_LIMIT
from tuirl.learners.dungeon.coop.model import Model, add_sample
from tuirl.learners.dungeon.coop.planner import (
    Plan,
    choose_door,
    compute_habit_features,
    estimate_rooms,
)

type Move = Sequence[Any]
"""A logged move: `["step", player_door, companion_door, is_ordered]`, `["buy", tool]`,
`["lens"]`, `["rope"]`, `["forfeit"]` or `["descend"]`.
"""


class StepResult(NamedTuple):
    player_room: int
    companion_room: int
    player_gold: int
    companion_gold: int


@jitable
def learn_revealed_rooms(shared_map: SharedMap, model: Model, plan: Plan) -> None:
    """Learn from the rooms that became known since `estimate_rooms`."""
    for room in range(ROOM_COUNT):
        if plan.is_sighted[room] and shared_map.status[room] == KNOWN:
            model.update_room(
                ROOM_DEPTHS[room],
                shared_map.sounds[room],
                shared_map.smells[room],
                shared_map.found_gold[room],
                plan.scores[room],
                plan.evidence_levels[room],
            )


@jitable
def step_and_learn(
    floor: Floor,
    shared_map: SharedMap,
    model: Model,
    plan: Plan,
    move: tuple[int, int, bool],
    habit_rate: float,
) -> StepResult:
    """Apply `move`, the arguments of `take_step`, and update `model` from the observations."""
    party, (player_door, companion_door, is_ordered) = shared_map.party, move
    has_key, vault_room = party["has_key"], party["vault_room"]
    vault_gold = shared_map.get_gold(vault_room)
    player_room = get_next_room(party["player_room"], player_door)
    companion_room = get_next_room(party["companion_room"], companion_door)
    features = compute_habit_features(plan, party["player_room"], companion_room, has_key)
    model.update_habits(features, player_door, habit_rate)
    player_gold, companion_gold = take_step(
        floor, shared_map, player_door, companion_door, is_ordered
    )
    if vault_room in (player_room, companion_room) and vault_gold > 0:
        payout = player_gold if player_room == vault_room else companion_gold
        add_sample(model.vault_rates[has_key], payout / vault_gold, 1.0)
    learn_revealed_rooms(shared_map, model, plan)
    return StepResult(player_room, companion_room, player_gold, companion_gold)


@kernel
def plan_step(shared_map: SharedMap, model: Model, plan: Plan) -> int:
    estimate_rooms(shared_map, model, plan)
    return choose_door(shared_map, model, plan)


@kernel
def play_floor(
    floor: Floor,
    shared_map: SharedMap,
    model: Model,
    plan: Plan,
    partner: Partner,
    habit_rate: float,
    max_steps: int,
) -> int:
    """Play with `partner` to the end of the floor or for `max_steps`, and return the step count."""
    step_count = 0
    while step_count < max_steps and shared_map.party["lives"] > 0:
        estimate_rooms(shared_map, model, plan)
        intent = choose_door(shared_map, model, plan)
        player_door, is_ordered = partner.choose_move(
            floor.omens, shared_map, plan.reports, plan.routes, intent
        )
        move = player_door, intent ^ int(is_ordered), is_ordered
        step_and_learn(floor, shared_map, model, plan, move, habit_rate)
        step_count += 1
    return step_count


class Team:
    """A run together with the companion's `model`, which every move updates in place."""

    def __init__(self, run: Run, model: Model, habit_rate: float, plan: Plan | None = None) -> None:
        self.run, self.model, self.habit_rate = run, model, habit_rate
        self.plan = plan or Plan.create_empty()

    def choose_door(self, *, compiled: bool = False) -> int:
        """Update `plan`, and return the door that the companion intends to take."""
        return plan_step(compiled=compiled)(self.run.shared_map, self.model, self.plan)

    def apply_move(self, move: Move) -> StepResult | None:
        """Apply the logged `move` and learn from it. Return the result if it is a step."""
        run, model, plan = self.run, self.model, self.plan
        estimate_rooms(run.shared_map, model, plan)
        match move:
            case ["step", player_door, companion_door, is_ordered]:
                run.save_undo_state()
                step = player_door, companion_door, is_ordered
                return step_and_learn(run.floor, run.shared_map, model, plan, step, self.habit_rate)
            case ["lens"]:
                run.use_lens()
                learn_revealed_rooms(run.shared_map, model, plan)
            case ["rope"]:
                run.use_rope()
            case ["buy", tool]:
                run.buy_tool(tool)
            case ["forfeit"]:
                run.forfeit_lives()
            case ["descend"]:
                run.descend()
        return None

    def play(self, partner: Partner, max_steps: int = NO_LIMIT, *, compiled: bool = True) -> int:
        """Play with `partner` to the end of the run or for `max_steps`; return the step count."""
        run, step_count, play = self.run, 0, play_floor(compiled=compiled)
        while True:
            step_count += play(
                run.floor,
                run.shared_map,
                self.model,
                self.plan,
                partner,
                self.habit_rate,
                max_steps - step_count,
            )
            if run.is_over or not run.is_floor_over:
                return step_count
            run.descend()
