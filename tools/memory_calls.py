"""Holds the calls other than `run` to their smallest budgets, each in a fresh process.

python tools/memory_calls.py [TEXT]     # the cases whose line has that text
"""

import itertools
import subprocess
import sys
import tempfile
from pathlib import Path

import memory_inputs as inputs
import numpy as np
from PIL import Image

import edgeseg

SHAPES = {"small": (321, 481), "sliver": (24, 20_000), "large": (3024, 4032)}


def _rough(form, shape, folder):
    random, eighth = np.random.default_rng(0), [max(side // 8, 1) for side in shape]
    if form == "file":
        Image.fromarray(inputs.mask("disc", shape)).convert("RGB").save(folder / "mask.jpg")
        return folder / "mask.jpg"
    return {
        "disc": lambda: inputs.mask("disc", eighth),
        "speckled": lambda: random.random(eighth) < 0.5,
        "labels": lambda: random.integers(-9, 9, (shape[0] // 64 + 1, shape[1] // 64 + 1)),
        "scores": lambda: random.normal(size=(21, 32, 32)).astype(np.float32),
        "full": lambda: inputs.mask("disc", shape) * np.float32(0.9),
    }[form]()


def _selecting(image, form, shape, budget):
    height, width = shape
    prompts = {
        "tap": {"points": [(width // 2, height // 2)]},
        "box": {"box": (width // 9, height // 9, width, height)},
        "guess": {"guess": np.eye(30) + np.eye(30)[::-1]},
    }[form]
    return edgeseg.select(image, max_memory=budget, **prompts)


def _after_selecting(image, form, shape, budget, folder):
    """The call that follows a first selection, which is made here."""
    chosen = _selecting(image, "box", shape, budget)
    return {
        "remove": lambda: chosen.remove(shape[1] // 2, shape[0] // 2),
        "follow": lambda: chosen.follow(image),
        "cutout": lambda: chosen.save_cutout(Path(folder, "cutout.png"), background="blur"),
    }[form]


def _streaming(image, budget):
    stream = edgeseg.Stream(max_memory=budget)
    for _ in range(3):
        stream.run(image)


def cases():
    forms = {
        "refine": ("disc", "speckled", "labels", "scores", "full", "file"),
        "matte": ("disc", "speckled"),
        "superpixels": ("200", "5000"),
        "select": ("tap", "box", "guess"),
        "selection": ("remove", "follow", "cutout"),
        "Stream": ("frames",),
    }
    pictures = [("array", "photo"), ("array", "noise"), ("jpeg", "photo"), ("pil-alpha", "dots")]
    for call in forms:
        for form, picture, size in itertools.product(forms[call], pictures, SHAPES):
            yield call, form, *picture, size


def run_case(case, folder):
    """The bytes measured, and allowed, under the smallest budget and a middling one."""
    _, _, kind, content, size = case
    inputs.store(kind, inputs.picture(content, SHAPES[size]), Path(folder, "picture"))
    command = [sys.executable, __file__, "--measure", str(folder), *case]
    printed = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    return np.reshape(list(map(int, printed.split())), (-1, 2))


def _measure(folder, call, form, kind, _content, size):
    image, shape = inputs.load_image(kind, Path(folder, "picture"))[0], SHAPES[size]
    rough = _rough(form, shape, Path(folder)) if call in ("refine", "matte") else None

    def prepared(budget):
        if call == "superpixels":
            return lambda: edgeseg.superpixels(image, int(form), max_memory=budget)
        if call == "select":
            return lambda: _selecting(image, form, shape, budget)
        if call == "selection":
            return _after_selecting(image, form, shape, budget, folder)
        if call == "Stream":
            return lambda: _streaming(image, budget)
        enlarge = getattr(edgeseg, call)
        return lambda: enlarge(image, rough, max_memory=budget, letterbox=form == "scores")

    def report(budget):
        work = prepared(budget)
        with edgeseg.measure() as used:
            work()
        print(used.rss_bytes, budget)

    budget = 1
    while True:
        try:
            report(budget)
            break
        except edgeseg.BudgetError as error:
            budget = error.needed_bytes
    report(budget * 3 // 2)


def main():
    if sys.argv[1:2] == ["--measure"]:
        return _measure(*sys.argv[2:])
    shares = []
    for case in cases():
        if " ".join(sys.argv[1:]) in " ".join(case):
            with tempfile.TemporaryDirectory() as folder:
                found = run_case(case, folder)
            shares.append(max(found[:, 0] / found[:, 1]))
            sizes = ", ".join(
                f"{used / 1e6:5.1f} of {limit / 1e6:5.1f} MB" for used, limit in found
            )
            print(f"{'OVER' if shares[-1] > 1 else 'ok':<5}{sizes}  {' '.join(case)}", flush=True)
    print(f"{len(shares)} cases; measured is at most {max(shares):.1%} of the budget")
    return bool(max(shares) > 1)


if __name__ == "__main__":
    sys.exit(main())
