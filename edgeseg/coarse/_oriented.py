"""Boundary evidence at eight angles, and the watershed that reads it along each arc.

Maps here are float32 (ANGLES, h, w). Plane k answers to boundaries whose normal is turned by kπ/8
from the x axis towards the y axis.
"""

import numpy as np

from edgeseg.coarse._affinity import half_disc
from edgeseg.native import helper, kernel
from edgeseg.native.arrays import F32, I64, Array, F32x2
from edgeseg.structures.watershed import watershed

ANGLES = 8
RINGS = 8
_NORMALS = np.arange(ANGLES) * np.pi / ANGLES
_CHUNK = 256


def half_disc_gradient(bins: Array, votes: Array, radius: float) -> Array:
    """The χ² distance, in 0..1, between the histograms of the two halves of a disc.

    A pixel in bin j adds `votes[i, j]` to bin i. Pixels on the dividing line count half for each.
    """
    offsets = half_disc(radius, RINGS)
    # Even sectors are the dividing lines, and odd sectors the wedges between them.
    turns = (np.arctan2(*offsets.T) / np.pi * ANGLES).round(6)
    sectors = (np.floor(turns) + np.ceil(turns)).astype(np.int64)
    reach = int(abs(offsets).max())
    padded = np.pad(bins, reach, "symmetric")
    height, stride = bins.shape[0], padded.shape[1]
    shifts = offsets[:, 0] * stride + offsets[:, 1]
    gradient = np.zeros((ANGLES, height * stride), np.float32)
    scratch = np.empty((2 * ANGLES + 2, _CHUNK), np.float32)
    for vote in (votes / (2 * len(offsets))).astype(np.float32):
        if (plane := vote.take(padded)).any():
            _add_bin(plane.reshape(-1), reach * (stride + 1), shifts, sectors, scratch, gradient)
    return gradient.reshape(ANGLES, height, stride)[:, :, : bins.shape[1]]


def derivatives(planes: Array) -> tuple[Array, Array]:
    """The central differences along y and along x, with the border repeated."""
    padded = np.pad(planes, [(0, 0)] * (planes.ndim - 2) + [(1, 1)] * 2, "edge")
    along_y = padded[..., 2:, 1:-1] - padded[..., :-2, 1:-1]
    return along_y, padded[..., 1:-1, 2:] - padded[..., 1:-1, :-2]


def slopes(planes: Array) -> Array:
    """The sum over (n, h, w) `planes` of the absolute derivative along each normal."""
    total = np.zeros((ANGLES, *planes.shape[1:]), np.float32)
    for plane in planes:
        along_y, along_x = derivatives(plane)
        for target, normal in zip(total, _NORMALS.astype(np.float32), strict=True):
            target += abs(np.sin(normal) * along_y + np.cos(normal) * along_x)
    return total


def ridges(oriented: Array) -> Array:
    """The strongest response at each pixel where it peaks across the boundary, and 0 elsewhere."""
    strongest, quarter = oriented.max(0), (oriented.argmax(0) + 1) // 2 % 4
    padded, (height, width) = np.pad(strongest, 1), strongest.shape
    for turn, (dy, dx) in enumerate([(0, 1), (1, 1), (1, 0), (1, -1)]):
        ahead = padded[1 + dy :, 1 + dx :][:height, :width]
        behind = padded[1 - dy :, 1 - dx :][:height, :width]
        strongest[(quarter == turn) & (strongest < np.maximum(ahead, behind))] = 0
    return strongest


def oriented_watershed(oriented: Array, arc_pixels: int) -> tuple[Array, int, Array]:
    """The basins of the strongest response, their count, and the response along their borders.

    A border pixel gets the response at its arc's own angle, so a strong contour doesn't lend its
    strength to the weak arcs that meet it. Arcs are taken as straight within `arc_pixels` squares.
    """
    strength = oriented.max(0)
    labels, count = watershed(strength)
    (height, width), flat = labels.shape, labels.reshape(-1)
    left, upper = np.nonzero(labels[:, :-1] != labels[:, 1:]), labels[:-1] != labels[1:]
    first = np.concatenate([left[0] * width + left[1], np.flatnonzero(upper)])
    is_vertical = np.arange(first.size) >= left[0].size
    second = first + np.where(is_vertical, width, 1)
    lower = np.minimum(flat[first], flat[second]).astype(np.int64)
    square = first // width // arc_pixels * width + first % width // arc_pixels
    pair = lower * count + np.maximum(flat[first], flat[second])
    arcs = np.unique(pair * (height * width) + square, return_inverse=True)[1]
    # The normals of an arc's pixel sides, all pointing one way, add up to that of its chord.
    outward = np.where(flat[first] == lower, 1, -1)
    normal = np.arctan2(
        *(np.bincount(arcs, outward * side) for side in (is_vertical, ~is_vertical))
    )
    angle = np.rint(normal / np.pi * ANGLES).astype(np.int64)[arcs] % ANGLES
    pixels = np.concatenate([first, second])
    responses = oriented.reshape(ANGLES, -1)[np.tile(angle, 2), pixels]
    sides = np.bincount(pixels, minlength=flat.size)
    means = np.bincount(pixels, responses, flat.size) / np.maximum(sides, 1)
    strength.reshape(-1)[pixels] = means[pixels]
    return labels, count, strength


@helper
def _add_opposites(difference: F32, total: F32, ahead: F32, behind: F32) -> None:
    for pixel in range(total.size):
        difference[pixel] += ahead[pixel] - behind[pixel]
        total[pixel] += ahead[pixel] + behind[pixel]


@kernel
def _add_bin(
    votes: F32, origin: int, shifts: I64, sectors: I64, scratch: F32x2, gradient: F32x2
) -> None:
    """Add one bin's term of χ². Opposite sectors are kept as their difference."""
    pixels = votes.size - 2 * origin
    for start in range(0, pixels, _CHUNK):
        size, centre = min(_CHUNK, pixels - start), origin + start
        for row in range(scratch.shape[0]):
            for pixel in range(_CHUNK):
                scratch[row, pixel] = 0
        total, halves = scratch[-1, :size], scratch[-2]
        for link in range(shifts.size):
            ahead, behind = votes[centre + shifts[link] :], votes[centre - shifts[link] :]
            _add_opposites(scratch[sectors[link]], total, ahead, behind)
        for sector in range(2 * ANGLES):
            for pixel in range(size):
                halves[pixel] += scratch[sector, pixel]
        for line in range(ANGLES):
            on_line, wedge = scratch[2 * line], scratch[2 * line + 1]
            target = gradient[(line + ANGLES // 2) % ANGLES, start:]
            for pixel in range(size):
                difference = halves[pixel] - on_line[pixel]
                target[pixel] += difference * difference / (total[pixel] + np.float32(1e-12))
                halves[pixel] -= np.float32(2) * (on_line[pixel] + wedge[pixel])
