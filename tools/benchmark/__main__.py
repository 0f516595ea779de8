"""Runs the parts that are asked for."""

import argparse
import importlib
from pathlib import Path

from tools import benchmark

PARTS = ("regions", "outlines", "objects", "following", "superpixels")


def main():
    parser = argparse.ArgumentParser(
        description=benchmark.__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("parts", nargs="*", default=PARTS, help=f"any of {', '.join(PARTS)}; default: all")
    add("--data", type=Path, default=Path("../shared/data"))
    add("--quick", action="store_true", help="leave out SAM, GrabCut and CSRT, which take minutes")
    add("--plot", type=Path, help="draw quality against time in this file")
    add("--close-ups", type=Path, help="draw refined outlines side by side in this file")
    options = parser.parse_args()
    for part in options.parts:
        print(f"\n## {part}\n", flush=True)
        importlib.import_module(f"tools.benchmark.{part}").report(options)


if __name__ == "__main__":
    main()
