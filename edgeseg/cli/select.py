"""Select one object by taps, a box or a rough mask, and cut it out.

Places are X,Y in the upright photo, from its top left corner.

Examples:
  edgeseg select photo.jpg --point 410,300 -o cutout.png
  edgeseg select photo.jpg --box 80,60,720,540 --exclude 150,500 -o cutout.png --crop
  edgeseg select photo.jpg --point 410,300 --background blur -o portrait.jpg --mask mask.png
"""

import argparse

import edgeseg
from edgeseg.cli.options import add_budget_options, numbers
from edgeseg.errors import OptionError
from edgeseg.output import masks
from edgeseg.planning.units import format_seconds

_OVERLAY_SIDE = 2000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("image")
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
    add_budget_options(parser)


def main(args: argparse.Namespace) -> int:
    _check_outputs(args)
    chosen = edgeseg.select(
        args.image,
        args.profile,
        points=[numbers(each, "--point", "X,Y") for each in args.point],
        exclude=[numbers(each, "--exclude", "X,Y") for each in args.exclude],
        box=args.box and numbers(args.box, "--box", "L,T,R,B"),
        guess=args.guess,
        max_memory=args.max_memory,
    )
    if args.output:
        chosen.save_cutout(args.output, crop=args.crop, background=args.background)
    if args.mask:
        masks.write_mask(args.mask, chosen.mask)
    if args.alpha:
        masks.write_mask(args.alpha, chosen.alpha())
    if args.overlay:
        masks.write_picture(args.overlay, chosen.overlay(max_side=_OVERLAY_SIDE))
    box = ",".join(map(str, chosen.box or ())) or "none"
    print(f"selected box {box} in {format_seconds(sum(chosen.timings.values()))}")
    return 0


def _check_outputs(args: argparse.Namespace) -> None:
    """None may replace an input, or another of them."""
    cutouts = masks.PICTURES if args.background else masks.CLEAR_PICTURES
    outputs = args.output, args.mask, args.alpha, args.overlay
    if not any(outputs):
        raise OptionError("there is nothing to write: pass -o, --mask, --alpha or --overlay.")
    taken = [args.image, args.guess]
    for path, kinds in zip(
        outputs, (cutouts, masks.MASKS, masks.MASKS, masks.PICTURES), strict=True
    ):
        if path:
            masks.check_target(path, kinds, *taken)
            taken.append(path)
