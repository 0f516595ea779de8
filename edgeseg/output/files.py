"""Results on disk: a 16-bit PNG or an NPZ, each with the same JSON record inside."""

import contextlib
import dataclasses
import json
import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, Literal, NamedTuple, get_args, get_origin
lazy import zipfile

import numpy as np
lazy from PIL.PngImagePlugin import PngImageFile

from edgeseg.errors import EdgesegError, ImageError, OptionError
from edgeseg.native.arrays import Array
from edgeseg.output import png
from edgeseg.planning.plan import Plan
from edgeseg.saving import replacing, start_of
from edgeseg.source.header import checked_shape
from edgeseg.source.internals import decode_into_array
from edgeseg.source.pixels import strips

FORMAT = 1
SUFFIXES = (".png", ".npz")
_KEY = "edgeseg"
_LARGEST_IN_PNG = 65535


class DamagedError(ImageError):
    """A label file that is cut short or corrupt, so that nothing of a result is left in it."""


class Record(NamedTuple):
    """What a file holds beside the labels."""

    n_segments: int
    plan: Plan
    timings: dict[str, float]
    origin: str | None = None  # a batch's fingerprint of the input and the options


def checked_suffix(path: str | os.PathLike[str]) -> str:
    """The format that a label file's name asks for."""
    suffix = Path(path).suffix.lower()
    if suffix not in SUFFIXES:
        raise OptionError(f"cannot save labels as {os.fspath(path)!r}: end it in .png or .npz.")
    return suffix


def holds_labels(path: str | os.PathLike[str]) -> bool:
    """Whether a file starts as `write` starts one, even if the rest is damaged."""
    start = start_of(path)
    return any(mark.encode() in start[:64] for mark in (f"tEXt{_KEY}\0", f"{_KEY}.npy"))


def is_as_written(path: Path) -> bool:
    """Whether `write` encoded a whole label file. An editor may have carried the record over."""
    with path.open("rb") as file:
        start = file.read(30)
        if start.startswith(png.SIGNATURE):
            return png.has_own_ending(file)
    # numpy's entries have an extra field in their header, and those of zip tools a real date.
    with zipfile.ZipFile(path) as archive:
        entries = [(each.compress_type, each.date_time[0]) for each in archive.infolist()]
    return start.endswith(bytes(2)) and entries == [(zipfile.ZIP_DEFLATED, 1980)] * 2


def write(path: str | os.PathLike[str], labels: Array, record: Record) -> None:
    """Write the whole file or nothing, without copying the labels."""
    text = json.dumps({"format": FORMAT} | record._asdict() | {"plan": record.plan.to_dict()})
    is_png = checked_suffix(path) == ".png"
    if is_png and labels.itemsize > 2 and (largest := int(labels.max())) > _LARGEST_IN_PNG:
        raise OptionError(
            f"the labels reach {largest:,}, but a 16-bit PNG holds at most {_LARGEST_IN_PNG:,}: "
            "save them as .npz."
        )
    with replacing(path) as file:
        if is_png:
            png.write_png(file, labels.astype(np.uint16, copy=False), _KEY, text)
        else:
            _write_npz(file, labels, text)


def read(path: str | os.PathLike[str]) -> tuple[Array, Record]:
    """The labels and their record."""
    with _opened(path) as (record, stored):
        labels = stored["labels"] if isinstance(stored, np.lib.npyio.NpzFile) else _decoded(stored)
        if labels.dtype not in (np.uint16, np.uint32) or labels.shape != record.plan.shape:
            raise ValueError(f"its labels, {labels.dtype} {labels.shape}, don't fit its plan")
        return np.ascontiguousarray(labels), record


def read_record(path: str | os.PathLike[str]) -> Record:
    """The record of a file that is complete, without decoding its labels."""
    with _opened(path) as (record, stored):
        if not isinstance(stored, np.lib.npyio.NpzFile):
            stored.verify()
        return record


def _decoded(image: PngImageFile) -> Array:
    """Straight into the array. Through Pillow's own memory, they would be held three times."""
    if image.mode != "I;16":
        raise ValueError(f"its labels are in the mode {image.mode}, not 16-bit grey")
    labels = decode_into_array(image)
    labels.fill(0)  # its pixels may end early without an error
    image.load()
    return labels.view("<u2")[..., 0]


def _write_npz(file: IO[bytes], labels: Array, text: str) -> None:
    """As `np.savez_compressed`, but at the quickest level and with no copy."""
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open(f"{_KEY}.npy", "w") as entry:
            np.save(entry, text)
        with archive.open("labels.npy", "w") as entry:
            header = np.lib.format.header_data_from_array_1_0(labels)
            np.lib.format.write_array_header_1_0(entry, header)
            for rows in strips((labels.shape[0], labels.shape[1])):
                entry.write(labels[rows].data)


@contextlib.contextmanager
def _opened(path: str | os.PathLike[str]) -> Iterator[tuple[Record, Any]]:
    name = repr(os.fspath(path))
    try:
        with Path(path).open("rb") as file:
            start = file.read(len(png.SIGNATURE))
            file.seek(0)
            stored: Any = None
            text = None
            if start == png.SIGNATURE:
                stored = PngImageFile(file)
                checked_shape(stored.height, stored.width, name)
                text = stored.info.get(_KEY)
            elif start.startswith(b"PK"):
                stored = np.load(file, allow_pickle=False)
                text = stored.get(_KEY)
            if text is None:
                raise ImageError(
                    f"{name} holds no edgeseg result: pass a .png or .npz file from save() or "
                    "`edgeseg segment`."
                )
            yield _parsed(str(text), name), stored
    except EdgesegError, MemoryError:
        raise
    except Exception as error:  # zipfile, zlib, json and Pillow each have their own kinds
        cause = getattr(error, "strerror", None) or f"it is damaged ({error})"
        raise DamagedError(f"cannot load {name}: {cause}.") from error


def _parsed(text: str, name: str) -> Record:
    try:
        fields = json.loads(text)
        if (version := fields["format"]) == FORMAT:
            fields["plan"] = Plan.from_dict(fields["plan"])
            return _sensible(Record._make(fields[key] for key in Record._fields))
    except (ValueError, TypeError, KeyError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ImageError(f"cannot load {name}: its record is damaged ({cause}).") from error
    remedy = "upgrade it" if type(version) is int and version > FORMAT else "it is damaged"
    raise ImageError(f"{name} has format {version!r}, but edgeseg reads format {FORMAT}: {remedy}.")


def _sensible(record: Record) -> Record:
    plan = record.plan
    values = record._asdict() | vars(plan)
    kinds = Record.__annotations__ | {each.name: each.type for each in dataclasses.fields(plan)}
    limits = {
        "n_segments": lambda count: type(count) is int and count <= math.prod(plan.shape),
        "shape": lambda shape: all(type(side) is int and side for side in shape),
        "working_shape": lambda shape: all(type(side) is int and side for side in shape),
        "scale": lambda scale: 0 < scale <= 1,
        "threads": bool,
        "decode_shrink": bool,
    }
    for key in sorted(kinds, key="n_segments".__eq__):  # its limit rests on the shape
        value = values[key]
        if not _is_a(value, kinds[key]) or (key in limits and not limits[key](value)):
            raise ValueError(f"{key} cannot be {value!r}")
    return record


def _is_a(value: Any, kind: Any) -> bool:
    """Whether a value is what its annotation says. No number in a record is negative."""
    origin, parts = get_origin(kind), get_args(kind)
    if kind in (int, float):
        return type(value) in (int, float) and 0 <= value < math.inf
    if origin is Literal:
        return value in parts
    if origin is dict:
        return isinstance(value, dict) and all(_is_a(item, parts[1]) for item in value.values())
    if origin is tuple or hasattr(kind, "_fields"):
        parts = (
            parts[:1] * len(value) if ... in parts else parts or (*kind.__annotations__.values(),)
        )
        return len(value) == len(parts) and all(map(_is_a, value, parts, strict=True))
    return any(_is_a(value, part) for part in parts) if parts else isinstance(value, kind)
