"""The working image: the exact area mean at any λ, in one pass over the pixels.

Sums are integers, so the result is the same however the picture lies in memory.
"""

import functools
from typing import NamedTuple

import numpy as np

from edgeseg.cost import Cost, Shape
from edgeseg.native import helper, kernel
from edgeseg.native.arrays import I64, U32, Array, ConstU8, I32x2, I64x2, I64x3, U8x2
from edgeseg.native.casts import unsigned
from edgeseg.native.threads import run_all
from edgeseg.source.header import Header, Picture
from edgeseg.source.mask import is_inside
from edgeseg.source.pixels import strip_pixels, strips
from edgeseg.source.strided import ByteImage, byte_span

_WIDEST_PIXEL = 8  # bytes from one pixel to the next, past which a block is packed first
_PIXELS_A_THREAD = 1 << 20  # less work than this is not worth waking a thread for
# Columns of a table of cells along one axis. Trims are in units of 1/cells of a pixel.
_OFFSET, _FIRST, _LAST, _FIRST_TRIM, _LAST_TRIM = range(5)


class Downsampled(NamedTuple):
    """The working image. Under a mask, a cell that is wholly outside copies one that is not."""

    rgb: Array  # (h, w, 3) uint8
    nearest_inside: Array | None = None  # (h, w) int32: the flat index of the cell it copies

    @property
    def inside(self) -> Array | None:
        """Which cells hold a pixel of the mask; None without a mask."""
        nearest = self.nearest_inside
        return (
            None if nearest is None else nearest == np.arange(nearest.size).reshape(nearest.shape)
        )


class _Lines(NamedTuple):
    """A block's bytes, in lines along the axis on which its pixels lie closest."""

    span: ConstU8
    line_stride: int
    pixel_stride: int
    channel_stride: int
    planes: int


def cost(header: Header, working: Shape, threads: int) -> Cost:
    """The cost of `downsample`."""
    pixels, cells = header.shape[0] * header.shape[1], working[0] * working[1]
    memory = 24 * cells + threads * 4 * _WIDEST_PIXEL * max(header.shape) + 160 * sum(working)
    memory += max(header.reading_bytes, 6 * strip_pixels(header.shape))
    masked = header.mask_runs is not None
    seconds = (0.2e-9 * pixels + 9e-9 * cells) * (1 + masked)
    return Cost(memory + masked * 48 * cells, seconds, cells * (3 + 4 * masked))


def downsample(picture: Picture, working: Shape, threads: int = 1) -> Downsampled:
    """Each cell's mean colour, over the part of it that is inside the mask."""
    stored = picture.stored or picture
    pixels, mask = stored.pixels, stored.mask
    height, width = pixels.shape
    totals = np.zeros((*working, 3), np.int64)
    areas = mask.areas(working)[..., None] if mask else np.array(height * width)
    for rows, block in pixels.blocks():
        _add_block(block, rows.start, height, totals, threads)
        if mask:
            row_cells = _cells(height, working[0], rows.start, rows.stop, False, 1)
            column_cells = _cells(width, working[1], 0, width, False, 1)
            image, bits = ByteImage.of(block), mask.bits[rows]
            _take_back(image, bits, row_cells, column_cells, areas, height * width, totals)
    totals += areas // 2
    totals //= np.maximum(areas, 1)
    rgb = totals.astype(np.uint8)
    rgb = picture.to_srgb(rgb) if picture.to_srgb else rgb
    if not mask:
        return Downsampled(rgb)
    nearest = np.empty(working, np.int32)
    distance = np.where(areas[..., 0] > 0, 0, sum(working)).astype(np.int32)
    _find_nearest(distance, nearest)
    rgb *= mask.runs > 0  # an empty mask has no cell to copy
    return Downsampled(rgb.reshape(-1, 3).take(nearest, axis=0), nearest)


def _add_block(block: Array, top: int, height: int, totals: Array, threads: int) -> None:
    """Add some rows of the picture, walking them in the order in which they lie in memory."""
    steps = [
        abs(step) if size > 1 else 0 for size, step in zip(block.shape, block.strides, strict=True)
    ]
    inner = 0 if 0 < steps[0] < steps[1] or block.shape[1] == 1 else 1
    if steps[inner] > _WIDEST_PIXEL:
        for rows in strips((block.shape[0], block.shape[1])):
            _add_block(np.ascontiguousarray(block[rows]), top + rows.start, height, totals, 1)
        return
    extents = (height, top, top + block.shape[0]), (block.shape[1], 0, block.shape[1])
    tables = [
        _cells(
            size,
            totals.shape[axis],
            start,
            stop,
            block.strides[axis] < 0,
            totals.strides[axis] // 8,
        )
        for axis, (size, start, stop) in enumerate(extents)
    ]
    span, _ = byte_span(block)
    line_bytes = (block.shape[inner] - 1) * steps[inner] + 1
    # Channels that lie among the pixels are summed as one line of bytes, planes as three.
    planes = 1 if steps[2] <= _WIDEST_PIXEL // 2 else 3
    line_bytes += 2 * steps[2] * (planes == 1)
    layout = _Lines(span, steps[1 - inner], steps[inner], block.strides[2], planes)
    units = totals.shape[1 - inner], totals.shape[inner]

    def add(lines: Array) -> None:
        sums = np.empty(planes * line_bytes, np.uint32)
        _add_cells(layout, lines, tables[inner], *units, sums, totals.reshape(-1))

    parts = min(threads, 1 + block.size // (3 * _PIXELS_A_THREAD))
    lines, step = tables[1 - inner], -(-len(tables[1 - inner]) // parts)
    run_all(
        [functools.partial(add, lines[at : at + step]) for at in range(0, len(lines), step)], parts
    )


def _cells(size: int, cells: int, start: int, stop: int, flipped: bool, stride: int) -> Array:
    """The cells that pixels start..stop of an axis fall in, counting pixels in memory order."""
    table = np.empty((-(-stop * cells // size) - start * cells // size, 5), np.int64)
    _fill_cells(size, cells, start, stop, flipped, stride, table)
    return table


@kernel
def _fill_cells(
    size: int, cells: int, start: int, stop: int, flipped: bool, stride: int, table: I64x2
) -> None:
    length = (stop - start) * cells
    for row in range(len(table)):
        cell = start * cells // size + row
        low, high = (
            max(cell * size - start * cells, 0),
            min((cell + 1) * size - start * cells, length),
        )
        if flipped:
            low, high = length - high, length - low
        first, last = low // cells, (high - 1) // cells
        table[row, _OFFSET], table[row, _FIRST], table[row, _LAST] = cell * stride, first, last
        table[row, _FIRST_TRIM] = low - first * cells
        table[row, _LAST_TRIM] = (last + 1) * cells - high


@helper
def _weight(cell: I64, pixel: int, unit: int) -> int:
    """How much of a pixel lies in a cell, where a whole pixel is `unit`."""
    weight = unit - (cell[_FIRST_TRIM] if pixel == cell[_FIRST] else 0)
    return weight - (cell[_LAST_TRIM] if pixel == cell[_LAST] else 0)


@helper
def _sum_lines(span: ConstU8, line_stride: int, cell: I64, unit: int, sums: U32) -> None:
    """The weighted sum of the lines of bytes in one cell: whole ones four at a time."""
    first, last = cell[_FIRST], cell[_LAST]
    top, bottom = span[first * line_stride :], span[last * line_stride :]
    top_weight = np.uint32(_weight(cell, first, unit))
    bottom_weight = np.uint32(_weight(cell, last, unit) if last > first else 0)
    for at in range(sums.size):
        # `*` would widen to 64 bits, which NEON cannot multiply.
        sums[at] = np.multiply(top_weight, top[at]) + np.multiply(bottom_weight, bottom[at])
    whole, line = np.uint32(unit), first + 1
    while line + 4 <= last:
        one, two = span[line * line_stride :], span[(line + 1) * line_stride :]
        three, four = span[(line + 2) * line_stride :], span[(line + 3) * line_stride :]
        for at in range(sums.size):
            sums[at] += whole * np.uint16(one[at] + two[at] + three[at] + four[at])
        line += 4
    for rest in range(line, last):
        one = span[rest * line_stride :]
        for at in range(sums.size):
            sums[at] += np.multiply(whole, one[at])


@kernel
def _add_cells(
    layout: _Lines, lines: I64x2, columns: I64x2, down: int, across: int, sums: U32, totals: I64
) -> None:
    """A whole pixel weighs `down` from line to line, and `across` along a line."""
    span, line_stride, pixel_stride, channel_stride, planes = layout
    line_bytes = sums.size // planes
    gap = abs(channel_stride) if planes == 1 else line_bytes
    reds, greens, blues = sums[0:], sums[gap:], sums[2 * gap :]
    if channel_stride < 0:
        reds, blues = blues, reds
    for line in range(len(lines)):
        for plane in range(planes):
            plane_sums = sums[plane * line_bytes : (plane + 1) * line_bytes]
            plane_span = span[plane * abs(channel_stride) :]
            _sum_lines(plane_span, line_stride, lines[line], down, plane_sums)
        for column in range(len(columns)):
            cell = columns[column]
            red = green = blue = 0
            for pixel in range(cell[_FIRST], cell[_LAST] + 1):
                at = unsigned(pixel * pixel_stride)
                red, green, blue = red + reds[at], green + greens[at], blue + blues[at]
            first, last = (
                unsigned(cell[_FIRST] * pixel_stride),
                unsigned(cell[_LAST] * pixel_stride),
            )
            target = lines[line, _OFFSET] + cell[_OFFSET]
            for channel, total, values in ((0, red, reds), (1, green, greens), (2, blue, blues)):
                trimmed = cell[_FIRST_TRIM] * values[first] + cell[_LAST_TRIM] * values[last]
                totals[unsigned(target + channel)] += across * total - trimmed


@kernel
def _take_back(
    image: ByteImage,
    bits: U8x2,
    rows: I64x2,
    columns: I64x2,
    areas: I64x3,
    whole: int,
    totals: I64x3,
) -> None:
    """Subtract the pixels outside the mask from the cells that its edge crosses."""
    span, origin, row_stride, pixel_stride, channel_stride, _, _ = image
    for row in range(len(rows)):
        for column in range(len(columns)):
            down, across = rows[row], columns[column]
            if not 0 < areas[down[_OFFSET], column, 0] < whole:
                continue
            for y in range(down[_FIRST], down[_LAST] + 1):
                for x in range(across[_FIRST], across[_LAST] + 1):
                    if is_inside(bits, y, x):
                        continue
                    weight = _weight(down, y, totals.shape[0]) * _weight(across, x, totals.shape[1])
                    at = origin + y * row_stride + x * pixel_stride
                    for channel in range(3):
                        totals[down[_OFFSET], column, channel] -= (
                            weight * span[at + channel * channel_stride]
                        )


@kernel
def _find_nearest(distance: I32x2, nearest: I32x2) -> None:
    """For each cell, the nearest one at distance 0, by a sweep in each direction."""
    height, width = distance.shape
    for y in range(height):
        for x in range(width):
            nearest[y, x] = y * width + x if distance[y, x] == 0 else 0
    for step in (1, -1):
        for row in range(height):
            y = row if step > 0 else height - 1 - row
            for column in range(width):
                x = column if step > 0 else width - 1 - column
                for from_y, from_x in ((y - step, x), (y, x - step)):
                    in_range = 0 <= from_y < height and 0 <= from_x < width
                    if in_range and distance[from_y, from_x] + 1 < distance[y, x]:
                        distance[y, x] = distance[from_y, from_x] + 1
                        nearest[y, x] = nearest[from_y, from_x]
