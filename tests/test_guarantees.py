"""What `edgeseg.run` promises for any picture."""

import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pictures import CONTENTS, assert_well_formed, connected_components, picture, pictures, scene

import edgeseg
from edgeseg.planning import machine

methods = st.sampled_from(["felzenszwalb", "mglp"])
scales = st.sampled_from([None, 0.03, 0.11, 0.25, 0.4, 0.5, 0.77])


def random_mask(shape, seed):
    rng = np.random.default_rng(seed)
    if seed % 3 == 0:
        return rng.random(shape) < rng.random()
    mask = scene(*shape, seed)[1] != seed % 5
    mask[:, shape[1] // 2] &= seed % 3 == 1
    return mask


@given(pictures(), methods, scales, st.booleans())
def test_labels_are_gapless_and_connected(image, method, scale, merge):
    before = image.copy()
    image.flags.writeable = False
    result = edgeseg.run(image, method=method, scale=scale, merge=merge)
    assert result.labels.shape == image.shape[:2]
    assert_well_formed(result)
    assert np.array_equal(image, before)


@given(pictures(), scales, st.sampled_from(["paper", "nearest"]))
def test_the_other_refinements_are_gapless(image, scale, refine):
    assert_well_formed(edgeseg.run(image, scale=scale, refine=refine), connected=False)


@given(pictures(), methods, scales, st.integers(1, 300))
def test_n_segments_is_exact(image, method, scale, wanted):
    result = edgeseg.run(image, method=method, scale=scale, n_segments=wanted)
    assert result.n_segments == min(wanted, np.prod(result.plan.working_shape))
    assert scale or result.n_segments == min(wanted, result.labels.size)
    assert_well_formed(result)


@given(pictures(), scales, st.integers(0, 99), st.sampled_from(["cascade", "paper", "nearest"]))
def test_pixels_outside_the_mask_are_zero_and_influence_nothing(image, scale, seed, refine):
    mask = random_mask(image.shape[:2], seed)
    result = edgeseg.run(image, scale=scale, mask=mask, refine=refine)
    assert_well_formed(result, mask)
    other = np.where(mask[..., None], image, picture("noise", *mask.shape, seed + 100))
    assert np.array_equal(edgeseg.run(other, scale=scale, mask=mask, refine=refine), result)


@pytest.mark.parametrize("wanted", [1, 2, 7, 60, 400])
@pytest.mark.parametrize("seed", [1, 2, 5])
def test_n_segments_under_a_mask_is_exact_but_for_its_islands(wanted, seed):
    image, mask = picture("scene", 500, 700, seed), random_mask((500, 700), seed)
    result = edgeseg.run(image, mask=mask, n_segments=wanted)
    assert result.n_segments == max(wanted, connected_components(mask).max())
    assert_well_formed(result, mask)


@pytest.mark.parametrize("content", CONTENTS)
@pytest.mark.parametrize("shape", [(701, 1003), (1, 70001), (70001, 2), (33, 9001)])
def test_large_and_thin_pictures_of_any_content(content, shape):
    image = picture(content, *shape, seed=3)
    assert_well_formed(edgeseg.run(image, n_segments=900))
    assert_well_formed(edgeseg.run(image, max_memory=smallest_budget(image)))


def smallest_budget(image):
    with pytest.raises(edgeseg.BudgetError) as refusal:
        edgeseg.plan(image, max_memory=1)
    return refusal.value.needed_bytes


def test_labels_widen_only_past_65535_segments():
    image = picture("noise", 600, 600)
    for wanted in (65535, 65536):
        result = edgeseg.run(image, n_segments=wanted)
        assert result.n_segments == wanted
        assert_well_formed(result)
    islands = np.zeros((600, 600), bool)
    islands[::2, ::2] = True
    result = edgeseg.run(image, mask=islands)
    assert result.n_segments == 90000
    assert_well_formed(result, islands)


@pytest.mark.parametrize("content", ["scene", "noise"])
def test_labels_do_not_depend_on_the_thread_count(content, monkeypatch):
    monkeypatch.setattr(machine, "cores", lambda: 4)
    image = picture(content, 1300, 1700)
    results = [edgeseg.run(image, edgeseg.Profile(cores=n), n_segments=200) for n in (1, 2, 4)]
    assert [result.plan.threads for result in results] == [1, 2, 4]
    assert all(np.array_equal(result, results[0]) for result in results)


@pytest.mark.parametrize("method", ["felzenszwalb", "mglp"])
@pytest.mark.parametrize("shape", [(321, 481), (1500, 2250)])
def test_the_same_scene_is_found_at_any_resolution(method, shape):
    image, truth = scene(*shape, seed=4)
    result = edgeseg.run(image, "glass", method=method)
    assert edgeseg.metrics.covering(result, connected_components(truth + 1)) > 0.98


def test_a_flat_picture_is_one_segment():
    assert edgeseg.run(picture("flat", 400, 600)).n_segments == 1


@pytest.mark.skipif("NUMBA_BOUNDSCHECK" in os.environ, reason="this is that run")
def test_the_guarantees_hold_with_bounds_checks_on():
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-x", "-p", "no:cacheprovider", __file__],
        env=os.environ | {"NUMBA_BOUNDSCHECK": "1"},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout
