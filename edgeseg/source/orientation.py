"""Catches a mask that was made from a photo as it is stored, before its EXIF turn."""

import functools

import numpy as np

from edgeseg.errors import ImageError
from edgeseg.source.pillow import UPRIGHT, upright
from edgeseg.source.pixels import Pixels, nearest_indices
from edgeseg.source.rough import RoughMask

CHECK_BYTES = 1 << 19
_GRID, _FEWEST_CROSSINGS = 96, 40
# Colour changes this many times more across a mask's outline than beside it, if the mask fits.
_FITS = 1.45
_FITS_BETTER = 1.35  # times the fit of the mask as it came
_REMEDY = (
    "It was probably made before the photo's EXIF rotation: give your network "
    "ImageOps.exif_transpose(photo), or turn the mask the same way."
)


def check_shape(rough: RoughMask) -> None:
    """This needs no pixels."""
    if rough.is_sideways():
        stretch = f" To stretch it, pass letterbox={(0, 0, *rough.shape[::-1])}."
        sizes = ("{1}×{0}".format(*shape) for shape in (rough.shape, rough.picture))
        raise ImageError(
            "the mask is {}, but the upright picture is {}. ".format(*sizes) + _REMEDY + stretch
        )


def check_upright(rough: RoughMask, pixels: Pixels, turn: tuple[bool, ...] | None) -> None:
    """A square mask, or one that is upside down, can only be told by the picture's edges."""
    if turn in (None, UPRIGHT):
        return
    ys, xs = (nearest_indices(side, _GRID) for side in pixels.shape)
    colours = np.empty((_GRID**2, 4), np.uint8)
    pixels.sample(ys.repeat(_GRID), np.tile(xs, _GRID), 2, colours)
    grid = colours.reshape(_GRID, _GRID, 4)[..., :3].astype(np.int16)
    turned = rough.turned(functools.partial(upright, turn=turn))
    least = max(_FITS, _FITS_BETTER * (_fit(rough, grid) or np.inf))
    if not turned.is_sideways() and _fit(turned, grid) > least:
        raise ImageError(f"the mask fits the photo only once it is turned. {_REMEDY}")


def _fit(rough: RoughMask, colours: np.ndarray) -> float:
    """0 if the outline is too short to tell."""
    left, top, right, bottom = rough.window
    shares = (np.arange(_GRID) + 0.5) / _GRID
    ys, xs = (
        (top + shares * (bottom - top)).astype(int),
        (left + shares * (right - left)).astype(int),
    )
    labels = np.stack([rough.read(slice(y, y + 1))[0][0, xs] for y in ys])
    across, beside = [], []
    for own, seen in ((labels, colours), (labels.T, colours.swapaxes(0, 1))):
        changes = abs(seen[2:] - seen[:-2]).sum(axis=2)
        crossed = (own[2:] != own[:-2])[3:-3]
        across.append(changes[3:-3][crossed])
        beside.append((changes[6:][crossed] + changes[:-6][crossed]) / 2)
    if sum(map(len, across)) < _FEWEST_CROSSINGS:
        return 0
    return float((np.concatenate(across).mean() + 1) / (np.concatenate(beside).mean() + 1))
