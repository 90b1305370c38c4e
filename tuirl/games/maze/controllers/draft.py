"""Maze edits that are displayed immediately and validated later."""

from typing import NamedTuple

from tuirl.environments.maze.maze import FIELD_RANGES, FLOOR, GOAL, START, Maze
from tuirl.errors import UsageError

SLIP_INCREMENT = 0.1


class MazeDraft(NamedTuple):
    cells: str
    slip: float
    prizes: tuple[tuple[int, float], ...]

    @classmethod
    def from_maze(cls, maze: Maze) -> MazeDraft:
        return cls(maze.cells, maze.slip, maze.prizes)

    def set_cell(self, state: int, cell: str) -> MazeDraft:
        """Return a draft with `cell` at `state`. Setting the start or the goal moves it.

        Raise UsageError if that would overwrite the start or the only goal.
        """
        current_cell, cells = self.cells[state], self.cells
        if current_cell == cell:
            return self
        if current_cell == START or (current_cell == GOAL and cells.count(GOAL) == 1):
            raise UsageError(
                f"the {'start' if current_cell == START else 'goal'} is there; move it first"
            )
        if cell in (START, GOAL):
            cells = cells.replace(cell, FLOOR)
        cells = cells[:state] + cell + cells[state + 1 :]
        remaining_prizes = tuple(
            (prize_state, reward)
            for prize_state, reward in self.prizes
            if cells[prize_state] == self.cells[prize_state]
        )
        return MazeDraft(cells, self.slip, remaining_prizes)

    def adjust_slip(self, increment_count: int) -> MazeDraft:
        min_slip, max_slip = FIELD_RANGES["slip"]
        slip = min(max_slip, max(min_slip, round(self.slip + increment_count * SLIP_INCREMENT, 6)))
        return self._replace(slip=float(slip))

    def build_maze(self, maze: Maze, name: str) -> Maze:
        """Return `maze` with these edits, or raise `MazeError`. This is slow for a large maze."""
        return maze.replace_cells(self.cells, name=name, slip=self.slip, prizes=self.prizes)
