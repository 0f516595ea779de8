"""Draws the README's picture from a CC0 photo that comes with scikit-image.

python tools/readme_picture.py [docs/figures/side-by-side.jpg]
"""

import sys

from PIL import Image, ImageDraw, ImageFont
from skimage import data

import edgeseg

CAPTION_HEIGHT, GAP = 40, 8


def main(path="docs/figures/side-by-side.jpg"):
    photo = Image.fromarray(data.coffee())
    panels = {"photo": photo}
    for caption, method in (("default", None), ('method="contour"', "contour")):
        result = edgeseg.run(photo, "glass", method=method)
        panels[caption] = result.overlay(result.mean_colour(), colour="white", thickness=2)
    step = photo.width + GAP
    sheet = Image.new("RGB", (len(panels) * step - GAP, photo.height + CAPTION_HEIGHT), "white")
    for index, (caption, panel) in enumerate(panels.items()):
        sheet.paste(panel, (index * step, 0))
        centre = index * step + photo.width // 2, photo.height + CAPTION_HEIGHT // 2
        ImageDraw.Draw(sheet).text(centre, caption, "black", ImageFont.load_default(26), "mm")
    sheet.save(path, quality=85)


if __name__ == "__main__":
    main(*sys.argv[1:])
