"""Results on disk: a 16-bit PNG or an NPZ, each with the same JSON record inside."""

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from edgeseg.errors import EdgesegError, ImageError, OptionError
from edgeseg.native.arrays import Array
from edgeseg.output import png
from edgeseg.planning.plan import Plan
from edgeseg.saving import replacing
from edgeseg.source.header import checked_shape
from edgeseg.source.pixels import strips

FORMAT = 1
SUFFIXES = (".png", ".npz")
_KEY = "edgeseg"
_LARGEST_IN_PNG = 65535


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
    try:
        if not Path(path).is_file():  # looking into a pipe would use it up
            return False
        with Path(path).open("rb") as file:
            start = file.read(64)
    except OSError:
        return False
    return any(mark.encode() in start for mark in (f"tEXt{_KEY}\0", f"{_KEY}.npy"))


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
        labels = stored["labels"] if isinstance(stored, np.lib.npyio.NpzFile) else np.array(stored)
        if labels.dtype not in (np.uint16, np.uint32) or labels.shape != record.plan.shape:
            raise ValueError(f"its labels, {labels.dtype} {labels.shape}, don't fit its plan")
        return np.ascontiguousarray(labels), record


def read_record(path: str | os.PathLike[str]) -> Record:
    """The record of a file that is complete, without decoding its labels."""
    with _opened(path) as (record, stored):
        if not isinstance(stored, np.lib.npyio.NpzFile):
            stored.verify()
        return record


def _write_npz(file: IO[bytes], labels: Array, text: str) -> None:
    """As `np.savez_compressed`, but at the quickest level and with no copy."""
    import zipfile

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
    from PIL.PngImagePlugin import PngImageFile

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
    except (EdgesegError, MemoryError):
        raise
    except Exception as error:  # zipfile, zlib, json and Pillow each have their own kinds
        cause = getattr(error, "strerror", None) or f"it is damaged ({error})"
        raise ImageError(f"cannot load {name}: {cause}.") from error


def _parsed(text: str, name: str) -> Record:
    fields = json.loads(text)
    if fields["format"] != FORMAT:
        raise ImageError(
            f"{name} has format {fields['format']!r}, but this edgeseg reads format {FORMAT}: "
            "upgrade it."
        )
    plan = Plan.from_dict(fields["plan"])
    return Record(int(fields["n_segments"]), plan, dict(fields["timings"]), fields["origin"])
