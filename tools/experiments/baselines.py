"""The methods that the MGLP paper compares itself with, as functions for `method=`.

Settings are those of its section VI-B, for pictures of 481×321. A radius counts superpixel sides
between centres.
"""

import random

import igraph
import numpy as np
from scipy.spatial import KDTree
from skimage.segmentation import felzenszwalb

from edgeseg.coarse._moments import colour_moments
from edgeseg.coarse._snic import snic
from edgeseg.native.arrays import Array
from edgeseg.structures.colour import to_lab
from edgeseg.structures.region_graph import region_graph
from edgeseg.structures.union_find import find, unite

SIDE, THRESHOLD, SIGMA = 18, 0.25, 0.5
SUPERPIXEL_K = 5.0  # the paper gives none; this one has the best Covering on BSDS train


def egbis_p(rgb: Array) -> Array:
    """Felzenszwalb and Huttenlocher on pixels, as scikit-image has it."""
    return felzenszwalb(rgb, scale=300, sigma=0.8, min_size=50)


def egbis_sp(rgb: Array) -> Array:
    """The same rule on neighbouring superpixels, with distances between CM9 descriptors."""
    superpixels, descriptors = _described(rgb)
    edges = region_graph(superpixels, len(descriptors)).ends
    distances = _distances(descriptors, edges)
    parent, limit = np.full(len(descriptors), -1), np.full(len(descriptors), SUPERPIXEL_K)
    for edge in distances.argsort(kind="stable"):
        first, second = (find(parent, end) for end in edges[edge])
        if first != second and distances[edge] <= min(limit[first], limit[second]):
            root = unite(parent, first, second)
            limit[root] = distances[edge] + SUPERPIXEL_K / -parent[root]
    return np.take([find(parent, node) for node in range(len(parent))], superpixels)


def lpci_sp(rgb: Array) -> Array:
    """Raghavan's label propagation, in random order until it settles, within a radius of 3."""
    superpixels, graph = _similarity_graph(rgb, radius=3)
    return np.take(graph.community_label_propagation().membership, superpixels)


def lv_sp(rgb: Array) -> Array:
    """Louvain's communities, within a radius of 4."""
    superpixels, graph = _similarity_graph(rgb, radius=4)
    return np.take(graph.community_multilevel(weights="weight").membership, superpixels)


def sutp_fg(rgb: Array) -> Array:
    """Fast greedy on mean colours no more than 6 apart. SNIC stands in for the turbo pixels."""
    lab = to_lab(rgb)
    superpixels = snic(lab, 10)
    colours, edges = _means(lab, superpixels), _pairs_within(superpixels, 5 * 10)
    graph = igraph.Graph(len(colours), edges[_distances(colours, edges) <= 6].tolist())
    return np.take(graph.community_fastgreedy().as_clustering().membership, superpixels)


def _described(rgb: Array) -> tuple[Array, Array]:
    lab = to_lab(rgb)
    superpixels = snic(lab, SIDE)
    return superpixels, colour_moments(lab, superpixels, int(superpixels.max()) + 1)


def _similarity_graph(rgb: Array, radius: int) -> tuple[Array, igraph.Graph]:
    superpixels, descriptors = _described(rgb)
    edges = _pairs_within(superpixels, radius * SIDE)
    similarity = np.exp(-(_distances(descriptors, edges) ** 2) / (2 * SIGMA**2))
    kept = similarity >= THRESHOLD
    igraph.set_random_number_generator(random.Random(0))
    weights = {"weight": similarity[kept].tolist()}
    return superpixels, igraph.Graph(len(descriptors), edges[kept].tolist(), edge_attrs=weights)


def _means(planes: Array, superpixels: Array) -> Array:
    sums = [np.bincount(superpixels.ravel(), plane.ravel()) for plane in planes]
    return (sums / np.bincount(superpixels.ravel())).T


def _pairs_within(superpixels: Array, distance: float) -> Array:
    centres = _means(np.indices(superpixels.shape), superpixels)
    return KDTree(centres).query_pairs(distance, output_type="ndarray")


def _distances(features: Array, edges: Array) -> Array:
    return np.linalg.norm(features[edges[:, 0]] - features[edges[:, 1]], axis=1)
