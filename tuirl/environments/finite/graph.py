"""State transition graphs in CSR form, with breadth-first search."""

from typing import Any, NamedTuple

import numpy as np
lazy from scipy.sparse import csr_array
lazy from scipy.sparse.csgraph import breadth_first_order

from tuirl.array_types import Bools, Floats, Ints

MAX_PYTHON_BFS_EDGES = 40_000
"""The maximum edge count at which a pure Python search is faster than importing scipy."""
FANOUT_THRESHOLD = 500
"""A frontier size that early search steps from a few nodes do not reach on a spatial grid."""


class Graph(NamedTuple):
    """A directed graph in CSR form: node `n` has the edges from `offsets[n]` to `offsets[n
    + 1]`.
    """

    offsets: Ints
    targets: Ints
    weights: Floats
    """Edge weights. An edge of weight 0 is treated as absent."""

    @property
    def node_count(self) -> int:
        return len(self.offsets) - 1

    def compute_distances_from(self, source_mask: Bools) -> Ints:
        """Return each node's shortest distance from a node in `source_mask`; -1 if unreachable."""
        return self._run_bfs(source_mask, backward=False)

    def compute_distances_to(self, goal_mask: Bools) -> Ints:
        """Return each node's shortest distance to a node in `goal_mask`; -1 if there is no path."""
        return self._run_bfs(goal_mask, backward=True)

    def select_rows(self, nodes: Ints) -> Graph:
        """Return the graph of edges out of `nodes`. Sources are renumbered; targets are not."""
        row_starts = self.offsets[nodes]
        edge_counts = self.offsets[nodes + 1] - row_starts
        offsets = np.append(0, edge_counts.cumsum()).astype(self.offsets.dtype)
        edge_indices = np.arange(offsets[-1]) + np.repeat(row_starts - offsets[:-1], edge_counts)
        return Graph(offsets, self.targets[edge_indices], self.weights[edge_indices])

    def has_high_fanout(self) -> bool:
        """Return whether the search frontier grows much faster than it can on a spatial grid."""
        sampled_nodes = np.arange(1, 32, 2) * self.node_count // 32
        edges = self.select_rows(sampled_nodes)
        index_distances = np.abs(edges.targets - np.repeat(sampled_nodes, np.diff(edges.offsets)))
        if (index_distances[edges.weights > 0] < 2 * self.node_count**0.5).all():
            return False  # A grid in row-major order.
        if np.count_nonzero(np.diff(np.sort(edges.targets[edges.weights > 0]))) > FANOUT_THRESHOLD:
            return True
        frontier, visited = sampled_nodes[2::5], np.zeros(self.node_count, bool)
        for step in range(int(np.clip(self.node_count**0.5 / 4, 14, 80))):
            max_frontier_size, edges = (
                min(max(FANOUT_THRESHOLD, 40 * step), self.node_count // 3),
                self.select_rows(frontier),
            )
            reached = edges.targets[edges.weights > 0]
            frontier = np.unique(reached[~visited[reached]][: 20 * max_frontier_size])
            if not 0 < len(frontier) <= max_frontier_size:
                break
            visited[frontier] = True
        return len(frontier) > max_frontier_size

    def to_sparse_matrix(self, column_count: int | None = None) -> Any:
        """Return a scipy CSR array that shares this graph's memory."""
        arrays = self.weights, self.targets, self.offsets
        return csr_array(arrays, shape=(self.node_count, column_count or self.node_count))

    def _run_bfs(self, source_mask: Bools, *, backward: bool) -> Ints:
        if source_mask.all() or not source_mask.any():
            return source_mask.astype(np.int64) - 1
        if len(self.targets) > MAX_PYTHON_BFS_EDGES:
            return self._run_scipy_bfs(source_mask, backward)
        edge_mask = self.weights > 0
        endpoints = (
            np.repeat(np.arange(self.node_count), np.diff(self.offsets))[edge_mask],
            self.targets[edge_mask],
        )
        sources, targets = endpoints[::-1] if backward else endpoints
        neighbours: list[list[int]] = [[] for _ in range(self.node_count)]
        for source, target in zip(sources.tolist(), targets.tolist(), strict=True):
            neighbours[source].append(target)
        distances, queue = (
            (source_mask.astype(int) - 1).tolist(),
            np.flatnonzero(source_mask).tolist(),
        )
        for node in queue:
            for neighbour in neighbours[node]:
                if distances[neighbour] < 0:
                    distances[neighbour] = distances[node] + 1
                    queue.append(neighbour)
        return np.array(distances)

    def _run_scipy_bfs(self, source_mask: Bools, backward: bool) -> Ints:
        arrays = self.offsets.astype(np.int32), self.targets.astype(np.int32), self.weights > 0
        edges = Graph(*arrays).to_sparse_matrix()  # type: ignore[arg-type]
        edges.eliminate_zeros()
        edges = edges.tocsc() if backward else edges
        # scipy supports one source node, so add a root with an edge to each source.
        root = self.node_count
        targets = np.concatenate([edges.indices, np.flatnonzero(source_mask)], dtype=np.int32)
        offsets = np.concatenate([edges.indptr, [len(targets)]], dtype=np.int32)
        rooted_graph = Graph(offsets, targets, np.broadcast_to(1.0, len(targets)))
        parents = breadth_first_order(rooted_graph.to_sparse_matrix(), root)[1]
        distances = (parents >= 0).astype(np.int64)
        ancestors = np.where(distances, parents, root).astype(np.intp)
        # Pointer jumping: each pass doubles the stride to the root.
        while (ancestor_distances := distances[ancestors]).any():
            distances, ancestors = distances + ancestor_distances, ancestors[ancestors]
        return np.asarray(distances[:root] - 1)
