"""Self-play training of the n-tuple network.

Each move is selected by a search that trains the value weights or the policy, and a finished game
trains on its λ-returns.
"""

import math
from typing import NamedTuple

from numpy.random import Generator

from tuirl.array_types import Array
from tuirl.environments.board.game import DRAW, UNDECIDED, WIN
from tuirl.jit.decorators import jitable
from tuirl.learners.board.ntuple.network import MAX_UNPRUNED_MOVES
from tuirl.learners.board.ntuple.update import update_weights
from tuirl.learners.board.ntuple.value_function import NTupleValueFunction
from tuirl.learners.board.search.alpha_beta import DISCOUNT, Search
from tuirl.learners.board.search.self_play import (
    MAX_NODES_PER_MOVE,
    PRIOR_TRAINING_PROBABILITY,
    UNIFORM_EXPLORATION_PROBABILITY,
    SelfPlaySettings,
    Trajectory,
    select_noisy_argmax,
)
from tuirl.learners.schedules import decay_hyperbolically

SELECTION_NOISE = 0.3
"""The range of the uniform noise that is added to move logits during selection."""
POLICY_TRAINING_PROBABILITY = 0.5
"""The probability, after warm-up, that a turn trains the policy instead of the value weights."""


class NTupleActor(NamedTuple):
    search: Search[NTupleValueFunction]
    trajectory: Trajectory
    backups: Array

    @jitable
    def play_move(self, settings: SelfPlaySettings, episode_count: int, rng: Generator) -> float:
        network, ply = self.search.value_function.network, self.trajectory.length[0]
        cell = play_training_move(self, settings, episode_count, rng)
        if network.geometry.is_winning_cell(network.cells, cell, ply % 2 + 1):
            return WIN
        return DRAW if ply + 1 == len(network.cells) else UNDECIDED

    @jitable
    def learn_from_trajectory(
        self, result: float, settings: SelfPlaySettings, episode_count: int, rng: Generator
    ) -> None:
        apply_lambda_returns(self, 2 * result - 1, settings)


@jitable
def apply_lambda_returns(actor: NTupleActor, result: float, settings: SelfPlaySettings) -> None:
    """Update each position toward its λ-return (Sutton and Barto, eq. 12.18), in reverse order."""
    network, trajectory, target = actor.search.value_function.network, actor.trajectory, result
    for ply in range(trajectory.length[0] - 1, 0, -1):
        actor.search.undo_action()
        search_value, last_player = trajectory.search_values[ply], (ply - 1) % 2
        if trajectory.is_non_greedy[ply]:  # The search value is a lower bound here.
            target = max(target, search_value)
        target = -DISCOUNT * (search_value + settings.trace_decay * (target - search_value))
        value = math.tanh(network.evaluate_position(last_player))
        update_weights(network, last_player, target - value, settings.alpha)
        if len(actor.backups):
            backup = actor.backups[ply - 1]
            backup.old_value, backup.target = value, target
            backup.new_value = math.tanh(network.evaluate_position(last_player))
    actor.search.undo_action()


@jitable
def train_policy(search: Search[NTupleValueFunction], alpha: float, rng: Generator) -> None:
    """Update the policy toward `search.root_values`. The current position must be the root."""
    network, ply = search.value_function.network, search.state[0].root_ply
    network.evaluate_moves(ply, search.logits[ply], search.get_prior_margin(ply))
    candidate_count = network.policy.evaluate_candidates(
        network.cell_threats, network.cells, ply % 2, search.logits[ply]
    )
    network.policy.update_weights(candidate_count, search.root_values, alpha, rng)


@jitable
def play_training_move(
    actor: NTupleActor, settings: SelfPlaySettings, episode_count: int, rng: Generator
) -> int:
    """Search, update the weights and play one move. Return the played cell.

    Either the value weights train on each searched node, or the policy on a search twice as deep.
    """
    search, trajectory = actor.search, actor.trajectory
    network, root_values, ply = (
        search.value_function.network,
        search.root_values,
        trajectory.length[0],
    )
    is_random_opening = ply < trajectory.random_opening_plies[0]
    should_train_prior = (
        len(root_values) > MAX_UNPRUNED_MOVES
        and not is_random_opening
        and rng.random() < PRIOR_TRAINING_PROBABILITY
    )
    should_train_policy = (
        episode_count >= settings.warmup_game_count
        and not is_random_opening
        and rng.random() < POLICY_TRAINING_PROBABILITY
    )
    search.state[0].is_policy_target = should_train_policy
    search.start_search(
        0.0 if is_random_opening else settings.lookahead * (1 + should_train_policy),
        SELECTION_NOISE,
        should_train_prior,
    )
    search.search_nodes(MAX_NODES_PER_MOVE, 0.0 if should_train_policy else settings.alpha)
    while search.state[0].ply > ply:
        search.undo_action()
    if should_train_policy:
        train_policy(search, settings.alpha, rng)
    best_move = select_noisy_argmax(root_values, 1e-9, rng)
    if should_train_prior:
        network.cell_threats.update_prior(
            network.weights, network.cells, ply % 2, best_move, network.prior_logits, rng
        )

    epsilon = decay_hyperbolically(settings.epsilon, settings.epsilon_half_life, episode_count)
    is_scripted, is_exploratory = (
        ply < trajectory.scripted_plies[0],
        is_random_opening or rng.random() < epsilon,
    )
    if is_scripted:
        move = trajectory.moves[ply] % len(root_values)
    elif is_exploratory and rng.random() < UNIFORM_EXPLORATION_PROBABILITY:
        move = int(rng.random() * len(root_values))
        while network.geometry.get_target_cell(network.cells, move) < 0:
            move = int(rng.random() * len(root_values))
    else:
        move = select_noisy_argmax(root_values, 1e9 if is_exploratory else SELECTION_NOISE, rng)
    trajectory.moves[ply] = cell = network.geometry.get_target_cell(network.cells, move)
    trajectory.search_values[ply] = math.tanh(root_values[best_move])
    trajectory.is_non_greedy[ply] = (is_scripted or is_exploratory) and root_values[
        move
    ] < root_values[best_move]
    trajectory.length[0] = ply + 1
    search.apply_action(move)
    return cell
