"""One step of the cascade on one band: its graph of finer cells, and the labels that it yields.

Each uncertain cell has `split` × `split` children, which are the first nodes, in the band's order.
After them come the seeds: the children of certain cells that touch an uncertain one.
"""

from typing import NamedTuple

from edgeseg.native import helper, kernel
from edgeseg.native.arrays import I32, U16, I32x2, LabelMap, U8x2, U32x2
from edgeseg.native.casts import signed, unsigned
from edgeseg.refinement.band import ANCHOR, CERTAIN, COLUMN, DOWN, LEFT, RIGHT, RIVAL, ROW, UP, Step
from edgeseg.refinement.propagator import UNLABELLED, join, label_of, seed
from edgeseg.structures.counting_sort import Sorting, counting_sort

MOST_NODES_A_CELL = 12  # also the most edges
WEIGHT_LEVELS = 256
NO_ANCHOR = -1


class Graph(NamedTuple):
    """Room for the nodes and edges of one band."""

    ys: I32  # where each node's colour is taken
    xs: I32
    parent: I32
    prior: I32  # each node's label before the propagator runs
    edges: U32x2
    sizes: I32  # how many nodes and edges there are


@helper
def _set_node(
    graph: Graph,
    node: int,
    at: tuple[int, int],
    size: int,
    labels: LabelMap,
    entry: int,
    label: int,
) -> None:
    """Its colour is taken a quarter and three quarters of the way along its diagonal."""
    y, x = at
    ys, xs, parent, prior, _, _ = graph
    ys[unsigned(node)] = min(y * size + (size >> 2), labels.shape[0] - 1)
    xs[unsigned(node)] = min(x * size + (size >> 2), labels.shape[1] - 1)
    parent[unsigned(node)], prior[unsigned(node)] = entry, label


@helper
def _offer_edge(edges: U32x2, count: int, one: int, other: int, wanted: bool) -> int:
    """Write an edge in the next free place, and count it only if wanted: that takes no branch."""
    edges[unsigned(count), 0], edges[unsigned(count), 1] = one, other
    return count + wanted


@helper
def _add_side(
    labels: LabelMap,
    place: tuple[int, int, int, int, int],
    step: tuple[int, int],
    neighbour: int,
    lanes: int,
    graph: Graph,
    counts: tuple[int, int],
) -> tuple[int, int]:
    """The edges across one side of a cell: to new seeds, or to a neighbour's children."""
    (first, row, column, size, split), (down, across) = place, step
    edges, (node_count, edge_count), last = graph.edges, counts, split - 1
    for lane in range(split):
        i, j = lane if across else last * (down > 0), lane if down else last * (across > 0)
        if neighbour == CERTAIN:
            other, node_count = node_count, node_count + (lane < lanes)
            label = labels[unsigned((row + down) * split * size), unsigned(column + across)]
            y, x = row * split + i + down, column * split + j + across
            _set_node(graph, other, (y, x), size, labels, seed(label), label)
        else:
            other = (neighbour * split + ((i + down) & last)) * split + ((j + across) & last)
        edge_count = _offer_edge(edges, edge_count, first + i * split + j, other, lane < lanes)
    return node_count, edge_count


@helper
def _build(labels: LabelMap, size: int, split: int, band: I32x2, graph: Graph) -> None:
    height, width = labels.shape
    cell, edges, counts = size * split, graph.edges, (len(band) * split * split, 0)
    last_row, last_column = (height - 1) // cell, (width - 1) // cell
    for index in range(len(band)):
        row, column, first = band[index, ROW], band[index, COLUMN], index * split * split
        own, anchor, rival = labels[unsigned(row * cell), unsigned(column)], NO_ANCHOR, NO_ANCHOR
        for i in range(split):
            for j in range(split):
                y, x = row * split + i, column * split + j
                _set_node(graph, first + i * split + j, (y, x), size, labels, UNLABELLED, own)

        # At the picture's edge, the second row or column of children may not exist.
        high, wide = 1 + (row * cell + size < height), 1 + (column * cell + size < width)
        place, first_seed = (first, row, column, size, split), counts[0]
        if column > 0:
            counts = _add_side(labels, place, (0, -1), band[index, LEFT], high, graph, counts)
        if row > 0:
            counts = _add_side(labels, place, (-1, 0), band[index, UP], wide, graph, counts)
        # Two uncertain cells are joined by the later one.
        if column < last_column and band[index, RIGHT] == CERTAIN:
            counts = _add_side(labels, place, (0, 1), CERTAIN, high, graph, counts)
        if row < last_row and band[index, DOWN] == CERTAIN:
            counts = _add_side(labels, place, (1, 0), CERTAIN, wide, graph, counts)
        for node in range(first_seed, counts[0], split):
            is_own = graph.prior[unsigned(node)] == own
            anchor, rival = node if is_own else anchor, rival if is_own else node
        band[index, ANCHOR], band[index, RIVAL] = anchor, rival
        if split == 2:
            count = _offer_edge(edges, counts[1], first, first + 1, wide == 2)
            count = _offer_edge(edges, count, first + 2, first + 3, wide + high == 4)
            count = _offer_edge(edges, count, first, first + 2, high == 2)
            counts = counts[0], _offer_edge(edges, count, first + 1, first + 3, wide + high == 4)
    graph.sizes[0], graph.sizes[1] = counts


@kernel
def build_graph(labels: LabelMap, step: Step, band: I32x2, graph: Graph) -> None:
    """Fill in the nodes and the 4-connected edges."""
    if step.split == 2:  # with a constant, the compiler unrolls the loops over children
        _build(labels, step.cell // 2, signed(2), band, graph)
    else:
        _build(labels, step.cell, signed(1), band, graph)


@helper
def colour_difference(colours: U8x2, one: int, other: int) -> int:
    total = 0
    for channel in range(3):
        total += abs(
            signed(colours[unsigned(one), channel]) - signed(colours[unsigned(other), channel])
        )
    return total >> 1


@helper
def _has_free_end(own: int, others: int) -> bool:
    return (own == UNLABELLED) | (others == UNLABELLED)


@kernel
def propagate(graph: Graph, colours: U8x2, weights: U16, sorting: Sorting) -> None:
    """Kruskal over the edges. Those that cross the prior, which `evidence` drew, come last.

    The others stay within one label, so their order cannot matter, and they hand labels on at
    once. Only a child that is cut off from its side is left to go by the nearest colour.
    """
    (_, _, parent, prior, edges, sizes), order, doubtful = graph, sorting.order, 0
    for edge in range(sizes[1]):
        one, other = edges[edge, 0], edges[edge, 1]
        # UNLABELLED has every bit set, so `&` hands a label on, and `| blocked` hides it.
        own, others, blocked = parent[one], parent[other], -signed(prior[one] != prior[other])
        own, others = own & (others | blocked), others & (own | blocked)
        parent[one], parent[other] = own, others
        doubtful = _offer_edge(edges, doubtful, one, other, _has_free_end(own, others))
    left = 0
    for edge in range(doubtful):
        one, other = edges[edge, 0], edges[edge, 1]
        weight = min(1 + colour_difference(colours, one, other), WEIGHT_LEVELS - 1)
        weights[unsigned(left)] = weight * (prior[one] != prior[other])
        left = _offer_edge(edges, left, one, other, _has_free_end(parent[one], parent[other]))
    for rank in range(counting_sort(weights[:left], sorting)):
        join(parent, edges[order[rank], 0], edges[order[rank], 1])


@kernel
def write_band(labels: LabelMap, cell: int, split: int, band: I32x2, parent: I32) -> None:
    """Store the labels that reached the band's children, on the children's grid."""
    size = cell // split
    for node in range(len(band) * split * split):
        label = label_of(parent, node)
        if label > 0:  # children past the picture's edge have no edges, so they get none
            last = split - 1
            index, i, j = node >> 2 * last, node >> 1 & last, node & last
            y, x = band[index, ROW] * split + i, band[index, COLUMN] * split + j
            labels[unsigned(y * size), unsigned(x)] = label
