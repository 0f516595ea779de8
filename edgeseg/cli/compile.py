"""Compile everything for this CPU, once, so that later runs start quickly and stay small.

With a C compiler, no later run imports numba. Without one, this fills numba's cache. Run it again
after an upgrade. The code goes to $EDGESEG_CACHE_DIR, or else ~/.cache/edgeseg.

Example:
  edgeseg compile
"""

import argparse
import math

import edgeseg
from edgeseg.errors import OptionError
from edgeseg.planning import machine

_FEW_KERNELS = 3  # for each process where memory is short: numba's memory only grows


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--jobs",
        "-j",
        type=int,
        metavar="N",
        help="processes at once (default: as many as the cores and free memory allow)",
    )


def main(args: argparse.Namespace) -> int:
    import compileall

    from tqdm import tqdm

    from edgeseg.native import build
    from edgeseg.native.cache import cache_folder

    machine.require_linux("compiling ahead of time")
    if args.jobs is not None and args.jobs < 1:
        raise OptionError(f"--jobs is {args.jobs}, but it must be 1 or more.")
    room = machine.free_bytes() // build.WORKER_BYTES
    jobs = args.jobs or max(1, min(machine.cores(), room))
    targets = build.package_targets()
    rounds = 1 if room else math.ceil(len(targets) / _FEW_KERNELS)
    obstacle = build.why_not_native(targets)
    with tqdm(desc="compiling", total=len(targets), unit="kernel", disable=None) as bar:
        for first in range(rounds):
            build.build(targets[first::rounds], native=not obstacle, jobs=jobs, done=bar.update)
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
