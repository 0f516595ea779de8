"""Annotations that declare a kernel's array arguments.

The name gives the element type and, after `x`, the number of dimensions if there are several.
Arrays are C-contiguous and writable unless their name starts with `Const`.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class ArraySpec(NamedTuple):
    """One array argument. With several dtypes, the kernel has one variant for each."""

    dtypes: tuple[str, ...]
    ndim: int
    readonly: bool = False


Array = NDArray[Any]
LANES = 16  # float32 values that `lanes` works on at once

U8 = Annotated[Array, ArraySpec(("uint8",), 1)]
U8x2 = Annotated[Array, ArraySpec(("uint8",), 2)]
U8x3 = Annotated[Array, ArraySpec(("uint8",), 3)]
U16 = Annotated[Array, ArraySpec(("uint16",), 1)]
U16x2 = Annotated[Array, ArraySpec(("uint16",), 2)]
U32 = Annotated[Array, ArraySpec(("uint32",), 1)]
U32x2 = Annotated[Array, ArraySpec(("uint32",), 2)]
I32 = Annotated[Array, ArraySpec(("int32",), 1)]
I32x2 = Annotated[Array, ArraySpec(("int32",), 2)]
I32x3 = Annotated[Array, ArraySpec(("int32",), 3)]
I64 = Annotated[Array, ArraySpec(("int64",), 1)]
I64x2 = Annotated[Array, ArraySpec(("int64",), 2)]
I64x3 = Annotated[Array, ArraySpec(("int64",), 3)]
F32 = Annotated[Array, ArraySpec(("float32",), 1)]
F32x2 = Annotated[Array, ArraySpec(("float32",), 2)]
F32x3 = Annotated[Array, ArraySpec(("float32",), 3)]
F32x4 = Annotated[Array, ArraySpec(("float32",), 4)]
F64 = Annotated[Array, ArraySpec(("float64",), 1)]
F64x2 = Annotated[Array, ArraySpec(("float64",), 2)]
ConstU8 = Annotated[Array, ArraySpec(("uint8",), 1, readonly=True)]
ConstU8x2 = Annotated[Array, ArraySpec(("uint8",), 2, readonly=True)]
ConstU8x3 = Annotated[Array, ArraySpec(("uint8",), 3, readonly=True)]

# Full-size labels. All such arguments of one call have the same dtype.
LabelRow = Annotated[Array, ArraySpec(("uint16", "uint32"), 1)]
LabelMap = Annotated[Array, ArraySpec(("uint16", "uint32"), 2)]


def label_dtype(largest_label: int) -> type[np.unsignedinteger[Any]]:
    """The narrowest dtype for full-size labels."""
    return np.uint16 if largest_label <= np.iinfo(np.uint16).max else np.uint32
