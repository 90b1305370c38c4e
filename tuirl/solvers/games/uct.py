"""UCT with uniformly random playouts (Kocsis and Szepesvári, 2006), for any `Game`.

Each playout descends by UCB1, adds one node to the tree and finishes the game at random. Values run
from -1 to 1. The chosen action is the most visited one. Learners are rated against this baseline,
so it shares no code with them.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import SFC64, Generator

from tuirl.array_types import Array, Ints
from tuirl.environments.board.game import UNDECIDED, Game
from tuirl.jit.decorators import jitable, kernel
from tuirl.jit.random_stream import create_inline_rng

EXPLORATION = 2.0
"""c in the bonus c·sqrt(ln N / n), where N and n are the visit counts of a node and its child."""
MAX_PLAYOUTS = 10_000_000
"""The tree of this many playouts takes about 1 GB."""
PLAYOUTS_PER_CALL = 10_000
"""The kernel returns after this many playouts, so that Python can handle signals."""
ROOT = 0
NODE_FIELDS = ("action", "visit_count", "value_sum", "first_child", "child_count")
NODE_DTYPE = np.dtype((np.record, [(name, np.int32) for name in NODE_FIELDS]))
"""`value_sum` is for the player who takes `action`. A node's children are contiguous; one with no
visits is an untried action.
"""


class UctSearch(NamedTuple):
    rules: Game
    has_fast_listing: bool
    """Whether `rules` overrides `list_legal_actions`."""
    rng: Generator
    nodes: Array
    node_count: Ints
    """One element: the number of `nodes` in use, which is 0 between searches."""
    state: Ints
    path: Ints
    """By depth, the index of the node that the current playout visits."""
    legal_actions: Ints
    shuffled_actions: Ints
    """A permutation of all actions."""

    @jitable
    def sample_legal_action(self, player: int) -> int:
        """Return a uniformly random legal action of `player` in `state`."""
        if self.has_fast_listing:
            count = self.rules.list_legal_actions(self.state, player, self.legal_actions)
            return int(self.legal_actions[np.uint32(self.rng.random() * count)])
        # The first legal action in a random order is uniform, and needs fewer calls of `is_legal`.
        actions, action = self.shuffled_actions, 0
        for index in range(len(actions)):
            swap_index = index + int(self.rng.random() * (len(actions) - index))
            action = actions[swap_index]
            actions[swap_index], actions[index] = actions[index], action
            if self.rules.is_legal(self.state, player, action):
                break
        return int(action)

    @jitable
    def load_state(self, state: Ints) -> None:
        for index in range(len(state)):
            self.state[index] = state[index]

    @jitable
    def append_node(self, action: int) -> None:
        node = self.nodes[self.node_count[0]]
        node.action, node.visit_count, node.value_sum, node.child_count = action, 0, 0, 0
        self.node_count[0] += 1

    @jitable
    def append_children(self, node_index: int, player: int) -> None:
        """Give a node one untried child for each legal action in `state`, in random order."""
        node, actions = self.nodes[node_index], self.legal_actions
        count = self.rules.list_legal_actions(self.state, player, actions)
        node.first_child, node.child_count = self.node_count[0], count
        for remaining_count in range(count, 0, -1):
            index = int(self.rng.random() * remaining_count)
            self.append_node(actions[index])
            actions[index] = actions[remaining_count - 1]

    @jitable
    def select_child(self, node_index: int) -> int:
        """Return the first untried child, or else the one with the highest confidence bound."""
        node = self.nodes[node_index]
        bonus_scale = EXPLORATION * math.sqrt(math.log(max(node.visit_count, 1)))
        best_index, best_bound = 0, -math.inf
        for child_index in range(node.first_child, node.first_child + node.child_count):
            child = self.nodes[np.uint32(child_index)]
            if not child.visit_count:
                return child_index
            bound = (
                child.value_sum + bonus_scale * math.sqrt(child.visit_count)
            ) / child.visit_count
            if bound > best_bound:
                best_index, best_bound = child_index, bound
        return best_index

    @jitable
    def run_playout(self, player: int) -> None:
        """Run one iteration from the root, whose position is `state` with `player` to move."""
        root_player, result, node_index, depth = player, UNDECIDED, ROOT, 0
        while result == UNDECIDED and (depth == 0 or self.nodes[node_index].visit_count):
            if not self.nodes[node_index].child_count:
                self.append_children(node_index, player)
            node_index = self.select_child(node_index)
            self.path[depth] = node_index
            self.rules.apply_action(self.state, player, int(self.nodes[node_index].action))
            result = self.rules.get_result(self.state, player)
            player, depth = 1 - player, depth + 1
        while result == UNDECIDED:
            self.rules.apply_action(self.state, player, self.sample_legal_action(player))
            result = self.rules.get_result(self.state, player)
            player = 1 - player
        value = int(2 * result - 1) * (-1 if player == root_player else 1)
        self.nodes[ROOT].visit_count += 1
        for index in range(depth):
            node = self.nodes[self.path[index]]
            node.visit_count += 1
            node.value_sum += value
            value = -value

    @jitable
    def find_best_action(self) -> int:
        """Return the root's most visited action, breaking ties by value."""
        root = self.nodes[ROOT]
        best = self.nodes[root.first_child]
        for child_index in range(root.first_child + 1, root.first_child + root.child_count):
            child = self.nodes[child_index]
            if (child.visit_count, child.value_sum) > (best.visit_count, best.value_sum):
                best = child
        return int(best.action)


@kernel
def run_searches(
    search: UctSearch, states: Ints, player: int, playout_count: int, actions: Ints
) -> int:
    """Write an action for each of `states` to `actions`, and return the number written.

    This returns early after PLAYOUTS_PER_CALL playouts, or if `search.nodes` is full. A call with
    the remaining states resumes the search.
    """
    root, call_playout_count = search.nodes[ROOT], 0
    max_node_count = len(search.nodes) - len(search.legal_actions)
    for index in range(len(states)):
        if not search.node_count[0]:
            search.load_state(states[index])
            search.append_node(0)
            search.append_children(ROOT, player)
        while root.visit_count < playout_count and root.child_count > 1:
            if call_playout_count == PLAYOUTS_PER_CALL or search.node_count[0] > max_node_count:
                return index
            search.load_state(states[index])
            search.run_playout(player)
            call_playout_count += 1
        actions[index], search.node_count[0] = search.find_best_action(), 0
    return len(states)


def create_search(rules: Game, rng: Generator) -> UctSearch:

    return UctSearch(
        rules,
        type(rules).list_legal_actions is not Game.list_legal_actions,
        rng,
        np.empty(8 * rules.action_count, NODE_DTYPE),
        np.zeros(1, np.int64),
        rules.create_initial_state(),
        np.zeros(rules.max_length, np.int64),
        np.zeros(rules.action_count, np.int64),
        np.arange(rules.action_count),
    )


def choose_uct_actions(
    rules: Game, states: Ints, player: int, playout_count: int, rng: Generator
) -> Ints:
    """Return an action of `player` for each of the non-terminal `states`.

    If `playout_count` is 0, the actions are uniformly random.
    """
    search_rng = Generator(SFC64(rng.integers(2**63)))
    search = create_search(rules, create_inline_rng(search_rng))
    states = np.ascontiguousarray(states, np.int64)
    actions, finished_count = np.zeros(len(states), np.int64), 0
    while finished_count < len(states):
        if search.node_count[0] + rules.action_count > len(search.nodes):
            search.nodes.resize(2 * len(search.nodes), refcheck=False)
        finished_count += run_searches(compiled=True)(
            search, states[finished_count:], player, playout_count, actions[finished_count:]
        )
    return actions
