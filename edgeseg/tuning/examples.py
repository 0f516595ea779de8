"""The user's own images, each with its ground truth if there is any."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from edgeseg.errors import OptionError
from edgeseg.evaluation.datasets import labelled, load_dataset, pictures_in
from edgeseg.native.arrays import Array
from edgeseg.source import ImageLike

Folder = str | os.PathLike[str]


class Example(NamedTuple):
    """An image. Its references are read when they are needed."""

    name: str
    image: Any
    references: Callable[[], list[Array]] | None = None


def examples_of(
    images: Folder | Iterable[ImageLike], truth: Folder | Iterable[ArrayLike] | None
) -> list[Example]:
    """See `edgeseg.tune`."""
    if isinstance(images, str | os.PathLike):
        found = _in_folder(Path(images)) if Path(images).is_dir() else [_named(images, 0)]
    elif isinstance(images, Iterable) and getattr(images, "ndim", 4) == 4:
        found = [_named(image, number) for number, image in enumerate(images)]
    else:
        found = [_named(images, 0)]
    if not found:
        raise OptionError("there are no images to tune on: pass a folder or a list with some.")
    if truth is None:
        return found
    if isinstance(truth, str | os.PathLike):
        samples = labelled([Path(example.name) for example in found], Path(truth))
        readers = [sample.references for sample in samples]
    else:
        readers = [[np.asarray(labels)].copy for labels in truth]
    if len(readers) != len(found):
        raise OptionError(
            f"truth has {len(readers)} label maps for {len(found)} images: pass one for each."
        )
    return [each._replace(references=read) for each, read in zip(found, readers, strict=True)]


def _named(image: Any, number: int) -> Example:
    is_path = isinstance(image, str | os.PathLike)
    return Example(Path(image).name if is_path else f"image {number}", image)


def _in_folder(folder: Path) -> list[Example]:
    if paths := pictures_in(folder):
        return [Example(path.name, path) for path in paths]
    if not any(path.is_dir() for path in folder.iterdir()):
        return []
    samples = load_dataset(folder).samples
    return [Example(sample.path.name, sample.path, sample.references) for sample in samples]
