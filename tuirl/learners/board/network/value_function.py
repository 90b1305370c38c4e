"""The network as a `ValueFunction`: it evaluates the position after each legal move."""

from typing import NamedTuple

from tuirl.array_types import Array, Floats, Ints
from tuirl.environments.board.game import DRAW, UNDECIDED
from tuirl.jit.decorators import jitable
from tuirl.jit.vectors import (
    LANE_COUNT,
    broadcast,
    create_aligned_array,
    load_vector,
    select_where_positive,
    store_vector,
    sum_lanes,
)
from tuirl.learners.board.network.layers import OUTPUT_OFFSET, Network, round_weights
from tuirl.learners.board.network.position import Position
from tuirl.learners.board.search.value_function import MASKED_LOGIT, MAX_LOGIT, WIN_LOGIT


class NetworkValueFunction(NamedTuple):
    network: Network
    position: Position
    actions: Ints
    """A buffer for the legal actions."""
    current_ply: Ints
    """The number of moves in `position`, as a one-element array."""
    max_game_length: int
    depth_cost_per_logit: float

    @property
    def action_count(self) -> int:
        return len(self.actions)

    @jitable
    def reset(self) -> None:
        self.position.reset()
        self.network.reset_accumulators()
        self.current_ply[0] = 0

    @jitable
    def apply_action(self, ply: int, action: int) -> None:
        self.position.apply_action(ply, action)
        self.current_ply[0] = ply + 1

    @jitable
    def undo_action(self, ply: int) -> None:
        self.position.undo_action(ply)
        self.current_ply[0] = ply

    @jitable
    def get_hash(self, ply: int) -> int:
        return self.position.get_hash(ply)

    @jitable
    def is_last_ply(self, ply: int) -> bool:
        return ply + 1 == self.max_game_length

    @jitable
    def find_immediate_win(self, ply: int) -> int:
        is_over = self.position.get_result(ply) != UNDECIDED
        return -1 if is_over else self.position.find_winning_move(ply & 1)

    @jitable
    def find_forced_move(self, ply: int) -> int:
        is_over = self.position.get_result(ply) != UNDECIDED
        return -1 if is_over else self.position.find_winning_move(1 - (ply & 1))

    @jitable
    def evaluate_moves(self, ply: int, logits: Floats, prior_margin: float) -> float:
        network, position, player_index = self.network, self.position, ply & 1
        for action in range(len(logits)):
            logits[action] = MASKED_LOGIT
        if position.get_result(ply) != UNDECIDED:
            return -convert_result_to_logit(position.get_result(ply), ply - 1)
        self.compute_activations(ply, player_index)
        network.rebase(player_index)
        max_logit = MASKED_LOGIT
        for index in range(position.list_actions(ply, prior_margin, self.actions)):
            position.apply_action(ply, self.actions[index])
            result = position.get_result(ply + 1)
            if result == UNDECIDED:
                hidden = network.compute_hidden(self.compute_activations(ply + 1, player_index))
                logit = min(max(network.compute_logit(hidden), -MAX_LOGIT), MAX_LOGIT)
            else:
                logit = convert_result_to_logit(result, ply)
            position.undo_action(ply)
            logits[self.actions[index]] = logit
            max_logit = max(max_logit, logit)
        return max_logit

    @jitable
    def compute_activations(self, ply: int, player_index: int) -> int:
        """Run the first layer on the current position, and return the number of active units."""
        self.position.write_features(ply, player_index, self.network.features)
        added_count, removed_count = self.network.list_changed_rows(player_index)
        return self.network.sum_rows(player_index, added_count, removed_count)

    @jitable
    def apply_policy(self, ply: int, logits: Floats) -> None:
        pass

    @jitable
    def evaluate_position(self, player_index: int) -> float:
        active_count = self.compute_activations(self.current_ply[0], player_index)
        return self.network.compute_logit(self.network.compute_hidden(active_count))

    @jitable
    def update(self, player_index: int, error: float, step_size: float) -> None:
        """Move the position's logit by about `step_size * error`, through its table rows alone."""
        network = self.network
        network.reset_accumulators()
        row_count = network.list_changed_rows(player_index)[0]
        active_count = network.sum_rows(player_index, row_count, 0)
        hidden_gradient = select_where_positive(
            network.compute_hidden(active_count), load_vector(network.parameters, OUTPUT_OFFSET)
        )
        unit_gradients, squared_norm = network.activations, 1e-6
        for unit in range(network.get_block_count() * LANE_COUNT):
            weights = load_vector(network.parameters, network.get_dense_offset(unit))
            gradient = sum_lanes(hidden_gradient * weights) if unit_gradients[unit] > 0 else 0.0
            unit_gradients[unit] = gradient
            squared_norm += row_count * gradient**2
        scale = broadcast(step_size * error / max(squared_norm, 1.0))
        for block in range(network.get_block_count()):
            step = scale * load_vector(unit_gradients, block * LANE_COUNT)
            for index in range(row_count):
                offset = network.get_block_offset(block) + network.added_rows[index]
                weights = round_weights(load_vector(network.parameters, offset) + step)
                store_vector(network.parameters, offset, weights)

    def copy_parameters(self) -> Array:
        parameters = create_aligned_array(len(self.network.parameters))
        parameters[...] = self.network.parameters
        return parameters

    def load_parameters(self, parameters: Array) -> None:
        self.network.parameters[...] = parameters


@jitable
def convert_result_to_logit(result: float, ply: int) -> float:
    """Return the exact logit of the move after `ply` moves, which ends the game with `result`."""
    return 2 * (result - DRAW) * (WIN_LOGIT - ply)
