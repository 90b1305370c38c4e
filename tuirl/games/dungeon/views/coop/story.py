"""The two-line prompt below the canvas of a co-op run: the latest event and the next action."""

from textual.content import Content

from tuirl.environments.dungeon.coop.floor import GATE, Floor
from tuirl.games.dungeon.controllers.coop.play import CoopController
from tuirl.games.dungeon.controllers.coop.scene import FLOOR_NAMES
from tuirl.games.dungeon.views.story import render_key_hint
from tuirl.learners.dungeon.coop.team import StepResult
from tuirl.ui.widgets.text import Renderable, join_lines

NAME_WIDTH = 6


def render_prompt(controller: CoopController) -> Renderable:
    run, party = controller.run, controller.run.party
    if run.is_over:
        hint = render_key_hint("⏎", "next run  ") + render_key_hint("y", "copy result")
    elif run.is_floor_over:
        hint = "The floor as it was. " + render_key_hint("⏎", "next floor")
    elif controller.can_bank and not controller.has_promising_room:
        hint = "No new gold shows. " + render_key_hint("b", "auto-play the rest")
    elif party["player_room"] == GATE and party["turn"]:
        hint = Content(f"That life: {controller.life_gold[party['floor_index']][-1]:+,}. ")
        hint += "One life left." if party["lives"] == 1 else "Back at the gate."
    else:
        hint = render_key_hint("← →", "your door")
        if party["orders"]:
            label = (
                "cancel" if controller.is_ordered else f"turn {controller.agent_name[:NAME_WIDTH]}"
            )
            hint += "   " + render_key_hint("↑", label)
    return join_lines(_describe_last_move(controller), hint)


def describe_step(controller: CoopController, step: StepResult) -> Content:
    floor = controller.run.floor
    player_find = _describe_find(floor, step.player_room, step.player_gold)
    if step.player_room == step.companion_room:
        return "Both of you: " + player_find
    companion_find = _describe_find(floor, step.companion_room, step.companion_gold)
    return "You: " + player_find + f"  {controller.agent_name[:NAME_WIDTH]}: " + companion_find


def _describe_last_move(controller: CoopController) -> Renderable:
    if controller.banked_gold is not None:
        if not (life_count := controller.banked_life_count):
            return "No known route pays, so you stop here."
        lives = "1 life" if life_count == 1 else f"{life_count} lives"
        return f"Auto-played {lives}: {controller.banked_gold:+,} gold."
    if controller.last_step:
        return describe_step(controller, controller.last_step)
    match controller.log.moves[-1:]:
        case [["lens"]]:
            return "The lens shows what the omens hide."
        case [["rope"]]:
            return "The rope pulls you both back."
        case [["buy", tool]]:
            return f"You bought a {tool}."
    return f"{FLOOR_NAMES[controller.run.party['floor_index']]}. Every door is one-way."


def _describe_find(floor: Floor, room: int, gold: int) -> Content:
    if room == floor.key_room:
        return Content.styled("the key", "bold $text-warning")
    if not gold:
        return Content("no key!" if room == floor.vault_room else "nothing")
    if gold < 0:
        return Content.styled(f"trap {gold}", "bold $text-error")
    noun = "vault" if room == floor.vault_room else "coins" if floor.is_coins[room] else "hoard"
    return Content.styled(f"{noun} {gold:+}", "bold $text-warning")
