"""The work on one image of a batch. It may run in another process, so all of it pickles."""

import contextlib
import functools
import os
import traceback
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from edgeseg.batch import exports
from edgeseg.batch.naming import Paths
from edgeseg.batch.origin import origin_of
from edgeseg.errors import ImageError, OptionError
from edgeseg.native.arrays import Array
from edgeseg.output import files
from edgeseg.output.segmentation import Segmentation, load, segment
from edgeseg.planning.options import Options
from edgeseg.planning.plan import Plan
from edgeseg.saving import start_of
from edgeseg.source import source_of
from edgeseg.source.files import FileSource
from edgeseg.source.mask import Mask
from edgeseg.version import VERSION
lazy from edgeseg.batch import overlays
lazy from edgeseg.batch.budget import SharedBudget


@dataclass(frozen=True, eq=False)
class BatchItem:
    """What became of one image. If it failed, `result` and all that comes from it raise `error`."""

    path: Path
    error: Exception | None = None
    output: Path | None = None  # the label file
    overlay: Path | None = None
    skipped: bool = False  # the outputs were already there, from the same input and options
    _record: files.Record | None = field(default=None, repr=False)
    _result: Segmentation | None = field(default=None, repr=False)

    def result(self) -> Segmentation:
        """The segmentation. If it went to a file, each call loads it from there."""
        self._checked()
        return load(self.output) if self.output else self._result  # type: ignore[return-value]

    @property
    def labels(self) -> Array:
        """`result().labels`."""
        return self.result().labels

    @property
    def n_segments(self) -> int:
        """The number of segments."""
        return self._checked().n_segments

    @property
    def plan(self) -> Plan:
        """The plan that was followed."""
        return self._checked().plan

    @property
    def timings(self) -> dict[str, float]:
        """Seconds for each stage, from when the image was segmented."""
        return self._checked().timings

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return self.result().__array__(dtype, copy)

    def _checked(self) -> files.Record:
        if self._record is None:
            raise self.error  # type: ignore[misc]
        return self._record


@dataclass(frozen=True, eq=False)
class Task:
    """What is the same for every image. Calling it never raises for one bad file."""

    options: Options
    mask: Mask | Array | None
    settings: str | None  # all that decides the labels beside the image; None if it is unknown
    resume: bool
    force: bool
    budget: SharedBudget | None = None
    formats: tuple[str, ...] = ()  # to export
    # A worker may have another working folder, and Dask must not take a new batch for an old one.
    folder: Path = field(default_factory=Path.cwd)
    batch: bytes = field(default_factory=functools.partial(os.urandom, 8))

    def __call__(self, paths: Paths) -> BatchItem:
        if paths.refusal:
            return BatchItem(paths.image, paths.refusal)
        labels, overlay = (path and self.folder / path for path in (paths.labels, paths.overlay))
        try:
            image = paths.image if Path.cwd() == self.folder else self.folder / paths.image
            record, result, skipped = self._do(image, labels, overlay, paths.named_by_user)
        except Exception as error:
            return BatchItem(paths.image, _without_locals(error))
        return BatchItem(paths.image, None, labels, overlay, skipped, record, result)

    def _do(
        self, image: Path, labels: Path | None, overlay: Path | None, named_by_user: bool
    ) -> tuple[files.Record, Segmentation | None, bool]:
        source, origin = source_of(image, self.mask), None
        if overlay:
            overlays.check_target(overlay)
        if labels:
            assert isinstance(source, FileSource)
            with source.encoded() as file:
                origin = origin_of(file, self.settings)
            if not self.force and (done := self._done(labels, overlay, origin, named_by_user)):
                return done, None, True
        room = self.budget and self.budget.room_for(source.header, bool(overlay))
        with room or contextlib.nullcontext():
            result = segment(source, self.options)
            record = files.Record(result.n_segments, result.plan, result.timings, origin)
            if not labels:
                return record, result, False
            for output in filter(None, (labels, overlay)):
                output.parent.mkdir(parents=True, exist_ok=True)
            formats = (*self.formats, *exports.made_from(labels))  # or they would be out of date
            files.write(labels, result.labels, record)
            if overlay:
                overlays.save(result, overlay, str(origin))
            exports.write(result, labels, formats, image.name)
            del result  # before the next job is let in
        return record, None, False

    def _done(
        self, labels: Path, overlay: Path | None, origin: str, named_by_user: bool
    ) -> files.Record | None:
        """The record of outputs that can stay. Raises if they are not this image's to replace."""
        record = _stored_record(labels)
        texts = {labels: record.origin if record else None}
        if overlay:
            texts[overlay] = overlays.origin_of(overlay)
        made = {output: text.split("/")[:2] for output, text in texts.items() if text}
        own = origin.split("/")
        exported = exports.beside(labels, self.formats).values()
        edited = [
            each for each in exported if each.exists() and not exports.is_as_written(each, labels)
        ]
        is_current = self.resume and self.settings and all(made.get(each) == own for each in texts)
        if is_current and all(each.exists() for each in exported):
            return record
        for each in edited:
            raise _kept(each, "was edited, or not made from the labels beside it")
        if record and not (record.origin and files.is_as_written(labels)):
            raise _kept(labels, "was edited or saved by other means, and may hold corrections")
        for output, earlier in made.items():
            if earlier[0] != own[0] and not named_by_user:
                raise _kept(output, "was made from another image, or before this one changed")
        return None


def settings_of(options: Options, mask: Mask | Array | None) -> str | None:
    """Text that changes with any option. Nothing shows whether a user's own method has changed."""
    method = options.method
    if method.name == "custom" or not method.is_built_in:
        return None
    hidden = None
    if mask is not None:
        bits = mask.bits if isinstance(mask, Mask) else np.ascontiguousarray(mask)
        hidden = mask.shape, zlib.crc32(bits.data)
    return repr((VERSION, options, hidden))


def _stored_record(labels: Path) -> files.Record | None:
    """None if there is nothing to lose. Raises for a file that is someone's own."""
    if not start_of(labels):
        return None
    try:
        return files.read_record(labels)
    except ImageError as error:
        if isinstance(error, files.DamagedError) and files.holds_labels(labels):
            return None
        raise _kept(labels, "is a file that this edgeseg didn't write") from error


def _kept(output: Path, reason: str) -> OptionError:
    remedy = "choose another output, or replace it with --force (force=True in Python)"
    return OptionError(f"{str(output)!r} {reason}: {remedy}.")


def _without_locals(error: Exception) -> Exception:
    """An error is kept until the batch ends, and must not keep the image's pixels with it."""
    link: BaseException | None = error
    while link:
        traceback.clear_frames(link.__traceback__)
        link = link.__context__
    return error
