"""A network's operations on feature maps.

A feature map is float32 (pictures, h + 2, w + 2, channels) with a border of zeros, so that the
pixels under one row of a filter are one contiguous run of values.
"""

import functools
import itertools
import math
from typing import NamedTuple

import numpy as np

from edgeseg.native import kernel
from edgeseg.native.arrays import F32, LANES, Array, F32x4
from edgeseg.native.lanes import load, multiply_add, store_at_least
from edgeseg.native.threads import run_all

_CACHE_LINE = 64
_BAND_MULTIPLY_ADDS = 20_000_000  # less work than this is not worth waking a thread for


class Layer(NamedTuple):
    """A convolution whose output channels come in groups of `LANES`."""

    filters: Array  # float32 (groups, side, side, inputs, LANES)
    biases: Array  # float32 (groups × LANES,)

    @classmethod
    def pack(cls, filters: Array, biases: Array) -> Layer:
        """From filters of shape (outputs, inputs, side, side)."""
        grouped = filters.reshape(-1, LANES, *filters.shape[1:]).transpose(0, 3, 4, 2, 1)
        packed = _aligned_empty(grouped.shape)
        packed[...] = grouped
        return cls(packed, biases.astype(np.float32))


class _Convolution(NamedTuple):
    """A layer laid over its source and target, all flat."""

    source: F32
    row_step: int
    inputs: int
    filters: F32
    biases: F32
    side: int
    stride: int
    floor: float
    target: F32
    height: int
    width: int
    source_rows: int  # of one picture, with its border
    border: int  # of the target


def feature_map(height: int, width: int, channels: int, pictures: int = 1) -> Array:
    """A map with only its border filled in."""
    features = _aligned_empty((pictures, height + 2, width + 2, channels))
    features[:, :: height + 1] = features[:, :, :: width + 1] = 0
    return features


def convolve(
    source: Array, layer: Layer, threads: int = 1, stride: int = 1, floor: float = 0.0
) -> Array:
    """Apply a layer, then raise the results to `floor`. A stride rounds the size up.

    A filter of side 3 or 4 starts one pixel up and left of its output; side 4 needs even sizes.
    Each result is one thread's sum in a fixed order, so the thread count changes nothing.
    """
    height, width = (-(-(padded - 2) // stride) for padded in source.shape[1:3])
    target = feature_map(height, width, layer.biases.size, len(source))
    _, side, _, inputs, _ = layer.filters.shape
    row_step = source.shape[2] * inputs
    values = source.reshape(-1)[row_step + inputs if side == 1 else 0 :]
    weights = layer.filters.reshape(-1), layer.biases
    sizes, rows = (height, width, source.shape[1], 1), len(source) * height
    work = _Convolution(
        values, row_step, inputs, *weights, side, stride, floor, target.ravel(), *sizes
    )
    bands = min(threads, rows, 1 + rows * width * layer.filters.size // _BAND_MULTIPLY_ADDS)
    if bands == 1:
        _convolve(work, 0, rows)
        return target
    limits = itertools.pairwise(rows * band // bands for band in range(bands + 1))
    run_all((functools.partial(_convolve, work, *band) for band in limits), threads)
    return target


def dense(rows: Array, layer: Layer, floor: float = -np.inf) -> Array:
    """Apply a layer of side 1 to each of the float32 (n, inputs) `rows`."""
    target = _aligned_empty((len(rows), layer.biases.size))
    source = rows.reshape(-1), 0, rows.shape[1], layer.filters.reshape(-1), layer.biases
    _convolve(_Convolution(*source, 1, 1, float(floor), target.ravel(), 1, len(rows), 1, 0), 0, 1)
    return target


def halve(source: Array, layer: Layer, threads: int = 1) -> Array:
    """`convolve` with a stride of 2. An odd last row or column is repeated, not padded with 0.

    The networks learn on even sizes, where such a layer never reaches the border on those sides.
    """
    if source.shape[1] % 2:
        source[:, -1] = source[:, -2]
    if source.shape[2] % 2:
        source[:, :, -1] = source[:, :, -2]
    target = convolve(source, layer, threads, stride=2)
    source[:, -1] = source[:, :, -1] = 0
    return target


def add_enlarged(fine: Array, coarse: Array) -> Array:
    """Add each pixel of `coarse` to the 2×2 of `fine` under it, in place, and clip at zero."""
    _add_enlarged(fine, coarse)
    return fine


def _aligned_empty(shape: tuple[int, ...]) -> Array:
    """Loads that straddle two cache lines cost double."""
    size = math.prod(shape)
    spare = np.empty(size + _CACHE_LINE // 4, np.float32)
    start = -spare.ctypes.data % _CACHE_LINE // 4
    return spare[start : start + size].reshape(shape)


@kernel
def _convolve(work: _Convolution, first_row: int, end_row: int) -> None:
    """Six pixels at a time: their sums fill the registers of NEON and AVX2 without spilling."""
    source, row_step, inputs, filters, biases, side, stride, floor, target = work[:9]
    height, width, source_rows, border = work[9:]
    outputs, run, step, last = biases.size, side * inputs, stride * inputs, width - 1
    for picture_row in range(first_row, end_row):
        picture, y = divmod(picture_row, height)
        top = picture * source_rows + y * stride
        first = (picture_row + (2 * picture + 1) * border) * (width + 2 * border) + border
        for channel in range(0, outputs, LANES):
            for x0 in range(0, width, 6):
                # Past the end of the row, the last pixel is simply worked out again.
                x1, x2, x3 = min(x0 + 1, last), min(x0 + 2, last), min(x0 + 3, last)
                x4, x5 = min(x0 + 4, last), min(x0 + 5, last)
                sum0 = sum1 = sum2 = sum3 = sum4 = sum5 = load(biases, channel)
                for filter_row in range(side):
                    row = (top + filter_row) * row_step
                    taps = (channel * side + filter_row * LANES) * run
                    for tap in range(run):
                        weights, at = load(filters, taps + tap * LANES), row + tap
                        sum0 = multiply_add(sum0, weights, source[np.uint64(at + x0 * step)])
                        sum1 = multiply_add(sum1, weights, source[np.uint64(at + x1 * step)])
                        sum2 = multiply_add(sum2, weights, source[np.uint64(at + x2 * step)])
                        sum3 = multiply_add(sum3, weights, source[np.uint64(at + x3 * step)])
                        sum4 = multiply_add(sum4, weights, source[np.uint64(at + x4 * step)])
                        sum5 = multiply_add(sum5, weights, source[np.uint64(at + x5 * step)])
                start = first * outputs + channel
                store_at_least(target, start + x0 * outputs, sum0, floor)
                store_at_least(target, start + x1 * outputs, sum1, floor)
                store_at_least(target, start + x2 * outputs, sum2, floor)
                store_at_least(target, start + x3 * outputs, sum3, floor)
                store_at_least(target, start + x4 * outputs, sum4, floor)
                store_at_least(target, start + x5 * outputs, sum5, floor)


@kernel
def _add_enlarged(fine: F32x4, coarse: F32x4) -> None:
    for picture in range(len(fine)):
        for y in range(1, fine.shape[1] - 1):
            for x in range(1, fine.shape[2] - 1):
                own, above = fine[picture, y, x], coarse[picture, (y + 1) >> 1, (x + 1) >> 1]
                for channel in range(0, own.size, LANES):
                    total = multiply_add(load(own, channel), load(above, channel), 1.0)
                    store_at_least(own, channel, total, 0.0)
