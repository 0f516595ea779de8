"""How many small things are found: plain shapes pasted on calm parts of photos, and wires.

python -m tools.small_things [--data ../shared/data] [--method NAME] [--no-weights] [--seed N]
"""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageOps

import edgeseg
from edgeseg.structures.colour import to_lab

CASES = (("glass", 40), ("glass", 80), ("pi-5", 200))  # a shape is 1/this of the picture's width
LEAST_CONTRAST, MOST_DEVIATION, LEAST_IOU = 45, 10, 0.7
SHAPES_A_PHOTO = 30


def photos(data):
    for path in sorted((data / "photos").glob("*.jpg")):
        yield np.array(ImageOps.exif_transpose(Image.open(path)))


def pasted(photo, fraction, random):
    """The photo with discs and squares on it, and each one's window and mask.

    A shape's surroundings are a window of three times its width. Half of the shapes are greys, and
    half are within 10 of the least contrast.
    """
    (height, width, _), picture, shapes = photo.shape, photo.copy(), []
    side, taken = round(width / fraction), np.empty((0, 2))
    y, x = np.ogrid[: 3 * side, : 3 * side]
    y, x = abs(y + 0.5 - 1.5 * side), abs(x + 0.5 - 1.5 * side)
    for _ in range(40 * SHAPES_A_PHOTO):
        top, left = corner = random.integers([height - 3 * side, width - 3 * side])
        window = np.s_[top : top + 3 * side, left : left + 3 * side]
        lab = to_lab(photo[window]).reshape(3, -1)
        is_free = (abs(taken - corner).max(axis=1) > 3 * side).all()
        if len(shapes) < SHAPES_A_PHOTO and is_free and lab.var(axis=1).sum() < MOST_DEVIATION**2:
            colours = np.ones(3, np.uint8) * random.integers(
                0, 256, (500, random.choice([1, 3])), np.uint8
            )
            contrast = np.linalg.norm(to_lab(colours[None])[:, 0].T - lab.mean(axis=1), axis=1)
            most = random.choice([LEAST_CONTRAST + 10, np.inf])
            if len(usable := colours[(contrast >= LEAST_CONTRAST) & (contrast < most)]):
                mask = (np.hypot(y, x) if len(shapes) % 2 else np.maximum(y, x)) < side / 2
                picture[window][mask] = usable[0]
                shapes.append((window, mask))
                taken = np.vstack([taken, corner])
    return picture, shapes


def best_iou(labels, window, mask):
    """Of the segment that covers most of a shape."""
    shared = np.bincount(labels[window][mask])
    area = np.count_nonzero(labels == shared.argmax())
    return shared.max() / (area + mask.sum() - shared.max())


def share_found(data, profile, fraction, seed=0, **options):
    """The share of the pasted shapes that get a segment, and how many there were."""
    random, found = np.random.default_rng(seed), []
    for photo in photos(data):
        picture, shapes = pasted(photo, fraction, random)
        labels = edgeseg.run(picture, profile, **options).labels
        found += [best_iou(labels, *shape) > LEAST_IOU for shape in shapes]
    return np.mean(found), len(found)


def wire_iou(data, **options):
    """The worst IoU on `pi-5` of sagging wires, 1/400 of the width, across real skies."""
    worst = 1.0
    for name, ends in (("05.0mp_church", (0.03, 0.09)), ("24.0mp_petals", (0.25, 0.05))):
        photo = ImageOps.exif_transpose(Image.open(data / "photos" / f"{name}.jpg"))
        along = np.linspace(0, 1, 200)
        ys = np.interp(along, (0, 1), ends) + 0.1 * along * (1 - along)
        wire, line = Image.new("1", photo.size), np.column_stack([along, ys]) * photo.size
        ImageDraw.Draw(wire).line(line.ravel().tolist(), 1, round(photo.width / 400), "curve")
        photo.paste((25, 25, 28), mask=wire)
        labels = edgeseg.run(np.array(photo), "pi-5", **options).labels
        worst = min(worst, best_iou(labels, ..., np.asarray(wire)))
    return worst


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--method")
    parser.add_argument("--no-weights", dest="weights", action="store_false")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    options = {"method": args.method, "weights": args.weights}
    for profile, fraction in CASES:
        share, count = share_found(args.data, profile, fraction, args.seed, **options)
        print(f"1/{fraction} of the width on {profile}: {share:.1%} of {count} shapes")
    print(f"wires on pi-5: IoU {wire_iou(args.data, **options):.2f} at worst")


if __name__ == "__main__":
    main()
