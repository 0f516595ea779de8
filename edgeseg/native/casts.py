"""Casts for kernels. To the type checker their results are plain numbers."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np

signed = cast(Callable[[Any], int], np.int64)
# numba indexes with these without testing for a minus sign. Mixed with signed, they give floats.
unsigned = cast(Callable[[Any], int], np.uint64)
narrow = cast(Callable[[Any], int], np.int32)  # numba widens all else, which halves the lanes
single = cast(Callable[[Any], float], np.float32)
