"""Generate fog mazes in which the shortest path is hazardous and a longer one is plain floor.

Junctions lie at even rows and columns, passages between them, and pillars at odd rows and columns.
Stored races are rebuilt from their seeds, so the maze of a seed must not change.
"""

from collections.abc import Sequence
from random import Random

import numpy as np

from tuirl.environments.maze.fog import ground as g
from tuirl.environments.maze.fog.course import Course
from tuirl.environments.maze.fog.paths import compute_distances, find_shortest_path
from tuirl.environments.maze.fog.runner import DOWN, OUTSIDE, RIGHT, Layout, compute_neighbors

WIDTH, HEIGHT = 13, 7
CLOSED_PASSAGE_COUNT = 7
MAX_OLDER_GROUND_COUNT = 2
"""How many ground types of earlier levels join pits, ice and the level's own."""
MIN_DETOUR_MOVES = 6
"""How much longer than the shortest path the shortest all-floor path is, at least."""
PLACEMENT_ATTEMPT_COUNT, MAX_PRACTICE_DISTANCE = 6, 4
WALKABLE_GROUNDS = frozenset(g.GROUNDS) - {g.PIT}
HAZARDS = frozenset((g.ICE, g.MUD, g.PLANKS, g.GATE))
TRUE_RULES = g.create_true_rules()


def generate_level_course(level: int, seed: int) -> Course:
    """Return the maze of `level` and `seed`. The level's new ground lies on its shortest path."""
    rng = Random(seed * g.LEVEL_COUNT + level)
    older_grounds = g.list_level_grounds(level)[2:-1]
    sampled_grounds = rng.sample(older_grounds, min(len(older_grounds), MAX_OLDER_GROUND_COUNT))
    return generate_course([g.NEW_GROUND_BY_LEVEL[level], g.ICE, g.PIT, *sampled_grounds], rng)


def generate_course(ground_types: Sequence[int], rng: Random) -> Course:
    """Return a maze with each of `ground_types`, the first of them on the shortest path."""
    hazards = [ground for ground in ground_types if ground in HAZARDS][:2]
    while True:
        start_row, goal_row = rng.randrange(0, HEIGHT, 2), rng.randrange(0, HEIGHT, 2)
        neighbors = compute_neighbors(WIDTH, HEIGHT)
        layout = Layout(neighbors, WIDTH, start_row * WIDTH, (goal_row + 1) * WIDTH - 1)
        grounds = _generate_walls(layout, rng)
        # First lengthen the all-floor path, then the path that grips alone would make safe.
        for open_grounds in ({g.FLOOR}, {g.FLOOR}, {g.FLOOR, g.ICE}, WALKABLE_GROUNDS):
            for ground in ground_types if open_grounds == {g.FLOOR} else hazards:
                path = find_shortest_path(layout, grounds, open_grounds)
                grounds = _obstruct_path(layout, grounds, path, ground, rng)
        safe_path = find_shortest_path(layout, grounds, {g.FLOOR})
        short_path = find_shortest_path(layout, grounds, WALKABLE_GROUNDS)
        if (
            len(safe_path) >= len(short_path) + MIN_DETOUR_MOVES
            and set(ground_types) <= set(grounds)
            and (ground_types[0] == g.PIT or ground_types[0] in {grounds[i] for i in short_path})
        ):
            return Course(layout, np.array(grounds, np.int64), TRUE_RULES, rng.getrandbits(32))


def generate_practice_course(ground_types: Sequence[int], rng: Random) -> Course:
    """Return an open 7x5 maze with two cells of each of `ground_types`.

    Each type is from 2 to `MAX_PRACTICE_DISTANCE` moves from the start.
    """
    width, height = 7, 5
    neighbors = compute_neighbors(width, height)
    while True:
        start, goal = rng.randrange(1, 4) * width, rng.randrange(1, height + 1) * width - 1
        layout, grounds = Layout(neighbors, width, start, goal), [g.FLOOR] * (width * height)
        reserved = {start, goal, *neighbors[start].tolist()}
        free_cells = [cell for cell in range(width * height) if cell not in reserved]
        placed_grounds = [*ground_types, *ground_types, *[g.WALL] * 7]
        for cell, ground in zip(
            rng.sample(free_cells, len(placed_grounds)), placed_grounds, strict=True
        ):
            grounds[cell] = ground
        floor_cells = compute_distances(layout, grounds, {g.FLOOR}, start)
        near_cells = [i for i, distance in floor_cells.items() if distance < MAX_PRACTICE_DISTANCE]
        adjacent_cells = set(neighbors[near_cells].flat) - {OUTSIDE}
        if goal in floor_cells and set(ground_types) <= {grounds[i] for i in adjacent_cells}:
            return Course(layout, np.array(grounds, np.int64), TRUE_RULES, rng.getrandbits(32))


def _generate_walls(layout: Layout, rng: Random) -> list[int]:
    """Return a lattice with `CLOSED_PASSAGE_COUNT` passages closed and every cell reachable."""
    parities = [cell // WIDTH % 2 + cell % WIDTH % 2 for cell in range(WIDTH * HEIGHT)]
    passages = [cell for cell, parity in enumerate(parities) if parity == 1]
    while True:
        grounds = [g.WALL if parity == 2 else g.FLOOR for parity in parities]
        for cell in rng.sample(passages, CLOSED_PASSAGE_COUNT):
            grounds[cell] = g.WALL
        if len(compute_distances(layout, grounds, {g.FLOOR}, layout.goal)) == grounds.count(
            g.FLOOR
        ):
            return grounds


def _obstruct_path(
    layout: Layout, grounds: list[int], path: list[int], ground: int, rng: Random
) -> list[int]:
    """Return `grounds` with `ground` on `path`, unless that would leave no all-floor path."""
    if ground == g.PORTAL and ground in grounds:
        return grounds
    passage_indices = range(1, len(path) - 1, 2)
    for index in rng.sample(passage_indices, PLACEMENT_ATTEMPT_COUNT):
        patch = _create_patch(layout, ground, path[index], path[index + 1], rng)
        if patch and all(
            cell not in (layout.start, layout.goal) and grounds[cell] in (g.FLOOR, g.WALL)
            for cell in patch
        ):
            patched = [patch.get(cell, old_ground) for cell, old_ground in enumerate(grounds)]
            if find_shortest_path(layout, patched, {g.FLOOR}):
                return patched
    return grounds


def _create_patch(
    layout: Layout, ground: int, passage: int, junction: int, rng: Random
) -> dict[int, int]:
    """Return ground types by cell for a patch of `ground` at `passage`, which leads to `junction`.

    The result is empty if that position does not suit `ground`.
    """
    neighbors = layout.neighbors.tolist()
    direction = neighbors[passage].index(junction)

    def list_cells(cell: int, line_direction: int, length: int) -> list[int]:
        cells = [cell]
        while len(cells) < length and (cell := neighbors[cell][line_direction]) != OUTSIDE:
            cells.append(cell)
        return cells

    match ground:
        case g.ICE:
            sides = [neighbors[passage][(direction + turn) % 4] for turn in (1, 3)]
            pits = [cell for cell in rng.sample(sides, 2) if cell != OUTSIDE][: rng.randint(1, 2)]
            ice_cells = list_cells(passage, direction, rng.choice((1, 1, 2)))
            return dict.fromkeys(ice_cells, g.ICE) | dict.fromkeys(pits, g.PIT)
        case g.MUD:
            return dict.fromkeys(list_cells(passage, direction, rng.randint(1, 3)), g.MUD)
        case g.SPRING if len(cells := list_cells(junction, direction, 3)) == 3:
            gap = {cells[1]: rng.choice((g.PIT, g.WALL))}
            return {junction: g.SPRING} | gap | ({cells[2]: g.PIT} if rng.random() < 0.2 else {})
        case g.BELT if direction == RIGHT:
            *cells, end = list_cells(passage, RIGHT, rng.choice((4, 6)))
            return dict.fromkeys(cells, g.BELT) | ({end: g.PIT} if rng.random() < 0.3 else {})
        case g.RIVER if direction % 2 and len(cells := list_cells(passage, DOWN, 4)) > 2:
            return dict.fromkeys(cells[:3], g.RIVER) | dict.fromkeys(cells[3:], g.PIT)
        case g.PORTAL if 4 <= passage % WIDTH <= 7:
            return {passage: ground}
        case g.PIT | g.PLANKS | g.GATE:
            return {passage: ground}
    return {}
