import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import shortest_path

from tuirl import Agent
from tuirl.environments.base import resolve_environment
from tuirl.environments.maze.fog import ground as g
from tuirl.environments.maze.fog.generator import generate_level_course
from tuirl.errors import UsageError


def compute_distance(course, is_open):
    rows, columns = np.divmod(np.arange(len(is_open)), course.layout.width)
    is_adjacent = abs(rows[:, None] - rows) + abs(columns[:, None] - columns) == 1
    graph = is_adjacent & is_open & is_open[:, None]
    return shortest_path(graph, indices=course.layout.start)[course.layout.goal]


@given(st.integers(1, 8), st.integers(0, 10**15))
def test_safe_path_exists_and_is_longer_than_shortest_path(level, seed):
    course = generate_level_course(level, seed)
    safe_distance = compute_distance(course, course.grounds == g.FLOOR)
    short_distance = compute_distance(course, ~np.isin(course.grounds, (g.WALL, g.PIT)))
    assert short_distance + 6 <= safe_distance < np.inf
    assert g.NEW_GROUND_BY_LEVEL[level] in course.grounds
    assert set(course.grounds) <= {g.FLOOR, g.WALL, *g.list_level_grounds(level)}


def test_mazes_of_stored_seeds_are_pinned():
    courses = [generate_level_course(level, 20270108) for level in range(1, 9)]
    definitions = [(i.grounds.tolist(), i.layout[1:], i.noise_seed) for i in courses]
    assert zlib.crc32(repr(definitions).encode()) == 864141043


def test_daily_level_follows_weekday_and_agent_belongs_to_any_maze():
    names = "maze:daily:20270104", "maze:daily:20270110"
    assert [resolve_environment(name).level for name in names] == [2, 8]
    assert Agent.create(names[0]).world == Agent.create("maze:any").world


@pytest.mark.parametrize(
    ("name", "message"), [("maze:fog:9", "from 1 to 8"), ("maze:daily:20271341", "not a date")]
)
def test_invalid_level_or_date_is_refused(name, message):
    with pytest.raises(UsageError, match=message):
        resolve_environment(name)
