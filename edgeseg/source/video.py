"""Video files as upright RGB frames, through PyAV."""

import os
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any
lazy from fractions import Fraction

import numpy as np

from edgeseg.errors import ImageError, import_extra
from edgeseg.native.arrays import Array
from edgeseg.source.header import Picture, checked_shape
from edgeseg.source.pillow import upright
from edgeseg.source.pixels import BytePixels
from edgeseg.source.reporting import VIDEO_SUFFIXES, reporting
lazy from edgeseg.source import colour, spaces

_UNSPECIFIED = 2  # FFmpeg's number for a colour matrix that the file doesn't name
_USUAL_RATE = 25


def is_video(path: str | os.PathLike[str]) -> bool:
    """By its name."""
    return Path(path).suffix.lower() in VIDEO_SUFFIXES and not Path(path).is_dir()


class Clip:
    """A video's frames, one at a time. Each pass over it reads the file again.

    Attributes:
        rate: frames a second.
        count: about how many frames the file says it has, or None.
        time: the seconds from the start at which the latest frame shows.
        damage: once a pass has ended early, a sentence that says why. Until then None.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._av = import_extra("av", "video", "Reading a video")
        self.path, self._name = Path(path).absolute(), repr(os.fspath(path))
        self.time = 0.0
        self.damage: str | None = None
        with self._opened() as container:
            stream = container.streams.video[0]
            self.rate: Fraction = (
                stream.guessed_rate or stream.average_rate or Fraction(_USUAL_RATE)
            )
            self._seconds = (container.duration or 0) / self._av.time_base
            if container.format.name == "avi":  # whose duration FFmpeg cuts to the file's size
                self._seconds = stream.frames * float(stream.time_base)
            counts = stream.frames, round(self._seconds * self.rate)  # a trim hides some frames
            self.count: int | None = min(filter(None, counts), default=None)
            checked_shape(
                stream.codec_context.height or 1, stream.codec_context.width or 1, self._name
            )

    def __iter__(self) -> Iterator[Array]:
        good, cause, self.damage = 0, None, None
        with self._opened() as container:
            stream, start, end = container.streams.video[0], None, 0.0
            try:
                for packet in container.demux():
                    if (
                        packet.pts is not None
                    ):  # of any stream, as the file's length is the longest's
                        end = max(
                            end, float((packet.pts + (packet.duration or 0)) * packet.time_base)
                        )
                    if packet.stream is stream:
                        for frame in _decoded(packet):
                            start = frame.time if start is None else start
                            self.time = (
                                good / float(self.rate)
                                if frame.time is None
                                else frame.time - start
                            )
                            yield np.ascontiguousarray(_rgb(frame, stream.sample_aspect_ratio))
                            good += 1
                if 0 < end < self._seconds - max(0.25, 3 / self.rate):
                    cause = "it ends too soon"
            except (self._av.FFmpegError, EOFError) as error:
                cause = getattr(error, "strerror", None) or str(error)
        if not good:
            raise ImageError(
                f"cannot read {self._name}: it has no whole frame ({cause or 'it is empty'})."
            )
        if cause:
            self.damage = f"{self._name} is cut short or damaged after {good} frames ({cause})."
            warnings.warn(self.damage, stacklevel=2)

    def _opened(self) -> Any:
        with reporting(self._name, OSError):
            self.path.open("rb").close()
        try:
            # A file can be a playlist, and must not make us fetch anything.
            container = self._av.open(f"file:{self.path}", options={"protocol_whitelist": "file"})
        except self._av.FFmpegError as error:
            raise ImageError(
                f"cannot read {self._name} as a video: {error.strerror}. An MP4 or MOV that was "
                "cut short may have lost its index, without which none of it can be read."
            ) from error
        if not container.streams.video:
            container.close()
            raise ImageError(f"{self._name} has no video in it.")
        if container.streams.video[0].codec_context is None:
            container.close()
            raise ImageError(f"{self._name} is in a codec that FFmpeg cannot decode: convert it.")
        return container


def frames(path: str | os.PathLike[str]) -> Clip:
    """A video's frames as upright (H, W, 3) uint8 RGB arrays. It needs the `video` extra.

    A clip that is cut short gives the frames before the damage, and then a warning.
    """
    return Clip(path)


def _decoded(packet: Any) -> Iterator[Any]:
    """Of a packet that is only partly there, the decoder would make up the rest."""
    is_whole = not packet.is_corrupt
    for frame in packet.decode() if is_whole else packet.stream.decode(None):
        if frame.is_corrupt:
            raise EOFError("a frame is corrupt")
        yield frame
    if not is_whole:
        raise EOFError("a frame is incomplete")


def _rgb(frame: Any, pixel_width: Fraction | None) -> Array:
    """As a player shows it. Those take a video with no matrix to be BT.709 from 720 lines up."""
    is_709 = frame.colorspace == _UNSPECIFIED and min(frame.width, frame.height) >= 720
    is_709 = is_709 and "yuvj" not in frame.format.name  # that is JPEG's own
    width = max(round(frame.width * (pixel_width or 1)), 1)
    checked_shape(frame.height, width, "a frame")
    stored = frame.to_ndarray(
        width=width,
        format="rgb24",
        src_color_range=frame.color_range,
        src_colorspace="ITU709" if is_709 else None,
    )
    if profile := spaces.numbered(frame.color_primaries, frame.color_trc):
        stored = colour.in_srgb(Picture(BytePixels(stored)), profile).pixels.read(slice(None))
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
        return stored
    (x_to_x, x_to_y, _), (y_to_x, y_to_y, _), _ = (
        np.frombuffer(matrix, np.int32).reshape(3, 3).tolist()
    )
    if abs(x_to_y) > abs(x_to_x):
        return upright(stored, (True, x_to_y < 0, y_to_x < 0))
    return upright(stored, (False, y_to_y < 0, x_to_x < 0))
