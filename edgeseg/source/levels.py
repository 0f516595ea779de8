"""The range rule: how samples of any numeric type become 0..255."""

import itertools
from collections.abc import Callable
from typing import Annotated, NamedTuple

import numpy as np

from edgeseg.cost import Shape
from edgeseg.errors import ImageError
from edgeseg.native import kernel
from edgeseg.native.arrays import U8, Array, ArraySpec
from edgeseg.source.mask import Mask
from edgeseg.source.pixels import BytePixels, Pixels, RandomAccessPixels, as_three_channels, strips

_SAMPLED = 96  # rows, and pixels in each, that stand for the picture
_OUTLIERS = 2000  # one sample in this many, at each end, may be a hot or dead pixel
_STRAY_SHARE = 0.1  # the most that stuck lines or highlights cover
_FEW_VALUES = 4  # a ground with no more values than this is blank, and the rest is the picture
_OVERSHOOT = 0.1  # resampling leaves floats a little outside their range; those are clipped
_NARROW = 1 / 16  # data that fills less of its range would be left with too few levels
_BETWEEN = 1 / 4  # of 255: fractions that stay below it are in units of their own
_EDGES_A_SPECK = 50  # pixels beside an edge; noise has under 30
_PIXELS_AN_EDGE = 8  # noise that was smoothed has no specks, but edges everywhere
_KERNEL_DTYPES = "uint16", "float32", "float64"
_Samples = Annotated[Array, ArraySpec(_KERNEL_DTYPES, 1, readonly=True)]
Rows = Callable[[slice], Array]  # gives those rows as (n, W, channels)


class Levels(NamedTuple):
    """The sample that is black, and how far above it white is. Others are clipped."""

    black: float = 0
    span: float = 255

    @classmethod
    def find(cls, raw: Rows, shape: Shape, mask: Mask | None) -> Levels:
        """From the samples inside the mask."""
        if mask and not mask.runs:
            return cls()
        y = int(mask.bits.any(axis=1).argmax()) if mask else shape[0] // 2
        row = _inside(raw, slice(y, y + 1), mask)
        kind = row.dtype.kind
        if kind == "b" or (kind != "f" and row.max() <= 1 and _is_drawing(raw, shape, mask)):
            return cls(0, 1)
        if row.dtype == np.uint8:
            return cls()
        low, high, has_fractions = _bulk(raw, shape, mask)
        span = _float_span(high) if kind == "f" else _full_scale(max(high, 0))
        is_signed = low < (-_OVERSHOOT * span if kind == "f" else 0)
        is_narrow = high - low < _NARROW * span and (kind == "f" or span > 255)
        if high > low and (is_signed or is_narrow):
            return cls(low, high - low)
        is_between = has_fractions and span == 255 and high < _BETWEEN * span
        return cls(0, high if is_between else span)

    def to_bytes(self, samples: Array) -> tuple[Array, bool]:
        """(..., 1) or (..., 3) samples as (..., 3) uint8, and whether all of them were finite."""
        if samples.dtype == np.uint8 and self == Levels():
            return as_three_channels(samples), True
        if samples.dtype.kind != "f" and self.span == 1:
            return as_three_channels((samples > self.black) * np.uint8(255)), True
        if samples.strides[-1] < 0:  # BGR is converted as it lies
            converted, is_finite = self.to_bytes(samples[..., ::-1])
            return converted[..., ::-1], is_finite
        floor, gain = self.black - self.span / 510, 255 / self.span  # half a level, to round
        if samples.dtype.kind in "iu" and self == (0, _full_scale(self.span)):
            # Dropping bits, as Pillow does to 16-bit colour, so that a file matches its array.
            floor, gain = 0, 256 / (self.span + 1)
        if samples.dtype not in _KERNEL_DTYPES or not samples.flags.aligned:
            with np.errstate(all="ignore"):  # anything may lie under the mask
                samples = samples.astype(np.float32 if samples.itemsize <= 2 else np.float64)
        elif not samples.flags.c_contiguous:
            samples = samples.copy("K")
        converted = np.empty_like(samples, np.uint8)
        is_finite = _to_bytes(samples.ravel("K"), float(floor), gain, converted.ravel("K"))
        return as_three_channels(converted), is_finite


@kernel
def _to_bytes(samples: _Samples, floor: float, gain: float, converted: U8) -> bool:
    not_finite = 0
    for at in range(samples.size):
        sample = np.float64(samples[at])
        not_finite |= not abs(sample) < np.inf
        level = (sample - floor) * gain
        converted[at] = np.int32(min(level, 255.0) if level > 0 else 0.0)
    return not not_finite


def pixels_of(samples: Array, mask: Mask | None, levels: Levels | None = None) -> Pixels:
    """An (H, W, 1) or (H, W, 3) array of any type, under the range rule."""
    levels = levels or Levels.find(samples.__getitem__, samples.shape[:2], mask)
    if samples.dtype == np.uint8 and levels == Levels():
        return BytePixels(as_three_channels(samples))
    return _ConvertedPixels(samples, levels, mask)


def sampled(raw: Rows, shape: Shape, mask: Mask | None) -> Array:
    """Samples from all over the mask, flat. They avoid the rim, where sensors put other data."""

    def spread_out(items: Array) -> Array:
        step = max(-(-len(items) // _SAMPLED), 1)
        return items[step // 2 :: step]

    def of_row(y: int) -> Array:
        row = raw(slice(y, y + 1))[0]
        if mask:
            return row[spread_out(np.flatnonzero(mask.read(slice(y, y + 1))))]
        return spread_out(row).copy()

    rows = np.flatnonzero(mask.bits.any(axis=1)) if mask else np.arange(shape[0])
    parts = [of_row(y) for y in spread_out(rows).tolist()]  # `crop` takes no NumPy integers
    return np.concatenate(parts, axis=None) if parts else np.empty(0)


class _ConvertedPixels(RandomAccessPixels):
    """NaN is looked for as the samples are converted, which saves a pass over them."""

    def __init__(self, samples: Array, levels: Levels, mask: Mask | None) -> None:
        self.shape = samples.shape[0], samples.shape[1]
        self._samples, self._levels = samples, levels
        self._mask, self._is_checked = mask, False

    def read(self, rows: slice) -> Array:
        return self._converted(self._samples[rows])

    def at(self, ys: Array, xs: Array) -> Array:
        if self._samples.flags.c_contiguous:  # `take` is several times faster than indexing
            pixels = self._samples.reshape(-1, self._samples.shape[2])
            return self._converted(pixels.take(ys * self.shape[1] + xs, axis=0))
        return self._converted(self._samples[ys, xs])

    def _converted(self, samples: Array) -> Array:
        converted, is_finite = self._levels.to_bytes(samples)
        if not (is_finite or self._is_checked):
            check_finite(self._samples.__getitem__, self.shape, self._mask)
            self._is_checked = True
        return converted


def _inside(raw: Rows, rows: slice, mask: Mask | None, outside: float = 0) -> Array:
    block = raw(rows)
    if not mask:
        return block
    return np.where(mask.read(rows)[..., None], block, block.dtype.type(outside))


def _is_drawing(raw: Rows, shape: Shape, mask: Mask | None) -> bool:
    """Whether these are shapes in 0 and 1. The noise of a black frame is all specks or edges."""
    edges = specks = 0
    for rows in strips(shape):
        block = _inside(raw, slice(rows.start, min(rows.stop + 2, shape[0])), mask)
        colours = np.zeros(block.shape[:2], np.uint8)
        for channel in np.moveaxis(block, 2, 0):
            if channel.max() > 1 or channel.min() < 0:
                return False
            colours += colours + channel.astype(np.uint8)
        centre = colours[1:-1, 1:-1]
        alike = np.zeros_like(centre)  # of the 3×3 pixels round each
        for down, across in itertools.product(range(3), repeat=2):
            alike += centre == colours[down:, across:][: centre.shape[0], : centre.shape[1]]
        edges += int(np.count_nonzero(alike < 9))
        specks += int(np.count_nonzero(alike < 3))
    most_edges = max(shape[0] * shape[1] // _PIXELS_AN_EDGE, 8 * sum(shape))
    return 0 < edges <= most_edges and specks * _EDGES_A_SPECK <= edges


def check_finite(raw: Rows, shape: Shape, mask: Mask | None) -> None:
    """Name the first NaN or infinity inside the mask."""
    for rows in strips(shape):
        finite = np.isfinite(raw(rows))
        if finite.all():
            continue
        bad = ~finite.all(axis=2) & (mask.read(rows) if mask else True)
        if bad.any():
            y, x = np.unravel_index(bad.argmax(), bad.shape)
            raise ImageError(
                f"the image has NaN or infinity at row {rows.start + y}, column {x}: replace "
                "such values, or leave them out by passing np.ma.masked_invalid(image)."
            )


def _bulk(raw: Rows, shape: Shape, mask: Mask | None) -> tuple[float, float, bool]:
    """The lowest and highest sample, and whether some are not whole numbers.

    Outliers are left out, unless all else is one value.
    """
    samples = np.sort(sampled(raw, shape, mask))
    if not np.isfinite(samples).all():
        check_finite(raw, shape, mask)
    low, high = _ends(samples)
    if samples.dtype.kind == "f" and high > 1 + _OVERSHOOT:  # highlights
        rest = samples[samples <= 1 + _OVERSHOOT]
        samples = rest if _is_picture(rest, samples) else samples
    # A stuck line or a no-data mark is one value, further off than the picture is wide.
    for end, is_short_of in ((1, np.less), (0, np.greater)):
        extreme = _ends(samples)[end]
        if _is_picture(rest := samples[is_short_of(samples, extreme)], samples):
            ends = _ends(rest)
            samples = rest if abs(extreme - ends[end]) > ends[1] - ends[0] else samples
    low, high = _ends(samples)
    if low == high:  # a blank page with a few marks
        for strip in strips(shape):
            block = _inside(raw, strip, mask, low)
            if not np.isfinite(block).all():
                check_finite(raw, shape, mask)
            low, high = min(low, block.min().item()), max(high, block.max().item())
    return low, high, samples.dtype.kind == "f" and bool((samples != np.rint(samples)).any())


def _ends(ordered: Array) -> tuple[float, float]:
    skipped = ordered.size // _OUTLIERS
    return ordered[skipped].item(), ordered[-1 - skipped].item()


def _is_picture(part: Array, ordered: Array) -> bool:
    """Whether a part of the sorted samples can stand for them all."""
    is_most = part.size >= (1 - _STRAY_SHARE) * ordered.size
    return is_most and int(np.count_nonzero(part[1:] != part[:-1])) >= _FEW_VALUES


def _full_scale(largest: float) -> int:
    """255, 1023, 4095, 16383, 65535, ...: sensors have an even number of bits."""
    bits = max(8, int(largest).bit_length())
    return (1 << (bits + bits % 2)) - 1


def _float_span(largest: float) -> float:
    return 1 if largest <= 1 + _OVERSHOOT else _full_scale(largest / (1 + _OVERSHOOT))
