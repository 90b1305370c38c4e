"""The view model of a fog maze."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from tuirl.environments.maze.fog import ground as g
from tuirl.environments.maze.fog.runner import GRIP, LAST_HEAT, Layout, encode_stage
from tuirl.environments.maze.maze import ARROWS
from tuirl.games.maze.controllers.fog.moves import Move
from tuirl.games.maze.controllers.scene import FACE_BY_EVENT, ROUTE_ARROWS, Mark, Side, Sprite
from tuirl.games.maze.controllers.steps import StepEvent
from tuirl.learners.maze.planner import Planner

ROUTE_GLYPHS = ARROWS + ROUTE_ARROWS
"""By action; a solid arrow spends a grip."""
SURPRISED_FACE = "O_O"


@dataclass
class FogScene:
    layout: Layout
    grounds: Sequence[int]
    sprites: Sequence[Sprite]
    marks: Mapping[int, Mark] = field(default_factory=dict)
    labels: Mapping[int, str] = field(default_factory=dict)
    """Text by cell, drawn if the tiles are large enough."""
    dimmed_cells: Collection[int] = ()
    """Cells that are displayed although the runner never saw them."""


def create_sprite(layout: Layout, moves: Sequence[Move], side: Side, name: str) -> Sprite:
    if not moves:
        return Sprite(layout.start, side, name)
    move = moves[-1]
    effects = {entry.effect for entry in move.entries}
    conditions = {
        StepEvent.GOAL: move.cell == layout.goal,
        StepEvent.FELL: g.TO_START in effects,
        StepEvent.BUMPED: move.cell == move.origin,
        StepEvent.MUDDY: any(entry.delay for entry in move.entries),
        StepEvent.SLID: move.has_slipped or effects != {g.STAY},
    }
    event = next((event for event, applies in conditions.items() if applies), StepEvent.MOVED)
    return Sprite(move.cell, side, name, FACE_BY_EVENT[event])


def mark_trail(moves: Sequence[Move], mark: Mark) -> dict[int, Mark]:
    """Return `mark` for each cell that `moves` left, or a diamond where a grip was spent."""
    return {
        move.origin: mark._replace(glyph="◆") if move.action >= GRIP else mark for move in moves
    }


def mark_route(planner: Planner, stage: int, cell: int, colour: str) -> dict[int, Mark]:
    route = planner.trace_route(stage, cell)
    return {route_cell: Mark(ROUTE_GLYPHS[action], colour) for route_cell, action in route.items()}


def build_plan_scene(planner: Planner, sprite: Sprite, *, should_show_values: bool) -> FogScene:
    """Return the runner's map with its planned route, and optionally the seconds to the goal."""
    runner, labels = planner.runner, {}
    grounds, cell = runner.grounds.tolist(), int(runner.state["cell"])
    if should_show_values:
        values = planner.values[encode_stage(LAST_HEAT, runner.state["grip_count"])].tolist()
        labels = {
            index: f"{values[index]:.0f}"
            for index, ground in enumerate(grounds)
            if ground not in (g.WALL, g.UNSEEN, g.PIT) and index != runner.layout.goal
        }
    marks = mark_route(planner, runner.get_stage(), cell, "rival")
    return FogScene(runner.layout, grounds, [sprite._replace(state=cell)], marks, labels)
