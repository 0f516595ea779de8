"""What is known of an input before its pixels are touched, and how it is then opened."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edgeseg.cost import Cost, Shape
from edgeseg.errors import ImageError
from edgeseg.native.arrays import Array
from edgeseg.source.mask import Mask
from edgeseg.source.pixels import Box, Pixels, shape_of

MAX_PIXELS = 175_000_000  # just under the size that Pillow refuses
MAX_SIDE = 1 << 24  # downsampling sums a column in 32 bits


class Decoding(NamedTuple):
    """One way to get at the pixels: at 1/`shrink` of their size, for this cost."""

    shrink: int
    cost: Cost


class Header(NamedTuple):
    """All that the planner sees of an input."""

    shape: Shape  # upright
    decodings: tuple[Decoding, ...] = (Decoding(1, Cost(0, 0.0)),)  # the best first
    reading_bytes: int = 0  # what each thread that reads the pixels needs to convert them
    mask_runs: int | None = None  # at least `Mask.runs`; None without a mask
    unseen_alpha: bool = False  # `mask_runs` is the worst case, as the alpha is not decoded yet
    mask_pixels: int = 0  # about how many are inside the mask
    has_alpha: bool = False  # whether the input itself may hide pixels
    box: Box | None = None  # the part that is worked on, where a mask leaves out most of the rest

    @property
    def area(self) -> Header:
        """The header of that part."""
        return self._replace(shape=shape_of(self.box), box=None) if self.box else self

    @property
    def mask_share(self) -> float:
        """About how much of the picture is inside the mask."""
        return min(self.mask_pixels / (self.shape[0] * self.shape[1]), 1) or 1

    def under(self, mask: Mask | None) -> Header:
        """The same, with all that is left out of it known."""
        runs, pixels, box = (mask.runs, mask.about_area, mask.box()) if mask else (None, 0, None)
        if box and 2 * math.prod(shape_of(box)) > math.prod(self.shape):
            box = None
        return self._replace(mask_runs=runs, unseen_alpha=False, mask_pixels=pixels, box=box)

    def uncropped(self, labels: Array) -> Array:
        """The labels of `area` in their place, with 0 round them."""
        if not self.box:
            return labels
        whole = np.zeros(self.shape, labels.dtype)
        whole[self.box] = labels
        return whole

    def keeping(self, more_bytes: int, more_seconds: float = 0.0) -> Header:
        """The same, with that much more memory held and time spent however it is decoded."""
        decodings = (
            Decoding(shrink, Cost(scratch, seconds + more_seconds, kept + more_bytes))
            for shrink, (scratch, seconds, kept) in self.decodings
        )
        return self._replace(decodings=tuple(decodings))


class Picture(NamedTuple):
    """An opened input."""

    pixels: Pixels
    mask: Mask | None = None
    # The same picture as it was decoded, if that is smaller or in other colours, and what then
    # turns its (h, w, 3) means into sRGB. Averaging that is cheaper than averaging `pixels`.
    stored: Picture | None = None
    to_srgb: Callable[[Array], Array] | None = None
    opacity: Callable[[slice], Array] | None = None  # rows of its own alpha, if that is 8-bit

    def sample(self, ys: Array, xs: Array, spread: int, colours: Array) -> None:
        """`Pixels.sample`, but black where a pixel outside the mask would show."""
        self.pixels.sample(ys, xs, spread, colours)
        if self.mask:
            self.mask.hide(ys, xs, spread, colours)

    def cropped(self, box: Box | None) -> Picture:
        """The part in a box, read in place."""
        if not box:
            return self
        pixels, mask = self.pixels.cropped(box), self.mask and self.mask.cropped(box)
        if self.stored and self.stored.pixels.shape == self.pixels.shape:
            return Picture(
                pixels, mask, Picture(self.stored.pixels.cropped(box), mask), self.to_srgb
            )
        return Picture(pixels, mask)


class Source(ABC):
    """An input. A result holds on to its source, to cut or draw the picture again."""

    header: Header
    path: Path | None = None  # the file that it came from, if that is known
    turn: tuple[bool, ...] | None = None  # how a photo is turned upright: see `pillow.turn_of`
    _mask: Mask | None

    def use_mask(self, mask: Mask | Array | None) -> None:
        """Take the user's mask, or None, and put it in the header with any alpha."""
        header, shape = self.header, self.header.shape
        self._mask = self._visible(Mask.of(mask, shape))
        if mask is not None:  # a reduced decode has a mask of its own size too
            header = header.keeping(min(len(header.decodings), 2) * Mask.memory_bytes(shape))
        header = header._replace(has_alpha=header.unseen_alpha or bool(self._mask))
        checkerboard = header._replace(mask_runs=shape[0] * ((shape[1] + 1) // 2))
        self.header = checkerboard if header.unseen_alpha else header.under(self._mask)

    def _visible(self, within: Mask | None) -> Mask | None:
        """That mask, less what the input itself is known to hide."""
        return within

    def is_unchanged(self) -> bool:
        """Whether `open` is sure to give the pixels that it gave before."""
        return False

    def keep_to(self, labels: Array) -> None:
        """From now on, also leave out the pixels whose label is 0."""
        self._mask = Mask.pack(self.header.shape, lambda rows: labels[rows] != 0, self._mask)

    @abstractmethod
    def open(self, shrink: int = 1) -> Picture:
        """Get at the pixels, in one of the header's `decodings`."""


def checked_shape(height: int, width: int, what: str) -> Shape:
    """Refuse a size that is empty or past the limits."""
    if height < 1 or width < 1:
        raise ImageError(f"{what} is empty ({height} rows, {width} columns): it needs a pixel.")
    if height * width > MAX_PIXELS or max(height, width) > MAX_SIDE:
        raise ImageError(
            f"{what} is {width}×{height} pixels, past the limit of {MAX_PIXELS // 10**6} "
            f"megapixels and {MAX_SIDE:,} a side: shrink it or cut it into tiles."
        )
    return height, width
