"""One step of the cascade on one band: its graph of finer cells, and the labels that it yields.

Each uncertain cell has `split` × `split` children, which are the first nodes, in the band's order.
After them come the seeds: the children of certain cells that touch an uncertain one.
"""

from typing import NamedTuple

from edgeseg.native import helper, kernel
from edgeseg.native.arrays import I32, U16, I32x2, LabelMap, U8x2, U32x2
from edgeseg.native.casts import signed, unsigned
from edgeseg.refinement.band import ANCHOR, CERTAIN, COLUMN, DOWN, LEFT, RIGHT, ROW, UP, Step
from edgeseg.refinement.propagator import UNLABELLED, join, label_of, seed
from edgeseg.structures.counting_sort import Sorting, counting_sort

MOST_NODES_A_CELL = 12  # also the most edges
WEIGHT_LEVELS = 256
# Added to an edge that crosses the prior: the coarser boundary with its stairs cut. It holds the
# boundary there on flat or noisy ground, and lets it go to an edge that is stronger by this much.
PRIOR = 12
_CLEARLY = 2 * PRIOR  # a colour difference that noise doesn't reach
_NO_ANCHOR = -1


class Graph(NamedTuple):
    """Room for the nodes and edges of one band."""

    ys: I32  # where each node's colour is taken
    xs: I32
    parent: I32
    prior: I32  # each node's label before this step
    edges: U32x2
    sizes: I32  # how many nodes and edges there are


@helper
def _corner_label(grid: LabelMap | I32x2, y: int, x: int, other_y: int, other_x: int) -> int:
    """The label in one corner of a cell: the neighbours', where all three there agree."""
    own_row, other_row = grid[unsigned(y)], grid[unsigned(other_y)]
    own, beside = own_row[unsigned(x)], own_row[unsigned(other_x)]
    beyond, across = other_row[unsigned(x)], other_row[unsigned(other_x)]
    return across if (beside == across) & (beyond == across) else own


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
        near_rows = max(row - 1, 0), min(row + 1, last_row)
        near_columns = max(column - 1, 0), min(column + 1, last_column)
        for i in range(split):
            for j in range(split):
                other_x = near_columns[j] if split == 2 else column
                label = _corner_label(labels, row * cell, column, near_rows[i] * cell, other_x)
                y, x = row * split + i, column * split + j
                _set_node(graph, first + i * split + j, (y, x), size, labels, UNLABELLED, label)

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
        own, anchor = labels[unsigned(row * cell), unsigned(column)], _NO_ANCHOR
        for node in range(first_seed, counts[0], split):
            anchor = node if graph.prior[unsigned(node)] == own else anchor
        band[index, ANCHOR] = anchor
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


@kernel
def follow_coarse(
    coarse: I32x2, height: int, width: int, size: int, ys: I32, xs: I32, prior: I32
) -> None:
    """The first step's prior, from the coarse map itself: the first grid only approximates it."""
    rows, columns = coarse.shape
    centre, y_scale, x_scale = size / 2 - (size >> 2), rows / height, columns / width
    for node in range(prior.size):
        y, x = (ys[node] + centre) * y_scale, (xs[node] + centre) * x_scale
        row, column = min(int(y), rows - 1), min(int(x), columns - 1)
        down, across = y - row - 0.5, x - column - 0.5
        other_row = min(max(row + (1 if down > 0 else -1), 0), rows - 1)
        other_column = min(max(column + (1 if across > 0 else -1), 0), columns - 1)
        in_corner = abs(down) + abs(across) >= 0.5
        prior[node] = _corner_label(
            coarse, row, column, other_row if in_corner else row, other_column
        )


@helper
def _difference(colours: U8x2, one: int, other: int) -> int:
    total = 0
    for channel in range(3):
        total += abs(
            signed(colours[unsigned(one), channel]) - signed(colours[unsigned(other), channel])
        )
    return total >> 1


@kernel
def follow_colours(band: I32x2, children: int, colours: U8x2, prior: I32) -> None:
    """Move a child's prior across the boundary if it clearly has the other side's colour.

    Otherwise a single seed on the wrong side of a straight edge would take the whole strip between
    the edge and the prior, which is all of one colour.
    """
    for index in range(len(band)):
        anchor = rival = band[index, ANCHOR]
        if anchor == _NO_ANCHOR:
            continue
        for link in range(LEFT, DOWN + 1):
            neighbour = band[index, link]
            seen = band[unsigned(index if neighbour == CERTAIN else neighbour), ANCHOR]
            seen = anchor if seen == _NO_ANCHOR else seen
            rival = seen if prior[unsigned(seen)] != prior[unsigned(anchor)] else rival
        if _difference(colours, anchor, rival) > _CLEARLY:
            for node in range(index * children, (index + 1) * children):
                lead = _difference(colours, node, anchor) - _difference(colours, node, rival)
                prior[unsigned(node)] = prior[unsigned(rival if lead > _CLEARLY else node)]


@helper
def _has_free_end(own: int, others: int) -> bool:
    return (own == UNLABELLED) | (others == UNLABELLED)


@kernel
def propagate(graph: Graph, colours: U8x2, weights: U16, sorting: Sorting) -> None:
    """Kruskal over the edges, each weighed by the colour difference of its ends.

    Edges lighter than PRIOR stay within one prior label, so their order cannot matter. They hand
    labels on at once, and only the edges that are still in doubt after that get sorted.
    """
    (_, _, parent, prior, edges, sizes), order, doubtful = graph, sorting.order, 0
    for edge in range(sizes[1]):
        one, other = edges[edge, 0], edges[edge, 1]
        weight = _difference(colours, one, other) + PRIOR * (prior[one] != prior[other])
        own, others = parent[one], parent[other]
        # UNLABELLED has every bit set, so `&` hands a label on, and `| blocked` hides it.
        blocked = (PRIOR - 1 - weight) >> 63
        own, others = own & (others | blocked), others & (own | blocked)
        parent[one], parent[other] = own, others
        weights[unsigned(doubtful)] = min(weight, WEIGHT_LEVELS - 1)
        doubtful = _offer_edge(edges, doubtful, one, other, _has_free_end(own, others))
    left = 0
    for edge in range(doubtful):
        one, other = edges[edge, 0], edges[edge, 1]
        weights[unsigned(left)] = weights[edge]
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
