"""One executor for every call: budgets, reuse of a prepared picture, and late knowledge."""

import io
import pickle
import weakref

import numpy as np
import pytest
from pictures import assert_well_formed, picture, scene
from PIL import Image

import edgeseg
from edgeseg import prepared
from edgeseg.cost import Cost
from edgeseg.pipeline import SEGMENTING, Job
from edgeseg.planning.options import Options
from edgeseg.planning.recipe import Stage
from edgeseg.refinement.cascade import Cascade
from edgeseg.source import source_of
from edgeseg.source.files import FileSource

MB = 10**6


def encoded(array, kind="PNG", **options):
    Image.fromarray(array).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


@pytest.fixture
def decodes(monkeypatch):
    counted, real = [], FileSource.open
    monkeypatch.setattr(FileSource, "open", lambda *given: counted.append(1) or real(*given))
    return counted


def test_a_new_stage_is_planned_run_and_timed():
    class Count(Stage):
        name = "count"

        def cost(self, recipe):
            return Cost(0, 2.0, 50 * MB)

        def work(self, recipe, job):
            job.count = len(np.unique(job.labels)) + 100

    image = picture("scene", 90, 120)
    job = Job.planned((*SEGMENTING, Count()), source_of(image), Options.checked()).execute()
    assert job.count == job.labels.max() + 100 > 101
    assert list(job.timings) == [stage.name for stage in job.plan.stages]
    assert job.plan.stages[-1][::2] == ("count", 2.0)
    assert job.plan.memory_bytes > 50 * MB


def test_cuts_and_pictures_reuse_the_decoded_file(decodes):
    result = edgeseg.run(encoded(picture("scene", 300, 400)))
    fine = result.cut(40)
    fine.cut(3), result.boundaries(), result.overlay(), result.regions()
    assert len(decodes) == 1
    copy = pickle.loads(pickle.dumps(result))
    assert np.array_equal(copy.cut(40).labels, fine.labels) and len(decodes) == 2


def test_only_the_latest_files_pixels_are_kept_and_only_while_its_result_lives(decodes):
    first, second = (edgeseg.run(encoded(picture("scene", 90, 120, seed))) for seed in (1, 2))
    (kept,) = (weakref.ref(each.pixels) for each in prepared._kept.values())
    del second
    assert kept() is None
    first.cut(2), first.cut(3)
    assert len(decodes) == 3
    with edgeseg.measure():
        assert not prepared._kept


def test_kept_pixels_do_not_hide_a_changed_file(tmp_path):
    (path := tmp_path / "a.png").write_bytes(encoded(picture("scene", 90, 120)))
    result = edgeseg.run(path)
    path.write_bytes(encoded(picture("flat", 90, 120)))
    with pytest.raises(edgeseg.ImageError, match="has changed"):
        result.cut(3)


def test_a_cut_keeps_to_the_budget_or_is_refused():
    image = picture("scene", 1500, 2000)
    result = edgeseg.run(image, scale=0.15, max_memory="18MB")
    result.cut(50)
    with edgeseg.measure() as used:
        fine = result.cut(500)
    assert used.rss_bytes <= fine.plan.memory_bytes <= 18 * MB
    with pytest.raises(edgeseg.BudgetError):
        result.cut(67_000)  # whose labels take four bytes a pixel
    with edgeseg.measure(18 * MB + 4 * 1500 * 2000):
        result.boundaries()


@pytest.mark.parametrize("dtype", [bool, np.uint16, np.int64, np.float32])
def test_refine_keeps_to_the_least_budget_that_it_names(dtype):
    image = picture("scene", 1500, 2000)
    photo, coarse = encoded(image, "JPEG"), (image[::8, ::8, 0] > 128).astype(dtype)
    edgeseg.refine(photo, coarse)
    with pytest.raises(edgeseg.BudgetError) as refusal:
        edgeseg.refine(photo, coarse, max_memory="1MB")
    with edgeseg.measure(refusal.value.needed_bytes):
        refined = edgeseg.refine(photo, coarse, "glass", max_memory=refusal.value.needed_bytes)
    assert refined.dtype == dtype and np.mean(refined == (image[..., 0] > 128)) > 0.99


@pytest.mark.parametrize("hole", [False, True])
def test_a_screenshot_with_alpha_fits_a_zero_2w_and_matches_its_array(hole):
    rgba = np.dstack([picture("scene", 1620, 2880) & 0xE0, np.full((1620, 2880), 255, np.uint8)])
    rgba[:200, :300, 3] = 0 if hole else 255
    file, expected = encoded(rgba, compress_level=1), edgeseg.run(rgba, "pi-zero-2w")
    plan = edgeseg.plan(file, "pi-zero-2w")
    with edgeseg.measure() as used:
        result = edgeseg.run(file, "pi-zero-2w")
    assert used.rss_bytes <= result.plan.memory_bytes <= plan.memory_bytes <= 100 * MB
    assert np.array_equal(result.labels, expected.labels)


def test_intricate_alpha_is_refused_within_the_budget():
    rgba = np.zeros((1500, 2000, 4), np.uint8)
    rgba[::2, ::2] = rgba[1::2, 1::2] = 255
    file = encoded(rgba)
    with edgeseg.measure("40MB"), pytest.raises(edgeseg.BudgetError) as refusal:
        edgeseg.run(file, max_memory="40MB")
    assert edgeseg.run(file, max_memory=refusal.value.needed_bytes).n_segments >= 1


@pytest.mark.parametrize("form", [np.asarray, Image.fromarray, np.float32, encoded])
def test_a_small_mask_is_worked_at_its_own_scale(form):
    image, mask = np.zeros((1500, 2000, 3), np.uint8), np.zeros((1500, 2000), bool)
    inside = np.s_[701:901, 1003:1203]
    image[inside], mask[inside] = picture("scene", 200, 200), True
    result = edgeseg.run(form(image), "glass", mask=mask, n_segments=500)
    assert result.n_segments == 500
    assert_well_formed(result, mask)
    assert edgeseg.metrics.covering(result.cut(6).labels[inside], scene(200, 200)[1]) > 0.9
    assert not result.boundaries()[~mask].any() and result.stages().width > 600
    image[~mask] = 200
    again = edgeseg.run(form(image), "glass", mask=mask, n_segments=500)
    assert np.array_equal(again.labels, result.labels)


def test_scattered_pieces_of_a_mask_get_all_their_segments_also_in_a_stream():
    image, mask = picture("scene", 1500, 2000), np.zeros((1500, 2000), bool)
    mask[20:120, 20:120] = mask[-120:-20, -120:-20] = True
    assert edgeseg.run(image, mask=mask, n_segments=500).n_segments == 500
    mask[-120:] = False
    assert edgeseg.Stream(n_segments=200, mask=mask).run(image).n_segments == 200
    assert edgeseg.Stream(n_segments=200).run(image, mask).n_segments == 200


def test_the_band_that_is_shown_is_the_one_that_the_cascade_marks():
    coarse = np.ones((10, 12), np.int32)
    coarse[:, 5:] = 2
    expected = np.zeros((10, 12), bool)
    expected[:, 4:6] = True
    assert np.array_equal(Cascade().uncertain(coarse, (80, 96)), expected)
    coarse[:, 6:] = 3  # a thin segment keeps its spine
    assert not Cascade().uncertain(coarse, (80, 96))[:, 5].any()
    assert not Cascade().uncertain(coarse, (10, 12)).any()


def test_the_default_holds_its_quality_on_bsds_val(data):
    scores = edgeseg.evaluate(data / "bsds500", "glass", sweep=()).scores
    assert scores["covering"].value >= 0.62
    assert scores["pri"].value >= 0.81
    assert scores["vi"].value <= 1.58
