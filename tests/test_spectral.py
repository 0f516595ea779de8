"""The normalized cuts and gPb, against dense linear algebra and pictures solved by hand."""

import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg
from skimage.measure import label

import edgeseg
from edgeseg.coarse._affinity import add_product, contour_graph, half_disc, most_offsets
from edgeseg.coarse._clusters import discretise, k_means
from edgeseg.coarse._eigenvectors import smallest_eigenpairs
from edgeseg.coarse._oriented import RINGS, half_disc_gradient, oriented_watershed
from edgeseg.coarse.gpb import GPb
from edgeseg.coarse.method import WorkingImage
from edgeseg.coarse.multiscale_ncut import CrossScaleConstraint, MultiscaleNCut, pyramid
from edgeseg.coarse.ncut import NCut
from edgeseg.errors import OptionError
from edgeseg.metrics import covering
from edgeseg.structures.colour import blur

METHODS = [NCut(), MultiscaleNCut(), GPb()]
each_method = pytest.mark.parametrize("method", METHODS, ids=lambda method: method.name)


def smooth_noise(planes, shape, seed=0):
    noise = blur(np.random.default_rng(seed).random((planes, *shape), np.float32), 2)
    return (noise - noise.mean()) / noise.std()


def dense(layers):
    nodes = sum(layer.weights.shape[1] for layer in layers)
    matrix = np.zeros((nodes, nodes), np.float32)
    for unit, row in zip(np.eye(nodes, dtype=np.float32), matrix, strict=True):
        add_product(layers, unit, row)
    return matrix.astype(float)


def constraint_matrix(layers):
    """One row for each block: the mean of its children less the block itself."""
    starts = np.cumsum([0] + [np.prod(layer.shape) for layer in layers])
    rows = []
    for level in range(1, len(layers)):
        below = np.arange(starts[level - 1], starts[level]).reshape(layers[level - 1].shape)
        for block, (y, x) in enumerate(np.ndindex(layers[level].shape), starts[level]):
            children = below[3 * y : 3 * y + 3, 3 * x : 3 * x + 3]
            rows.append(np.zeros(starts[-1]))
            rows[-1][children], rows[-1][block] = 1 / children.size, -1
    return np.array(rows)


def assert_same_eigenpairs(found, values, vectors, degree):
    np.testing.assert_allclose(found.values, values, rtol=0.01, atol=2e-6)
    cosines = np.sum(found.vectors.T * vectors * degree[:, None], 0) / np.sqrt(degree.sum())
    np.testing.assert_allclose(abs(cosines), 1, atol=0.01)


def test_weights_follow_the_strongest_contour_between_two_pixels():
    contours = np.float32([[0, 0, 2, 0, 1]])
    colours = np.float32([[[0, 0, 0, 0, 0.5]]])
    weights = dense([contour_graph(contours, half_disc(2, 2), 0.01, colours)])
    expected = np.zeros((5, 5))
    links = {(0, 1): 0, (0, 2): 2, (1, 2): 2, (1, 3): 2, (2, 3): 2, (2, 4): 2.25, (3, 4): 1.25}
    for pair, distance in links.items():
        expected[pair] = np.exp(-distance) + 0.01
    np.testing.assert_allclose(weights, expected + expected.T, rtol=1e-6)


def test_no_link_wraps_round_the_picture():
    graph = contour_graph(np.zeros((5, 4), np.float32), half_disc(3, 3), 0)
    y, x = np.indices((5, 4)).reshape(2, -1)
    distance = np.hypot(y - y[:, None], x - x[:, None])
    np.testing.assert_array_equal(dense([graph]), (distance > 0) & (distance <= 3))


@given(st.floats(0, 500), st.integers(2, 8))
def test_a_disc_has_a_bounded_number_of_offsets(radius, rings):
    assert 4 <= len(half_disc(radius, rings)) <= most_offsets(rings)


@pytest.mark.parametrize("shape", [(24, 35), (3, 150), (5, 6)])
def test_eigenpairs_match_a_dense_solver(shape):
    layers = [contour_graph(2 * abs(smooth_noise(1, shape)[0]), half_disc(3, 3), 1e-4)]
    weights = dense(layers)
    degree = weights.sum(0)
    values, vectors = linalg.eigh(np.diag(degree) - weights, np.diag(degree))
    assert_same_eigenpairs(smallest_eigenpairs(layers, 6), values[1:7], vectors[:, 1:7], degree)


@pytest.fixture
def three_layers(monkeypatch):
    monkeypatch.setattr("edgeseg.coarse.multiscale_ncut._TOP_NODES", 20)
    layers = pyramid(abs(smooth_noise(1, (22, 31))[0]), smooth_noise(3, (22, 31), 1) / 3)
    assert [layer.shape for layer in layers] == [(22, 31), (8, 11), (3, 4)]
    return layers


def test_the_constraint_is_the_papers_projector(three_layers):
    rows, inverse = constraint_matrix(three_layers), 1 / dense(three_layers).sum(0)
    vector = np.random.default_rng(0).standard_normal(inverse.size, np.float32)
    expected = vector - inverse * (rows.T @ linalg.solve(rows * inverse @ rows.T, rows @ vector))
    CrossScaleConstraint(three_layers)(vector)
    np.testing.assert_allclose(vector, expected, atol=1e-5)


def test_multiscale_eigenpairs_obey_the_constraint_and_match_a_dense_solver(three_layers):
    rows, weights = constraint_matrix(three_layers), dense(three_layers)
    degree, allowed = weights.sum(0), linalg.null_space(rows)
    volume = allowed.T * degree @ allowed
    values, mixes = linalg.eigh(volume - allowed.T @ weights @ allowed, volume)
    found = smallest_eigenpairs(three_layers, 4, CrossScaleConstraint(three_layers))
    assert abs(rows @ found.vectors.T).max() < 1e-3
    assert_same_eigenpairs(found, values[1:5], allowed @ mixes[:, 1:5], degree)


def test_discretise_undoes_any_rotation_of_a_partition():
    rng = np.random.default_rng(0)
    truth = rng.choice(4, 900, p=[0.1, 0.2, 0.3, 0.4])
    mixed = np.c_[np.ones(900), np.eye(4)[truth] @ rng.standard_normal((4, 3))]
    vectors = linalg.qr(mixed, mode="economic")[0].T[1:] * 30 + rng.normal(0, 0.05, (3, 900))
    found = discretise(vectors.astype(np.float32))
    assert len(set(zip(found, truth, strict=True))) == len(set(found)) == 4


def test_k_means_ends_with_each_point_nearest_its_own_mean():
    rng = np.random.default_rng(0)
    points = (rng.normal(0, 0.1, (2, 1300)) + rng.integers(2, size=1300) * 5).astype(np.float32)
    np.testing.assert_array_equal(np.diff(k_means(points, 2)) != 0, np.diff(points[0] > 2.5))


def test_half_disc_gradient_matches_counting_by_hand():
    rng = np.random.default_rng(0)
    bins, votes = rng.integers(4, size=(19, 23), dtype=np.uint8), rng.dirichlet([1] * 3, 4).T
    found = half_disc_gradient(bins, votes, 4)
    dy, dx = np.mgrid[-4:5, -4:5]
    disc = (np.hypot(dy, dx) <= 4) & (np.hypot(dy, dx) > 0)
    padded = np.pad(bins, 4, "symmetric")
    for angle, y, x in rng.integers(found.shape, size=(200, 3)):
        side = np.sign((dy * np.sin(angle * np.pi / 8) + dx * np.cos(angle * np.pi / 8)).round(6))
        cast = votes[:, padded[y : y + 9, x : x + 9][disc]] / disc.sum()
        one, other = cast @ (1 + side[disc]), cast @ (1 - side[disc])
        assert found[angle, y, x] == pytest.approx(
            np.sum((one - other) ** 2 / (one + other)) / 2, abs=1e-5
        )


def test_a_sampled_disc_still_finds_the_angle_of_an_edge():
    y, x = np.indices((81, 81))
    found = half_disc_gradient((x + y > 80).astype(np.uint8), np.eye(2), 3 * RINGS)
    assert found[:, 40, 40].argmax() == 2


def test_an_arc_gets_only_the_response_at_its_own_angle():
    y, x = np.indices((31, 41))
    oriented = np.zeros((8, 31, 41), np.float32)
    oriented[0] = np.exp(-abs(x - 20) / 6)  # a strong upright contour, with wide flanks
    oriented[4] = np.exp(-abs(y - 15) / 6) / 2 + 0.2 * np.exp(-abs(x - 20) / 6) * (y == 15)
    oriented[0] += 0.01 * (15 - abs(y - 15))
    labels, count, strength = oriented_watershed(oriented, 6)
    assert count == 4
    upright = np.s_[3, 18:23]
    assert strength[upright].max() == oriented[0][upright].max()
    assert labels[13, 17] != labels[17, 17]
    assert strength[15, 17] == oriented[4, 15, 17] < oriented[0, 15, 17]


def quadrants(noise):
    y, x = np.indices((90, 120))
    truth = 2 * (y >= 35) + (x >= 70)
    colours = np.array([[200, 40, 40], [40, 160, 60], [50, 60, 200], [220, 210, 90]])
    rgb = colours[truth] + np.random.default_rng(0).normal(0, noise, (90, 120, 3))
    return WorkingImage(rgb.clip(0, 255).astype(np.uint8)), truth


@pytest.mark.parametrize("noise", [0, 6])
@pytest.mark.parametrize("method", [NCut(partitions=4), MultiscaleNCut(partitions=4), GPb()])
def test_four_rectangles_are_found(method, noise):
    image, truth = quadrants(noise)
    assert covering(edgeseg.run(image.rgb, method=method, merge=False), [truth]) > 0.96


def test_gpb_parts_two_textures_of_the_same_colours():
    y, x = np.indices((160, 240))
    stripes = np.where(x < 130, y // 2, x // 2) % 2 * 24 + 110
    rgb = np.repeat(stripes[..., None], 3, 2).astype(np.uint8)
    strength = GPb(eigenvectors=0).segment(WorkingImage(rgb), merging=True).strength
    assert abs(strength[20:-20, 20:-20].mean(0).argmax() + 20 - 130) <= 3


@each_method
@pytest.mark.parametrize("merging", [False, True])
@pytest.mark.parametrize("shape", [(1, 1), (1, 50), (40, 40)])
def test_a_flat_picture_is_one_region(method, merging, shape):
    regions = method.segment(WorkingImage(np.full((*shape, 3), 90, np.uint8)), merging)
    assert regions.n_regions == 1
    assert not regions.labels.any()


sides = st.sampled_from([1, 2, 3, 4, 7, 30])
shapes = st.tuples(sides, sides) | st.sampled_from([(1, 700), (700, 1), (2, 900)])


@each_method
@pytest.mark.filterwarnings("error")
@given(shape=shapes, levels=st.sampled_from([2, 256]), merging=st.booleans())
def test_regions_are_numbered_connected_pieces(method, shape, levels, merging):
    rgb = np.random.default_rng(0).integers(levels, size=(*shape, 3)) * (255 // (levels - 1))
    labels, count, strength = method.segment(WorkingImage(rgb.astype(np.uint8)), merging)
    assert (labels.shape, labels.dtype) == (shape, np.int32)
    np.testing.assert_array_equal(np.unique(labels), np.arange(count))
    assert label(labels + 1, connectivity=2).max() == count <= method.max_regions(shape, merging)
    assert strength is None or (strength.dtype == np.float32 and np.isfinite(strength).all())


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        (NCut, {"partitions": 1}),
        (NCut, {"partitions": 2.5}),
        (NCut, {"radius": float("nan")}),
        (MultiscaleNCut, {"colour_scale": 0}),
        (GPb, {"threshold": "high"}),
        (GPb, {"eigenvectors": -1}),
    ],
)
def test_bad_settings_are_named(method, settings):
    with pytest.raises(OptionError, match=next(iter(settings))):
        method(**settings)


IN_A_FRESH_PROCESS = """
import re, sys, zlib
from pathlib import Path
import numpy as np
from edgeseg.coarse.gpb import GPb
import edgeseg
from edgeseg.coarse.method import WorkingImage
from edgeseg.coarse.multiscale_ncut import MultiscaleNCut
from edgeseg.coarse.ncut import NCut

def noise(shape):
    return WorkingImage(np.random.default_rng(0).integers(256, size=(*shape, 3), dtype=np.uint8))

def status(field):
    return 1024 * int(re.search(field + r":\\s+(\\d+)", Path("/proc/self/status").read_text())[1])

method, shape = eval(sys.argv[1])
for merging in False, True:
    method.segment(noise((30, 30)), merging)
image = noise(shape)
image.lab
Path("/proc/self/clear_refs").write_text("5")
before = status("VmRSS")
sums = [zlib.crc32(method.segment(image, merging).labels) for merging in (False, True)]
print((status("VmHWM") - before) / method.cost(shape).memory_bytes, *sums)
"""


def in_a_fresh_process(case, threads):
    command = [sys.executable, "-c", IN_A_FRESH_PROCESS, case]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": str(threads)}
    return subprocess.check_output(command, env=environment, text=True).split()


@pytest.mark.parametrize("method", ["NCut(partitions=20)", "MultiscaleNCut()", "GPb()"])
def test_memory_is_within_the_cost_and_blas_threads_change_nothing(method):
    one, two = (in_a_fresh_process(f"{method}, (140, 190)", threads) for threads in (1, 2))
    assert max(float(one[0]), float(two[0])) <= 1
    assert one[1:] == two[1:]


@pytest.mark.parametrize("method", ["MultiscaleNCut()", "GPb()"])
def test_memory_is_within_the_cost_for_a_strip(method):
    assert float(in_a_fresh_process(f"{method}, (8000, 1)", 1)[0]) <= 1
