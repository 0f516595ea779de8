"""Group pixels by their feature vectors: k-means, and Yu and Shi's rounding of eigenvectors."""

import numpy as np

from edgeseg.errors import import_extra
from edgeseg.native import kernel
from edgeseg.native.arrays import F32, I32, Array, F32x2, F64x2

_ROUNDS = 12
_CHUNK = 512


def k_means(features: Array, count: int) -> Array:
    """The int32 cluster of each column of float32 `features`, from a fixed start."""
    start = np.random.default_rng(0).integers(features.shape[1], size=count)
    centres = features[:, start].T.astype(np.float64)
    for _ in range(_ROUNDS):
        clusters, sums = _assign(features, centres)
        sizes = np.bincount(clusters, minlength=count)[:, None]
        np.divide(sums, sizes, out=centres, where=sizes > 0)
    return clusters


def discretise(vectors: Array) -> Array:
    """The int32 partition nearest to the span of the constant vector and the rows of `vectors`.

    Yu and Shi, "Multiclass spectral clustering", 2003: put each pixel on the unit sphere, then by
    turns give it to the nearest axis and rotate the axes towards their pixels.
    """
    linalg = import_extra("scipy.linalg", "scipy", "Spectral segmentation")
    points = np.vstack([np.ones(vectors.shape[1], np.float32), vectors])
    points /= np.sqrt(np.einsum("kn,kn->n", points, points))
    axes = np.empty((len(points), len(points)))
    overlap = np.zeros(points.shape[1], np.float32)
    for axis in axes:
        axis[:] = chosen = points[:, overlap.argmin()]
        overlap += abs(np.einsum("k,kn->n", chosen, points))
    for _ in range(_ROUNDS):
        clusters, sums = _assign(points, axes)
        left, _, right = linalg.svd(sums, lapack_driver="gesvd")
        axes = np.einsum("ij,jk->ik", left, right)
    return clusters


def _assign(points: Array, centres: Array) -> tuple[Array, Array]:
    """Each point's nearest centre, and the sum of each centre's points."""
    clusters, sums = np.zeros(points.shape[1], np.int32), np.zeros(centres.shape)
    distance, least = np.empty((2, _CHUNK), np.float32)
    _fill_nearest(points, centres.astype(np.float32, "C"), distance, least, clusters, sums)
    return clusters, sums


@kernel
def _fill_nearest(
    points: F32x2, centres: F32x2, distance: F32, least: F32, clusters: I32, sums: F64x2
) -> None:
    for start in range(0, clusters.size, _CHUNK):
        nearest = clusters[start : start + _CHUNK]
        for centre in range(centres.shape[0]):
            for point in range(nearest.size):
                distance[point] = 0
            for axis in range(centres.shape[1]):
                values, middle = points[axis, start:], centres[centre, axis]
                for point in range(nearest.size):
                    distance[point] += (values[point] - middle) * (values[point] - middle)
            for point in range(nearest.size):
                if centre == 0 or distance[point] < least[point]:
                    least[point], nearest[point] = distance[point], centre
        for axis in range(centres.shape[1]):
            for point in range(nearest.size):
                sums[nearest[point], axis] += points[axis, start + point]
