"""Record and describe the moves of a runner in a fog maze."""

from typing import NamedTuple, Self

from tuirl.environments.maze.fog import ground as g
from tuirl.environments.maze.fog.course import Course
from tuirl.environments.maze.fog.runner import GRIP, Runner
from tuirl.environments.maze.maze import DIRECTIONS

EFFECT_PHRASES = {
    g.BLOCK: "it stuck",
    g.TO_START: "to the start",
    g.TO_GOAL: "to the ★",
    g.LEAP: "a leap",
    g.PUSH_RIGHT: "carried along",
    g.PUSH_DOWN: "swept down",
}


class Entry(NamedTuple):
    cell: int
    ground: int
    effect: int
    delay: int


class Move(NamedTuple):
    origin: int
    stage: int
    """The runner's stage before the move."""
    action: int
    direction: int
    origin_ground: int
    entries: tuple[Entry, ...]
    """The cells entered, in order; empty after a collision with a wall."""
    cell: int

    @classmethod
    def from_runner(cls, runner: Runner) -> Self:
        """Return the latest move of `runner`."""
        state, grounds = runner.state, runner.grounds.tolist()
        origin, action = int(state["origin"]), int(state["action"])
        entries = tuple(
            Entry(cell, grounds[cell], effect, delay)
            for cell, effect, delay in runner.entries[: state["entry_count"]].tolist()
        )
        stage, direction = int(runner.get_stage()) + action // GRIP, int(state["direction"])
        return cls(origin, stage, action, direction, grounds[origin], entries, int(state["cell"]))

    @property
    def has_slipped(self) -> bool:
        return self.direction != self.action % GRIP

    @property
    def is_setback(self) -> bool:
        return self.has_slipped or any(
            entry.delay or entry.effect in (g.BLOCK, g.TO_START) for entry in self.entries
        )

    def describe(self) -> str:
        """Return a phrase such as `slid left: pit, to the start`."""
        verb = "slid" if self.has_slipped else "gripped" if self.action >= GRIP else "went"
        movement = f"{verb} {DIRECTIONS[self.direction]}"
        if not self.entries:
            return f"{movement} into a wall"
        special_entries = [entry for entry in self.entries if entry.delay or entry.effect]
        if not special_entries:
            return movement
        last_entry, delay = special_entries[-1], sum(entry.delay for entry in self.entries)
        outcome = EFFECT_PHRASES.get(last_entry.effect) or f"+{delay} s"
        return f"{movement}: {g.GROUNDS[last_entry.ground].name}, {outcome}"


class RunnerHistory:
    """A runner on a course, with its moves and its time in each heat."""

    def __init__(self, course: Course, first_heat: int = 0, *, has_fog: bool = True) -> None:
        self.course, self.runner = course, course.create_runner(first_heat, has_fog=has_fog)
        self.heats: list[list[Move]] = [[]]
        self.heat_seconds = [0]

    @property
    def moves(self) -> list[Move]:
        """The moves of the current heat."""
        return self.heats[-1]

    @property
    def cell(self) -> int:
        return int(self.runner.state["cell"])

    @property
    def grip_count(self) -> int:
        return int(self.runner.state["grip_count"])

    @property
    def is_heat_over(self) -> bool:
        return bool(self.runner.is_heat_over())

    def apply_action(self, action: int) -> Move:
        self.course.apply_action(self.runner, action)
        self.moves.append(Move.from_runner(self.runner))
        self.heat_seconds[-1] = int(self.runner.state["seconds"])
        return self.moves[-1]

    def start_next_heat(self) -> None:
        self.course.start_heat(self.runner, len(self.heats))
        self.heats.append([])
        self.heat_seconds.append(0)
