"""Load and train the entrants of a round-robin tournament.

An entrant that fails forfeits its games.
"""

import os
import re
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tuirl.agents.agent import Agent
from tuirl.agents.specs import expand_submission_path, split_spec
from tuirl.agents.student import create_student_entry, is_student_spec
from tuirl.array_types import Bools
from tuirl.environments.base import Environment, resolve_environment
from tuirl.environments.board.two_player import TwoPlayerGame
from tuirl.errors import TuirlError, UsageError, create_unknown_name_error
from tuirl.experiments import parallel
from tuirl.fileio.filesystem import is_regular_file, wrap_os_errors
from tuirl.formatting import parse_count
from tuirl.learners.base import NO_LIMIT
from tuirl.learners.board.base import BoardLearner
from tuirl.registry.user_games import is_game_file_name
from tuirl.repository.repository import AgentRepository
from tuirl.solvers.games.opponents import BASELINE_DESCRIPTIONS, get_baseline_policy
from tuirl.solvers.games.uct import MAX_PLAYOUTS

MAX_ENTRANTS = 1000
UCT_PREFIX = "uct:"


@dataclass
class Entrant:
    name: str
    agent: Agent | None = None
    """The loaded agent, if the entrant is a save."""
    policy: Bools | None = None
    """In an enumerable game, the mask of greedy moves by position."""
    forfeit_reason: str | None = None
    playout_count: int = 0
    """The playouts per move if the entrant is UCT, and otherwise 0."""

    @property
    def learner(self) -> BoardLearner[TwoPlayerGame] | None:
        return self.agent.board_learner if self.agent else None


def is_game_file(name: str) -> bool:
    """Return whether `name` is a file that derives a class from `Game`, without running it."""
    if not (is_game_file_name(name) and is_regular_file(name)):
        return False
    with wrap_os_errors(f"read {name}"):
        return bool(re.search(rb"(?m)^class \S+\((tuirl\.)?Game\)", Path(name).read_bytes()))


def load_entrants(names: Sequence[str], repository: AgentRepository) -> list[Entrant]:
    """Return the entrants for `names`, expanding a directory to its .py and .npz files.

    Raises UsageError for an unknown or duplicate name.
    """
    expanded_names = [
        expanded_name for name in names for expanded_name in _expand_directory(name, repository)
    ]
    if not 2 <= len(expanded_names) <= MAX_ENTRANTS:
        raise UsageError(
            f"a match is for 2 to {MAX_ENTRANTS:,} entries, not {len(expanded_names):,}"
        )
    entrants, name_counts = [], Counter[str]()
    for name in expanded_names:
        name_counts[name] += 1
        if name_counts[name] > 1:
            raise UsageError(f"{name} is listed twice")
        entrants.append(_load_entrant(name, repository))
    return entrants


def _expand_directory(name: str, repository: AgentRepository) -> list[str]:
    is_registered = name in BASELINE_DESCRIPTIONS or repository.find_name(name)
    return [name] if is_registered else expand_submission_path(name, (".py", ".npz"))


def _load_entrant(name: str, repository: AgentRepository) -> Entrant:
    if name.startswith(UCT_PREFIX):
        return Entrant(name, playout_count=_parse_playout_count(name))
    file = split_spec(name)[0] if is_student_spec(name) else name
    is_file = file.endswith((".py", ".npz")) and is_regular_file(file)
    if name in BASELINE_DESCRIPTIONS or (is_file and is_student_spec(name)):
        return Entrant(name)
    if not is_file and not repository.find_name(name):
        if file.endswith((".py", ".npz")):
            raise UsageError(f"there is no file {file}")
        raise create_unknown_name_error(
            "entry",
            name,
            [*BASELINE_DESCRIPTIONS, "uct:N", *repository.list_names(), "a .py or .npz file"],
        )
    try:
        return Entrant(name, repository.load_file(Path(name)) if is_file else repository.load(name))
    except TuirlError as error:
        return Entrant(name, forfeit_reason=str(error))


def _parse_playout_count(name: str) -> int:
    count = parse_count(name.removeprefix(UCT_PREFIX))
    if not 1 <= count <= MAX_PLAYOUTS:
        raise UsageError(f"the playouts of uct:N must be from 1 to {MAX_PLAYOUTS:,}, not {count:,}")
    return count


def select_game(
    entrants: Sequence[Entrant], requested_environment: Environment | None
) -> TwoPlayerGame:
    """Return `requested_environment`, or else the most common game of the saved agents, or else
    tic-tac-toe.
    """
    environments = [entrant.agent.world for entrant in entrants if entrant.agent]
    games: list[Environment] = [
        entrant.learner.environment for entrant in entrants if entrant.learner
    ] or environments
    environment = (
        requested_environment
        or max(games, key=games.count, default=None)
        or resolve_environment("tictactoe")
    )
    if not isinstance(environment, TwoPlayerGame):
        raise UsageError(
            f"{environment.name} is not a two-player game; use compare to rank learners"
        )
    for entrant in entrants:
        if not (
            environment.is_enumerable
            or entrant.agent
            or entrant.forfeit_reason
            or entrant.playout_count
            or entrant.name == "random"
        ):
            raise UsageError(f"{entrant.name} plays only small games, such as tictactoe and nim")
    return environment


def prepare_entrants(
    entrants: Sequence[Entrant],
    environment: TwoPlayerGame,
    episode_count: int,
    seed: int,
    timeout_seconds: float,
) -> Iterator[float]:
    """Set each entrant's policy or forfeit reason, yielding the completed fraction.

    Each student file trains in a separate process for at most `timeout_seconds`.
    """
    student_entrants = []
    for entrant in entrants:
        if entrant.agent and entrant.agent.world != environment:
            entrant.forfeit_reason = f"world is {entrant.agent.world.name}, not {environment.name}"
        elif entrant.learner:
            entrant.policy = entrant.learner.get_policy()
        elif entrant.name == "random" or entrant.playout_count:
            continue  # These choose their moves during the game.
        elif entrant.name in BASELINE_DESCRIPTIONS:
            entrant.policy = get_baseline_policy(environment, entrant.name)
        elif not entrant.forfeit_reason:
            student_entrants.append(entrant)

    def train_entrant(entrant: Entrant) -> Generator[None]:
        try:
            train_policy = partial(_train_policy, entrant.name, environment, episode_count, seed)
            entrant.policy = yield from parallel.run_isolated(train_policy, timeout_seconds)
        except TuirlError as error:
            entrant.forfeit_reason = str(error)

    jobs, is_stopped = [partial(train_entrant, entrant) for entrant in student_entrants], False
    backend: parallel.Backend = "threads" if len(student_entrants) > 1 else "alone"
    try:
        with closing(
            parallel.run_jobs(jobs, backend, (os.process_cpu_count() or 1), lambda: is_stopped)
        ) as results:
            for finished_count, _ in enumerate(results, 1):
                yield finished_count / len(student_entrants)
    finally:
        is_stopped = True


def _train_policy(
    file: str, environment: TwoPlayerGame, episode_count: int, seed: int
) -> Bools | None:
    learner = Agent.create(
        environment, create_student_entry(file, environment.family), seed
    ).learner
    learner.run(NO_LIMIT, episode_count)
    return learner.get_policy()
