"""Run a student's learner on scripted transitions and report its first deviation from a reference
algorithm.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from tuirl.agents.student import create_student_entry
from tuirl.agents.student.host import StudentHost
from tuirl.array_types import Floats
from tuirl.classroom.updates import (
    ALPHA,
    EPSILON,
    GAMMA,
    UPDATE_METHODS,
    LearnArguments,
    ReferenceUpdate,
    UpdateMethod,
)
from tuirl.errors import TuirlError, create_unknown_name_error
from tuirl.learners.schedules import Schedule
from tuirl.learners.tabular.policies import create_behaviour_policy
from tuirl.learners.tabular.values import QTable

STATE_COUNT, ACTION_COUNT, EPISODE_COUNT, MAX_EPISODE_STEPS = 8, 4, 60, 6
SAMPLING_CASES = [([1, 0, 1, 0], 0, 400), ([-3, -1, -2, -4], EPSILON, 2000)]
"""Tuples of a state's action values, an epsilon and a sample count."""
FREQUENCY_TOLERANCE = 2.5
"""Divided by the square root of the sample count, the allowed frequency error: at least 5 standard
errors.
"""
MIDDLE_STATE, FIRST_STATE, LAST_STATE = range(3)
"""The states of the two-step episodes in which choices are sampled."""

TIES_HINT = "Its ties are unfair: argmax always takes the first. Draw among the best with self.rng."
EXPLORATION_HINT = (
    "With the chance epsilon it should take any action alike, and otherwise the best."
)
MASK_HINT = (
    f"{EXPLORATION_HINT} It always returns 1, as a draw from the Boolean mask self.legal[state] "
    "does: the legal actions are np.flatnonzero(self.legal[state])."
)
STALE_ACTION_HINT = (
    "An episode opens with the action chosen in the previous one. "
    "Clear the stored action in end_episode."
)
TRUNCATION_HINT = f"{STALE_ACTION_HINT} `ended` is False when a step limit cuts an episode short."


@dataclass(frozen=True)
class Mismatch:
    """A deviation from the reference algorithm. The field names are JSON keys."""

    what: str
    expected: float | None = None
    found: float | None = None
    lines: list[str] = field(default_factory=list)
    """Report lines with the inputs and the expected and actual values."""
    hint: str = ""


def check_learner(learner: Any, algorithm: str) -> Mismatch | None:
    """Return the first deviation of `learner`, a class or file, from the reference `algorithm`, or
    None.
    """
    if algorithm not in UPDATE_METHODS:
        raise create_unknown_name_error("textbook learner", algorithm, UPDATE_METHODS)
    try:
        entry = create_student_entry(learner)
        settings = {
            name: setting.default for name, setting in entry.settings.items()
        } | entry.default_overrides
        settings |= {"alpha": ALPHA, "gamma": GAMMA, "epsilon": EPSILON}
        methods = UPDATE_METHODS[algorithm]
        if algorithm == "n-step-sarsa" and (
            step_count := settings.get("n_steps", settings.get("n"))
        ):
            methods = [UpdateMethod(int(step_count), "taken")]

        def create_host() -> StudentHost:
            assert entry.student_code
            q, rng = _create_test_table(0), np.random.default_rng(0)
            table = QTable(q, np.zeros(q.shape, np.int64), Schedule(ALPHA, 0.0, 0.0))

            def select_action(state: int, epsilon: float) -> Any:
                return create_behaviour_policy({}).sample_action(table, state, epsilon, rng)

            return StudentHost(
                entry.student_code, q, np.ones(q.shape, bool), settings, rng, select_action
            )

        update_mismatch = (
            _check_double_q_updates(create_host())
            if algorithm == "double-q"
            else _check_updates(create_host(), methods)
        )
        return update_mismatch or _check_action_selection(
            create_host(), has_two_tables=algorithm == "double-q"
        )
    except TuirlError as error:
        return Mismatch("it fails", hint=str(error))


def _create_test_table(seed: int) -> Floats:
    """Return a Q table of distinct nonzero values, with one state whose values are all negative."""
    values = (
        np.random.default_rng(seed)
        .permutation(STATE_COUNT * ACTION_COUNT)
        .reshape(STATE_COUNT, ACTION_COUNT)
    )
    table: Floats = (values + 0.5) / 2 - 4
    table[1] -= 12.25
    return table


def _run_scripted_episodes(host: StudentHost) -> Iterator[list[LearnArguments]]:
    """Yield episodes with scripted states and rewards and the student's actions.

    The terminal state has nonzero values, as it can in Gymnasium environments.
    """
    script_rng = np.random.default_rng(1)
    for episode_index in range(EPISODE_COUNT):
        states, episode = (
            script_rng.permutation(STATE_COUNT)[
                : 2 + (episode_index + 1) % MAX_EPISODE_STEPS
            ].tolist(),
            [],
        )
        with host.guard_calls():
            for state, next_state in pairwise(states):
                action = host.choose_action(state, EPSILON).action
                reward = float(script_rng.choice([-2, -1, 1, 2, 5]))
                episode.append(
                    LearnArguments(state, action, reward, next_state, next_state == states[-1])
                )
                host.learn_transition(episode[-1], ALPHA, EPSILON)
            host.end_episode()
        yield episode


def _check_updates(host: StudentHost, methods: Sequence[UpdateMethod]) -> Mismatch | None:
    """Return the first update that matches none of `methods`, or None.

    Entries are compared after each episode, so that an update may be delayed to a later step.
    """
    previous_q, visits, update_number = host.q.copy(), Counter[tuple[int, int]](), 0
    for episode in _run_scripted_episodes(host):
        for step_index, step in enumerate(episode):
            entry, update_number = (step.state, step.action), update_number + 1
            visits[entry] += 1
            expected_updates = {
                method: ReferenceUpdate.from_episode(
                    method, previous_q, episode[step_index:], visits[entry]
                )
                for method in methods
            }
            if not (
                methods := [
                    method
                    for method in expected_updates
                    if _is_close(expected_updates[method].new_value, host.q[entry])
                ]
            ):
                mismatches = [
                    _create_update_mismatch(update_number, step, update, host.q[entry])
                    for update in expected_updates.values()
                ]
                return max(mismatches, key=lambda mismatch: bool(mismatch.hint))
        if unexpected_change := _find_unexpected_change(episode, previous_q, host.q):
            return unexpected_change
        previous_q = host.q.copy()
    return None


def _check_double_q_updates(host: StudentHost) -> Mismatch | None:
    """Return the first deviation from Double Q-learning, or None.

    Either table may be updated, using the other table's value of its greedy action.
    """
    student_tables = [*_find_student_tables(host)]
    if len(tables := student_tables if len(student_tables) > 1 else [host.q, *student_tables]) != 2:
        hint = "Keep them in attributes, as in self.tables = [self.q.copy(), self.q.copy()]."
        return Mismatch("it needs two tables of the shape of q", 2, len(tables), hint=hint)
    for seed, table in enumerate(tables):
        table[...] = _create_test_table(seed) + seed / 8
    previous_tables, update_counts = np.array(tables), [0, 0]
    for episode in _run_scripted_episodes(host):
        current_tables = np.array([host.q, *_find_student_tables(host)][-2:])
        for step_index, step in enumerate(episode):
            entry, update_number = (step.state, step.action), sum(update_counts) + 1
            change = np.abs(current_tables - previous_tables)[:, *entry]
            updated_index = int(change.argmax())
            updated_table, other_table = (
                previous_tables[updated_index],
                previous_tables[1 - updated_index],
            )
            single_table_update = ReferenceUpdate.from_episode(
                UpdateMethod(1, "max"), updated_table, episode[step_index:], 1
            )
            greedy_action = int(updated_table[step.successor].argmax())
            update = single_table_update._replace(
                next_action_values=other_table[step.successor],
                next_action=greedy_action,
                bootstrap_type="double",
            )
            if not _is_close(update.new_value, actual := current_tables[updated_index][entry]):
                single_table_hint = (
                    _is_close(single_table_update.new_value, actual)
                    and "One table both picks and values the action."
                )
                return _create_update_mismatch(
                    update_number, step, update, actual, single_table_hint or ""
                )
            if change.min() > 0:
                return Mismatch(f"update {update_number} moves both tables", 1, 2)
            total = current_tables[:, *entry].sum()
            if len(student_tables) > 1 and not any(
                _is_close(candidate, host.q[entry]) for candidate in (total, total / 2)
            ):
                hint = "Keep the mean or the sum of the two tables in q, which it is judged by."
                return Mismatch(
                    f"q after update {update_number}", total / 2, host.q[entry], hint=hint
                )
            update_counts[updated_index] += 1
        if unexpected_change := _find_unexpected_change(
            episode, previous_tables[0], current_tables[0]
        ) or _find_unexpected_change(episode, previous_tables[1], current_tables[1]):
            return unexpected_change
        previous_tables = current_tables
    if abs((first_table_fraction := update_counts[0] / sum(update_counts)) - 0.5) > 0.2:
        return Mismatch("the first table's share of the updates", 0.5, first_table_fraction)
    return None


def _find_student_tables(host: StudentHost) -> Iterator[Floats]:
    """Yield the student's attribute arrays that have the shape and dtype of `host.q`."""
    for value in vars(host.student).values():
        is_sequence = isinstance(value, list | tuple) or getattr(value, "ndim", 0) == 3
        for candidate in (
            value.values() if isinstance(value, dict) else value if is_sequence else [value]
        ):
            is_same_layout = isinstance(candidate, np.ndarray) and (
                candidate.shape,
                candidate.dtype,
            ) == (
                host.q.shape,
                float,
            )
            if is_same_layout and candidate is not host.q:
                yield candidate


def _is_close(expected: float, actual: float) -> bool:
    return math.isclose(expected, actual, rel_tol=1e-6, abs_tol=1e-6)


def _create_update_mismatch(
    update_number: int, step: LearnArguments, update: ReferenceUpdate, actual: float, hint: str = ""
) -> Mismatch:
    entry, row = (
        f"Q({step.state}, {step.action})",
        ", ".join(f"{action_value:.6g}" for action_value in update.next_action_values),
    )
    call = ", ".join(f"{name}={value}" for name, value in step._asdict().items())
    next_action_note = f"; the next action is {update.next_action}" * (
        update.bootstrap_type == "taken" and not update.terminated
    )
    lines = [
        f"given     learn({call})",
        f"with      alpha {ALPHA}, gamma {GAMMA}, epsilon {EPSILON}",
        f"ahead     Q = [{row}]{next_action_note}",
        f"textbook  {entry} = {update} = {update.new_value:.6g}",
        f"yours     {entry} = {actual:.6g}",
    ]
    hint = hint or next(
        (message for value, message in update.enumerate_mistakes() if _is_close(value, actual)), ""
    )
    return Mismatch(f"update {update_number}", update.new_value, float(actual), lines, hint)


def _find_unexpected_change(
    episode: Sequence[LearnArguments], old_q: Floats, new_q: Floats
) -> Mismatch | None:
    changed_mask = ~np.isclose(old_q, new_q)
    changed_mask[*np.array([step[:2] for step in episode]).T] = False
    for state, action in np.argwhere(changed_mask)[:1]:
        hint = "It changes an entry whose action it did not take."
        return Mismatch(
            f"Q({state}, {action})", old_q[state, action], new_q[state, action], [], hint
        )
    return None


def _check_action_selection(host: StudentHost, *, has_two_tables: bool) -> Mismatch | None:
    """Check that actions are epsilon-greedy with uniform tie-breaking, at the start of an episode
    and within it.
    """
    for row, epsilon, sample_count in SAMPLING_CASES:
        greedy_mask = np.equal(row, max(row))
        expected = (1 - epsilon) * greedy_mask / greedy_mask.sum() + epsilon / ACTION_COUNT
        for terminated in (True, False):
            frequencies_by_state = _sample_action_frequencies(
                host, row, epsilon, sample_count, terminated, has_two_tables
            )
            for state, frequencies in frequencies_by_state.items():
                errors = abs(frequencies - expected)
                if errors.max() <= FREQUENCY_TOLERANCE / sample_count**0.5:
                    continue
                is_first = state == FIRST_STATE
                position = "at the start of an episode" if is_first else "inside an episode"
                lines = [
                    f"given     choose({state}) {position}, {sample_count:,} times",
                    f"with      epsilon {epsilon} and Q({state}, ·) = {row}",
                    f"textbook  shares of {expected.round(2).tolist()}",
                    f"yours     shares of {frequencies.round(2).tolist()}",
                ]
                if is_first and not epsilon and frequencies[~greedy_mask].any():
                    hint = STALE_ACTION_HINT if terminated else TRUNCATION_HINT
                elif frequencies[int(True)] == 1 and not greedy_mask[int(True)]:
                    hint = MASK_HINT
                else:
                    hint = (
                        EXPLORATION_HINT
                        if epsilon or frequencies[~greedy_mask].any()
                        else TIES_HINT
                    )
                action = int(errors.round(6).argmax())
                return Mismatch("its choices", expected[action], frequencies[action], lines, hint)
    return None


def _sample_action_frequencies(
    host: StudentHost,
    row: list[int],
    epsilon: float,
    sample_count: int,
    terminated: bool,
    has_two_tables: bool,
) -> dict[int, Floats]:
    """Return, by state, the action frequencies over `sample_count` choices in a state with the
    values `row`.

    The choices are made in whole episodes, because a learner such as Sarsa selects its next action
    in `learn`. Only the sampled state has the values `row`. The others prefer different actions, so
    an action that is carried over from them changes the frequencies.
    """
    frequencies = {}
    for sampled_state in (MIDDLE_STATE, FIRST_STATE):
        values = np.tile(np.roll(row, 1), (STATE_COUNT, 1))
        values[sampled_state], counts = row, np.zeros(ACTION_COUNT)
        with host.guard_calls():
            for episode_index in range(sample_count + 1):
                for table in (host.q, *(_find_student_tables(host) if has_two_tables else ())):
                    table[...] = values
                for state, next_state in pairwise((FIRST_STATE, MIDDLE_STATE, LAST_STATE)):
                    action = host.choose_action(state, epsilon).action
                    # Episode 0 follows one with other values and another epsilon.
                    counts[action] += state == sampled_state and episode_index > 0
                    step = LearnArguments(
                        state, action, 0.0, next_state, terminated and next_state == LAST_STATE
                    )
                    host.learn_transition(step, ALPHA, epsilon)
                host.end_episode()
        frequencies[sampled_state] = counts / sample_count
    return frequencies
