"""Check edgeseg on the real aarch64 wheels under qemu. This proves results, never speed.

    python -m tools.arm_check --short   # three methods through the JIT, against this machine
    python -m tools.arm_check           # every call, `edgeseg compile`, the demo and core tests

Native libraries need Debian's gcc-aarch64-linux-gnu here; without it, numba's cache is checked.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import edgeseg
from edgeseg.cli.demo import HEIGHT, WIDTH
from edgeseg.native import build
from edgeseg.native.kernel import LOADED
from edgeseg.planning import machine
from edgeseg.tuning import scenes
from tools.arm_machine import emulated_python

ROOT = Path(__file__).resolve().parents[1]
METHODS = ("felzenszwalb", "mglp", "contour")
CORE_TESTS = (
    *("structures", "watershed", "arrays", "downsample", "felzenszwalb", "mglp", "contour"),
    *("merge", "refinement", "guarantees", "native"),
)
EVERY_CALL_ON = 3  # images, as the networks are very slow under emulation
QUICK_TESTS = "not bounds_checks_on and not on_bsds"  # each takes many minutes under emulation


def segment_all(output: str, scope: str, *images: str) -> None:
    """Save the results for each image, which is a photo or a .npy file."""
    found = {}
    for index, image in enumerate(map(Path, images)):
        source = np.load(image) if image.suffix == ".npy" else image
        results = {name: edgeseg.run(source, "glass", method=name).labels for name in METHODS}
        if scope == "full" and index < EVERY_CALL_ON:
            results |= dict(other_calls(source, results["felzenszwalb"]))
        found |= {f"{image.stem} {name}": result for name, result in results.items()}
    np.savez_compressed(output, **found)


def other_calls(source: np.ndarray | Path, labels: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """Every other call, and so every network."""
    (height, width), coarse = labels.shape, labels[::8, ::8]
    yield "learned edges", edgeseg.run(source, "glass", refine="learned").labels
    yield "superpixels", edgeseg.superpixels(source, 300, "glass").labels
    yield "refine", edgeseg.refine(source, coarse, "glass")
    yield "matte", edgeseg.matte(source, coarse == coarse[height // 32, width // 32], "glass")
    chosen = edgeseg.select(source, "glass", points=[(width // 4, height // 4)])
    yield "select", chosen.mask
    yield "a further tap", chosen.add(width // 2, height // 2).mask
    yield "follow", chosen.follow(source).mask
    yield "cut-out", np.asarray(chosen.cutout(crop=True, background="blur"))
    stream = edgeseg.Stream("glass")
    stream.run(source)
    yield "Stream", stream.run(source).labels


def fill_jit_cache(*names: str) -> None:
    """Compile these on every core, which a first run would do on one."""
    targets = [target for target in build.package_targets() if str(target) in names]
    build.build(targets, native=False, jobs=machine.cores())


def same_results(here: Path, there: Path) -> bool:
    """Print the comparison, a line for each image and call."""
    same = True
    with np.load(here) as ours, np.load(there) as theirs:
        for name in ours:
            one, other = ours[name].astype(np.int32), theirs[name]
            if np.array_equal(one, other):
                print(f"  {name}: identical")
                continue
            gaps = abs(one - other) if one.shape == other.shape else np.array([255])
            # Another CPU may round a network's sums another way, and so a soft value.
            is_rounding = name.endswith(("matte", "cut-out")) and gaps.max() <= 1
            verdict, same = "within 1" if is_rounding else "DIFFERENT", same and is_rounding
            print(f"  {name}: {verdict} at {np.count_nonzero(gaps)} of {one.size} values")
    return same


class Board:
    """Runs commands on the emulated machine."""

    def __init__(self, python: Path, cache: Path, cpu: str) -> None:
        self.python = python
        self.environment = os.environ | {
            "EDGESEG_CACHE_DIR": str(cache),
            "NUMBA_CPU_NAME": cpu,  # LLVM would read the host's /proc/cpuinfo
            "CC": "aarch64-linux-gnu-gcc",
            "OPENBLAS_NUM_THREADS": "1",
        }

    def run(self, *arguments: str | Path) -> bool:
        """Whether Python succeeds with these arguments."""
        command = [self.python, *arguments]
        return subprocess.run(command, env=self.environment, cwd=ROOT, check=False).returncode == 0

    def call(self, function: str, *arguments: str | Path) -> bool:
        """Whether that function of this module succeeds."""
        code = f"import sys, tools.arm_check as tool; tool.{function}(*sys.argv[1:])"
        return self.run("-c", code, *arguments)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--short", action="store_true", help="only compare the labels of the drawn scene")
    add("--cpu", default="cortex-a53", help="a name that qemu and LLVM know (default: %(default)s)")
    add("--folder", type=Path, default=ROOT / "build" / "arm", help="for downloads and caches")
    add("--data", type=Path, default=ROOT.parent / "shared" / "data", help="for its photos")
    args = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    folder = args.folder.resolve()
    python = emulated_python(folder, args.cpu, with_test_peers=not args.short)
    jit, compiled = (Board(python, folder / cache, args.cpu) for cache in ("jit", "compiled"))
    with tempfile.TemporaryDirectory() as name:
        scene, here, there, demo = (Path(name, f) for f in ("scene.npy", "a.npz", "b.npz", "c.jpg"))
        np.save(scene, scenes.scene(WIDTH, HEIGHT, 4))
        photos = [] if args.short else sorted(args.data.resolve().glob("photos/0*.jpg"))
        inputs = "short" if args.short else "full", scene, *photos
        segment_all(here, *inputs)
        used = list(map(str, LOADED))

        def compare(board: Board) -> bool:
            return board.call("segment_all", there, *inputs) and same_results(here, there)

        tests = [f"tests/test_{topic}.py" for topic in CORE_TESTS]
        steps = {"labels, JIT": lambda: jit.call("fill_jit_cache", *used) and compare(jit)}
        if not args.short:
            steps |= {
                "edgeseg compile": lambda: compiled.run("-m", "edgeseg", "compile"),
                "labels, compiled": lambda: compare(compiled),
                "demo": lambda: compiled.run("-m", "edgeseg", "demo", "-o", demo),
                "core tests": lambda: compiled.run("-m", "pytest", "-q", "-k", QUICK_TESTS, *tests),
            }
        failed = []
        for title, step in steps.items():
            print(f"{args.cpu}: {title}")
            if not step():
                failed.append(title)
    print(f"FAILED: {'; '.join(failed)}" if failed else "ARM check passed")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
