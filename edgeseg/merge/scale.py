"""Makes prices that rest on Lab steps mean the same at any working size, and in grey."""

from edgeseg.native.arrays import Array
from edgeseg.structures.colour import blur, extent

_TUNED_PIXELS = 40_000  # the working size at which the linkages were tuned
_BLUR = 0.3  # the σ of an area mean, in its own pixels
_CRISPER = 0.3  # below that size, steps grow with this power of the reduction
_GREY_CUT = 0.5  # grey has one histogram of the three to tell regions apart by
_COLOURFUL = 30.0  # the range of a or b from which a picture has the full cut


def memory_bytes(pixels: int) -> int:
    """The workspace of `at_tuned_scale`."""
    return 12 * pixels * (pixels > 2 * _TUNED_PIXELS)


def at_tuned_scale(lab: Array) -> tuple[Array, int, float]:
    """The colours to compare, how many pixels apart, and a factor on the default cut.

    In a larger picture an edge is spread over more pixels, so the step between two is too small.
    """
    zoom = (lab[0].size / _TUNED_PIXELS) ** 0.5
    reach = max(1, round(zoom))
    if reach > 1:
        lab = blur(lab, _BLUR * zoom)
    colour = min(float(extent(lab[1:]).max()) / _COLOURFUL, 1.0)
    return lab, reach, (_GREY_CUT + (1 - _GREY_CUT) * colour) * (reach / zoom) ** _CRISPER
