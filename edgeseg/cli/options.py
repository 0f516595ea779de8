"""The options that several commands share."""

import argparse
import contextlib
import inspect
from typing import Any

from edgeseg.coarse.registry import DEFAULT_METHOD, method_names
from edgeseg.errors import OptionError
from edgeseg.planning.options import Options
from edgeseg.refinement.labelling import REFINERS


def add_budget_options(parser: argparse.ArgumentParser) -> None:
    """Declare what every command that reads a picture takes."""
    add = parser.add_argument_group("budget").add_argument
    add("--profile", default="host", help="a name from `edgeseg profiles`, or a TOML file")
    add("--max-memory", metavar="SIZE", help="a hard ceiling, such as 64MB")


def numbers(text: str, option: str, form: str) -> list[float]:
    """An option's value in a form such as X,Y."""
    with contextlib.suppress(ValueError):
        if text.count(",") == form.count(","):
            return [float(part) for part in text.split(",")]
    raise OptionError(f"{option} is {text!r}, but it must be numbers in the form {form}.")


def add_run_options(parser: argparse.ArgumentParser) -> None:
    """Declare the keywords of `edgeseg.run`."""
    add_budget_options(parser)
    add = parser.add_argument_group("segmentation").add_argument
    add("--method", help=f"{', '.join(method_names())} (default: {DEFAULT_METHOD})")
    add("--n-segments", "-n", type=int, metavar="N", help="exactly this many segments")
    add("--min-size", type=int, metavar="PIXELS", help="no segment smaller than this")
    add("--no-weights", dest="weights", action="store_false", help="run no network: the quickest")
    add("--scale", type=float, help="force the scale, above 0 and at most 1")
    add("--max-time", metavar="TIME", help="a target, such as 50ms")
    add("--no-merge", dest="merge", action="store_false", help="keep the method's own regions")
    add("--refine", help=f"{', '.join(REFINERS)} (default: cascade, or learned if there is time)")


def run_options(args: argparse.Namespace) -> dict[str, Any]:
    """Those keywords, as given."""
    return {name: getattr(args, name) for name in inspect.signature(Options.checked).parameters}
