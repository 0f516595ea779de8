"""Calibrates this machine, then holds predicted against measured time on the photos.

The targets: the median photo is predicted within 30%, and `max_time` is met on 9 photos in 10
where the plan says that it can be. Run it on a quiet machine.
"""

import argparse
import statistics
import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image

import edgeseg
from edgeseg.tuning.calibrate import calibrate

METHODS = ("felzenszwalb", "contour", "mglp")


def seconds(image, board, **options):
    """The median of three calls."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        edgeseg.run(image, board, **options)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def tightest_promise(image, board, method):
    """Within 2%, the smallest `max_time` that the plan says it can meet."""
    target = edgeseg.plan(image, board, method=method).seconds / 2
    while not edgeseg.plan(image, board, method=method, max_time=target).meets_time:
        target *= 1.02
    return target


def check(image, board, method):
    """Predicted over measured time, and whether the hardest target that is promised is met."""
    predicted = edgeseg.plan(image, board, method=method).seconds
    ratio = predicted / seconds(image, board, method=method)
    target = tightest_promise(image, board, method)
    kept = seconds(image, board, method=method, max_time=target) <= target
    return ratio, kept


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=Path("../shared/data"))
    photos = sorted((parser.parse_args().data / "photos").glob("*.jpg"))
    if not photos:
        return "found no photos/*.jpg in the data folder"
    start = time.perf_counter()
    board = calibrate()
    print(
        f"calibrated in {time.perf_counter() - start:.1f} s: speed factor {board.speed_factor}, "
        f"decode factor {board.decode_factor}"
    )
    missed = False
    for kind, load in (("file", Path), ("array", lambda path: np.asarray(Image.open(path)))):
        for method in METHODS:
            ratios, kept = zip(*(check(load(path), board, method) for path in photos), strict=True)
            error = statistics.median(abs(ratio - 1) for ratio in ratios)
            met, promised = sum(kept), len(kept)
            missed |= error > 0.3 or met < 0.9 * promised
            print(
                f"{kind:<6}{method:<13} median error {error:4.0%}, predicted {min(ratios):.2f} to "
                f"{max(ratios):.2f} times measured; tightest max_time met {met} of {promised}",
                flush=True,
            )
    return missed


if __name__ == "__main__":
    sys.exit(main())
