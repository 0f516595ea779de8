"""Select one object by taps, a box or a rough mask, and cut it out.

Places are X,Y in the upright photo, from its top left corner. In a video they are in the first
frame, and the object is followed: -o is then a folder for its masks and frames.jsonl.

Examples:
  edgeseg select photo.jpg --point 410,300 -o cutout.png
  edgeseg select photo.jpg --box 80,60,720,540 --exclude 150,500 -o cutout.png --crop
  edgeseg select photo.jpg --point 410,300 --background blur -o portrait.jpg --mask mask.png
  edgeseg select clip.mp4 --point 410,300 -o masks/ --overlay overlay.mp4
"""

import argparse
import functools
import json
from pathlib import Path
from typing import Any

import numpy as np

import edgeseg
from edgeseg.cli.options import add_budget_options, numbers
from edgeseg.errors import OptionError
from edgeseg.native.arrays import Array
from edgeseg.output import masks
from edgeseg.planning.units import format_seconds
from edgeseg.source.video import is_video
lazy from edgeseg.cli.clips import Done, Outputs, work_through

_OVERLAY_SIDE = 2000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("image", help="a photo or a video")
    add = parser.add_argument_group("prompts").add_argument
    add(
        "--point", action="append", default=[], metavar="X,Y", help="on the object; may be repeated"
    )
    add("--exclude", action="append", default=[], metavar="X,Y", help="not on it; may be repeated")
    add("--box", metavar="L,T,R,B", help="round the object")
    add("--guess", metavar="FILE", help="a rough mask of it")
    add = parser.add_argument_group("output").add_argument
    add(
        "--output", "-o", metavar="FILE", help="the cut-out: .png or .webp, or .jpg on a background"
    )
    add("--crop", action="store_true", help="keep only the box round the object")
    add("--background", metavar="COLOUR", help="a name, #rrggbb, or blur")
    add("--mask", metavar="FILE", help="the mask, as a .png of 0 and 255, or a .npy")
    add("--alpha", metavar="FILE", help="the same with soft edges")
    add("--overlay", metavar="FILE", help="the photo with the selection drawn in")
    add("--json", action="store_true", help="print one line of JSON for each picture or frame")
    add("--force", action="store_true", help="replace an earlier run's frames")
    add_budget_options(parser)


def main(args: argparse.Namespace) -> int:
    if is_video(args.image):
        return _follow(args)
    _check_outputs(args)
    chosen = _select(args.image, args)
    if args.output:
        chosen.save_cutout(args.output, crop=args.crop, background=args.background)
    if args.mask:
        masks.write_mask(args.mask, chosen.mask)
    if args.alpha:
        masks.write_mask(args.alpha, chosen.alpha())
    if args.overlay:
        masks.write_picture(args.overlay, chosen.overlay(max_side=_OVERLAY_SIDE))
    box, took = ",".join(map(str, chosen.box or ())), format_seconds(sum(chosen.timings.values()))
    summary = f"selected {f'the box {box}' if box else 'nothing'} in {took}"
    print(json.dumps({"input": args.image} | _fields(chosen)) if args.json else summary)
    return 0


def _select(image: str | Array, args: argparse.Namespace) -> edgeseg.Selection:
    return edgeseg.select(
        image,
        args.profile,
        points=[numbers(each, "--point", "X,Y") for each in args.point],
        exclude=[numbers(each, "--exclude", "X,Y") for each in args.exclude],
        box=args.box and numbers(args.box, "--box", "L,T,R,B"),
        guess=args.guess,
        max_memory=args.max_memory,
    )


def _fields(chosen: edgeseg.Selection) -> dict[str, Any]:
    area = int(np.count_nonzero(chosen.mask))
    return {"lost": chosen.lost, "box": chosen.box, "area": area, "timings": chosen.timings}


def _follow(args: argparse.Namespace) -> int:
    folder = Path(args.output or f"{Path(args.image).name}.masks")
    if (
        args.crop
        or args.background
        or args.mask
        or args.alpha
        or folder.suffix.lower() in masks.PICTURES
    ):
        raise OptionError(
            "a video gives a mask for each frame: pass only a folder to -o, and --overlay."
        )
    chosen: edgeseg.Selection | None = None

    def work(frame: Array) -> Done:
        nonlocal chosen
        chosen = chosen.follow(frame) if chosen else _select(frame, args)
        save = functools.partial(masks.write_mask, mask=chosen.mask)
        return Done(_fields(chosen), save, chosen.overlay)

    outputs = Outputs(folder, ".png", args.overlay and Path(args.overlay))
    return work_through(args.image, work, outputs, args)


def _check_outputs(args: argparse.Namespace) -> None:
    """None may replace an input, or another of them."""
    cutouts = masks.PICTURES if args.background else masks.CLEAR_PICTURES
    outputs = args.output, args.mask, args.alpha, args.overlay
    if not (any(outputs) or args.json):
        raise OptionError("there is nothing to write: pass -o, --mask, --alpha or --overlay.")
    taken = [args.image, args.guess]
    for path, kinds in zip(
        outputs, (cutouts, masks.MASKS, masks.MASKS, masks.PICTURES), strict=True
    ):
        if path:
            masks.check_target(path, kinds, *taken)
            taken.append(path)
