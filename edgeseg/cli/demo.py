"""Draw a 5-megapixel scene, segment it, and select a balloon in it with one tap.

It prints the plan, the time and the memory, and writes a picture of each result.

Examples:
  edgeseg demo
  edgeseg demo --profile pi-zero-2w --method contour -o demo.png
"""

import argparse
import contextlib
import functools
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np

import edgeseg
from edgeseg.batch import overlays
from edgeseg.cli.options import add_run_options, run_options
from edgeseg.errors import BudgetError
from edgeseg.memory.resident import process_peak
from edgeseg.native.arrays import Array
from edgeseg.planning import machine
from edgeseg.planning.units import format_bytes, format_seconds
from edgeseg.tuning.scenes import scene as draw

WIDTH, HEIGHT = 2736, 1824
_TAP = round(0.25 * WIDTH), round(0.23 * HEIGHT)  # on the larger balloon
_RUNS = 3  # the first loads the kernels


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--output",
        "-o",
        type=Path,
        default="edgeseg-demo.jpg",
        help="the regions, as a .jpg or .png (default: %(default)s); the selection goes beside it",
    )
    add_run_options(parser)
    parser.set_defaults(profile="glass")


def main(args: argparse.Namespace) -> int:
    options = run_options(args)
    overlays.check_target(args.output)
    overlays.check_target(beside := args.output.with_stem(f"{args.output.stem}-selection"))
    print(edgeseg.plan((HEIGHT, WIDTH), **options), end="\n\n", flush=True)
    scene = np.asarray(draw(WIDTH, HEIGHT, seed=4))
    seconds = _warm_seconds(lambda: edgeseg.run(scene, **options))
    with edgeseg.measure() if machine.is_linux() else contextlib.nullcontext() as used:
        result = edgeseg.run(scene, **options)
    overlays.save(result, args.output)
    rows = {
        "segments": str(result.n_segments),
        "time here": f"{format_seconds(seconds)} for {WIDTH * HEIGHT / 1e6:.1f} megapixels, warm",
        "memory here": "measuring it needs Linux",
    }
    if used:
        added, labels = format_bytes(used.rss_bytes), format_bytes(result.labels.nbytes)
        rows["memory here"] = f"{added} added by the call, of which {labels} is the labels"
    rows["overlay"] = str(args.output)
    del result
    rows |= _selected(scene, beside, args)
    if used:
        rows["process"] = f"{format_bytes(process_peak())} at its peak"
    print("\n".join(f"{name:<13}{text}" for name, text in rows.items()))
    return 0


def _selected(scene: Array, path: Path, args: argparse.Namespace) -> dict[str, str]:
    """Tap the balloon, and write a picture of what that selects."""
    budget = {"max_memory": args.max_memory, "max_time": args.max_time}
    select = functools.partial(edgeseg.select, scene, args.profile, points=[_TAP], **budget)
    try:
        seconds, chosen = _warm_seconds(select), select()
    except BudgetError as error:  # selecting needs a little more than segmenting
        return {"one tap": f"left out: it needs {format_bytes(error.needed_bytes)}"}
    overlays.write_marked(chosen.overlay(max_side=WIDTH // 2), path)
    found = f"selects the box {chosen.box} in {format_seconds(seconds)}"
    return {"one tap": f"at {_TAP} {found}", "selection": str(path)}


def _warm_seconds(call: Callable[[], object]) -> float:
    return min(timeit.repeat(call, number=1, repeat=_RUNS))
