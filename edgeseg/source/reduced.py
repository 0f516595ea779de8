"""A picture that was decoded at a reduced size, and what becomes of its mask."""

import itertools
from collections.abc import Callable

import numpy as np

from edgeseg.cost import Shape
from edgeseg.native.arrays import Array
from edgeseg.source.header import Picture
from edgeseg.source.mask import Mask
from edgeseg.source.pillow import Decoded
from edgeseg.source.pixels import Pixels, nearest_indices, strips

_NEIGHBOURS = sorted(itertools.product((0, 1, 2), repeat=2), key=lambda at: at.count(1))[:-1]


def reduced_picture(decoded: Decoded, shrink: int, shape: Shape, mask: Mask | None) -> Picture:
    """The picture at its full `shape`."""
    assert decoded.view is not None
    small = mask and _reduce_mask(mask, decoded.view, shrink, decoded.turn[1:])
    pixels = decoded.pixels(small)
    return Picture(_EnlargedPixels(pixels, shape), mask, Picture(pixels, small))


class _EnlargedPixels(Pixels):
    def __init__(self, reduced: Pixels, shape: Shape) -> None:
        self.shape, self._reduced = shape, reduced
        self._rows, self._columns = map(nearest_indices, reduced.shape, shape, strict=True)

    def read(self, rows: slice) -> Array:
        wanted = self._rows[rows]
        block = self._reduced.read(slice(int(wanted[0]), int(wanted[-1]) + 1))
        return block.take(self._columns, axis=1)[wanted - wanted[0]]

    def sample(self, ys: Array, xs: Array, spread: int, colours: Array) -> None:
        spread = round(spread * self._reduced.shape[0] / self.shape[0])
        self._reduced.sample(self._rows[ys], self._columns[xs], spread, colours)


def _reduce_mask(mask: Mask, view: Array, shrink: int, flips: tuple[bool, ...]) -> Mask | None:
    """Which pixels of the reduced `view` hold a pixel of the mask.

    Those on the mask's edge are blends with what lies outside, so they get the colour of a
    neighbour that is wholly inside. `flips` are the axes whose part-filled block comes first.
    """
    shape = view.shape[0], view.shape[1]
    pads = [
        (spare, 0) if flipped else (0, spare)
        for spare, flipped in zip(np.negative(mask.shape) % shrink, flips, strict=True)
    ]

    def blocks(combine: Callable[..., Array], rows: slice) -> Array:
        """Blocks' rows combined, and each block's `shrink` booleans as one number."""
        parts = []
        for part in strips((rows.stop - rows.start, shape[1] * shrink**2)):
            ys = np.arange((rows.start + part.start) * shrink, (rows.start + part.stop) * shrink)
            full = mask.read((ys - pads[0][0]).clip(0, mask.shape[0] - 1))
            parts.append(combine(full.reshape(-1, shrink, mask.shape[1]), axis=1))
        return np.pad(np.concatenate(parts), ((0, 0), pads[1]), "edge").view(f"u{shrink}")

    all_inside = int.from_bytes(bytes([1] * shrink))
    for rows in strips(shape):
        top, bottom = max(rows.start - 1, 0), min(rows.stop + 1, shape[0])
        border = (top - rows.start + 1, rows.stop + 1 - bottom), (1, 1)
        whole = np.pad(blocks(np.all, slice(top, bottom)) == all_inside, border)
        blended = ~whole[1:-1, 1:-1]
        for down, across in _NEIGHBOURS:  # the nearest last
            beside = whole[down : down + len(blended), across : across + shape[1]]
            ys, xs = np.divmod(np.flatnonzero(blended & beside), shape[1])
            view[rows.start + ys, xs] = view[rows.start + ys + down - 1, xs + across - 1]
    return Mask.pack(shape, lambda rows: blocks(np.any, rows) != 0)
