"""`edgeseg.run`: the peers' table, and each target beside its figure."""

import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from tools import small_things
from tools.benchmark import contenders as who
from tools.benchmark import trials
from tools.benchmark.trials import in_own_process

MIB = 1 << 20
OURS = (who.DEFAULT, who.PLAIN, who.MGLP, who.CONTOUR)


class Results:
    """Every figure, by contender."""

    def __init__(self, data, scratch):
        photos = sorted((data / "photos").glob("*.jpg"))
        small = sorted((data / "bsds500/data/images/val").glob("*.jpg"))[::4]
        self.typical = next(index for index, path in enumerate(photos) if "boat" in path.name)
        typical = Image.open(photos[self.typical])
        self.pixels = typical.width * typical.height
        np.save(scratch / "typical.npy", typical)
        self.photos, self.small, self.memory, self.quality = {}, {}, {}, {}
        for name in who.CONTENDERS:
            print(f"measuring {name}", flush=True)
            # scikit-image would need 8 GB for the largest photo.
            own = [photos[self.typical]] if name == who.SKIMAGE else photos
            self.photos[name] = np.array(in_own_process(trials.speed, name, own))
            self.small[name] = np.array(in_own_process(trials.speed, name, small, 5))
            self.memory[name] = in_own_process(trials.memory, name, scratch / "typical.npy")
            self.quality[name] = in_own_process(trials.quality, name, data / "bsds500")
        self.enlarged = in_own_process(trials.quality, who.DEFAULT, data / "bsds500", 5)[0]
        self.file_ratios = in_own_process(trials.file_against_decode, photos)
        huge = scratch / "huge.bmp"
        typical.resize((8000, 6000), Image.Resampling.BICUBIC).save(huge)
        self.huge = in_own_process(trials.speed, who.DEFAULT, [huge])[0]
        self.detail = in_own_process(trials.detail, data)
        self.best_f = in_own_process(trials.best_boundary_f, data / "bsds500")

    def typical_seconds(self, name):
        return self.photos[name][0 if name == who.SKIMAGE else self.typical]


def print_peers(results):
    print(
        "\n| | 481×321 | 4.9 MP | Added | Process | Covering | PRI | VI | F |\n" + "|---" * 9 + "|"
    )
    for name in who.CONTENDERS:
        times = np.median(results.small[name]), results.typical_seconds(name)
        cells = [f"{1000 * time:,.{1 if time < 0.1 else 0}f} ms" for time in times]
        cells += [f"{size / MIB:,.0f} MiB" for size in results.memory[name]]
        cells += [f"{score:.3f}" for score in results.quality[name]]
        print(f"| {name} | {' | '.join(cells)} |")


def targets(results):
    """(what, measured, comparison, target) for each target."""
    photos, small = results.photos, results.small
    for ours, peer, times, target in [
        (who.DEFAULT, who.OPENCV, photos, 250),
        (who.PLAIN, who.OPENCV, photos, 200),
        (who.PLAIN, who.OPENCV, small, 10),
        (who.DEFAULT, who.SHORTCUT, photos, 8),
        (who.DEFAULT, who.SLIC, photos, 8),
        (who.DEFAULT, who.TINY_SHORTCUT, photos, 1),
        (who.DEFAULT, who.OPENCV, small, 7),
        (who.CONTOUR, who.OPENCV, photos, 120),
        (who.CONTOUR, who.OPENCV, small, 6),
        (who.MGLP, who.OPENCV, photos, 100),
    ]:
        if peer in times:
            what = f"{ours}: times faster than {peer}, {'photos' if times is photos else '481×321'}"
            yield what, np.median(times[peer] / times[ours]), "≥", target
    yield "JPEG to labels over Pillow's decode, photos", np.median(results.file_ratios), "≤", 1.4
    per_pixel = results.huge / 48e6 / (results.typical_seconds(who.DEFAULT) / results.pixels)
    yield "Time a pixel at 48 MP over that at 4.9 MP", per_pixel, "≤", 1
    allowed = round(2.5 * results.pixels / MIB + 8, 1)
    yield "MiB added at 4.9 MP", results.memory[who.DEFAULT][0] / MIB, "≤", allowed
    covering, pri, vi, _ = results.quality[who.DEFAULT]
    yield "Covering", covering, "≥", 0.62
    yield "PRI", pri, "≥", 0.81
    yield "VI", vi, "≤", 1.55
    yield "Covering of MGLP", results.quality[who.MGLP][0], "≥", 0.54
    yield "Covering of contour", results.quality[who.CONTOUR][0], "≥", 0.64
    yield "Boundary F of contour at its best cut", results.best_f, "≥", 0.75
    found, wire, scales, coverings = results.detail
    for (profile, fraction), share in zip(small_things.CASES, found, strict=True):
        yield f"Shapes found at 1/{fraction} of the width on {profile}", share, "≥", 0.95
    yield "IoU of a wire of 1/400 of the width on pi-5, at worst", wire, "≥", small_things.LEAST_IOU
    listed = ", ".join(f"{name} {scale:.3f}" for name, scale in scales.items())
    yield f"Different λ for 12 MP ({listed})", len(set(scales.values())), "≥", len(scales)
    yield "Covering of glass's segments by pi-5's, worst photo", min(coverings), "≥", 0.85
    yield "Change in Covering when enlarged 5×", abs(results.enlarged - covering), "≤", 0.015


def plot(results, path):
    from matplotlib.figure import Figure

    figure = Figure((7, 3.6), 100, layout="constrained")
    axes = figure.subplots()
    for name in who.CONTENDERS:
        if name != who.SLIC:  # superpixels aren't meant to cover objects
            point = 1000 * results.typical_seconds(name), results.quality[name][0]
            axes.scatter(*point, color="tab:red" if name in OURS else "tab:gray")
            offset = -13 if name in (who.DEFAULT, who.PLAIN, who.OPENCV) else 6
            axes.annotate(name, point, (0, offset), textcoords="offset points", ha="center")
    axes.set(xscale="log", xlabel="milliseconds for a 4.9-megapixel photo")
    axes.set(ylabel="Covering on BSDS500 val")
    axes.margins(0.12)
    axes.grid(alpha=0.3)
    figure.savefig(path)


def report(options):
    with tempfile.TemporaryDirectory() as scratch:
        results = Results(options.data, Path(scratch))
    print_peers(results)
    print("\n| What | Measured | Target | Met |\n|---|---|---|---|")
    for what, measured, comparison, target in targets(results):
        met = measured >= target if comparison == "≥" else measured <= target
        print(f"| {what} | {measured:.3g} | {comparison} {target} | {'yes' if met else 'no'} |")
    print("\nJPEG over decode, each photo:", *(f"{ratio:.2f}" for ratio in results.file_ratios))
    if options.plot:
        plot(results, options.plot)
