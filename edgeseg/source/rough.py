"""A rough mask as users bring it: labels, probabilities, logits or class scores, of any size."""

import copy
import math
from collections.abc import Callable, Sequence
from numbers import Real
from typing import Literal

import numpy as np

from edgeseg.cost import Shape
from edgeseg.errors import ImageError, OptionError
from edgeseg.native.arrays import Array
from edgeseg.source.mask_pictures import sample_of
from edgeseg.source.pixels import strips
from edgeseg.source.softness import HALF, is_soft

Letterbox = bool | Literal["centre", "top-left"] | Sequence[float]
Window = tuple[float, float, float, float]  # left, top, right and bottom, in the mask's pixels
MOST_LABELS = 1 << 23
STRIP_BYTES = 48  # for each value of a strip, as it is read
_LARGEST_PLAIN = np.iinfo(np.uint16).max - 1
_OVERSHOOT = 0.25  # past 0..1, which cubic resizing leaves in a probability
_MOST_NEGATIVE_LABELS = 8  # in int8, past which the values are a quantised network's
_DIMMEST = 24  # the least white of a lossy mask
_STEEPEST = 3.0  # log-odds from one pixel to the next. Steeper ones hide where the outline lies.
_PLACES: dict[object, float] = {"centre": 0.5, "center": 0.5, "top-left": 0.0}
_SAME_SHAPE = 0.03  # in the log of width over height


class RoughMask:
    """Each pixel has a label, which is an index into `values`, and is more or less sure of it."""

    values: Array
    is_hard = False  # whether every pixel is wholly sure

    def __init__(
        self, array: Array, picture: Shape, letterbox: Letterbox = False, is_lossy: bool = False
    ) -> None:
        self.picture, self._letterbox = picture, letterbox
        self._array = _planes(array, picture)
        self.window = _window(letterbox, self.shape, picture)
        self._lean: Callable[[Array], Array] | None = None
        self._gain, self._is_plain = 1.0, True
        low, high, is_whole = self._survey()
        is_unit = -_OVERSHOOT <= low <= high <= 1 + _OVERSHOOT
        if len(self._array) > 1:
            self.values = np.arange(
                len(self._array), dtype=np.min_scalar_type(len(self._array) - 1)
            )
            self._read_scores(low >= 0 and high <= 1.001)
        elif white := self._white(is_lossy, high):
            self._read_soft(lambda grey: grey * np.float32(2 / white) - 1, low, high)
        elif is_whole:
            self._read_labels(low, high)
        elif is_unit or (-25 < low < 1 and 200 < high < 280):
            half = np.float32(0.5 if is_unit else HALF + 0.5)
            self._read_soft(lambda share: share / half - 1, low, high)
        else:
            gentle = np.float32(self._gentleness() / 2)
            self._read_soft(lambda logits: np.tanh(gentle * logits), low, high)

    @property
    def shape(self) -> Shape:
        return self._array.shape[1], self._array.shape[2]

    @property
    def planes(self) -> int:
        return len(self._array)

    def read(self, rows: slice) -> tuple[Array, Array | None]:
        """Those rows' int32 labels, and how sure each is, from 0 to 1, unless all are."""
        if self.is_hard:
            block = self._rows(rows)
            return (block if self._is_plain else self.values.searchsorted(block)).astype("i4"), None
        assert self._lean
        if self.planes > 1:
            labels, lead = self._ranked(rows)
            return labels, self._lean(lead)
        lean = self._lean(self._rows(rows).astype(np.float32)) * np.float32(self._gain)
        return (lean > 0).astype(np.int32), np.minimum(abs(lean), 1)

    def turned(self, turn: Callable[[Array], Array]) -> RoughMask:
        """As if `turn`, which takes (h, w, planes), had been applied to what the user gave."""
        other = copy.copy(self)
        other._array = np.moveaxis(turn(np.moveaxis(self._array, 0, 2)), 2, 0)
        named = self._letterbox if isinstance(self._letterbox, bool | str) else True
        other.window = _window(named, other.shape, self.picture)
        return other

    def chances(self, most_pixels: int) -> Array:
        """Float32, from at most so many of its pixels: how likely each is to be other than 0."""
        other, step = copy.copy(self), math.ceil(math.sqrt(math.prod(self.shape) / most_pixels))
        other._array = self._array[:, min(step // 2, self.shape[0] - 1) :: step]
        other._array = other._array[:, :, min(step // 2, self.shape[1] - 1) :: step]
        chances = np.empty(other.shape, np.float32)
        for rows in other._strips():
            labels, sure = other.read(rows)
            is_object = (self.values != 0).take(labels)
            chances[rows] = is_object if sure is None else 0.5 + (is_object - 0.5) * sure
        return chances

    def is_sideways(self) -> bool:
        """Whether it has the shape of the picture on its side."""
        own, wanted = (math.log(shape[1] / shape[0]) for shape in (self.shape, self.picture))
        return not self._letterbox and abs(own + wanted) < _SAME_SHAPE < abs(wanted) / 2

    def _rows(self, rows: slice) -> Array:
        return self._array[0, rows]

    def _strips(self) -> list[slice]:
        return list(strips((self.shape[0], self.shape[1] * self.planes)))

    def _survey(self) -> tuple[float, float, bool]:
        """The lowest and highest value, and whether all are whole numbers."""
        low, high = self._array.min().item(), self._array.max().item()
        if math.isnan(low):
            raise ImageError("the mask holds NaN: replace that with the value for the background.")
        blocks = (self._rows(rows) for rows in self._strips())
        is_whole = self._array.dtype.kind != "f" or (
            math.isfinite(high - low) and all((block == np.rint(block)).all() for block in blocks)
        )
        return low, high, is_whole

    def _white(self, is_lossy: bool, high: float) -> float:
        """The value that means wholly inside, if these are the greys of a soft mask. Or else 0."""
        dtype = self._array.dtype
        if dtype == np.uint16 and high > _LARGEST_PLAIN / 2:
            return 65535 * is_soft(
                lambda rows: (self._rows(rows) >> 8).astype(np.uint8), self.shape
            )
        if dtype != np.uint8 or not is_lossy:
            return 255 * (dtype == np.uint8 and is_soft(self._rows, self.shape))
        if 0 < high < _DIMMEST:
            raise ImageError(
                f"the mask's greys reach only {high}, which JPEG loses: save it as PNG."
            )
        some = sample_of(self._array[0])
        lit = np.sort(np.append(some[some > high / 2], high))
        return 255 if high > 0.9 * 255 or not high else float(lit[lit.size // 2])

    def _read_labels(self, low: float, high: float) -> None:
        if self._array.dtype == np.int8 and low < -_MOST_NEGATIVE_LABELS:
            some = sample_of(self._array[0])
            if np.unique(some[some < 0]).size > _MOST_NEGATIVE_LABELS:
                raise ImageError(
                    "the mask looks like a quantised network's int8 output, which doesn't say "
                    "where its zero is: pass scale * (mask - float(zero_point)). If these are "
                    "labels, pass them as int16."
                )
        self.is_hard, self._is_plain = True, 0 <= low <= high <= _LARGEST_PLAIN
        if self._is_plain:  # which is far quicker than looking each one up
            self.values = np.arange(int(high) + 1).astype(self._array.dtype)
            return
        self.values = np.unique(np.concatenate([np.unique(self._rows(r)) for r in self._strips()]))
        if self.values.size > MOST_LABELS:
            raise ImageError(f"the mask has more than {MOST_LABELS:,} labels, which is the limit.")

    def _read_soft(self, lean: Callable[[Array], Array], low: float, high: float) -> None:
        """A timid network's answers are stretched, so that its surest count as sure."""
        self.values, self._lean = np.array([False, True]), lean
        least, most = lean(np.array([low, high], np.float32))
        self._gain = 1 / min(-least, most, 1) if least < 0 < most else 1

    def _read_scores(self, are_probabilities: bool) -> None:
        gentle = np.float32(1 if are_probabilities else self._gentleness() / 2)
        self._lean = lambda lead: (
            np.minimum(lead, 1) if are_probabilities else np.tanh(gentle * lead)
        )

    def _ranked(self, rows: slice) -> tuple[Array, Array]:
        """The best class, and its lead over the next."""
        best = np.nan_to_num(self._array[0, rows].astype(np.float32))
        labels, second = np.zeros(best.shape, np.int32), np.full_like(best, -np.inf)
        for label in range(1, self.planes):
            scores = self._array[label, rows].astype(np.float32, copy=False)
            np.maximum(second, np.minimum(best, scores), out=second)
            labels[scores > best] = label
            np.maximum(best, scores, out=best)
        with np.errstate(over="ignore", invalid="ignore"):
            return labels, np.nan_to_num(best - second)

    def _gentleness(self) -> float:
        """A factor that keeps logits from changing by more than `_STEEPEST` across the outline."""
        steps, some = [np.zeros(0)], self._strips()
        for rows in some[:: len(some) // 16 + 1]:
            block = self._rows(rows).astype(np.float32)
            labels, lead = self._ranked(rows) if self.planes > 1 else (block > 0, abs(block))
            crossed = labels[:, 1:] != labels[:, :-1]
            steps.append(
                np.minimum(lead[:, 1:][crossed], 1e4) + np.minimum(lead[:, :-1][crossed], 1e4)
            )
        found = np.sort(np.concatenate(steps))
        return _STEEPEST / max(float(found[found.size // 2]) if found.size else 0, _STEEPEST)


def _planes(array: Array, picture: Shape) -> Array:
    """As (planes, h, w)."""
    given = array.shape
    if array.dtype.kind not in "biuf":
        raise ImageError(f"the mask is {array.dtype}, but it must be booleans, integers or floats.")
    while array.ndim > 2 and 1 in array.shape:
        array = array.squeeze(array.shape.index(1))
    if array.ndim not in (2, 3) or not array.size:
        raise ImageError(
            f"the mask has shape {given}, but it must be (h, w), or (classes, h, w) scores: pass "
            "one picture's at a time."
        )
    if array.ndim == 2:
        return array[None]
    if array.dtype == bool:
        raise ImageError(
            f"the mask is a stack of booleans, {given}, which doesn't say what lies outside them "
            "all: pass one at a time, or a map of labels."
        )

    def oddness(shape: tuple[int, ...]) -> float:
        aspect = math.log(shape[1] / shape[0])
        return min(abs(aspect), abs(aspect - math.log(picture[1] / picture[0])))

    is_last = oddness(array.shape[:2]) + _SAME_SHAPE < oddness(array.shape[1:])
    return np.moveaxis(array, 2, 0) if is_last else array


def _window(letterbox: Letterbox, shape: Shape, picture: Shape) -> Window:
    """Where the picture lies in the mask."""
    height, width = shape
    if letterbox is False or letterbox is None:
        return 0.0, 0.0, float(width), float(height)
    if letterbox is True or (isinstance(letterbox, str) and letterbox in _PLACES):
        zoom, share = min(height / picture[0], width / picture[1]), _PLACES.get(letterbox, 0.5)
        top, left = share * (height - zoom * picture[0]), share * (width - zoom * picture[1])
        return left, top, left + zoom * picture[1], top + zoom * picture[0]
    sides = () if isinstance(letterbox, str) or np.ndim(letterbox) != 1 else tuple(letterbox)
    if len(sides) == 4 and all(isinstance(side, Real) for side in sides):
        left, top, right, bottom = map(float, sides)
        if 0 <= left < right <= width and 0 <= top < bottom <= height:
            return left, top, right, bottom
    raise OptionError(
        f'letterbox is {letterbox!r}, but it must be True, "top-left", or the picture\'s (left, '
        f"top, right, bottom) within the mask's {width}×{height} pixels."
    )
