"""Segments as polygons, and the formats that hold those: GeoJSON, SVG, LabelMe and YOLO."""

import math
import re
from numbers import Real
from typing import Any
lazy from xml.etree import ElementTree

import numpy as np

from edgeseg.cost import Shape
from edgeseg.errors import OptionError
from edgeseg.native.arrays import Array
from edgeseg.output.tracing import END, trace

Polygon = list[Array]  # its shell and then its holes, each (n, 2) x and y
Polygons = dict[int, list[Polygon]]
_NOT_XML = re.compile("[\0-\10\13\14\16-\37\ud800-\udfff\ufffe\uffff]")
_LABELME_FORMAT = "5.0.1"


def polygons_of(labels: Array, tolerance: float, corner: tuple[int, int] = (0, 0)) -> Polygons:
    """For each label but 0, in order. `corner` is the x and y at which the labels begin."""
    if not (isinstance(tolerance, Real) and 0 <= tolerance < math.inf):
        raise OptionError(f"tolerance is {tolerance!r}, but it must be 0 or more, in pixels.")
    points, table = trace(labels, float(tolerance))
    points += corner
    found: Polygons = {}
    pieces: dict[int, Polygon] = {}
    for start, (label, piece, end) in zip(
        [0, *table[:, END].tolist()], table.tolist(), strict=False
    ):
        if piece not in pieces:
            found.setdefault(label, []).append(pieces.setdefault(piece, []))
        pieces[piece].append(points[start:end])
    return dict(sorted(found.items()))


def geojson(polygons: Polygons, regions: dict[str, Array], name: str) -> dict[str, Any]:
    """In pixels. Shells have a positive area by the shoelace formula, as RFC 7946 asks."""
    features, rows = [], zip(*(column.tolist() for column in regions.values()), strict=True)
    for (label, own), row in zip(polygons.items(), rows, strict=True):
        closed = [[[*ring.tolist(), ring[0].tolist()] for ring in polygon] for polygon in own]
        kind, coordinates = ("Polygon", closed[0]) if len(own) == 1 else ("MultiPolygon", closed)
        features.append(
            {
                "type": "Feature",
                "id": label,
                "geometry": {"type": kind, "coordinates": coordinates},
                "properties": dict(zip(regions, row, strict=True)),
            }
        )
    return {"type": "FeatureCollection", **({"name": name} if name else {}), "features": features}


def svg(polygons: Polygons, palette: Array, shape: Shape, name: str) -> bytes:
    """A path for each segment. A stroke of its own colour hides the seams that smoothing leaves."""
    (height, width), add = shape, ElementTree.SubElement
    size = {"width": str(width), "height": str(height), "viewBox": f"0 0 {width} {height}"}
    root = ElementTree.Element("svg", {"xmlns": "http://www.w3.org/2000/svg"} | size)
    if name:
        add(root, "title").text = _NOT_XML.sub("\ufffd", name)
    group = add(
        root, "g", {"fill-rule": "evenodd", "stroke-linejoin": "round", "stroke-width": "1"}
    )
    for label, own in polygons.items():
        path = "".join(f"M{_numbers(ring)}Z" for polygon in own for ring in polygon)
        colour = f"#{palette[label].tobytes().hex()}"
        add(group, "path", id=f"segment-{label}", fill=colour, stroke=colour, d=path).tail = "\n"
    return ElementTree.tostring(root, "utf-8", xml_declaration=True) + b"\n"


def labelme(polygons: Polygons, shape: Shape, image_path: str) -> dict[str, Any]:
    """A shape for each polygon. Those of one segment share a group."""
    shapes = [
        {
            "label": f"segment {label}",
            "points": _as_one_ring(polygon).tolist(),
            "group_id": label,
            "shape_type": "polygon",
            "flags": {},
        }
        for label, own in polygons.items()
        for polygon in own
    ]
    image = {
        "imagePath": image_path,
        "imageData": None,
        "imageHeight": shape[0],
        "imageWidth": shape[1],
    }
    return {"version": _LABELME_FORMAT, "flags": {}, "shapes": shapes} | image


def yolo(polygons: Polygons, shape: Shape) -> bytes:
    """A line for each segment: class 0, then x and y as shares of the width and the height."""
    rings = (
        _as_one_ring([ring for polygon in own for ring in polygon]) for own in polygons.values()
    )
    digits = len(str(max(shape))) + 2
    return "".join(f"0 {_numbers(ring / shape[::-1], f'.{digits}f')}\n" for ring in rings).encode()


def _numbers(points: Array, form: str = "d") -> str:
    return " ".join(format(value, form) for value in points.ravel().tolist())


def _as_one_ring(rings: list[Array]) -> Array:
    """For formats without holes: each further ring hangs on the first by a cut of no width."""
    first, *others = rings
    places, detours = [], []
    for ring in others:
        place = int(np.square(first - ring[0], dtype=np.int64).sum(axis=1).argmin())
        detours.append(np.vstack([first[place], ring, ring[0]]))
        places += [place] * len(detours[-1])
    return np.insert(first, places, np.vstack(detours), axis=0) if others else first
