"""The puzzle definition: a maze, its learners, placeable pieces and an objective."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

from tuirl.environments.maze.maze import (
    DIRECTIONS,
    FLOOR,
    GOAL,
    OBSTACLE,
    PIT,
    START,
    WALL,
    Maze,
    MazeError,
)
from tuirl.errors import UsageError

FLAG, FLOWERS, FLAGGED_GOAL = "F", "V", "T"
"""Map characters that affect only the objective. The learner does not observe them."""
ORDERED_FLAGS = "123"
"""Flags that must be first visited in ascending order."""
ROLE_FLAGS, ROLE_GOALS = "AB", "ab"
"""A flag and a flagged goal that apply only to the role whose name begins with that letter."""
CELL_BY_PIECE_TYPE = {"wall": WALL, "mud": OBSTACLE, "pit": PIT, "start": START, "goal": GOAL}
UNIQUE_PIECE_TYPES = frozenset({"start", "goal"})
"""Piece types that move a cell of the maze, so that a placement has at most one of each."""
MAX_STARS = 3
MAX_PIECES_OVER_PAR = 2
"""The number of pieces allowed in addition to par."""

Ending = Literal["home", "pit", "never"]


class Piece(NamedTuple):
    piece_type: str
    """A key of `CELL_BY_PIECE_TYPE`, a key of `Puzzle.rewards`, or the direction of a demonstration
    step.
    """
    state: int


@dataclass(frozen=True)
class Objective:
    """The success criteria of an episode, which must also visit every flag and no flower cell."""

    ending: Ending
    moves: int
    """The step count at which an episode is truncated."""
    runs: int = 1
    needed: int = 1
    chance: float = 0.0
    """If positive, the minimum exact success probability of the policy that training produced.

    It replaces `runs` and `needed`, and the learner does not learn while it is scored.
    """


@dataclass(frozen=True)
class Role:
    """One of several learners that face the same pieces. Its fields override the puzzle's."""

    name: str
    learner: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    rules: dict[str, float] = field(default_factory=dict)
    ending: Ending | None = None
    trust: float | None = None


@dataclass(frozen=True)
class Puzzle:
    key: str
    title: str
    kind: Literal["trap", "teach", "bribe", "build"]
    task: str
    fact: str
    """The reinforcement-learning principle behind the puzzle, displayed once it is solved."""
    map: str
    rules: dict[str, float]
    learner: str
    settings: dict[str, Any]
    seed: int
    """The first of the consecutive learner seeds on which an attempt is judged."""
    aim: Objective
    solution: tuple[Piece, ...]
    """A solution with the fewest pieces. Its length is `par`."""
    tiles: tuple[str, ...] = ()
    rewards: dict[str, float] = field(default_factory=dict)
    """The reward per visit of each reward piece, by name."""
    experience: int = 0
    """The number of training steps before pieces are placed."""
    practice: int = 0
    """The number of training steps after pieces are placed and before the scored episodes."""
    trust: float = 0.0
    """The margin by which other actions are valued below a demonstrated one.

    At 0 a demonstration is an ordinary update.
    """
    late: tuple[str, ...] = ()
    """The piece types that take effect only after `practice`."""
    name: str = "Bit"
    """The learner's display name."""
    roles: tuple[Role, ...] = ()
    chapter: str = ""
    """The title of the chapter. It is empty for a daily puzzle."""

    @cached_property
    def parts(self) -> tuple[Puzzle, ...]:
        """One single-learner puzzle per role. A placement must solve all of them."""
        return tuple(
            replace(
                self,
                name=role.name,
                learner=role.learner or self.learner,
                settings=self.settings | role.settings,
                rules=self.rules | role.rules,
                aim=replace(self.aim, ending=role.ending or self.aim.ending),
                trust=self.trust if role.trust is None else role.trust,
                roles=(),
            )
            for role in self.roles
        ) or (self,)

    @property
    def par(self) -> int:
        return len(self.solution)

    @property
    def piece_types(self) -> tuple[str, ...]:
        return DIRECTIONS if self.kind == "teach" else (*self.tiles, *self.rewards)

    @property
    def max_piece_count(self) -> int:
        if set(self.piece_types) <= UNIQUE_PIECE_TYPES:
            return len(self.piece_types)
        return self.par + MAX_PIECES_OVER_PAR

    def count_stars(self, piece_count: int) -> int:
        return max(1, MAX_STARS - max(0, piece_count - self.par))

    @cached_property
    def map_cells(self) -> str:
        return "".join(self.map.split())

    @cached_property
    def flag_states(self) -> tuple[int, ...]:
        """The states that this learner must visit, with the ordered flags first and in order."""
        initial = self.name[0]
        return tuple(
            state
            for flag in (*ORDERED_FLAGS, FLAG, FLAGGED_GOAL, initial.upper(), initial.lower())
            for state, cell in enumerate(self.map_cells)
            if cell == flag
        )

    @cached_property
    def ordered_flag_count(self) -> int:
        return sum(cell in ORDERED_FLAGS for cell in self.map_cells)

    @cached_property
    def flower_states(self) -> frozenset[int]:
        return frozenset(state for state, cell in enumerate(self.map_cells) if cell == FLOWERS)

    @cached_property
    def maze(self) -> Maze:
        translation_table = str.maketrans(
            {"#": WALL}
            | dict.fromkeys(FLAG + FLOWERS + ORDERED_FLAGS + ROLE_FLAGS, FLOOR)
            | dict.fromkeys(FLAGGED_GOAL + ROLE_GOALS, GOAL)
        )
        rules: dict[str, Any] = {"slip": 0.0, **self.rules}
        return Maze(self.title, tuple(self.map.translate(translation_table).split()), **rules)

    @cached_property
    def placeable_states(self) -> list[int]:
        """The states in which a piece can be placed."""
        allowed_cells = (FLOOR, START, OBSTACLE) if self.kind == "teach" else (FLOOR,)
        return [state for state, cell in enumerate(self.map_cells) if cell in allowed_cells]

    def validate_pieces(self, pieces: Sequence[Piece]) -> None:
        if len(pieces) > self.max_piece_count:
            raise UsageError("you have no more; take one back")
        if any(piece.state not in self.placeable_states for piece in pieces):
            raise UsageError("that needs empty floor")
        if any(piece.piece_type not in self.piece_types for piece in pieces):
            raise UsageError("this puzzle has no such piece")
        self.build_maze(pieces)
        self.build_practice_maze(pieces)

    def build_practice_maze(self, pieces: Sequence[Piece]) -> Maze:
        """Return the maze in which the learner practises, which omits the `late` pieces."""
        return self.build_maze([piece for piece in pieces if piece.piece_type not in self.late])

    def build_maze(self, pieces: Sequence[Piece]) -> Maze:
        """Return the puzzle's maze with `pieces` applied.

        Raise UsageError if the goal becomes unreachable.
        """
        cells, prizes = self.maze.cells, []
        for piece_type, state in pieces:
            if piece_type in self.rewards:
                prizes.append((state, self.rewards[piece_type]))
            elif piece_type in CELL_BY_PIECE_TYPE:
                cells = (
                    cells.replace(CELL_BY_PIECE_TYPE[piece_type], FLOOR)
                    if piece_type in UNIQUE_PIECE_TYPES
                    else cells
                )
                cells = cells[:state] + CELL_BY_PIECE_TYPE[piece_type] + cells[state + 1 :]
        if not prizes and cells == self.maze.cells:
            return self.maze
        try:
            return self.maze.replace_cells(cells, prizes=tuple(prizes))
        except MazeError:
            raise UsageError("that would cut off the goal") from None
