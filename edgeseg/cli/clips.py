"""What `segment` and `select` do with a video: a file and a JSON line for each frame."""

import argparse
import contextlib
import itertools
import json
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image
lazy from tqdm import tqdm

from edgeseg.batch import exports
from edgeseg.errors import OptionError
from edgeseg.native.arrays import Array
from edgeseg.output.masks import check_target
from edgeseg.output.video import video_file
from edgeseg.source.video import Clip, is_video

LINES = "frames.jsonl"


class Done(NamedTuple):
    """What became of one frame."""

    fields: dict[str, Any]
    save: Callable[[Path], None]
    overlay: Callable[[], Image.Image]


class Outputs(NamedTuple):
    folder: Path
    suffix: str
    overlay: Path | None


def work_through(
    path: str, work: Callable[[Array], Done], outputs: Outputs, args: argparse.Namespace
) -> int:
    """Frame n goes to 00000n.png in the folder. The status is 1 if the clip is cut short."""
    clip, (folder, suffix, overlay), count = Clip(path), outputs, 0
    earlier = _earlier_outputs(clip, outputs, args)
    with contextlib.ExitStack() as held, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* is cut short or damaged")  # it gets a line below
        bar = held.enter_context(
            tqdm(clip, total=clip.count, unit="frame", leave=False, disable=None)
        )
        for count, frame in enumerate(bar, 1):
            done = work(frame)
            if count == 1:  # only now is it sure that the options will do
                add = overlay and held.enter_context(video_file(overlay, clip.rate))
                folder.mkdir(parents=True, exist_ok=True)
                for each in earlier:
                    each.unlink()
                lines = held.enter_context((folder / LINES).open("w", 1, "utf-8"))
            done.save(target := folder / f"{count - 1:06}{suffix}")
            place = {"input": path, "frame": count - 1, "time": round(clip.time, 6)}
            print(line := json.dumps(place | {"output": str(target)} | done.fields), file=lines)
            if args.json:
                tqdm.write(line)
                sys.stdout.flush()
            if add:
                add(done.overlay(), clip.time)
    if not args.json:
        print(f"{path!r}: {count} frames -> " + ", ".join(str(p) for p in (folder, overlay) if p))
    if clip.damage:
        print(f"edgeseg: {clip.damage} Those frames are written.", file=sys.stderr)
    return int(bool(clip.damage))


def _earlier_outputs(clip: Clip, outputs: Outputs, args: argparse.Namespace) -> list[Path]:
    """The files of the run that is being replaced, of which a shorter clip would leave some."""
    (folder, suffix, overlay), inputs = outputs, (clip.path, getattr(args, "guess", None))
    if is_video(folder):
        raise OptionError(f"{str(folder)!r} is to be a folder: name a video with --overlay.")
    if overlay:
        check_target(overlay, (".mp4",), *inputs)
        if overlay.parent.absolute() in (folder.absolute(), *folder.absolute().parents):
            overlay.parent.mkdir(parents=True, exist_ok=True)
    in_the_way = sorted(folder.glob("[0-9]" * 6 + suffix))
    for each in in_the_way:
        check_target(each, (suffix,), *inputs)
    for taken in (*in_the_way[:1], folder / LINES, overlay):
        if taken and taken.exists() and not args.force:
            raise OptionError(
                f"{str(taken)!r} is there already: pass --force, or choose another name."
            )
    count = (folder / LINES).read_bytes().count(b"\n") if (folder / LINES).exists() else 0
    frames = [folder / f"{index:06}{suffix}" for index in range(count)]
    made = (exports.beside(each, tuple(exports.made_from(each))).values() for each in frames)
    return [each for each in itertools.chain(frames, *made) if each.exists()]
