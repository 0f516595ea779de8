"""A picture of a mask, as files and image libraries give one, brought down to a single plane."""

import numpy as np

from edgeseg.native.arrays import Array
from edgeseg.source.pixels import strips

_FEW_COLOURS = 32
_SAMPLE_SIDE = 200


def without_bands(array: Array, is_lossy: bool) -> Array:
    """Its alpha, its grey, or its colours as 0xRRGGBB. What is no picture comes back as it is."""
    while array.ndim > 3 and len(array) == 1:
        array = array[0]
    if array.ndim != 3 or not array.size:
        return array
    if 3 <= len(array) <= 4 < array.shape[2] and _is_grey(np.moveaxis(array, 0, 2)):
        array = np.moveaxis(array, 0, 2)
    bands = array.shape[2]
    if not 2 <= bands <= 4 < len(array) or (bands == 2 and array.dtype != np.uint8):
        return array
    is_grey, alpha = bands == 2 or _is_grey(array), array[..., -1] if bands != 3 else None
    is_clear = alpha is not None and alpha.min() < alpha.max()
    if array.dtype != np.uint8 and not is_grey:
        if alpha is None or is_clear or alpha[0, 0] != 1:  # class scores, with the classes last
            return array
        array = np.rint(array * 255).astype(np.uint8)
    if alpha is not None and is_clear and (is_grey or not _has_flat_colours(array)):
        return alpha
    if is_grey:
        return array[..., 0]
    if is_lossy:
        return np.maximum(np.maximum(array[..., 0], array[..., 1]), array[..., 2])
    packed = array[..., 0].astype(np.int32)
    for band in (1, 2):
        packed <<= 8
        packed |= array[..., band]
    if is_clear:
        packed *= alpha != 0
    return packed


def sample_of(array: Array) -> Array:
    """Some of its rows and columns."""
    return array[:: len(array) // _SAMPLE_SIDE + 1, :: array.shape[1] // _SAMPLE_SIDE + 1]


def _is_grey(array: Array) -> bool:
    blocks = (array[rows] for rows in strips((len(array), array.shape[1])))
    return all((each[..., 1:3] == each[..., :1]).all() for each in blocks)


def _has_flat_colours(rgba: Array) -> bool:
    """Whether these are labels on a clear ground, and no cut-out."""
    some = sample_of(rgba)
    return 1 < len(np.unique(some[some[..., 3] > 0], axis=0)) <= _FEW_COLOURS
