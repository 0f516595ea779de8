"""Finds a batch's images, and gives each outputs that replace no input and no other output."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from edgeseg.batch.origin import checksum
from edgeseg.errors import ImageError, OptionError
from edgeseg.output import files
from edgeseg.saving import identity
lazy from edgeseg.batch import overlays

PathLike = str | os.PathLike[str]
_PICTURE = re.compile(
    r"(?si)[^.].*\.(jpe?g|jpe|jfif|mpo|png|tiff?|webp|avif|hei[cf]|jp2|j2k|bmp|gif|tga|p[bgnp]m)"
)
_LABELS, _OVERLAY = ".labels", ".overlay.jpg"
_LONGEST_STEM = 255 - len(_OVERLAY)  # bytes


class Paths(NamedTuple):
    """One image, where its results go, and the reason if it must be left alone."""

    image: Path
    labels: Path | None = None
    overlay: Path | None = None
    refusal: Exception | None = None
    named_by_user: bool = False  # so they may replace the outputs of another image


def laid_out(
    arguments: Iterable[PathLike], folder: PathLike | None, suffix: str, overlay: bool
) -> list[Paths]:
    """Files as they are and folders searched, with the inputs' own tree mirrored in `folder`.

    An output keeps its image's whole name, so a.jpg and a.png stay apart in any later batch too.
    """
    given = [_checked_path(argument) for argument in arguments]
    # `*.png` also matches the outputs of the last run.
    given = [path for path in given if not _is_output(path)] or given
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
            stem = _shortened(Path(stem))
            named[image] = paths._replace(
                labels=Path(stem + _LABELS + suffix),
                overlay=Path(stem + _OVERLAY) if overlay else None,
            )
    return guarded(list(named.values()))


def guarded(batch: list[Paths]) -> list[Paths]:
    """The batch, with a refusal for each image whose output is an input or an earlier output."""
    owners = {identity(paths.image): "an input" for paths in batch}
    checked = []
    for paths in batch:
        for output in filter(None, (paths.labels, paths.overlay)):
            if owner := owners.get(file := identity(output)):
                message = f"writing {str(output)!r} would replace {owner}: choose another output."
                paths = paths._replace(refusal=OptionError(message))
            owners.setdefault(file, "another output")
        checked.append(paths)
    return checked


def is_picture(name: str) -> bool:
    """Whether a folder's file is taken for an image: by its suffix, unless it is hidden."""
    return bool(_PICTURE.fullmatch(name))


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
    for folder, subfolders, names in os.walk(path, onerror=errors.append, followlinks=True):
        here = Path(folder)
        # A link to a folder that the search has come through would lead round in circles.
        above = set(map(identity, (here, *here.parents, *here.resolve().parents)))
        subfolders[:] = sorted(
            name for name in subfolders if name[0] != "." and identity(here / name) not in above
        )
        for name in sorted(names):
            if is_picture(name) and not _is_output(here / name):
                empty = False
                yield Paths(Path(folder, name))
    for error in errors:
        message = f"cannot read the folder {error.filename!r}: {error.strerror}."
        yield Paths(Path(error.filename), refusal=ImageError(message))
    if empty and not errors:
        yield Paths(path, refusal=ImageError(f"the folder {str(path)!r} holds no images."))


def _is_output(path: Path) -> bool:
    if path.name.endswith(_OVERLAY):
        return overlays.origin_of(path) is not None
    return path.suffix.lower() in files.SUFFIXES and files.holds_labels(path)


def _shortened(stem: Path) -> str:
    """With room for an ending, in a file system's 255 bytes for a name."""
    name, ending = stem.name, f"~{checksum(stem.name)}"
    if len(os.fsencode(name)) <= _LONGEST_STEM:
        return str(stem)
    while len(os.fsencode(name + ending)) > _LONGEST_STEM:
        name = name[:-1]
    return str(stem.with_name(name + ending))


def _plain(path: Path) -> Path:
    """Absolute and without "..", but with links kept, so that outputs carry the names given."""
    return Path(os.path.normpath(path.absolute()))
