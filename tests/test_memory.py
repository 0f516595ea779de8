import json
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest
from PIL import Image

import edgeseg
from edgeseg.cli import main
from edgeseg.memory import resident
from edgeseg.memory.verify import Verification
from edgeseg.networks.boundaries import WEIGHT_BYTES

sys.path.insert(0, str(Path(__file__).parents[1] / "tools"))
import memory_calls
import memory_inputs
import memory_sweep

MIB = 1 << 20
TWELVE_MP = (3024, 4032)


@pytest.mark.parametrize("case", memory_sweep.QUICK, ids=str)
def test_the_plan_bounds_a_fresh_process(case, tmp_path):
    result = memory_sweep.run_case(case, tmp_path)
    assert result.plan.shape[0] * result.plan.shape[1] < result.measured_bytes
    assert result.measured_bytes <= result.plan.memory_bytes <= result.plan.max_memory


@pytest.mark.parametrize(
    "case",
    [
        "refine speckled array noise large",
        "refine file jpeg photo small",
        "matte disc pil-alpha dots sliver",
        "superpixels 5000 array noise small",
        "select tap array noise small",
        "select box jpeg photo large",
        "selection cutout array photo small",
        "Stream frames jpeg photo large",
    ],
)
def test_the_other_calls_keep_to_their_smallest_budgets(case, tmp_path):
    used, allowed = memory_calls.run_case(case.split(), tmp_path).T
    assert (used > 0).any() and (used <= allowed).all()


@pytest.fixture(scope="module")
def frame():
    return memory_inputs.picture("photo", TWELVE_MP)


@pytest.fixture(scope="module")
def photo(frame, tmp_path_factory):
    path = tmp_path_factory.mktemp("photo") / "photo.jpg"
    Image.fromarray(frame).save(path)
    return path


@pytest.mark.max_memory(int(2.5 * np.prod(TWELVE_MP)) + 8 * MIB)
@pytest.mark.parametrize("method", ["felzenszwalb", "mglp", "contour"])
def test_an_array_costs_little_beside_its_labels(frame, method):
    result = edgeseg.run(frame[::-1], "glass", method=method, channels="BGR", n_segments=30)
    assert result.labels.max() == 30


@pytest.mark.max_memory(int(np.prod(TWELVE_MP)) + 8 * MIB)
@pytest.mark.parametrize("budget", [None, int(np.prod(TWELVE_MP)) + 8 * MIB])
def test_refining_one_object_costs_little_beside_the_result(frame, budget):
    disc = memory_inputs.mask("disc", (378, 504))
    assert edgeseg.refine(frame, disc, "glass", max_memory=budget).any()


@pytest.mark.max_memory("100MB")
def test_an_object_is_cut_out_of_a_large_photo_on_a_zero_2w(photo, tmp_path):
    chosen = edgeseg.select(photo, "pi-zero-2w", box=(200, 200, 3800, 2800)).add(2000, 1500)
    chosen.save_cutout(tmp_path / "cutout.png")
    assert Image.open(tmp_path / "cutout.png").size == TWELVE_MP[::-1]
    with pytest.raises(edgeseg.BudgetError, match="png"):
        chosen.save_cutout(tmp_path / "cutout.jpg", background="white")


def test_a_file_adds_four_bytes_a_pixel_and_plans_are_tight(frame, photo):
    peaks = []
    for image in (frame, photo):
        with edgeseg.measure() as used:
            planned = edgeseg.run(image, "glass").plan.memory_bytes
        assert used.rss_bytes <= planned
        assert planned - WEIGHT_BYTES <= 1.3 * used.rss_bytes + 4 * MIB  # they are loaded by now
        peaks.append(used.rss_bytes)
    assert peaks[1] - peaks[0] <= 4 * np.prod(TWELVE_MP) + 2 * MIB  # RSS moves in huge pages


@pytest.fixture
def large_photo(tmp_path):
    Image.fromarray(memory_inputs.picture("photo", (4000, 6000))).save(tmp_path / "large.jpg")
    return tmp_path / "large.jpg"


@pytest.mark.max_memory("80MB")
def test_24_megapixels_segment_in_80_megabytes(large_photo):
    result = edgeseg.run(large_photo, max_memory="80MB")
    assert result.labels.shape == (4000, 6000)
    assert result.n_segments > 1


def test_the_plan_knows_a_progressive_photo(data):
    path = data / "photos" / "24.0mp_petals.jpg"
    with pytest.raises(edgeseg.BudgetError) as raised:
        edgeseg.run(path, max_memory="80MB")
    with edgeseg.measure(raised.value.needed_bytes):
        assert edgeseg.run(path, max_memory=raised.value.needed_bytes).labels.size == 24e6


@pytest.fixture
def huge_frame(frame):
    """122 megapixels, as a view whose rows overlap."""
    return np.lib.stride_tricks.as_strided(frame, (9000, 13_500, 3), (3, 3, 1), writeable=False)


@pytest.mark.max_memory(int(2.5 * 9000 * 13_500) + 8 * MIB)
def test_ten_times_the_usual_size_costs_no_more_for_each_pixel(huge_frame):
    assert edgeseg.run(huge_frame).labels.shape == (9000, 13_500)


def test_plans_hold_in_a_heap_that_large_arrays_have_used(photo):
    profile, kept = edgeseg.Profile(method="mglp", working_pixels=80_000), []
    for size in (30, 9, 20, 5, 14):
        kept.append(np.ones(size * MIB, np.uint8)[::50].copy())
        with edgeseg.measure(edgeseg.plan(photo, profile, max_memory="64MB").memory_bytes):
            edgeseg.run(photo, profile, max_memory="64MB")


def test_a_thousand_calls_leave_rss_flat(tmp_path):
    array = memory_inputs.picture("photo", (90, 120))
    Image.fromarray(array).save(tmp_path / "small.jpg")
    images = [array, tmp_path / "small.jpg", Image.fromarray(array), array / 255]

    def rss_after(calls):
        for call in range(calls):
            edgeseg.run(images[call % 4], method=("felzenszwalb", "mglp", "contour")[call % 3])
        return resident.current()

    warm, open_files = rss_after(60), psutil.Process().num_fds()
    # A leak shows in every round. A thread's heap grows in steps, when it first gets a task.
    growths = np.diff([warm] + [rss_after(144) for _ in range(7)])
    assert np.median(growths) < MIB / 10 and growths.sum() < 8 * MIB
    assert psutil.Process().num_fds() <= open_files


def test_verify_reports_each_stage_and_keeps_a_capture(photo, tmp_path, capsys):
    import memray

    capture = tmp_path / "heap.bin"
    arguments = ["verify", str(photo), "--profile", "glass", "--json", "--capture", str(capture)]
    assert main(arguments) == 0
    report = json.loads(capsys.readouterr().out)
    stages = {stage["name"]: stage for stage in report["stages"]}
    assert list(stages) == ["decode", "downsample", "coarse", "merge", "refine"]
    assert stages["decode"]["measured_bytes"] == pytest.approx(4 * np.prod(TWELVE_MP), rel=0.1)
    assert 6 * np.prod(TWELVE_MP) < report["measured_bytes"] <= report["predicted_bytes"]
    assert report["measured_bytes"] < report["process_bytes"] < report["envelope"] == 650e6
    assert report["ok"]
    heap = memray.FileReader(capture).metadata.peak_memory
    assert heap == pytest.approx(report["heap_bytes"], rel=0.02)


def test_verify_fails_a_process_that_passes_the_envelope(photo, tmp_path, capsys):
    (tmp_path / "tiny.toml").write_text('envelope = "45MB"')
    assert main(["verify", str(photo), "--profile", str(tmp_path / "tiny.toml")]) == 1
    assert "more than the device's envelope of 45.0 MB" in capsys.readouterr().out


def test_verify_fails_a_call_one_byte_past_its_ceiling():
    plan = edgeseg.plan((100, 100), max_memory="9MB")
    at, past = (Verification(plan, {}, size, 0, 0, None) for size in (9_000_000, 9_000_001))
    assert not any("ceiling" in failure for failure in at.failures())
    assert past.failures()[0] == "the call took 1 B more than its ceiling of 9.0 MB"


def test_verify_passes_on_the_reason_that_nothing_fits(photo, capsys):
    assert main(["verify", str(photo), "--max-memory", "5MB"]) == 1
    assert "needs at least" in capsys.readouterr().err
