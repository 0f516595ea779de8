import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pictures import connected_components, picture, same_partition
from scipy.ndimage import gaussian_filter
from skimage.color import rgb2lab

from edgeseg.native import kernel
from edgeseg.native.arrays import F32, I64
from edgeseg.structures.colour import blur, gradient, to_lab
from edgeseg.structures.components import connected_pieces
from edgeseg.structures.counting_sort import Sorting, counting_sort
from edgeseg.structures.heap import entry, item_of, pop, push
from edgeseg.structures.region_graph import region_graph
from edgeseg.structures.union_find import find, unite

label_maps = arrays(np.int32, st.tuples(*[st.integers(1, 9)] * 2), elements=st.integers(-1, 2))


def test_find_shortens_a_long_path():
    parent = np.arange(-1, 63)
    assert find(parent, 63) == 0
    steps, node = 0, 63
    while parent[node] >= 0:
        steps, node = steps + 1, parent[node]
    assert steps <= 32


def test_unite_keeps_the_larger_root_and_adds_the_sizes():
    parent = np.array([-1, -2, 1])
    assert unite(parent, 0, 1) == 1
    assert parent.tolist() == [1, -3, 1]


@given(st.lists(st.integers(0, 12)))
def test_counting_sort_is_stable_and_drops_large_keys(keys):
    order = np.zeros(len(keys), int)
    count = counting_sort(np.array(keys, int), Sorting(np.zeros(10, int), order))
    assert order[:count].tolist() == [i for i in np.argsort(keys, stable=True) if keys[i] < 10]


@kernel
def heap_sort(priorities: F32, heap: I64, order: I64) -> None:
    size = 0
    for item in range(priorities.size):
        size = push(heap, size, entry(priorities[item], item))
    for rank in range(priorities.size):
        order[rank] = item_of(heap[0])
        size = pop(heap, size)


@given(st.lists(st.floats(0, 1e6, width=32) | st.just(1.0)))
def test_the_heap_sorts_stably(priorities):
    heap, order = np.zeros((2, len(priorities)), np.int64)
    heap_sort(np.array(priorities, np.float32), heap, order)
    assert np.array_equal(order, np.argsort(priorities, stable=True))


@given(label_maps)
def test_connected_pieces_match_scikit_image(labels):
    pieces, count = connected_pieces(labels)
    expected = connected_components(labels + 1, connectivity=2)
    assert count == expected.max()
    assert same_partition(pieces, expected)
    assert np.array_equal(pieces < 0, labels < 0)


def test_region_graph_of_a_hand_solved_map():
    labels = np.array([[0, 0, 1], [2, 2, 1], [2, -1, 1]], np.int32)
    graph = region_graph(labels, 3, np.arange(9, dtype=np.float32).reshape(3, 3))
    assert graph.ends.tolist() == [[0, 2], [0, 1], [1, 2]]
    assert graph.length.tolist() == [2, 1, 1]
    assert graph.strength.tolist() == [3 + 4, 2, 5]


def test_colour_filters_match_their_peers():
    rgb = picture("noise", 20, 30)
    lab = to_lab(rgb)
    assert np.allclose(lab, rgb2lab(rgb).transpose(2, 0, 1), atol=0.5)
    expected = gaussian_filter(lab, (0, 1, 1), mode="nearest", truncate=3)
    assert np.allclose(blur(lab, 1), expected, atol=1e-3)
    lengths = 2 * np.sqrt(np.square(np.gradient(lab, axis=(1, 2))).sum(axis=(0, 1)))
    assert np.allclose(gradient(lab)[1:-1, 1:-1], lengths[1:-1, 1:-1], atol=1e-3)
