"""An object's own colours under its alpha, alone or on another ground, a strip at a time."""

from collections.abc import Callable
from typing import IO, NamedTuple

import numpy as np
from PIL import Image

from edgeseg.downsample import downsample
from edgeseg.native import helper, kernel
from edgeseg.native.arrays import Array, F32x2, U8x2, U8x3
from edgeseg.native.casts import single
from edgeseg.native.threads import share
from edgeseg.output.pictures import Colour, copy_colours, rgb_of
from edgeseg.output.png import write_colour_png
from edgeseg.planning.recipe import scaled_shape
from edgeseg.selection.frames import Frame, Sketch
from edgeseg.source.header import Picture
from edgeseg.source.internals import shared_image
from edgeseg.source.pixels import strips
from edgeseg.structures.colour import blur

Ground = Callable[[Frame], Array]  # a part of a background as (h, w, 3 or 4) uint8
_BLOCK, _REACHES = 8, (6, 24)  # pixels that share their surroundings, and how far those are sought
_STRIP, _BYTES_A_PIXEL = 1 << 18, 40
_BLURRED_SIDE, _BLUR = 256, 3.5  # a blurred ground is made this long, with that deviation


def ground_for(background: Colour | None, picture: Picture, alpha: Sketch) -> Ground | None:
    """`background` is a colour, "blur" or None."""
    if background is None:
        return None
    if isinstance(background, str) and background == "blur":
        return _blurred(picture, alpha)
    colour = rgb_of(background, '"blur", ')
    return lambda part: np.broadcast_to(colour, (*part.shape, 3))


class Cutout(NamedTuple):
    """The part in `frame`: RGBA, or RGB if it has a ground. Strips are made side by side."""

    picture: Picture
    alpha: Sketch
    frame: Frame
    ground: Ground | None

    @property
    def thread_bytes(self) -> int:
        """What each thread holds as it makes and compresses a strip."""
        return _BYTES_A_PIXEL * self._strip_pixels

    def image(self, threads: int) -> Image.Image:
        """As one picture."""
        canvas, image = shared_image("RGB" if self.ground else "RGBA", self.frame.shape[::-1])
        share(lambda _worker, rows: self._paint(rows, canvas[rows]), self._strips, threads)
        return image

    def write_png(self, file: IO[bytes], threads: int) -> None:
        """Without ever holding all of it."""

        def read(rows: slice) -> Array:
            rgba, image = shared_image("RGB", (self.frame.shape[1], rows.stop - rows.start))
            self._paint(rows, rgba)
            return np.asarray(image) if self.ground else rgba

        shape = *self.frame.shape, 3 if self.ground else 4
        write_colour_png(file, shape, read, self._strips, threads)

    @property
    def _strip_pixels(self) -> int:
        return max(_STRIP, 8 * _BLOCK * self.frame.shape[1])

    @property
    def _strips(self) -> list[slice]:
        return list(strips(self.frame.shape, self._strip_pixels))

    def _paint(self, rows: slice, rgba: Array) -> None:
        picture, alpha, frame, ground = self
        part = frame._replace(top=frame.top + rows.start, bottom=frame.top + rows.stop)
        if ground:
            copy_colours(ground(part)[..., :3], rgba)
        else:
            rgba.fill(0)  # clear pixels are black, so nothing of the photo leaks
        if shown := part.overlap(alpha.frame):
            seen = shown.grown(_REACHES[-1], _REACHES[-1], alpha.frame)
            colours = np.empty((*seen.shape, 4), np.uint8)
            for some, block in picture.pixels.cropped(seen.slices).blocks():
                copy_colours(block, colours[some])
            shares = np.ascontiguousarray(alpha.values[seen.inside(alpha.frame).slices])
            places = shown.inside(seen), shown.inside(part)
            _lay_object(colours, shares, *places, np.empty((2, 4), np.float32), rgba)


def _blurred(picture: Picture, alpha: Sketch) -> Ground:
    """The object is left out of the blur, or its colours would glow round it."""
    whole = Frame.whole(picture.pixels.shape)
    shape = scaled_shape(whole.shape, min(1, _BLURRED_SIDE / max(whole.shape)))
    small = downsample(picture, [shape])[0].pixels.read(slice(None))
    weights = (1 - alpha.seen_in(whole, shape) / 255) ** 4
    weights = blur(weights[None], 0.7) ** 8 + np.float32(1e-6)
    sums = blur(np.concatenate([small.transpose(2, 0, 1) * weights, weights]).copy(), _BLUR)
    image = Image.fromarray(np.rint(sums[:3] / sums[3]).astype(np.uint8).transpose(1, 2, 0))
    zoom = np.tile(np.divide(shape, whole.shape)[::-1], 2)

    def part_of(part: Frame) -> Array:
        box = np.minimum(zoom * part, image.size * 2).tolist()
        return np.asarray(image.resize(part.shape[::-1], Image.Resampling.BILINEAR, box))

    return part_of


@helper
def _find_sides(colours: U8x3, alpha: U8x2, top: int, left: int, means: F32x2) -> None:
    """Round a block: the mean colour of what is most solid, and of what is most clear."""
    means[:] = 0
    for reach in _REACHES:
        step = reach // 3
        for y in range(max(top - reach, 0), min(top + _BLOCK + reach, len(alpha)), step):
            for x in range(max(left - reach, 0), min(left + _BLOCK + reach, alpha.shape[1]), step):
                solid = single(alpha[y, x]) / single(255)
                for side, part in ((0, solid), (1, single(1) - solid)):
                    weight = (part * part) ** 4 + single(1e-9)
                    for channel in range(3):
                        means[side, channel] += weight * colours[y, x, channel]
                    means[side, 3] += weight
        if min(means[0, 3], means[1, 3]) > 2:
            break
    for side in range(2):
        for channel in range(3):
            means[side, channel] /= means[side, 3]


@kernel
def _lay_object(
    colours: U8x3, alpha: U8x2, source: Frame, target: Frame, means: F32x2, rgba: U8x3
) -> None:
    """A soft pixel gets the object's colour nearby, and its share of what that doesn't explain.

    This is Forte's blur fusion (ICIP 2021). The old ground's colour is left out of the result.
    """
    down, across = target.top - source.top, target.left - source.left
    for top in range(source.top, source.bottom, _BLOCK):
        for left in range(source.left, source.right, _BLOCK):
            has_means = False
            for y in range(top, min(top + _BLOCK, source.bottom)):
                for x in range(left, min(left + _BLOCK, source.right)):
                    own, pixel = colours[y, x], rgba[y + down, x + across]
                    if alpha[y, x] == 255:
                        pixel[0], pixel[1], pixel[2], pixel[3] = own[0], own[1], own[2], 255
                    elif alpha[y, x]:
                        if not has_means:
                            _find_sides(colours, alpha, top, left, means)
                            has_means = True
                        solid = single(alpha[y, x]) / single(255)
                        cover = solid if pixel[3] else single(1)  # on a ground, or on nothing
                        for channel in range(3):
                            front, back = means[0, channel], means[1, channel]
                            front += solid * (own[channel] - back - solid * (front - back))
                            front = cover * min(max(front, 0), 255) + (1 - cover) * pixel[channel]
                            pixel[channel] = front + single(0.5)
                        pixel[3] = max(pixel[3], alpha[y, x])
