"""Checks what the metrics are given, and puts it in the form that their kernels take."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from edgeseg.errors import ImageError
from edgeseg.native.arrays import Array

References = ArrayLike | Sequence[ArrayLike]


def label_map(labels: ArrayLike, role: str = "labels") -> Array:
    """The same partition as a new int32 array, with values below the pixel count."""
    values = np.asarray(labels)
    if values.ndim != 2 or values.size == 0:
        raise ImageError(
            f"{role} of shape {values.shape} cannot be scored: pass a non-empty (H, W) label map."
        )
    if not (values.dtype.kind in "biu" and values.min() >= 0 and values.max() < values.size):
        values = np.unique(values, return_inverse=True)[1].reshape(values.shape)
    return values.astype(np.int32, order="C")


def reference_maps(references: References, shape: tuple[int, ...] | None = None) -> list[Array]:
    """One reference or several as a list of `label_map`s, all of `shape` or of the first one's."""
    several = references if isinstance(references, Sequence) else np.asarray(references)
    if np.shape(several if isinstance(several, np.ndarray) else several[:1])[:1] in ((), (0,)):
        raise ImageError("no reference was given: pass a label map or a sequence of them.")
    maps = [
        label_map(each, "a reference")
        for each in (several if np.ndim(several[0]) > 1 else [several])
    ]
    shape = shape or maps[0].shape
    for reference in maps:
        if reference.shape != shape:
            raise ImageError(
                f"a reference has shape {reference.shape}, but {shape} is needed: "
                "labels and references must describe the same picture at the same size."
            )
    return maps
