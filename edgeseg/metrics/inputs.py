"""Checks what the metrics are given, and puts it in the form that their kernels take."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from edgeseg.errors import ImageError
from edgeseg.native.arrays import Array

References = ArrayLike | Sequence[ArrayLike]


def label_map(labels: ArrayLike, role: str = "labels", shape: tuple | None = None) -> Array:
    """The same partition as a new int32 array, with values from 0 to the pixel count."""
    values = np.asarray(labels)
    if values.ndim != 2 or values.size == 0:
        raise ImageError(
            f"{role} of shape {values.shape} cannot be scored: pass a non-empty (H, W) label map."
        )
    if shape and values.shape != shape:
        raise ImageError(
            f"{role} of shape {values.shape} cannot be scored where {shape} is needed: "
            "labels and references must describe the same picture at the same size."
        )
    if not (values.dtype.kind in "biu" and values.min() >= 0 and values.max() <= values.size):
        values = np.unique(values, return_inverse=True)[1].reshape(values.shape)
    return values.astype(np.int32, order="C")


def reference_maps(references: References, shape: tuple | None = None) -> list[Array]:
    """One reference or several as a list of `label_map`s of one shape."""
    given: Any = references if isinstance(references, Sequence) else np.atleast_1d(references)
    if len(given) == 0:
        raise ImageError("no reference was given: pass a label map or a sequence of them.")
    maps = given if np.ndim(given[0]) > 1 else [given]
    return [label_map(each, "a reference", shape or np.shape(maps[0])) for each in maps]
