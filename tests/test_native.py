"""The build, the cache and the argument checks, on a few small kernels."""

import importlib
import os
import pickle
import shutil
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

from edgeseg.errors import EdgesegError
from edgeseg.native import build, fingerprint, library
from edgeseg.native.cache import cache_folder
from edgeseg.native.numba_adapter import jit

HELPERS = """
from edgeseg.native import helper
OFFSET = 1

@helper
def shifted(value):
    return value + OFFSET
"""
KERNELS = """
from typing import NamedTuple
import toy_helpers
from edgeseg.native.arrays import F32, I64, ConstU8, LabelMap
from edgeseg.native.kernel import fastmath_kernel, kernel

@kernel
def fill(source: ConstU8, target: LabelMap, row: int, gain: float, negate: bool) -> int:
    for x in range(source.size):
        target[row, x] = toy_helpers.shifted(source[x] * gain)
    return -target.size if negate else target.size

@fastmath_kernel
def total(values: F32) -> float:
    result = values[0]
    for index in range(values.size - 1):
        result += values[1:][index]
    return result

@kernel
def wait(flags: I64, step: int) -> bool:
    for _ in range(0, 1 << 33, step):
        flags[flags[2]] = 1  # which may be any flag, so the next line reads memory each time
        if flags[1]:
            return True
    return False

class Range(NamedTuple):
    start: int
    stop: int

class Stretch(NamedTuple):
    values: ConstU8
    within: Range
    gain: float

@kernel
def weigh(stretch: Stretch, offset: int) -> float:
    return offset + stretch.gain * stretch.values[stretch.within.start : stretch.within.stop].sum()
"""
RUN = """
import logging, sys, numpy as np, toy_kernels
logging.basicConfig(level="INFO")
for dtype in sys.argv[2:] or ["uint16"]:
    target = np.zeros((1, 2), dtype)
    toy_kernels.fill(np.uint8([1, 2]), target, int(sys.argv[1]), 10.0, False)
print(target[0, 1], "numba" in sys.modules)
"""
pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A folder with the toy modules and their build, and the kernels loaded from it."""
    folder = tmp_path_factory.mktemp("toy")
    (folder / "toy_helpers.py").write_text(HELPERS)
    (folder / "toy_kernels.py").write_text(KERNELS)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        patch.setenv("EDGESEG_CACHE_DIR", str(folder / "cache"))
        patch.delenv("NUMBA_BOUNDSCHECK", raising=False)
        toy = importlib.import_module("toy_kernels")
        kernels = toy.fill, toy.total, toy.wait, toy.weigh
        toy.targets = [each for kernel in kernels for each in kernel.definitions.values()]
        build.build(toy.targets, native=True)
        toy.native = {(t.function.__name__, t.dtype): library.load(t) for t in toy.targets}
        toy.library = library.library_file(toy.targets[0]).path.relative_to(folder)
    toy.folder = folder
    return toy


@pytest.fixture
def folder(built, tmp_path, monkeypatch):
    """A copy of that folder, which new processes use."""
    copy = shutil.copytree(built.folder, tmp_path / "copy")
    monkeypatch.syspath_prepend(copy)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.setenv("EDGESEG_CACHE_DIR", str(copy / "cache"))
    monkeypatch.delenv("NUMBA_BOUNDSCHECK", raising=False)
    shutil.rmtree(copy / "__pycache__", ignore_errors=True)
    return copy


def start(*dtypes, row=0, code=RUN, **settings):
    command = [sys.executable, "-c", code, str(row), *dtypes]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, env=os.environ | settings, text=True, **pipes)


def run(**keywords):
    """The result and whether numba was imported, and the log."""
    printed, log = start(**keywords).communicate()
    return printed.strip(), log


def good_arguments():
    return [np.uint8([1, 2, 3]), np.zeros((2, 3), np.uint16), 1, 2.5, True]


def read_only(array):
    array.flags.writeable = False
    return array


def test_a_library_takes_and_returns_each_kind_of_value(built):
    arguments = good_arguments()
    assert built.native["fill", "uint16"](*arguments) == -6
    assert arguments[1].tolist() == [[0, 0, 0], [3, 6, 8]]
    wide = np.zeros((1, 1), np.uint32)
    assert built.native["fill", "uint32"](np.uint8([200]), wide, 0, 1000.0, False) == 1
    assert wide[0, 0] == 200_001
    assert built.native["total", ""](np.float32([0.5, 2])) == 2.5
    assert built.native["wait", ""](np.int64([0, 1, 0]), 1) is True


@pytest.mark.parametrize(
    ("position", "value", "message"),
    [
        (0, b"abc", "source .* an array, not bytes"),
        (0, None, "an array, not NoneType"),
        (0, np.int8([1, 2, 3]), "uint8, not int8"),
        (0, np.zeros(6, np.uint8)[::2], "C-contiguous"),
        (1, np.zeros((2, 3), np.uint32), "target .* uint16, not uint32"),
        (1, np.zeros((2, 3), ">u2"), "uint16, not >u2"),
        (1, np.zeros(6, np.uint16), "2-dimensional"),
        (1, np.zeros((2, 3), np.uint16, order="F"), "C-contiguous"),
        (1, np.zeros(13, np.uint8)[1:].view(np.uint16).reshape(2, 3), "aligned"),
        (1, read_only(np.zeros((2, 3), np.uint16)), "writable"),
        (2, 1.0, "row .* int, not float"),
        (2, np.int64([1]), "int, not ndarray"),
        (3, "2.5", "float, not str"),
        (3, 1j, "float, not complex"),
        (4, 1, "bool, not int"),
    ],
)
def test_a_wrong_argument_never_reaches_a_library(built, position, value, message):
    arguments = good_arguments()
    arguments[position] = value
    with pytest.raises(TypeError, match=message):
        built.native["fill", "uint16"](*arguments)
    assert not arguments[1].any()


def test_a_wrong_count_a_huge_number_and_a_failure_are_errors(built):
    fill = built.native["fill", "uint16"]
    with pytest.raises(TypeError, match="takes 5 arguments, not 4"):
        fill(*good_arguments()[:4])
    with pytest.raises(OverflowError):
        fill(*good_arguments()[:2], 1 << 64, 1.0, False)
    with pytest.raises(ValueError, match="invalid value"):
        built.native["wait", ""](np.int64([0, 0, 0]), 0)


def test_equivalent_arguments_are_taken_without_a_copy(built, tmp_path):
    source = read_only(pickle.loads(pickle.dumps(np.uint8([1, 2, 3]))))
    target = np.memmap(tmp_path / "labels", np.uint16, "w+", shape=(2, 3))
    assert built.native["fill", "uint16"](source, target, np.uint8(1), 2, np.False_) == 6
    assert target[1].tolist() == [3, 5, 7]


def test_calls_leak_no_references(built):
    arguments = good_arguments()
    watched = [*arguments[:2], arguments[1].dtype]
    before = list(map(sys.getrefcount, watched))
    for row in (1, np.uint8(1)) * 50:
        built.native["fill", "uint16"](*arguments[:2], row, 1.0, False)
    assert list(map(sys.getrefcount, watched)) == before


def test_a_library_releases_the_gil(built):
    flags = np.int64([0, 0, 0])

    def answer():
        while not flags[0]:
            time.sleep(0.001)
        flags[1] = 1

    threading.Thread(target=answer, daemon=True).start()
    assert built.native["wait", ""](flags, 1)


def test_a_library_keeps_fastmath(built):
    values = np.float32([2**24] + [1] * 4096)  # added in order, every 1 is rounded away
    assert built.native["total", ""](values) > 2**24


def test_a_build_is_used_after_it_moved_and_became_read_only(folder):
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o555)
    before = sorted(folder.rglob("*"))
    assert run(HOME=os.devnull) == ("21 False", "")
    assert sorted(folder.rglob("*")) == before


@pytest.mark.parametrize(
    ("file", "old", "new", "result"),
    [
        ("toy_helpers.py", "OFFSET = 1", "OFFSET = 2", "22 True"),
        ("toy_helpers.py", "value + OFFSET", "value - OFFSET", "19 True"),
        ("toy_kernels.py", "source[x] * gain", "source[x] + gain", "13 True"),
        ("toy_kernels.py", "import toy_helpers", "import toy_helpers  # a comment", "21 False"),
    ],
)
def test_a_stale_build_is_not_loaded(folder, file, old, new, result):
    (folder / file).write_text((folder / file).read_text().replace(old, new))
    assert run()[0] == result


@pytest.mark.parametrize("damage", ["empty", "cut short", "one bit", "another kernel"])
def test_a_damaged_library_is_not_loaded(built, folder, damage):
    path = folder / built.library
    whole = path.read_bytes()
    contents = {
        "empty": b"",
        "cut short": whole[: len(whole) // 2],
        "one bit": whole[:900] + bytes([whole[900] ^ 1]) + whole[901:],
        "another kernel": next(path.parent.glob("*wait*")).read_bytes(),
    }
    assert library.load(built.fill.definitions["uint32"])
    path.write_bytes(contents[damage])
    assert library.load(built.fill.definitions["uint16"]) is None


def test_building_again_repairs_only_what_is_damaged(built, folder):
    (folder / built.library).write_bytes(b"")
    before = {path: path.stat().st_ino for path in (folder / "cache" / "native").iterdir()}
    build.build(built.targets, native=True)
    assert [path for path in before if path.stat().st_ino != before[path]] == [
        folder / built.library
    ]
    assert run() == ("21 False", "")


def test_a_build_for_another_cpu_is_not_loaded(folder):
    (folder / "cpuinfo").write_text("processor\t: 0\nCPU part\t: 0xd03\nFeatures\t: fp asimd\n")
    elsewhere = (
        "import pathlib; from edgeseg.native import fingerprint\n"
        f"fingerprint._CPU_INFO = pathlib.Path({str(folder / 'cpuinfo')!r})"
    )
    assert run(code=elsewhere + RUN)[0] == "21 True"


def test_bounds_checks_use_the_jit(folder):
    assert "IndexError" in run(row=1, NUMBA_BOUNDSCHECK="1")[1]


def test_cold_processes_share_a_cache_that_survives_damage(folder):
    shutil.rmtree(folder / "cache")
    processes = [start("uint16", "uint32"), start("uint32", "uint16"), start("uint16")]
    printed, logs = zip(*(process.communicate() for process in processes), strict=True)
    assert printed == ("21 True\n",) * 3
    assert max(log.count("INFO:edgeseg:compiling") for log in logs) == 1
    assert run() == ("21 True", "")
    for path in (folder / "cache" / "jit").iterdir():
        path.write_bytes(b"")
    assert run()[0] == "21 True"


def test_without_a_writable_folder_a_run_works_and_a_build_says_why(built, folder, monkeypatch):
    monkeypatch.delenv("EDGESEG_CACHE_DIR")
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setenv("HOME", os.devnull)
    printed, log = run()
    assert printed == "21 True"
    assert log.count("Set EDGESEG_CACHE_DIR") == 1
    with pytest.raises(EdgesegError, match="Set EDGESEG_CACHE_DIR"):
        build.build(built.targets, native=True)
    monkeypatch.setenv("HOME", "relative")
    assert cache_folder().is_relative_to(os.devnull)


@pytest.mark.parametrize(("compiler", "reason"), [("no-cc", "no C compiler"), ("false", "link")])
def test_without_a_compiler_numbas_cache_is_filled(
    built, folder, monkeypatch, capsys, compiler, reason
):
    from edgeseg.cli import main

    shutil.rmtree(folder / "cache")
    monkeypatch.setenv("CC", compiler)
    monkeypatch.setattr(build, "package_targets", lambda: built.targets[:1])
    assert main(["compile"]) == 0
    said = capsys.readouterr().out
    assert "Filled numba's cache" in said and reason in said
    assert run() == ("21 True", "")


def test_a_new_version_retires_every_library(built, tmp_path, monkeypatch):
    before = library.library_file(built.targets[0]).path
    package = shutil.copytree(fingerprint.PACKAGE, tmp_path / "edgeseg")
    monkeypatch.setattr(fingerprint, "PACKAGE", package)
    monkeypatch.setattr(fingerprint, "of_compiler", fingerprint.of_compiler.__wrapped__)
    assert library.library_file(built.targets[0]).path == before
    (package / "version.py").write_text('VERSION = "99.0"')
    assert library.library_file(built.targets[0]).path != before


@pytest.mark.parametrize("way", ["library", "jit"])
def test_named_tuples_are_taken_converted_and_checked(built, way):
    definition = built.weigh.definitions[""]
    weigh = built.native["weigh", ""] if way == "library" else jit.compile_kernel(definition)
    values = np.uint8([1, 2, 3, 4])
    assert weigh(built.Stretch(read_only(values.copy()), built.Range(1, 3), 0.5), 10) == 12.5
    assert weigh(built.Stretch(values, built.Range(np.uint8(1), 4), 2), 0) == 18
    assert values.flags.writeable
    with pytest.raises(TypeError, match=r"stretch of .* must be Stretch, not tuple"):
        weigh((values, built.Range(1, 3), 0.5), 0)
    with pytest.raises(TypeError, match=r"stop of within of stretch .* must be int, not float"):
        weigh(built.Stretch(values, built.Range(1, 3.0), 0.5), 0)
