"""The values of λ that are worth trying for one picture, from the most detail to the least."""

import math
from typing import NamedTuple

from edgeseg.planning.options import Options
from edgeseg.planning.recipe import scaled_shape
from edgeseg.source.header import Header

_DETAIL_PIXELS = 1_900_000  # past this, what is found is too small to see in the whole picture
_LAST_RESORT_PIXELS = 1024
_PIXELS_A_SEGMENT = 4
_STEP = 0.95**0.5  # from one λ to the next
_LEAST_ZOOM = 1.4  # less is not worth a second image, unless that is the picture itself


class Scales(NamedTuple):
    """The landmarks, in falling order."""

    finest: float  # where detail stops gaining
    useful: float  # where the method does
    least: float  # where the method still does well
    last_resort: float

    @classmethod
    def of(cls, header: Header, options: Options) -> Scales:
        profile, method, asked = options.profile, options.method, options.n_segments or 0
        tuned = profile.working_pixels if profile.method in (None, method.name) else None
        finest = usual = tuned or method.useful_pixels
        if options.keeps_things:
            finest = tuned or (_DETAIL_PIXELS if options.weights else usual)
            usual = min(usual, method.useful_pixels)
        # Under a mask, it takes more working pixels to have enough of them inside it.
        segments = math.ceil(asked / header.area.mask_share)
        useful = max(usual, _PIXELS_A_SEGMENT * segments)
        least = min(max(method.least_pixels or method.useful_pixels // 4, segments), useful)
        sizes = max(finest, useful), useful, least, min(max(_LAST_RESORT_PIXELS, asked), least)
        return cls(*(_scale(header.area, pixels, asked) for pixels in sizes))

    def rungs(self, most: float, least: float) -> list[tuple[float, float]]:
        """λ and the method's own λ, from detail of at `most` that λ down to `least`."""
        finest, worthwhile = min(self.finest, most), min(_LEAST_ZOOM * self.useful, 1)
        finer = _falling(finest, worthwhile) if finest >= worthwhile > self.useful else []
        return [(scale, min(scale, self.useful)) for scale in finer + _falling(self.useful, least)]


def _scale(header: Header, pixels: int, segments: int) -> float:
    height, width = header.shape
    # The second bound is for slivers, whose short side cannot shrink below one pixel.
    scale = min(math.sqrt(pixels / (height * width)), pixels / max(height, width), 1.0)
    while scale < 1 and math.prod(scaled_shape(header.shape, scale)) < segments:
        scale = min(scale / _STEP**2, 1.0)
    return scale


def _falling(largest: float, least: float) -> list[float]:
    steps = math.ceil(math.log(least / largest, _STEP))
    return [max(least, largest * _STEP**step) for step in range(steps + 1)]
