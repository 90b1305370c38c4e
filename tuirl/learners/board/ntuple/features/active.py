"""Extraction of the sparse feature vector x(s): a position's active weights and their counts."""

from tuirl.environments.board.k_in_a_row import EMPTY
from tuirl.jit.decorators import jitable
from tuirl.learners.board.ntuple.network import Network

COUNT_STEP_SCALE, CELL_STEP_SCALE, STAGE_STEP_SCALE = 0.3, 0.05, 0.03
"""The initial step sizes of these tables' weights, for an error of 1 and an alpha of 1."""


@jitable
def extract_features(network: Network, player_index: int) -> int:
    """Fill `network.features` for the last evaluated position, and return the feature count.

    Empty patterns are skipped and keep zero weights; otherwise all threads would contend for them.
    """
    tuple_index, cell_threats, features, feature_count = (
        network.tuple_index,
        network.cell_threats,
        network.features,
        0,
    )
    for index in range(len(network.weight_indices)):
        if network.weight_indices[index] != tuple_index.empty_indices[index]:
            feature, feature_count = features[feature_count], feature_count + 1
            feature.weight_index = (
                player_index * tuple_index.weight_count + network.weight_indices[index]
            )
            feature.value, feature.step_scale = 1.0, tuple_index.step_scales[index]
    for index in range(len(cell_threats.threat_counts.weight_indices)):
        feature, feature_count = features[feature_count], feature_count + 1
        feature.weight_index, feature.value, feature.step_scale = (
            cell_threats.threat_counts.weight_indices[index],
            1.0,
            COUNT_STEP_SCALE,
        )

    first_cell_feature, min_active_type, stage = (
        feature_count,
        cell_threats.patterns.min_active_type,
        cell_threats.count_cache[0].stage,
    )
    for cell in range(len(network.cells)):
        cell_state = cell_threats.cell_states[cell]
        if (
            network.cells[cell] != EMPTY
            or max(cell_state.player_type, cell_state.opponent_type) < min_active_type
        ):
            continue
        player_weight_index, opponent_weight_index, joint_weight_index = (
            cell_threats.get_cell_weight_indices(
                cell, player_index, cell_state.player_type, cell_state.opponent_type
            )
        )
        player_stage_index, opponent_stage_index = cell_threats.get_stage_weight_indices(
            player_index, stage, cell_state.player_type, cell_state.opponent_type
        )
        if cell_state.player_type >= min_active_type:
            feature_count = increment_feature(
                network, player_weight_index, CELL_STEP_SCALE, feature_count
            )
            feature_count = increment_feature(
                network, player_stage_index, STAGE_STEP_SCALE, feature_count
            )
        if cell_state.opponent_type >= min_active_type:
            feature_count = increment_feature(
                network, opponent_weight_index, CELL_STEP_SCALE, feature_count
            )
            feature_count = increment_feature(
                network, opponent_stage_index, STAGE_STEP_SCALE, feature_count
            )
        if min(cell_state.player_type, cell_state.opponent_type) >= min_active_type:
            feature_count = increment_feature(
                network, joint_weight_index, CELL_STEP_SCALE, feature_count
            )
    for index in range(first_cell_feature, feature_count):
        network.feature_slots[features[index].weight_index - 2 * tuple_index.weight_count] = 0
    return feature_count


@jitable
def increment_feature(
    network: Network, weight_index: int, step_scale: float, feature_count: int
) -> int:
    """Increment the feature of `weight_index`, appending it if absent. Return the feature count."""
    slot_index = weight_index - 2 * network.tuple_index.weight_count
    if not network.feature_slots[slot_index]:
        feature, feature_count = network.features[feature_count], feature_count + 1
        feature.weight_index, feature.value, feature.step_scale = weight_index, 0.0, step_scale
        network.feature_slots[slot_index] = feature_count
    network.features[network.feature_slots[slot_index] - 1].value += 1
    return feature_count
