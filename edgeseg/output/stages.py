"""One picture that shows how a result came about."""

import numpy as np
from PIL import Image, ImageDraw

from edgeseg.native.arrays import Array
from edgeseg.output import pictures
from edgeseg.pipeline import CoarseWork
from edgeseg.planning.plan import Plan

_GAP, _CAPTION = 8, 28  # pixels
_BAND_CELLS = {"cascade": 2, "paper": 4, "nearest": 0}  # a band's whole width, in coarse cells
_BAND_COLOUR = (0, 230, 255)


def stages_picture(labels: Array, work: CoarseWork, plan: Plan, max_side: int) -> Image.Image:
    """The coarse map, the bands around its boundaries and the result, side by side."""
    pixels = work.source.open(plan.decode_shrink).pixels
    result = pictures.reduced(labels, max_side)
    height, width = result.shape
    coarse = work.hierarchy.cut(work.segments).labels.astype(np.uint32)
    enlarged = pictures.resized(coarse, (height, width)) * (result > 0)
    band = round(_BAND_CELLS[plan.refine] * width / coarse.shape[1])
    banded = enlarged if _BAND_CELLS[plan.refine] else np.zeros_like(enlarged)
    panels = {
        "coarse map, {1}x{0}".format(*coarse.shape): pictures.painted(
            enlarged, pictures.distinct_palette(coarse)
        ),
        "uncertain bands": pictures.overlay(banded, pixels, _BAND_COLOUR, max(band, 1)),
        "result, {1}x{0}".format(*labels.shape): pictures.overlay(
            result, pixels, pictures.YELLOW, None
        ),
    }
    sheet = Image.new("RGB", (3 * width + 2 * _GAP, height + _CAPTION), "white")
    for index, (caption, panel) in enumerate(panels.items()):
        left = index * (width + _GAP)
        sheet.paste(panel, (left, _CAPTION))
        ImageDraw.Draw(sheet).text((left + 4, 4), caption, "black", font_size=16)
    return sheet
