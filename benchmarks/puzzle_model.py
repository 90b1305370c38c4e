"""A compiled model of the puzzles' learners, much faster than a real attempt.

It replaces training by value iteration, and shares no code with the learners or the verdict.
The searches use it to screen placements; the real learners confirm what they find.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import njit

from tuirl.environments.maze.maze import CELLS, DIRECTIONS
from tuirl.games.maze.puzzles.puzzle import CELL_BY_PIECE_TYPE, Piece, Puzzle

START, GOAL, FLOOR, MUD, WALL, PIT, CLIFF = range(len(CELLS))
REWARD, DEMONSTRATION = 7, 8
"""The codes of the piece types that are not cells."""
FROZEN, CONVERGED, PLANNER, UNTRAINED = range(4)
"""Learner models: a fixed optimal policy, Q-learning from optimal values, replanning after each
unexpected transition, and Q-learning from an initial table.
"""
ENDINGS = ("home", "pit", "never")
HOME, IN_PIT, NEVER = range(len(ENDINGS))
TIE_TOLERANCE = 1e-6
INVALID = -1.0
"""The pass rate of a placement that the puzzle rejects."""


class Model(NamedTuple):
    """A single-learner puzzle as arrays and numbers."""

    cells: np.ndarray
    width: int
    cell_rewards: np.ndarray
    slip: float
    learner_type: int
    alpha: float
    gamma: float
    target_epsilon: float
    """The exploration rate that the learner's target accounts for; 0 if it is off-policy."""
    initial_noise: float
    trust: float
    piece_codes: np.ndarray
    piece_values: np.ndarray
    late_mask: np.ndarray
    flag_states: np.ndarray
    progress_table: np.ndarray
    ending: int
    moves: int
    runs: int
    needed: int
    chance: float
    tie_tolerance: float
    should_stop_early: bool
    """Whether a seed stops once it has failed, which leaves only the pass rates meaningful."""


class Evaluation(NamedTuple):
    """Results by placement. With several roles, rates are the minimum and scores the mean."""

    pass_rates: np.ndarray
    """The fraction of seeds that pass, or `INVALID`."""
    success_rates: np.ndarray
    """The probability that one episode meets the objective."""
    scores: np.ndarray
    """The success rate plus partial credit, for the greedy baseline."""
    move_counts: np.ndarray
    """The mean length of an episode."""


def can_model(puzzle: Puzzle) -> bool:
    """Return whether the learner is converged or untrained, which is what the model assumes."""
    return not puzzle.experience or puzzle.settings.get("start") == "anywhere"


def build_progress_table(puzzle: Puzzle) -> np.ndarray:
    """Return the progress after entering a state, by state and previous progress.

    Progress has one bit per visited flag, and a highest bit that marks a fault.
    """
    fault_bit = 1 << len(puzzle.flag_states)
    progress = np.arange(2 * fault_bit)
    table = np.tile(progress, (len(puzzle.map_cells), 1))
    table[[*puzzle.flower_states]] |= fault_bit
    for index, state in enumerate(puzzle.flag_states):
        is_early = 0 < index < puzzle.ordered_flag_count and (progress & 1 << index - 1) == 0
        table[state] |= np.where(is_early, fault_bit, 1 << index)
    return table


def build_model(puzzle: Puzzle, tie_tolerance: float, should_stop_early: bool = False) -> Model:
    maze, aim, settings, piece_types = puzzle.maze, puzzle.aim, puzzle.settings, puzzle.piece_types
    if aim.chance:
        learner_type = FROZEN
    elif puzzle.experience or puzzle.practice:
        learner_type = PLANNER if puzzle.learner == "prioritized-sweeping" else CONVERGED
    else:
        learner_type = UNTRAINED
    codes = {name: CELLS.index(cell) for name, cell in CELL_BY_PIECE_TYPE.items()}
    codes |= dict.fromkeys(puzzle.rewards, REWARD) | dict.fromkeys(DIRECTIONS, DEMONSTRATION)
    values = puzzle.rewards | {direction: action for action, direction in enumerate(DIRECTIONS)}
    step = maze.step
    return Model(
        np.array([CELLS.index(cell) for cell in maze.cells]),
        maze.width,
        np.array([step, maze.goal, step, maze.obstacle, step, maze.pit, maze.cliff], float),
        float(maze.slip),
        learner_type,
        float(settings.get("alpha", 1)),
        float(settings["gamma"]),
        float(settings["epsilon"] if puzzle.learner == "expected-sarsa" else 0),
        0.0 if "initial_value" in settings else 0.01,
        float(puzzle.trust),
        np.array([codes[name] for name in piece_types]),
        np.array([values.get(name, 0) for name in piece_types], float),
        np.array([name in puzzle.late or not puzzle.practice for name in piece_types]),
        np.array(puzzle.flag_states, int),
        build_progress_table(puzzle),
        ENDINGS.index(aim.ending),
        aim.moves,
        aim.runs,
        aim.needed,
        float(aim.chance),
        tie_tolerance,
        should_stop_early,
    )


def encode_placements(puzzle: Puzzle, placements: Sequence[Sequence[Piece]]) -> np.ndarray:
    """Return `placements` of equal length as an array of (piece type index, state) pairs."""
    piece_types = puzzle.piece_types
    rows = [[(piece_types.index(name), state) for name, state in row] for row in placements]
    return np.array(rows, int).reshape(len(rows), len(rows[0]), 2)


def evaluate_placements(
    puzzle: Puzzle,
    placements: np.ndarray,
    seed_count: int,
    tie_tolerance: float = TIE_TOLERANCE,
    *,
    should_stop_early: bool = False,
) -> Evaluation:
    """Evaluate the encoded `placements`, each on the same `seed_count` seeds."""
    results = np.array(
        [
            _evaluate_all(
                build_model(part, tie_tolerance, should_stop_early), placements, seed_count
            )
            for part in puzzle.parts
        ]
    )
    return Evaluation(*results.min(axis=0).T[:2], *results.mean(axis=0).T[2:])


@njit(cache=True)
def _build_dynamics(model, pieces, should_include_late):
    """Return the deterministic dynamics by state and direction, and the reachable states.

    The first reachable state is the start. There are none if the goal is unreachable.
    """
    cells, width = model.cells.copy(), model.width
    rewards = model.cell_rewards[cells]
    for type_index, state in pieces:
        code = model.piece_codes[type_index]
        if code == DEMONSTRATION or (model.late_mask[type_index] and not should_include_late):
            continue
        if code == REWARD:
            rewards[state] = model.piece_values[type_index]
            continue
        for other in range(len(cells)):
            if code in (START, GOAL) and cells[other] == code:
                cells[other], rewards[other] = FLOOR, model.cell_rewards[FLOOR]
        cells[state], rewards[state] = code, model.cell_rewards[code]
    start = np.argmin(cells)
    next_states, step_rewards = np.zeros((len(cells), 4), np.int64), np.zeros((len(cells), 4))
    endings = np.full((len(cells), 4), NEVER)
    for state in range(len(cells)):
        column = state % width
        for action in range(4):
            target = state + (-width, int(column < width - 1), width, -int(column > 0))[action]
            if not 0 <= target < len(cells) or cells[target] == WALL:
                target = state
            next_states[state, action] = start if cells[target] == CLIFF else target
            step_rewards[state, action] = (
                model.cell_rewards[FLOOR] if target == state else rewards[target]
            )
            if cells[target] in (GOAL, PIT):
                endings[state, action] = HOME if cells[target] == GOAL else IN_PIT
    queue, is_queued = np.full(len(cells), start), np.arange(len(cells)) == start
    index, count, has_goal = 0, 1, False
    while index < count:
        for action in range(4):
            target, ending = next_states[queue[index], action], endings[queue[index], action]
            has_goal |= ending == HOME
            if ending == NEVER and not is_queued[target]:
                queue[count], is_queued[target], count = target, True, count + 1
        index += 1
    return next_states, step_rewards, endings, queue[: count * has_goal]


@njit(cache=True)
def _solve(model, next_states, rewards, endings, states):
    """Return the action values to which the learner converges."""
    q, values = np.zeros(rewards.shape), np.zeros(len(rewards))
    targets, slip, epsilon = np.zeros(4), model.slip, model.target_epsilon
    for state in states:
        values[state] = -100.0
    for _ in range(5000):
        max_change = 0.0
        for state in states[::-1]:
            for action in range(4):
                next_value = values[next_states[state, action]] * (endings[state, action] == NEVER)
                targets[action] = rewards[state, action] + model.gamma * next_value
            max_value, total = -np.inf, 0.0
            for action in range(4):
                sideways = targets[(action + 1) & 3] + targets[(action + 3) & 3]
                q[state, action] = (1 - slip) * targets[action] + slip / 2 * sideways
                max_value, total = max(max_value, q[state, action]), total + q[state, action]
            value = (1 - epsilon) * max_value + epsilon * total / 4
            max_change, values[state] = max(max_change, abs(value - values[state])), value
        if max_change < TIE_TOLERANCE / 100:
            break
    return q


@njit(cache=True)
def _propagate_policy(model, q, next_states, endings, states, outcomes, occupancy):
    """Add the exact distribution of (ending, progress) to `outcomes`; return the mean length."""
    weights = np.zeros(q.shape)
    for state in states:
        threshold, tie_count = q[state].max() - model.tie_tolerance, 0
        for action in range(4):
            if q[state, action] >= threshold:
                tie_count += 1
                weights[state, action] += 1 - model.slip
                weights[state, (action + 1) & 3] += model.slip / 2
                weights[state, (action + 3) & 3] += model.slip / 2
        for action in range(4):
            weights[state, action] /= tie_count
    mass, next_mass = np.zeros((len(q), outcomes.shape[1])), np.zeros((len(q), outcomes.shape[1]))
    mass[states[0], 0], move_count = 1.0, 0.0
    for _ in range(model.moves):
        remaining_mass = mass.sum()
        if remaining_mass < 1e-7:
            break
        move_count += remaining_mass
        for state in states:
            for progress in range(mass.shape[1]):
                probability = mass[state, progress]
                if probability == 0:
                    continue
                mass[state, progress] = 0
                for action in range(4):
                    flow = probability * weights[state, action]
                    if flow > 1e-9:
                        target, ending = next_states[state, action], endings[state, action]
                        next_progress = model.progress_table[target, progress]
                        occupancy[target] += flow
                        if ending == NEVER:
                            next_mass[target, next_progress] += flow
                        else:
                            outcomes[ending, next_progress] += flow
        mass, next_mass = next_mass, mass
    for state in states:
        for progress in range(mass.shape[1]):
            outcomes[NEVER, progress] += mass[state, progress]
    return move_count


@njit(cache=True, inline="always")
def _draw_uniform(rng_state):
    """Return the next number in [0, 1) from a 64-bit linear congruential generator."""
    rng_state[0] = rng_state[0] * 6364136223846793005 + 1442695040888963407
    return (rng_state[0] >> 33 & 0x3FFFFFFF) / 0x40000000


@njit(cache=True, inline="always")
def _update_value(alpha, gamma, q, state, action, reward, target, ending):
    next_value = max(q[target, 0], q[target, 1], q[target, 2], q[target, 3]) * (ending == NEVER)
    q[state, action] += alpha * (reward + gamma * next_value - q[state, action])


@njit(cache=True)
def _simulate_seed(model, pieces, q, known, dynamics, seed, outcomes, occupancy):
    """Run one learner that learns as it goes; return its success count and total move count."""
    next_states, rewards, endings, states = dynamics
    alpha, gamma = model.alpha, model.gamma
    rng_state, success_count, move_count = np.array([seed * 0x2545F4914F6CDD1D + 1]), 0, 0
    if model.learner_type == PLANNER:
        known = (known[0].copy(), known[1].copy(), known[2].copy(), known[3])
    if model.learner_type == UNTRAINED:
        for state in states:
            for action in range(4):
                q[state, action] = _draw_uniform(rng_state) * model.initial_noise
    for type_index, state in pieces:
        if model.piece_codes[type_index] == DEMONSTRATION:
            shown = int(model.piece_values[type_index])
            target, ending = next_states[state, shown], endings[state, shown]
            _update_value(alpha, gamma, q, state, shown, rewards[state, shown], target, ending)
            for action in range(4):
                if model.trust and action != shown:
                    q[state, action] = min(q[state, action], q[state, shown] - model.trust)
    for run_index in range(model.runs):
        if model.should_stop_early and run_index - success_count > model.runs - model.needed:
            break
        state, progress, ending = states[0], 0, NEVER
        for _ in range(model.moves):
            action, tie_count = 0, 1
            for other in range(1, 4):
                if q[state, other] > q[state, action]:
                    action, tie_count = other, 1
                elif q[state, other] == q[state, action]:
                    tie_count += 1
                    action = other if _draw_uniform(rng_state) * tie_count < 1 else action
            direction, roll = action, _draw_uniform(rng_state)
            if roll < model.slip:
                direction = (action + (1 if roll < model.slip / 2 else 3)) & 3
            target, reward = next_states[state, direction], rewards[state, direction]
            ending = endings[state, direction]
            if model.learner_type != PLANNER:
                _update_value(alpha, gamma, q, state, action, reward, target, ending)
            elif known[0][state, action] != target or known[1][state, action] != reward:
                known[0][state, action], known[1][state, action] = target, reward
                known[2][state, action] = ending
                q[:] = _solve(model, *known)
            state, move_count = target, move_count + 1
            progress = model.progress_table[state, progress]
            occupancy[state] += 1
            if ending != NEVER:
                break
        outcomes[ending, progress] += 1
        success_count += ending == model.ending and progress == outcomes.shape[1] // 2 - 1
    return success_count, move_count


@njit(cache=True)
def _compute_partial_credit(model, outcomes, occupancy, move_count):
    """Return the mean of three criteria in [0, 1]: the ending, no fault, and proximity to flags."""
    ending_credit = (
        move_count / model.moves if model.ending == NEVER else outcomes[model.ending].sum()
    )
    flag_credit, width = 0.0, model.width
    for flag in model.flag_states:
        proximity = 0.0
        for state in range(len(occupancy)):
            distance = abs(state // width - flag // width) + abs(state % width - flag % width)
            proximity = max(proximity, min(1.0, occupancy[state]) / (1 + distance))
        flag_credit += proximity / len(model.flag_states)
    return (ending_credit + outcomes[:, : outcomes.shape[1] // 2].sum() + flag_credit) / 3


@njit(cache=True)
def _evaluate_all(model, placements, seed_count):
    """Return the four fields of `Evaluation` for each placement."""
    results = np.full((len(placements), 4), INVALID)
    all_flags = (1 << len(model.flag_states)) - 1
    for index in range(len(placements)):
        pieces = placements[index]
        dynamics = _build_dynamics(model, pieces, True)
        known = _build_dynamics(model, pieces, False) if model.late_mask.any() else dynamics
        if not (len(dynamics[3]) and len(known[3])):
            continue
        q = np.zeros(known[1].shape) if model.learner_type == UNTRAINED else _solve(model, *known)
        outcomes, occupancy = np.zeros((3, 2 * all_flags + 2)), np.zeros(len(model.cells))
        if model.learner_type == FROZEN:
            move_count = _propagate_policy(
                model, q, dynamics[0], dynamics[2], dynamics[3], outcomes, occupancy
            )
            pass_rate = 1.0 * (outcomes[model.ending, all_flags] >= model.chance - TIE_TOLERANCE)
        else:
            pass_rate, move_count, episode_count = 0.0, 0.0, seed_count * model.runs
            for seed in range(seed_count):
                success_count, seed_move_count = _simulate_seed(
                    model, pieces, q.copy(), known, dynamics, seed, outcomes, occupancy
                )
                pass_rate += (success_count >= model.needed) / seed_count
                move_count += seed_move_count / episode_count
            outcomes, occupancy = outcomes / episode_count, occupancy / episode_count
        success_rate = outcomes[model.ending, all_flags]
        score = success_rate + _compute_partial_credit(model, outcomes, occupancy, move_count)
        results[index] = pass_rate, success_rate, score, move_count
    return results
