"""What a fresh process imports, compiles and holds, before and after `edgeseg compile`."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from pictures import scene
from PIL import Image

from edgeseg.native import build
from edgeseg.native.cache import cache_folder

MIB = 1 << 20
COMMAND = """
import atexit, sys
from edgeseg.__main__ import main
from edgeseg.memory.resident import process_peak
atexit.register(lambda: print(process_peak(), "numba" in sys.modules or "llvmlite" in sys.modules))
sys.exit(main())
"""


def python(cache, *arguments):
    environment = os.environ | {"EDGESEG_CACHE_DIR": str(cache)}
    environment.pop("NUMBA_BOUNDSCHECK", None)
    done = subprocess.run(
        [sys.executable, *arguments], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done


def command(cache, *arguments):
    """The command's peak memory, whether it imported numba, and its log."""
    done = python(cache, "-c", COMMAND, *arguments)
    peak, imported = done.stdout.split()[-2:]
    return int(peak), imported == "True", done.stderr


@pytest.fixture(scope="module")
def photo(tmp_path_factory):
    path = tmp_path_factory.mktemp("photo") / "five-megapixels.jpg"
    Image.fromarray(scene(486, 648)[0]).resize((2592, 1944)).save(path)
    return path


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    """A cache built with a Zero 2 W's free memory, and the most that one of its workers took."""
    if not shutil.which("cc"):
        pytest.skip("needs a C compiler")
    cache = tmp_path_factory.mktemp("compiled")
    code = (
        "from edgeseg.planning import machine; machine.free_bytes = lambda: 200_000_000;"
        "import resource; from edgeseg.cli import main; assert main(['compile', '-j2']) == 0;"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss << 10)"
    )
    return cache, int(python(cache, "-c", code).stdout.split()[-1])


@pytest.mark.parametrize("arguments", [["--help"], ["profiles"], ["plan", "4032x3024"]])
def test_importing_help_and_planning_need_no_numba(tmp_path, arguments):
    assert not command(tmp_path, *arguments)[1]


def test_the_first_run_compiles_once_and_only_what_it_uses(tmp_path, photo):
    segment = "segment", photo, "--force", "-o", tmp_path / "labels.png"
    peak, _, log = command(tmp_path, *segment)
    assert peak <= 350 * MIB
    assert log.count("compiling") == 1
    names = [path.name for path in (tmp_path / "jit").iterdir()]
    assert {name.split(".")[2] for name in names if ".coarse." in name} == {"felzenszwalb"}
    assert len(names) < len(build.package_targets()) / 2
    assert "compiling" not in command(tmp_path, *segment)[2]


def test_the_build_has_every_kernel_and_fits_a_small_board(compiled):
    cache, worker_peak = compiled
    assert len(list((cache / "native").iterdir())) == len(build.package_targets())
    assert worker_peak <= 210e6  # the command's own heap takes the rest of a Zero 2 W's 230 MB


def test_a_finished_build_needs_no_compiler(compiled, monkeypatch):
    monkeypatch.setenv("CC", "no-cc")
    assert "will not import numba" in python(compiled[0], "-m", "edgeseg", "compile").stdout


def test_finding_the_kernels_needs_no_extra_and_misses_none(tmp_path):
    code = """
import importlib, pkgutil, sys, edgeseg
from edgeseg.native import build
found = len(build.package_targets())
assert not {"pytest", "scipy", "memray", "matplotlib", "numba"} & set(sys.modules)
for module in pkgutil.walk_packages(edgeseg.__path__, "edgeseg."):
    importlib.import_module(module.name)
assert len(build.package_targets()) == found
"""
    python(tmp_path, "-c", code)


def test_a_compiled_run_is_small(compiled, photo, tmp_path):
    peak, imported, _ = command(compiled[0], "segment", photo, "-o", tmp_path / "labels.png")
    assert not imported
    assert peak <= 85 * MIB


def test_segmenting_imports_no_other_feature(compiled, photo, tmp_path):
    arguments = "-X", "importtime", "-m", "edgeseg", "segment", photo, "-o", tmp_path / "a.png"
    imported = set(python(compiled[0], *arguments).stderr.split())
    others = "selection stream tuning metrics enlarging output.outlines output.pictures cli.clips"
    assert "edgeseg.downsample" in imported
    assert not imported & {f"edgeseg.{name}" for name in others.split()}
    assert not imported & {"psutil", "tqdm", "zipfile"}


def test_libraries_load_during_a_decode_unless_memory_is_measured(compiled):
    code = """
import contextlib, sys, time, edgeseg.pipeline
from edgeseg.native.kernel import LOADED, _not_tried, while_loading
from edgeseg.refinement.nearest import enlarge, np

def decode():
    while _not_tried and time.monotonic() < deadline:
        time.sleep(0.01)

deadline = time.monotonic() + (0.3 if sys.argv[1] else 60)
with edgeseg.measure() if sys.argv[1] else contextlib.nullcontext():
    while_loading(decode, 2)
enlarge(np.ones((1, 1), np.int32), np.empty((2, 2), np.uint16))
print(len(LOADED))
"""
    assert python(compiled[0], "-c", code, "").stdout == "0\n"
    assert python(compiled[0], "-c", code, "measured").stdout == "1\n"


def test_libraries_and_the_jit_give_the_same_results(compiled, tmp_path):
    script = Path(__file__).with_name("every_feature.py")
    # What the other tests compiled, without any libraries that may be beside it.
    (cache_folder() / "jit").mkdir(parents=True, exist_ok=True)
    (tmp_path / "jit").symlink_to(cache_folder() / "jit")
    python(compiled[0], script, tmp_path / "native.npz")
    python(tmp_path, script, tmp_path / "jit.npz")
    native, jit = (dict(np.load(tmp_path / f"{path}.npz")) for path in ("native", "jit"))
    assert (native.pop("numba"), jit.pop("numba")) == (False, True)
    for name, expected in jit.items():
        np.testing.assert_array_equal(native[name], expected, err_msg=name)


def test_public_names_are_listed_at_once_and_imported_on_first_use(tmp_path):
    code = """
import sys, edgeseg
assert {"run", "metrics", "Method", "Cost"} <= set(edgeseg.__all__) <= set(dir(edgeseg))
assert not hasattr(edgeseg, "runn") and "numpy" not in sys.modules
edgeseg.plan((9, 9))
assert not {"edgeseg.batch", "edgeseg.tuning", "edgeseg.evaluation"} & set(sys.modules)
from edgeseg import *
from edgeseg.coarse import method
assert metrics.covering and Method is method.Method and issubclass(Felzenszwalb, Method)
"""
    python(tmp_path, "-c", code)


def test_a_first_run_on_a_small_board_says_to_compile_before_it_loads_numba(compiled, tmp_path):
    code = """
import logging, sys, edgeseg, numpy as np
from edgeseg.planning import machine
machine.free_bytes = lambda: 200_000_000
stop = lambda line: sys.exit(print(line.msg, "numba" in sys.modules))
logging.getLogger("edgeseg").addFilter(stop)
edgeseg.run(np.ones((90, 90), np.uint8), "pi-zero-2w")
"""
    advice = python(tmp_path, "-c", code).stdout
    assert "Run `edgeseg compile`" in advice and advice.endswith("False\n")
    assert not python(compiled[0], "-c", code).stdout


def test_a_compiled_process_fits_a_zero_2_w_at_its_whole_budget(compiled, tmp_path):
    Image.fromarray(scene(486, 648)[0]).resize((4608, 3200)).save(tmp_path / "large.jpg")
    verify = "verify", tmp_path / "large.jpg", "--profile", "pi-zero-2w"
    assert python(compiled[0], "-m", "edgeseg", *verify).stdout.endswith("OK\n")
