"""Data structures of prioritized sweeping: a priority queue and predecessor lists."""

from typing import NamedTuple

from tuirl.array_types import Floats, Ints
from tuirl.jit.decorators import jitable
from tuirl.learners.tabular.values import INDEX_MASK

END_OF_LIST = -1


class PriorityQueue(NamedTuple):
    """A priority queue implemented as a tournament tree.

    The second half of `tree` holds the item priorities; node n holds the maximum of nodes 2n and 2n
    + 1.
    """

    tree: Floats

    @jitable
    def increase_priority(self, item: int, increment: float) -> None:
        node = (len(self.tree) // 2 + item) & INDEX_MASK
        priority = self.tree[node] + increment
        while node > 0 and self.tree[node] < priority:
            self.tree[node] = priority
            node //= 2

    @jitable
    def remove_item(self, item: int) -> None:
        node = (len(self.tree) // 2 + item) & INDEX_MASK
        self.tree[node] = max_priority = 0.0
        while node > 1:
            max_priority = max(max_priority, self.tree[node ^ 1])
            node //= 2
            self.tree[node] = max_priority

    @jitable
    def get_top_item(self) -> int:
        node, leaf_count = 1, len(self.tree) // 2
        while node < leaf_count:
            left_child = 2 * node & INDEX_MASK
            node = left_child + int(self.tree[left_child + 1] > self.tree[left_child])
        return node - leaf_count


class Predecessors(NamedTuple):
    """For each state, a linked list of the flat indices of the outcomes that led to it.

    Lists are sorted in ascending order, so one comparison per element verifies that they are
    acyclic.
    """

    head_indices: Ints
    next_indices: Ints

    @jitable
    def insert_outcome(self, outcome: int, state: int) -> None:
        previous_index, next_index = self.find_neighbours(outcome, state)
        if next_index != outcome:
            self.next_indices[outcome] = next_index
            self.link_nodes(state, previous_index, outcome)

    @jitable
    def remove_outcome(self, outcome: int, state: int) -> None:
        previous_index, next_index = self.find_neighbours(outcome, state)
        if next_index == outcome:
            self.link_nodes(state, previous_index, int(self.next_indices[outcome]))

    @jitable
    def find_neighbours(self, outcome: int, state: int) -> tuple[int, int]:
        previous_index, next_index = END_OF_LIST, int(self.head_indices[state])
        while END_OF_LIST < next_index < outcome:
            previous_index, next_index = next_index, int(self.next_indices[next_index])
        return previous_index, next_index

    @jitable
    def link_nodes(self, state: int, previous_index: int, next_index: int) -> None:
        if previous_index == END_OF_LIST:
            self.head_indices[state] = next_index
        else:
            self.next_indices[previous_index] = next_index
