"""How kernels become machine code and get to run. Nothing here knows about images."""

from edgeseg.native.kernel import helper, kernel

__all__ = ["helper", "kernel"]
