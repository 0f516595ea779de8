"""Rerun the papers' experiments, and rewrite the tables and plots of docs/experiments.md."""

import argparse
import time
from pathlib import Path

from . import large_photo, mglp_sweep, mglp_table, noise, refinement, scales, uncertain
from .bench import Bench

EXPERIMENTS = {
    module.__name__.rpartition(".")[2].replace("_", "-"): module.run
    for module in (mglp_table, mglp_sweep, scales, refinement, uncertain, noise, large_photo)
}


def main() -> None:
    """Run the experiments named on the command line, or all of them."""
    parser = argparse.ArgumentParser(prog="python -m tools.experiments", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(EXPERIMENTS)}; default: all")
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="data folder")
    parser.add_argument("--docs", type=Path, default=Path("docs"), help="holds experiments.md")
    parser.add_argument("--images", type=int, default=20, help="images of each set in a sweep")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in EXPERIMENTS]:
        parser.error(f"unknown experiment {unknown[0]!r}: choose from {', '.join(EXPERIMENTS)}")
    if options.images < 1:
        parser.error(f"--images is {options.images}: give 1 or more")
    bench = Bench(options.data, options.docs, options.images)
    for needed in (bench.page, options.data):
        if not needed.exists():
            parser.error(f"{str(needed)!r} does not exist: see --data and --docs")
    for name in options.names or EXPERIMENTS:
        start = time.process_time()
        EXPERIMENTS[name](bench)
        print(f"{name} took {time.process_time() - start:.0f} s of CPU time\n", flush=True)


if __name__ == "__main__":
    main()
