"""The working image in CIELAB, and the filters that methods and the merge stage apply to it."""

import functools
import math
from typing import NamedTuple

import numpy as np

from edgeseg.native import helper, kernel
from edgeseg.native.arrays import F32, Array, ConstU8x3, F32x2, F32x3

_CURVE_STEPS = 8191
_ORDINARY_EXTENT = 80.0  # Lab units: nearly every well-exposed photo spans more
_GRAINS_OF_NOISE = 7.0  # noise alone spans about this many of its mean steps, and gets no gain
_HIGHLIGHT = 100  # one pixel in this many, at most, may belong to one
_LARGEST_GAIN = 8.0  # more would make edges of the steps between 8-bit levels


class LabTables(NamedTuple):
    """The two curves between sRGB and Lab."""

    linear: F32  # for each 8-bit value, in steps of `curve`
    curve: F32


def to_lab(rgb: Array) -> Array:
    """sRGB uint8 (h, w, 3) as planar float32 (3, h, w): L in 0..100, then a and b."""
    lab = np.empty((3, *rgb.shape[:2]), np.float32)
    _fill_lab(np.ascontiguousarray(rgb), lab_tables(), lab)
    return lab


def extent(planes: Array) -> Array:
    """How far each plane's highest value lies above its lowest."""
    return np.ptp(planes.reshape(len(planes), -1), axis=1)


def raise_contrast(lab: Array) -> Array:
    """Stretch a dim or hazy picture in place, about mid-grey. An ordinary one stays as it is."""
    extents, darkest = extent(lab), lab[0].min()
    # A lamp or a glint doesn't make the rest of the picture any less dim.
    sample = np.sort(lab[0, ::3, ::3], axis=None)
    bulk = sample[-1 - sample.size // _HIGHLIGHT] - darkest
    extents[0] = bulk if 0 < bulk < extents[0] / 3 else extents[0]
    contrasts = extents * (1, 0.5, 0.5)  # a and b have twice the range of L
    widest, span = lab[contrasts.argmax()], float(extents[contrasts.argmax()])
    if 0 < contrasts.max() < _ORDINARY_EXTENT:
        grain = float(abs(np.diff(widest.ravel())).mean())
        trust = min(max(span / (_GRAINS_OF_NOISE * grain) - 1, 0.0), 1.0)
        gain = 1 + trust * (min(_ORDINARY_EXTENT / float(contrasts.max()), _LARGEST_GAIN) - 1)
        middle = darkest + extents[0] / 2, lab[1].mean(), lab[2].mean()
        lab -= np.array(middle)[:, None, None]
        lab *= gain
        lab[0] += 50
    return lab


def blur(planes: Array, sigma: float) -> Array:
    """A Gaussian blur of float32 (n, h, w), cut off at 3σ, with the border repeated."""
    if sigma <= 0:
        return planes
    radius = math.ceil(3 * sigma)
    taps = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    blurred = np.zeros_like(planes)
    padded_row = np.empty(planes.shape[2] + 2 * radius, np.float32)
    _fill_blurred(planes, (taps / taps.sum()).astype(np.float32), padded_row, blurred)
    return blurred


def gradient(planes: Array, weights: tuple[float, ...] = (1, 1, 1)) -> Array:
    """The length of the central difference of float32 (n, h, w), each plane scaled by a weight."""
    squares = np.zeros(planes.shape[1:], np.float32)
    _add_squared_differences(planes, np.array(weights, np.float32), squares)
    return np.sqrt(squares, out=squares)


@functools.cache
def lab_tables() -> LabTables:
    """Made on first use."""
    encoded = np.arange(256) / 255
    linear = np.where(encoded <= 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4)
    ratio = np.arange(_CURVE_STEPS + 2) / _CURVE_STEPS
    curve = np.where(ratio > 216 / 24389, np.cbrt(ratio), ratio * 841 / 108 + 4 / 29)
    return LabTables((linear * _CURVE_STEPS).astype(np.float32), curve.astype(np.float32))


@helper
def lab_of(red: int, green: int, blue: int, tables: LabTables) -> tuple[float, float, float]:
    """One sRGB colour in Lab."""
    linear, curve = tables
    r, g, b = linear[red], linear[green], linear[blue]
    # XYZ over the D65 white, rounded to a step of the curve's table.
    fx = curve[np.uint32(0.433953 * r + 0.376219 * g + 0.189828 * b + 0.5)]
    fy = curve[np.uint32(0.212671 * r + 0.715160 * g + 0.072169 * b + 0.5)]
    fz = curve[np.uint32(0.017758 * r + 0.109477 * g + 0.872765 * b + 0.5)]
    return 116 * fy - 16, 500 * (fx - fy), 200 * (fy - fz)


@kernel
def _fill_lab(rgb: ConstU8x3, tables: LabTables, lab: F32x3) -> None:
    for y in range(rgb.shape[0]):
        for x in range(rgb.shape[1]):
            colour = lab_of(rgb[y, x, 0], rgb[y, x, 1], rgb[y, x, 2], tables)
            lab[0, y, x], lab[1, y, x], lab[2, y, x] = colour


@helper
def _add_scaled(target: F32, source: F32, factor: float) -> None:
    for x in range(target.size):
        target[x] += factor * source[x]


@kernel
def _fill_blurred(planes: F32x3, taps: F32, padded_row: F32, blurred: F32x3) -> None:
    count, height, width = planes.shape
    radius = taps.size // 2
    for plane in range(count):
        for y in range(height):
            for x in range(padded_row.size):
                padded_row[x] = 0
            for tap in range(taps.size):
                source_y = min(max(y + tap - radius, 0), height - 1)
                _add_scaled(padded_row[radius : radius + width], planes[plane, source_y], taps[tap])
            for x in range(radius):
                padded_row[x] = padded_row[radius]
                padded_row[radius + width + x] = padded_row[radius + width - 1]
            for tap in range(taps.size):
                _add_scaled(blurred[plane, y], padded_row[tap:], taps[tap])


@helper
def _add_squared_difference(target: F32, first: F32, second: F32, weight: float) -> None:
    for x in range(target.size):
        difference = weight * (first[x] - second[x])
        target[x] += difference * difference


@kernel
def _add_squared_differences(planes: F32x3, weights: F32, squares: F32x2) -> None:
    count, height, width = planes.shape
    for plane in range(count):
        for y in range(height):
            above, below = planes[plane, max(y - 1, 0)], planes[plane, min(y + 1, height - 1)]
            row = planes[plane, y]
            _add_squared_difference(squares[y], above, below, weights[plane])
            _add_squared_difference(squares[y, 1 : width - 1], row, row[2:], weights[plane])
