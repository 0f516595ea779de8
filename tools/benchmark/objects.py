"""How well and how fast `edgeseg.select` finds an object, beside GrabCut and SAM 2.1 tiny.

Each tap goes to the deepest point of the largest error, and a box is the truth's own.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

import edgeseg
from edgeseg.native.arrays import Array
from tools.benchmark.outlines import read_outlines

SETS, MOST_TAPS, GOOD = ("davis", "coco", "ecssd"), 20, 0.85
PEER_STEP = 4  # the slow peers get every fourth picture, and so does edgeseg beside them
Tap = tuple[int, int, bool]


class Ours:
    name = "edgeseg"

    def boxed(self, photo: Array, box: tuple[int, ...]) -> Array:
        return edgeseg.select(photo, "glass", box=box).mask

    def tapped(self, photo: Array, taps: list[Tap]) -> Array:
        *point, is_inside = taps[-1]
        if len(taps) == 1:
            self.chosen = edgeseg.select(photo, "glass", points=[point])
        else:
            self.chosen = (self.chosen.add if is_inside else self.chosen.remove)(*point)
        return self.chosen.mask


class GrabCut:
    """Five rounds, on at most 0.4 megapixels. It takes no taps."""

    name, tapped = "GrabCut", None

    def boxed(self, photo: Array, box: tuple[int, ...]) -> Array:
        zoom = min(1, (4e5 / photo[..., 0].size) ** 0.5)
        small = cv2.resize(photo, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        left, top, right, bottom = (round(side * zoom) for side in box)
        marks = np.zeros(small.shape[:2], np.uint8)
        marks[max(top, 1) : bottom + 1, max(left, 1) : right + 1] = cv2.GC_PR_FGD
        cv2.grabCut(small, marks, None, None, None, 5, cv2.GC_INIT_WITH_MASK)
        return cv2.resize(np.float32(marks & 1), photo.shape[1::-1]) > 0.5


class Sam:
    """It needs torch, torchvision and transformers, and downloads its weights."""

    name, model_name = "SAM 2.1 tiny", "facebook/sam2.1-hiera-tiny"

    def __init__(self) -> None:
        from transformers import Sam2Model

        self.model, self.photo = Sam2Model.from_pretrained(self.model_name).eval(), None
        self.model.requires_grad_(False)

    def boxed(self, photo: Array, box: tuple[int, ...]) -> Array:
        return self._answer(photo, False, input_boxes=self._placed(photo, box).view(1, 1, 4))

    def tapped(self, photo: Array, taps: list[Tap]) -> Array:
        points = self._placed(photo, [tap[:2] for tap in taps]).view(1, 1, -1, 2)
        labels = points.new_tensor([[[tap[2] for tap in taps]]]).int()
        return self._answer(photo, len(taps) == 1, input_points=points, input_labels=labels)

    def _placed(self, photo: Array, points: object) -> object:
        import torch

        return torch.tensor(np.reshape(points, (-1, 2)) * 1024 / photo.shape[1::-1]).float()

    def _answer(self, photo: Array, is_ambiguous: bool, **prompts: object) -> Array:
        import torch

        if photo is not self.photo:
            square = np.asarray(Image.fromarray(photo).resize((1024, 1024), Image.BILINEAR)) / 255
            square = torch.tensor((square - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)).float()
            self.photo = photo
            self.embeddings = self.model.get_image_embeddings(square.permute(2, 0, 1)[None])
        found = self.model(
            image_embeddings=self.embeddings, multimask_output=is_ambiguous, **prompts
        )
        logits = found.pred_masks[0, 0, found.iou_scores.argmax()].numpy()
        return cv2.resize(logits, photo.shape[1::-1]) > 0


def read_objects(data: Path, name: str) -> Iterator[tuple[Array, Array]]:
    for path in sorted((data / "objects" / name).glob("*.jpg")):
        mask = np.asarray(Image.open(path.with_suffix(".mask.png")).convert("L"))
        yield np.asarray(Image.open(path).convert("RGB")), mask > 127 * (name == "ecssd")


def iou(found: Array, truth: Array) -> float:
    return np.count_nonzero(found & truth) / max(np.count_nonzero(found | truth), 1)


def box_of(truth: Array) -> tuple[int, ...]:
    left, top, width, height = cv2.boundingRect(truth.view(np.uint8))
    return left, top, left + width, top + height


def next_tap(found: Array, truth: Array) -> Tap:
    errors = (np.pad(each, 1).view(np.uint8) for each in (found & ~truth, truth & ~found))
    depths = np.stack([cv2.distanceTransform(each, cv2.DIST_L2, 3)[1:-1, 1:-1] for each in errors])
    is_inside, y, x = np.unravel_index(depths.argmax(), depths.shape)
    return int(x), int(y), bool(is_inside)


def scores(contender: Ours, photo: Array, truth: Array) -> list[float]:
    """IoU after one tap and three, IoU from a box, and the taps to reach `GOOD`."""
    boxed = iou(contender.boxed(photo, box_of(truth)), truth)
    if not contender.tapped:
        return [np.nan, np.nan, boxed, np.nan]
    found, taps, ious = np.zeros_like(truth), [], []
    while len(taps) < MOST_TAPS and (len(taps) < 3 or max(ious) < GOOD):
        taps.append(next_tap(found, truth))
        ious.append(iou(found := contender.tapped(photo, taps), truth))
    return [
        ious[0],
        ious[2],
        boxed,
        next((n for n, v in enumerate(ious, 1) if v >= GOOD), len(taps)),
    ]


def print_quality(data: Path, contenders: dict[Ours, int]) -> None:
    """Each contender gets every so-manyth picture."""
    print("\n| | Pictures | 1 tap | 3 taps | Box | Taps to .85 | Box, cars |\n" + "|---" * 7 + "|")
    cars = list(read_outlines(data))[:-1]
    for contender, step in contenders.items():
        sets = [list(read_objects(data, name))[::step] for name in SETS]
        means = [np.mean([scores(contender, *each) for each in own], axis=0) for own in sets]
        car = np.mean([iou(contender.boxed(photo, box_of(t)), t) for photo, t in cars[::step]])
        rows = [(contender.name, sum(map(len, sets)), [*np.mean(means, axis=0), car])]
        if step == 1:
            rows += zip((f"  on {name}" for name in SETS), map(len, sets), means, strict=True)
        for name, count, values in rows:
            cells = " | ".join(f"{value:.3f}".replace("nan", "") for value in values)
            print(f"| {name} | {count} | {cells} |", flush=True)


def milliseconds(call: Callable[[], object], repeats: int = 9) -> float:
    stamps = [(call(), time.perf_counter())[1] for _ in range(repeats + 1)]
    return 1e3 * float(np.median(np.diff(stamps)))


# Two taps on each photo's subject, as shares of its upright width and height.
SUBJECTS = {
    "12.2mp_dog_hat": ((0.5, 0.42), (0.5, 0.88)),
    "12.2mp_red_car": ((0.6, 0.86), (0.25, 0.45)),
    "12.7mp_fruit": ((0.5, 0.56), (0.66, 0.4)),
}


def print_speed(data: Path, sam: Sam | None) -> None:
    print("| 12 MP, ms | run | One tap | A further tap | A box | SAM |\n" + "|---" * 6 + "|")
    for name, shares in SUBJECTS.items():
        photo = np.asarray(ImageOps.exif_transpose(Image.open(data / "photos" / f"{name}.jpg")))
        first, second = (np.multiply(each, photo.shape[1::-1]) for each in shares)
        chosen = edgeseg.select(photo, "glass", points=[first])
        run, *ours = (
            milliseconds(call)
            for call in (
                lambda: edgeseg.run(photo, "glass"),  # noqa: B023
                lambda: edgeseg.select(photo, "glass", points=[first]),  # noqa: B023
                lambda: chosen.add(*second),  # noqa: B023
                lambda: edgeseg.select(photo, "glass", box=chosen.box),  # noqa: B023
            )
        )
        cells = " | ".join(f"{each:.1f} ({each / run:.2f}× run)" for each in ours)
        slow = sam and milliseconds(lambda: sam.tapped(photo[...], [(*first, True)]), 1)  # noqa: B023
        print(
            f"| {name} | {run:.1f} | {cells} | "
            + (f"{slow:.0f} ({slow / ours[0]:.0f}×) |" if slow else "|")
        )


def report(options: argparse.Namespace) -> None:
    sam = Sam() if find_spec("transformers") and not options.quick else None
    beside = [] if options.quick else filter(None, (Ours(), GrabCut(), sam))
    print_speed(options.data, sam)
    print_quality(options.data, {Ours(): 1} | dict.fromkeys(beside, PEER_STEP))
