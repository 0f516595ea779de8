"""The edge networks, which move an outline on to the picture's own edge, one tile at a time.

A tile's prior runs from -1, outside, to 1, inside. A network says what to add to it.
"""

from typing import NamedTuple

import numpy as np

from edgeseg.native import helper, kernel
from edgeseg.native.arrays import F32, Array, F32x2, F32x3, F32x4, U8x2, U8x3
from edgeseg.native.casts import single, unsigned
from edgeseg.networks.layers import feature_map
from edgeseg.networks.unet import UNet

FEATURES = 6
WEIGHT_BYTES = 450_000  # as float32, with the room that reading them takes
_REACH = 4  # of the window that local statistics come from
_NOISE = 12.0  # a variance of colour that tells nothing
_CLEAR = 20.0  # a deviation of colour that counts as half of full contrast
_STATISTICS = 8  # colour, colour × prior, prior, and the colour's squared length


class Reader(NamedTuple):
    """One use of a network. It sees tiles of `side` cells, and answers for their `core`."""

    network: UNet
    side: int
    core: int
    trust: float = 1.0  # the share of its correction that is made

    @property
    def halo(self) -> int:
        return (self.side - self.core) // 2

    def correct(self, colours: Array, leans: Array) -> None:
        """Turn priors into answers, in place. The arguments are those of `features`."""
        _add_unfolded(self.network.forward(features(colours, leans)), self.trust, leans)

    def memory_bytes(self, tiles: int) -> int:
        """The workspace of `correct`."""
        maps = 4 * FEATURES * (self.side + 2) ** 2 + self.network.memory_bytes((self.side,) * 2)
        return tiles * (maps - 16_384) + 8 * (_STATISTICS + 1) * (self.side + _REACH) ** 2


_FINDER = UNet("outline", FEATURES, (32, 32, 48), (0, 1, 2), (16, 32), head_side=1)
# The first step sees far, to find the outline. The later ones only sharpen it.
FIND_EDGE, FIND_ALPHA = (
    Reader(_FINDER, 48, 32),
    Reader(_FINDER._replace(name="soft_outline"), 48, 32),
)
SHARPEN_EDGE = Reader(UNet("edge", FEATURES, (16, 16), (0, 1), (16,), head_side=1), 24, 16)
# Single pixels are mostly blur and noise, and following them wholly makes an outline ragged.
FINISH_EDGE = SHARPEN_EDGE._replace(trust=0.5)
SHARPEN_ALPHA = Reader(UNet("alpha", FEATURES, (16, 32), (0, 1), (16,), head_side=1), 24, 16)


def features(colours: Array, priors: Array) -> Array:
    """The networks' input, from uint8 (n, side², 4) colours and float32 (n, side, side) priors."""
    count, side, _ = priors.shape
    maps = feature_map(side, side, FEATURES, count)
    sums = np.empty((2, (_STATISTICS * (side + _REACH) + 2 * _REACH) * (side + _REACH)), np.float32)
    places = np.arange(side)
    spans = np.minimum(places, _REACH) + np.minimum(places[::-1], _REACH) + 1
    _fill_features(colours, priors, (1 / spans).astype(np.float32), sums, maps)
    return maps


@kernel
def _add_unfolded(head: F32x4, trust: float, leans: F32x3) -> None:
    """The head's first four channels are the 2×2 cells under it."""
    for tile in range(len(leans)):
        for y in range(leans.shape[1]):
            row, first = head[tile, (y >> 1) + 1], 2 * (y & 1)
            for x in range(leans.shape[2]):
                leans[tile, y, x] += (
                    single(trust) * row[unsigned((x >> 1) + 1), unsigned(first + (x & 1))]
                )


@helper
def _add_three(values: F32, step: int, totals: F32) -> None:
    before, own, after, inner = values, values[step:], values[2 * step :], totals[step:]
    for at in range(values.size - 2 * step):
        inner[at] = before[at] + own[at] + after[at]


@helper
def _centred(colours: U8x2, cell: int) -> tuple[np.float32, np.float32, np.float32]:
    """About 0, so that sums of squares keep their precision."""
    middle, at = np.float32(128), unsigned(cell)
    return colours[at, 0] - middle, colours[at, 1] - middle, colours[at, 2] - middle


@helper
def _sum_windows(colours: U8x2, prior: F32x2, sums: F32x2) -> None:
    """Each statistic is a plane with zeros round it, so that one flat filter sums them all."""
    side, totals, spare = len(prior), sums[0], sums[1]
    pitch = side + _REACH
    plane = unsigned(pitch * pitch)
    for at in range(totals.size):
        totals[at] = spare[at] = 0
    for y in range(side):
        for x in range(side):
            red, green, blue = _centred(colours, y * side + x)
            lean, place = prior[y, x], unsigned((y + _REACH) * pitch + x)
            squares = red * red + green * green + blue * blue
            for value in (red, green, blue, red * lean, green * lean, blue * lean, lean, squares):
                totals[place] = value
                place += plane
    for step in (1, pitch):
        _add_three(totals, step, spare)
        _add_three(spare, 3 * step, totals)


@kernel
def _fill_features(colours: U8x3, priors: F32x3, shares: F32, sums: F32x2, maps: F32x4) -> None:
    """Colour against its surroundings, the prior, the contrast, and which side a colour is like.

    The last is what a guided filter sees. A network this small could not multiply it out.
    """
    side = shares.size
    pitch = side + _REACH
    for tile in range(len(priors)):
        _sum_windows(colours[tile], priors[tile], sums)
        totals = sums[0, _REACH * pitch :]
        for y in range(side):
            for x in range(side):
                at, share, plane = y * pitch + x, shares[y] * shares[x], pitch * pitch
                own, target = _centred(colours[tile], y * side + x), maps[tile, y + 1, x + 1]
                lean = totals[unsigned(at + 6 * plane)] * share
                variance, likeness = totals[unsigned(at + 7 * plane)] * share, np.float32(0)
                for channel in range(3):
                    mean = totals[unsigned(at + channel * plane)] * share
                    together = totals[unsigned(at + (channel + 3) * plane)] * share - mean * lean
                    target[channel] = own[channel] - mean
                    variance -= mean * mean
                    likeness += target[channel] * together
                deviation = np.sqrt(variance + np.float32(_NOISE))
                gain = np.float32(1) / deviation
                for channel in range(3):
                    target[channel] *= gain
                target[3], target[4] = priors[tile, y, x], likeness * gain * gain
                target[5] = deviation / (deviation + np.float32(_CLEAR))
