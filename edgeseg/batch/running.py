"""Runs a batch here, on threads, or on any executor."""

import contextlib
import inspect
import os
from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from typing import Any, Literal

lazy from tqdm import tqdm

from edgeseg.batch import exports
from edgeseg.batch.naming import PathLike, Paths, laid_out
from edgeseg.batch.task import BatchItem, Task, settings_of
from edgeseg.errors import OptionError, checked_whole, unknown_name
from edgeseg.output.files import SUFFIXES
from edgeseg.planning.options import Options
from edgeseg.planning.profile import ProfileLike
from edgeseg.saving import remove_abandoned_parts
from edgeseg.source import MaskLike, read_mask
lazy from edgeseg.batch.budget import SharedBudget
lazy from edgeseg.memory.resident import release_freed_heap, return_large_blocks

_MOST_WAITING = 4096  # tasks that are with the executor at once


def run_many(
    paths: PathLike | Iterable[PathLike],
    profile: ProfileLike = "host",
    *,
    output: PathLike | None = None,
    executor: Executor | None = None,
    jobs: int = 1,
    overlay: bool = False,
    format: Literal["png", "npz"] = "png",
    export: str | Iterable[str] = (),
    resume: bool = True,
    force: bool = False,
    progress: bool = False,
    **options: Any,
) -> list[BatchItem]:
    """Segment files and folders. Returns one item for each image, in order, even if it failed.

    Args:
        paths: files, and folders to search for images.
        profile: as for `run`, whose other keywords are taken too, but for `channels`.
        output: a folder for the label files. Without it, all the labels stay in memory.
        executor: any `concurrent.futures` executor. Each image there has the whole budget.
        jobs: threads in this process, which share one budget. They don't change the labels.
        overlay: also write a JPEG with the boundaries drawn on it.
        format: "png", or "npz", which also holds more than 65,535 segments.
        export: any of "geojson", "svg", "csv", "coco", "labelme" and "yolo", to write as well.
        resume: skip an image whose outputs came from the same bytes and the same options.
        force: redo everything, even over corrected labels, another image's outputs or other files.
        progress: show a bar on standard error, if that is a terminal.
    """
    if f".{format}" not in SUFFIXES:
        raise unknown_name("format", format, (suffix[1:] for suffix in SUFFIXES))
    if (overlay or export) and output is None:
        raise OptionError("overlay=True and export write files: pass a folder as output=.")
    arguments = [paths] if isinstance(paths, str | os.PathLike) else paths
    batch = laid_out(arguments, output, f".{format}", overlay)
    items = run_batch(batch, executor, jobs, resume, force, export, profile=profile, **options)
    with contextlib.closing(items):
        if not progress:
            return list(items)
        return list(tqdm(items, total=len(batch), unit="image", leave=False, disable=None))


def run_batch(
    batch: list[Paths],
    executor: Executor | None,
    jobs: int,
    resume: bool,
    force: bool,
    export: str | Iterable[str] = (),
    mask: MaskLike | None = None,
    **keywords: Any,
) -> Generator[BatchItem]:
    """The items in order, each as it is ready. Closing this cancels what has not started."""
    checked_whole(jobs, "jobs")
    if executor is not None and jobs > 1:
        raise OptionError("an executor has its own number of workers: leave out jobs.")
    if keywords.pop("channels", "RGB") != "RGB":
        raise OptionError(
            "channels is for arrays, and a batch's files know their own: leave it out."
        )
    known = inspect.signature(Options.checked).parameters.keys()
    for name in keywords.keys() - known:
        own = inspect.signature(run_many).parameters.keys() - {"options", *known}
        raise unknown_name("keyword", name, sorted([*known, *own, "mask"]))
    options = Options.checked(**keywords)
    inside, _ = read_mask(mask, options.budget)
    formats = exports.checked_formats(export)
    outputs = [path for each in batch for path in (each.labels, each.overlay) if path]
    outputs += [
        p for each in batch if each.labels for p in exports.beside(each.labels, formats).values()
    ]
    remove_abandoned_parts(outputs)
    budget = SharedBudget(options) if jobs > 1 else None
    task = Task(options, inside, settings_of(options, inside), resume, force, budget, formats)
    if executor is not None:
        yield from _on_executor(executor, task, batch)
    elif jobs > 1:
        return_large_blocks()
        with ThreadPoolExecutor(jobs, "edgeseg-job") as threads:
            yield from _on_executor(threads, task, batch)
    else:
        for index, paths in enumerate(batch):
            if index:  # or the heap may keep the last image's freed pixels beside this one's
                release_freed_heap()
            yield task(paths)


def _on_executor(executor: Executor, task: Task, batch: list[Paths]) -> Generator[BatchItem]:
    waiting: deque[Future[BatchItem]] = deque()
    try:
        for index, paths in enumerate(batch):
            for later in batch[index + len(waiting) : index + _MOST_WAITING]:
                waiting.append(_submitted(executor, task, later))
            try:
                item = waiting[0].result()
            except Exception as error:  # its worker died, or the task doesn't pickle
                item = BatchItem(paths.image, error)
            waiting.popleft()
            yield item
    finally:
        for future in waiting:
            future.cancel()


def _submitted(executor: Executor, task: Task, paths: Paths) -> Future[BatchItem]:
    try:
        return executor.submit(task, paths)
    except BrokenExecutor as error:  # the items that are done must still be returned
        failed: Future[BatchItem] = Future()
        failed.set_exception(error)
        return failed
