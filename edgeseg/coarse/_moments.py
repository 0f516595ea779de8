"""CM9, the descriptor of the MGLP paper: three moments of each Lab channel over a region."""

import numpy as np

from edgeseg.native import kernel
from edgeseg.native.arrays import F32, F64, I32, Array, F64x2

# For L, a and b. Stretching a flatter channel, such as a grey scene's colour, stretches noise.
_LEAST_SPREADS = (20.0, 7.0, 7.0)


def colour_moments(lab: Array, labels: Array, count: int) -> Array:
    """(count, 9) descriptors of int32 `labels` in 0..count-1, over (3, h, w) float32 Lab.

    For each channel, centred and divided by its spread over the picture: the mean, the standard
    deviation and the cube root of the mean of |x − mean|³.
    """
    regions = labels.reshape(-1)
    areas = np.bincount(regions, minlength=count).astype(np.float64)
    descriptors = np.zeros((3, 3, count))
    for plane, moments, least_spread in zip(lab, descriptors, _LEAST_SPREADS, strict=True):
        _fill_moments(plane.reshape(-1), regions, areas, moments)
        mean, variance, third = moments
        mean -= (mean * areas).sum() / regions.size
        spread = np.sqrt(((mean**2 + variance) * areas).sum() / regions.size)
        np.sqrt(variance, out=variance)
        np.cbrt(third, out=third)
        moments /= max(spread, least_spread)
    return descriptors.reshape(9, count).T.copy()


@kernel
def _fill_moments(values: F32, regions: I32, areas: F64, moments: F64x2) -> None:
    mean, variance, third = moments[0], moments[1], moments[2]
    for pixel in range(values.size):
        mean[np.uint32(regions[pixel])] += values[pixel]
    for region in range(areas.size):
        mean[region] /= areas[region]
    for pixel in range(values.size):
        owner = np.uint32(regions[pixel])
        deviation = abs(values[pixel] - mean[owner])
        variance[owner] += deviation**2
        third[owner] += deviation**3
    for region in range(areas.size):
        variance[region] /= areas[region]
        third[region] /= areas[region]
