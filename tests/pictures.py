"""Small pictures for the tests, and the checks that every result must pass."""

import numpy as np
from hypothesis import strategies as st
from PIL import Image
from skimage.measure import label as connected_components

CONTENTS = ("scene", "noise", "flat", "checkerboard", "stripes")


def picture(content, height, width, seed=0):
    rng = np.random.default_rng(seed)
    y, x = np.ogrid[:height, :width]
    if content == "noise":
        return rng.integers(0, 256, (height, width, 3), np.uint8)
    if content == "scene":
        return scene(height, width, seed)[0]
    period = 1 + seed % 5
    index = {"flat": 0 * (y + x), "checkerboard": y // period + x // period}.get(
        content, 0 * y + x // period
    )
    return rng.integers(0, 256, (2, 3), np.uint8)[index % 2]


def scene(height, width, seed=0):
    """Five blobs of distinct colours with a little noise, and which blob each pixel is in."""
    rng = np.random.default_rng(seed)
    fields = [
        Image.fromarray(field).resize((width, height), Image.Resampling.BICUBIC)
        for field in rng.normal(size=(5, 3, 4)).astype(np.float32)
    ]
    truth = np.argmax([np.asarray(field) for field in fields], axis=0)
    colours = np.array([[220, 40, 40], [30, 160, 60], [40, 60, 200], [235, 225, 90], [25, 25, 25]])
    return (colours[truth] + rng.integers(-6, 7, (height, width, 3))).astype(np.uint8), truth


def pictures(largest=90):
    sides = st.integers(1, largest) | st.integers(1, 3)
    return st.builds(picture, st.sampled_from(CONTENTS), sides, sides, st.integers(0, 99))


def assert_well_formed(result, mask=None, connected=True):
    labels = result.labels
    assert labels.dtype == (np.uint16 if result.n_segments <= 65535 else np.uint32)
    assert np.array_equal(labels > 0, np.ones(labels.shape, bool) if mask is None else mask)
    assert np.array_equal(np.unique(labels[labels > 0]), np.arange(1, result.n_segments + 1))
    if connected:
        assert connected_components(labels, connectivity=2).max() == result.n_segments


def same_partition(one, other):
    pairs = np.unique(np.stack([np.ravel(one), np.ravel(other)]), axis=1).shape[1]
    return pairs == len(np.unique(one)) == len(np.unique(other))
