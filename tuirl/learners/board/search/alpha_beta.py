"""Alpha-beta search over a `ValueFunction`, used for both training and play.

Depth is fractional. A ply costs little where only one move has a high logit, and more for a
move with a low logit, so forcing lines are extended without hand-written tactics. This follows
Tsuruoka et al.'s realization probability search (2002).

The stack is explicit, so a search can be suspended after any number of nodes and resumed. The
record types below hold its frames, its transposition table and its options. In training, the search
updates the value function at each node; in play, `run_iterative_deepening` repeats it at increasing
depths.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from tuirl.array_types import Array, Floats, Ints
from tuirl.jit.decorators import jitable, kernel
from tuirl.learners.board.search.value_function import (
    MASKED_LOGIT,
    MAX_LOGIT,
    WIN_LOGIT,
    ValueFunction,
)

NEW, OPEN, DONE = range(3)
NO_MOVE_INDEX = -1

FRAME_DTYPE = np.dtype(
    (
        np.record,
        [
            ("key", np.int64),  # The position's hash.
            ("stage", np.int64),
            ("depth", float),
            ("child_depth", float),  # The remaining depth after the most probable move.
            ("alpha", float),
            ("beta", float),
            ("max_logit", float),  # The maximum static move logit.
            ("best_value", float),
            ("best_move", np.int64),
            ("move", np.int64),  # The move being searched.
        ],
    )
)
TRANSPOSITION_DTYPE = np.dtype(
    (
        np.record,
        [
            ("key", np.int64),
            ("move", np.int64),
            ("depth", float),
            ("lower_bound", float),
            ("upper_bound", float),
        ],
    )
)
SEARCH_STATE_DTYPE = np.dtype(
    (
        np.record,
        [
            ("root_ply", np.int64),
            ("ply", np.int64),
            ("root_margin", float),  # Root moves further below the best get only a bound.
            ("should_prune_forced", np.bool_),  # Whether forced positions skip move evaluation.
            # Whether the root result is a policy training target.
            ("is_policy_target", np.bool_),
            ("should_evaluate_all", np.bool_),  # Whether prior pruning is disabled at the root.
        ],
    ),
    align=True,
)


PLY_COST = 0.3
"""The minimum depth that a move consumes, even if forced."""
MAX_ALTERNATIVE_COST = 6.0
"""Moves with at least this additional cost are excluded from the effective branching factor."""
BASE_PRIOR_MARGIN, PRIOR_MARGIN_PER_DEPTH = 3.0, 0.3
"""Moves whose prior is further below the best are pruned. The margin grows with depth."""
MAX_DEPTH = 1000.0
DISCOUNT = 0.995
"""The discount per ply, which favours early wins and late losses."""


class Search[V: ValueFunction](NamedTuple):
    value_function: V
    frames: Array
    """The search stack, with one frame per ply of the game."""
    logits: Floats
    """By ply, the logit of each move that has not been searched yet."""
    root_values: Floats
    """The latest value of each root move."""
    completed_root_values: Floats
    """`root_values` after the last complete iteration; a partial one overrates unsearched moves."""
    transpositions: Array
    """The transposition table. Its length is a power of two, or 0 to disable it."""
    state: Array
    """One record, stored in an array so that compiled code can modify it."""

    @jitable
    def reset(self) -> None:
        self.value_function.reset()
        self.state[0].ply = 0
        self.frames[0].key = self.value_function.get_hash(0)

    @jitable
    def apply_action(self, action: int) -> None:
        ply = self.state[0].ply
        self.value_function.apply_action(ply, action)
        self.frames[ply + 1].key = self.value_function.get_hash(ply + 1)
        self.state[0].ply = ply + 1

    @jitable
    def undo_action(self) -> None:
        ply = self.state[0].ply - 1
        self.value_function.undo_action(ply)
        self.state[0].ply = ply

    @jitable
    def start_search(self, depth: float, root_margin: float, should_evaluate_all: bool) -> None:
        """Start a search of `depth` with the current position as the root."""
        state = self.state[0]
        state.root_ply, state.root_margin, state.should_evaluate_all = (
            state.ply,
            root_margin,
            should_evaluate_all,
        )
        self.initialize_frame(state.ply, depth, -math.inf, math.inf)
        for move in range(len(self.root_values)):
            self.root_values[move] = MASKED_LOGIT

    @jitable
    def initialize_frame(self, ply: int, depth: float, alpha: float, beta: float) -> None:
        frame = self.frames[ply]
        frame.stage, frame.depth, frame.alpha, frame.beta = NEW, depth, alpha, beta

    @jitable
    def search_nodes(self, node_budget: int, step_size: float) -> int:
        """Search at most `node_budget` nodes. Return the unused budget, or -1 if unfinished.

        If `step_size` is positive, the weights are updated at every node below the root.
        """
        while True:
            ply = self.state[0].ply
            frame = self.frames[ply]
            if frame.stage == NEW:
                if node_budget == 0:
                    return -1
                node_budget -= 1
                self.expand_node(ply)
            if frame.stage == OPEN and self.descend_to_child(ply):
                continue
            self.store_transposition(frame)
            if ply == self.state[0].root_ply:
                return node_budget
            if step_size > 0:
                self.update_node_value(ply, step_size)
            self.undo_action()
            self.back_up_value(ply - 1)

    @jitable
    def expand_node(self, ply: int) -> None:
        """Evaluate the moves of the node at `ply`, and mark it OPEN if depth remains to search
        them.
        """
        frame, logits, state = self.frames[ply], self.logits[ply], self.state[0]
        is_root = ply == state.root_ply
        frame.stage, frame.move, frame.best_move = DONE, NO_MOVE_INDEX, NO_MOVE_INDEX
        if self.probe_transposition(frame) and not is_root:
            return
        if (
            (state.should_prune_forced or state.is_policy_target)
            and not is_root
            and self.expand_forced_node(ply)
        ):
            return
        prior_margin = (
            math.inf if is_root and state.should_evaluate_all else self.get_prior_margin(ply)
        )
        frame.best_value = frame.max_logit = self.value_function.evaluate_moves(
            ply, logits, prior_margin
        )
        # Skip the policy at a root that produces its training target, to avoid self-reinforcement.
        if not state.is_policy_target if is_root else frame.depth > PLY_COST:
            self.value_function.apply_policy(ply, logits)
        if is_root:
            for move in range(len(logits)):
                if self.root_values[move] == MASKED_LOGIT:
                    self.root_values[move] = logits[move]
        if (
            frame.max_logit > MAX_LOGIT
            or self.value_function.is_last_ply(ply)
            or frame.depth <= PLY_COST
        ):
            return
        branching_factor = 0.0
        for move in range(len(logits)):
            cost = self.value_function.depth_cost_per_logit * (frame.max_logit - logits[move])
            if cost < MAX_ALTERNATIVE_COST:
                branching_factor += math.exp(-cost)
        if branching_factor == 0:  # The position is terminal.
            return
        frame.child_depth = frame.depth - PLY_COST - math.log(branching_factor)
        if frame.child_depth > 0:
            frame.stage, frame.best_value = OPEN, MASKED_LOGIT

    @jitable
    def get_prior_margin(self, ply: int) -> float:
        return float(BASE_PRIOR_MARGIN + PRIOR_MARGIN_PER_DEPTH * self.frames[ply].depth)

    @jitable
    def expand_forced_node(self, ply: int) -> bool:
        """Expand only an immediate win or forced move at `ply`, and return whether there was one.

        Searches that train the value weights skip this, because the weights must learn these
        tactics.
        """
        frame, logits = self.frames[ply], self.logits[ply]
        if self.value_function.find_immediate_win(ply) >= 0:
            frame.best_value = WIN_LOGIT - ply
            return True
        forced_move = self.value_function.find_forced_move(ply)
        if forced_move < 0 or self.value_function.is_last_ply(ply):
            return False
        for move in range(len(logits)):
            logits[move] = 0.0 if move == forced_move else MASKED_LOGIT
        frame.stage, frame.max_logit, frame.best_value = OPEN, 0.0, MASKED_LOGIT
        frame.child_depth = max(frame.depth - PLY_COST, PLY_COST / 2)
        return True

    @jitable
    def descend_to_child(self, ply: int) -> bool:
        """Apply the pending or best unsearched move at `ply`.

        Return False if none needs searching.
        """
        frame, logits = self.frames[ply], self.logits[ply]
        if frame.best_value >= frame.beta or frame.best_value > MAX_LOGIT:
            return False
        depth, lower_bound = frame.child_depth, max(frame.alpha, frame.best_value)
        if frame.move == NO_MOVE_INDEX or logits[frame.move] == MASKED_LOGIT:
            move = 0
            for candidate_move in range(len(logits)):
                if logits[candidate_move] > logits[move]:
                    move = candidate_move
            reduced_depth = depth - self.value_function.depth_cost_per_logit * (
                frame.max_logit - logits[move]
            )
            if reduced_depth <= 0 and logits[move] <= lower_bound:
                frame.best_value = max(frame.best_value, logits[move])
                return False
            frame.move = move
            if reduced_depth > 0 and frame.best_move != NO_MOVE_INDEX:
                depth = reduced_depth
        if ply == self.state[0].root_ply:
            lower_bound -= self.state[0].root_margin
        self.initialize_frame(ply + 1, depth, -frame.beta, -lower_bound)
        self.apply_action(frame.move)
        return True

    @jitable
    def back_up_value(self, ply: int) -> None:
        frame, child_frame = self.frames[ply], self.frames[ply + 1]
        value = -child_frame.best_value
        if value > max(frame.alpha, frame.best_value) and child_frame.depth < frame.child_depth:
            # A reduced search raised the bound: re-search the move at full depth.
            return
        if ply == self.state[0].root_ply:
            self.root_values[frame.move] = value
        if value > frame.best_value:
            frame.best_value, frame.best_move = value, frame.move
        self.logits[ply, frame.move] = MASKED_LOGIT

    @jitable
    def store_transposition(self, frame: Any) -> None:
        if len(self.transpositions) and frame.best_move != NO_MOVE_INDEX:
            entry = self.transpositions[frame.key & (len(self.transpositions) - 1)]
            entry.key, entry.move, entry.depth = frame.key, frame.best_move, frame.depth
            entry.lower_bound = frame.best_value if frame.best_value > frame.alpha else -math.inf
            entry.upper_bound = frame.best_value if frame.best_value < frame.beta else math.inf

    @jitable
    def probe_transposition(self, frame: Any) -> bool:
        """Load the stored best move into `frame`, and return whether the stored bounds cause a
        cutoff.
        """
        if len(self.transpositions) == 0:
            return False
        entry = self.transpositions[frame.key & (len(self.transpositions) - 1)]
        if entry.key != frame.key:
            return False
        frame.move = entry.move
        if (
            entry.depth < frame.depth
            and entry.lower_bound <= MAX_LOGIT
            and entry.upper_bound >= -MAX_LOGIT
        ):
            return False
        frame.best_value = (
            entry.lower_bound if entry.lower_bound >= frame.beta else entry.upper_bound
        )
        return bool(
            entry.lower_bound >= frame.beta
            or entry.upper_bound <= frame.alpha
            or entry.lower_bound == entry.upper_bound
        )

    @jitable
    def update_node_value(self, ply: int, step_size: float) -> None:
        """Update the value at `ply` toward its search result: TreeStrap (Veness et al., 2009)."""
        frame, last_player = self.frames[ply], (ply - 1) % 2
        error = -DISCOUNT * math.tanh(frame.best_value) - math.tanh(
            self.value_function.evaluate_position(last_player)
        )
        # A cutoff yields only a bound, so update only if the value violates it.
        is_bound_violated = (
            frame.best_value < frame.beta if error > 0 else frame.best_value > frame.alpha
        )
        if is_bound_violated or frame.stage == DONE:
            self.value_function.update(last_player, error, step_size)


def create_search[V: ValueFunction](
    value_function: V, transposition_count: int = 0, *, should_prune_forced: bool = False
) -> Search[V]:
    action_count, max_length = value_function.action_count, value_function.max_game_length
    state = np.zeros(1, SEARCH_STATE_DTYPE)
    state["should_prune_forced"] = should_prune_forced
    return Search(
        value_function,
        np.zeros(max_length + 1, FRAME_DTYPE),
        np.zeros((max_length + 1, action_count)),
        np.zeros(action_count),
        np.zeros(action_count),
        np.zeros(transposition_count, TRANSPOSITION_DTYPE),
        state,
    )


@kernel
def run_iterative_deepening(
    search: Search[Any], moves: Ints, node_budget: int, root_margin: float, should_restart: bool
) -> bool:
    """Search after `moves` for `node_budget` nodes.

    Return whether the search is complete.
    """
    if should_restart:
        search.reset()
        for ply in range(len(moves)):
            search.apply_action(moves[ply])
        search.start_search(0.0, root_margin, True)
    root = search.frames[len(moves)]
    while True:
        node_budget = search.search_nodes(node_budget, 0.0)
        if node_budget < 0:
            return False
        for move in range(len(search.root_values)):
            search.completed_root_values[move] = search.root_values[move]
        if abs(root.best_value) > MAX_LOGIT or root.depth > MAX_DEPTH:
            return True
        search.initialize_frame(len(moves), root.depth * 1.05 + 0.5, -math.inf, math.inf)
