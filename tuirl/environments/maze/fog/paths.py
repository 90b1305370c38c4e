"""Breadth-first search over a maze's cells, ignoring what the ground does."""

from collections.abc import Container, Sequence

from tuirl.environments.maze.fog.runner import OUTSIDE, Layout


def compute_distances(
    layout: Layout, grounds: Sequence[int], open_grounds: Container[int], source: int
) -> dict[int, int]:
    """Return the move count from `source` to each cell that is reachable over `open_grounds`."""
    neighbors, distances, queue = layout.neighbors.tolist(), {source: 0}, [source]
    for cell in queue:
        for neighbor in neighbors[cell]:
            is_open = neighbor != OUTSIDE and grounds[neighbor] in open_grounds
            if is_open and neighbor not in distances:
                distances[neighbor] = distances[cell] + 1
                queue.append(neighbor)
    return distances


def find_shortest_path(
    layout: Layout, grounds: Sequence[int], open_grounds: Container[int]
) -> list[int]:
    """Return the cells of a shortest path from start to goal over `open_grounds`, or []."""
    distances = compute_distances(layout, grounds, open_grounds, layout.goal)
    if layout.start not in distances:
        return []
    path = [layout.start]
    for distance in reversed(range(distances[layout.start])):
        neighbors = layout.neighbors[path[-1]].tolist()
        path.append(next(cell for cell in neighbors if distances.get(cell) == distance))
    return path
