"""The range rule: how samples of any numeric type become 0..255."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from edgeseg.cost import Shape
from edgeseg.errors import ImageError
from edgeseg.native.arrays import Array
from edgeseg.source.mask import Mask
from edgeseg.source.pixels import as_three_channels, strips

_OVERSHOOT = 0.1  # resampling leaves floats a little outside their range; those are clipped
_DIMMEST_255 = 16  # floats that all stay below this are not a picture in 0..255


class Levels(NamedTuple):
    """The sample that is black, and how far above it white is."""

    black: float
    span: float

    @classmethod
    def find(cls, raw: Callable[[slice], Array], shape: Shape, mask: Mask | None) -> "Levels":
        """Scan the samples inside the mask, which `raw` gives as (n, W, channels)."""
        low = high = 0
        for rows in strips(shape):
            block = raw(rows)
            if block.dtype == bool:
                return cls(0, 1)
            if mask and not (inside := mask.read(rows)).all():
                block = np.where(inside[..., None], block, block.dtype.type(0))
            least, most = block.min().item(), block.max().item()
            if not np.isfinite([float(least), float(most)]).all():
                y, x = np.argwhere(~np.isfinite(block))[0, :2]
                raise ImageError(
                    f"the image has NaN or infinity at row {rows.start + y}, column {x}: replace "
                    "such values, or leave them out with mask=."
                )
            low, high = min(low, least), max(high, most)
        if block.dtype.kind != "f":
            return cls(low, _full_scale(high - low))
        if low >= -_OVERSHOOT * _float_span(high):
            low = 0
        return cls(low, _float_span(high - low))

    def to_bytes(self, samples: Array) -> Array:
        """(..., 1) or (..., 3) samples as (..., 3) uint8."""
        if samples.dtype == bool:
            return as_three_channels(samples * np.uint8(255))
        if samples.dtype.kind == "f":
            with np.errstate(all="ignore"):  # anything may lie under the mask
                scaled = samples * np.promote_types(samples.dtype, "f4").type(255 / self.span)
                scaled += 0.5 - self.black * 255 / self.span
                return as_three_channels(scaled.clip(0, 255, out=scaled).astype(np.uint8))
        if self.black:
            samples = (samples - np.int64(self.black)).view(np.uint64)
        surplus_bits = int(self.span).bit_length() - 8
        return as_three_channels(
            (samples >> surplus_bits if surplus_bits else samples).astype(np.uint8)
        )


def _full_scale(largest: float) -> int:
    """255, 1023, 4095, 16383, 65535, ...: sensors have an even number of bits."""
    bits = max(8, int(largest).bit_length())
    return (1 << (bits + bits % 2)) - 1


def _float_span(largest: float) -> float:
    if largest <= 1 + _OVERSHOOT:
        return 1
    return largest if largest < _DIMMEST_255 else _full_scale(largest / (1 + _OVERSHOOT))
