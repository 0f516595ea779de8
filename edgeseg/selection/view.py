"""A part of the picture at its own scale, as a graph of watershed basins."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from edgeseg.coarse.contour import Contour
from edgeseg.coarse.method import WorkingImage
from edgeseg.cost import Shape
from edgeseg.downsample import downsample
from edgeseg.merge.agglomerate import agglomerate
from edgeseg.merge.tree import Tree
from edgeseg.native import kernel
from edgeseg.native.arrays import Array, F32x2, F32x3, I32x2, U16x2
from edgeseg.native.threads import run_all
from edgeseg.networks import boundaries
from edgeseg.networks.graphs import Links, Tier
from edgeseg.selection.frames import Frame
from edgeseg.selection.reach import Roads
from edgeseg.source.header import Picture
from edgeseg.structures.colour import to_lab
from edgeseg.structures.region_graph import RegionGraph, region_graph
from edgeseg.structures.watershed import max_basins, watershed

PIXELS = 40_000
SMALLEST_BASIN = 16
COLOUR_BINS = 8, 16, 16  # along L, a and b
UNIT = 200  # pixels of a view that the network counts as a length of 1
_MOST_ENLARGED = 4
_GROUPS = (128, 24)  # nodes in the tiers above the basins
_SUMS = 10  # area, place, colour, its square, boundary, and the squared place along each axis


class View(NamedTuple):
    """All that is known of a frame before any prompt."""

    frame: Frame
    rgb: Array  # (h, w, 3) uint8
    basins: Array  # (h, w) int32
    bins: Array  # (h, w) uint16: each pixel's place in a histogram of colours
    areas: Array  # of each basin, in pixels of the view
    centres: Array  # (basins, 2): x and y in those pixels
    colours: Array  # (basins, 3): Lab
    looks: Array  # (basins, LOOKS) for the network
    tiers: tuple[Tier, ...]
    roads: Roads
    tree: Tree
    rim: Array  # the basins along the frame

    @classmethod
    def of(cls, picture: Picture, frame: Frame, pixels: int = PIXELS, threads: int = 1) -> View:
        rgb = working_image(picture, frame, view_shape(frame.shape, pixels), threads)
        levels: list[Array] = []
        head = boundaries.BOUNDARIES.forward(boundaries.standardised(rgb), threads, levels)
        logits = boundaries.unfolded(head, rgb.shape[:2])
        basins, count = watershed(logits, SMALLEST_BASIN)
        strength, lab = boundaries.probability(logits), WorkingImage(rgb).lab
        major = boundaries.unfolded(head, basins.shape, boundaries.NEAR_A_MAJOR_LINE)
        sums, bins = np.zeros((count, _SUMS), np.float32), _colour_bins(lab)
        _sum_basins(basins, lab, strength, sums)
        areas, means = sums[:, 0], sums[:, 1:] / sums[:, :1]
        centres, colours = means[:, :2], means[:, 2:5]
        tasks: list[Callable[[], Any]] = [
            lambda: agglomerate(lab, basins, count, strength, Contour.linkage),
            lambda: region_graph(basins, count, strength),
            lambda: region_graph(basins, count, boundaries.probability(major)).strength,
        ]
        tree, graph, majors = run_all(tasks, threads)
        rim = np.unique(np.concatenate([basins[0], basins[-1], basins[:, 0], basins[:, -1]]))
        on_frame = _on_the_pictures_frame(basins, count, frame, Frame.whole(picture.pixels.shape))
        plain = [
            np.log(areas) / 2 - 2,
            centres / basins.shape[::-1] * 2 - 1,
            (colours - (50, 0, 0)) / 25,
            np.sqrt(abs(means[:, 5] - np.square(colours).sum(axis=1))) / 10,
            4 * means[:, 6],
            np.sqrt(abs(means[:, 7:] - np.square(centres))) / 5,
            np.bincount(rim, minlength=count),
            on_frame,
            np.full((count, 4), np.equal(frame, Frame.whole(picture.pixels.shape))),
        ]
        # What the boundary network made of the picture there, at three scales.
        cells = (centres.astype(int).T[::-1] >> shift for shift in (4, 3, 2))
        deep = [level[0, y + 1, x + 1] for level, (y, x) in zip(levels[:3], cells, strict=True)]
        looks = np.column_stack(plain + deep).astype(np.float32)
        tiers = _tiers(graph, areas / np.float32(basins.size), tree)
        roads = Roads.of(graph, majors, colours)
        return cls(
            frame, rgb, basins, bins, areas, centres, colours, looks, tiers, roads, tree, rim
        )

    def in_true_colours(self) -> View:
        """A dim view is stretched, each by its own amount. Views are compared without that."""
        return self._replace(bins=_colour_bins(to_lab(self.rgb)))

    def placed(self, points: Array) -> Array:
        """The picture's (n, 2) x and y in the view's pixels."""
        zoom = np.divide(self.basins.shape, self.frame.shape)[::-1]
        return (points - self.frame[:2]) * zoom

    def pixels_at(self, points: Array) -> Array:
        """The x and y under those of the picture's pixels that are in view."""
        places = self.placed(points + 0.5)
        return places[((places >= 0) & (places < self.basins.shape[::-1])).all(axis=1)].astype(int)

    def basins_at(self, points: Array) -> Array:
        xs, ys = self.pixels_at(points).T
        return self.basins[ys, xs]

    def means(self, values: Array) -> Array:
        """Each basin's mean of a value for each pixel."""
        return np.bincount(self.basins.ravel(), values.ravel()) / self.areas


def view_bytes(pixels: int) -> tuple[int, int]:
    """The workspace of making a view and of asking the network about it, and what a view holds."""
    basins = max_basins(pixels, SMALLEST_BASIN)
    return 150 * pixels + 500 * basins + 400_000, 13 * pixels + 1500 * basins + 50_000


def view_shape(shape: Shape, pixels: int) -> Shape:
    """The size of the view of a frame. A small one is enlarged, which gives finer basins."""
    zoom = min(math.sqrt(pixels / math.prod(shape)), pixels / max(shape), _MOST_ENLARGED)
    return max(1, int(shape[0] * zoom)), max(1, int(shape[1] * zoom))


def working_image(picture: Picture, frame: Frame, shape: Shape, threads: int) -> Array:
    """The frame at that size."""
    reduced = min(shape[0], frame.shape[0]), min(shape[1], frame.shape[1])
    part = picture if frame.shape == picture.pixels.shape else picture.cropped(frame.slices)
    rgb = downsample(part, [reduced], threads)[0].pixels.read(slice(None))
    return np.array(Image.fromarray(rgb).resize(shape[::-1])) if reduced != shape else rgb


def _colour_bins(lab: Array) -> Array:
    bins = np.empty(lab.shape[1:], np.uint16)
    _fill_bins(lab, bins)
    return bins


def _on_the_pictures_frame(basins: Array, count: int, frame: Frame, whole: Frame) -> Array:
    found = np.zeros(count)
    sides = basins[:, 0], basins[0], basins[:, -1], basins[-1]
    for side, own, outer in zip(sides, frame, whole, strict=True):
        found[side] += own == outer
    return found


def _tiers(graph: RegionGraph, areas: Array, tree: Tree) -> tuple[Tier, ...]:
    """The basins, then two cuts of their merge tree."""
    (ends, lengths, strengths), tiers = graph, []
    nodes = np.arange(tree.leaves)  # of each basin
    for size in (*_GROUPS, 0):
        count, own = areas.size, np.arange(areas.size)
        targets, sources = np.concatenate([ends, ends[:, ::-1], np.column_stack([own, own])]).T
        alike, beside = (
            Links.averaging(targets, sources, np.r_[each, each, np.ones(count)], count, count)
            for each in (lengths * np.exp(-8 * strengths / lengths), lengths)
        )
        if not size:
            break
        numbers, size = tree.cut(size)
        groups = np.empty(count, int)
        groups[nodes] = numbers - 1
        nodes = numbers - 1
        tiers.append(Tier(areas, alike, beside, Links.averaging(groups, own, areas, size, count)))
        lower, upper = np.sort(groups[ends], axis=1).T
        apart = lower != upper
        pairs, pair = np.unique((lower * size + upper)[apart], return_inverse=True)
        ends = np.column_stack(np.divmod(pairs, size))
        lengths, strengths = (np.bincount(pair, each[apart]) for each in (lengths, strengths))
        areas = np.bincount(groups, areas).astype(np.float32)
    return (*tiers, Tier(areas, alike, beside, None))


@kernel
def _sum_basins(basins: I32x2, lab: F32x3, strength: F32x2, sums: F32x2) -> None:
    for y in range(basins.shape[0]):
        for x in range(basins.shape[1]):
            light, a, b = lab[0, y, x], lab[1, y, x], lab[2, y, x]
            across, down, own = np.float32(x + 0.5), np.float32(y + 0.5), sums[basins[y, x]]
            squares, one = light * light + a * a + b * b, np.float32(1)
            values = one, across, down, light, a, b, squares, strength[y, x]
            for index, value in enumerate((*values, across * across, down * down)):
                own[index] += value


@kernel
def _fill_bins(lab: F32x3, bins: U16x2) -> None:
    for y in range(bins.shape[0]):
        for x in range(bins.shape[1]):
            light, a, b = lab[0, y, x], lab[1, y, x], lab[2, y, x]
            shade = min(max(int(light * 0.08), 0), 7)
            red, yellow = min(max(int(a / 7 + 8.5), 0), 15), min(max(int(b / 7 + 7.5), 0), 15)
            bins[y, x] = shade << 8 | red << 4 | yellow
