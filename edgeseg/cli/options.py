"""The options that several commands share."""

import argparse
from typing import Any

from edgeseg.coarse.registry import DEFAULT_METHOD, method_names
from edgeseg.refinement.labelling import REFINERS


def add_run_options(parser: argparse.ArgumentParser) -> None:
    """Declare the keywords of `edgeseg.run`."""
    add = parser.add_argument_group("segmentation").add_argument
    add("--profile", default="host", help="a name from `edgeseg profiles`, or a TOML file")
    add("--method", help=f"{', '.join(method_names())} (default: {DEFAULT_METHOD})")
    add("--n-segments", "-n", type=int, metavar="N", help="exactly this many segments")
    add("--scale", type=float, help="force the scale, above 0 and at most 1")
    add("--max-memory", metavar="SIZE", help="a hard ceiling, such as 64MB")
    add("--max-time", metavar="TIME", help="a target, such as 50ms")
    add("--no-merge", dest="merge", action="store_false", help="keep the method's own regions")
    add("--refine", default="cascade", help=f"{', '.join(REFINERS)} (default: cascade)")


def run_options(args: argparse.Namespace) -> dict[str, Any]:
    """Those keywords, as given."""
    names = "profile", "method", "n_segments", "scale", "max_memory", "max_time", "merge", "refine"
    return {name: getattr(args, name) for name in names}
