"""A picture of a selection and its prompts."""

import numpy as np
from PIL import Image
lazy from PIL import ImageDraw

from edgeseg.native.arrays import Array
from edgeseg.output import pictures
from edgeseg.selection.prompts import Prompts
from edgeseg.source.pixels import Pixels

_INSIDE, _OUTSIDE, _BOX = (0, 200, 70), (235, 40, 40), (60, 150, 255)
_DOTS_ALONG = 160  # a tap's radius is the longer side over this


def selection_overlay(
    mask: Array, pixels: Pixels, prompts: Prompts, colour: pictures.Colour, thickness: int | None
) -> Image.Image:
    """At the size of `mask`."""
    image = pictures.overlay(mask.view(np.uint8), pixels, colour, thickness, dims_0=True)
    draw, zoom = ImageDraw.Draw(image), mask.shape[1] / pixels.shape[1]
    radius = max(2, max(mask.shape) / _DOTS_ALONG)
    if prompts.box:
        draw.rectangle([side * zoom for side in prompts.box], None, _BOX, round(radius / 3))
    for taps, fill in ((prompts.inside, _INSIDE), (prompts.outside, _OUTSIDE)):
        for centre in ((taps + 0.5) * zoom).tolist():
            draw.circle(centre, radius, fill, "white", round(radius / 4))
    return image
