"""The boundary network, which marks where a person would draw a line."""

import numpy as np

from edgeseg.cost import Cost, Shape
from edgeseg.native import kernel
from edgeseg.native.arrays import Array, ConstU8x3, F32x2, F32x3
from edgeseg.networks.layers import feature_map
from edgeseg.networks.unet import UNet

# The head gives each half-size pixel the answers for the 2×2 picture pixels under it.
BOUNDARIES = UNet("boundaries", 3, (32, 32, 48, 64, 80), (0, 2, 2, 2, 2), (16, 32, 48, 64))
ON_A_LINE, NEAR_A_MAJOR_LINE = 0, 4  # the first of the four channels of each answer
WEIGHT_BYTES = 2_300_000  # as float32, with the room that reading them takes
CONTRAST_FLOOR = 16  # grey levels added to the deviation, so that flat pictures stay flat
RIM = 2  # pixels along the frame repeat those inside, as the frame itself looks like a boundary
LEAST_LOGIT = -30.0  # keeps the exponential finite


def cost(shape: Shape) -> Cost:
    """Of `boundary_logits` and `probability`. The first call reads the weights, and they stay."""
    pixels = shape[0] * shape[1]
    return Cost(BOUNDARIES.memory_bytes(shape), 3e-4 + 7e-8 * pixels, 4 * pixels + WEIGHT_BYTES)


def probability(logits: Array) -> Array:
    """From log-odds."""
    return 1 / (1 + np.exp(-logits))


def boundary_logits(rgb: Array, threads: int = 1) -> Array:
    """Float32 (h, w) log-odds of a boundary in uint8 (h, w, 3) `rgb`."""
    return unfolded(BOUNDARIES.forward(standardised(rgb), threads), rgb.shape[:2])


def unfolded(head: Array, shape: tuple[int, ...], channel: int = ON_A_LINE) -> Array:
    """One of the head's answers as float32 log-odds for a picture of that shape."""
    logits = np.empty(shape, np.float32)
    _unfold(head[0], channel, logits)
    return logits


def standardised(rgb: Array) -> Array:
    """The network's input."""
    height, width = (side + side % 2 for side in rgb.shape[:2])
    features = feature_map(height, width, 3)
    _fill_standardised(np.ascontiguousarray(rgb), features[0])
    return features


@kernel
def _fill_standardised(rgb: ConstU8x3, features: F32x3) -> None:
    """Take out exposure and contrast. An odd last row or column is repeated."""
    height, width, _ = rgb.shape
    total = squares = np.int64(0)
    for value in rgb.flat:
        total += np.int64(value)
        squares += np.int64(value) ** 2
    mean = total / rgb.size
    gain = np.float32(1 / (max(squares / rgb.size - mean * mean, 0) ** 0.5 + CONTRAST_FLOOR))
    for y in range(features.shape[0] - 2):
        for x in range(features.shape[1] - 2):
            for channel in range(3):
                value = rgb[min(y, height - 1), min(x, width - 1), channel]
                features[y + 1, x + 1, channel] = (np.float32(value) - np.float32(mean)) * gain


@kernel
def _unfold(features: F32x3, channel: int, logits: F32x2) -> None:
    height, width = logits.shape
    rim = RIM if min(height, width) > 4 * RIM else 0
    for y in range(height):
        inner_y = min(max(y, rim), height - 1 - rim)
        row, first = features[(inner_y >> 1) + 1], channel + 2 * (inner_y & 1)
        for x in range(width):
            inner_x = min(max(x, rim), width - 1 - rim)
            logits[y, x] = max(row[(inner_x >> 1) + 1, first + (inner_x & 1)], LEAST_LOGIT)
