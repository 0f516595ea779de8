"""Regions for other programs: CSV, and COCO's run-length JSON."""

import json
import os
from typing import Any

import numpy as np

from edgeseg.native import kernel
from edgeseg.native.arrays import I64, U8, Array
from edgeseg.output.regions import measure_regions
from edgeseg.saving import replacing
from edgeseg.source.pixels import strips

_MOST_CHARACTERS = 7  # for a signed 32-bit count, at 5 bits each


def write_csv(columns: dict[str, Array], path: str | os.PathLike[str]) -> None:
    """A header, then a line for each region. Means keep three decimals."""
    formats = ["%.3f" if column.dtype.kind == "f" else "%d" for column in columns.values()]
    table = np.column_stack(list(columns.values()))
    with replacing(path) as file:
        np.savetxt(file, table, formats, ",", header=",".join(columns), comments="")


def json_bytes(data: dict[str, Any]) -> bytes:
    """One line of JSON."""
    return json.dumps(data).encode() + b"\n"


def coco_dataset(labels: Array, file_name: str) -> dict[str, Any]:
    """One image, one category, and an annotation for each segment, whose id is its label."""
    height, width = labels.shape
    regions = measure_regions(labels, None)
    names = "label", "area", "top", "left", "bottom", "right"
    rows = zip(*(regions[name].tolist() for name in names), _encoded_masks(labels), strict=True)
    return {
        "info": {"description": "Segments from edgeseg"},
        "images": [{"id": 1, "file_name": file_name, "height": height, "width": width}],
        "categories": [{"id": 1, "name": "segment"}],
        "annotations": [
            {
                "id": label,
                "image_id": 1,
                "category_id": 1,
                "iscrowd": 0,
                "area": area,
                "bbox": [left, top, right - left, bottom - top],
                "segmentation": {"size": [height, width], "counts": counts},
            }
            for label, area, top, left, bottom, right, counts in rows
        ],
    }


def _encoded_masks(labels: Array) -> list[str]:
    """Each segment's mask in COCO's compressed form, whose runs go down the columns."""
    height, width = labels.shape
    column_tops = np.flatnonzero(np.append(True, labels[0, 1:] != labels[-1, :-1]))
    above, below = labels[:-1], labels[1:]
    further_down = (
        (rows.start + 1) * width + np.flatnonzero(above[rows] != below[rows])
        for rows in strips((height, width))
    )
    at = np.concatenate([column_tops, *further_down])
    starts = np.sort(at % width * height + at // width)
    stops = np.append(starts[1:], labels.size)
    values = labels[starts % height, starts // height]
    order = values.argsort(kind="stable")[np.count_nonzero(values == 0) :]
    if not order.size:
        return []
    turns = np.column_stack([starts[order], stops[order]]).reshape(-1)
    firsts = 2 * np.flatnonzero(np.diff(values[order].astype(np.int64), prepend=0, append=0))
    text = np.empty((_MOST_CHARACTERS + 1) * (turns.size + firsts.size), np.uint8)
    return text[: _encode(turns, firsts, labels.size, text)].tobytes().decode().split()


@kernel
def _encode(turns: I64, firsts: I64, pixels: int, text: U8) -> int:
    """`turns` are where a mask switches, from `firsts` on for each. A space ends each mask."""
    length = 0
    for mask in range(firsts.size - 1):
        own = turns[firsts[mask] : firsts[mask + 1]]
        position = last = before_last = 0
        for index in range(own.size + (own[-1] < pixels)):
            count = (own[index] if index < own.size else pixels) - position
            value, more = count - before_last * (index > 2), True
            position, last, before_last = position + count, count, last
            while more:  # five bits a character, the lowest first, until only the sign is left
                bits, value = value & 0x1F, value >> 5
                more = value != -(bits >> 4)
                text[length] = 48 + bits + 0x20 * more
                length += 1
        text[length] = 32
        length += 1
    return length
