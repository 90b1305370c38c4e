"""Views for playing and watching an expedition."""

from collections.abc import Sequence
from typing import cast

from textual.geometry import Size

from tuirl.environments.dungeon.dungeon import Dungeon
from tuirl.formatting import format_short_quantity
from tuirl.gameplay.commands import Request
from tuirl.games.dungeon.controllers import retracing
from tuirl.games.dungeon.controllers.expedition import ExpeditionController
from tuirl.games.dungeon.controllers.watch import DungeonWatchController
from tuirl.games.dungeon.views import agent_panel, story
from tuirl.games.dungeon.views.stage import DungeonLayout
from tuirl.ui.screens.game.view import View
from tuirl.ui.widgets.canvas import PointerEvent, StyledLine
from tuirl.ui.widgets.text import Renderable

HELP = """
# The dungeon

Doors are one-way. The coins at each door show, but not where it leads. The rooms stay the same in
every life, and your score is the gold from **all** your lives: exploring has a price, and so has
settling too soon. Deep down lie hoards, traps, forks decided by chance, and a vault that pays only
if you have picked up the key in the same life.

The **signs** on a door foretell what lies further down that way. They mean the same in every
dungeon, and one in four lies. Your companion learns to read them too, and keeps that lore.

- **Race**: it has the same lives and luck, and learns only from its own steps.
- **The tutorial**: you choose. It advises (★) and learns from your steps.
- A door's **worth** is all the gold that it knows of that way, to the end of the life. With gamma
  below 1, as in the tutorial, gold counts for less the further off it lies.

On the map `@` is you, `○` a room with an untried door, `+90` gold, `-30` a trap and `▣` the vault.
`1` and `2` mark where
this room's doors are known to lead, and `?` a fork. Click a room to walk there.
"""


class ExpeditionView(View[ExpeditionController]):
    help_markdown = HELP
    layout: DungeonLayout | None = None

    def render_canvas(self, size: Size) -> Sequence[StyledLine]:
        self.layout = DungeonLayout(self.controller.build_scene(), size)
        return self.layout.cells.to_lines()

    def get_heading(self) -> tuple[Renderable, Renderable]:
        controller = self.controller
        mode_label = "you v" if controller.is_competitive else "together with"
        life_label = f"life {len(controller.human_runner.episodes)} of {controller.episode_count}"
        hint_label = "" if controller.log.rated else "hinted · "
        return (
            f"{controller.environment.title} · {mode_label} {controller.agent_name}",
            hint_label + life_label,
        )

    def render_prompt(self) -> Renderable:
        return (
            story.render_result_prompt(self.controller)
            if self.controller.is_revealed
            else story.render_play_prompt(self.controller)
        )

    def render_agent_panel(self, size: Size) -> Renderable:
        return agent_panel.render_play_panel(self.controller, size)

    def handle_pointer(self, pointer: PointerEvent) -> Request:
        controller, layout, (x, y, *_) = self.controller, self.layout, pointer
        if not (pointer.is_pressed and layout):
            return None
        rooms = (room for room, region in layout.room_regions.items() if region.contains(x, y))
        doors = (door for door, region in enumerate(layout.door_regions) if region.contains(x, y))
        if (room := next(rooms, None)) is not None and retracing.can_reach_room(controller, room):
            controller.follow_best_route(room)
        elif (door := next(doors, None)) is not None:
            controller.open_door(door)
        else:
            keys = {"f", "enter,space"}
            return next(
                (command.run() for command in controller.get_commands() if command.keys in keys),
                None,
            )
        return None


class DungeonWatchView(View[DungeonWatchController]):
    help_markdown = HELP

    @property
    def dungeon(self) -> Dungeon:
        return cast(Dungeon, self.controller.environment)

    def render_canvas(self, size: Size) -> Sequence[StyledLine]:
        return DungeonLayout(self.controller.build_scene(), size).cells.to_lines()

    def get_heading(self) -> tuple[Renderable, Renderable]:
        controller, dungeon = self.controller, self.dungeon
        if not controller.companion:
            return f"{dungeon.title} · watching {controller.agent_name}", format_short_quantity(
                controller.agent.steps, "step"
            )
        life_number = min(
            controller.learner.episodes
            + (not (controller.last_transition and controller.last_transition.terminated)),
            dungeon.lives,
        )
        experience_label = format_short_quantity(controller.agent.episodes, "expedition")
        return (
            f"Dungeon after dungeon · watching {controller.agent_name}",
            f"{experience_label} · life {life_number}",
        )

    def render_prompt(self) -> Renderable:
        return story.render_watch_prompt(self.controller, self.dungeon)

    def render_agent_panel(self, size: Size) -> Renderable:
        return agent_panel.render_watch_panel(self.controller, size)
