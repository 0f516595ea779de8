"""Choose the method and scale for a time and memory limit, on your own images.

It tries each method at several working sizes, and writes the pick as a profile. If none meets the
time target, it writes nothing and the exit status is 1.

Examples:
  edgeseg tune photos/ --max-time 50ms --max-memory 64MB
  edgeseg tune photos/ --truth labels/ --profile pi-4 -o camera.toml --plot camera.png
"""

import argparse
import dataclasses
import json
import sys
from pathlib import Path

from edgeseg.errors import MissingExtraError, OptionError, import_extra
from edgeseg.tuning.report import plot_format
from edgeseg.tuning.tune import METHODS, tune


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("images", nargs="+", help="a folder of images, a data set, or image files")
    add("--max-time", metavar="TIME", help="the target for each image, such as 50ms")
    add("--max-memory", metavar="SIZE", help="the ceiling for each call, such as 64MB")
    add("--profile", help="the device to tune for, if it is not this machine")
    add("--methods", help=f"default: {','.join(METHODS)} with ground truth, else the profile's")
    add("--truth", metavar="FOLDER", help="label PNGs, named as the images are")
    add("--output", "-o", type=Path, default="tuned.toml", help="default: %(default)s")
    add("--plot", type=Path, metavar="FILE", help="SVG, PNG or PDF (default: beside the profile)")
    add("--json", action="store_true", help="print one line of JSON")


def main(args: argparse.Namespace) -> int:
    plot = args.plot or args.output.with_suffix(".svg")
    plot_format(plot)  # these mistakes should show before the long sweep
    for path in (args.output, plot):
        if not path.parent.is_dir():
            raise OptionError(f"there is no folder {str(path.parent)!r} to write in: make it.")
    try:
        import_extra("matplotlib", "plot", "drawing the trade-offs")
    except MissingExtraError as error:
        if args.plot:
            raise
        print(f"edgeseg: {error}", file=sys.stderr)
        plot = None

    tuning = tune(
        args.images if args.images[1:] else args.images[0],
        args.profile,
        max_time=args.max_time,
        max_memory=args.max_memory,
        methods=None if args.methods is None else args.methods.split(","),
        truth=args.truth,
    )
    print(json.dumps(tuning.to_dict()) if args.json else tuning)
    if not tuning.pick.meets_time:
        raise OptionError(
            "no setting meets the time target, so nothing was written: raise --max-time, or "
            "tune again when the machine is idle."
        )
    dataclasses.replace(tuning.profile, name=args.output.stem).save(args.output)
    if plot:
        tuning.plot(plot)
    print(f"wrote {args.output}" + f" and {plot}" * bool(plot), file=sys.stderr)
    return 0
