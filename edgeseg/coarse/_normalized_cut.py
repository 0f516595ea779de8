"""What the two normalized cuts share: everything but the graph."""

import math
from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from edgeseg.coarse import _eigenvectors
from edgeseg.coarse._clusters import discretise
from edgeseg.coarse._oriented import derivatives
from edgeseg.coarse._settings import check_range
from edgeseg.coarse.method import Method, Regions, WorkingImage
from edgeseg.cost import Cost, Shape
from edgeseg.errors import import_extra
from edgeseg.native.arrays import Array
from edgeseg.structures.colour import blur, gradient
from edgeseg.structures.components import connected_pieces
from edgeseg.structures.watershed import max_basins, watershed

_LEAF_VECTORS = 12
_CHANNEL_WEIGHTS = (1.0, 3.0, 3.0)
_SPECK = 0.002  # a share of the picture
_BLUR = 1.0  # reference pixels


@dataclass(frozen=True)
class NormalizedCut(Method):
    """Settings and steps of a cut whose subclass builds the graph."""

    partitions: int = 5
    colour_scale: float = 9.0
    contour_scale: float = 0.5

    def __post_init__(self) -> None:
        check_range(self, "partitions", 2, 64)
        check_range(self, "colour_scale", 0.01, 1000.0)
        check_range(self, "contour_scale", 0.01, 1000.0)

    def segment(self, image: WorkingImage, merging: bool) -> Regions:
        """The connected pieces of the partitions or, as leaves, the basins of the eigenvectors."""
        shape = image.rgb.shape[:2]
        if (image.rgb == image.rgb[0, 0]).all():  # any cut would be arbitrary
            return Regions(np.zeros(shape, np.int32), 1)
        colours = blur(image.lab, _BLUR * image.zoom)
        edges = gradient(colours, _CHANNEL_WEIGHTS)
        contours = edges / (self.contour_scale * max(float(np.quantile(edges, 0.98)), 5))
        scales = np.divide(_CHANNEL_WEIGHTS, self.colour_scale, dtype=np.float32)
        colours = colours * scales[:, None, None]
        count = _LEAF_VECTORS if merging else self.partitions - 1
        values, vectors = self.spectrum(contours, colours, image.zoom, count)
        vectors = vectors[:, : edges.size]
        if not merging:
            return _pieces_without_specks(discretise(vectors).reshape(shape))
        squares = np.zeros(shape, np.float32)
        for value, vector in zip(values.tolist(), vectors, strict=True):
            squares += np.square(derivatives(vector.reshape(shape))).sum(0) / value
        # Eigenvectors also vary across flat ground, where the colour gradient vetoes them.
        strength = np.sqrt(np.sqrt(squares) * edges)
        return Regions(*watershed(strength), strength)

    def max_regions(self, shape: Shape, merging: bool) -> int:
        return max_basins(math.prod(shape)) if merging else math.prod(shape)

    @abstractmethod
    def spectrum(
        self, contours: Array, colours: Array, zoom: float, count: int
    ) -> _eigenvectors.Spectrum:
        """The graph's smoothest eigenvectors. Their first entries are the pixels'."""

    def _cost(self, pixels: int, nodes: int, links: int, seconds: float) -> Cost:
        count = max(_LEAF_VECTORS, self.partitions - 1)
        solving = 4 * links + _eigenvectors.memory_bytes(nodes, count)
        seconds *= max(count / _LEAF_VECTORS, 1) ** 1.5 * _eigenvectors.slowdown(nodes)
        return Cost(solving + 120 * pixels + 2**20, seconds + 0.002)


def _pieces_without_specks(partition: Array) -> Regions:
    """The connected pieces, after each pixel of a speck has gone to the nearest larger piece."""
    ndimage = import_extra("scipy.ndimage", "scipy", "Spectral segmentation")
    pieces, _ = connected_pieces(partition)
    sizes = np.bincount(pieces.reshape(-1))
    in_speck = (sizes < min(_SPECK * pieces.size, int(sizes.max())))[pieces]
    nearest = ndimage.distance_transform_edt(in_speck, return_distances=False, return_indices=True)
    return Regions(*connected_pieces(partition[tuple(nearest)]))
