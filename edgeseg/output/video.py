"""Pictures as an MP4 file, through PyAV."""

import contextlib
from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path

from PIL import Image

from edgeseg.errors import import_extra
from edgeseg.saving import replacing

_TICK = Fraction(1, 60_000)
_BT709 = 1


@contextlib.contextmanager
def video_file(path: Path, rate: Fraction) -> Iterator[Callable[[Image.Image, float], None]]:
    """A function that adds a picture at a time in seconds. All get the first one's size."""
    av = import_extra("av", "video", "Writing a video")
    with replacing(path) as file, av.open(file, "w", "mp4") as container:
        stream = container.add_stream("libx264", rate, {"preset": "ultrafast", "crf": "20"})
        codec = stream.codec_context
        codec.time_base, codec.colorspace = _TICK, _BT709
        last = -1

        def add(picture: Image.Image, seconds: float) -> None:
            nonlocal last
            if last < 0:  # H.264 takes only even sides
                codec.width, codec.height = (side + side % 2 for side in picture.size)
            frame = av.VideoFrame.from_image(picture).reformat(
                codec.width,
                codec.height,
                "yuv420p",
                dst_colorspace="ITU709",
                dst_color_range="MPEG",
            )
            frame.pts = last = max(round(seconds / _TICK), last + 1)
            frame.time_base = _TICK
            container.mux(stream.encode(frame))

        yield add
        if last >= 0:
            container.mux(stream.encode())
