"""Measure this machine's speed and free memory, and write them as a profile.

Run it on the board, with the programs that will run beside edgeseg.

Example:
  edgeseg calibrate -o board.toml && edgeseg plan photo.jpg --profile board.toml
"""

import argparse
import dataclasses
import json
import sys
from pathlib import Path

from edgeseg.planning.units import format_bytes
from edgeseg.tuning.calibrate import calibrate
from edgeseg.tuning.timing import BUSY


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--output", "-o", type=Path, default="board.toml", help="default: %(default)s")
    add("--json", action="store_true", help="print the profile as one line of JSON")


def main(args: argparse.Namespace) -> int:
    profile = calibrate(args.output.stem, progress=True)
    profile.save(args.output)
    if profile.estimated:
        print(f"edgeseg: {BUSY}", file=sys.stderr)
    if args.json:
        print(json.dumps(dataclasses.asdict(profile)))
    else:
        print(
            f"segmenting takes {profile.speed_factor}× and decoding {profile.decode_factor}× the "
            f"reference machine's time; a call may add {format_bytes(profile.max_memory or 0)}\n"
            f"wrote {args.output}"
        )
    return 0
