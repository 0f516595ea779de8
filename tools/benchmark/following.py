"""How well `follow` keeps to an object, and how well `Stream` keeps a moving thing's id.

python -m tools.following [--data ../shared/data] [--peer]
"""

import argparse
import itertools
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

import edgeseg
from edgeseg.native.arrays import Array
from tools.benchmark.objects import GrabCut, box_of, iou, milliseconds

SIZE, SIDE, FRAMES = (1920, 1080), 110, 30
TOMATO = 0.66, 0.4, 0.125  # its middle and radius, as shares of the fruit photo


def read_clip(folder: Path) -> tuple[list[Array], list[Array]]:
    paths = sorted(folder.glob("*.jpg"))
    masks = (Image.open(path.with_suffix(".mask.png")).convert("L") for path in paths)
    return [np.asarray(Image.open(path)) for path in paths], [np.asarray(m) > 0 for m in masks]


def followed(frames: list[Array], first: Array) -> Iterator[Array]:
    chosen = edgeseg.select(frames[0], "glass", guess=first)
    for frame in frames[1:]:
        yield (chosen := chosen.follow(frame)).mask


def csrt_and_grabcut(frames: list[Array], first: Array) -> Iterator[Array]:
    tracker = cv2.TrackerCSRT.create()
    tracker.init(frames[0], cv2.boundingRect(first.view(np.uint8)))
    for frame in frames[1:]:
        is_found, (left, top, width, height) = tracker.update(frame)
        box = max(left, 0), max(top, 0), left + width, top + height
        yield GrabCut().boxed(frame, box) if is_found else np.zeros_like(first)


def print_clips(data: Path, with_peer: bool) -> None:
    clips = {
        path.name: read_clip(path) for path in sorted((data / "videos").iterdir()) if path.is_dir()
    }
    print(
        f"| Mean IoU | {' | '.join(clips)} | All | ms a frame |\n" + "|---" * (len(clips) + 3) + "|"
    )
    contenders = {
        "follow": followed,
        "left still": lambda frames, first: [first] * (len(frames) - 1),
    }
    for name, contender in (
        contenders | ({"CSRT and GrabCut": csrt_and_grabcut} if with_peer else {})
    ).items():
        scores, seconds = [], []
        for frames, truths in clips.values():
            start, masks = time.perf_counter(), list(contender(frames, truths[0]))
            seconds.append((time.perf_counter() - start) / len(masks))
            scores.append(np.mean(list(map(iou, masks, truths[1:], strict=True))))
        cells = " | ".join(f"{each:.2f}" for each in (*scores, np.mean(scores)))
        print(f"| {name} | {cells} | {1e3 * np.median(seconds):.0f} |", flush=True)


def tomato(data: Path) -> tuple[Array, Array]:
    """A real one's colours, and a disc for its alpha."""
    fruit = ImageOps.exif_transpose(Image.open(data / "photos" / "12.7mp_fruit.jpg"))
    centre, radius = np.multiply(TOMATO[:2], fruit.size), TOMATO[2] * fruit.width
    rgb = fruit.resize((SIDE, SIDE), box=(*(centre - radius), *(centre + radius)))
    ys, xs = np.ogrid[:SIDE, :SIDE]
    return np.asarray(rgb), (SIDE / 2 - np.hypot(ys - SIDE / 2, xs - SIDE / 2)).clip(0, 1)[
        ..., None
    ]


def journey(
    photo: Path, thing: tuple[Array, Array], speed: int, pan: int
) -> Iterator[tuple[Array, tuple]]:
    """Frames with the thing on its way in some direction, and its (y, x) in each."""
    random, (rgb, alpha) = np.random.default_rng([speed, len(photo.name)]), thing
    upright = ImageOps.exif_transpose(Image.open(photo))
    scene = np.asarray(ImageOps.fit(upright, (SIZE[0] + pan * FRAMES, SIZE[1]), Image.BILINEAR))
    angle = random.uniform(0, 2 * np.pi)
    for index in range(FRAMES):
        way = speed * (index - FRAMES / 2) * np.array([np.sin(angle), np.cos(angle)])
        room = np.subtract(SIZE[::-1], SIDE + 2)  # it bounces off the frame's sides
        y, x = (abs((room / 2 + way + room) % (2 * room) - room) + SIDE // 2 + 1).astype(int)
        frame = scene[:, index * pan :][:, : SIZE[0]].copy()
        part = frame[y - SIDE // 2 :, x - SIDE // 2 :][:SIDE, :SIDE]
        part[:] = alpha * rgb + (1 - alpha) * part
        yield frame, (y, x)


def print_movers(data: Path) -> None:
    """A step counts if the thing is a segment of about its size, with the same id as before."""
    thing, photos = tomato(data), sorted((data / "photos").glob("*.jpg"))
    print("\n| Pixels a frame | Pan | Id kept | Is a segment |\n|---|---|---|---|")
    for speed, pan in itertools.product((16, 60), (0, 6)):
        kept, found = [], []
        for photo in photos:
            stream, ids = edgeseg.Stream("glass"), []
            for frame, place in journey(photo, thing, speed, pan):
                labels = stream.run(frame).labels
                area = np.count_nonzero(labels == labels[place]) / thing[1].sum()
                ids.append(labels[place] * (0.4 < area < 2))
            kept += [before == after != 0 for before, after in itertools.pairwise(ids)]
            found += ids
        print(
            f"| {speed} | {pan} | {np.mean(kept):.1%} | {np.mean(np.array(found) > 0):.1%} |",
            flush=True,
        )


def print_speed(data: Path) -> None:
    frames, truths = read_clip(data / "videos" / "dog")
    frames = [cv2.resize(frame, SIZE) for frame in frames[:2]]
    chosen = edgeseg.select(frames[0], "glass", box=box_of(cv2.resize(np.uint8(truths[0]), SIZE)))
    stream, run = edgeseg.Stream("glass"), milliseconds(lambda: edgeseg.run(frames[1], "glass"), 25)
    print(f"\nA 1080p frame: run {run:.1f} ms", end="")
    for name, call in (("Stream", stream.run), ("follow", chosen.follow)):
        print(f", {name} {milliseconds(lambda: call(frames[1]), 25) / run:.2f}×", end="")  # noqa: B023
    print()


def report(options: argparse.Namespace) -> None:
    print_clips(options.data, not options.quick)
    print_movers(options.data)
    print_speed(options.data)
