"""Finds the images and reference segmentations of a data set, in the layout that it comes in."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from edgeseg.batch.naming import is_picture
from edgeseg.errors import ImageError, OptionError, import_extra, unknown_name
from edgeseg.native.arrays import Array
from edgeseg.source import source_of


@dataclass(frozen=True)
class Sample:
    """One image of a data set. Nothing is read until it is asked for."""

    name: str
    path: Path
    # The (H, W) label maps that people drew. For Weizmann, the one mask of the object.
    references: Callable[[], list[Array]]

    def image(self) -> Array:
        """The upright picture as (H, W, 3) uint8."""
        pixels = source_of(self.path).open().pixels
        return np.array(pixels.read(slice(0, pixels.shape[0])), order="C")


class Dataset(NamedTuple):
    """The samples of a data set in order of name, and which layout they were found in."""

    layout: str  # "bsds500", "weizmann" or "folder"
    samples: list[Sample]


def load_dataset(folder: str | PathLike[str], split: str | None = None) -> Dataset:
    """List the data set in `folder`. `split` picks a part of BSDS500, by default "val".

    - BSDS500: `images/SPLIT/NAME.jpg` and `groundTruth/SPLIT/NAME.mat`, here or under `data/`.
    - Weizmann: `NAME/src_color/NAME.png` and `NAME/human_seg/*.png`.
    - Your own: `images/NAME.*`, with `labels/NAME.png` or several in `labels/NAME/`.
    """
    root = Path(folder)
    if not root.is_dir():
        raise OptionError(f"{str(root)!r} is not a folder: give the folder of a data set.")
    bases = (root, root / "data", root / "BSDS500" / "data")
    if base := next((base for base in bases if (base / "groundTruth").is_dir()), None):
        dataset = Dataset("bsds500", _bsds_samples(base, split or "val"))
    elif split is not None:
        raise OptionError(f"only BSDS500 has splits, and {str(root)!r} is not it: leave split out.")
    elif any(root.glob("*/human_seg")):
        dataset = Dataset("weizmann", _weizmann_samples(root))
    else:
        dataset = Dataset("folder", labelled(pictures_in(root / "images"), root / "labels"))
    if not dataset.samples:
        raise OptionError(
            f"found no data set in {str(root)!r}: it should hold BSDS500, Weizmann's single-object "
            "set, or images/NAME.jpg with labels/NAME.png."
        )
    return dataset


def fitting(references: list[Array], shape: tuple[int, int], image: str) -> list[Array]:
    """The references, if each has the shape of its upright image."""
    for other in {reference.shape for reference in references} - {shape}:
        raise ImageError(
            f"the ground truth of {image!r} has shape {other}, but the upright image has {shape}: "
            "save it at that size."
        )
    return references


def pictures_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*") if is_picture(path.name))


def _bsds_samples(base: Path, split: str) -> list[Sample]:
    splits = sorted(path.name for path in (base / "groundTruth").iterdir() if path.is_dir())
    if split not in splits:
        raise unknown_name("split", split, splits)
    truths = {path.stem: [path] for path in (base / "groundTruth" / split).glob("*.mat")}
    return [
        _sample(path.stem, path, truths.get(path.stem, []), _read_bsds)
        for path in pictures_in(base / "images" / split)
    ]


def _weizmann_samples(root: Path) -> list[Sample]:
    return [
        _sample(case.name, path, pictures_in(case / "human_seg"), _read_weizmann)
        for case in sorted(root.iterdir())
        for path in pictures_in(case / "src_color")[:1]
    ]


def labelled(images: list[Path], folder: Path) -> list[Sample]:
    """Each image with its label pictures in `folder`: NAME.png, and any in NAME/."""
    truths = defaultdict(list)
    for path in pictures_in(folder):
        truths[path.stem].append(path)
    return [
        _sample(path.stem, path, truths[path.stem] + pictures_in(folder / path.stem), _read_labels)
        for path in images
    ]


def _sample(name: str, image: Path, truths: list[Path], read: Callable[..., list[Array]]) -> Sample:
    if not truths:
        raise OptionError(f"{str(image)!r} has no ground truth: add some, or leave the image out.")
    return Sample(name, image, partial(read, truths))


def _read_bsds(paths: list[Path]) -> list[Array]:
    matlab = import_extra("scipy.io", "scipy", "Reading BSDS500")
    try:
        people = matlab.loadmat(paths[0])["groundTruth"].flat
        return [np.ascontiguousarray(person["Segmentation"][0, 0]) for person in people]
    except (OSError, ValueError, LookupError, matlab.matlab.MatReadError) as error:
        raise ImageError(
            f"cannot read {str(paths[0])!r} as BSDS500 ground truth ({error}): download it again."
        ) from error


def _read_weizmann(paths: list[Path]) -> list[Array]:
    """Each person painted the object red. The truth is what at least two of them marked."""
    paintings = [_read_picture(path, "RGB") for path in paths]
    votes = np.sum([(each[..., 0] == 255) & (each[..., 1] == 0) for each in paintings], axis=0)
    return [votes >= min(2, len(paths))]


def _read_labels(paths: list[Path]) -> list[Array]:
    """Each grey level, palette index or colour is one region."""
    pictures = [_read_picture(path) for path in paths]
    return [each if each.ndim == 2 else each @ 256 ** np.arange(each.shape[2]) for each in pictures]


def _read_picture(path: Path, mode: str | None = None) -> Array:
    try:
        with Image.open(path) as picture:
            ImageOps.exif_transpose(picture, in_place=True)
            return np.asarray(picture.convert(mode) if mode else picture)
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise ImageError(f"cannot read {str(path)!r} ({error}): replace or remove it.") from error
