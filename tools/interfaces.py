"""Milliseconds through every interface, from 320×240 to 48 megapixels, warm, with "glass".

python -m tools.interfaces [PHOTO] [--sizes 320x240 2560x1920]
"""

import argparse
import functools
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

import edgeseg
from tools.benchmark.trials import seconds

SIZES = ["320x240", "1920x1080", "4032x3024", "8000x6000"]


def calls(photo, folder):
    """Each thing that a user can ask of one picture."""

    def run(image, **options):
        return lambda: edgeseg.run(image, "glass", **options)

    rgb, jpeg = np.array(photo), folder / "photo.jpg"
    photo.save(jpeg, quality=90)
    y, x = np.ogrid[-1 : 1 : photo.height * 1j, -1 : 1 : photo.width * 1j]
    yield "array", run(rgb)
    yield "noise", run(np.random.default_rng(0).integers(0, 256, rgb.shape, np.uint8))
    yield "flat", run(np.full_like(rgb, 128))
    yield "grey", run(rgb[..., 1].copy())
    yield "RGBA array", run(np.array(photo.convert("RGBA")))
    yield "every second pixel", run(rgb.repeat(2, axis=1)[:, ::2])
    yield "uint16", run(rgb * np.uint16(257))
    yield "float32", run(rgb / np.float32(255))
    yield "with a mask", run(rgb, mask=x * x + y * y < 0.9)
    yield "PIL image", run(photo)
    yield "JPEG file", run(jpeg)
    yield "Pillow's decode alone", lambda: Image.open(jpeg).load()
    yield "no weights", run(rgb, weights=False)
    yield "min_size", run(rgb, min_size=400)
    yield "on pi-5", lambda: edgeseg.run(rgb, "pi-5")
    yield "mglp", run(rgb, method="mglp")
    yield "contour", run(rgb, method="contour")
    yield "1,000 segments", run(rgb, n_segments=1000)
    stream = edgeseg.Stream("glass")
    yield "Stream", lambda: stream.run(rgb)
    result = run(rgb)()
    coarse = result.labels[::8, ::8].copy()
    yield "refine all labels from 1/8", lambda: edgeseg.refine(rgb, coarse)
    disc = (x * x + y * y < 0.5)[::8, ::8].copy()
    yield "refine one object", lambda: edgeseg.refine(rgb, disc)
    yield "the same from full size", functools.partial(edgeseg.refine, rgb, x * x + y * y < 0.5)
    yield "matte", lambda: edgeseg.matte(rgb, disc)
    yield "1,000 superpixels", lambda: edgeseg.superpixels(rgb, 1000, "glass")
    tap = [(0.6 * photo.width, 0.86 * photo.height)]
    yield "select", lambda: edgeseg.select(rgb, "glass", points=tap)
    chosen = edgeseg.select(rgb, "glass", points=tap)
    yield "a further tap", lambda: chosen.add(0.25 * photo.width, 0.45 * photo.height)
    yield "follow", lambda: chosen.follow(rgb)
    yield "cutout", chosen.cutout
    yield "save_cutout as PNG", lambda: chosen.save_cutout(folder / "cutout.png")
    yield "cut", lambda: result.cut(30)
    for name in ("boundaries", "regions", "neighbours", "overlay", "mean_colour", "polygons"):
        yield name, getattr(result, name)
    yield "to_coco", result.to_coco
    yield "to_geojson", result.to_geojson
    yield "save as PNG", lambda: result.save(folder / "labels.png")
    yield "save as NPZ", lambda: result.save(folder / "labels.npz")
    yield "load from PNG", lambda: edgeseg.load(folder / "labels.png")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    default = Path("../shared/data/photos/12.2mp_red_car.jpg")
    parser.add_argument("photo", nargs="?", type=Path, default=default)
    parser.add_argument("--sizes", nargs="+", default=SIZES)
    args = parser.parse_args()
    table = {}
    with tempfile.TemporaryDirectory() as folder:
        for size in args.sizes:
            photo = Image.open(args.photo).convert("RGB").resize(tuple(map(int, size.split("x"))))
            for name, call in calls(photo, Path(folder)):
                call()
                table.setdefault(name, []).append(f"{1000 * seconds(call, 0.15, 9):.1f}")
    print(
        f"| | {' | '.join(args.sizes).replace('x', '×')} |\n" + "|---" * (len(args.sizes) + 1) + "|"
    )
    for name, cells in table.items():
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
