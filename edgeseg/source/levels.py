"""The range rule: how samples of any numeric type become 0..255."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from edgeseg.cost import Shape
from edgeseg.errors import ImageError
from edgeseg.native.arrays import Array
from edgeseg.source.mask import Mask
from edgeseg.source.pixels import as_three_channels, strips

_SAMPLED = 96  # rows, and pixels in each, that stand for the picture
_OUTLIERS = 2000  # one sample in this many, at each end, may be a hot or dead pixel
_OVERSHOOT = 0.1  # resampling leaves floats a little outside their range; those are clipped
_NARROW = 1 / 16  # data that fills less of its range would be left with too few levels
Rows = Callable[[slice], Array]  # gives those rows as (n, W, channels)


class Levels(NamedTuple):
    """The sample that is black, and how far above it white is. Others are clipped."""

    black: float
    span: float

    @classmethod
    def find(cls, raw: Rows, shape: Shape, mask: Mask | None) -> "Levels":
        """From the samples inside the mask."""
        kind = raw(slice(0, 1)).dtype.kind
        if kind == "b" or (mask and not mask.runs):
            return cls(0, 255)
        if kind == "f":
            _check_finite(raw, shape, mask)
        low, high = _bulk(raw, shape, mask)
        span = _float_span(high) if kind == "f" else _full_scale(max(high, 0))
        is_signed = low < (-_OVERSHOOT * span if kind == "f" else 0)
        is_narrow = high - low < _NARROW * span and (kind == "f" or span > 255)
        return cls(low, high - low) if high > low and (is_signed or is_narrow) else cls(0, span)

    def to_bytes(self, samples: Array) -> Array:
        """(..., 1) or (..., 3) samples as (..., 3) uint8."""
        if samples.dtype == bool:
            return as_three_channels(samples * np.uint8(255))
        if samples.dtype.kind != "f" and self == (0, _full_scale(self.span)):
            # Dropping bits, as Pillow does to 16-bit colour, so that a file matches its array.
            within = samples.clip(0, min(self.span, np.iinfo(samples.dtype).max))
            within >>= int(self.span).bit_length() - 8
            return as_three_channels(within.astype(np.uint8))
        real = np.promote_types(samples.dtype, np.float32).type
        with np.errstate(all="ignore"):  # anything may lie under the mask
            scaled = samples - real(self.black - self.span / 510)  # half a level, to round
            scaled *= real(255 / self.span)
            return as_three_channels(scaled.clip(0, 255, out=scaled).astype(np.uint8))


def _check_finite(raw: Rows, shape: Shape, mask: Mask | None) -> None:
    for rows in strips(shape):
        finite = np.isfinite(raw(rows))
        if finite.all():
            continue
        bad = ~finite.all(axis=2) & (mask.read(rows) if mask else True)
        if bad.any():
            y, x = np.unravel_index(bad.argmax(), bad.shape)
            raise ImageError(
                f"the image has NaN or infinity at row {rows.start + y}, column {x}: replace "
                "such values, or leave them out with mask=."
            )


def _bulk(raw: Rows, shape: Shape, mask: Mask | None) -> tuple[float, float]:
    """The lowest and highest sample but for outliers; with them, if all else is one value."""

    def spread_out(items: Array) -> Array:
        return items[:: -(-len(items) // _SAMPLED)]

    def inside(y: int) -> Array:
        row = raw(slice(y, y + 1))[0]
        return (
            row[spread_out(np.flatnonzero(mask.read(slice(y, y + 1))))] if mask else spread_out(row)
        )

    rows = np.flatnonzero(mask.bits.any(axis=1)) if mask else np.arange(shape[0])
    sampled = spread_out(rows).tolist()  # Pillow's `crop` takes no NumPy integers
    samples = np.sort(np.concatenate([inside(y).copy() for y in sampled]), axis=None)
    skipped = samples.size // _OUTLIERS
    low, high = samples[skipped].item(), samples[-1 - skipped].item()
    if low == high:  # a blank page with a few marks
        for strip in strips(shape):
            block = np.where(mask.read(strip)[..., None], raw(strip), low) if mask else raw(strip)
            low, high = min(low, block.min().item()), max(high, block.max().item())
    return low, high


def _full_scale(largest: float) -> int:
    """255, 1023, 4095, 16383, 65535, ...: sensors have an even number of bits."""
    bits = max(8, int(largest).bit_length())
    return (1 << (bits + bits % 2)) - 1


def _float_span(largest: float) -> float:
    return 1 if largest <= 1 + _OVERSHOOT else _full_scale(largest / (1 + _OVERSHOOT))
