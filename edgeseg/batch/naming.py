"""Finds a batch's images, and gives each outputs that replace no input and no other output."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from edgeseg.errors import ImageError, OptionError

PathLike = str | os.PathLike[str]
_IMAGE_SUFFIXES = tuple(
    f".{suffix}"
    for kinds in (
        "jpg jpeg jpe jfif mpo png tif tiff webp",
        "avif heic heif bmp gif ppm pgm pbm pnm",
    )
    for suffix in kinds.split()
)
_LABELS, _OVERLAY = ".labels", ".overlay.jpg"


class Paths(NamedTuple):
    """One image, where its results go, and the reason if it must be left alone."""

    image: Path
    labels: Path | None = None
    overlay: Path | None = None
    refusal: Exception | None = None


def laid_out(
    arguments: Iterable[PathLike], folder: PathLike | None, suffix: str, overlay: bool
) -> list[Paths]:
    """Files as they are and folders searched, with the inputs' own tree mirrored in `folder`.

    An output keeps its image's whole name, so a.jpg and a.png stay apart in any later batch too.
    """
    given = [_checked_path(argument) for argument in arguments]
    found = [paths for path in given for paths in _images_at(path)]
    if folder is None or not found:
        return found
    root = os.path.commonpath([_plain(p if os.path.isdir(p) else p.parent) for p in given])  # noqa: PTH112
    named: dict[Path, Paths] = {}
    taken: Counter[str] = Counter()
    for paths in found:
        if (image := _plain(paths.image)) not in named:
            stem = str(Path(folder, image.relative_to(root)))
            taken[stem.casefold()] += 1  # a memory card can't tell a.jpg from a.JPG
            if (number := taken[stem.casefold()]) > 1:
                stem += f"~{number}"
            named[image] = paths._replace(
                labels=Path(stem + _LABELS + suffix),
                overlay=Path(stem + _OVERLAY) if overlay else None,
            )
    return guarded(list(named.values()))


def guarded(batch: list[Paths]) -> list[Paths]:
    """The batch, with a refusal for each image whose output is an input or an earlier output."""
    owners = {_identity(paths.image): "an input" for paths in batch}
    checked = []
    for paths in batch:
        for output in filter(None, (paths.labels, paths.overlay)):
            if owner := owners.get(identity := _identity(output)):
                message = f"writing {str(output)!r} would replace {owner}: choose another output."
                paths = paths._replace(refusal=OptionError(message))
            owners.setdefault(identity, "another output")
        checked.append(paths)
    return checked


def _checked_path(argument: object) -> Path:
    if not isinstance(argument, str | os.PathLike):
        raise OptionError(
            f"a batch takes paths, not a {type(argument).__name__}: use run for an image in memory."
        )
    return Path(argument)


def _images_at(path: Path) -> Iterator[Paths]:
    """A folder's images, in order. Hidden files and edgeseg's own outputs are left out."""
    if not os.path.isdir(path):  # noqa: PTH112 (Path's raises for a name that it may not see)
        yield Paths(path)
        return
    errors: list[OSError] = []
    empty = True
    for folder, subfolders, names in os.walk(path, onerror=errors.append):
        subfolders[:] = sorted(name for name in subfolders if name[0] != ".")
        for name in sorted(names):
            is_own = name.endswith((_LABELS + ".png", _OVERLAY))
            if name.lower().endswith(_IMAGE_SUFFIXES) and name[0] != "." and not is_own:
                empty = False
                yield Paths(Path(folder, name))
    for error in errors:
        message = f"cannot read the folder {error.filename!r}: {error.strerror}."
        yield Paths(Path(error.filename), refusal=ImageError(message))
    if empty and not errors:
        yield Paths(path, refusal=ImageError(f"the folder {str(path)!r} holds no images."))


def _plain(path: Path) -> Path:
    """Absolute and without "..", but with links kept, so that outputs carry the names given."""
    return Path(os.path.normpath(path.absolute()))


def _identity(path: Path) -> object:
    """The same for every name of a file."""
    try:
        status = path.stat()
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino
