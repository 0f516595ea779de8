"""One picture that shows how a result came about."""

import numpy as np
from PIL import Image, ImageDraw

from edgeseg.native.arrays import Array
from edgeseg.output import pictures
from edgeseg.output.cuts import Cut
from edgeseg.output.defaults import YELLOW
from edgeseg.refinement.nearest import resized

_GAP, _CAPTION = 8, 28  # pixels
_BAND_COLOUR = (0, 230, 255)


def stages_picture(labels: Array, work: Cut, max_side: int) -> Image.Image:
    """The coarse map, the cells that refinement first finds uncertain, and the result."""
    prepared, recipe, segments = work
    pixels, box = prepared.picture(recipe.decoding.shrink, keep=False).pixels, recipe.header.box
    result = np.ascontiguousarray(pictures.reduced(labels[box or ...], max_side))
    height, width = result.shape
    pixels = pixels.cropped(box) if box else pixels
    coarse = prepared.layers.cut(
        segments, recipe.refiner(1), bool(recipe.options.n_segments)
    ).labels.astype(np.uint32)
    enlarged = resized(coarse, (height, width)) * (result > 0)
    uncertain = resized(recipe.refiner(1).uncertain(coarse, pixels.shape), (height, width))
    banded = pictures.overlay(np.zeros_like(result), pixels, _BAND_COLOUR, 1)
    banded.paste(_BAND_COLOUR, mask=Image.fromarray(uncertain & (result > 0)))
    panels = {
        "coarse map, {1}x{0}".format(*coarse.shape): pictures.painted(
            enlarged, pictures.distinct_palette(coarse)
        ),
        "uncertain bands": banded,
        "result, {1}x{0}".format(*pixels.shape): pictures.overlay(result, pixels, YELLOW, None),
    }
    sheet = Image.new("RGB", (3 * width + 2 * _GAP, height + _CAPTION), "white")
    for index, (caption, panel) in enumerate(panels.items()):
        left = index * (width + _GAP)
        sheet.paste(panel, (left, _CAPTION))
        ImageDraw.Draw(sheet).text((left + 4, 4), caption, "black", font_size=16)
    return sheet
