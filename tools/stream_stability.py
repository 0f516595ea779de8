"""How well `Stream` keeps its ids on a slow, noisy pan across each photo, and what that costs.

    python tools/stream_stability.py [--data ../shared/data] [--speed 4] [--noise 3]

`kept` is the share of pixels whose id is the same in the next frame once the pan is taken out.
`like run` is the Covering of the stream's segments against `run`'s on the same frame, and
`run itself` that of `run` against its own result one frame earlier, which is the ceiling.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

import edgeseg


def pan(path, size, frames, step, noise):
    """Frames of `size` from the photo, scaled to just hold the pan, each with fresh noise."""
    (width, height), (down, across) = size, step
    photo = ImageOps.exif_transpose(Image.open(path)).convert("RGB")
    whole = (width + across * frames, height + down * frames)
    scene = np.asarray(ImageOps.fit(photo, whole, Image.Resampling.BILINEAR))
    random = np.random.default_rng(0)
    grain = (noise * random.standard_normal(2 * height * width * 3, np.float32)).round()
    for index in range(frames):
        view = scene[index * down :, index * across :][:height, :width]
        fresh = grain[random.integers(view.size) :][: view.size].reshape(view.shape)
        yield (view + fresh).clip(0, 255).astype(np.uint8)


def aligned(earlier, later, step):
    """The parts of two frames that show the same ground."""
    moved = earlier[step[0] :, step[1] :]
    return moved, later[: moved.shape[0], : moved.shape[1]]


def timed(function, *arguments, **keywords):
    start = time.process_time()
    return function(*arguments, **keywords).labels, time.process_time() - start


def measure(frames, step, **options):
    """For each frame but the first: kept, like run, run itself, and the two times in ms."""
    stream, last, rows = edgeseg.Stream(**options), None, []
    for index, frame in enumerate(frames):
        calls = [lambda f: timed(stream.run, f), lambda f: timed(edgeseg.run, f, **options)]
        order = 1 if index % 2 else -1  # whichever goes second finds the frame in the cache
        (ids, streaming), (labels, running) = [call(frame) for call in calls[::order]][::order]
        if last:
            kept = np.mean(np.equal(*aligned(last[0], ids, step)))
            pairs = (ids, labels), aligned(last[1], labels, step)
            alike = [edgeseg.metrics.covering(a[::4, ::4], b[::4, ::4]) for a, b in pairs]
            rows.append((kept, *alike, 1000 * streaming, 1000 * running))
        last = ids, labels
    return np.array(rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default="../shared/data")
    parser.add_argument("--size", type=int, nargs=2, default=(1920, 1080), metavar=("W", "H"))
    parser.add_argument("--frames", type=int, default=30)
    parser.add_argument(
        "--speed", type=int, default=4, help="pixels a frame across; 1/4 of it down"
    )
    parser.add_argument("--noise", type=float, default=3, help="σ in grey levels")
    parser.add_argument("--profile", default="glass")
    parser.add_argument("--method")
    args = parser.parse_args()
    step = args.speed // 4, args.speed
    print(f"{'':24}  kept  worst  like run  run itself  stream ms  run ms")
    line, table = "{:24}{:6.3f} {:6.3f} {:9.2f} {:11.2f} {:10.2f} {:7.2f}", []
    for path in sorted((args.data / "photos").glob("*.jpg")):
        frames = pan(path, args.size, args.frames, step, args.noise)
        rows = measure(frames, step, profile=args.profile, method=args.method)
        means, times = rows[:, :3].mean(axis=0), np.median(rows[:, 3:], axis=0)
        table.append((means[0], rows[:, 0].min(), *means[1:], *times))
        print(line.format(path.stem, *table[-1]), flush=True)
    print(line.format("mean", *np.mean(table, axis=0)))


if __name__ == "__main__":
    main()
