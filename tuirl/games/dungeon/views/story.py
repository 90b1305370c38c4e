"""The two-line prompt below the canvas: the latest event and the available action."""

from textual.content import Content

from tuirl.environments.dungeon.dungeon import ENTRANCE, Dungeon
from tuirl.environments.finite.mdp import Transition
from tuirl.games.dungeon.controllers.expedition import ExpeditionController
from tuirl.games.dungeon.controllers.watch import DungeonWatchController
from tuirl.ui.widgets.text import Renderable, join_lines

SCENE_MESSAGES = {
    "dragon": "The dragon sleeps",
    "hoard": "A hoard",
    "vault": "The key fits",
    "spikes": "Spikes tear the purse",
    "goblin": "A goblin takes a toll",
    "snakes": "Snakes! Coins scatter",
}


def describe_arrival(dungeon: Dungeon, transition: Transition) -> Content:
    """Return a description of the reward and room that `transition` reached."""
    door, room = (
        dungeon.get_door(transition.state, transition.action),
        dungeon.get_room(transition.next_state),
    )
    coins_text = Content.styled(f"+{door.coins} at the door. " * bool(door.coins), "$text-warning")
    if room_gold := dungeon.get_room_gold(transition):
        style = "bold $text-warning" if room_gold > 0 else "bold $text-error"
        return Content.styled(
            f"{SCENE_MESSAGES.get(room.scene, room.name)}: {room_gold:+,} gold!", style
        )
    if room.locked:
        return coins_text + "The vault needs a key."
    if room.key:
        return Content.styled("A key! It fits a vault further on.", "bold $text-warning")
    if len(door.leads) > 1:
        return Content("A fork in the dark: chance led here.")
    if not room.doors:
        return coins_text + "Daylight."
    return coins_text.rstrip() if door.coins else Content("The passage goes on.")


def render_play_prompt(controller: ExpeditionController) -> Renderable:
    human, dungeon = controller.human_runner, controller.environment
    if human.steps:
        event_text = describe_arrival(dungeon, human.steps[-1])
    elif controller.log.moves:
        is_last_life = controller.remaining_life_count == 1
        event_text = Content(
            "Your last life: make it pay." if is_last_life else "The same rooms, again."
        )
    elif dungeon.size:
        event_text = Content("What might the signs on the doors mean?")
    else:
        event_text = Content("Coins show. Where doors lead does not.")
    if controller.is_over:
        return join_lines(event_text, render_key_hint("⏎", "reveal the map"))
    if human.is_terminated:
        return join_lines(
            event_text,
            f"{human.returns[-1]:,.0f} gold this life. " + render_key_hint("⏎", "next life"),
        )
    if len(dungeon.get_room(human.state).doors) == 1:
        return join_lines(event_text, render_key_hint("→", "go on"))
    key_hints = render_key_hint("←", "or ") + render_key_hint("→", "opens a door")
    if controller.log.moves and not human.steps:
        key_hints += "  " + render_key_hint("r", "repeat a route")
    return join_lines(event_text, key_hints)


def render_result_prompt(controller: ExpeditionController) -> Renderable:
    human_gold, agent_gold = (
        round(controller.human_runner.total_reward),
        round(controller.rival_runner.total_reward),
    )
    if not controller.is_competitive:
        message = f"Together you found {human_gold:,} gold."
    elif human_gold != agent_gold:
        winner = "You win" if human_gold > agent_gold else f"{controller.agent_name} wins"
        message = f"{winner}, {max(human_gold, agent_gold):,} to {min(human_gold, agent_gold):,}."
    else:
        message = f"A draw, at {human_gold:,} each."
    next_hint = render_key_hint("⏎", f"{controller.next_game_label}  ")
    share_hint = render_key_hint("y", "copy result") if controller.environment.daily_date else ""
    return join_lines(
        Content.styled(message, "bold"), next_hint + render_key_hint("r", "again  ") + share_hint
    )


def render_watch_prompt(controller: DungeonWatchController, dungeon: Dungeon) -> Renderable:
    if controller.learner.is_planner:
        message: Renderable = "It plans from the true map."
    elif controller.trainer:
        message = "It trains out of sight. This is a sample."
    elif controller.arrival_transition:
        message = describe_arrival(dungeon, controller.arrival_transition)
    else:
        message = (
            "A new life." if controller.state == ENTRANCE else "A new life, from a random room."
        )
    return join_lines(
        message, Content.styled("The bold trail is its best route so far.", "$text-muted")
    )


def render_key_hint(key: str, label: str) -> Content:
    return Content.assemble((key, "bold $text-accent"), f" {label}")
