"""Build fog mazes from drawings."""

import numpy as np

from tuirl.environments.maze.fog import ground as g
from tuirl.environments.maze.fog.course import Course
from tuirl.environments.maze.fog.runner import Layout, compute_neighbors

SYMBOLS = ".#Oim^=>H~P"
"""By ground type: floor, wall, pit, ice, mud, spring, planks, belt, gate, river and portal."""


def create_course(*rows, noise_seed=0):
    """Return the course that `rows` draw, with the start at `S` and the goal at `G`."""
    cells, width = "".join(rows), len(rows[0])
    layout = Layout(compute_neighbors(width, len(rows)), width, cells.index("S"), cells.index("G"))
    grounds = np.array([max(0, SYMBOLS.find(cell)) for cell in cells])
    return Course(layout, grounds, g.create_true_rules(), noise_seed)
