"""Start-up time and memory of fresh processes, beside a fresh process for the OpenCV shortcut.

    python -m tools.startup [--data ../shared/data]

Needs the `bench` extra and a C compiler. It starts from an empty cache of its own.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

# This process imports nothing large: a child's peak memory starts from its parent's.
PHOTO = "photos/05.0mp_church.jpg"
SHORTCUT = """
import sys, cv2
image = cv2.imread(sys.argv[1])
small = cv2.resize(image, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
labels = cv2.ximgproc.segmentation.createGraphSegmentation(0.8, 600, 300).processImage(small)
labels = cv2.resize(labels.astype("uint16"), image.shape[1::-1], interpolation=cv2.INTER_NEAREST)
cv2.imwrite(sys.argv[2], labels)
"""
ROUGH_MASK = """
import sys
from PIL import Image
Image.radial_gradient("L").point(lambda distance: 255 * (distance < 120)).save(sys.argv[1])
"""


class Usage(NamedTuple):
    """What a process took. The peak is that of the largest process, if it started others."""

    seconds: float
    cpu_seconds: float
    peak_mib: float


def usage_of(*arguments: str | Path) -> Usage:
    """Run Python with these arguments."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    _, process.returncode, used = os.wait4(process.pid, 0)
    if process.returncode:
        raise SystemExit(f"failed: {arguments}")
    return Usage(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)


def in_turns(commands: dict[str, tuple], repeats: int) -> dict[str, Usage]:
    """The least times and the highest peak. Taking turns spreads the machine's load evenly."""
    rounds = [[usage_of(*command) for command in commands.values()] for _ in range(repeats)]
    summary = {}
    for title, *runs in zip(commands, *rounds, strict=True):
        seconds, cpu_seconds, peaks = zip(*runs, strict=True)
        summary[title] = Usage(min(seconds), min(cpu_seconds), max(peaks))
    return summary


def measure(photo: Path, scratch: Path, repeats: int) -> dict[str, Usage]:
    """Every figure, in the order that a user meets them."""
    os.environ["EDGESEG_CACHE_DIR"] = str(scratch / "cache")
    edgeseg = "-m", "edgeseg"
    segment = *edgeseg, "segment", photo, "--force", "-o", scratch / "labels.png"
    figures = {"segment, first run": usage_of(*segment)}
    figures |= in_turns({"segment, numba's cache": segment}, repeats)
    figures["compile --jobs 1"] = usage_of(*edgeseg, "compile", "--jobs", "1")
    usage_of("-c", ROUGH_MASK, scratch / "rough.png")
    commands = {
        "segment, compiled": segment,
        "select": (*edgeseg, "select", photo, "--point", "1300,1000", "-o", scratch / "cutout.png"),
        "refine": (*edgeseg, "refine", photo, scratch / "rough.png", "-o", scratch / "mask.png"),
        "OpenCV shortcut": ("-c", SHORTCUT, photo, scratch / "shortcut.png"),
        "import edgeseg": ("-c", "import edgeseg"),
        "import numpy and Pillow": ("-c", "import numpy, PIL.Image"),
        "plan": (*edgeseg, "plan", photo),
    }
    return figures | in_turns(commands, repeats)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--repeats", type=int, default=15)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        figures = measure(args.data / PHOTO, Path(scratch), args.repeats)
    print("| Fresh process | Time | CPU time | Peak RSS |\n|---|---|---|---|")
    for title, used in figures.items():
        print("| {} | {:.3g} s | {:.3g} s | {:.0f} MiB |".format(title, *used))
    first, ours = figures["segment, first run"], figures["segment, compiled"]
    targets = [
        ("first run, seconds", first.seconds, 25),
        ("first run, MiB", first.peak_mib, 350),
        ("compiled, MiB", ours.peak_mib, 85),
        ("compiled, time over the shortcut's", ours.seconds / figures["OpenCV shortcut"][0], 0.7),
    ]
    print("\n| Target | Measured | At most | |\n|---|---|---|---|")
    for title, measured, most in targets:
        print(f"| {title} | {measured:.3g} | {most} | {'met' if measured <= most else 'MISSED'} |")
    return any(measured > most for _, measured, most in targets)


if __name__ == "__main__":
    sys.exit(main())
