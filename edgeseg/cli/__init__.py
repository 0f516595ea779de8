"""The `edgeseg` command.

Each command is a module here. Its docstring is its help, of which the first line is the summary
and the end an example; `add_arguments(parser)` declares its options, and `main(args)` runs it and
returns the exit status.
"""

import argparse
import functools
import importlib
import itertools
import logging
import re
import sys
import warnings

from PIL import Image

import edgeseg

COMMANDS = (
    *("segment", "select", "refine", "demo", "plan", "profiles"),
    *("compile", "verify", "calibrate", "tune", "evaluate"),
)
# As wide as the docstrings. Asking for the terminal's width would load three compression libraries.
_FORMATTER = functools.partial(argparse.RawDescriptionHelpFormatter, width=100)


def main(argv: list[str] | None = None) -> int:
    """Run a command. A problem with the input or options is one line on standard error."""
    parser = argparse.ArgumentParser(
        prog="edgeseg",
        description="Segment camera photos on small boards inside a hard memory budget.",
        epilog="Example: edgeseg segment photo.jpg --profile glass -o labels.png",
        formatter_class=_FORMATTER,
    )
    parser.add_argument("--version", action="version", version=edgeseg.__version__)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    words = _unambiguous(sys.argv[1:] if argv is None else argv)
    # Only the command that is asked for is imported.
    for name in words[:1] if words and words[0] in COMMANDS else COMMANDS:
        module = importlib.import_module(f"{__name__}.{name}")
        command = commands.add_parser(
            name,
            help=str(module.__doc__).splitlines()[0],
            description=module.__doc__,
            formatter_class=_FORMATTER,
        )
        module.add_arguments(command)
        command.set_defaults(main=module.main)
    args = parser.parse_args(words)
    logging.basicConfig(format="edgeseg: %(message)s")
    logging.getLogger("edgeseg").setLevel(logging.INFO)
    # Pillow warns well below edgeseg's own pixel limit, and the budget guards the memory.
    warnings.simplefilter("ignore", Image.DecompressionBombWarning)
    try:
        return args.main(args)
    except (edgeseg.EdgesegError, OSError) as error:
        print(f"edgeseg: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def _unambiguous(words: list[str]) -> list[str]:
    """argparse would take -5,10 for an option, and a file after --letterbox for its value."""
    plain = []
    for word, following in itertools.pairwise([*words, ""]):
        if re.fullmatch(r"-[\d.]+(,-?[\d.]+)+", word):
            word = f" {word}"
        elif word == "--letterbox" and re.search(r"/|\.[a-zA-Z]", following):
            word += "=centre"
        plain.append(word)
    return plain
