"""Views for playing and watching a co-op run."""

from collections.abc import Sequence

from textual.content import Content
from textual.geometry import Size

from tuirl.environments.dungeon.coop.run import FLOOR_COUNT, Run
from tuirl.formatting import format_short_quantity
from tuirl.gameplay.commands import Request
from tuirl.games.dungeon.controllers.coop.play import CoopController
from tuirl.games.dungeon.controllers.coop.watch import CoopWatchController
from tuirl.games.dungeon.views.coop import panel, story
from tuirl.games.dungeon.views.coop.ending import draw_ending
from tuirl.games.dungeon.views.coop.map import FloorLayout
from tuirl.ui.screens.game.view import View
from tuirl.ui.widgets.canvas import PointerEvent, StyledLine
from tuirl.ui.widgets.text import Renderable, join_lines

HELP = """
# The co-op dungeon

You are `@` and your companion is `&`. Each of you takes one of two one-way doors at every step, and
you share gold, lives and the map. A life ends in the bottom row. After three floors, the dragon
takes its toll: have that much gold, and you win.

- **You see omens**: `✦` glint means gold, `/` claws a trap. Your companion cannot see them. A
  room with no omen may hide either.
- **It senses sounds and smells**, and learns what they mean over many runs. `~+40` is its estimate
  of a room, `?` means that it cannot tell, and `⇙ ⇘` show where it means to go.
- An **order** sends it through its other door. You have a few on each floor.
- **The twist**: on each floor one stain (`^` soot, `%` rust, `"` ivy, `#` web) turns one omen into
  its opposite, and fools your companion's senses too. Elsewhere omens are true. `!` marks an omen
  that lied, and the table shows which pairs can still be the twist.
- Looting halves a **hoard**. Coins are there once, and a trap bites every time. A room that you
  both enter counts once.
- The **vault** `▣` pays if either of you has picked up the **key** in this life. No one route has
  both.
- From the second life on, `b` at the gate **banks** the floor's remaining lives: they are played
  for you through known rooms, while your companion chooses as usual.
"""


class CoopView(View[CoopController]):
    help_markdown = HELP
    layout: FloorLayout | None = None

    def render_canvas(self, size: Size) -> Sequence[StyledLine]:
        if self.controller.run.is_over:
            self.layout = None
            return draw_ending(self.controller, size).to_lines()
        self.layout = FloorLayout(self.controller.build_scene(), size)
        return self.layout.cells.to_lines()

    def get_heading(self) -> tuple[Renderable, Renderable]:
        controller = self.controller
        title = f"{controller.environment.title} · tier {controller.tier}"
        return f"{title} · with {controller.agent_name}", _format_floor(controller.run)

    def render_prompt(self) -> Renderable:
        return story.render_prompt(self.controller)

    def render_agent_panel(self, size: Size) -> Renderable:
        return panel.render_play_panel(self.controller, size)

    def handle_pointer(self, pointer: PointerEvent) -> Request:
        if pointer.is_pressed and (layout := self.layout):
            x, y = pointer.x + layout.scroll_x, pointer.y + layout.scroll_y
            if layout.companion_region.contains(x, y):
                self.controller.toggle_order()
            for index, region in enumerate(layout.door_regions):
                if region.contains(x, y):
                    self.controller.open_door(index % 2)
        return None


class CoopWatchView(View[CoopWatchController]):
    help_markdown = HELP

    def render_canvas(self, size: Size) -> Sequence[StyledLine]:
        return FloorLayout(self.controller.build_scene(), size).cells.to_lines()

    def get_heading(self) -> tuple[Renderable, Renderable]:
        controller = self.controller
        return (
            f"Co-op dungeon · watching {controller.agent_name}",
            f"{format_short_quantity(controller.agent.episodes, 'run')} · "
            + _format_floor(controller.team.run),
        )

    def render_prompt(self) -> Renderable:
        status = "It trains out of sight. This is a sample." * bool(self.controller.trainer)
        return join_lines(
            "@ is a scripted partner, & the learner.", Content.styled(status, "$text-muted")
        )

    def render_agent_panel(self, size: Size) -> Renderable:
        return panel.render_watch_panel(self.controller, size)


def _format_floor(run: Run) -> str:
    return f"floor {run.party['floor_index'] + 1} of {FLOOR_COUNT}"
