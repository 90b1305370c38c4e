"""The n-tuple network as a `ValueFunction`: it maps moves to cells and hashes positions."""

from functools import cache
from typing import NamedTuple

import numpy as np

from tuirl.array_types import Array, Floats, Ints
from tuirl.jit.decorators import jitable
from tuirl.learners.board.ntuple.network import Network
from tuirl.learners.board.ntuple.update import update_weights


class NTupleValueFunction(NamedTuple):
    network: Network
    played_cells: Ints
    """By ply, the cell that was filled."""
    hashes: Ints
    """By ply, the Zobrist hash of the position."""
    zobrist_keys: Ints
    """Indexed by player and cell."""
    depth_cost_per_logit: float = 2.0

    @property
    def action_count(self) -> int:
        geometry = self.network.geometry
        return geometry.width if geometry.has_gravity else len(self.played_cells)

    @property
    def max_game_length(self) -> int:
        return len(self.played_cells)

    @jitable
    def reset(self) -> None:
        self.network.clear()

    @jitable
    def apply_action(self, ply: int, action: int) -> None:
        cell = self.network.geometry.get_target_cell(self.network.cells, action)
        self.network.place_piece(cell, ply % 2)
        self.played_cells[ply] = cell
        self.hashes[ply + 1] = self.hashes[ply] ^ self.zobrist_keys[ply % 2, cell]

    @jitable
    def undo_action(self, ply: int) -> None:
        self.network.remove_piece(self.played_cells[ply], ply % 2)

    @jitable
    def get_hash(self, ply: int) -> int:
        return int(self.hashes[ply])

    @jitable
    def is_last_ply(self, ply: int) -> bool:
        return ply + 1 == len(self.played_cells)

    @jitable
    def find_immediate_win(self, ply: int) -> int:
        return self.network.find_winning_move(ply % 2)

    @jitable
    def find_forced_move(self, ply: int) -> int:
        return self.network.find_winning_move(1 - ply % 2)

    @jitable
    def evaluate_moves(self, ply: int, logits: Floats, prior_margin: float) -> float:
        return self.network.evaluate_moves(ply, logits, prior_margin)

    @jitable
    def apply_policy(self, ply: int, logits: Floats) -> None:
        network = self.network
        network.policy.rerank_moves(network.cell_threats, network.cells, ply % 2, logits)

    @jitable
    def evaluate_position(self, player_index: int) -> float:
        return self.network.evaluate_position(player_index)

    @jitable
    def update(self, player_index: int, error: float, step_size: float) -> None:
        update_weights(self.network, player_index, error, step_size)

    def copy_parameters(self) -> Array:
        return self.network.weights.copy()

    def load_parameters(self, parameters: Array) -> None:
        self.network.weights[...] = parameters


def create_value_function(network: Network) -> NTupleValueFunction:
    cell_count = len(network.cells)
    return NTupleValueFunction(
        network,
        np.zeros(cell_count, np.int64),
        np.zeros(cell_count + 1, np.int64),
        generate_zobrist_keys(cell_count),
    )


@cache
def generate_zobrist_keys(cell_count: int) -> Ints:
    return np.random.SFC64(0).random_raw((2, cell_count)).view(np.int64)
