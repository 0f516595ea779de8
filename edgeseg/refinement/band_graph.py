"""One step of the cascade on one band: its graph of finer cells, and the labels that it yields.

Each uncertain cell has `split` × `split` children, which are the first nodes, in the band's order.
After them come the seeds: the children of certain cells that touch an uncertain one.
"""

import numpy as np

from edgeseg.native import helper, kernel
from edgeseg.native.arrays import I32, U16, U32, I32x2, LabelMap, LabelRow, U8x2, U32x2
from edgeseg.refinement.band import CERTAIN, COLUMN, DOWN, LEFT, RIGHT, ROW, UP
from edgeseg.refinement.propagator import UNLABELLED, join, label_of, seed
from edgeseg.structures.counting_sort import counting_sort

MOST_NODES_A_CELL = 12  # also the most edges
WEIGHT_LEVELS = 256
# Added to an edge that crosses the smoothed coarse boundary. It holds the boundary there on flat
# or noisy ground, and lets it go to any edge in the picture that is stronger by this much.
PRIOR = 12
_SIDES = ((LEFT, 0, -1), (RIGHT, 0, 1), (UP, -1, 0), (DOWN, 1, 0))


@helper
def _prior_label(labels: LabelMap, y: int, x: int, other_y: int, other_x: int) -> int:
    """A cell's label at one corner: the neighbours', where all three there agree. Cuts stairs."""
    own_row, other_row = labels[np.uint64(y)], labels[np.uint64(other_y)]
    own, beside = own_row[np.uint64(x)], own_row[np.uint64(other_x)]
    beyond, across = other_row[np.uint64(x)], other_row[np.uint64(other_x)]
    return across if (beside == across) & (beyond == across) else own


@helper
def _sample_at(child: int, child_size: int, size: int) -> int:
    """Where a child's colour is taken: with a spread of half its size, that covers it evenly."""
    return min(child * child_size + (child_size >> 2), size - 1)


@kernel
def build_graph(
    labels: LabelMap,
    cell: int,
    split: int,
    band: I32x2,
    ys: I32,
    xs: I32,
    parent: I32,
    prior: I32,
    edges: U32x2,
) -> int:
    """Fill in the nodes and the 4-connected edges. Returns nodes × 2³² + edges."""
    height, width = labels.shape
    child_size, children, last = cell // split, split * split, split - 1
    rows, columns = (height + cell - 1) // cell, (width + cell - 1) // cell
    nodes, count = np.uint64(len(band) * children), np.uint64(0)
    for index in range(len(band)):
        row, column, first = band[index, ROW], band[index, COLUMN], index * children
        near_ys = max(row - 1, 0) * cell, min(row + 1, rows - 1) * cell
        near_xs = max(column - 1, 0), min(column + 1, columns - 1)
        for i in range(split):
            for j in range(split):
                node = np.uint64(first + i * split + j)
                ys[node] = _sample_at(row * split + i, child_size, height)
                xs[node] = _sample_at(column * split + j, child_size, width)
                parent[node] = UNLABELLED
                other_x = near_xs[j] if last else column
                prior[node] = _prior_label(labels, row * cell, column, near_ys[i], other_x)

        # At the picture's edge, the second row or column of children may not exist.
        high = 1 + last * (row * cell + child_size < height)
        wide = 1 + last * (column * cell + child_size < width)
        for i in range(high * (wide - 1)):
            count = _add_edge(edges, count, first + 2 * i, first + 2 * i + 1)
        for j in range(wide * (high - 1)):
            count = _add_edge(edges, count, first + j, first + j + 2)

        for side, down, across in _SIDES:
            neighbour = band[index, side]
            if neighbour != CERTAIN and neighbour < index:
                continue  # it has made these edges
            if not (0 <= row + down < rows and 0 <= column + across < columns):
                continue
            for lane in range(high if across else wide):
                i = lane if across else last * (down > 0)
                j = lane if down else last * (across > 0)
                if neighbour == CERTAIN:
                    other = np.int64(nodes)
                    ys[nodes] = _sample_at(row * split + i + down, child_size, height)
                    xs[nodes] = _sample_at(column * split + j + across, child_size, width)
                    prior[nodes] = labels[
                        np.uint64((row + down) * cell), np.uint64(column + across)
                    ]
                    parent[nodes] = seed(prior[nodes])
                    nodes += np.uint64(1)
                else:
                    other = (
                        neighbour * children + ((i + down) & last) * split + ((j + across) & last)
                    )
                count = _add_edge(edges, count, first + i * split + j, other)
    return np.int64(nodes) << 32 | np.int64(count)  # type: ignore[return-value]


@helper
def _add_edge(edges: U32x2, count: np.uint64, one: int, other: int) -> np.uint64:
    edges[count, 0], edges[count, 1] = one, other
    return count + np.uint64(1)


@kernel
def propagate(
    edges: U32x2, colours: U8x2, prior: I32, weights: U16, counts: U32, order: U32, parent: I32
) -> None:
    """Kruskal over the edges, each weighed by the colour difference of its ends."""
    for edge in range(len(edges)):
        one, other = edges[edge, 0], edges[edge, 1]
        difference = 0
        for channel in range(3):
            difference += abs(np.int64(colours[one, channel]) - np.int64(colours[other, channel]))
        weight = (difference >> 1) + PRIOR * (prior[one] != prior[other])
        weights[edge] = min(weight, WEIGHT_LEVELS - 1)
    for rank in range(counting_sort(weights, counts, order)):
        join(parent, edges[order[rank], 0], edges[order[rank], 1])


@kernel
def split_rows(labels: LabelMap, cell: int, top: int, bottom: int, scratch: LabelRow) -> None:
    """Turn rows top..bottom of the grid of `cell` into those of the grid twice as fine."""
    child_size = cell // 2
    child_columns = (labels.shape[1] + child_size - 1) // child_size
    for row in range(top, bottom):
        cells = labels[row * cell]
        for x in range((child_columns + 1) // 2):
            scratch[2 * x] = scratch[2 * x + 1] = cells[x]
        for y in range(row * cell, min((row + 1) * cell, len(labels)), child_size):
            target = labels[y]
            for x in range(child_columns):
                target[x] = scratch[x]


@kernel
def write_band(labels: LabelMap, cell: int, split: int, band: I32x2, parent: I32) -> None:
    """Store the labels that reached the band's children, on the children's grid."""
    child_size = cell // split
    for index in range(len(band)):
        for i in range(split):
            for j in range(split):
                # Children past the picture's edge have no edges, so no label reaches them.
                label = label_of(parent, (index * split + i) * split + j)
                if label > 0:
                    y = (band[index, ROW] * split + i) * child_size
                    labels[np.uint64(y), np.uint64(band[index, COLUMN] * split + j)] = label
