"""Segmenting needs nothing of Linux, and what does says so."""

import subprocess
import sys

import numpy as np
import pytest
from drawings import quadrants
from PIL import Image

import edgeseg
from edgeseg.native import fingerprint

# The libraries load first: their builds for other systems are not the ones that are here.
ELSEWHERE = """
import builtins, ctypes, io, os, sys, sysconfig, types
import concurrent.futures.thread, logging, random, threading, numba, psutil, tqdm
numba.njit(lambda: 0)()
memory = psutil.virtual_memory()
psutil.virtual_memory = lambda: memory
for name in "register_at_fork fork sched_getaffinity geteuid chown".split():
    delattr(os, name)
os.process_cpu_count = os.cpu_count  # as os defines it without sched_getaffinity
del sys.abiflags
sys.modules["fcntl"] = sys.modules["resource"] = None

def without(function, is_missing, error):
    def call(first, *arguments, **keywords):
        if is_missing(first):
            raise error
        return function(first, *arguments, **keywords)
    return call

in_proc = lambda path: str(path).startswith(("/proc", "/sys/"))
missing = FileNotFoundError(2, "No such file")
builtins.open = io.open = without(io.open, in_proc, missing)
os.stat = without(os.stat, in_proc, missing)
access = os.access
os.access = lambda path, *more, **keywords: not in_proc(path) and access(path, *more, **keywords)
ctypes.CDLL = without(ctypes.CDLL, lambda name: name is None, TypeError())

import edgeseg
from edgeseg import *
from edgeseg.cli import main
from edgeseg.native import fingerprint
assert fingerprint.of_machine() != sys.argv[1]
fingerprint.of_machine = lambda: sys.argv[1]  # or every kernel would be compiled again
"""


@pytest.fixture
def elsewhere(tmp_path):
    """Runs code as on a system without Linux's calls, and returns what it wrote as errors."""
    for name in "ab":
        Image.fromarray(quadrants()).save(tmp_path / f"{name}.png")

    def run(code):
        command = [sys.executable, "-c", ELSEWHERE + code, fingerprint.of_machine()]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stderr.splitlines()

    return run


def test_segmenting_works_without_linux(elsewhere, tmp_path):
    elsewhere("""
run("a.png").save("run.png")
for command in "segment a.png b.png -j2", "segment a.png -n2 --overlay", "plan a.png", "demo":
    assert main(command.split()) == 0, command
""")
    for name in ("run.png", "b.png.labels.png"):
        assert np.array_equal(edgeseg.load(tmp_path / name), edgeseg.run(quadrants()))


def test_what_needs_linux_says_so_in_one_line(elsewhere):
    lines = elsewhere("""
for command in "verify a.png", "compile", "calibrate", "tune a.png":
    assert main(command.split()) == 1, command
try:
    measure().__enter__()
except EdgesegError as error:
    print(error, file=sys.stderr)
""")
    lines = [line for line in lines if "'plot' extra" not in line]
    assert len(lines) == 5 and all("needs Linux" in line for line in lines)
