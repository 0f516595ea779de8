"""The cascade, led by the edge networks."""

import math

import numpy as np

from edgeseg.cost import Cost, Shape, in_turn
from edgeseg.native.arrays import Array, label_dtype
from edgeseg.refinement.cascade import Cascade
from edgeseg.source.header import Header, Picture
from edgeseg.source.pixels import POINTS_AT_ONCE, RandomAccessPixels
lazy from edgeseg.refinement.canvas import Canvas
lazy from edgeseg.refinement.descent import EDGE, Descent, Placed, first_cell
lazy from edgeseg.refinement.tiles import cells_of

_SIDES_OF_OUTLINE = 12  # a photo's boundaries, with their junctions, in lengths of its side


class Learned(Cascade):
    """The networks draw the segments, and the propagator follows that drawing.

    So the outlines are the networks', and every segment is still there and in one piece.
    """

    name = "learned"

    def cost(self, header: Header, coarse: Shape) -> Cost:
        pixels, cells = math.prod(header.shape), math.prod(coarse)
        drawing = self._descent(header.shape, coarse).cost(
            header, _SIDES_OF_OUTLINE * pixels**0.5, cells
        )
        following = super().cost(header._replace(reading_bytes=32 * POINTS_AT_ONCE), coarse)
        held = pixels * label_dtype(cells)().itemsize + 16 * cells + drawing.kept_bytes
        seconds = in_turn(drawing, following).seconds
        return Cost(drawing.memory_bytes + following.memory_bytes + held, 1.3 * seconds)

    def fill(self, picture: Picture, coarse: Array, labels: Array) -> None:
        if coarse.shape != labels.shape:
            drawing, values = np.empty_like(labels), np.arange(coarse.max() + 1)
            rough = Placed(cells_of(coarse), (0, 0, coarse.shape[1], coarse.shape[0]))
            descent = self._descent(labels.shape, coarse.shape)
            descent.paint(picture, rough, Canvas.of_labels(drawing, values))
            picture = Picture(_Drawing(drawing))
        super().fill(picture, coarse, labels)

    def _descent(self, shape: Shape, coarse: Shape) -> Descent:
        zoom = min(shape[0] / coarse[0], shape[1] / coarse[1])
        return Descent(EDGE, first_cell(zoom), 1, self.threads, self.lean)


class _Drawing(RandomAccessPixels):
    """Labels as colours that lie far apart."""

    def __init__(self, labels: Array) -> None:
        self.shape, self._labels = labels.shape, labels

    def read(self, rows: slice) -> Array:
        return _colours(self._labels[rows])

    def at(self, ys: Array, xs: Array) -> Array:
        return _colours(self._labels[ys, xs])


def _colours(labels: Array) -> Array:
    spread = labels[..., None] * np.array([0xD1A3_5B07, 0xAB1C_5ED5, 0x8D2A_4C8B], np.uint32)
    return (spread >> 24).astype(np.uint8)
