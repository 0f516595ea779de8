"""The two things that edgeseg needs of NumPy and that have no public Python name."""

from numpy._core import _multiarray_umath  # type: ignore[attr-defined]

# Byte offsets in a PyObject, and in numpy's PyArrayObject, whose layout is part of its ABI.
TYPE = object.__basicsize__ - 8
DATA, NDIM, SHAPE, STRIDES, BASE, DTYPE, FLAGS = (TYPE + 8 * n for n in range(1, 8))
C_CONTIGUOUS, ALIGNED, WRITEABLE = 0x1, 0x100, 0x400


def cpu_features() -> dict[str, bool]:
    """What the CPU itself says it can do, also under an emulator."""
    return _multiarray_umath.__cpu_features__
