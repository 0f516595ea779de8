"""Pictures of a result, drawn straight into the memory of the Pillow image that is returned."""

import io
from typing import Annotated, Any

import numpy as np
from PIL import Image

from edgeseg.errors import OptionError, checked_whole
from edgeseg.native import helper, kernel
from edgeseg.native.arrays import U32, Array, ArraySpec, ConstU8x2, U8x3, U32x2
from edgeseg.output.regions import COLOURS, ConstLabelMap, measure_regions, tile_width
from edgeseg.refinement.nearest import resized
from edgeseg.source.internals import shared_image
from edgeseg.source.pixels import Pixels, nearest_indices, strips
from edgeseg.source.strided import ByteImage

Colour = tuple[int, int, int] | str
_LabelsOrMask = Annotated[Array, ArraySpec(("uint8", "uint16", "uint32"), 2, readonly=True)]
_PIXELS_A_LINE = 1000  # an outline gets one pixel thicker for this many along the longer side


def overlay(
    labels: Array, pixels: Pixels, colour: Colour, thickness: int | None, dims_0: bool = False
) -> Image.Image:
    """The picture at the size of `labels`, with their boundaries on it."""
    if thickness is None:
        thickness = max(1, round(max(labels.shape) / _PIXELS_A_LINE))
    thickness = min(checked_whole(thickness, "thickness"), max(labels.shape))
    line = int(_words(rgb_of(colour)[None])[0])
    canvas, image = shared_image("RGB", labels.shape[::-1])
    if labels.shape == pixels.shape:
        for rows, block in pixels.blocks():
            copy_colours(block, canvas[rows])
    else:
        _copy_reduced(pixels, canvas)
    words = canvas.view(np.uint32)[..., 0]
    if dims_0:
        _dim(labels, words)
    _outline(labels, thickness // 2, (thickness + 1) // 2, line, words)
    return image


def copy_colours(block: Array, canvas: Array) -> None:
    """From (h, w, 3) with any strides to opaque (h, w, 4)."""
    _copy(ByteImage.of(block), tile_width(block), canvas)


def preview_bytes(image: Image.Image) -> bytes:
    """For a notebook."""
    image.save(file := io.BytesIO(), "PNG", compress_level=1)
    return file.getvalue()


def rgb_of(colour: Any, also: str = "") -> Array:
    """(3,) uint8 from a name or three numbers. `also` names what else the option may be."""
    try:
        given = colour if isinstance(colour, str) else tuple(map(int, colour))
        return np.array(Image.new("RGB", (1, 1), given))[0, 0]
    except TypeError, ValueError, SystemError:
        raise OptionError(f"{colour!r} is no colour: give {also}a name or (r, g, b).") from None


def painted(labels: Array, palette: Array) -> Image.Image:
    """Each label in its colour from a palette that covers them all."""
    canvas, image = shared_image("RGB", labels.shape[::-1])
    _paint(labels, _words(palette), canvas.view(np.uint32)[..., 0])
    return image


def mean_palette(labels: Array, pixels: Pixels) -> Array:
    """(labels, 3): each segment's mean colour, and black for 0."""
    regions = measure_regions(labels, pixels)
    palette = np.zeros((regions["label"].max(initial=0) + 1, 3), np.uint8)
    palette[regions["label"]] = np.column_stack([regions[name] for name in COLOURS]).round()
    return palette


def distinct_palette(labels: Array) -> Array:
    """(labels, 3): colours that depend on the label alone, and black for 0."""
    steps = np.arange(int(labels.max()) + 1)[:, None] * [0.8191725, 0.6710436, 0.5497005] % 1
    palette = (48 + 200 * steps).astype(np.uint8)
    palette[0] = 0
    return palette


def reduced(labels: Array, max_side: int | None) -> Array:
    """The labels, or fewer of them if a side is longer than `max_side`."""
    if max_side is None or max(labels.shape) <= checked_whole(max_side, "max_side"):
        return labels
    height, width = (max(1, round(side * max_side / max(labels.shape))) for side in labels.shape)
    return resized(labels, (height, width))


def _words(colours: Array) -> Array:
    """(n, 3) uint8 as Pillow stores them."""
    return np.pad(colours, ((0, 0), (0, 1)), constant_values=255).view(np.uint32)[:, 0]


def _copy_reduced(pixels: Pixels, canvas: Array) -> None:
    shape = canvas.shape[0], canvas.shape[1]
    spread = pixels.shape[1] // shape[1] // 2
    ys, xs = (
        np.maximum(nearest_indices(full, small) - spread // 2, 0)
        for full, small in zip(pixels.shape, shape, strict=True)
    )
    for rows in strips(shape, 1 << 14):
        points = ys[rows].repeat(xs.size), np.tile(xs, ys[rows].size)
        pixels.sample(*points, spread, canvas[rows].reshape(-1, 4))
    canvas[..., 3] = 255


@kernel
def _copy(image: ByteImage, tile: int, canvas: U8x3) -> None:
    span, origin, row_stride, pixel_stride, channel_stride, _, _ = image
    for left in range(0, canvas.shape[1], tile):
        for y in range(len(canvas)):
            target, at = canvas[y, left : left + tile], origin + y * row_stride
            at += left * pixel_stride
            for x in range(len(target)):
                for channel in range(3):
                    target[x, channel] = span[np.uint64(at + channel * channel_stride)]
                target[x, 3] = 255
                at += pixel_stride


@helper
def _mark_differences(one: Array, other: Array, colour: int, target: U32) -> None:
    for x in range(min(one.size, other.size, target.size)):
        target[x] = np.uint32(colour) if one[x] != other[x] else target[x]


@kernel
def _outline(labels: _LabelsOrMask, before: int, after: int, colour: int, canvas: U32x2) -> None:
    """Colour a pixel if the labels `before` and `after` it differ, down or across."""
    for y in range(len(labels)):
        above, below = labels[max(y - before, 0)], labels[min(y + after, len(labels) - 1)]
        _mark_differences(above, below, colour, canvas[y])
        _mark_differences(labels[y], labels[y, before + after :], colour, canvas[y, before:])


@kernel
def _dim(mask: ConstU8x2, canvas: U32x2) -> None:
    for y in range(len(mask)):
        row, target = mask[y], canvas[y]
        for x in range(row.size):
            target[x] = target[x] if row[x] else np.uint32(target[x] >> 1 & 0x7F7F7F | 0xFF000000)


@kernel
def _paint(labels: ConstLabelMap, palette: U32, canvas: U32x2) -> None:
    for y in range(len(labels)):
        row, target = labels[y], canvas[y]
        for x in range(row.size):
            target[x] = palette[row[x]]
