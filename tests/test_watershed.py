import memray
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import ndimage
from skimage.segmentation import watershed as flooding_watershed

from edgeseg.structures.watershed import max_basins, memory_bytes, watershed


def same_partition(first, second):
    pairs = set(zip(first.ravel(), second.ravel(), strict=True))
    return len(pairs) == len(np.unique(first)) == len(np.unique(second))


@pytest.mark.parametrize("shape", [(1, 30), (30, 1), (7, 9), (40, 31)])
def test_basins_are_those_of_flooding(shape):
    heights = np.random.default_rng(0).permutation(np.prod(shape)).reshape(shape)
    labels, _ = watershed(heights.astype(np.float32), smallest=1)
    assert same_partition(labels, flooding_watershed(heights, connectivity=1))


def test_a_small_basin_spills_over_its_lowest_pass():
    heights = np.array([[0, 1, 2, 9, 3, 5, 2, 1, 0]], np.float32)
    assert watershed(heights, smallest=1)[0].tolist() == [[0, 0, 0, 0, 1, 2, 2, 2, 2]]
    assert watershed(heights, smallest=2)[0].tolist() == [[0, 0, 0, 0, 1, 1, 1, 1, 1]]


def test_flat_ground_is_one_basin():
    assert watershed(np.zeros((20, 30), np.float32))[1] == 1


@given(
    arrays(np.float32, array_shapes(min_dims=2, max_dims=2, max_side=14), fill=st.nothing()),
    st.integers(1, 20),
)
def test_basins_are_connected_and_large_enough_for_any_values(heights, smallest):
    labels, count = watershed(heights, smallest)
    assert labels.dtype == np.int32
    assert np.unique(labels).tolist() == list(range(count))
    assert count <= max_basins(heights.size, smallest)
    assert np.bincount(labels.ravel()).min() >= min(smallest, heights.size)
    assert all(ndimage.label(labels == basin)[1] == 1 for basin in range(count))


@pytest.mark.parametrize("shape", [(1, 1), (1, 9000), (200, 300)])
def test_the_declared_memory_holds(shape, tmp_path):
    chequers = (np.indices(shape).sum(0) % 2).astype(np.float32)
    watershed(chequers)
    with memray.Tracker(tmp_path / "trace"):
        watershed(chequers)
    assert memray.FileReader(tmp_path / "trace").metadata.peak_memory <= memory_bytes(chequers.size)
