import memray
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

import edgeseg
from edgeseg import metrics
from edgeseg.coarse.contour import Contour
from edgeseg.coarse.method import WorkingImage
from edgeseg.networks import boundaries, layers, weights

CONVOLUTIONS = {
    name: rest for name, *rest in weights.read_weights(weights.weights_path("boundaries"))
}


def noise(shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (*shape, 3), np.uint8)


def plain_convolution(picture, filters, biases, stride=1):
    side = filters.shape[-1]
    padded = np.pad(picture, [((side - 1) // 2,) * 2] * 2 + [(0, 0)])
    windows = sliding_window_view(padded, (side, side), (0, 1))[::stride, ::stride]
    return np.tensordot(windows, filters, ([2, 3, 4], [1, 2, 3])) + biases


def plain_network(rgb):
    def layer(name, picture, stride=1):
        return plain_convolution(picture, *CONVOLUTIONS[name], stride)

    height, width, _ = rgb.shape
    features = (rgb - rgb.mean()) / (rgb.std() + boundaries.CONTRAST_FLOOR)
    features = np.pad(features, [(0, height % 2), (0, width % 2), (0, 0)], "edge")
    skips = []
    for level, depth in enumerate(boundaries.BOUNDARIES.depths):
        even = np.pad(
            features, [(0, len(features) % 2), (0, features.shape[1] % 2), (0, 0)], "edge"
        )
        features = layer(f"down.{level}", even, 2).clip(0)
        for index in range(depth):
            features = layer(f"encode.{level}.{index}", features).clip(0)
        skips.append(features)
    for level in reversed(range(len(skips) - 1)):
        skip = skips[level]
        enlarged = layer(f"up.{level}", features).repeat(2, 0).repeat(2, 1)
        features = (skip + enlarged[: skip.shape[0], : skip.shape[1]]).clip(0)
        features = layer(f"decode.{level}", features).clip(0)
    head = layer("head", features).clip(boundaries.LEAST_LOGIT)
    cells = head[..., :4].reshape(*head.shape[:2], 2, 2).swapaxes(1, 2)
    rim = boundaries.RIM * (min(height, width) > 4 * boundaries.RIM)
    return np.pad(
        cells.reshape(2 * len(head), -1)[rim : height - rim, rim : width - rim], rim, "edge"
    )


@given(
    height=st.integers(1, 5),
    width=st.integers(1, 15),
    inputs=st.integers(1, 20),
    groups=st.integers(1, 3),
    side_and_stride=st.sampled_from([(1, 1), (3, 1), (3, 2)]),
)
def test_a_convolution_matches_numpy(height, width, inputs, groups, side_and_stride):
    side, stride = side_and_stride
    random = np.random.default_rng(0)
    filters = random.normal(size=(16 * groups, inputs, side, side))
    biases, picture = random.normal(size=16 * groups), random.normal(size=(height, width, inputs))
    source = layers.feature_map(height, width, inputs)
    source[0, 1:-1, 1:-1] = picture
    found = layers.convolve(source, layers.Layer.pack(filters, biases), stride=stride, floor=-1.0)
    expected = plain_convolution(picture, filters, biases, stride).clip(-1)
    np.testing.assert_allclose(found[0], np.pad(expected, [(1, 1), (1, 1), (0, 0)]), atol=1e-3)


@pytest.mark.parametrize("shape", [(1, 1), (1, 37), (38, 1), (2, 3), (32, 48), (45, 71), (99, 130)])
def test_the_forward_pass_matches_numpy(shape):
    rgb = ndimage.uniform_filter(noise(shape), (3, 3, 1))
    found = boundaries.boundary_logits(rgb)
    np.testing.assert_allclose(found, plain_network(rgb), atol=2e-3)


def test_the_thread_count_changes_nothing():
    rgb = noise((161, 242))
    one, three = (boundaries.boundary_logits(rgb, n) for n in (1, 3))
    np.testing.assert_array_equal(one, three)


def test_weights_survive_the_file_to_within_half_a_step(tmp_path):
    filters = np.random.default_rng(0).normal(size=(16, 3, 3, 3)).astype(np.float32)
    filters[0] = 0
    weights.write_weights({"layer": (filters, np.arange(16))}, tmp_path / "weights.npy")
    [(name, read, biases)] = weights.read_weights(tmp_path / "weights.npy")
    assert (name, biases.tolist()) == ("layer", list(range(16)))
    np.testing.assert_allclose(read, filters, atol=np.abs(filters).max() / 253)


def test_the_weights_are_small():
    assert weights.weights_path("boundaries").stat().st_size <= 600_000


@given(st.integers(1, 40), st.integers(1, 40), st.integers(0, 9))
def test_any_shape_gives_valid_regions(height, width, seed):
    method = Contour()
    labels, count, strength = method.segment(WorkingImage(noise((height, width), seed)), True)
    assert labels.shape == strength.shape == (height, width)
    assert np.unique(labels).tolist() == list(range(count))
    assert count <= method.max_regions((height, width), True)
    assert strength.dtype == np.float32
    assert ((strength >= 0) & (strength <= 1)).all()


@pytest.mark.parametrize("shape", [(1, 1), (1, 5000), (5000, 1), (161, 242), (400, 501)])
def test_the_declared_memory_holds_on_a_first_call(shape, tmp_path):
    method, image = Contour(), WorkingImage(noise(shape))
    method.segment(image, merging=True)
    weights.shipped_layers.cache_clear()
    with memray.Tracker(tmp_path / "trace"):
        method.segment(image, merging=True)
    peak = memray.FileReader(tmp_path / "trace").metadata.peak_memory
    cost = method.cost(shape)
    assert peak <= cost.memory_bytes + boundaries.WEIGHT_BYTES <= 1.4 * peak


@pytest.mark.parametrize("colour", [(0, 0, 0), (255, 255, 255), (200, 20, 30), (0, 0, 255)])
def test_a_flat_picture_is_one_segment(colour):
    flat = np.full((240, 320, 3), colour, np.uint8)
    assert edgeseg.run(flat, "glass", method="contour").n_segments == 1


@pytest.mark.parametrize("exposure", [1, 0.2])
def test_a_textured_disc_is_found_whole(exposure):
    y, x = np.mgrid[:320, :480]
    disc = np.hypot(y - 150, x - 260) < 90
    colours = np.where(disc[..., None], (170, 90, 60), (70, 120, 80))
    grain = ndimage.gaussian_filter(np.random.default_rng(0).normal(0, 90, disc.shape), 1.5)
    rgb = (exposure * (colours + grain[..., None])).clip(0, 255).astype(np.uint8)
    result = edgeseg.run(rgb, "glass", method="contour")
    assert result.n_segments == 2
    assert metrics.object_f(result.labels, disc) > 0.98


def test_it_holds_its_covering_on_bsds_val(data):
    report = edgeseg.evaluate(data / "bsds500", "glass", method="contour", sweep=())
    assert report.scores["covering"].value >= 0.62
