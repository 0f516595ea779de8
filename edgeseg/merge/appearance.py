"""What a region looks like, and the price of joining two (see `Linkage`)."""

import math
from typing import NamedTuple

import numpy as np

from edgeseg.coarse.method import Linkage
from edgeseg.native import helper, kernel
from edgeseg.native.arrays import F32, Array, F32x2, F32x3, I32x2

# A row of features: sums of L, a, b, 1, roughness, votes, squared colours and pixels on the
# frame, then a histogram for each channel.
_SIZE, _ROUGHNESS, _VOTES, _SQUARES, _FRAME, _HISTOGRAMS = range(3, 9)
_BINS = 16
FEATURES = _HISTOGRAMS + 3 * _BINS
_CHROMA_RANGE = 40.0  # most of nature's a and b lie within ± this
_FIXED_POINT = 1 << 20
_NOISE_FLOOR = 2.0  # Lab units of roughness that a flat area has anyway
# A blend lies between neighbours this far apart, and at least this share of the way from each.
_BLEND_CONTRAST, _BLEND_SHARE, _BLEND_DETOUR = 12.0, 0.03, 0.3
_BLEND_VOTE = 0.005
_SOLID = 0.3  # with fewer votes a pixel than this, a region is a sliver, and cheaper to join
_SLIVER_WIDTH = 3
_TOO_LARGE = 30.0  # on the log of a price, for each time that a join passes the largest size
Channels = tuple[F32, F32, F32]


class Small(NamedTuple):
    """A region of fewer `pixels` joins a neighbour before prices reach `cut` × the default's."""

    pixels: float = 0.0
    cut: float = 0.0


class Pricing(NamedTuple):
    """All that a price depends on beside the two regions."""

    linkage: Linkage
    pixels: int
    small: Small


def describe(lab: Array, labels: Array, count: int, reach: int, dissolve_slivers: bool) -> Array:
    """One float32 row for each region. Rows add up when regions join.

    A pixel's neighbours lie `reach` away.
    """
    features = np.zeros((count, FEATURES), np.float32)
    scratch = np.empty((2, labels.shape[1]), np.float32)
    _add_pixels(lab, labels, reach, _BLEND_VOTE if dissolve_slivers else 1.0, scratch, features)
    return features


@helper
def _vote(histogram: F32, position: float, vote: np.float32) -> None:
    """Share a vote between the two nearest bins, so that a slight shift changes little."""
    within = np.minimum(np.maximum(position, np.float32(0)), np.float32(_BINS - 1.001))
    lower = np.uint32(within)
    share = (within - np.float32(lower)) * vote
    histogram[lower] += vote - share
    histogram[lower + 1] += share


@helper
def _compare(before: Channels, own: Channels, after: Channels, roughness: F32, blend: F32) -> None:
    """Judge pixels by their two neighbours along one axis.

    Roughness is the detour through the pixel's colour, so a step or a ramp has none. A blend is a
    pixel on a ramp, such as downsampling leaves along every sharp edge.
    """
    for x in range(roughness.size):
        first = second = direct = np.float32(0)
        for channel in range(3):
            first += abs(own[channel][x] - before[channel][x])
            second += abs(own[channel][x] - after[channel][x])
            direct += abs(before[channel][x] - after[channel][x])
        detour = first + second - direct
        roughness[x] += detour
        is_between = detour <= np.float32(_BLEND_DETOUR) * direct
        is_neither = min(first, second) >= np.float32(_BLEND_SHARE) * direct
        blend[x] += np.float32(is_between & is_neither & (direct > np.float32(_BLEND_CONTRAST)))


@helper
def _row(lab: F32x3, y: int, start: int) -> Channels:
    return lab[0, y, start:], lab[1, y, start:], lab[2, y, start:]


@kernel
def _add_pixels(
    lab: F32x3, labels: I32x2, reach: int, blend_vote: float, scratch: F32x2, features: F32x2
) -> None:
    chroma_scale, middle = (
        np.float32((_BINS - 1) / (2 * _CHROMA_RANGE)),
        np.float32((_BINS - 1) / 2),
    )
    (height, width), roughness, blend = labels.shape, scratch[0], scratch[1]
    for y in range(height):
        for x in range(width):
            roughness[x], blend[x] = _NOISE_FLOOR, 0
        above, below = _row(lab, max(y - reach, 0), 0), _row(lab, min(y + reach, height - 1), 0)
        _compare(above, _row(lab, y, 0), below, roughness, blend)
        left, own, right = _row(lab, y, 0), _row(lab, y, reach), _row(lab, y, 2 * reach)
        _compare(left, own, right, roughness[reach:-reach], blend[reach:-reach])
        for x in range(width):
            if labels[y, x] < 0:
                continue
            region = features[labels[y, x]]
            light, red, yellow = lab[0, y, x], lab[1, y, x], lab[2, y, x]
            region[0], region[1], region[2] = region[0] + light, region[1] + red, region[2] + yellow
            region[_SQUARES] += light * light + red * red + yellow * yellow
            region[_FRAME] += (y == 0) | (y == height - 1) | (x == 0) | (x == width - 1)
            region[_SIZE] += 1
            vote = np.float32(blend_vote) if blend[x] > 0 else np.float32(1)
            region[_VOTES] += vote
            region[_ROUGHNESS] += vote * np.sqrt(roughness[x])
            _vote(region[_HISTOGRAMS:], light * np.float32((_BINS - 1) / 100), vote)
            _vote(region[_HISTOGRAMS + _BINS :], red * chroma_scale + middle, vote)
            _vote(region[_HISTOGRAMS + 2 * _BINS :], yellow * chroma_scale + middle, vote)


@helper
def _chi_squared(first: F32, second: F32) -> float:
    """0 for equal histograms, 1 for disjoint ones."""
    first_share, second_share = np.float32(1) / first[_VOTES], np.float32(1) / second[_VOTES]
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
def _solidity(region: F32, length: int) -> float:
    """Near 0 for a sliver, towards a region along its side but not one at its end."""
    return region[_VOTES] / (_SOLID * min(region[_SIZE], _SLIVER_WIDTH * length))


@helper
def _variance(region: F32) -> float:
    means = region[0] ** 2 + region[1] ** 2 + region[2] ** 2
    return max(region[_SQUARES] - means / region[_SIZE], 0) / region[_SIZE]


@helper
def _framed(region: F32) -> float:
    return region[_FRAME] / math.sqrt(region[_SIZE])


@helper
def price(first: F32, second: F32, length: int, strength: float, pricing: Pricing) -> float:
    """The cost of joining two regions."""
    linkage, pixels, small = pricing
    roughness_ratio = first[_ROUGHNESS] * second[_VOTES] / (second[_ROUGHNESS] * first[_VOTES])
    unlikeness = _chi_squared(first, second) + linkage.texture * math.log(roughness_ratio) ** 2
    harmonic = 2.0 * first[_SIZE] * second[_SIZE] / (first[_SIZE] + second[_SIZE])
    squared_distance = 0.0
    for channel in range(3):
        squared_distance += (first[channel] / first[_SIZE] - second[channel] / second[_SIZE]) ** 2
    exponent = (
        _log_power(unlikeness + linkage.histogram_floor, linkage.histogram)
        + _log_power(math.sqrt(squared_distance) + linkage.colour_floor, linkage.colour)
        + _log_power(harmonic / pixels, linkage.size)
        - _log_power(length / math.sqrt(harmonic), linkage.contact)
    )
    if linkage.variety:
        exponent += _log_power((_variance(first) + _variance(second)) / 100 + 0.1, linkage.variety)
    if linkage.frame:  # the ground runs on out of the picture
        exponent -= linkage.frame * min(_framed(first), _framed(second), 1.0)
    if linkage.largest:
        excess = (first[_SIZE] + second[_SIZE]) / (linkage.largest * pixels)
        exponent += _TOO_LARGE * min(max(excess - 1, 0), 2)
    discount = min(_solidity(first, length), _solidity(second, length), 1.0)
    if discount < 1:  # a blend is unlike both its sides, and belongs to the nearer colour
        exponent += _log_power(min(math.sqrt(squared_distance) / 100 + 0.1, 1.0), 1 - discount)
    cost = discount * (strength / length + linkage.boundary_floor) * math.exp(np.float32(exponent))
    if min(first[_SIZE], second[_SIZE]) < small.pixels:  # in their own order, just under the cut
        return min(cost, small.cut * (0.75 + 0.24 * cost / (cost + linkage.cut)))
    return cost
