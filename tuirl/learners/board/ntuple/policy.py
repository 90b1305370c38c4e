"""A policy network that reranks the top moves, trained to predict a deeper search.

A linear model cannot represent sequences of threats, so it plateaus within minutes on a board with
many moves. Here each feature indexes an embedding row. A move's rows are summed and passed through
a ReLU, which forms a network with one hidden layer. Training it on the search that it guides is
expert iteration (Anthony et al., 2017).
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from tuirl.array_types import Array, Floats, Ints
from tuirl.environments.board.k_in_a_row import Board
from tuirl.jit.decorators import jitable
from tuirl.learners.board.ntuple.features.cell_threats import CellThreatFeatures
from tuirl.learners.board.ntuple.features.policy_features import (
    MAX_FEATURE_ROWS,
    MAX_THREATS,
    PolicyFeatures,
    build_policy_features,
)

HIDDEN_SIZE = 256
"""The number of hidden units. The first half have positive output weights, the rest negative."""
OUTPUT_WEIGHT = 0.7 / math.sqrt(HIDDEN_SIZE)
"""The magnitude of each hidden unit's fixed output weight."""
MAX_CANDIDATES, CANDIDATE_MARGIN = 10, 1.5
"""At most MAX_CANDIDATES moves within CANDIDATE_MARGIN of the best logit are reranked."""
DECIDED_LOGIT = 3.0
"""If the best logit's magnitude exceeds this, all moves have similar results and none is
reranked.
"""
POLICY_LOGIT_SCALE, TARGET_LOGIT_SCALE = 2.5, 12.0
"""The inverse softmax temperatures of the policy's prediction and of the search target."""
MAX_TARGET_LOGIT = 5 / 3
"""Search values are squashed to this magnitude, so that all clear wins are equivalent."""
BASE_STEP_SIZE, INITIAL_ACCUMULATOR = 2.5, 10.0
"""A row's step size is BASE_STEP_SIZE / √(INITIAL_ACCUMULATOR + its error sum), as in AdaGrad."""
INITIALIZATION_RANGE = 0.2
"""The range of a row's random initialization, which breaks the symmetry between hidden units."""
MIN_ERROR = 0.04
"""A smaller error is stochastically rounded to this or to 0, which saves writes without bias."""
DRIFT_PENALTY = 0.01
"""Regularizes the candidates' common logit offset, which the softmax leaves unconstrained."""
CANDIDATE_DTYPE = np.dtype(
    (np.record, [("move", np.int64), ("length", np.int64), ("value", float), ("target", float)])
)


class PolicyNetwork(NamedTuple):
    features: PolicyFeatures
    embeddings: Array
    """One row per feature. Empty for a board with few moves."""
    error_sums: Array
    """Each row's sum of squared errors. Element 0 is a flag that the first update sets to 1."""
    # Scratch buffers, indexed by candidate.
    candidates: Array
    rows: Ints
    hidden: Array
    threats: Ints

    @jitable
    def update_weights(
        self, candidate_count: int, search_values: Floats, alpha: float, rng: Generator
    ) -> None:
        """row ← row + α·step(row)·[π′(a) − π(a)]·∇logit(a), for each a of `evaluate_candidates`.

        π is the softmax of the candidates' logits and π′ that of `search_values`, so this is
        gradient descent on their cross-entropy.
        """
        if self.error_sums[0] == 0:
            self.error_sums[0] = 1
        prediction_sum, target_sum, max_logit = 0.0, 0.0, self.get_max_logit(candidate_count)
        drift = DRIFT_PENALTY * math.tanh(max_logit / DECIDED_LOGIT)
        for index in range(candidate_count):
            candidate = self.candidates[index]
            target_logit = MAX_TARGET_LOGIT * math.tanh(
                search_values[candidate.move] / MAX_TARGET_LOGIT
            )
            candidate.value = math.exp(POLICY_LOGIT_SCALE * (candidate.value - max_logit))
            candidate.target = math.exp(TARGET_LOGIT_SCALE * target_logit)
            prediction_sum, target_sum = (
                prediction_sum + candidate.value,
                target_sum + candidate.target,
            )
        for index in range(candidate_count):
            candidate, gradient = self.candidates[index], self.hidden[index]
            error = candidate.target / target_sum - (1 + drift) * candidate.value / prediction_sum
            if abs(error) < MIN_ERROR:
                if rng.random() * MIN_ERROR >= abs(error):
                    continue
                error = math.copysign(MIN_ERROR, error)
            for unit in range(HIDDEN_SIZE):
                gradient[unit] = (gradient[unit] >= 0) * (
                    OUTPUT_WEIGHT if unit < HIDDEN_SIZE // 2 else -OUTPUT_WEIGHT
                )
            for row in self.rows[index, : candidate.length]:
                self.update_row(row, gradient, error, alpha, rng)

    @jitable
    def update_row(
        self, row: int, gradient: Array, error: float, alpha: float, rng: Generator
    ) -> None:
        weights = self.embeddings[row]
        if weights[0] == 0:
            for unit in range(HIDDEN_SIZE):
                weights[unit] = alpha * INITIALIZATION_RANGE * (rng.random() - 0.5)
        self.error_sums[row] = error_sum = np.float64(self.error_sums[row]) + error * error
        step = np.float32(
            alpha * BASE_STEP_SIZE * error / math.sqrt(INITIAL_ACCUMULATOR + error_sum)
        )
        for unit in range(HIDDEN_SIZE):
            weights[unit] += step * gradient[unit]

    @jitable
    def rerank_moves(
        self, cell_threats: CellThreatFeatures, cells: Ints, player_index: int, logits: Floats
    ) -> None:
        """Adjust `logits` in place by the policy's output, preserving their maximum."""
        if len(self.error_sums) == 0 or self.error_sums[0] == 0:
            return
        candidate_count = self.evaluate_candidates(cell_threats, cells, player_index, logits)
        if candidate_count == 0:
            return
        max_value_logit, max_policy_logit, mean_adjustment = (
            logits[self.candidates[0].move],
            self.get_max_logit(candidate_count),
            0.0,
        )
        for index in range(candidate_count):
            mean_adjustment += (
                self.candidates[index].value - logits[self.candidates[index].move]
            ) / candidate_count
        for move in range(len(logits)):  # Other moves get the mean adjustment.
            logits[move] += min(0.0, mean_adjustment + max_value_logit - max_policy_logit)
        for index in range(candidate_count):
            logits[self.candidates[index].move] = max_value_logit - (
                max_policy_logit - self.candidates[index].value
            )

    @jitable
    def evaluate_candidates(
        self, cell_threats: CellThreatFeatures, cells: Ints, player_index: int, logits: Floats
    ) -> int:
        """Select `candidates` from `logits`, add the policy's output to each, and return their
        count.
        """
        candidate_count = self.select_candidates(logits)
        if candidate_count < 2 or abs(self.candidates[0].value) > DECIDED_LOGIT:
            return 0
        threats = self.threats[: self.features.list_threats(cell_threats, cells, self.threats)]
        for index in range(candidate_count):
            candidate, rows = self.candidates[index], self.rows[index]
            candidate.length = self.features.list_rows(
                cell_threats, cells, player_index, candidate.move, threats, rows
            )
            candidate.value += self.compute_adjustment(rows, candidate.length, self.hidden[index])
        return candidate_count

    @jitable
    def get_max_logit(self, candidate_count: int) -> float:
        max_logit = -math.inf
        for index in range(candidate_count):
            max_logit = max(max_logit, self.candidates[index].value)
        return max_logit

    @jitable
    def select_candidates(self, logits: Floats) -> int:
        """Fill `candidates` with the top moves of `logits` in descending order, and return their
        count.
        """
        candidates, candidate_count, min_logit = self.candidates, 0, -math.inf
        for move in range(len(logits)):
            if logits[move] > min_logit:
                index = candidate_count = min(candidate_count, MAX_CANDIDATES - 1)
                while index and candidates[index - 1].value < logits[move]:
                    candidates[index].move = candidates[index - 1].move
                    candidates[index].value = candidates[index - 1].value
                    index -= 1
                candidates[index].move, candidates[index].value = move, logits[move]
                candidate_count += 1
                min_logit = (
                    candidates[candidate_count - 1].value
                    if candidate_count == MAX_CANDIDATES
                    else min_logit
                )
        while (
            candidate_count
            and candidates[candidate_count - 1].value < candidates[0].value - CANDIDATE_MARGIN
        ):
            candidate_count -= 1
        return candidate_count

    @jitable
    def compute_adjustment(self, rows: Ints, row_count: int, hidden: Array) -> float:
        """Return the logit adjustment for `rows[:row_count]`, writing the pre-activations to
        `hidden`.
        """
        embeddings = self.embeddings
        for unit in range(HIDDEN_SIZE):
            hidden[unit] = 0
        for padding_index in range(3):  # Pad with zero rows: adding four at a time saves writes.
            rows[row_count + padding_index] = 0
        for index in range(0, row_count, 4):
            a, b = embeddings[rows[index]], embeddings[rows[index + 1]]
            c, d = embeddings[rows[index + 2]], embeddings[rows[index + 3]]
            for unit in range(HIDDEN_SIZE):
                hidden[unit] += (a[unit] + b[unit]) + (c[unit] + d[unit])
        total = 0.0
        for unit in range(HIDDEN_SIZE // 2):
            positive_unit, negative_unit = (
                np.float64(hidden[unit]),
                np.float64(hidden[HIDDEN_SIZE // 2 + unit]),
            )
            total += max(positive_unit, 0.0) - max(negative_unit, 0.0)
        return OUTPUT_WEIGHT * total


def create_policy_network(board: Board, weights: Array, error_sums: Array) -> PolicyNetwork:
    return PolicyNetwork(
        build_policy_features(board),
        weights.reshape(-1, HIDDEN_SIZE),
        error_sums,
        np.zeros(MAX_CANDIDATES, CANDIDATE_DTYPE),
        np.zeros((MAX_CANDIDATES, MAX_FEATURE_ROWS + 3), np.uint32),
        np.zeros((MAX_CANDIDATES, HIDDEN_SIZE), np.float32),
        np.zeros((MAX_THREATS, 2), np.int64),
    )
