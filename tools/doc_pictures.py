"""Draws the manual's pictures, from openly licensed photos that come with scikit-image.

    python -m tools.doc_pictures [FOLDER]

It needs the `bench` extra.
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps
from skimage import data

import edgeseg
from tools.benchmark.outlines import RADII, guided, reduced

HEIGHT, CAPTION_HEIGHT, GAP = 400, 44, 8
CUP, CUP_BOX, RIM = (260, 190), (70, 12, 486, 396), (436, 130)
CLOSE_UP = (368, 20, 468, 153)  # the cup's rim and the spoon


def on_checks(cutout: Image.Image) -> Image.Image:
    """As an editor shows transparency."""
    checks = (np.indices(cutout.size[::-1]) // 16).sum(axis=0) % 2
    ground = Image.fromarray(np.uint8(255 - 35 * checks)).convert("RGBA")
    return Image.alpha_composite(ground, cutout)


def close_ups(photo: np.ndarray, mask: np.ndarray) -> dict[str, Image.Image]:
    """A mask is made 8 times smaller, and brought back in two ways."""
    rough = reduced(mask) > 0.5
    masks = {"guided filter": guided(RADII[0])(photo, rough) > 0.5}
    masks["edgeseg.refine"] = edgeseg.refine(photo, rough)
    return {
        caption: Image.fromarray(np.where(each[..., None], photo, (70, 200, 230)).astype(np.uint8))
        .crop(CLOSE_UP)
        .resize((3 * HEIGHT // 4, HEIGHT), Image.Resampling.NEAREST)
        for caption, each in masks.items()
    }


def sheets() -> dict[str, dict[str, Image.Image]]:
    """Each picture's panels, by their captions."""
    photo, coins = data.coffee(), data.coins()
    regions = edgeseg.run(photo, "glass")
    tapped = edgeseg.select(photo, "glass", points=[CUP])
    cutout = on_checks(tapped.cutout())
    ImageDraw.Draw(cutout).circle(CUP, 7, (0, 200, 70), "white", 2)
    boxed = edgeseg.select(photo, "glass", box=CUP_BOX)
    corrected = boxed.add(*RIM)
    tray = edgeseg.run(coins, "pi-5", min_size=200)
    return {
        "overview": {
            "regions": regions.overlay(regions.mean_colour(), colour="white", thickness=2),
            "a cut-out from one tap": cutout,
            **close_ups(photo, boxed.mask),
        },
        "product": {
            "a box": boxed.overlay(thickness=2),
            "one correction": corrected.overlay(thickness=2),
            "the cut-out": on_checks(corrected.cutout()),
        },
        "tray": {"photo": Image.fromarray(coins), f"{tray.n_segments} segments": tray.overlay()},
    }


def side_by_side(panels: dict[str, Image.Image]) -> Image.Image:
    fitted = [ImageOps.contain(panel, (4 * HEIGHT, HEIGHT)) for panel in panels.values()]
    width, left = sum(panel.width + GAP for panel in fitted) - GAP, 0
    sheet = Image.new("RGB", (width, HEIGHT + CAPTION_HEIGHT), "white")
    for caption, panel in zip(panels, fitted, strict=True):
        sheet.paste(panel, (left, 0))
        centre = left + panel.width // 2, HEIGHT + CAPTION_HEIGHT // 2
        ImageDraw.Draw(sheet).text(centre, caption, "black", ImageFont.load_default(28), "mm")
        left += panel.width + GAP
    return sheet


def main(folder: str = "docs/figures") -> None:
    for name, panels in sheets().items():
        side_by_side(panels).save(Path(folder, f"{name}.jpg"), quality=85)


if __name__ == "__main__":
    main(*sys.argv[1:])
