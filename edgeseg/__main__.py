"""The `edgeseg` command as a process of its own, which `python -m edgeseg` starts too."""

import gc
import os
import sys

lazy from edgeseg import cli

_YOUNG_OBJECTS = 100_000  # more than the imports make, so the first collection comes after them


def main() -> int:
    """Run a command, with settings that shorten a cold start but are not a library's to make."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin on our cores
    usual = gc.get_threshold()
    gc.set_threshold(_YOUNG_OBJECTS)
    gc.callbacks.append(lambda *_: gc.set_threshold(*usual))  # compiling does leave garbage
    status = cli.main()
    gc.freeze()  # or Python searches every module for cycles as it exits
    return status


if __name__ == "__main__":
    sys.exit(main())
