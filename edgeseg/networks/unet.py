"""A U-Net as a description, which drives its forward pass, its cost and its training."""

from typing import NamedTuple

import numpy as np

from edgeseg.cost import Shape
from edgeseg.native.arrays import Array
from edgeseg.networks.layers import add_enlarged, convolve, halve
from edgeseg.networks.weights import shipped_layers


class UNet(NamedTuple):
    """Level 0 works at half of the input's size, and each further level at half of the last."""

    name: str  # of its weight file
    inputs: int
    widths: tuple[int, ...]  # channels at each level
    depths: tuple[int, ...]  # layers at each level on the way down, after the one that halves it
    decoded: tuple[int, ...]  # channels that each level but the last ends with on the way up
    head_side: int = 3

    def forward(
        self, features: Array, threads: int = 1, levels: list[Array] | None = None
    ) -> Array:
        """A half-size feature map of 16 channels, from one with even sides.

        `levels` gets what each level ends with on the way up, the coarsest first.
        """
        layers, skips = shipped_layers(self.name), []
        for level, depth in enumerate(self.depths):
            features = halve(features, layers[f"down.{level}"], threads)
            for index in range(depth):
                features = convolve(features, layers[f"encode.{level}.{index}"], threads)
            skips.append(features)
        skips.pop()
        for level in reversed(range(len(skips))):
            features = convolve(features, layers[f"up.{level}"], threads, floor=-np.inf)
            features = add_enlarged(skips.pop(), features)
            features = convolve(features, layers[f"decode.{level}"], threads)
            if levels is not None:
                levels.append(features)
        return convolve(features, layers["head"], threads, floor=-np.inf)

    def memory_bytes(self, shape: Shape) -> int:
        """The most that `forward` holds at once for an input of this size."""
        sizes = [[-(-side // (2 << level)) for side in shape] for level in range(len(self.widths))]
        areas = [(height + 2) * (width + 2) for height, width in sizes]
        maps = [4 * area * channels for area, channels in zip(areas, self.widths, strict=True)]
        # A level holds its layer's source and target, beside the skips of the levels above it.
        return 16_384 + max(sum(maps[:level]) + 2 * maps[level] for level in range(len(maps)))
