"""The rules of the co-op dungeon, one at a time, each shown in the first run when it applies."""

from tuirl.environments.dungeon.coop.floor import MAX_DEPTH
from tuirl.games.dungeon.controllers.coop.scene import CoopScene

MAX_NAME_LENGTH = 8


def get_tip(scene: CoopScene, companion_name: str) -> str:
    """Return a tip of up to three lines of 32 columns, or an empty string."""
    party, name = scene.run.party, companion_name[:MAX_NAME_LENGTH]
    turn, companion_signs = party["turn"], scene.rooms[scene.companion_route[0]].signs
    is_unopened = scene.rooms[scene.companion_route[0]].kind == "unopened"
    if party["floor_index"] == 0 and turn == 0:
        goal = scene.run.tier.goal
        return f"You are @ and {name} is &. To win, end floor 3 with {goal:,} gold between you."
    suspects = [
        pair for pair, status in scene.twist_statuses.items() if status in ("suspected", "proven")
    ]
    is_omen_suspect = any({*pair} <= {*companion_signs} for pair in suspects)
    is_trap_ahead = "claws" in companion_signs and not is_omen_suspect
    should_warn = is_unopened and party["orders"] and not scene.is_ordered
    if should_warn and is_omen_suspect and len(suspects) == 1 and "glint" in companion_signs:
        return f"By the twist, the glint ahead of {name} is a trap. ↑ sends it the other way."
    if should_warn and is_trap_ahead:
        return (
            f"{name} cannot see the claws ahead of it. ↑ spends an order to send it the other way."
        )
    if party["floor_index"] > 0:
        return ""
    tips_by_turn = {
        1: "Only you see omens: ✦ means gold and / a trap. A room with no omen may hide either.",
        2: f"~ is {name}'s estimate, from what only it senses. It starts out knowing nothing.",
        3: "The vault ▣ pays if either of you has the key. No one route has both, so split up.",
        4: "A room that you both enter counts once. The bottom row ends a life.",
        MAX_DEPTH: "The same rooms, with looted hoards halved. Go on, or b auto-plays the rest.",
        2 * MAX_DEPTH: "Traps bite every time. b auto-plays a life on your best known route.",
    }
    if turn in tips_by_turn:
        return tips_by_turn[turn]
    if len(suspects) == 1:
        [(omen, stain)] = suspects
        content = "a trap" if omen == "glint" else "gold"
        return (
            f"You found the twist: on this floor, a room with {omen} and {stain} hides {content}."
        )
    if suspects:
        return (
            "An omen was false (!), because of one stain on that room. Test another to learn which."
        )
    return "Each floor has a twist: one stain turns one omen into its opposite. Find out which."
