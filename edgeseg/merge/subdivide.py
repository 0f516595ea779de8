"""More segments than a method found: its regions, cut into compact parts."""

import numpy as np

from edgeseg.native import kernel
from edgeseg.native.arrays import I32, Array, I32x2
from edgeseg.structures.components import number_sets
from edgeseg.structures.union_find import find, unite


def subdivide(labels: Array, wanted: int) -> tuple[Array, int]:
    """Exactly `wanted` connected parts of the regions, or one a pixel; -1 stays outside.

    Parts start as pixels and grow in rounds, so the large regions are the ones that end up split.
    """
    parts = np.minimum(labels, 0)
    surplus = int(np.count_nonzero(labels >= 0)) - wanted
    return parts, _grow_parts(
        labels, surplus, np.full(labels.size, -1, np.int32), parts.reshape(-1)
    )


@kernel
def _grow_parts(labels: I32x2, surplus: int, parent: I32, parts: I32) -> int:
    height, width = labels.shape
    largest, turn = 2, 0
    while surplus > 0 and largest <= 8 * labels.size:
        # Turns across and down alternate, which keeps parts square. Corners come last.
        directions = ((0, 1), (1, 0), (1, 1), (1, -1))
        for direction in range(4):
            if direction != turn % 2 and largest <= 2 * labels.size:
                continue
            down, across = directions[direction]
            for y in range(height - down):
                for x in range(max(0, -across), width - max(0, across)):
                    if surplus > 0 and 0 <= labels[y, x] == labels[y + down, x + across]:
                        one = find(parent, y * width + x)
                        other = find(parent, (y + down) * width + x + across)
                        if one != other and -(parent[one] + parent[other]) <= largest:
                            unite(parent, one, other)
                            surplus -= 1
        largest, turn = 2 * largest, turn + 1
    return number_sets(parent, parts)
