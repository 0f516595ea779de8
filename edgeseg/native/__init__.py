"""How kernels become machine code and get to run. Nothing here knows about images."""

from edgeseg.native.definition import helper
from edgeseg.native.kernel import kernel

__all__ = ["helper", "kernel"]
