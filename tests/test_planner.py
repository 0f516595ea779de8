import io
import itertools
import json

import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import edgeseg
from edgeseg.cli import main
from edgeseg.planning import machine

MB = 10**6
METHODS = ["felzenszwalb", "mglp", "contour"]
TWELVE_MP, TWENTY_FOUR_MP = (3024, 4032), (4000, 6000)


def jpeg(shape, **options):
    file = io.BytesIO()
    Image.new("RGB", shape[::-1], "teal").save(file, "JPEG", **options)
    return file.getvalue()


def smallest_budget(image, **options):
    with pytest.raises(edgeseg.BudgetError) as raised:
        edgeseg.plan(image, max_memory=1, **options)
    return raised.value.needed_bytes


@pytest.fixture(scope="module")
def photo():
    return jpeg(TWELVE_MP)


def test_a_shape_an_array_and_a_header_get_the_same_scale(photo):
    array = np.zeros((*TWELVE_MP, 3), np.uint8)
    for profile, method in itertools.product(["host", "glass", "iphone6s", "pi-4"], METHODS):
        from_shape, from_array, from_file = (
            edgeseg.plan(image, profile, method=method) for image in (TWELVE_MP, array, photo)
        )
        assert from_shape == from_array
        assert from_file.scale == from_array.scale
        assert from_file.memory_bytes - from_array.memory_bytes <= 4.05 * array[..., 0].size


def test_run_follows_the_plan():
    image = jpeg((300, 400))
    assert edgeseg.run(image, "glass").plan == edgeseg.plan(image, "glass")


def test_a_plan_needs_only_the_header(photo):
    header = photo[:2000]
    assert edgeseg.plan(header).shape == TWELVE_MP
    with pytest.raises(edgeseg.BudgetError), edgeseg.measure("2MB"):
        edgeseg.run(header, max_memory="10MB")


def test_memory_is_saved_by_scale_then_buffers_then_decoding(photo):
    ample = edgeseg.plan(photo, "glass", method="contour")
    budgets = np.geomspace(ample.memory_bytes, smallest_budget(photo, method="contour") + 1, 500)
    plans = [edgeseg.plan(photo, "glass", method="contour", max_memory=int(b)) for b in budgets]
    assert all(plan.memory_bytes <= plan.max_memory for plan in plans)
    assert all(plan.shape == TWELVE_MP for plan in plans)

    def first(given_up):
        return next(number for number, plan in enumerate(plans) if given_up(plan))

    lower = first(lambda plan: plan.scale < ample.scale)
    lean = first(lambda plan: plan.lean_buffers)
    reduced = first(lambda plan: plan.decode_shrink > 1)
    assert 0 < lower <= lean < reduced
    assert [shrink for shrink, _ in itertools.groupby(p.decode_shrink for p in plans)] == [
        1,
        2,
        4,
        8,
    ]
    for plan in plans:
        notes = " ".join(plan.notes)
        assert ("λ was lowered" in notes) == (plan.scale < ample.scale)
        assert "to save time" not in notes
        assert ("buffers are smaller" in notes) == plan.lean_buffers
        assert (f"decoded at 1/{plan.decode_shrink}" in notes) == (plan.decode_shrink > 1)


def test_24_megapixels_fit_80_megabytes_unless_progressive():
    assert edgeseg.plan(jpeg(TWENTY_FOUR_MP), max_memory="80MB").decode_shrink > 1
    # Its coefficients alone are 3 bytes a pixel, beside the reduced picture.
    assert smallest_budget(jpeg(TWENTY_FOUR_MP, progressive=True)) > 73.5 * MB


@given(
    shape=st.tuples(st.integers(1, 9000), st.integers(1, 9000)),
    method=st.sampled_from([*METHODS, "ncut", "multiscale-ncut", "gpb"]),
    refine=st.sampled_from(["cascade", "paper", "nearest"]),
    profile=st.sampled_from(["host", "glass"]),
    n_segments=st.none() | st.integers(1, 100_000),
    surplus=st.integers(0, 3 * MB),
)
def test_every_budget_from_the_named_one_up_is_kept(shape, surplus, **options):
    needed = smallest_budget(shape, **options)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(machine, "free_bytes", lambda: 10**12)
        for budget in (needed, needed + surplus):
            assert edgeseg.plan(shape, max_memory=budget, **options).memory_bytes <= budget


def test_the_budget_in_the_message_works_and_one_byte_less_does_not(photo):
    with pytest.raises(edgeseg.BudgetError, match=r"4032×3024 .* the budget is 10.0 MB") as raised:
        edgeseg.plan(photo, max_memory="10MB")
    assert edgeseg.plan(photo, max_memory=str(raised.value).split('"')[1]).decode_shrink == 8
    with pytest.raises(edgeseg.BudgetError):
        edgeseg.plan(photo, max_memory=raised.value.needed_bytes - 1)


def test_a_forced_scale_is_kept_or_refused():
    assert edgeseg.plan((1000, 1000), "glass", scale=1).working_shape == (1000, 1000)
    with pytest.raises(edgeseg.BudgetError):
        edgeseg.plan((1000, 1000), scale=1, max_memory="20MB")


@pytest.mark.parametrize("method", METHODS)
def test_glass_keeps_the_full_working_size_up_to_13_megapixels(method):
    for shape in [(321, 481), (1080, 1920), (1920, 2560), TWELVE_MP, (4368, 2912), (3120, 4160)]:
        plan = edgeseg.plan(shape, "glass", method=method)
        assert np.prod(plan.working_shape) > 38_000 and plan.weights and plan.meets_time


@pytest.mark.parametrize("method", METHODS)
def test_devices_differ_where_time_binds(method):
    glass, iphone, galaxy = (
        edgeseg.plan(TWENTY_FOUR_MP, name, method=method)
        for name in ("glass", "iphone6s", "galaxy-s7")
    )
    assert glass.scale < min(iphone.scale, galaxy.scale)
    assert "cannot be promised" in glass.notes[0]
    assert glass.seconds > iphone.seconds


def test_a_time_target_lowers_the_scale_until_it_cannot_be_met():
    ample = edgeseg.plan((480, 640))
    targets = np.geomspace(2 * ample.seconds, ample.seconds / 10, 30)
    plans = [edgeseg.plan((480, 640), max_time=target) for target in targets]
    choices = [(plan.weights, plan.scale) for plan in plans]
    assert choices == sorted(choices, reverse=True)
    assert any(plan.meets_time and plan.scale < ample.scale for plan in plans)
    assert not plans[-1].meets_time
    for plan in plans:
        assert plan.seconds <= plan.max_time or not plan.meets_time
        assert any("cannot be promised" in note for note in plan.notes) != plan.meets_time


def test_a_named_profile_plans_the_same_on_any_machine(monkeypatch):
    here = edgeseg.plan(TWELVE_MP, "galaxy-s7")
    monkeypatch.setattr(machine, "cores", lambda: 1)
    monkeypatch.setattr(machine, "free_bytes", lambda: 500 * MB)
    assert edgeseg.plan(TWELVE_MP, "galaxy-s7") == here


@pytest.fixture
def cgroup(tmp_path, monkeypatch):
    """Stands a folder of files in for the kernel's."""

    def mount(membership, files):
        for name, text in (files | {"membership": membership}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        monkeypatch.setattr(machine, "_GROUPS", tmp_path)
        monkeypatch.setattr(machine, "_MEMBERSHIP", tmp_path / "membership")
        machine._limited_groups.cache_clear()

    yield mount
    machine._limited_groups.cache_clear()


def test_a_parent_cgroup_caps_the_budget(cgroup, photo):
    cgroup(
        "0::/camera/worker",
        {
            "camera/worker/memory.max": "max",
            "camera/memory.max": 200 * MB,
            "camera/memory.current": 190 * MB,
            "camera/memory.stat": f"inactive_file {25 * MB}\nactive_file {45 * MB}\n"
            f"file_mapped {30 * MB}",
        },
    )
    assert machine.free_bytes() == 50 * MB
    plan = edgeseg.plan(photo, "glass")
    assert plan.memory_bytes <= 50 * MB
    assert plan.decode_shrink == 2
    with pytest.raises(edgeseg.BudgetError, match=r"this machine has 50\.0 MB free"):
        edgeseg.plan((6000, 6000), max_memory="1GB")


def test_a_version_1_cgroup_is_found_from_inside_a_container(cgroup):
    cgroup(
        "5:cpu,cpuacct:/docker/abc\n4:memory:/docker/abc",
        {
            "memory/memory.limit_in_bytes": 100 * MB,
            "memory/memory.usage_in_bytes": 70 * MB,
            "memory/memory.stat": f"total_inactive_file {10 * MB}",
        },
    )
    assert machine.free_bytes() == 40 * MB


@pytest.mark.parametrize(
    ("most", "high"), [("max", 90 * MB), (300 * MB, 90 * MB), (90 * MB, "max")]
)
def test_the_lower_of_a_cgroups_two_limits_counts(cgroup, most, high):
    used = {"memory.current": 60 * MB, "memory.stat": "inactive_file 0"}
    cgroup("0::/", {"memory.max": most, "memory.high": high} | used)
    assert machine.free_bytes() == 30 * MB


def test_a_cgroup_without_a_limit_caps_nothing_and_psutil_agrees(cgroup):
    cgroup("4:memory:/\n0::/", {"memory/memory.limit_in_bytes": 2**63 - 4096, "memory.max": "max"})
    assert machine.free_bytes() == pytest.approx(psutil.virtual_memory().available, rel=0.1)


def test_scarce_memory_is_read_again_once_the_runtime_is_loaded(monkeypatch, photo):
    machine.load_runtime()
    free = [200 * MB]
    monkeypatch.setattr(machine, "free_bytes", lambda: free[-1])
    monkeypatch.setattr(machine, "load_runtime", lambda: free.append(60 * MB))
    assert edgeseg.run(photo).plan.memory_bytes <= 60 * MB


def test_the_plan_command_prints_what_reads_back(capsys):
    assert main(["plan", "4032x3024", "--profile", "Galaxy S7", "--json"]) == 0
    printed = edgeseg.Plan.from_dict(json.loads(capsys.readouterr().out))
    assert printed == edgeseg.plan(TWELVE_MP, "galaxy-s7")
    assert main(["plan", "4032x3024", "--max-memory", "1MB"]) == 1
    assert "needs at least" in capsys.readouterr().err


def test_a_plan_tells_whether_it_was_short_of_memory():
    shape = (3000, 4000)
    roomy, hurried = edgeseg.plan(shape), edgeseg.plan(shape, max_time="1ms")
    with pytest.raises(edgeseg.BudgetError) as refusal:
        edgeseg.plan(shape, max_memory=1000)
    tight = edgeseg.plan(shape, max_memory=refusal.value.needed_bytes)
    assert hurried.scale < roomy.scale
    assert [plan.short_of_memory for plan in (roomy, hurried, tight)] == [False, False, True]
