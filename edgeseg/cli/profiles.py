"""List the built-in device profiles, or check and show the ones named.

Examples:
  edgeseg profiles
  edgeseg profiles my-board.toml --json
"""

import argparse
import dataclasses
import json

from edgeseg.planning.profile import Profile, built_in_profiles
from edgeseg.planning.units import format_bytes, format_seconds

_ROW = "{:<12} {:>10} {:>10} {:>8} {:>5} {:>7}  {}"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("profile", nargs="*", help="names or TOML files")
    parser.add_argument("--json", action="store_true", help="print one line of JSON for each")


def main(args: argparse.Namespace) -> int:
    profiles = [Profile.load(name) for name in args.profile] or built_in_profiles()
    if args.json:
        print("\n".join(json.dumps(dataclasses.asdict(profile)) for profile in profiles))
        return 0
    print(_ROW.format("name", "process", "one call", "time", "cores", "slower", "device"))
    for profile in profiles:
        print(
            _ROW.format(
                profile.name,
                format_bytes(profile.envelope) if profile.envelope else "-",
                format_bytes(profile.max_memory) if profile.max_memory else "-",
                format_seconds(profile.max_time) if profile.max_time else "-",
                profile.cores or "-",
                f"{'~' * profile.estimated}{profile.speed_factor:.3g}×",
                profile.description,
            )
        )
    print("~ marks an estimate; `edgeseg calibrate` measures the board that it runs on.")
    return 0
