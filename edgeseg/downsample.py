"""The working image: the exact area mean at any λ, or at several, in one pass over the pixels.

Sums are integers, so the result is the same however the picture lies in memory.
"""

import functools
import itertools
import math
from typing import NamedTuple

import numpy as np

from edgeseg.cost import Cost, Shape
from edgeseg.native import helper, kernel
from edgeseg.native.arrays import I64, U32, Array, ConstU8, I64x2, I64x3, U8x2
from edgeseg.native.casts import narrow, signed, unsigned
from edgeseg.native.threads import run_all
from edgeseg.source.header import Header, Picture
from edgeseg.source.mask import Mask, is_inside
from edgeseg.source.pixels import BytePixels, strip_pixels, strips
from edgeseg.source.strided import ByteImage, byte_span

_WIDEST_PIXEL = 8  # bytes from one pixel to the next, past which a block is packed first
_PIXELS_A_THREAD = 1 << 20  # less work than this is not worth waking a thread for
_BAND_CELLS = 40_000  # summed at once
# Columns of a table of cells along one axis. Trims are in units of 1/cells of a pixel.
_OFFSET, _FIRST, _LAST, _FIRST_TRIM, _LAST_TRIM = range(5)


class _Lines(NamedTuple):
    """A block's bytes, in lines along the axis on which its pixels lie closest."""

    span: ConstU8
    line_stride: int
    pixel_stride: int
    channel_stride: int
    planes: int


class _Sizes(NamedTuple):
    whole_area: int  # of a cell that is wholly inside the mask
    rows: int  # of the working image


class _Band:
    """Some rows of one image, summed from the picture's rows top..bottom."""

    def __init__(
        self, picture: Picture, rgb: Array, areas: Array | None, rows: slice, reach: Shape
    ) -> None:
        self.picture, self.rgb, self.areas, self.rows = picture, rgb, areas, rows
        (height, width), (down, across, _), (top, bottom) = picture.pixels.shape, rgb.shape, reach
        self.is_copy = (down, across) == (height, width) and not picture.mask
        # The pixels at the band's ends also lie in part in the cells beyond it.
        self.first, end = top * down // height, -(-bottom * down // height)
        self.totals = np.zeros((0 if self.is_copy else end - self.first, across, 3), np.int64)

    def add(self, rows: slice, block: Array) -> None:
        if self.is_copy:
            self.rgb[rows] = block
            return
        (height, width), (down, across, _) = self.picture.pixels.shape, self.rgb.shape
        first, mask = rows.start * down // height, self.picture.mask
        totals = self.totals[first - self.first :]
        _add_block(block, rows.start, (height, down), totals)
        if mask and self.areas is not None:
            lines = _cells(height, down, rows.start, rows.stop, False, 1)
            columns, sizes = _columns(width, across, False, 1), _Sizes(height * width, down)
            image, areas = ByteImage.of(block), self.areas[first:]
            _take_back(image, mask.bits[rows], lines, columns, areas, sizes, totals)

    def finish(self) -> None:
        if not self.is_copy:
            whole = np.array([[math.prod(self.picture.pixels.shape)]])
            totals = self.totals.reshape(len(self.totals), -1)[self.rows.start - self.first :]
            means = self.rgb.reshape(len(self.rgb), -1)[self.rows]
            _round_means(totals, whole if self.areas is None else self.areas[self.rows], means)


def cost(header: Header, shapes: list[Shape], threads: int) -> Cost:
    """The cost of `downsample`."""
    pixels, masked, fewest = math.prod(header.shape), header.mask_runs is not None, min(shapes)[0]
    reading = max(header.reading_bytes, 6 * strip_pixels(header.shape))
    band, share = 4 * _WIDEST_PIXEL * max(header.shape) + reading, -(-fewest // _bands(shapes, 1))
    for rows, columns in shapes:
        band += 24 * columns * min(rows * share // fewest + 6, rows) + 160 * (rows + columns)
    summed = [math.prod(shape) for shape in shapes if masked or shape != header.shape]
    seconds = 0.1e-9 * pixels * (1 + max(len(summed), 1)) + 7e-9 * sum(summed)
    cells = sum(map(math.prod, shapes))
    return Cost(threads * band + masked * 18 * cells, seconds * (1 + masked), cells * (3 + masked))


def downsample(picture: Picture, shapes: list[Shape], threads: int = 1) -> list[Picture]:
    """At each size: every cell's mean colour over the part of it inside the mask, or else black."""
    stored, fewest = picture.stored or picture, min(shapes)[0]
    (height, width), mask = stored.pixels.shape, stored.mask
    images = [np.empty((*shape, 3), np.uint8) for shape in shapes]
    areas = [mask.areas(shape) if mask else None for shape in shapes]

    def fill(first: int, end: int) -> None:
        """Those rows of the smallest image, and what lies there in the others."""
        spans = [slice(first * rows // fewest, end * rows // fewest) for rows, _ in shapes]
        top = min(first * rows // fewest * height // rows for rows, _ in shapes)
        reach = top, -(-end * height // fewest)
        bands = [_Band(stored, *each, reach) for each in zip(images, areas, spans, strict=True)]
        for rows, block in stored.pixels.blocks(*reach):
            for band in bands:
                band.add(rows, block)
        for band in bands:
            band.finish()

    threads = min(threads, 1 + height * width // _PIXELS_A_THREAD)
    count = _bands(shapes, threads)
    limits = itertools.pairwise(fewest * band // count for band in range(count + 1))
    run_all((functools.partial(fill, *band) for band in limits), threads)
    return [
        Picture(
            BytePixels(picture.to_srgb(rgb) if picture.to_srgb else rgb),
            None if area is None else Mask.pack(area.shape, (area > 0).__getitem__),
        )
        for rgb, area in zip(images, areas, strict=True)
    ]


def _bands(shapes: list[Shape], threads: int) -> int:
    """Enough to keep the sums small, and the same number for each thread."""
    return min(threads * -(-math.prod(max(shapes)) // (_BAND_CELLS * threads)), min(shapes)[0])


def _add_block(block: Array, top: int, heights: Shape, totals: Array) -> None:
    """Add some rows of the picture, walking them in the order in which they lie in memory.

    `heights` are the picture's and the working image's. `totals` start at the block's first cell.
    """
    steps = [
        abs(step) if size > 1 else 0 for size, step in zip(block.shape, block.strides, strict=True)
    ]
    inner = 0 if 0 < steps[0] < steps[1] or block.shape[1] == 1 else 1
    if steps[inner] > _WIDEST_PIXEL:
        for rows in strips((block.shape[0], block.shape[1])):
            skipped = (top + rows.start) * heights[1] // heights[0] - top * heights[1] // heights[0]
            _add_block(
                np.ascontiguousarray(block[rows]), top + rows.start, heights, totals[skipped:]
            )
        return
    (rows, width, _), across = block.shape, totals.shape[1]
    tables = (
        _cells(*heights, top, top + rows, block.strides[0] < 0, 3 * across),
        _columns(width, across, block.strides[1] < 0, 3),
    )
    span, _ = byte_span(block)
    line_bytes = (block.shape[inner] - 1) * steps[inner] + 1
    # Channels that lie among the pixels are summed as one line of bytes, planes as three.
    planes = 1 if steps[2] <= _WIDEST_PIXEL // 2 else 3
    line_bytes += 2 * steps[2] * (planes == 1)
    layout = _Lines(span, steps[1 - inner], steps[inner], block.strides[2], planes)
    units, sums = (heights[1], across), np.empty(planes * line_bytes, np.uint32)
    outer = 1 - inner
    _add_cells(
        layout, tables[outer], tables[inner], units[outer], units[inner], sums, totals.ravel()
    )


def _cells(size: int, cells: int, start: int, stop: int, flipped: bool, stride: int) -> Array:
    """The cells that pixels start..stop of an axis fall in. Both are in memory order."""
    table = np.empty((-(-stop * cells // size) - start * cells // size, 5), np.int64)
    _fill_cells(size, cells, start, stop, flipped, stride, table)
    return table


@functools.lru_cache(6)
def _columns(width: int, cells: int, flipped: bool, stride: int) -> Array:
    """The table that every band of a picture shares."""
    return _cells(width, cells, 0, width, flipped, stride)


@kernel
def _fill_cells(
    size: int, cells: int, start: int, stop: int, flipped: bool, stride: int, table: I64x2
) -> None:
    length = (stop - start) * cells
    for row in range(len(table)):
        place = len(table) - 1 - row if flipped else row
        cell = start * cells // size + place
        low, high = (
            max(cell * size - start * cells, 0),
            min((cell + 1) * size - start * cells, length),
        )
        if flipped:
            low, high = length - high, length - low
        first, last = low // cells, (high - 1) // cells
        table[row, _OFFSET], table[row, _FIRST], table[row, _LAST] = place * stride, first, last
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
        own = totals[lines[line, _OFFSET] :]
        _add_line((reds, greens, blues), pixel_stride, columns, across, own)


@helper
def _add_line(
    sums: tuple[U32, U32, U32], pixel_stride: int, columns: I64x2, unit: int, totals: I64
) -> None:
    """Each pixel is read once: what a cell leaves of its last one is carried into the next."""
    pixel, trim = columns[0, _FIRST], columns[0, _FIRST_TRIM]
    colour = _colour(sums, pixel * pixel_stride)
    carried = -trim * colour[0], -trim * colour[1], -trim * colour[2]
    for column in range(len(columns)):
        cell, whole = columns[column], (0, 0, 0)
        while pixel <= cell[_LAST]:
            colour, pixel = _colour(sums, pixel * pixel_stride), pixel + 1
            whole = whole[0] + colour[0], whole[1] + colour[1], whole[2] + colour[2]
        trim, target = cell[_LAST_TRIM], cell[_OFFSET]
        left = trim * colour[0], trim * colour[1], trim * colour[2]
        for channel in range(3):
            total = carried[channel] + unit * whole[channel] - left[channel]
            totals[unsigned(target + channel)] += total
        carried = left


@helper
def _colour(sums: tuple[U32, U32, U32], at: int) -> tuple[int, int, int]:
    reds, greens, blues = sums
    return signed(reds[unsigned(at)]), signed(greens[unsigned(at)]), signed(blues[unsigned(at)])


@kernel
def _take_back(
    image: ByteImage,
    bits: U8x2,
    rows: I64x2,
    columns: I64x2,
    areas: I64x2,
    sizes: _Sizes,
    totals: I64x3,
) -> None:
    """Subtract the pixels outside the mask from the cells that its edge crosses."""
    span, origin, row_stride, pixel_stride, channel_stride, _, _ = image
    for row in range(len(rows)):
        for column in range(len(columns)):
            down, across = rows[row], columns[column]
            if not 0 < areas[down[_OFFSET], column] < sizes.whole_area:
                continue
            for y in range(down[_FIRST], down[_LAST] + 1):
                for x in range(across[_FIRST], across[_LAST] + 1):
                    if is_inside(bits, y, x):
                        continue
                    weight = _weight(down, y, sizes.rows) * _weight(across, x, totals.shape[1])
                    at = origin + y * row_stride + x * pixel_stride
                    for channel in range(3):
                        totals[down[_OFFSET], column, channel] -= (
                            weight * span[at + channel * channel_stride]
                        )


@kernel
def _round_means(totals: I64x2, areas: I64x2, rgb: U8x2) -> None:
    """`areas` has one for each cell, or a single one for them all."""
    for y in range(len(rgb)):
        sums, means = totals[y], rgb[y]
        if areas.size > 1:
            for at in range(means.size):
                means[at] = _rounded(sums[at], areas[y, at // 3])
        else:
            area = areas[0, 0]
            for at in range(means.size):
                means[at] = _rounded(sums[at], area)


@helper
def _rounded(total: int, area: int) -> int:
    """Exact, as the added half is far more than a float's error, and quicker than dividing."""
    return narrow((total + (area >> 1) + 0.5) * (1 / area if area else 0.0))
