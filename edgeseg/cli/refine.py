"""Bring a rough mask or a label map to a photo's size, with outlines on the photo's edges.

The mask is a picture, or a .npy file of labels, probabilities, logits or class scores.

Examples:
  edgeseg refine photo.jpg mask.png -o out.png
  edgeseg refine photo.jpg logits.npy --letterbox --matte -o alpha.png --max-memory 64MB
"""

import argparse

import edgeseg
from edgeseg.cli.options import add_budget_options, numbers
from edgeseg.errors import OptionError
from edgeseg.output.masks import MASKS, check_target, write_mask
from edgeseg.refinement.labelling import REFINERS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("image")
    add("mask")
    add("--output", "-o", required=True, metavar="FILE", help="a .png or .npy")
    add("--matte", action="store_true", help="write a soft alpha, for hair, fur and blur")
    add(
        "--letterbox",
        nargs="?",
        const="centre",
        metavar="WHERE",
        help="the mask is padded round the photo: centre (default), top-left or L,T,R,B",
    )
    add("--mode", default="learned", help=f"{', '.join(REFINERS)} (default: learned)")
    add_budget_options(parser)


def main(args: argparse.Namespace) -> int:
    check_target(args.output, MASKS, args.image, args.mask)
    if args.matte and args.mode != "learned":
        raise OptionError("a matte is always learned: leave out --mode.")
    letterbox = args.letterbox or False
    if "," in (args.letterbox or ""):
        letterbox = numbers(args.letterbox, "--letterbox", "L,T,R,B")
    given, options = (args.image, args.mask, args.profile), {"max_memory": args.max_memory}
    if args.matte:
        result = edgeseg.matte(*given, letterbox=letterbox, **options)
    else:
        result = edgeseg.refine(*given, letterbox=letterbox, mode=args.mode, **options)
    write_mask(args.output, result, like=None if args.matte else args.mask)
    return 0
