import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pictures import CONTENTS, assert_well_formed, picture, pictures, scene

import edgeseg


def unevenness(result):
    areas = result.regions(colour=False)["area"]
    return areas.max() / areas.mean()


@settings(max_examples=60, deadline=None)
@given(pictures(), st.integers(1, 400))
def test_there_are_exactly_n_connected_regions(image, n):
    result = edgeseg.superpixels(image, n)
    assert result.n_segments == min(n, result.labels.size)
    assert_well_formed(result)


@pytest.mark.parametrize("n", [7, 150, 3000])
@pytest.mark.parametrize("content", CONTENTS)
def test_sizes_are_even_on_any_content(content, n):
    result = edgeseg.superpixels(picture(content, 600, 800, seed=4), n, "glass")
    assert result.n_segments == n and unevenness(result) <= 4


def test_borders_follow_edges_and_compactness_rounds_them():
    image, truth = scene(400, 500)
    loose, usual, firm = (edgeseg.superpixels(image, 120, compactness=c) for c in (0, 10, 100))
    purest = sum(np.bincount(truth[usual.mask(label)]).max() for label in range(1, 121))
    assert purest > 0.995 * truth.size
    assert loose.regions()["roundness"].mean() < firm.regions()["roundness"].mean()


def test_under_a_mask_they_are_even_too():
    y, x = np.ogrid[:600, :800]
    ring = abs(np.hypot(y - 300, x - 400) - 260) < 30
    result = edgeseg.superpixels(picture("scene", 600, 800), 60, mask=ring)
    assert result.n_segments == 60 and np.array_equal(result.labels > 0, ring)
    assert unevenness(result) <= 4


def test_they_are_saved_like_any_result(tmp_path):
    result = edgeseg.superpixels(picture("scene", 90, 120), 30)
    result.save(tmp_path / "a.png")
    assert edgeseg.load(tmp_path / "a.png").plan == result.plan


@pytest.mark.parametrize(("n", "compactness"), [(0, 10), (2.5, 10), (9, -1), (9, "firm")])
def test_options_are_checked(n, compactness):
    with pytest.raises(edgeseg.OptionError):
        edgeseg.superpixels(picture("flat", 9, 9), n, compactness=compactness)
