"""The forward pass: a U-Net that works at 1/2 to 1/16 of the picture's size.

Its last layer gives each half-size pixel the answers for the 2×2 picture pixels under it.
`tools/train_contour.py` trains it.
"""

import numpy as np

from edgeseg.coarse._boundary_network.layers import Layer, add_enlarged, convolve, feature_map
from edgeseg.cost import Shape
from edgeseg.native import kernel
from edgeseg.native.arrays import Array, ConstU8x3, F32x2, F32x3

WIDTHS = (32, 32, 48, 64)  # channels at each level, finest first
DEPTHS = (1, 2, 2, 2)  # layers at each level on the way down, after the one that halves the size
DECODED = (16, 32, 48)  # channels that each level ends with on the way up
CONTRAST_FLOOR = 16  # grey levels added to the deviation, so that flat pictures stay flat
LEAST_LOGIT = -30.0  # keeps the exponential finite


def boundary_logits(rgb: Array, layers: dict[str, Layer], threads: int = 1) -> Array:
    """Float32 (h, w) log-odds that a person would draw a boundary in uint8 (h, w, 3) `rgb`."""
    features, skips = _standardised(rgb), []
    for level, depth in enumerate(DEPTHS):
        features = convolve(features, layers[f"down.{level}"], threads, stride=2)
        for index in range(depth):
            features = convolve(features, layers[f"encode.{level}.{index}"], threads)
        skips.append(features)
    skips.pop()
    for level in reversed(range(len(skips))):
        features = convolve(features, layers[f"up.{level}"], threads, floor=-np.inf)
        features = add_enlarged(skips.pop(), features)
        features = convolve(features, layers[f"decode.{level}"], threads)
    features = convolve(features, layers["head"], threads, floor=LEAST_LOGIT)
    logits = np.empty(rgb.shape[:2], np.float32)
    _unfold(features, logits)
    return logits


def memory_bytes(shape: Shape) -> int:
    """The most that `boundary_logits` holds at once."""
    sizes = [[-(-side // (2 << level)) for side in shape] for level in range(len(WIDTHS))]
    areas = [(height + 2) * (width + 2) for height, width in sizes]
    maps = [4 * area * channels for area, channels in zip(areas, WIDTHS, strict=True)]
    # A level holds its layer's source and target, beside the skips of the levels above it.
    return 16_384 + max(sum(maps[:level]) + 2 * maps[level] for level in range(len(maps)))


def _standardised(rgb: Array) -> Array:
    height, width = (side + side % 2 for side in rgb.shape[:2])
    features = feature_map(height, width, 3)
    _fill_standardised(np.ascontiguousarray(rgb), features)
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
def _unfold(features: F32x3, logits: F32x2) -> None:
    """Channels 0 to 3 are the 2×2 pixels. The others only serve training."""
    for y in range(logits.shape[0]):
        row, first = features[(y >> 1) + 1], 2 * (y & 1)
        for x in range(logits.shape[1]):
            logits[y, x] = row[(x >> 1) + 1, first + (x & 1)]
