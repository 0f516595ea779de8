import itertools
import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import io, ndimage, sparse
from scipy.spatial.distance import cdist
from skimage.morphology import thin

from edgeseg import metrics
from edgeseg.errors import ImageError, OptionError
from edgeseg.evaluation.datasets import load_dataset
from edgeseg.metrics.outlines import outline


@st.composite
def label_maps(draw, count, largest=24):
    """`count` blocky maps of one shape."""
    height, width = draw(st.integers(1, largest)), draw(st.integers(1, largest))
    random = np.random.default_rng(draw(st.integers(0, 2**16)))
    blocks = random.integers(1, 7, count)
    return [
        random.integers(0, 4, (height, width)).repeat(n, 0).repeat(n, 1)[:height, :width]
        for n in blocks
    ]


def slow_covering(labels, reference):
    regions = [reference == value for value in np.unique(reference)]
    segments = [labels == value for value in np.unique(labels)]
    return sum(r.mean() * max((r & s).sum() / (r | s).sum() for s in segments) for r in regions)


def slow_rand(labels, reference):
    pairs = itertools.combinations(zip(labels.flat, reference.flat, strict=True), 2)
    return np.mean([(a[0] == b[0]) == (a[1] == b[1]) for a, b in pairs] or [1])


def entropy(*maps):
    counts = Counter(zip(*(each.flat for each in maps), strict=True))
    return -sum(n / maps[0].size * math.log2(n / maps[0].size) for n in counts.values())


def slow_outline(labels):
    return thin(
        ndimage.maximum_filter(labels, 2, origin=-1) != ndimage.minimum_filter(labels, 2, origin=-1)
    )


def distances(first, second):
    return cdist(np.argwhere(slow_outline(first)), np.argwhere(slow_outline(second)))


@given(label_maps(3, largest=10))
def test_region_scores_follow_their_definitions(maps):
    labels, *references = maps
    assert metrics.covering(labels, references) == pytest.approx(
        np.mean([slow_covering(labels, each) for each in references])
    )
    assert metrics.pri(labels, references) == pytest.approx(
        np.mean([slow_rand(labels, each) for each in references])
    )
    assert metrics.vi(labels, references) == pytest.approx(
        np.mean([2 * entropy(labels, r) - entropy(labels) - entropy(r) for r in references])
    )


@given(label_maps(2))
def test_only_the_partition_matters(maps):
    labels, reference = maps
    for score in (metrics.region_scores, metrics.boundary_scores):
        expected = score(labels, [reference])
        for renamed in (labels * 2**40 - 7, labels / 8, np.asfortranarray(labels), labels.tolist()):
            for given_as in (reference, reference[None], (reference - 9).tolist()):
                assert score(renamed, given_as) == pytest.approx(expected)


def test_covering_pools_area_and_pri_averages_images():
    halves = metrics.region_scores([[1, 1, 1, 1]], [[1, 1, 2, 2]])
    exact = metrics.region_scores(np.ones((2, 2)), [np.ones((2, 2))] * 3)
    both = metrics.pool([halves, exact])
    assert both.covering == pytest.approx((2 + 12) / 16)
    assert both.pri == pytest.approx((1 / 3 + 1) / 2)
    assert both.vi == pytest.approx(1 / 2)


@given(label_maps(1, largest=40))
def test_outline_is_thinned_like_scikit_image(maps):
    assert np.array_equal(outline(maps[0].astype(np.int32)), slow_outline(maps[0]))


@given(label_maps(2, largest=40), st.sampled_from([0, 0.031, 0.073, 0.21]))
def test_boundary_matching_is_a_maximum_matching(maps, tolerance):
    near = distances(*maps) <= tolerance * math.hypot(*maps[0].shape)
    pairs = (sparse.csgraph.maximum_bipartite_matching(sparse.csr_array(near)) >= 0).sum()
    assert metrics.boundary_scores(*maps, tolerance) == (pairs, len(near), pairs, near.shape[1])


def test_precision_needs_one_reference_and_recall_counts_all():
    columns = np.tile(np.arange(200), (10, 1))
    labels = np.digitize(columns, [50, 100, 150])
    scores = metrics.boundary_scores(labels, [columns > 50, columns > 99, columns > 20])
    assert scores == (20, 30, 20, 30)
    assert metrics.boundary_f(labels, labels) == 1
    assert metrics.boundary_f(labels, 0 * labels) == metrics.boundary_f(0 * labels, labels) == 0


@given(label_maps(2), st.sampled_from([0, 1.5, 3]))
def test_bf1_follows_its_definition(maps, distance):
    near = distances(*maps) <= distance
    precision, recall = (np.mean(near.any(axis).tolist() or [1]) for axis in (1, 0))
    expected = 2 * precision * recall / (precision + recall or 1)
    assert metrics.bf1(*maps, distance) == pytest.approx(expected)


def test_single_reference_is_the_one_nearest_to_all_boundaries():
    columns = np.tile(np.arange(60), (10, 1))
    references = [columns > 10, np.digitize(columns, [11, 30]), columns > 50]
    assert metrics.single_reference(references) == 1


@given(label_maps(2))
def test_object_f_is_that_of_the_best_segment(maps):
    labels, mask = maps[0], maps[1] > 1
    segments = [labels == value for value in np.unique(labels)]
    expected = max(2 * (each & mask).sum() / (each.sum() + mask.sum()) for each in segments)
    assert metrics.object_f(labels, mask * 255) == pytest.approx(expected)


def test_ods_shares_a_setting_and_ois_does_not():
    def scores(*values):
        return [metrics.RegionScores(value, 1, value, value, 1) for value in values]

    table = [scores(0.2, 0.6, 0.3), scores(0.1, 0.4, 0.5)]
    assert metrics.optimum(table, "covering") == pytest.approx((0.5, 0.55, 1))
    assert metrics.optimum(table, "vi") == pytest.approx((0.15, 0.15, 0))
    with pytest.raises(OptionError, match="settings"):
        metrics.optimum([scores(1), scores(1, 1)], "pri")


@pytest.mark.parametrize(
    "score", [metrics.covering, metrics.boundary_f, metrics.bf1, metrics.object_f]
)
@pytest.mark.parametrize(
    ("labels", "references"),
    [
        (np.ones((2, 3)), np.ones((3, 2))),
        (np.ones((2, 3, 3)), np.ones((2, 3))),
        (np.ones((0, 3)), np.ones((0, 3))),
        (np.ones((2, 3)), []),
        (np.ones((2, 3)), None),
    ],
)
def test_unusable_maps_are_refused(score, labels, references):
    with pytest.raises(ImageError):
        score(labels, references)


def test_the_published_gpb_maps_get_their_published_scores(data):
    published = {
        0.12: (0.5714, 0.8067, 2.039, 0.712),
        0.20: (0.5853, 0.7918, 1.740, 0.670),
        0.29: (0.5768, 0.7676, 1.655, 0.622),
    }
    regions, boundaries = ({cut: [] for cut in published} for _ in range(2))
    for sample in load_dataset(data / "bsds500", "val").samples:
        references = sample.references()
        matcher = metrics.BoundaryMatcher(references)
        ucm = io.loadmat(data / "bsds500" / "ucm2" / "val" / f"{sample.name}.mat")["ucm2"]
        for cut in published:
            labels = ndimage.label(ucm <= cut, np.ones((3, 3)))[0][1::2, 1::2]
            regions[cut].append(metrics.region_scores(labels, references))
            boundaries[cut].append(matcher.scores(labels))
    for cut, (covering, pri, vi, f) in published.items():
        pooled = metrics.pool(regions[cut])
        assert (pooled.covering, pooled.pri) == pytest.approx((covering, pri), abs=5e-5)
        assert pooled.vi == pytest.approx(vi, abs=5e-4)
        assert metrics.pool(boundaries[cut]).f == pytest.approx(f, abs=0.002)
