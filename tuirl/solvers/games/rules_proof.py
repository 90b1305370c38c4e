"""A compiled, depth-limited AND/OR search that decides forced wins from any game's rules."""

from typing import NamedTuple

import numpy as np

from tuirl.array_types import Ints
from tuirl.environments.board.game import LOSS, UNDECIDED, WIN, Game
from tuirl.environments.board.two_player import TwoPlayerGame
from tuirl.jit.decorators import jitable, kernel

DISPROVED, PROVED, UNKNOWN = 0, 1, -1
TABLE_SIZE = 2**14
HASH_MULTIPLIER, HASH_MODULUS = 1_000_003, 2**31 - 1
ROLE, MIN_PROVED_LENGTH, MAX_DISPROVED_LENGTH, BEST_ACTION, STATE = range(5)
"""The columns of the transposition table. It holds whole states, so a match is exact."""
UNBOUNDED_LENGTH = 1_000_000


class RulesProofSearch(NamedTuple):
    """The state of the search, with a row of each stack for each ply from the root.

    A `length` is the number of moves that the attacker has left. A `role` identifies the player to
    move and the attacker, and is never 0.
    """

    rules: Game
    states: Ints
    actions: Ints
    remaining_counts: Ints
    """The number of leading `actions` that are still to be searched, from last to first."""
    table: Ints

    @jitable
    def find_entry(self, ply: int, role: int) -> int:
        """Return the table row of the state at `ply`, replacing any other state in that row."""
        state, key = self.states[ply], role
        for index in range(len(state)):
            key = (key * HASH_MULTIPLIER + int(state[index])) % HASH_MODULUS
        row = key % TABLE_SIZE
        entry = self.table[row]
        is_match = entry[ROLE] == role
        for index in range(len(state)):
            is_match = is_match and entry[STATE + index] == state[index]
            entry[STATE + index] = state[index]
        if not is_match:
            entry[ROLE], entry[BEST_ACTION] = role, -1
            entry[MIN_PROVED_LENGTH], entry[MAX_DISPROVED_LENGTH] = UNBOUNDED_LENGTH, -1
        return row

    @jitable
    def expand_node(self, ply: int, player: int, attacker: int, length: int) -> int:
        """Return the known result at `ply`, or list its actions and return UNKNOWN."""
        if player == attacker and length == 0:
            return DISPROVED
        entry = self.table[self.find_entry(ply, 1 + player + 2 * attacker)]
        if length >= entry[MIN_PROVED_LENGTH]:
            return PROVED
        if length <= entry[MAX_DISPROVED_LENGTH]:
            return DISPROVED
        actions = self.actions[ply]
        count = self.rules.list_legal_actions(self.states[ply], player, actions)
        self.remaining_counts[ply] = count
        for index in range(count):  # The action that decided a shallower search goes first.
            if actions[index] == entry[BEST_ACTION]:
                actions[index], actions[count - 1] = actions[count - 1], actions[index]
        return UNKNOWN

    @jitable
    def store_result(self, ply: int, role: int, length: int, result: int) -> None:
        entry = self.table[self.find_entry(ply, role)]
        entry[MIN_PROVED_LENGTH if result == PROVED else MAX_DISPROVED_LENGTH] = length
        entry[BEST_ACTION] = self.actions[ply, self.remaining_counts[ply]]


@kernel
def decide_forced_win(
    search: RulesProofSearch, player: int, attacker: int, length: int, node_limit: int
) -> tuple[int, int]:
    """Return whether `attacker` wins from `search.states[0]`, and the number of nodes searched.

    `player` is to move. The result is UNKNOWN if it needs more than `node_limit` nodes.
    """
    ply, node_count, states = 0, 0, search.states
    result = search.expand_node(0, player, attacker, length)
    if result != UNKNOWN:
        return result, node_count
    while True:  # `result` is that of the latest child of the node at `ply`, if it has had one.
        cutoff_result = PROVED if player == attacker else DISPROVED
        if result == cutoff_result or search.remaining_counts[ply] == 0:
            search.store_result(ply, 1 + player + 2 * attacker, length, result)
            if ply == 0:
                return result, node_count
            ply, player = ply - 1, 1 - player
            length += int(player == attacker)
            continue
        if node_count >= node_limit:
            return UNKNOWN, node_count
        node_count += 1
        search.remaining_counts[ply] -= 1
        for index in range(states.shape[1]):
            states[ply + 1, index] = states[ply, index]
        action = search.actions[ply, search.remaining_counts[ply]]
        search.rules.apply_action(states[ply + 1], player, action)
        score = search.rules.get_result(states[ply + 1], player)
        if score != UNDECIDED:
            result = PROVED if score == (WIN if player == attacker else LOSS) else DISPROVED
            continue
        child_length = length - int(player == attacker)
        if ply + 2 == len(states):  # The rules exceed their `max_length`.
            return UNKNOWN, node_count
        result = search.expand_node(ply + 1, 1 - player, attacker, child_length)
        if result == UNKNOWN:
            ply, player, length = ply + 1, 1 - player, child_length


def create_search(environment: TwoPlayerGame) -> RulesProofSearch:
    ply_count, state_size = environment.max_game_length + 2, len(environment.initial_state)
    return RulesProofSearch(
        environment.rules,
        np.zeros((ply_count, state_size), np.int64),
        np.zeros((ply_count, environment.action_count), np.int64),
        np.zeros(ply_count, np.int64),
        np.zeros((TABLE_SIZE, STATE + state_size), np.int64),
    )
