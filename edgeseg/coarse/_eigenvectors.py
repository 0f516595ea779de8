"""The smoothest solutions of (D − W) v = λ D v, by Lanczos steps on a Chebyshev filter.

SciPy solves the small tridiagonal problem. The long vectors never pass through BLAS, whose sums
change with its thread count, and the step count is fixed, so memory is known beforehand.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from edgeseg.coarse._affinity import PixelGraph, add_product, degrees
from edgeseg.errors import import_extra
from edgeseg.native.arrays import F32, Array, F32x2
from edgeseg.native.kernel import fastmath_kernel

Operator = Callable[[Array], Array]

_MOST_ORDER = 24
_EXHAUSTED = 1e-4  # a residual this short is rounding noise: the basis spans all it can reach


class Spectrum(NamedTuple):
    """Eigenpairs by rising eigenvalue, without the constant vector."""

    values: Array  # float64
    vectors: Array  # (count, nodes) float32, each with a D-weighted mean square of 1


def memory_bytes(nodes: int, count: int) -> int:
    """The workspace and result of `smallest_eigenpairs`."""
    return 4 * nodes * (_steps(count) + count + 16) + 24 * _steps(count) ** 2


def slowdown(nodes: int) -> float:
    """How much longer each node takes once the weights outgrow the processor's cache."""
    return 1 + min((nodes / 120_000) ** 2, 2)


def _steps(count: int) -> int:
    """The size of the basis from which `count` eigenvectors are drawn."""
    return 3 * count + 24


def smallest_eigenpairs(
    layers: Sequence[PixelGraph], count: int, constrain: Callable[[Array], None] | None = None
) -> Spectrum:
    """Up to `count` eigenpairs; a tiny graph has fewer.

    `constrain` moves a vector, in place, to the nearest allowed one in the norm that D gives.
    Constant vectors must be allowed.
    """
    linalg = import_extra("scipy.linalg", "scipy", "Spectral segmentation")
    degree = degrees(layers)
    root, half_inverse = np.sqrt(degree), 0.5 / degree
    # The wanted eigenvalues of the walk lie above `edge`, with a margin of 2.
    edge = max(1 - _wave_eigenvalue(layers, count, float(degree.sum())), 0.05)
    order = min(round(1.5 / math.sqrt(1 - edge)), _MOST_ORDER)

    def lazy_walk(vector: Array) -> Array:
        """(I + D⁻¹W) / 2, which has the same eigenvectors, with eigenvalues 1 − λ/2 in 0..1."""
        moved = degree * vector
        add_product(layers, vector, moved)
        moved *= half_inverse
        if constrain:
            constrain(moved)
        return moved

    def filtered(scaled: Array) -> Array:
        """Chebyshev's polynomial of the walk: within ±1 up to `edge`, and steep above it."""
        previous = scaled / root
        if constrain:
            constrain(previous)
        current = (2 / edge) * lazy_walk(previous) - previous
        for _ in range(order - 1):
            following = (4 / edge) * lazy_walk(current)
            following -= 2 * current + previous
            previous, current = current, following
        return current * root

    basis, diagonal, beside = _lanczos(filtered, root, _steps(count))
    if not diagonal:
        return Spectrum(np.empty(0), np.empty((0, degree.size), np.float32))
    driver = "stev" if len(diagonal) > 1 else "stemr"  # SciPy 1.10's stev refuses a single row
    heights, mixes = linalg.eigh_tridiagonal(diagonal, beside, lapack_driver=driver)
    wanted = np.flatnonzero(heights > 1)[::-1][:count]
    vectors = np.einsum("ks,sn->kn", mixes.T[wanted].astype(np.float32), basis)
    vectors *= math.sqrt(degree.sum()) / root
    walk_values = edge * (np.cosh(np.arccosh(heights[wanted]) / order) + 1) / 2
    return Spectrum(np.maximum(2 * (1 - walk_values), 1e-7), vectors)


def _wave_eigenvalue(layers: Sequence[PixelGraph], count: int, volume: float) -> float:
    """About the most that the last wanted eigenvalue can be.

    In a flat picture its vector is a wave of known length. Contours only lower the eigenvalue.
    """
    height, width = layers[0].shape
    in_plane = 4 * math.pi * (count + 1) / (height * width) / 2
    along_strip = (math.pi * count / max(height, width)) ** 2
    is_strip = min(height, width) * count < 2 * max(height, width)
    squared_frequency = along_strip if is_strip else in_plane
    return max(squared_frequency * sum(layer.spread for layer in layers) / volume, 1e-6)


def _lanczos(
    operator: Operator, known: Array, steps: int
) -> tuple[Array, list[float], list[float]]:
    """An orthonormal basis at right angles to `known`, and the operator's two diagonals in it."""
    basis = np.empty((steps + 1, known.size), np.float32)
    basis[0] = known / math.sqrt(np.square(known).sum())
    vector = operator(np.random.default_rng(0).standard_normal(known.size, np.float32))
    overlaps = np.empty(steps + 1, np.float32)
    length = _orthogonalise(basis[:1], vector, overlaps)
    diagonal: list[float] = []
    lengths: list[float] = []
    while len(diagonal) < min(steps, known.size - 1) and length > _EXHAUSTED:
        row = len(diagonal) + 1
        basis[row] = vector / length
        vector = operator(basis[row])
        # Nearly all of the overlap is with the last two rows; the second pass removes the rest.
        _orthogonalise(basis[row - 1 : row + 1], vector, overlaps)
        diagonal.append(float(overlaps[1]))
        length = _orthogonalise(basis[: row + 1], vector, overlaps)
        lengths.append(length)
    return basis[1 : len(diagonal) + 1], diagonal, lengths[:-1]


@fastmath_kernel
def _orthogonalise(basis: F32x2, vector: F32, overlaps: F32) -> float:
    """Take each row's part out of `vector`, and return the length that remains."""
    for row in range(basis.shape[0]):
        axis = basis[row]
        overlap = np.float32(0)
        for node in range(vector.size):
            overlap += axis[node] * vector[node]
        for node in range(vector.size):
            vector[node] -= overlap * axis[node]
        overlaps[row] = overlap
    squares = 0.0
    for node in range(vector.size):
        squares += vector[node] * vector[node]
    return math.sqrt(squares)
