"""A conditional logit model (McFadden, 1974) of one human's moves: P(move) ∝ exp(w · features).

The weights start at zero and are fitted to the games in the learner's replay buffer. They are a
function of the learner's arrays, so they are cached and never saved.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from tuirl.array_types import Array, Bools, Floats, Ints
from tuirl.environments.board.two_player import GameState, TwoPlayerGame
from tuirl.learners.board.base import BoardLearner
from tuirl.learners.board.player_model import features
from tuirl.learners.board.player_model.positions import (
    Decisions,
    Positions,
    collect_decisions,
    get_positions,
)
from tuirl.learners.board.search.value_function import MASKED_LOGIT
from tuirl.learners.replay_buffer import GameRecord

L2_PENALTY = 20.0
"""The penalty on the weights of features that are scaled to unit variance."""
MAX_DECISIONS, MAX_FEATURE_ROWS = 500, 30_000
"""The limits on the human moves that are fitted, and on their product with the action count."""
MAX_NEWTON_STEPS = 12
LOSS_TOLERANCE = 0.1
"""The predicted decrease of the total loss below which the fit has converged."""


class PlayerModel(NamedTuple):
    environment: TwoPlayerGame
    decisions: Decisions
    weights: Array

    def predict(self, positions: Positions, logits: Floats) -> Array:
        """Return the move probabilities in `positions`, for which the learner gives `logits`."""
        matrix = _build_feature_matrix(self.environment, positions, logits, self.decisions)
        return _compute_softmax(matrix @ self.weights, logits > MASKED_LOGIT)


_models = WeakKeyDictionary[BoardLearner[Any], tuple[tuple[int, int], PlayerModel | None]]()


def count_remembered_games(learner: BoardLearner[Any]) -> int:
    return int(learner.replay_buffer.game_count[0]) if learner.replay_buffer else 0


def get_player_model(learner: BoardLearner[Any]) -> PlayerModel | None:
    """Return the model of the human whom `learner` has played, or None if it remembers no game."""
    version = (count_remembered_games(learner), learner.steps)
    if learner not in _models or _models[learner][0] != version:
        games = learner.replay_buffer.get_games() if learner.replay_buffer else []
        games = [game for game in games if game.moves[1 - game.player_index :]]
        _models[learner] = version, fit_player_model(learner, games) if games else None
    return _models[learner][1]


def predict_move(learner: BoardLearner[Any], game: GameState[Any]) -> dict[int, float]:
    """Return the probability that the human, who is to move in `game`, plays each legal move."""
    moves = game.get_legal_actions()
    probabilities = np.ones(len(moves))
    if moves and (model := get_player_model(learner)):
        positions = get_positions(game.environment, game.moves, [len(game.moves)])
        logits = learner.evaluate_sequences(np.array([game.moves], np.int64))
        probabilities = model.predict(positions, logits)[0, moves]
    return dict(zip(moves, (probabilities / probabilities.sum()).tolist(), strict=True))


def sample_move(learner: BoardLearner[Any], rng: np.random.Generator, game: GameState[Any]) -> int:
    """Return a move in `game` with the probability that the human would play it."""
    probabilities = predict_move(learner, game)
    return int(rng.choice(list(probabilities), p=list(probabilities.values())))


def fit_player_model(learner: BoardLearner[Any], games: Sequence[GameRecord]) -> PlayerModel:
    """Fit a model to the latest of `games`, which must not be empty."""
    environment = learner.environment
    max_decision_count = min(MAX_DECISIONS, MAX_FEATURE_ROWS // environment.action_count)
    decision_counts = np.cumsum([len(game.moves) / 2 for game in reversed(games)])
    games = games[-max(1, int((decision_counts <= max_decision_count).sum())) :]
    decisions = collect_decisions(environment, games)
    plies, game_indices = decisions.positions.plies, decisions.game_indices
    logits = np.zeros((len(plies), environment.action_count))
    for ply in np.unique(plies):
        sequences = [games[index].moves[:ply] for index in game_indices[plies == ply]]
        logits[plies == ply] = learner.evaluate_sequences(np.array(sequences, np.int64))
    matrix = _build_feature_matrix(
        environment, decisions.positions, logits, decisions, game_indices[:, None] == game_indices
    )
    weights = fit_conditional_logit(matrix, logits > MASKED_LOGIT, decisions.moves)
    return PlayerModel(environment, decisions, weights)


def fit_conditional_logit(matrix: Array, legal_mask: Bools, moves: Ints) -> Array:
    """Return the weights that minimize the L2-penalized log loss of `moves`, by Newton's method.

    `matrix` is indexed by position, move and feature.
    """
    feature_count, rows = matrix.shape[2], np.arange(len(moves))
    uniform = (legal_mask / legal_mask.sum(axis=1, keepdims=True)).astype(np.float32)
    matrix = (matrix - uniform[:, None] @ matrix) * legal_mask[..., None]
    flat_matrix = matrix.reshape(-1, feature_count)
    variances = np.einsum("ij,ij->j", flat_matrix, flat_matrix) / legal_mask.sum()
    penalties = L2_PENALTY * np.where(variances > 1e-8, variances, 1)

    def evaluate_weights(weights: Array) -> tuple[float, Array]:
        scores = (flat_matrix @ weights.astype(np.float32)).reshape(legal_mask.shape)
        probabilities = _compute_softmax(scores, legal_mask)
        loss = penalties @ weights**2 / 2 - np.log(probabilities[rows, moves]).sum()
        return float(loss), probabilities.astype(np.float32)

    weights = np.zeros(feature_count)
    loss, probabilities = evaluate_weights(weights)
    for _ in range(MAX_NEWTON_STEPS):
        means = (probabilities[:, None] @ matrix)[:, 0]
        gradient = (means - matrix[rows, moves]).sum(axis=0) + penalties * weights
        hessian = (flat_matrix * probabilities.reshape(-1, 1)).T @ flat_matrix - means.T @ means
        step = np.linalg.solve(hessian + np.diag(penalties), gradient)
        if gradient @ step / 2 < LOSS_TOLERANCE:
            break
        while (result := evaluate_weights(weights - step))[0] > loss + LOSS_TOLERANCE:
            step /= 2
        weights, (loss, probabilities) = weights - step, result
    return weights


def _build_feature_matrix(
    environment: TwoPlayerGame,
    positions: Positions,
    logits: Floats,
    decisions: Decisions,
    is_excluded: Bools | None = None,
) -> Array:
    columns = (
        features.compute_value_features(logits)
        | features.compute_history_features(environment, positions, decisions, is_excluded)
        | features.compute_rule_features(environment, positions, logits)
    )
    matrix = np.empty((len(columns), *logits.shape), np.float32)
    for index, column in enumerate(columns.values()):
        matrix[index] = column
    return np.ascontiguousarray(np.moveaxis(matrix, 0, 2))


def _compute_softmax(scores: Array, legal_mask: Bools) -> Array:
    """Return probabilities that are positive exactly where `legal_mask` is True."""
    scores = np.where(legal_mask, scores.astype(float), -np.inf)
    odds = legal_mask * np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -30))
    probabilities: Array = odds / odds.sum(axis=1, keepdims=True)
    return probabilities
