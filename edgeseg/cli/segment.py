"""Segment photos or videos, and write their labels as 16-bit PNG files.

With a folder as the output, photo.jpg gives photo.jpg.labels.png there, and a rerun skips what is
done. An image that fails is reported, the rest go on, and the exit status is 1.

clip.mp4 gives the folder clip.mp4.labels, with a file for each frame, whose labels are ids that
last, and a line for each in frames.jsonl. Folders are not searched for videos, and a video is
redone only with --force.

Examples:
  edgeseg segment photo.jpg --profile glass -o labels.png --overlay overlay.jpg
  edgeseg segment photos/ -o labels/ --jobs 4 --max-memory 200MB --json
  edgeseg segment photo.jpg --export geojson,svg,csv
  edgeseg segment clip.mp4 -o labels/ --overlay overlay.mp4
"""

import argparse
import contextlib
import json
import os
import sys
from pathlib import Path
from typing import Any

lazy from tqdm import tqdm

import edgeseg
from edgeseg.batch import exports
from edgeseg.batch.naming import Paths, guarded, laid_out
from edgeseg.batch.running import run_batch
from edgeseg.batch.task import BatchItem
from edgeseg.cli.options import add_run_options, run_options
from edgeseg.errors import EdgesegError, OptionError
from edgeseg.native.arrays import Array
from edgeseg.output.files import SUFFIXES, checked_suffix
from edgeseg.planning.units import format_seconds
from edgeseg.source.video import is_video
lazy from edgeseg.cli.clips import Done, Outputs, work_through
lazy from edgeseg.memory import resident
lazy from edgeseg.output.regions import measure_regions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("images", nargs="+", metavar="IMAGE", help="files, or folders to search")
    add("--output", "-o", default=".", help="a folder (default: .), or one image's .png or .npz")
    add(
        "--overlay",
        nargs="?",
        const=True,
        metavar="FILE",
        help="also draw the boundaries on the photo, as this file or beside the labels",
    )
    add(
        "--export",
        default="",
        metavar="FORMATS",
        help=f"also write any of {','.join(exports.ENDINGS)}",
    )
    add("--json", action="store_true", help="print one line of JSON for each image")
    add("--format", choices=("png", "npz"), help="of the labels in a folder (default: png)")
    add("--jobs", "-j", type=int, default=1, metavar="N", help="images at once, in one budget")
    add("--force", action="store_true", help="redo all, and replace files in the labels' way")
    add_run_options(parser)


def main(args: argparse.Namespace) -> int:
    videos = [each for each in args.images if is_video(each)]
    folders = _video_outputs(videos, args)
    args.images = [each for each in args.images if each not in videos]
    failed = _segment_images(args) if args.images else 0
    for video, outputs in zip(videos, folders, strict=True):
        try:
            failed |= _segment_video(video, outputs, args)
        except EdgesegError as error:
            print(f"edgeseg: {error}", file=sys.stderr)
            failed = 1
    return failed


def _video_outputs(videos: list[str], args: argparse.Namespace) -> list[Outputs]:
    output, names = Path(args.output), [Path(each).name for each in videos]
    names_one = isinstance(args.overlay, str) and len(args.images) > 1
    names_a_file = output.suffix.lower() in SUFFIXES or is_video(output)
    if videos and (names_one or len(set(names)) < len(names) or names_a_file):
        raise OptionError(
            "each video needs a folder and an overlay of its own: pass a folder to -o, put "
            "--overlay last with no name, and give videos of one name in separate runs."
        )
    return [
        Outputs(
            output / f"{name}.labels",
            f".{args.format or 'png'}",
            output / f"{name}.overlay.mp4"
            if args.overlay is True
            else args.overlay and Path(args.overlay),
        )
        for name in names
    ]


def _segment_video(path: str, outputs: Outputs, args: argparse.Namespace) -> int:
    stream = edgeseg.Stream(**run_options(args), reuse_labels=True)
    formats = exports.checked_formats(args.export)

    def work(frame: Array) -> Done:
        result = stream.run(frame)
        regions = measure_regions(result.labels, None)
        boxes = zip(
            *(regions[side].tolist() for side in ("left", "top", "right", "bottom")), strict=True
        )
        listed = zip(regions["label"].tolist(), regions["area"].tolist(), boxes, strict=True)
        segments = [dict(zip(("id", "area", "box"), each, strict=True)) for each in listed]
        fields = {"n_segments": result.n_segments, "segments": segments, "timings": result.timings}

        def save(target: Path) -> None:
            result.save(target)
            exports.write(result, target, formats, f"{target.stem}.jpg", frame)

        return Done(fields, save, lambda: result.overlay(frame))

    return work_through(path, work, outputs, args)


def _segment_images(args: argparse.Namespace) -> int:
    batch, resume = _batch(args)
    if len(batch) > 1:  # holds less than trimming between images, but lasts for the whole process
        resident.return_large_blocks()
    failed = False
    items = run_batch(batch, None, args.jobs, resume, args.force, args.export, **run_options(args))
    with contextlib.closing(items):
        shown: Any = items
        write: Any = print
        if len(batch) > 1 and sys.stderr.isatty():
            shown, write = tqdm(items, total=len(batch), unit="image", leave=False), tqdm.write
        for item in shown:
            if item.error:
                failed = True
                write(f"edgeseg: {_problem(item)}", file=sys.stderr)
            if args.json:
                write(json.dumps(_fields(item)))
            elif not item.error:
                write(_summary(item))
            sys.stdout.flush()
    return int(failed)


def _batch(args: argparse.Namespace) -> tuple[list[Paths], bool]:
    """The files to read and write, and whether those that are done may be skipped."""
    first, output = Path(args.images[0]), Path(args.output)
    overlay = Path(args.overlay) if isinstance(args.overlay, str) else None
    is_one = len(args.images) == 1 and not first.is_dir()
    names_a_file = output.suffix if is_one else output.suffix.lower() in SUFFIXES
    is_folder = output.is_dir() or args.output.endswith(os.sep) or not names_a_file
    if not is_one and (overlay or not is_folder):
        raise OptionError(
            f"{str(overlay or output)!r} names one file, but there may be several images: pass a "
            "folder to -o, and put --overlay last, with no name."
        )
    if is_folder:
        batch = laid_out(args.images, output, f".{args.format or 'png'}", args.overlay is True)
    else:
        if args.format not in (None, checked_suffix(output)[1:]):
            raise OptionError(
                f"{str(output)!r} doesn't match --format {args.format}: end it in .{args.format}, "
                "or leave out --format."
            )
        beside = output.with_suffix(".overlay.jpg") if args.overlay else None
        batch = [Paths(first, output, beside, named_by_user=True)]
    if is_one:
        batch = guarded([batch[0]._replace(overlay=overlay or batch[0].overlay)])
    return batch, is_folder


def _problem(item: BatchItem) -> str:
    message = " ".join(str(item.error).splitlines()) or type(item.error).__name__
    is_named = f"{item.path.name}'" in message
    return message if is_named else f"{_printable(item.path)}: {message}"


def _summary(item: BatchItem) -> str:
    took = "done before" if item.skipped else format_seconds(sum(item.timings.values()))
    outputs = ", ".join(_printable(_short(path)) for path in (item.output, item.overlay) if path)
    return f"{_printable(item.path)}: {item.n_segments} segments, {took} -> {outputs}"


def _fields(item: BatchItem) -> dict[str, object]:
    if item.error:
        return {"input": str(item.path), "status": "failed", "error": _problem(item)}
    return {
        "input": str(item.path),
        "status": "skipped" if item.skipped else "done",
        "output": str(item.output),
        "overlay": item.overlay and str(item.overlay),
        "n_segments": item.n_segments,
        "plan": item.plan.to_dict(),
        "timings": item.timings,
    }


def _short(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def _printable(path: Path) -> str:
    return str(path) if str(path).isprintable() else repr(str(path))
