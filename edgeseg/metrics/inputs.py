"""Checks what the metrics are given, and puts it in the form that their kernels take."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from edgeseg.errors import ImageError
from edgeseg.native.arrays import Array

References = ArrayLike | Sequence[ArrayLike]


def label_map(labels: ArrayLike, role: str = "labels") -> Array:
    """The same partition as a new int32 array, with values from 0 to the pixel count."""
    values = np.asarray(labels)
    if values.ndim != 2 or values.size == 0:
        raise ImageError(
            f"{role} of shape {values.shape} cannot be scored: pass a non-empty (H, W) label map."
        )
    if not (values.dtype.kind in "biu" and values.min() >= 0 and values.max() <= values.size):
        values = np.unique(values, return_inverse=True)[1].reshape(values.shape)
    return values.astype(np.int32, order="C")


def reference_maps(references: References) -> list[Array]:
    """One reference or several as a list of `label_map`s of one shape."""
    given: Any = references if isinstance(references, Sequence) else np.atleast_1d(references)
    if len(given) == 0:
        raise ImageError("no reference was given: pass a label map or a sequence of them.")
    maps = [
        label_map(each, "a reference") for each in (given if np.ndim(given[0]) > 1 else [given])
    ]
    for reference in maps:
        check_shape(reference.shape, maps[0].shape)
    return maps


def check_shape(reference: tuple[int, ...], needed: tuple[int, ...]) -> None:
    """Raise unless a reference's shape is the one needed."""
    if reference != needed:
        raise ImageError(
            f"a reference has shape {reference}, but {needed} is needed: "
            "labels and references must describe the same picture at the same size."
        )
