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


def best_boundary_f(bsds):
    """Of the contour method on BSDS500 val, at its best threshold."""
    import edgeseg

    sweep = [step / 50 for step in range(10, 22)]
    return edgeseg.evaluate(bsds, "glass", method="contour", sweep=sweep).scores["boundary_f"].ods


def detail(data):
    """Shapes found, the wires' IoU, each device's λ, and how large regions agree."""
    import edgeseg
    from tools import small_things

    found = [small_things.share_found(data, *case)[0] for case in small_things.CASES]
    devices = "glass", "iphone6s", "galaxy-s7"
    scales = {name: edgeseg.plan((3024, 4032), name).scale for name in devices}
    coverings = [
        edgeseg.metrics.covering(*(edgeseg.run(photo, name).labels for name in ("pi-5", "glass")))
        for photo in small_things.photos(data)
    ]
    return found, small_things.wire_iou(data), scales, coverings
