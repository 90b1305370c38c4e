"""The public `Agent` API: a learner in an environment, with its training history."""

import math
import os
import warnings
from collections.abc import Iterable
from functools import cached_property
from numbers import Real
from pathlib import Path
from random import Random
from typing import Any, Self

import numpy as np
lazy from matplotlib.figure import Figure

from tuirl import registry
from tuirl.agents.budget import Budget
from tuirl.agents.evaluation_schedule import StalledError, add_final_curve_point
from tuirl.agents.serialization import savefile
from tuirl.agents.state import AgentState
from tuirl.array_types import Floats
from tuirl.environments.base import Environment, open_environment
from tuirl.errors import UsageError, truncate_text
from tuirl.evaluation.base import Evaluation
from tuirl.settings import Settings, parse_settings
lazy from tuirl.agents import display
lazy from tuirl.agents.student import create_student_entry, is_student_spec
lazy from tuirl.agents.training_loop import train_in_slices
lazy from tuirl.environments.board.two_player import GameState
lazy from tuirl.environments.finite.mdp import MdpEnvironment
lazy from tuirl.learners.board.base import BoardLearner
lazy from tuirl.learners.board.player_model import model as player_model
lazy from tuirl.learners.board.player_model import traps
lazy from tuirl.solvers.games.opponents import get_training_opponent_policy

MAX_SEED = 2**62


class Agent(AgentState):
    _solved_cache = (-1, False)
    """A step count, and the value of `solved` at that count."""

    def __init__(
        self,
        environment: Environment,
        entry: registry.LearnerEntry,
        settings: Settings,
        seed: int | None,
    ) -> None:
        super().__init__(environment, entry, settings, seed)
        self.set_thread_count(None)
        self.configure()

    @classmethod
    def create(
        cls,
        world: Any,
        learner: Any = None,
        seed: int | None = None,
        **settings: Any,
    ) -> Self:
        """Return an untrained agent.

        `learner` is a name, a `Student` class or the path of its file.
        """
        if seed is not None and not (isinstance(seed, int | np.integer) and 0 <= seed <= MAX_SEED):
            raise UsageError(f"seed must be a whole number from 0 to 2^62, not {seed!r}")
        world = open_environment(world).resolve_for_seed(seed)
        learner = resolve_learner_entry(learner, world)
        overrides = parse_settings(settings, learner.settings, learner.name)
        values = learner.load_class().get_default_settings(world) | overrides
        resolved_settings = {
            name: setting.parse(values.get(name, setting.default))
            for name, setting in learner.settings.items()
        }
        return cls(world, learner, resolved_settings, None if seed is None else int(seed))

    def __repr__(self) -> str:
        return f"<Agent: {self.entry.name} in {self.world.name}, {self.steps:,} steps>"

    def _repr_html_(self) -> str:
        return display.render_agent_html(self)

    def plot(self, path: str | os.PathLike[str] | None = None) -> Figure:
        """Return a figure of the values, policy and learning curve; save it to `path` (PNG, SVG or
        PDF).
        """
        return display.plot_agent(self, path)

    @property
    def q(self) -> Floats:
        """The table of action values, indexed by state and action."""
        if "q" not in self.learner.arrays:
            alternative = "best_moves" if self.board_learner else "act"
            raise AttributeError(f"{self.entry.name} keeps no Q table; see {alternative}()")
        return self.learner.arrays["q"]

    def configure(self, **settings: Any) -> list[str]:
        """Apply `settings`, such as alpha and epsilon, and return one message per changed value."""
        overrides = parse_settings(settings, self.entry.settings, self.entry.name)
        changes = {name: value for name, value in overrides.items() if value != self.settings[name]}
        messages = []
        for name in sorted(changes, key=lambda name: name != "preset"):
            label, old_value = self.entry.settings[name].label, self.settings[name]
            if self.entry.settings[name].is_immutable:
                raise UsageError(
                    f"{label} is fixed at creation as {old_value or 'unset'}, not {changes[name]}"
                )
            messages.append(f"{label} {old_value} → {changes[name]}")
        self.settings.update(changes)
        if learner := self.board_learner:
            learner.opponent_policy = get_training_opponent_policy(
                self.settings.get("opponent", "self"), learner.environment
            )
        return messages

    def set_thread_count(self, thread_count: int | None) -> None:
        """Set the learner's thread count. None means 1 if seeded (reproducible), else all cores."""
        if thread_count is not None and thread_count not in range(1, 257):
            raise UsageError(f"threads must be from 1 to 256, not {thread_count!r}")
        self.learner.thread_count = int(thread_count or 0) or (
            (os.process_cpu_count() or 1) if self.seed is None else 1
        )

    def reserve_ui_core(self) -> None:
        """Set the thread count for background training, leaving one core to the UI."""
        self.set_thread_count(max(1, (os.process_cpu_count() or 1) - 1) if self.seed is None else 1)

    def train(
        self,
        *,
        steps: int | str | None = None,
        episodes: int | str | None = None,
        seconds: float | str | None = None,
        until_solved: bool = False,
        threads: int | None = None,
    ) -> None:
        """Train until the first limit is reached; with no limit, train until solved."""
        requested = Budget.parse(seconds, steps, episodes, until_solved)
        with self.locks.training:
            self.set_thread_count(threads)
            budget = self.resolve_budget(requested)
            try:
                for _ in display.wrap_with_progress(self, budget, train_in_slices(self, budget)):
                    pass
            except StalledError as error:
                warnings.warn(f"Training stopped: {error}", RuntimeWarning, stacklevel=2)
            except KeyboardInterrupt:
                add_final_curve_point(self)
                raise
            with self.locks.tables:
                self.learner.repair_exploits()

    def resolve_budget(self, requested: Budget) -> Budget:
        """Return `requested`, or if it has no limit, a budget until solved where the evaluator is
        exact.
        """
        if requested.until_solved and not self.evaluator.is_exact:
            raise UsageError(
                f"{self.world.name} has no exact solution, so until_solved does not apply"
            )
        return requested if requested.has_limit else Budget(until_solved=self.evaluator.is_exact)

    def evaluate(self) -> Evaluation:
        """Return a full evaluation without modifying the agent."""
        return self.evaluator.evaluate()

    @property
    def solved(self) -> bool:
        return self.evaluator.is_exact and bool(self.evaluator.compute_summary().solved)

    def act(self, observation: Any, action_mask: Any = None) -> Any:
        """Return a greedy action for the raw `observation`, without modifying the learner.

        `action_mask` marks the actions that may be selected.
        """
        greedy_actions = self._get_single_agent_learner().get_greedy_actions(
            observation, action_mask
        )
        return (
            greedy_actions[0]
            if len(greedy_actions) == 1
            else self._tie_break_rng.choice(greedy_actions)
        )

    @cached_property
    def _tie_break_rng(self) -> Random:
        """A generator separate from the learner's, so that `act` does not affect training."""
        return Random(self.seed)

    def observe(self, state: Any, action: Any, reward: float, successor: Any, ended: bool) -> None:
        """Apply one update from this transition, without planning or eligibility traces."""
        learner = self._get_single_agent_learner()
        if not (isinstance(reward, Real) and math.isfinite(reward)):
            raise UsageError(f"reward must be a finite number, not {reward!r}")
        if isinstance(self.world, MdpEnvironment):
            state_count, action_count = self.world.mdp.legal.shape
            state = _validate_index("state", state, state_count)
            successor = state if ended and successor is None else successor
            successor = _validate_index("successor", successor, state_count)
            action = _validate_index("action", action, action_count)
        with self.locks.tables:
            learner.apply_one_step_update(state, action, float(reward), successor, bool(ended))
            self.latest_summary = None

    @property
    def board_learner(self) -> BoardLearner[Any] | None:
        """The learner if it plays a two-player game, else None."""
        return self.learner if isinstance(self.learner, BoardLearner) else None

    def _get_single_agent_learner(self) -> Any:
        if self.board_learner:
            raise UsageError(f"{self.world.name} is a board game; see choose() and learn_from()")
        if not hasattr(self.learner, "get_greedy_actions"):
            raise UsageError(f"{self.entry.name} plays whole runs; see train() and evaluate()")
        return self.learner

    def best_moves(self, moves: Iterable[int]) -> list[int]:
        """Return all tied best moves in the position after `moves`, without search."""
        learner, game = self._get_board_learner_and_game(moves)
        return [] if game.is_terminal else learner.get_best_moves(game)

    def choose(self, moves: Iterable[int], think: float = 0.0, rating: float | None = None) -> int:
        """Return the move to play against a human in the position after `moves`.

        On large boards, search for `think` seconds or play at about `rating`.
        """
        learner, game = self._get_board_learner_and_game(moves)
        if game.is_terminal:
            raise UsageError("the game is over, so there is no move to choose")
        if rating is not None:
            return self.evaluator.choose_move_at_rating(game, rating)
        # An unsolved small game is rated exactly, on the assumption that ties are broken at random.
        if game.environment.is_enumerable and not self._is_solved_for_traps(learner):
            return learner.choose_move(game, search_seconds=think).action
        return traps.choose_with_model(learner, game, think).move

    def _is_solved_for_traps(self, learner: BoardLearner[Any]) -> bool:
        if player_model.count_remembered_games(learner) < traps.MIN_GAME_COUNT:
            return False
        if self._solved_cache[0] != self.steps:
            self._solved_cache = self.steps, self.solved
        return self._solved_cache[1]

    def predict_move(self, moves: Iterable[int]) -> dict[int, float]:
        """Return the probability of each legal move for the human, who is to move after `moves`.

        The model is fitted to the games of `learn_from`, and is uniform before the first.
        """
        return player_model.predict_move(*self._get_board_learner_and_game(moves))

    def learn_from(self, moves: Iterable[int], seat: int) -> None:
        """Learn from the finished game `moves`, in which the agent was player `seat` (0 or 1)."""
        learner, game = self._get_board_learner_and_game(moves)
        if seat not in (0, 1):
            raise UsageError(f"seat must be 0 or 1, not {seat!r}")
        if not game.is_terminal:
            raise UsageError("the game is not over; an agent learns from finished games")
        with self.locks.training, self.locks.tables:
            learner.learn_from_game(game, int(seat), ())

    def _get_board_learner_and_game(
        self, moves: Iterable[int]
    ) -> tuple[BoardLearner[Any], GameState[Any]]:
        if not (learner := self.board_learner):
            raise UsageError(f"{self.world.name} is not a board game; see act()")
        return learner, GameState(learner.environment, moves)

    def copy(self, world: Any = None, **settings: Any) -> Self:
        """Return an agent with copies of the tables, optionally in another `world` or with
        `settings`.
        """
        overrides = parse_settings(settings, self.entry.settings, self.entry.name)
        environment = (
            self.world if world is None else open_environment(world).resolve_for_seed(self.seed)
        )
        if environment.family not in self.entry.families:
            raise UsageError(f"learner {self.entry.name!r} does not support {environment.name}")
        copied = type(self)(environment, self.entry, self.settings | overrides, self.seed)
        shapes = [
            [array.shape for array in agent.learner.arrays.values()] for agent in (self, copied)
        ]
        if shapes[0] != shapes[1]:
            raise UsageError(f"the tables for {self.world.name} do not fit {environment.name}")
        with self.locks.tables:
            copied.learner.copy_state_from(self.learner)
        copied.seconds = self.seconds
        if copied.world == self.world and copied.settings.get("gamma") == self.settings.get(
            "gamma"
        ):
            copied.history, copied.latest_summary = self.history, self.latest_summary
        else:
            copied.learner.reset_for_transfer()
        return copied

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the agent atomically to the `.npz` file at `path`."""
        validated_snapshot = savefile.create_snapshot(self)
        if self.evaluator.is_exact and (self.evaluator.is_fast or not self.current_summary):
            self.add_curve_point()
            validated_snapshot = savefile.create_snapshot(self)
        validated_snapshot.write(Path(path))

    @classmethod
    def load(cls, path: str | os.PathLike[str], learner: Any = None, world: Any = None) -> Self:
        """Load the agent at `path`. A save holds no code, and loading never runs any from it.

        To resume training a `Student`, pass its class or file as `learner`. For an agent of your
        own `Game`, pass that class or file as `world`.
        """
        environment = None if world is None else open_environment(world)
        return savefile.load_agent(Path(path), cls, learner, environment)


def resolve_learner_entry(learner: Any, environment: Environment) -> registry.LearnerEntry:
    """Return the entry for `learner` (a name, `Student` class or file); None selects the
    default.
    """
    if learner is None or (isinstance(learner, str) and ".py" not in learner):
        return registry.find_learner(learner, environment.family, environment.name)
    if is_student_spec(learner):
        return create_student_entry(learner, environment.family)
    if isinstance(learner, registry.LearnerEntry):
        return learner
    raise UsageError(
        f"learner must be a name, a Student class or a file, not {truncate_text(learner)}"
    )


def _validate_index(parameter_name: str, value: Any, count: int) -> int:
    if not (isinstance(value, int | np.integer) and 0 <= value < count):
        raise UsageError(
            f"{parameter_name} must be a whole number from 0 to {count - 1}, not {value!r}"
        )
    return int(value)
