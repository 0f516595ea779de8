"""The measurements. `in_own_process` gives each a fresh interpreter."""

import multiprocessing
import re
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image

from tools.benchmark.contenders import CONTENDERS


def in_own_process(trial, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(trial, *arguments).result()


def seconds(call, budget=0.4, most=15):
    """The median of the calls that fit the budget, but for a first one if there are more."""
    times = []
    while len(times) < most and sum(times) < budget:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:] or times)


def _warm(name):
    segment = CONTENDERS[name]()
    segment(np.random.default_rng(0).integers(0, 256, (500, 700, 3), np.uint8))
    return segment


def speed(name, paths, most=15):
    """Seconds from each file's array to its labels."""
    segment = _warm(name)
    arrays = (np.array(Image.open(path)) for path in paths)
    return [seconds(lambda rgb=rgb: segment(rgb), most=most) for rgb in arrays]


def file_against_decode(paths):
    """For each JPEG, the time from file to labels over that of Pillow's decode, taken in turns."""
    import edgeseg

    def ratio(path):
        ours = seconds(lambda: edgeseg.run(path, "glass"), most=4)
        return ours / seconds(lambda: Image.open(path).load(), most=4)

    edgeseg.run(paths[0], "glass")
    return [statistics.median(ratio(path) for _ in range(3)) for path in paths]


def memory(name, array_file):
    """The bytes that one call adds, and the whole process's peak during it."""

    def status(field):
        return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])

    segment, rgb = _warm(name), np.load(array_file)
    Path("/proc/self/clear_refs").write_text("5")  # resets the high-water mark
    before = status("VmRSS")
    segment(rgb)
    return status("VmHWM") - before, status("VmHWM")


def quality(name, bsds, enlargement=1):
    """Covering, PRI, VI and boundary F on BSDS500 val, at one setting."""
    from edgeseg import metrics
    from edgeseg.evaluation.datasets import load_dataset

    segment, regions, boundaries = CONTENDERS[name](), [], []
    centres = slice(enlargement // 2, None, enlargement)
    for sample in load_dataset(bsds, "val").samples:
        image, references = Image.fromarray(sample.image()), sample.references()
        size = enlargement * image.width, enlargement * image.height
        labels = segment(np.array(image.resize(size, Image.Resampling.BICUBIC)))[centres, centres]
        regions.append(metrics.region_scores(labels, references))
        boundaries.append(metrics.boundary_scores(labels, references))
    pooled = metrics.pool(regions)
    return pooled.covering, pooled.pri, pooled.vi, metrics.pool(boundaries).f
