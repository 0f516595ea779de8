"""What Pillow or the file system raises, as an `ImageError` that names the cause."""

import contextlib
from collections.abc import Iterator

from PIL import Image, UnidentifiedImageError

from edgeseg.errors import ImageError
from edgeseg.source.header import MAX_PIXELS

VIDEO_SUFFIXES = (
    ".mp4",
    ".m4v",
    ".mov",
    ".mkv",
    ".webm",
    ".avi",
    ".mts",
    ".ts",
    ".h264",
    ".h265",
    ".mjpeg",
)


@contextlib.contextmanager
def reporting(name: str, kinds: type[Exception] = Exception) -> Iterator[None]:
    """For a block of their calls alone, or an error of ours would pass for a bad file.

    Pillow's decoders raise many kinds. Code of ours that reads the file passes `OSError`.
    """
    try:
        yield
    except ImageError, MemoryError:
        raise
    except UnidentifiedImageError as error:
        if name.lower().rstrip("'\"").endswith(VIDEO_SUFFIXES):
            raise ImageError(f"{name} is a video: read it with edgeseg.frames.") from error
        raise ImageError(
            f"{name} is not an image, or its header is damaged: pass a JPEG, PNG, TIFF or another "
            "format that Pillow reads."
        ) from error
    except Image.DecompressionBombError as error:
        limit = f"the limit of {MAX_PIXELS // 10**6} megapixels"
        if 2 * (Image.MAX_IMAGE_PIXELS or 0) < MAX_PIXELS:
            limit = "the limit that PIL.Image.MAX_IMAGE_PIXELS sets"
        raise ImageError(f"{name} is past {limit}: shrink it or cut it up. {error}") from error
    except IsADirectoryError as error:
        raise ImageError(f"{name} is a folder, not an image: pass a file in it.") from error
    except kinds as error:
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise ImageError(f"cannot read {name}: {cause.rstrip('.')}.") from error
