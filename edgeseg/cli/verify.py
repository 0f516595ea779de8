"""Segment an image in a fresh process, and hold its memory against the plan and the device.

A stage's figures are the most that the call has added by its end. The exit status is 1 if the
call passes its plan or ceiling, or the whole process passes the device's envelope.

Examples:
  edgeseg verify photo.jpg --profile glass
  edgeseg verify photo.jpg --max-memory 64MB --capture heap.bin && memray flamegraph heap.bin
"""

import argparse
import json

from edgeseg.cli.options import add_run_options, run_options
from edgeseg.memory.verify import verify


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("image", help="an image file")
    parser.add_argument("--json", action="store_true", help="print one line of JSON")
    parser.add_argument("--heap", action="store_true", help="also measure the heap, with memray")
    parser.add_argument("--capture", metavar="FILE", help="keep memray's capture of the heap")
    add_run_options(parser)


def main(args: argparse.Namespace) -> int:
    result = verify(args.image, run_options(args), args.heap, args.capture)
    print(json.dumps({"image": args.image} | result.to_dict()) if args.json else result)
    return 1 if result.failures() else 0
