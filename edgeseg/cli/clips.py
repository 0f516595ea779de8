"""What `segment` and `select` do with a video: a file and a JSON line for each frame."""

import argparse
import contextlib
import json
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

from edgeseg.batch.exports import ENDINGS
from edgeseg.errors import OptionError
from edgeseg.native.arrays import Array
from edgeseg.output.masks import check_target
from edgeseg.output.video import video_file
from edgeseg.source.video import Clip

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
    from tqdm import tqdm

    clip, (folder, suffix, overlay), count = Clip(path), outputs, 0
    earlier = _earlier_outputs(clip, outputs, args.force)
    with contextlib.ExitStack() as held, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* is cut short or damaged")  # it gets a line below
        bar = held.enter_context(
            tqdm(clip, total=clip.count, unit="frame", leave=False, disable=None)
        )
        for count, frame in enumerate(bar, 1):
            done = work(frame)
            if count == 1:  # only now is it sure that the options will do
                folder.mkdir(parents=True, exist_ok=True)
                for each in earlier:
                    each.unlink()
                lines = held.enter_context((folder / LINES).open("w", 1, "utf-8"))
                add = overlay and held.enter_context(video_file(overlay, clip.rate))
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


def _earlier_outputs(clip: Clip, outputs: Outputs, force: bool) -> list[Path]:
    """They may hold corrections. If they stayed, a shorter clip would leave some behind."""
    folder, _, overlay = outputs
    if overlay:
        check_target(overlay, (".mp4",), clip.path)
    endings = ".png", ".npz", *ENDINGS.values()
    earlier = sorted(each for ending in endings for each in folder.glob("[0-9]" * 6 + ending))
    for taken in (*earlier[:1], folder / LINES, overlay):
        if taken and taken.exists() and not force:
            raise OptionError(
                f"{str(taken)!r} is there already: pass --force, or choose another name."
            )
    return earlier
