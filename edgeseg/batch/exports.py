"""The files that `--export` writes beside a label file.

People edit these. Each gets its label file's time, and one that has another is not replaced.
"""

import os
from collections.abc import Iterable
from pathlib import Path

from edgeseg.errors import unknown_name
from edgeseg.output.segmentation import Segmentation
from edgeseg.source import ImageLike

ENDINGS = {
    "geojson": ".geojson",
    "svg": ".svg",
    "csv": ".csv",
    "coco": ".coco.json",
    "labelme": ".json",
    "yolo": ".txt",
}


def checked_formats(formats: str | Iterable[str]) -> tuple[str, ...]:
    """From names, or from one text with commas between them."""
    names = [
        name.strip().lower()
        for name in (formats.split(",") if isinstance(formats, str) else formats)
    ]
    for name in set(names) - {"", *ENDINGS}:
        raise unknown_name("export format", name, ENDINGS)
    return tuple(dict.fromkeys(filter(None, names)))


def beside(labels: Path, formats: tuple[str, ...]) -> dict[str, Path]:
    """photo.jpg.labels.png has photo.jpg.svg."""
    stem = labels.stem.removesuffix(".labels")
    return {name: labels.with_name(stem + ENDINGS[name]) for name in formats}


def is_as_written(export: Path, labels: Path) -> bool:
    """Whether it was made from that label file, and has not been changed."""
    return (
        export.is_file()
        and labels.is_file()
        and export.stat().st_mtime_ns == labels.stat().st_mtime_ns
    )


def made_from(labels: Path) -> list[str]:
    """The formats that lie beside a label file as they were written."""
    return [
        name for name, path in beside(labels, (*ENDINGS,)).items() if is_as_written(path, labels)
    ]


def write(
    result: Segmentation,
    labels: Path,
    formats: tuple[str, ...],
    name: str,
    image: ImageLike | None = None,
) -> None:
    """`name` is the picture's. `image` is for a result that doesn't hold it."""
    status = labels.stat()
    for kind, path in beside(labels, formats).items():
        if kind in ("geojson", "svg", "csv"):
            getattr(result, f"to_{kind}")(path, image)
        elif kind == "coco":
            result.to_coco(path, file_name=name)
        elif kind == "labelme":
            result.to_labelme(path)
        else:
            result.to_yolo(path)
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
