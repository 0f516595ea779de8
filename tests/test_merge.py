import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pictures import (
    assert_well_formed,
    connected_components,
    picture,
    pictures,
    same_partition,
    scene,
)
from scipy.ndimage import gaussian_filter

import edgeseg
from edgeseg.coarse.method import Linkage
from edgeseg.merge import agglomerate
from edgeseg.structures.colour import to_lab


def boundary_pixels(labels):
    padded = np.pad(labels, ((0, 1), (0, 1)), mode="edge")
    return (labels != padded[1:, :-1]) | (labels != padded[:-1, 1:])


def average_linkage(labels, strength):
    """Every step of joining the neighbours with the weakest mean boundary."""
    sides = [(np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1])]
    strengths = np.concatenate([np.maximum(strength[a], strength[b]).ravel() for a, b in sides])
    while len(np.unique(labels)) > 1:
        ends = np.sort(np.hstack([[labels[a].ravel(), labels[b].ravel()] for a, b in sides]), 0).T
        pairs = {tuple(pair) for pair in ends if pair[0] != pair[1]}
        kept, gone = min(pairs, key=lambda pair: strengths[(ends == pair).all(axis=1)].mean())
        labels = np.where(labels == gone, kept, labels)
        yield labels


@given(st.integers(0, 999))
def test_the_tree_is_textbook_average_linkage(seed):
    labels = np.arange(12, dtype=np.int32).reshape(3, 4).repeat(3, axis=0).repeat(4, axis=1)
    strength = np.random.default_rng(seed).lognormal(0, 3, labels.shape).astype(np.float32)
    lab = to_lab(picture("flat", *labels.shape))
    tree = agglomerate.agglomerate(lab, labels, 12, strength, Linkage(cut=1))
    agreeing = [
        same_partition(tree.cut(11 - step)[0][labels], expected)
        for step, expected in enumerate(average_linkage(labels, strength))
    ]
    assert sum(agreeing) >= 10  # prices within 2% of each other may swap turns


@pytest.mark.parametrize("method", ["felzenszwalb", "mglp", "contour"])
@pytest.mark.parametrize("seed", range(12))
def test_sharp_edges_leave_no_slivers_of_blended_colour(method, seed):
    rng = np.random.default_rng(seed)
    height, width = rng.integers(100, 900, 2)
    y, x = np.ogrid[:height, :width]
    lower = y + seed % 3 * 0.2 * (x - width / 2) > height * rng.uniform(0.4, 0.6)
    truth = 2 * lower + (x > width * rng.uniform(0.3, 0.7))
    colours = rng.permutation([[200, 40, 40], [40, 170, 60], [40, 60, 200], [230, 220, 90]])
    image = colours[truth] + rng.integers(0, 1 + seed, (height, width, 3))
    result = edgeseg.run(image, method=method)
    assert result.n_segments == 4
    assert edgeseg.metrics.covering(result, truth) > (0.99 if method == "contour" else 0.995)


def test_a_thin_line_is_not_taken_for_a_blend():
    image = np.full((900, 1200, 3), 200, np.uint8)
    image[100:800, 500:507] = 40, 20, 20
    result = edgeseg.run(image)
    assert result.n_segments == 2
    assert edgeseg.metrics.object_f(result, image[..., 0] == 40) > 0.9


@pytest.mark.parametrize("method", ["felzenszwalb", "mglp"])
@pytest.mark.parametrize(("ground", "figure"), [(0, 255), (100, 120), (3, 24)])
@pytest.mark.parametrize("shape", [(60, 80), (437, 796), (1200, 1600)])
def test_a_rectangle_is_found_even_if_it_is_faint(shape, ground, figure, method):
    image = np.full(shape, ground, np.uint8)
    image[shape[0] // 4 : -shape[0] // 3, shape[1] // 5 : -shape[1] // 7] = figure
    result = edgeseg.run(image, method=method)
    assert result.n_segments == 2
    assert edgeseg.metrics.covering(result, image) > (0.999 if figure == 255 else 0.99)


@pytest.mark.parametrize("side", [40, 200, 900])
def test_noise_on_flat_ground_is_not_taken_for_a_faint_picture(side):
    image = np.random.default_rng(0).normal(100, 3, (side, side, 3)).astype(np.uint8)
    assert edgeseg.run(image).n_segments == 1


@pytest.mark.parametrize("scale", [0.1, 0.2, 0.5, 1])
def test_soft_edges_are_found_at_any_scale(scale):
    image, truth = scene(800, 1000, seed=4)
    result = edgeseg.run(gaussian_filter(image, (5, 5, 0)), scale=scale)
    assert edgeseg.metrics.covering(result, connected_components(truth + 1)) > 0.93


def test_similar_colours_join_first():
    image = np.repeat(np.array([[20, 30, 200, 225]], np.uint8), 30, axis=1).repeat(40, axis=0)
    result = edgeseg.run(image, n_segments=4)
    rows = [result.cut(n).labels[0, ::30].tolist() for n in (4, 3, 2, 1)]
    assert rows == [[1, 2, 3, 4], [1, 1, 2, 3], [1, 1, 2, 2], [1, 1, 1, 1]]


@given(pictures(), st.integers(1, 40), st.sampled_from([None, 0.3]))
def test_a_cut_equals_a_fresh_run(image, wanted, scale):
    cut = edgeseg.run(image, scale=scale).cut(wanted)
    assert_well_formed(cut)
    assert np.array_equal(cut, edgeseg.run(image, scale=scale, n_segments=wanted))


def test_a_cut_does_not_redo_the_coarse_work():
    calls = []

    def blocks(rgb):
        calls.append(rgb.shape)
        return np.add.outer(np.arange(rgb.shape[0]) // 9 * 99, np.arange(rgb.shape[1]) // 9)

    result = edgeseg.run(picture("scene", 300, 400), method=blocks, merge=False)
    assert [result.cut(n).n_segments for n in (3, 30)] == [3, 30]
    assert len(calls) == 1


@pytest.mark.parametrize("method", ["felzenszwalb", "mglp"])
@pytest.mark.parametrize("threshold", [0.1, 0.5, 0.8])
def test_the_soft_boundaries_hold_every_cut(method, threshold):
    result = edgeseg.run(picture("scene", 90, 120), method=method)
    soft = result.boundaries()
    assert soft.dtype == np.float32 and 0 <= soft.min() < soft.max() <= 1
    assert np.array_equal(soft > threshold, boundary_pixels(result.cut(threshold=threshold).labels))


@pytest.mark.parametrize("arguments", [{}, {"n_segments": 0}, {"n_segments": 2, "threshold": 0.5}])
def test_a_cut_needs_one_good_argument(arguments):
    with pytest.raises(edgeseg.OptionError):
        edgeseg.run(picture("scene", 9, 9)).cut(**arguments)
