"""Show the scale, memory and time for an image, from its header alone.

Examples:
  edgeseg plan photo.jpg --profile glass
  edgeseg plan 4032x3024 --profile pi-zero-2w --max-memory 64MB
"""

import argparse
import json
import re

import edgeseg
from edgeseg.cli.options import add_run_options, run_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("image", help="an image file, or WIDTHxHEIGHT for an array of that size")
    parser.add_argument("--json", action="store_true", help="print one line of JSON")
    add_run_options(parser)


def main(args: argparse.Namespace) -> int:
    size = re.fullmatch(r"(\d+)[x×](\d+)", args.image)
    plan = edgeseg.plan((int(size[2]), int(size[1])) if size else args.image, **run_options(args))
    print(json.dumps(plan.to_dict()) if args.json else plan)
    return 0
