"""Draw a 5-megapixel scene, segment it, and show the plan, the time and the memory.

Examples:
  edgeseg demo
  edgeseg demo --profile pi-zero-2w --method contour -o demo.png
"""

import argparse
import contextlib
import timeit
from pathlib import Path

import numpy as np

import edgeseg
from edgeseg.batch import overlays
from edgeseg.cli.options import add_run_options, run_options
from edgeseg.memory.resident import process_peak
from edgeseg.planning import machine
from edgeseg.planning.units import format_bytes, format_seconds

WIDTH, HEIGHT = 2736, 1824
_RUNS = 3  # the first loads the kernels


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--output",
        "-o",
        type=Path,
        default="edgeseg-demo.jpg",
        help="the overlay, a .jpg or .png (default: %(default)s)",
    )
    add_run_options(parser)
    parser.set_defaults(profile="glass")


def main(args: argparse.Namespace) -> int:
    from edgeseg.tuning.scenes import scene as draw  # no other command pays for drawing

    options = run_options(args)
    overlays.check_target(args.output)
    print(edgeseg.plan((HEIGHT, WIDTH), **options), end="\n\n", flush=True)
    scene = np.asarray(draw(WIDTH, HEIGHT, seed=4))
    seconds = min(timeit.repeat(lambda: edgeseg.run(scene, **options), number=1, repeat=_RUNS))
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
        rows["process"] = f"{format_bytes(process_peak())} at its peak"
    rows["overlay"] = str(args.output)
    print("\n".join(f"{name:<13}{text}" for name, text in rows.items()))
    return 0
