"""Connected pieces of a working-size label map."""

import numpy as np

from edgeseg.errors import ImageError
from edgeseg.native import helper, kernel
from edgeseg.native.arrays import I32, Array, I32x2
from edgeseg.structures.union_find import find, unite


def numbered_values(labels: Array, what: str) -> tuple[Array, Array]:
    """Someone's labels as int32 0..n-1, and the n values that those stand for."""
    if labels.dtype.kind not in "biuf":
        raise ImageError(f"{what} is {labels.dtype}, but labels must be integers or booleans.")
    values = np.unique(labels)
    if labels.dtype.kind == "f" and not (np.isfinite(values) & (values == values.round())).all():
        raise ImageError(
            f"{what} holds fractions or NaN, but labels must be whole numbers: if these are "
            "scores, compare them with a threshold or take their argmax."
        )
    return values.searchsorted(labels).astype(np.int32, order="C"), values


def connected_pieces(labels: Array) -> tuple[Array, int]:
    """Number the 8-connected pieces of equal value 0..n-1 in raster order; return them and n.

    Negative values mean "outside" and come back as -1.
    """
    values = np.ascontiguousarray(labels, np.int32)
    pieces = np.empty(values.shape, np.int32)
    return pieces, _number_pieces(values, np.empty(values.size, np.int32), pieces.reshape(-1))


def nearest_inside(inside: Array) -> Array:
    """For each cell of a boolean map, the int32 flat index of the nearest one that is True."""
    nearest = np.empty(inside.shape, np.int32)
    _find_nearest(np.where(inside, 0, sum(inside.shape)).astype(np.int32), nearest)
    return nearest


@helper
def number_sets(parent: I32, numbers: I32) -> int:
    """Give each node its set's number, in order of first appearance, and return the set count.

    Nodes that enter with a negative number keep it. Overwrites the roots' entries in `parent`.
    """
    for node in range(parent.size):
        parent[node] = max(parent[node], -1)
    count = 0
    for node in range(parent.size):
        if numbers[node] >= 0:
            root = find(parent, node)
            if parent[root] == -1:
                parent[root] = -2 - count
                count += 1
            numbers[node] = -2 - parent[root]
    return count


@kernel
def _number_pieces(values: I32x2, parent: I32, pieces: I32) -> int:
    height, width = values.shape
    for y in range(height):
        for x in range(width):
            pixel, value = y * width + x, values[y, x]
            pieces[pixel] = 0 if value >= 0 else -1
            parent[pixel] = -1
            first_unseen = max(x - 1, 0)
            if x > 0 and values[y, x - 1] == value:
                unite(parent, find(parent, pixel - 1), pixel)
                first_unseen = x + 1  # the left pixel has met the other two above
            if y > 0:
                for above_x in range(first_unseen, min(x + 2, width)):
                    if values[y - 1, above_x] == value:
                        own, above = find(parent, pixel), find(parent, (y - 1) * width + above_x)
                        if own != above:
                            unite(parent, above, own)
    return number_sets(parent, pieces)


@kernel
def _find_nearest(distance: I32x2, nearest: I32x2) -> None:
    """For each cell, the nearest one at distance 0, by a sweep in each direction."""
    height, width = distance.shape
    for y in range(height):
        for x in range(width):
            nearest[y, x] = y * width + x if distance[y, x] == 0 else 0
    for step in (1, -1):
        for row in range(height):
            y = row if step > 0 else height - 1 - row
            for column in range(width):
                x = column if step > 0 else width - 1 - column
                for from_y, from_x in ((y - step, x), (y, x - step)):
                    in_range = 0 <= from_y < height and 0 <= from_x < width
                    if in_range and distance[from_y, from_x] + 1 < distance[y, x]:
                        distance[y, x] = distance[from_y, from_x] + 1
                        nearest[y, x] = nearest[from_y, from_x]
