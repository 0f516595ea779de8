"""Refinement for someone else's label map, whose values and dtype may be anything."""

import numpy as np

from edgeseg.native.arrays import Array, label_dtype
from edgeseg.refinement.refiner import Refiner
from edgeseg.source.header import Picture
from edgeseg.source.pixels import strips
from edgeseg.structures.components import numbered_values

_LARGEST_PLAIN = np.iinfo(np.uint16).max - 1


def refine_values(refiner: Refiner, picture: Picture, coarse: Array) -> Array:
    """`coarse` at the picture's size, with the same dtype and values."""
    # The usual small integers only need shifting past 0, which is far quicker than a table.
    if coarse.dtype.kind in "biu" and 0 <= int(coarse.min()) <= int(coarse.max()) <= _LARGEST_PLAIN:
        numbers, values = coarse.astype(np.int32, order="C"), None
    else:
        numbers, values = numbered_values(coarse, "the coarse label map")
    labels = np.empty(picture.pixels.shape, label_dtype(int(numbers.max()) + 1))
    refiner.fill(picture, numbers + 1, labels)
    same_size = coarse.itemsize == labels.itemsize
    refined = labels.view(coarse.dtype) if same_size else np.empty(labels.shape, coarse.dtype)
    for rows in strips(picture.pixels.shape):
        refined[rows] = labels[rows] - 1 if values is None else values.take(labels[rows] - 1)
    return refined
