"""The companion's sentences, generated from the numbers that it acts on."""

import numpy as np

from tuirl.environments.dungeon.coop.floor import (
    OMENS,
    ROOM_DEPTHS,
    SMELLS,
    SOUNDS,
    STAINS,
    Floor,
    get_next_room,
    is_reachable,
)
from tuirl.formatting import format_quantity
from tuirl.games.dungeon.controllers.coop.scene import CoopScene, RoomModel
from tuirl.learners.dungeon.coop.learner import Teammate
from tuirl.learners.dungeon.coop.model import HABITS, Model
from tuirl.learners.dungeon.coop.planner import TIE_TOLERANCE, get_least_trusted_stain
from tuirl.learners.dungeon.coop.team import Team

DOOR_NAMES = ("left", "right")
MIN_CLEAR_ADVANTAGE = 3.0
MIN_SHARED_SIGN_COUNT = 5
"""A sign's meaning is stated only after this many rooms with it were opened with the human."""
MIN_SIGN_SCORE, MIN_HABIT_WEIGHT = 0.2, 0.4
HABIT_DESCRIPTIONS = {
    "coins": ("You pass coins by.", "You go for coins."),
    "known gold": ("You pass known gold by.", "You go back for known gold."),
    "reports": ("You go against my reports.", "You follow my reports."),
    "unopened rooms": ("You keep to known rooms.", "You like to open new rooms."),
    "right door": ("You lean left.", "You lean right."),
    "company": ("You leave my rooms to me.", "You stay close to me."),
    "vault": ("You leave the vault alone.", "You play for the vault."),
}
"""By habit, the sentences for a negative and for a positive weight."""


def describe_twist(floor: Floor) -> str:
    return f"{OMENS[floor.twist_omen]} lied beside {STAINS[floor.twist_stain]}"


def describe_reason(team: Team, scene: CoopScene) -> str:
    """Return the largest term of `scene.explanation` as a sentence."""
    assert scene.explanation
    explanation, party = scene.explanation, team.run.party
    advantage = sum(explanation.terms.values())
    advantage_text = f"{advantage:,.0f} gold" if advantage >= 1 else "under 1 gold"
    if scene.is_ordered and advantage < TIE_TOLERANCE:
        return "As you say. Both doors look the same to me."
    if scene.is_ordered:
        return f"As you say. I had rated my own door {advantage_text} higher."
    if advantage < TIE_TOLERANCE:
        return "Both ways are worth the same to me, so I tossed a coin."
    if advantage < MIN_CLEAR_ADVANTAGE:
        return f"It is close: all the way down, I rate this way {advantage_text} higher."
    match max(explanation.terms, key=explanation.terms.__getitem__):
        case "next room":
            room = get_next_room(party["companion_room"], scene.intent)
            other_room = get_next_room(party["companion_room"], 1 - scene.intent)
            values = team.plan.room_values[:, 0] * (
                np.arange(len(scene.rooms)) != party["vault_room"]
            )
            if values[room] >= -values[other_room]:
                return f"That room {_describe_room(team, scene, room)}"
            return f"The other room {_describe_room(team, scene, other_room)}"
        case "later rooms":
            room = explanation.later_room
            distance = format_quantity(
                ROOM_DEPTHS[room] - ROOM_DEPTHS[party["player_room"]], "door"
            )
            if scene.rooms[room].kind == "hidden":
                return "The rooms that I cannot sense yet decide it, going by their depth."
            gold = round(team.plan.room_values[room, 0])
            verb = "heading for" if room in scene.companion_route else "keeping a way open to"
            label = format_room_gold(scene.rooms[room]).replace("?", f"~{gold:+}")
            return f"I am {verb if gold >= 0 else 'keeping clear of'} the {label}, {distance} down."
        case "vault":
            return _describe_vault_plan(scene)
    probability = explanation.right_door_probability
    forecast = (
        f"I expect you to go {DOOR_NAMES[probability > 0.5]} "
        f"({max(probability, 1 - probability):.0%})"
    )
    if explanation.is_avoiding_partner:
        return f"{forecast}, so I cover the rooms that you leave."
    return f"{forecast}, and your route pays more with me near."


def format_room_gold(room: RoomModel) -> str:
    """Return the gold of `room` as the map shows it. An estimate begins with a tilde."""
    if room.kind == "unopened":
        return f"~{room.gold:+}" if room.gold else "?"
    labels = {"hidden": "", "empty": "·", "key": "key", "vault": f"▣{room.gold}"}
    return labels.get(room.kind, f"{room.gold:+}")


def list_habits(model: Model) -> list[str]:
    """Return sentences for the partner's clear habits, strongest first."""
    weights = dict(zip(HABITS, model.habit_weights.tolist(), strict=True))
    return [
        HABIT_DESCRIPTIONS[habit][weights[habit] > 0]
        for habit in sorted(HABITS, key=lambda habit: -abs(weights[habit]))
        if abs(weights[habit]) >= MIN_HABIT_WEIGHT
    ]


def list_sign_meanings(learner: Teammate) -> list[tuple[str, float]]:
    """Return the informative signs that the human has seen often enough, strongest first."""
    counts, model = learner.arrays["human_sign_counts"], learner.model
    meanings = [
        (name, model.get_sign_score(sense, sign))
        for sense, names in enumerate((SOUNDS, SMELLS))
        for sign, name in enumerate(names)
        if counts[sense, sign] >= MIN_SHARED_SIGN_COUNT
    ]
    return sorted(
        (meaning for meaning in meanings if abs(meaning[1]) >= MIN_SIGN_SCORE),
        key=lambda meaning: -abs(meaning[1]),
    )


def _describe_vault_plan(scene: CoopScene) -> str:
    party = scene.run.party
    key_room, vault_room, player_room = party["key_room"], party["vault_room"], party["player_room"]
    if key_room in scene.companion_route:
        request = " I count on you for the vault." * bool(is_reachable(player_room, vault_room))
        return f"I am fetching the key.{request}"
    if vault_room in scene.companion_route:
        can_fetch_key = not party["has_key"] and is_reachable(player_room, key_room)
        return "I am making for the vault." + " I count on you for the key." * bool(can_fetch_key)
    return "This way gives us the better chance at the vault."


def _describe_room(team: Team, scene: CoopScene, room: int) -> str:
    room_model = scene.rooms[room]
    if room_model.kind != "unopened":
        return f"{'holds' if room_model.gold >= 0 else 'costs'} {abs(room_model.gold)} gold."
    estimate = f"about {room_model.gold or round(team.plan.reports[room]):+}"
    if team.model.get_trust(team.plan.evidence_levels[room]) < 0:
        stain = STAINS[get_least_trusted_stain(team.run.shared_map, team.plan, room)]
        return f"has {stain}, which has fooled me on this floor: {estimate}."
    return f"has {room_model.senses}: {estimate}."
