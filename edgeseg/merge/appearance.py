"""What a region looks like, and the price of joining two (see `Linkage`)."""

import math

import numpy as np

from edgeseg.native import helper, kernel
from edgeseg.native.arrays import F32, F64, Array, F32x2, F32x3, I32x2

# A row of features: sums of L, a, b, 1 and roughness, then a histogram for each Lab channel.
_SIZE, _ROUGHNESS, _HISTOGRAMS = 3, 4, 5
_BINS = 16
FEATURES = _HISTOGRAMS + 3 * _BINS
_CHROMA_RANGE = 40.0  # most of nature's a and b lie within ± this
_FIXED_POINT = 1 << 20


def describe(lab: Array, strength: Array, labels: Array, count: int) -> Array:
    """One float32 row for each region. Rows add up when regions join."""
    features = np.zeros((count, FEATURES), np.float32)
    _add_pixels(lab, strength, labels, features)
    return features


@helper
def _vote(histogram: F32, position: float) -> None:
    """Share one vote between the two nearest bins, so that a slight shift changes little."""
    within = np.minimum(np.maximum(position, np.float32(0)), np.float32(_BINS - 1.001))
    lower = np.uint32(within)
    share = within - np.float32(lower)
    histogram[lower] += np.float32(1) - share
    histogram[lower + 1] += share


@kernel
def _add_pixels(lab: F32x3, strength: F32x2, labels: I32x2, features: F32x2) -> None:
    chroma_scale, middle = (
        np.float32((_BINS - 1) / (2 * _CHROMA_RANGE)),
        np.float32((_BINS - 1) / 2),
    )
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            if labels[y, x] < 0:
                continue
            region = features[labels[y, x]]
            for channel in range(3):
                region[channel] += lab[channel, y, x]
            region[_SIZE] += 1
            region[_ROUGHNESS] += np.sqrt(strength[y, x] + np.float32(1))
            _vote(region[_HISTOGRAMS:], lab[0, y, x] * np.float32((_BINS - 1) / 100))
            _vote(region[_HISTOGRAMS + _BINS :], lab[1, y, x] * chroma_scale + middle)
            _vote(region[_HISTOGRAMS + 2 * _BINS :], lab[2, y, x] * chroma_scale + middle)


@helper
def _chi_squared(first: F32, second: F32) -> float:
    """0 for equal histograms, 1 for disjoint ones."""
    first_share, second_share = np.float32(1) / first[_SIZE], np.float32(1) / second[_SIZE]
    total = np.int32(0)  # an integer sum vectorises, and is the same in any order
    for at in range(_HISTOGRAMS, FEATURES):
        one, other = first[at] * first_share, second[at] * second_share
        term = (one - other) * (one - other) / (one + other + np.float32(1e-12))
        total += np.int32(term * np.float32(_FIXED_POINT))
    return total / (6 * _FIXED_POINT)


@helper
def _log_power(base: float, exponent: float) -> float:
    return exponent * math.log(np.float32(base + 1e-12)) if exponent else 0.0


@helper
def price(
    first: F32, second: F32, length: int, strength: float, linkage: F64, pixels: int
) -> float:
    """The cost of joining two regions. `linkage` holds the fields of a `Linkage`."""
    boundary_floor, histogram, histogram_floor = linkage[1], linkage[2], linkage[3]
    colour, colour_floor, size, contact = linkage[4], linkage[5], linkage[6], linkage[7]
    roughness_ratio = first[_ROUGHNESS] * second[_SIZE] / (second[_ROUGHNESS] * first[_SIZE])
    texture = linkage[8] * math.log(roughness_ratio) ** 2
    harmonic = 2.0 * first[_SIZE] * second[_SIZE] / (first[_SIZE] + second[_SIZE])
    squared_distance = 0.0
    for channel in range(3):
        squared_distance += (first[channel] / first[_SIZE] - second[channel] / second[_SIZE]) ** 2
    exponent = (
        _log_power(_chi_squared(first, second) + texture + histogram_floor, histogram)
        + _log_power(math.sqrt(squared_distance) + colour_floor, colour)
        + _log_power(harmonic / pixels, size)
        - _log_power(length / math.sqrt(harmonic), contact)
    )
    return (strength / length + boundary_floor) * math.exp(np.float32(exponent))
