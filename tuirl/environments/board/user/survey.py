"""Tests a user's rules, enumerates them if they are small, and compiles them otherwise.

Saves depend on all that is derived here, so time limits select only the method, never the result.
"""

import hashlib
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tuirl.array_types import Array, Bools, Ints
from tuirl.environments.board.game import UNDECIDED
from tuirl.environments.board.position_graph import (
    MAX_POSITIONS,
    MAX_TABLE_ELEMENTS,
    PositionGraph,
    build_position_graph,
    encode_states,
)
from tuirl.environments.board.user import dispatch, symmetries
from tuirl.environments.board.user.declaration import Declaration
from tuirl.environments.board.user.interpreter import (
    CALL_TIMEOUT_SECONDS,
    Interpreter,
    RulesError,
    call_format_action,
)
from tuirl.environments.board.user.playouts import (
    Transitions,
    play_random_games,
)
from tuirl.environments.board.user.rules import MAX_FEATURE_VALUE, UserRules
from tuirl.errors import TuirlError
lazy from tuirl.jit.user_functions import compiler

MAX_PYTHON_GAMES, MAX_PYTHON_LEGALITY_TESTS = 30, 10_000
"""Random games in Python end after the game that reaches either limit."""
SAMPLE_ELEMENTS, MAX_SAMPLE_GAMES = 2_000_000, 2000
"""The approximate size of the states of a large game's sample, and the limit on its games."""
QUICK_ENUMERATION_SECONDS = 2.0
"""The processor time after which compiling is likely to be faster than enumerating in Python."""
MAX_ENUMERATION_SECONDS = 10.0
"""The processor time for enumerating rules that cannot be compiled."""
LARGE_TREE_DIGITS, SHORT_STATE_LENGTH = 12, 10
"""A game with a longer state and a larger game tree is compiled before enumeration is tried."""
FEATURE_SAMPLE_COUNT = 500


class Survey(NamedTuple):
    rules: UserRules
    digest: str
    """Identifies the behaviour in every position of a small game, or in a large one's sample."""
    graph: PositionGraph | None
    """All positions, or None if the game is large."""
    state_symmetries: Ints


class _DeadlineError(TuirlError):
    pass


def survey_game(declaration: Declaration) -> Survey:
    """Return the survey of the rules in `declaration`, or raise `RulesError`."""
    return _Surveyor(declaration).run()


class _Surveyor:
    def __init__(self, declaration: Declaration) -> None:
        self.declaration, self.interpreter = declaration, Interpreter(declaration)
        self.rules = UserRules.create(declaration, self.interpreter.address)
        self.row_length = max(declaration.action_count, len(declaration.initial_state) + 1)

    def run(self) -> Survey:
        games = self._play_python_games()
        tree_digits = np.mean([np.log10(game.legal_mask.sum(axis=1)).sum() for game in games])
        is_short = len(self.declaration.initial_state) <= SHORT_STATE_LENGTH
        is_likely_small = is_short or tree_digits < LARGE_TREE_DIGITS
        if is_likely_small:
            with suppress(_DeadlineError), self._limit_python_calls(QUICK_ENUMERATION_SECONDS):
                if graph := self._enumerate():
                    return self._survey_small_game(graph)
        try:
            self._compile()
        except RulesError:
            seconds = MAX_ENUMERATION_SECONDS if is_likely_small else QUICK_ENUMERATION_SECONDS
            with suppress(_DeadlineError), self._limit_python_calls(seconds):
                if graph := self._enumerate():
                    return self._survey_small_game(graph)
            raise
        self._compare_replays(games, "behave differently when compiled; check for an overflow")
        if graph := self._enumerate():
            return self._survey_small_game(graph)
        return self._survey_large_game(sum(len(game.actions) for game in games) / len(games))

    @contextmanager
    def _limit_python_calls(self, seconds: float = math.inf) -> Iterator[None]:
        """Time out each call of the rules, and raise `_DeadlineError` after `seconds` in all."""
        deadline, previous_hook = time.thread_time() + seconds, self.interpreter.on_call

        def record_call() -> None:
            monitor.call_count += 1
            if time.thread_time() > deadline:
                raise _DeadlineError

        with self.declaration.source.guard_calls(CALL_TIMEOUT_SECONDS, RulesError) as monitor:
            self.interpreter.on_call = record_call
            try:
                yield
            finally:
                self.interpreter.on_call = previous_hook

    def _play_python_games(self) -> list[Transitions]:
        games: list[Transitions] = []
        with self._limit_python_calls():
            while (
                len(games) < MAX_PYTHON_GAMES
                and sum(game.legal_mask.size for game in games) < MAX_PYTHON_LEGALITY_TESTS
            ):
                games.append(play_random_games(self.rules, 1, seed=len(games)))
                self._check_games_end(games[-1].next_states)
                self._check_action_lists(games[-1])
            self._compare_replays(
                games[: 1 + len(games) // 3], "must depend only on the state, player and action"
            )
        return games

    def _check_action_lists(self, game: Transitions) -> None:
        if "list_legal_actions" not in self.declaration.methods:
            return
        for state, mask in zip(game.states, game.legal_mask, strict=True):
            for action, is_listed in enumerate(mask):
                if self.rules.is_legal(state, 0, action) != is_listed:
                    cause = f"disagrees with is_legal about action {action}"
                    raise self.interpreter.create_error(
                        "list_legal_actions", cause, dispatch.LIST_LEGAL_ACTIONS, state
                    )

    def _compare_replays(self, games: list[Transitions], cause: str) -> None:
        """Raise `RulesError` with `cause` unless the seeds of `games` produce them again."""
        for seed, game in enumerate(games):
            replay = play_random_games(self.rules, 1, seed)
            for ply in range(len(game.actions)):
                for field, method_name, operation in (
                    ("legal_mask", "is_legal", dispatch.LIST_LEGAL_ACTIONS),
                    ("next_states", "apply_action", dispatch.APPLY_ACTION),
                    ("results", "get_result", dispatch.GET_RESULT),
                ):
                    if (getattr(game, field)[ply] != getattr(replay, field)[ply]).any():
                        state = (game.next_states if field == "results" else game.states)[ply]
                        raise self.interpreter.create_error(
                            method_name, cause, operation, state, 0, int(game.actions[ply])
                        )

    def _check_games_end(self, states: Ints) -> None:
        """Raise `RulesError` if any of `states` is at `max_length` and not over."""
        max_length = self.declaration.max_length
        for state in states[states[:, -1] == max_length]:
            operation = dispatch.GET_DECLARED_RESULT
            if self.rules.run_operation(operation, state, 0, 0, state) == UNDECIDED:
                cause = f"does not end the game within max_length = {max_length}"
                raise self.interpreter.create_error("get_result", cause, operation, state)

    def _check_action_names(self, legal_mask: Bools) -> None:
        """Raise `RulesError` if `format_action` fails for an action that `legal_mask` allows."""
        if "format_action" in self.declaration.methods:
            with self._limit_python_calls():
                for action in np.flatnonzero(legal_mask.any(axis=0)).tolist():
                    self.interpreter.on_call()
                    call_format_action(self.declaration, action)

    def _compile(self) -> None:
        source = self.declaration.source
        function = dispatch.create_dispatcher(self.declaration, self.declaration.methods)
        try:
            address = compiler.compile_native_function(function)
        except compiler.CompilationError as error:
            # numba may print a path relative to the working directory.
            file_names = {Path(path).name for path in source.paths}
            lines = (line for path, line in error.locations if Path(path).name in file_names)
            message = source.format_error(next(lines, None), f"cannot compile the rules: {error}")
            raise RulesError(message) from error
        self.rules = self.rules.replace_fields(address=address)
        self.interpreter.is_fallback = True

    def _enumerate(self) -> PositionGraph | None:
        max_position_count = min(MAX_POSITIONS, MAX_TABLE_ELEMENTS // self.row_length)
        return build_position_graph(self.rules, max_position_count)

    def _survey_small_game(self, graph: PositionGraph) -> Survey:
        if graph.states[-1, -1] == self.declaration.max_length and not _has_cycle(graph):
            self._check_games_end(graph.states)
        self._check_action_names(graph.legal_mask)
        self._derive_features(graph.states)
        permutations = [
            permutation
            for index, permutation in enumerate(symmetries.list_candidates(self.rules))
            if index == 0 or symmetries.is_graph_symmetry(graph, permutation)
        ]
        digest = self._compute_digest(graph.states, graph.next_positions, graph.results)
        return Survey(self.rules, digest, graph, np.array(permutations))

    def _survey_large_game(self, mean_length: float) -> Survey:
        game_count = int(SAMPLE_ELEMENTS / (mean_length * self.row_length))
        sample = play_random_games(self.rules, min(max(10, game_count), MAX_SAMPLE_GAMES), seed=0)
        self._check_games_end(sample.next_states)
        self._check_action_names(sample.legal_mask)
        features = self._derive_features(np.concatenate([sample.states[:1], sample.next_states]))
        identity, *candidates = symmetries.list_candidates(self.rules)
        state_permutations, action_permutations = [identity], [*self.rules.action_symmetries]
        for permutation in candidates:
            with suppress(RulesError):  # The image of a state may be unreachable.
                images = symmetries.find_action_permutation(self.rules, sample, permutation)
                if images is not None:
                    state_permutations.append(permutation)
                    action_permutations.append(images)
        self.rules.metadata.action_symmetries = np.array(action_permutations)
        digest = self._compute_digest(
            sample.legal_mask,
            sample.next_states,
            sample.results,
            self.rules.feature_sizes,
            features,
        )
        return Survey(self.rules, digest, None, np.array(state_permutations))

    def _derive_features(self, states: Ints) -> Ints:
        """Set `feature_sizes`, and return the user's features, if any, for some of `states`."""
        sizes = self.declaration.feature_sizes
        if sizes is None:
            max_values = states[:, :-1].max(axis=0).clip(1, MAX_FEATURE_VALUE)
            if self.declaration.shape:
                cells = max_values[: math.prod(self.declaration.shape)]
                cells[:] = cells.max()
            self.rules.metadata.feature_sizes = np.append(2 * max_values + 1, 4)
            return np.zeros(0, np.int64)
        self.rules.metadata.feature_sizes = sizes
        states = states[:: 1 + len(states) // FEATURE_SAMPLE_COUNT]
        features = np.zeros((len(states), 2, len(sizes)), np.int64)
        for row, player in np.ndindex(len(states), 2):
            self.rules.write_features(states[row], player, features[row, player])
            if (is_too_large := features[row, player] >= sizes).any():
                cause = f"exceeds feature_sizes in feature {is_too_large.argmax()}"
                raise self.interpreter.create_error(
                    "write_features", cause, dispatch.WRITE_FEATURES, states[row], player
                )
        return features

    def _compute_digest(self, *arrays: Array) -> str:
        declaration = self.declaration
        digest = hashlib.sha256(repr((declaration.action_count, declaration.max_length)).encode())
        for array in (*arrays, self.rules.create_initial_state(), np.array(declaration.shape or 0)):
            digest.update(np.ascontiguousarray(array, array.dtype.newbyteorder("<")).data)
        return digest.hexdigest()[:32]


def _has_cycle(graph: PositionGraph) -> bool:
    """Return whether a state can recur with the same player to move."""
    nodes = encode_states(np.column_stack([graph.states[:, :-1], graph.states[:, -1] % 2]))
    positions, actions = graph.legal_mask.nonzero()
    edges = np.column_stack([nodes[positions], nodes[graph.next_positions[positions, actions]]])
    sorter = TopologicalSorter[int]()
    for node, successor in np.unique(edges, axis=0).tolist():
        sorter.add(node, successor)
    try:
        sorter.prepare()
    except CycleError:
        return True
    return False
