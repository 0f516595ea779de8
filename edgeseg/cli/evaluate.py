"""Score a method on BSDS500, Weizmann or your own labelled images.

Your own folder holds images/NAME.jpg and labels/NAME.png.

Examples:
  edgeseg evaluate BSDS500 --method contour --profile glass
  edgeseg evaluate my-photos --no-sweep --json
"""

import argparse
import json

import edgeseg
from edgeseg.cli.options import add_run_options, run_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dataset", help="the data set's folder")
    parser.add_argument("--split", help="the part of BSDS500 (default: val)")
    parser.add_argument("--limit", type=int, metavar="N", help="score only the first N images")
    sweep = parser.add_mutually_exclusive_group().add_argument
    sweep(
        "--sweep",
        type=float,
        nargs="+",
        metavar="T",
        help="thresholds for ODS and OIS (default: 0.1 to 0.8 in steps of 0.05)",
    )
    sweep("--no-sweep", dest="sweep", action="store_const", const=(), help="skip ODS and OIS")
    parser.add_argument("--json", action="store_true", help="print one line of JSON")
    add_run_options(parser)


def main(args: argparse.Namespace) -> int:
    evaluation = edgeseg.evaluate(
        args.dataset,
        split=args.split,
        limit=args.limit,
        sweep=args.sweep,
        progress=True,
        **run_options(args),
    )
    print(json.dumps(evaluation.to_dict()) if args.json else evaluation)
    return 0
