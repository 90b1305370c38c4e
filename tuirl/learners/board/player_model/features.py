"""The features of a move. They describe it; how much each attracts a human is learned.

Every function returns arrays that broadcast to (position, move), by feature name.
"""

import math

import numpy as np

from tuirl.array_types import Array, Bools, Floats, Ints
from tuirl.environments.board.two_player import TwoPlayerGame
from tuirl.learners.board.player_model.lines import COLUMN, DIAGONAL, ROW, LineCounts, LineGame
from tuirl.learners.board.player_model.positions import (
    Decisions,
    Positions,
    get_visible_states,
    list_transitions,
)
from tuirl.learners.board.search.value_function import MAX_LOGIT

type Features = dict[str, Array]

MAX_LOGIT_GAP = 2.0
"""The gap to the best logit beyond which all moves count as equally bad."""
LOG_POTENTIAL_BASE = math.log(4)
"""One more piece in an open line multiplies its potential by 4."""
SIMILARITY_SCALE = 1.5
"""The number of differing state elements that divides a position's similarity by e."""
SIMILARITY_SMOOTHING = 0.1
"""The total similarity below which past positions count for less than half."""


def compute_value_features(logits: Floats) -> Features:
    """Return the features that the learner's `logits` give."""
    gaps = np.minimum(logits.max(axis=1, keepdims=True) - logits, MAX_LOGIT_GAP)
    return {"value_gap": gaps}


def compute_history_features(
    environment: TwoPlayerGame,
    positions: Positions,
    decisions: Decisions,
    is_excluded: Bools | None = None,
) -> Features:
    """Return how often the human chose each move in those `decisions` that resemble `positions`.

    `is_excluded`, by position and decision, keeps a decision from predicting its own game.
    """
    states = get_visible_states(environment, positions.states)
    past_states = get_visible_states(environment, decisions.positions.states)
    match_counts = sum(
        (states == value).astype(np.float32) @ (past_states == value).astype(np.float32).T
        for value in np.unique(past_states)
    )
    distances = np.minimum(states.shape[1] - match_counts, 50)  # Avoids slow subnormal floats.
    similarities = np.exp(-distances / SIMILARITY_SCALE)
    if is_excluded is not None:
        similarities[is_excluded] = 0
    is_played = decisions.moves[:, None] == np.arange(environment.action_count)
    votes = similarities @ is_played.astype(np.float32)
    return {"precedent": votes / (votes.sum(axis=1, keepdims=True) + SIMILARITY_SMOOTHING)}


def compute_rule_features(
    environment: TwoPlayerGame, positions: Positions, logits: Floats
) -> Features:
    if isinstance(environment, LineGame):
        return _compute_line_features(LineCounts(environment, positions), positions)
    rows, moves, next_states = list_transitions(environment, positions)
    histories = get_visible_states(environment, positions.histories)[rows]
    changes = get_visible_states(environment, next_states) - histories[:, 0]
    columns = _compute_change_features(histories, changes) | (
        _compute_cell_features(environment.shape, histories, changes)
        if environment.shape
        else _compute_state_features(histories, changes) | {"move_index": moves}
    )
    features: Features = {name: np.zeros(logits.shape, np.float32) for name in columns}
    for name, column in columns.items():
        features[name][rows, moves] = column
    return features | {"wins": logits > MAX_LOGIT}


def _compute_change_features(histories: Ints, changes: Ints) -> Features:
    """Return one value for each row of `changes`, as the next two functions do."""
    last_change, own_change = histories[:, 0] - histories[:, 1], histories[:, 1] - histories[:, 2]
    sizes = np.abs(changes).sum(axis=1)
    return {
        "size": sizes,
        "is_smallest": sizes == 1,
        "copies_size": sizes == np.abs(last_change).sum(axis=1),
        "follows_last": ((changes != 0) & (last_change != 0)).any(axis=1),
        "follows_own": ((changes != 0) & (own_change != 0)).any(axis=1),
    }


def _compute_state_features(histories: Ints, changes: Ints) -> Features:
    next_states = histories[:, 0] + changes
    return {
        "changed_value": ((changes != 0) * histories[:, 0]).sum(axis=1),
        "zero_count": (next_states == 0).sum(axis=1),
        "tie_count": (np.diff(np.sort(next_states)) == 0).sum(axis=1),
    }


def _compute_cell_features(shape: tuple[int, int], histories: Ints, changes: Ints) -> Features:
    """Describe the cells that each move fills, or else all that it changes."""
    coordinates, max_coordinates = np.argwhere(np.ones(shape)), np.array(shape) - 1
    edge_counts = ((coordinates == 0) | (coordinates == max_coordinates)).sum(axis=1)

    def get_target_weights(cells: Ints, is_changed: Bools) -> Floats:
        is_filled = is_changed & (cells == 0)
        is_target = np.where(is_filled.any(axis=1, keepdims=True), is_filled, is_changed)
        weights: Floats = is_target / np.maximum(1, is_target.sum(axis=1, keepdims=True))
        return weights

    weights = get_target_weights(histories[:, 0], changes != 0)
    features = {
        "changed_count": (changes != 0).sum(axis=1),
        "is_edge": weights @ (edge_counts == 1),
        "is_corner": weights @ (edge_counts == 2),
        "center_distance": weights @ np.hypot(*(coordinates - max_coordinates / 2).T),
    }
    for age, name in ((1, "other_last_distance"), (2, "own_last_distance")):
        past_weights = get_target_weights(
            histories[:, age], histories[:, age] != histories[:, age - 1]
        )
        distances = np.hypot(*((weights - past_weights) @ coordinates).T)
        features[name] = np.log1p(distances) * past_weights.any(axis=1)
    return features


def _compute_line_features(lines: LineCounts, positions: Positions) -> Features:
    geometry, missing_counts, is_playable = lines.geometry, lines.missing_counts, lines.is_playable
    line_potentials = (missing_counts > 1) * np.exp((3 - missing_counts) * LOG_POTENTIAL_BASE)
    potentials = lines.sum_by_cell(line_potentials)
    total = potentials.sum(axis=0)
    completes = lines.sum_by_cell(missing_counts == 1) > 0
    is_diagonal = geometry.directions == DIAGONAL
    forks, prevents_forks = lines.find_forks(0)[0], lines.find_forks(1)[1]
    # A cell is more urgent the fewer plies it leaves until a line is complete.
    urgency = is_playable * np.select([*completes, forks, prevents_forks], [4, 3, 2, 1])
    piece_count = np.maximum(1, positions.plies[:, None]).astype(np.float32)
    last_distances = np.log1p(lines.last_pieces @ geometry.distances)
    has_last_piece = lines.last_pieces[1] @ geometry.incidence.T
    features = {
        "urgency": urgency,
        "completes": completes[0] * np.float32(2) + completes[1],
        "blocks": completes[1],
        "completes_diagonal": lines.sum_by_cell((missing_counts == 1).any(axis=0) & is_diagonal)
        > 0,
        "relative_potential": total / np.maximum((total * is_playable).max(axis=1)[:, None], 1e-3),
        "log_potential": np.log1p(total),
        "own_potential": potentials[0],
        "other_potential": potentials[1],
        "own_log_potential": np.log1p(potentials[0]),
        "answers_last": np.log1p(lines.sum_by_cell(line_potentials[1] * has_last_piece)),
        "piece_distance": lines.pieces.sum(axis=0) @ geometry.distances / piece_count,
        "own_last_distance": last_distances[0],
        "other_last_distance": last_distances[1],
        "is_beside_last": lines.last_pieces[1] @ geometry.is_adjacent,
        "own_neighbors": lines.pieces[0] @ (geometry.distances == 1).astype(np.float32),
        "early_center_distance": geometry.center_distances / (1 + piece_count),
        "is_edge": (geometry.is_adjacent.sum(axis=0) < 8) & lines.is_empty,
    }
    for name, direction in (("row", ROW), ("column", COLUMN), ("diagonal", DIAGONAL)):
        directed_potentials = line_potentials.sum(axis=0) * (geometry.directions == direction)
        features[f"{name}_potential"] = np.log1p(lines.sum_by_cell(directed_potentials))
    features = {name: lines.select_moves(values) for name, values in features.items()}
    if lines.board.has_gravity:
        features["below_own_win"], features["below_other_win"] = lines.select_moves(completes, 1)
    return features
