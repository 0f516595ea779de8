"""Compile everything for this CPU, once, so that later runs start quickly and stay small.

With a C compiler, no later run imports numba. Without one, this fills numba's cache. Run it again
after an upgrade. The code goes to $EDGESEG_CACHE_DIR, or else ~/.cache/edgeseg.

Example:
  edgeseg compile
"""

import argparse
import compileall

from tqdm import tqdm

import edgeseg
from edgeseg.errors import checked_whole
from edgeseg.native import build
from edgeseg.native.cache import cache_folder
from edgeseg.planning import machine


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--jobs",
        "-j",
        type=int,
        metavar="N",
        help="processes at once (default: as many as the cores and free memory allow)",
    )


def main(args: argparse.Namespace) -> int:
    machine.require_linux("compiling ahead of time")
    room = machine.free_bytes() // build.WORKER_BYTES
    jobs = max(1, min(machine.cores(), room)) if args.jobs is None else args.jobs
    checked_whole(jobs, "--jobs")
    targets = build.package_targets()
    obstacle = build.why_not_native(targets)
    with tqdm(desc="compiling", total=len(targets), unit="kernel", disable=None) as bar:
        build.build(targets, not obstacle, jobs, bar.update, short_of_memory=not room)
    # Only pip makes bytecode as it installs, and a read-only system cannot make it later.
    compileall.compile_dir(edgeseg.__path__[0], quiet=2)
    if obstacle:
        print(
            f"Filled numba's cache in {cache_folder()} with {len(targets)} kernels, "
            f"because {obstacle}.\nRuns will not compile, but they still import numba. To avoid "
            "that, run this again with a C compiler (apt install gcc) and no bounds checks."
        )
    else:
        print(f"{len(targets)} native kernels are in {cache_folder()}. Runs will not import numba.")
    return 0
