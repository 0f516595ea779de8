"""The options that several commands share."""

import argparse
import inspect
from typing import Any

from edgeseg.coarse.registry import DEFAULT_METHOD, method_names
from edgeseg.planning.options import Options
from edgeseg.refinement.labelling import REFINERS


def add_run_options(parser: argparse.ArgumentParser) -> None:
    """Declare the keywords of `edgeseg.run`."""
    add = parser.add_argument_group("segmentation").add_argument
    add("--profile", default="host", help="a name from `edgeseg profiles`, or a TOML file")
    add("--method", help=f"{', '.join(method_names())} (default: {DEFAULT_METHOD})")
    add("--n-segments", "-n", type=int, metavar="N", help="exactly this many segments")
    add("--min-size", type=int, metavar="PIXELS", help="no segment smaller than this")
    add("--no-weights", dest="weights", action="store_false", help="run no network: the quickest")
    add("--scale", type=float, help="force the scale, above 0 and at most 1")
    add("--max-memory", metavar="SIZE", help="a hard ceiling, such as 64MB")
    add("--max-time", metavar="TIME", help="a target, such as 50ms")
    add("--no-merge", dest="merge", action="store_false", help="keep the method's own regions")
    add("--refine", default="cascade", help=f"{', '.join(REFINERS)} (default: cascade)")


def run_options(args: argparse.Namespace) -> dict[str, Any]:
    """Those keywords, as given."""
    return {name: getattr(args, name) for name in inspect.signature(Options.checked).parameters}
