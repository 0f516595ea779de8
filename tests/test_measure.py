import os
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

import edgeseg
from edgeseg.memory import resident

MB = 10**6


def about(size):
    """RSS can move by a huge page at each end of a block. The sizes here lie 10 MB apart."""
    return pytest.approx(size, abs=4.2 * MB)


def touch(size):
    return np.ones(size, np.uint8)


def python(code, *arguments):
    done = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_spike_is_seen_after_it_is_freed():
    with edgeseg.measure() as used:
        touch(40 * MB)
    assert used.rss_bytes == about(40 * MB)
    assert used.heap_bytes is None
    assert used.process_bytes >= resident.current() + 38 * MB


def test_an_earlier_and_higher_peak_does_not_count_and_is_not_forgotten():
    touch(150 * MB)
    with edgeseg.measure() as used:
        touch(10 * MB)
    assert used.rss_bytes == about(10 * MB)
    assert resident.process_peak() > resident.current() + 140 * MB


def test_reusing_freed_heap_counts():
    pieces = [touch(50_000) for _ in range(800)]
    pins = pieces[49::50]  # so that the allocator cannot give the rest back by itself
    del pieces
    with edgeseg.measure() as used:
        again = [touch(50_000) for _ in range(600)]
    assert used.rss_bytes == about(30 * MB)
    del pins, again


def test_garbage_that_is_collected_inside_hides_nothing():
    cycle = [touch(40 * MB)]
    cycle.append(cycle)
    del cycle
    with edgeseg.measure() as used:
        __import__("gc").collect()
        touch(40 * MB)
    assert used.rss_bytes == about(40 * MB)


@pytest.mark.parametrize("heap", [False, True])
def test_blocks_nest(heap):
    with edgeseg.measure(heap=heap) as outer:
        touch(60 * MB)
        held = touch(20 * MB)
        with edgeseg.measure(heap=heap) as small:
            touch(10 * MB)
        assert outer.rss_so_far() == about(60 * MB)
        with edgeseg.measure(heap=heap) as large:
            touch(50 * MB)
        del held
    for used, size in ((outer, 70 * MB), (small, 10 * MB), (large, 50 * MB)):
        assert used.rss_bytes == about(size)
        assert used.heap_bytes == (about(size) if heap else None)


def test_other_threads_count():
    with edgeseg.measure() as used:
        worker = threading.Thread(target=touch, args=(40 * MB,))
        worker.start()
        worker.join()
    assert used.rss_bytes == about(40 * MB)


def test_the_heap_counts_untouched_memory_and_names_its_line(tmp_path):
    import memray

    with edgeseg.measure(capture=tmp_path / "heap.bin") as used:
        np.empty(80 * MB, np.uint8)
        line = sys._getframe().f_lineno - 1
    assert used.heap_bytes == used.peak_bytes == about(80 * MB)
    assert used.rss_bytes < 3 * MB
    assert f"test_measure.py:{line} " in used.allocations[0].place
    assert memray.FileReader(tmp_path / "heap.bin").metadata.peak_memory == about(80 * MB)


def test_past_the_ceiling_it_says_by_how_much_and_where():
    with pytest.raises(edgeseg.CeilingError) as raised, edgeseg.measure("20MB"):
        held = touch(50 * MB)
        time.sleep(0.1)
    del held
    assert raised.value.measurement.rss_bytes == about(50 * MB)
    assert raised.match(r"which is (29|30)\.\d MB \(1\d\d%\) over the ceiling of 20.0 MB")
    assert raised.match(r"test_measure.py:\d+ in test_past_the_ceiling")


def test_the_ceiling_can_come_from_a_profile():
    with edgeseg.measure(profile="Pi Zero 2W") as used:
        pass
    assert used.max_memory == 100 * MB
    with pytest.raises(edgeseg.OptionError, match="no memory"), edgeseg.measure(profile="host"):
        pass


def test_an_error_in_the_block_is_not_replaced():
    with pytest.raises(KeyError), edgeseg.measure("1MB") as used:
        touch(40 * MB)
        raise KeyError
    assert used.rss_bytes == about(40 * MB)


def test_samples_stand_in_where_the_mark_cannot_be_reset(monkeypatch, tmp_path):
    monkeypatch.setattr(resident, "_CLEAR_REFS", tmp_path / "absent" / "clear_refs")
    touch(150 * MB)
    with edgeseg.measure() as used:
        held = touch(40 * MB)
        time.sleep(0.1)
        del held
    assert used.rss_bytes == about(40 * MB)


def test_a_second_heap_tracker_is_refused_clearly(tmp_path):
    import memray

    with (
        memray.Tracker(tmp_path / "other.bin"),
        pytest.raises(edgeseg.EdgesegError, match="other tracker"),
        edgeseg.measure(heap=True),
    ):
        pass
    with edgeseg.measure(heap=True) as used:
        touch(40 * MB)
    assert used.heap_bytes == about(40 * MB)


@pytest.mark.parametrize("heap", ["", "heap"])
def test_loading_the_runtime_is_reported_apart(heap):
    code = """
import sys, numpy as np, edgeseg
image = np.random.default_rng(0).integers(0, 255, (3000, 4000, 3), np.uint8)
with edgeseg.measure(edgeseg.plan(image).memory_bytes, heap=bool(sys.argv[1])) as used:
    import numba
    edgeseg.run(image)
print(used.rss_bytes, used.loading_bytes)
"""
    added, loading = map(int, python(code, heap).split())
    assert added > 16 * MB  # the labels are 24 MB, and may reuse a few that loading has freed
    assert loading > 30 * MB


def test_the_plugin_imports_nothing_heavy_until_a_marked_test_runs(tmp_path):
    (tmp_path / "test_user.py").write_text("""
import sys, unittest, pytest

def test_plain():
    assert "edgeseg.memory.pytest_plugin" in sys.modules
    assert not {"numpy", "PIL", "psutil", "numba", "tqdm"} & set(sys.modules)

class Marked(unittest.TestCase):
    @pytest.mark.max_memory("10MB")
    def test_too_much(self):
        b"x" * 30_000_000
""")
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-W",
        "error",
        "-pedgeseg.memory.pytest_plugin",
    ]
    alone = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    report = subprocess.run(command, cwd=tmp_path, env=alone, capture_output=True, text=True).stdout
    assert "1 failed, 1 passed" in report and "over the ceiling" in report, report


def test_the_marker_fails_real_overshoots_only(tmp_path):
    (tmp_path / "small.toml").write_text('max_memory = "10MB"')
    (tmp_path / "test_user.py").write_text("""
import edgeseg, numpy as np, pytest, time

@pytest.fixture
def frame():
    return np.ones((3000, 4000, 3), np.uint8)

@pytest.mark.max_memory("40MB")
def test_first_call_fits(frame):
    edgeseg.run(frame)

@pytest.mark.max_memory(profile="small.toml")
def test_labels_do_not_fit(frame):
    edgeseg.run(frame), time.sleep(0.3)  # held long enough to be placed

@pytest.mark.max_memory("40MB", heap=True)
def test_careless_copy(frame):
    edgeseg.run(frame.astype(np.float32))

@pytest.mark.max_memory()
def test_no_limit():
    pass
""")
    command = [sys.executable, "-m", "pytest", "--strict-markers", "-q"]
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert "3 failed, 1 passed" in report, report
    assert "test_first_call_fits" not in report
    assert "over the ceiling of 10.0 MB" in report
    assert "test_user.py:14 in test_labels_do_not_fit" in report
    assert "test_user.py:18 in test_careless_copy" in report
    assert "needs a limit" in report


def test_an_overshoot_deep_in_a_stack_still_names_the_outer_call():
    def dig(depth):
        return dig(depth - 1) if depth else (np.ones(40_000_000, np.uint8), time.sleep(0.3))

    with pytest.raises(edgeseg.CeilingError) as failure, edgeseg.measure("10MB"):
        dig(30)
    assert "in test_an_overshoot_deep_in_a_stack" in str(failure.value)
    assert "in dig" in str(failure.value)


@pytest.mark.parametrize("heap", ["", "heap"])
def test_a_block_measures_alike_whether_it_runs_first_or_last(heap, tmp_path):
    (tmp_path / "bulky.py").write_text("TABLE = b'x' * 30_000_000")
    code = """
import importlib, sys, numpy as np, edgeseg
sys.path.append(sys.argv[2])
image, finders = np.ones((1500, 2000, 3), np.uint8), list(sys.meta_path)
for _ in range(2):
    with edgeseg.measure(heap=bool(sys.argv[1])) as used:
        held = np.ones(35_000_000, np.uint8)
        importlib.import_module("bulky")
        from scipy import ndimage
        result = edgeseg.run(image, weights=False)  # the allocator keeps some of a large workspace
        del held
        np.ones(60_000_000, np.uint8)
    print(used.peak_bytes, used.loading_bytes)
    del result
assert sys.meta_path == finders
"""
    first, loading, last, _ = map(int, python(code, heap, str(tmp_path)).split())
    assert first == pytest.approx(last, abs=3 * MB) and 65 * MB < last < 72 * MB
    assert loading > 30 * MB
