"""Holds the plan against measured memory for many inputs, methods and budgets.

Each case runs in a fresh process. The exit status is 1 if any takes more than its plan.

  python tools/memory_sweep.py                  # every case
  python tools/memory_sweep.py --only tiff      # those whose line has this text
  python tools/memory_sweep.py --photos         # how tight the plan is on the photos
  python tools/memory_sweep.py --formats        # and on one of them in each kind of file
"""

import argparse
import json
import math
import pickle
import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import memory_inputs as inputs
from PIL import Image

from edgeseg.errors import BudgetError
from edgeseg.memory.verify import probe
from edgeseg.pipeline import SEGMENTING
from edgeseg.planning.options import Options
from edgeseg.planning.planner import make_plan

MIB = 1 << 20
CASES_A_KIND = 8
SHAPES = [(321, 481), (1080, 1920), (1201, 899), (1536, 2048), (3024, 4032), (40, 30)]
SLIVERS = [(2, 16_000), (16_000, 2), (24, 60_000), (60_000, 24)]
METHODS = ["felzenszwalb", "mglp", "contour"] * 3 + ["ncut", "multiscale-ncut", "gpb"]
BUDGETS = ["default", "smallest", "tight", "smallest", "halfway"]
EXTRAS = [
    *[{}] * 5,
    {"merge": False},
    {"n_segments": 2},
    {"n_segments": 3000},
    {"scale": 0.4},
    {"profile": "pi-5"},
    {"min_size": 300},
    {"max_time": 60},
]
SLOW_TO_ENCODE = ("webp", "avif", "heic")


class Case(NamedTuple):
    kind: str
    content: str
    shape: tuple[int, int]
    budget: str = "default"  # or bytes as text, or a word of BUDGETS
    options: dict = {}  # noqa: RUF012
    mask: str | None = None

    def __str__(self):
        words = [self.kind, self.content, "{1}x{0}".format(*self.shape), self.budget]
        words += [f"{key}={value}" for key, value in self.options.items()]
        return " ".join(words + [f"mask={self.mask}"] * bool(self.mask))


QUICK = [
    Case("array", "blocks", (1080, 1920), "smallest"),
    Case("array-float32", "noise", (900, 1200), "tight", {"method": "mglp"}, "speckled"),
    Case("pil-alpha", "checkerboard", (900, 1200), "halfway", {"method": "contour"}),
    Case("jpeg-rotated", "blocks", (1536, 2048), "smallest", {"refine": "nearest"}),
    Case("jpeg-progressive", "noise", (1080, 1920), "smallest", {"merge": False}),
    Case("png-colour-16", "stripes", (600, 800), "default", {"refine": "paper"}),
    Case("array", "dots", (900, 1200), "default", {"min_size": 20, "max_time": 60}, "disc"),
    Case("tiff-lzw", "flat", (24, 60_000), "tight", {"n_segments": 3000}),
]
LARGE = [
    *(Case("jpeg", content, (4000, 6000), "80MB") for content in inputs.CONTENTS),
    Case("jpeg-rotated", "photo", (4000, 6000), "smallest"),
    Case("array", "blocks", (9000, 13_500)),
    Case("jpeg", "photo", (9000, 13_500), "smallest"),
    Case("array", "noise", (1080, 1920), "default", {"n_segments": 70_000}),
    Case("array", "noise", (1080, 1920), "smallest", {"n_segments": 70_000}, "disc"),
    *(
        Case("array", content, (1080, 1920), "default", {"scale": 1, "method": name, "merge": tree})
        for content in ("noise", "photo")
        for name in ("felzenszwalb", "mglp", "contour")
        for tree in (True, False)
    ),
]


def all_cases(seed):
    """The fixed cases, and for each kind of input a seeded draw from everything else."""
    draw = random.Random(seed).choice
    cases = QUICK + LARGE
    for kind in inputs.KINDS:
        for number in range(CASES_A_KIND):
            shape, method, extra = draw(SHAPES), draw(METHODS), draw(EXTRAS)
            if kind.startswith(SLOW_TO_ENCODE):
                shape = min(shape, (1536, 2048))
            elif number == 0:
                shape = draw(SLIVERS)
            if METHODS.count(method) == 1 and "scale" in extra:
                extra = {}  # the spectral methods would take minutes
            refine = draw(["cascade"] * 4 + ["paper", "nearest"])
            options = {"method": method, "refine": refine} | extra
            content = inputs.CONTENTS[number % len(inputs.CONTENTS)]
            mask = draw([None] * 9 + list(inputs.MASKS))
            cases.append(Case(kind, content, shape, draw(BUDGETS), options, mask))
    return cases


def run_case(case, folder, photo=None):
    """Store the case's picture, and measure it in a fresh process."""
    path = Path(folder, "picture")
    inputs.store(case.kind, inputs.picture(case.content, case.shape, photo), path)
    return _in_fresh_process(case, path)


def _in_fresh_process(case, path):
    command = [sys.executable, __file__, "--measure", json.dumps([str(path), *case])]
    output = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    return pickle.loads(output)


def _measure(path, *fields):
    case = Case(*fields)
    new_source = inputs.load(case.kind, path, case.mask)
    budget = _budget(case, new_source().header)
    options = Options.checked(**case.options, max_memory=budget)
    pickle.dump(probe(new_source, options), sys.stdout.buffer)


def _budget(case, header):
    if case.budget not in BUDGETS:
        return case.budget
    if case.budget == "default":
        return "8GB"
    try:
        make_plan(SEGMENTING, header, Options.checked(**case.options, max_memory=1))
    except BudgetError as error:
        smallest = error.needed_bytes
    ample = make_plan(SEGMENTING, header, Options.checked(**case.options, max_memory="8GB"))[
        1
    ].memory_bytes
    share = {"smallest": 0, "tight": 0.1, "halfway": 0.5}[case.budget]
    return smallest + round(share * (ample - smallest))


def sweep(cases, photo):
    """Print a line for each case, and return how many passed their plan or budget."""
    shares = []
    with tempfile.TemporaryDirectory() as folder:
        for case in cases:
            result = run_case(case, folder, photo)
            shares.append(result.measured_bytes / result.plan.memory_bytes)
            _print_line("OVER" if shares[-1] > 1 else "ok", result, case)
    overshoots = sum(share > 1 for share in shares)
    print(
        f"{len(shares)} cases, {overshoots} over; measured is {statistics.median(shares):.0%} of "
        f"planned at the median and {max(shares):.1%} at most"
    )
    return overshoots


def tightness(photos):
    """Each photo as a file and as an array, with default options. Returns the targets missed."""
    misses = 0
    with tempfile.TemporaryDirectory() as folder:
        for path in photos:
            with Image.open(path) as image:
                shape, progressive = (image.height, image.width), image.info.get("progressive")
            as_array = run_case(Case("array", "photo", shape), folder, path)
            as_file = _in_fresh_process(Case("jpeg", "photo", shape), path)
            beside_labels = as_array.measured_bytes - 2 * math.prod(shape)
            holds = _is_tight(as_array) and beside_labels <= 0.5 * math.prod(shape) + 8 * MIB
            label = f"{path.name} as an array: labels + {beside_labels / 1e6:.1f} MB"
            _print_line("ok" if holds else "MISS", as_array, label)
            misses += (not holds) + _misses_as_file(as_file, as_array, path.name, progressive)
    return misses


def formats(photo):
    """The same for one photo, saved as each kind of file."""
    with tempfile.TemporaryDirectory() as folder:
        as_array = run_case(Case("array", "photo", SHAPES[4]), folder, photo)
        return sum(
            _misses_as_file(
                run_case(Case(kind, "photo", SHAPES[4]), folder, photo),
                as_array,
                kind,
                "progressive" in kind,
            )
            for kind in inputs.FILES
        )


def _is_tight(result):
    measured = result.measured_bytes
    return measured <= result.plan.memory_bytes <= 1.3 * measured + 4 * MIB


def _misses_as_file(as_file, as_array, name, progressive):
    pixels = math.prod(as_file.plan.shape)
    decoding = as_file.measured_bytes - as_array.measured_bytes
    # Resident memory moves in huge pages of 2 MiB.
    holds = _is_tight(as_file) and (progressive or decoding <= 4 * pixels + 2 * MIB)
    label = f"{name}: decoding adds {decoding / pixels:.2f} bytes a pixel"
    _print_line("ok" if holds else "MISS", as_file, label)
    return not holds


def _print_line(verdict, result, label):
    measured, planned = result.measured_bytes / 1e6, result.plan.memory_bytes / 1e6
    print(f"{verdict:<4} {measured:7.1f} of {planned:7.1f} MB  {label}", flush=True)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", nargs="?", type=Path, default=Path("../shared/data"))
    parser.add_argument("--only", default="", metavar="TEXT")
    parser.add_argument("--seed", type=int, default=0, help="another seed draws other cases")
    parser.add_argument("--photos", action="store_true")
    parser.add_argument("--formats", action="store_true")
    parser.add_argument("--measure", type=json.loads, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.measure:
        return _measure(*args.measure)
    photos = sorted((args.data / "photos").glob("*.jpg"))
    if args.photos or args.formats:
        if not photos:
            return "found no photos/*.jpg in the data folder"
        return bool(tightness(photos) if args.photos else formats(photos[0]))
    cases = [case for case in all_cases(args.seed) if args.only in str(case)]
    return bool(sweep(cases, photos[0] if photos else None)) if cases else "no case matches"


if __name__ == "__main__":
    sys.exit(main())
