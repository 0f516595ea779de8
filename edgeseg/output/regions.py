"""Each segment's area, bounding box, centroid and mean colour, in one pass over the runs."""

from typing import Annotated, Any

import numpy as np

from edgeseg.native import helper, kernel
from edgeseg.native.arrays import U8, Array, ArraySpec, ConstU8, I64x2, U8x2
from edgeseg.refinement.runs import run_stop
from edgeseg.source.pixels import Pixels
from edgeseg.source.strided import ByteImage

# A result's labels may come back read-only from another process or a memory map.
ConstLabelMap = Annotated[Array, ArraySpec(("uint16", "uint32"), 2, readonly=True)]
COLOURS = ("red", "green", "blue")
# Rows of the totals. The top and left are negated and offset, so that every row starts from 0.
_AREA, _TOP, _LEFT, _BOTTOM, _RIGHT, _YS, _XS_TWICE, _RED, _GREEN, _BLUE = range(10)
_FAR = 1 << 32
_TILE = 32
_WANTED, _SEEN = 1, 2


def measure_regions(labels: Array, pixels: Pixels | None) -> dict[str, Array]:
    """Columns with one entry for each label but 0, in rising order. Colours need `pixels`."""
    totals = np.zeros((10, int(labels.max()) + 1), np.int64)
    if pixels is None:
        nothing = ByteImage(np.frombuffer(b"", np.uint8), 0, 0, 0, 0, 0, 0)
        _add_runs(labels, 0, labels.shape[1], nothing, totals)
    else:
        for rows, block in pixels.blocks():
            _add_runs(labels[rows], rows.start, tile_width(block), ByteImage.of(block), totals)
    present = np.flatnonzero(totals[_AREA, 1:]) + 1
    totals = totals.take(present, axis=1)
    area = totals[_AREA]
    columns = {
        "label": present,
        "area": area,
        "top": _FAR - totals[_TOP],
        "left": _FAR - totals[_LEFT],
        "bottom": totals[_BOTTOM],
        "right": totals[_RIGHT],
        "centroid_y": totals[_YS] / area,
        "centroid_x": totals[_XS_TWICE] / (2 * area),
    }
    if pixels is not None:
        columns.update(zip(COLOURS, totals[_RED:] / area, strict=True))
    return columns


def mark_labels(labels: Array, wanted: list[Any], found: Array) -> list[Any]:
    """Set `found` wherever one of the wanted labels is, and return those that are nowhere."""
    states = np.zeros(int(min(max(wanted, default=0), labels.size + (1 << 17))) + 1, np.uint8)
    states[[each for each in wanted if each < states.size]] = _WANTED
    _mark(labels, states, found.view(np.uint8))
    return [each for each in wanted if each >= states.size or states[each] == _WANTED]


def tile_width(block: Array) -> int:
    """Columns to walk at a time. A row of a turned picture is scattered across its memory."""
    return _TILE if abs(block.strides[1]) > abs(block.strides[0]) > 0 else block.shape[1]


@helper
def _colour_sums(
    span: ConstU8, at: int, count: int, pixel_stride: int, channel_stride: int
) -> tuple[int, int, int]:
    red = green = blue = 0
    for _ in range(count):
        red += span[np.uint64(at)]
        green += span[np.uint64(at + channel_stride)]
        blue += span[np.uint64(at + 2 * channel_stride)]
        at += pixel_stride
    return red, green, blue


@kernel
def _mark(labels: ConstLabelMap, states: U8, found: U8x2) -> None:
    for y in range(len(labels)):
        row, start = labels[y], 0
        while start < row.size:
            label, stop = row[start], run_stop(row, start)
            if label < states.size and states[label]:
                states[label], found[y, start:stop] = _SEEN, 1
            start = stop


@kernel
def _add_runs(labels: ConstLabelMap, top: int, tile: int, image: ByteImage, totals: I64x2) -> None:
    span, origin, row_stride, pixel_stride, channel_stride, _, _ = image
    for left in range(0, labels.shape[1], tile):
        for y in range(len(labels)):
            row, start = labels[y, : left + tile], left
            while start < row.size:
                label, stop = row[start], run_stop(row, start)
                length = stop - start
                totals[_AREA, label] += length
                totals[_TOP, label] = max(totals[_TOP, label], _FAR - top - y)
                totals[_LEFT, label] = max(totals[_LEFT, label], _FAR - start)
                totals[_BOTTOM, label] = max(totals[_BOTTOM, label], top + y + 1)
                totals[_RIGHT, label] = max(totals[_RIGHT, label], stop)
                totals[_YS, label] += length * (top + y)
                totals[_XS_TWICE, label] += length * (start + stop - 1)
                if span.size:
                    at = origin + y * row_stride + start * pixel_stride
                    red, green, blue = _colour_sums(span, at, length, pixel_stride, channel_stride)
                    totals[_RED, label] += red
                    totals[_GREEN, label] += green
                    totals[_BLUE, label] += blue
                start = stop
