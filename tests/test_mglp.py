import heapq
import itertools
import math
from collections import Counter

import memray
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from skimage import data as pictures
from skimage.measure import label as pieces

from edgeseg import metrics
from edgeseg.coarse._moments import colour_moments
from edgeseg.coarse._snic import snic
from edgeseg.coarse.method import WorkingImage
from edgeseg.coarse.mglp import MGLP
from edgeseg.errors import OptionError
from edgeseg.evaluation.datasets import load_dataset


@st.composite
def images(draw):
    height, width = draw(st.integers(1, 28)), draw(st.integers(1, 28))
    random = np.random.default_rng(draw(st.integers(0, 2**16)))
    patches = random.integers(60, 160, (4, 4, 3)).repeat(7, 0).repeat(7, 1)[:height, :width]
    noise = random.integers(0, draw(st.sampled_from([4, 20, 90])), patches.shape)
    return WorkingImage((patches + noise).astype(np.uint8))


def slow_snic(lab, side, priority):
    """The paper's algorithm. Among equal priorities, the newest pixel's first offer wins."""
    _, height, width = lab.shape
    rows, columns = max(1, round(height / side)), max(1, round(width / side))
    step, clock = np.float32(10 / side), itertools.count(0, -1)
    queue, offers, labels = [], {}, np.full((height, width), -1)
    sums = np.zeros((rows * columns, 6), np.float32)

    def place(y, x):
        return np.array([*lab[:, y, x], step * y, step * x, 1], np.float32)

    def offer(rank, y, x, label):
        if rank < offers.get((y, x), math.inf):
            offers[y, x] = rank
            heapq.heappush(queue, (rank, next(clock), y, x, label))

    for label, (row, column) in enumerate(np.ndindex(rows, columns)):
        offer(-1, int((row + 0.5) * height / rows), int((column + 0.5) * width / columns), label)
    while queue:
        *_, y, x, label = heapq.heappop(queue)
        if labels[y, x] < 0:
            labels[y, x] = label
            sums[label] += place(y, x)
            centroid = sums[label, :5] * (1 / sums[label, 5])
            for v, u in ((y, x - 1), (y - 1, x), (y, x + 1), (y + 1, x)):
                if 0 <= v < height and 0 <= u < width and labels[v, u] < 0:
                    offer(priority(sum((place(v, u)[:5] - centroid) ** 2)), v, u, label)
    return labels


def eighths_of_a_doubling(squared_distance):
    fraction, exponent = math.frexp(squared_distance + 1)
    return 8 * exponent + int(16 * fraction)


def slow_moments(lab, labels):
    def moments(values):
        deviations = abs(values - values.mean())
        return values.mean(), values.std(), np.mean(deviations**3) ** (1 / 3)

    planes = zip(lab.astype(float), (20, 7, 7), strict=True)
    scaled = [(plane - plane.mean()) / max(plane.std(), least) for plane, least in planes]
    return np.array(
        [np.ravel([moments(p[labels == n]) for p in scaled]) for n in np.unique(labels)]
    )


def slow_levels(superpixels, descriptors, threshold):
    """Algorithm 1 of the paper, with the graph rebuilt from the pixels at each level."""
    levels = [superpixels]
    while True:
        regions = levels[-1]
        count = regions.max() + 1
        means = [descriptors[np.unique(superpixels[regions == n])].mean(0) for n in range(count)]
        touching = np.zeros((count, count), bool)
        touching[regions[1:], regions[:-1]] = touching[regions[:, 1:], regions[:, :-1]] = True
        touching = (touching | touching.T) & ~np.eye(count, dtype=bool)
        squared = ((np.array(means)[:, None] - means) ** 2).sum(axis=2)
        linked = touching & (np.exp(-squared / (2 * 0.5**2)) >= threshold)
        labels = np.arange(count)
        for vertex in range(count):
            if votes := Counter(labels[linked[vertex]]):
                labels[vertex] = min((-n, squared[vertex, k], k) for k, n in votes.items())[2]
        left, groups = sparse.csgraph.connected_components(touching & (labels[:, None] == labels))
        if left == count:
            return levels
        levels.append(groups[regions])


@given(images(), st.sampled_from([2, 3.5, 6, 40]))
def test_snic_matches_a_priority_queue(image, side):
    assert np.array_equal(snic(image.lab, side), slow_snic(image.lab, side, eighths_of_a_doubling))


def test_rounding_distances_barely_changes_snic():
    lab = WorkingImage(pictures.astronaut()[::6, ::6]).lab
    assert np.mean(snic(lab, 9) == slow_snic(lab, 9, float)) > 0.95


@given(images())
def test_descriptors_are_three_moments_of_each_channel(image):
    labels = snic(image.lab, 4)
    descriptors = colour_moments(image.lab, labels, labels.max() + 1)
    assert descriptors == pytest.approx(slow_moments(image.lab, labels), abs=1e-9)


@given(images(), st.sampled_from([0, 0.01, 0.25, 0.8]), st.sampled_from(["spiral", "raster"]))
def test_every_level_matches_the_papers_algorithm(image, threshold, traversal):
    method = MGLP(side=3 / image.zoom, threshold=threshold, traversal=traversal)
    levels = method.levels(image.rgb)
    expected = slow_levels(levels[0], slow_moments(image.lab, levels[0]), threshold)
    assert np.array_equal(levels, expected)
    assert np.array_equal(method.segment(image, merging=False).labels, expected[-1])


@pytest.mark.parametrize(
    ("names", "order"),
    [
        (("spiral", "SPI"), [[8, 1, 2], [7, 0, 3], [6, 5, 4]]),
        (("raster", "CON"), [[0, 1, 2], [3, 4, 5], [6, 7, 8]]),
    ],
)
def test_superpixels_are_numbered_in_order_of_traversal(names, order):
    image = WorkingImage(np.zeros((15, 15, 3), np.uint8))
    for name in names:
        superpixels = MGLP(side=5 / image.zoom, traversal=name).levels(image.rgb)[0]
        assert superpixels[2::5, 2::5].tolist() == order


def test_levels_of_a_large_picture_come_at_the_papers_size():
    levels = MGLP().levels(pictures.coffee())
    assert {level.shape for level in levels} == {(321, 481)}
    assert levels[0].max() + 1 == 18 * 27


@given(images(), st.booleans(), st.sampled_from([0.25, 1]))
def test_regions_are_connected_and_within_the_declared_count(image, merging, threshold):
    method = MGLP(threshold=threshold)
    labels, count, _ = method.segment(image, merging)
    assert labels.dtype == np.int32
    assert np.array_equal(np.unique(labels), np.arange(count))
    assert pieces(labels + 1, connectivity=1).max() == count
    assert count <= method.max_regions(labels.shape, merging)


@pytest.mark.parametrize("merging", [False, True])
def test_settings_take_effect(merging):
    image = WorkingImage(pictures.astronaut()[::2, ::2])

    def count(**settings):
        return MGLP(**settings).segment(image, merging).n_regions

    assert count(side=40) < count() < count(side=10)
    assert count(threshold=0.05) < count() < count(threshold=0.7)
    assert count(traversal="raster") != count()


@pytest.mark.parametrize("merging", [False, True])
def test_a_flat_picture_is_one_region_and_two_colours_are_two(merging):
    rgb = np.full((60, 90, 3), 40, np.uint8)
    assert MGLP().segment(WorkingImage(rgb), merging).n_regions == 1
    rgb[:, 37:] = (200, 30, 30)
    assert metrics.covering(MGLP().segment(WorkingImage(rgb), merging).labels, rgb[..., 0]) == 1


@pytest.mark.parametrize("shape", [(1, 1), (1, 20_000), (160, 240), (400, 600)])
@pytest.mark.parametrize("side", [1, 18])
@pytest.mark.parametrize("contrast", [12, 256])
def test_the_declared_memory_holds(shape, side, contrast, tmp_path):
    image = WorkingImage(np.random.default_rng(0).integers(0, contrast, (*shape, 3), np.uint8))
    method = MGLP(side=side)
    method.segment(image, merging=True)
    with memray.Tracker(tmp_path / "trace"):
        method.segment(image, merging=True)
    peak = memray.FileReader(tmp_path / "trace").metadata.peak_memory
    assert peak <= method.cost(shape).memory_bytes <= 2.5 * peak + 100_000


@pytest.mark.parametrize(
    "settings",
    [{"side": 0}, {"side": "18"}, {"side": math.nan}, {"threshold": 1.5}, {"traversal": "spirl"}],
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(OptionError, match=next(iter(settings))):
        MGLP(**settings)


def test_quality_under_the_papers_protocol(data):
    scores = []
    for sample in load_dataset(data / "bsds500", "val").samples:
        references = sample.references()
        labels = MGLP().segment(WorkingImage(sample.image()), merging=False).labels
        scores.append(
            metrics.region_scores(labels, references[metrics.single_reference(references)])
        )
    assert metrics.pool(scores).covering >= 0.50
    assert metrics.pool(scores).pri >= 0.80
