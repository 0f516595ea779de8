import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pictures import picture, pictures, same_partition, scene
from skimage.segmentation import felzenszwalb

import edgeseg
from edgeseg.coarse.felzenszwalb import FINAL_STEPS, segment_graph
from edgeseg.coarse.method import WorkingImage
from edgeseg.structures.colour import blur, to_lab


def textbook(planes, k, min_size, unit, diagonals):
    _, height, width = planes.shape
    edges = []
    for down, across in [(0, 1), (1, 0), (1, 1), (1, -1)][: 4 if diagonals else 2]:
        for y, x in np.ndindex(height, width):
            if y + down < height and 0 <= x + across < width:
                distance = np.linalg.norm(planes[:, y, x] - planes[:, y + down, x + across])
                edges.append((int(distance * unit + 0.5), (y, x), (y + down, x + across)))
    edges.sort(key=lambda edge: edge[0])
    labels = np.arange(height * width).reshape(height, width)
    heaviest = np.zeros(labels.size)
    for small_ones in (False, True):
        for weight, one, other in edges:
            pair = labels[one], labels[other]
            sizes = np.array([(labels == label).sum() for label in pair])
            is_light = weight <= (heaviest[list(pair)] + k * unit / sizes).min()
            if pair[0] != pair[1] and (sizes.min() < min_size if small_ones else is_light):
                labels[labels == pair[1]] = pair[0]
                heaviest[pair[0]] = weight
    return labels


@given(pictures(12), st.sampled_from([0, 16, 128]), st.integers(1, 9), st.booleans())
def test_matches_the_textbook_version(image, k, min_size, diagonals):
    planes = np.ascontiguousarray(image.transpose(2, 0, 1) // 4, np.float32)
    found = segment_graph(planes, k, min_size, 8, diagonals)
    assert same_partition(found.labels, textbook(planes, k, min_size, 8, diagonals))
    assert found.n_regions == len(np.unique(found.labels))


def test_final_regions_match_scikit_image_which_does_not_round_weights():
    planes = blur(to_lab(scene(120, 160)[0]), 0.8)
    expected = felzenszwalb(planes.transpose(1, 2, 0).astype(float), 100 * 255, 0, 100)
    found = segment_graph(planes, 100, 100, FINAL_STEPS, True)
    assert edgeseg.metrics.covering(found.labels, expected) > 0.95


@pytest.mark.parametrize("merging", [False, True])
def test_noise_stays_within_the_declared_region_count(merging):
    method, image = edgeseg.Felzenszwalb(k=0), WorkingImage(picture("noise", 160, 240))
    assert method.segment(image, merging).n_regions <= method.max_regions((160, 240), merging)


def test_a_bad_setting_is_named():
    with pytest.raises(edgeseg.OptionError, match="sigma"):
        edgeseg.Felzenszwalb(sigma=-1)
