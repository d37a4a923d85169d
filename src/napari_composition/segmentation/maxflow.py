"""Minimum cut of any graph, by the two search trees of Boykov and Kolmogorov (2004)."""

import numpy as np
from numpy.typing import NDArray

from ..common.threads import kernel

_FREE, _ROOT, _ORPHAN = -1, -2, -3  # what a node has in place of an arc to its parent
_RESOLUTION = 1024  # whole-number capacities make the result exact


def min_cut(gains: NDArray, pairs: NDArray, costs: NDArray) -> NDArray[np.bool_]:
    """The set of nodes with the largest sum of `gains`, less the `costs` of the pairs it parts."""
    nodes = len(gains)
    excess = np.rint(np.asarray(gains, np.float64) * _RESOLUTION).astype(np.int64)
    # Arcs 2k and 2k + 1 are the two directions of pair k; each is listed by the node it points to.
    heads = np.ascontiguousarray(pairs, np.uint32).ravel()
    capacity = np.repeat(np.rint(costs * _RESOLUTION).astype(np.int32), 2)
    parent, side = np.empty(nodes, np.int32), np.empty(nodes, np.int8)
    _flow(
        excess,
        heads,
        capacity,
        parent,
        side,
        np.full(nodes, -1, np.int32),
        np.zeros((5, nodes + 1), np.uint32),
    )
    return side > 0


@kernel
def _flow(
    excess: NDArray,
    heads: NDArray,
    capacity: NDArray,
    parent: NDArray,
    side: NDArray,
    first: NDArray,
    scratch: NDArray,
) -> None:
    nodes = len(excess)
    following = np.empty(len(heads), np.int32)
    for arc in range(len(heads)):
        following[arc], first[heads[arc ^ 1]] = first[heads[arc ^ 1]], arc
    # Most flow passes between neighbours, which needs no trees.
    for arc in range(len(heads)):
        tail, head = heads[arc ^ 1], heads[arc]
        amount = max(min(excess[tail], -excess[head], capacity[arc]), 0)
        excess[tail], excess[head] = excess[tail] - amount, excess[head] + amount
        capacity[arc], capacity[arc ^ 1] = capacity[arc] - amount, capacity[arc ^ 1] + amount
    active, queued, orphans, stamp, depth = (
        scratch[0],
        scratch[1],
        scratch[2],
        scratch[3],
        scratch[4],
    )
    front, back, time = 0, 0, 0
    for node in range(nodes):
        side[node], parent[node] = np.sign(excess[node]), _ROOT if excess[node] else _FREE
        if side[node]:
            active[back], queued[node], depth[node] = node, 1, 1
            back += 1

    while front != back:
        # Grow the tree from one node, until it touches the other tree.
        node, bridge = active[front], -1
        inward = int(side[node] < 0)  # flow runs towards the sink's root: use the reverse arcs
        arc = first[node] if side[node] else -1
        while arc >= 0 and bridge < 0:
            other = heads[arc]
            if capacity[arc ^ inward] > 0:
                if side[other] == 0:
                    side[other], parent[other] = side[node], arc ^ 1
                    stamp[other], depth[other] = stamp[node], depth[node] + 1
                    if not queued[other]:
                        active[back], queued[other] = other, 1
                        back = back + 1 if back < nodes else 0
                elif side[other] != side[node]:
                    bridge = arc ^ inward
                elif stamp[other] <= stamp[node] and depth[other] > depth[node]:
                    parent[other], stamp[other], depth[other] = (
                        arc ^ 1,
                        stamp[node],
                        depth[node] + 1,
                    )
            arc = following[arc]
        if bridge < 0:
            queued[node] = 0
            front = front + 1 if front < nodes else 0
            continue

        # Push what the path can take. Nodes below a saturated arc lose their parent.
        time += 1
        amount = np.int64(capacity[bridge])
        for outward in range(2):
            node = heads[bridge ^ outward]
            while parent[node] != _ROOT:
                amount = min(amount, capacity[parent[node] ^ outward])
                node = heads[parent[node]]
            amount = min(amount, abs(excess[node]))
        capacity[bridge] -= amount
        capacity[bridge ^ 1] += amount
        lost = 0
        for outward in range(2):
            node = heads[bridge ^ outward]
            while parent[node] != _ROOT:
                arc = parent[node]
                capacity[arc ^ outward] -= amount
                capacity[arc ^ outward ^ 1] += amount
                if capacity[arc ^ outward] == 0:
                    parent[node], orphans[lost] = _ORPHAN, node
                    lost += 1
                node = heads[arc]
            excess[node] -= amount * side[node]
            if excess[node] == 0:
                parent[node], orphans[lost] = _ORPHAN, node
                lost += 1

        # Give each orphan the neighbour nearest to a root as its parent, or set it free.
        while lost:
            lost -= 1
            node = orphans[lost]
            outward = int(side[node] > 0)
            best, least = _FREE, nodes + 1
            arc = first[node]
            while arc >= 0:
                other = heads[arc]
                if side[other] == side[node] and capacity[arc ^ outward] > 0:
                    steps = 0
                    while stamp[other] != time and parent[other] >= 0:
                        steps, other = steps + 1, heads[parent[other]]
                    if parent[other] != _ORPHAN:
                        if stamp[other] != time:
                            stamp[other], depth[other] = time, 1
                        steps += depth[other]
                        if steps < least:
                            best, least = arc, steps
                        other = heads[arc]
                        while stamp[other] != time:
                            stamp[other], depth[other] = time, steps
                            steps, other = steps - 1, heads[parent[other]]
                arc = following[arc]
            parent[node], stamp[node], depth[node] = best, time, least + 1
            if best != _FREE:
                continue
            arc = first[node]
            while arc >= 0:
                other = heads[arc]
                if side[other] == side[node]:
                    if capacity[arc ^ outward] > 0 and not queued[other]:
                        active[back], queued[other] = other, 1
                        back = back + 1 if back < nodes else 0
                    if parent[other] == arc ^ 1:
                        parent[other], orphans[lost] = _ORPHAN, other
                        lost += 1
                arc = following[arc]
            side[node] = 0
