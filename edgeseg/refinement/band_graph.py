"""One step of the cascade on one band: its graph of finer cells, and the labels that it yields.

Each uncertain cell has `split` × `split` children, which are the first nodes, in the band's order.
After them come the seeds: one for each side on which an uncertain cell touches a certain one.
"""

from typing import NamedTuple

from edgeseg.native import helper, kernel
from edgeseg.native.arrays import I32, U16, U32, I32x2, LabelMap, U8x2, U32x2
from edgeseg.native.casts import signed, unsigned
from edgeseg.refinement.band import ANCHOR, CERTAIN, COLUMN, DOWN, LEFT, RIGHT, RIVAL, ROW, UP, Step
from edgeseg.refinement.propagator import UNLABELLED, join, label_of, seed
from edgeseg.structures.counting_sort import Sorting, counting_sort

NODES_A_CELL, EDGES_A_CELL, SIDES = 8, 12, 4  # at most
WEIGHT_LEVELS = 256
NO_ANCHOR = -1
_ABSENT = -(1 << 31)  # the entry of a child that lies past the picture's edge
_WAYS = (0, -1), (0, 1), (-1, 0), (1, 0)  # down and across, in the order of the band's links


class Graph(NamedTuple):
    """Room for the nodes and edges of one band."""

    ys: I32  # where each node's colour is taken
    xs: I32
    parent: I32
    prior: I32  # each node's label before the propagator runs
    facing: I32x2  # for each cell and side, the node next to the first child on that side
    edges: U32x2  # those that the prior leaves in doubt


@kernel
def build_graph(labels: LabelMap, step: Step, band: I32x2, graph: Graph) -> int:
    """Fill in the nodes and what each cell faces. Returns the number of nodes."""
    if step.split == 2:  # with a constant, the compiler unrolls the loops over children
        return _build(labels, step.cell // 2, signed(2), band, graph)
    return _build(labels, step.cell, signed(1), band, graph)


@helper
def _build(labels: LabelMap, size: int, split: int, band: I32x2, graph: Graph) -> int:
    (height, width), cell, count = labels.shape, size * split, len(band) * split * split
    for index in range(len(band)):
        row, column, first = band[index, ROW], band[index, COLUMN], index * split * split
        own, anchor, rival = labels[unsigned(row * cell), unsigned(column)], NO_ANCHOR, NO_ANCHOR
        for child in range(split * split):
            y, x = (row * split + (child >> 1)) * size, (column * split + (child & 1)) * size
            entry = UNLABELLED if (y < height) & (x < width) else _ABSENT
            _set_node(graph, first + child, (y, x), size, labels, entry, own)
        place, first_seed = (index, size, split), count
        count = _face(labels, band, place, LEFT, graph, count)
        count = _face(labels, band, place, UP, graph, count)
        count = _face(labels, band, place, RIGHT, graph, count)
        count = _face(labels, band, place, DOWN, graph, count)
        for node in range(first_seed, count):
            is_own = graph.prior[unsigned(node)] == own
            anchor, rival = node if is_own else anchor, rival if is_own else node
        band[index, ANCHOR], band[index, RIVAL] = anchor, rival
    return count


@helper
def _face(
    labels: LabelMap, band: I32x2, place: tuple[int, int, int], link: int, graph: Graph, count: int
) -> int:
    """One side of a cell faces a neighbour's child, a new seed, or at the picture's edge itself."""
    (index, size, split), (down, across) = place, _WAYS[link - LEFT]
    row, column, last = band[index, ROW], band[index, COLUMN], split - 1
    i, j = last * (down > 0), last * (across > 0)
    y, x = (row * split + i + down) * size, (column * split + j + across) * size
    if band[index, link] != CERTAIN:
        node = (band[index, link] * split + ((i + down) & last)) * split + ((j + across) & last)
    elif 0 <= y < labels.shape[0] and 0 <= x < labels.shape[1]:
        label = labels[unsigned((row + down) * split * size), unsigned(column + across)]
        node, count = count, count + 1
        _set_node(graph, node, (y, x), size, labels, seed(label), label)
    else:
        node = (index * split + i) * split + j
    graph.facing[index, link - LEFT] = node
    return count


@helper
def _set_node(
    graph: Graph,
    node: int,
    corner: tuple[int, int],
    size: int,
    labels: LabelMap,
    entry: int,
    label: int,
) -> None:
    """Its colour is taken a quarter and three quarters of the way along its diagonal."""
    ys, xs, parent, prior, _, _ = graph
    ys[unsigned(node)] = min(corner[0] + (size >> 2), labels.shape[0] - 1)
    xs[unsigned(node)] = min(corner[1] + (size >> 2), labels.shape[1] - 1)
    parent[unsigned(node)], prior[unsigned(node)] = entry, label


@kernel
def flood(graph: Graph, cells: int, split: int, doubtful: U32) -> int:
    """Hand the seeds' labels on within the prior, which `evidence` drew, and list the edges left.

    Kruskal would take these edges first, and their order cannot matter. One sweep each way reaches
    nearly every child. Returns the number of edges, and uses `doubtful` as scratch.
    """
    count, edges, children = 0, 0, cells * split * split
    for index in range(cells):
        doubtful[unsigned(count)] = index
        count += not _reach(graph, index, split - 1, children)
    for at in range(count - 1, -1, -1):
        _reach(graph, signed(doubtful[unsigned(at)]), split - 1, children)
    for index in doubtful[:count]:
        for child in range(split * split):
            node = signed(index) * split * split + child
            for side in range(SIDES * (graph.parent[node] == UNLABELLED)):
                other = _neighbour(graph, signed(index), child, side, split, children)
                entry = graph.parent[other]
                if entry != _ABSENT and (entry != UNLABELLED or other > node):
                    graph.edges[edges, 0], graph.edges[edges, 1] = node, other
                    edges += 1
    return edges


@helper
def _along(node: int, offset: int, children: int) -> int:
    """The next node along a side. A seed stands for its whole side."""
    return node + offset * (node < children)


@helper
def _neighbour(graph: Graph, index: int, child: int, side: int, split: int, children: int) -> int:
    (down, across), i, j = _WAYS[side], child >> 1, child & 1
    if 0 <= i + down < split and 0 <= j + across < split:
        return (index * split + i + down) * split + j + across
    return _along(graph.facing[index, side], j if down else 2 * i, children)


@helper
def _reach(graph: Graph, index: int, last: int, children: int) -> bool:
    """Label a cell's children that touch their prior's label. Returns whether all of them do.

    They are a, b above c, d. If the cell is not split, those are one and the same.
    """
    _, _, parent, prior, facing, _ = graph
    a = unsigned(index << 2 * last)
    b, c, d = a + unsigned(last), a + unsigned(2 * last), a + unsigned(3 * last)
    if parent[d] == _ABSENT:
        return False
    left, right, up, down = facing[index, 0], facing[index, 1], facing[index, 2], facing[index, 3]
    lower_left, lower_right = _along(left, 2 * last, children), _along(right, 2 * last, children)
    has_a = _touches(graph, a, left, up)
    has_b = _touches(graph, b, right, _along(up, last, children))
    has_c = _touches(graph, c, lower_left, down)
    has_d = _touches(graph, d, lower_right, _along(down, last, children))
    has_a, has_b = _shared(has_a, has_b, prior[a] == prior[b])
    has_c, has_d = _shared(has_c, has_d, prior[c] == prior[d])
    has_a, has_c = _shared(has_a, has_c, prior[a] == prior[c])
    has_b, has_d = _shared(has_b, has_d, prior[b] == prior[d])
    has_a, has_b = _shared(has_a, has_b, prior[a] == prior[b])
    has_c, has_d = _shared(has_c, has_d, prior[c] == prior[d])
    parent[a], parent[b] = seed(prior[a] * has_a), seed(prior[b] * has_b)  # 0 is no label
    parent[c], parent[d] = seed(prior[c] * has_c), seed(prior[d] * has_d)
    return has_a & has_b & has_c & has_d


@helper
def _touches(graph: Graph, node: int, one: int, other: int) -> bool:
    wanted = seed(graph.prior[node])
    return (graph.parent[unsigned(one)] == wanted) | (graph.parent[unsigned(other)] == wanted)


@helper
def _shared(one: bool, other: bool, are_joined: bool) -> tuple[bool, bool]:
    return one | (other & are_joined), other | (one & are_joined)


@helper
def colour_difference(colours: U8x2, one: int, other: int) -> int:
    total = 0
    for channel in range(3):
        total += abs(
            signed(colours[unsigned(one), channel]) - signed(colours[unsigned(other), channel])
        )
    return total >> 1


@kernel
def propagate(graph: Graph, count: int, colours: U8x2, weights: U16, sorting: Sorting) -> None:
    """Kruskal over so many edges. Those that cross the prior come last, by their contrast."""
    (_, _, parent, prior, _, edges), order = graph, sorting.order
    for edge in range(count):
        one, other = edges[edge, 0], edges[edge, 1]
        weight = min(1 + colour_difference(colours, one, other), WEIGHT_LEVELS - 1)
        weights[edge] = weight * (prior[one] != prior[other])
    for rank in range(counting_sort(weights[:count], sorting)):
        join(parent, edges[order[rank], 0], edges[order[rank], 1])


@kernel
def write_band(labels: LabelMap, cell: int, split: int, band: I32x2, parent: I32) -> None:
    """Store the labels that reached the band's children, on the children's grid."""
    size = cell // split
    for index in range(len(band)):
        y, x = band[index, ROW] * cell, band[index, COLUMN] * split
        for child in range(split * split):
            node = index * split * split + child
            entry = parent[unsigned(node)]
            label = UNLABELLED - entry if entry < 0 else label_of(parent, node)
            if label and entry != _ABSENT:
                labels[unsigned(y + (child >> 1) * size), unsigned(x + (child & 1))] = label
