import numpy as np
import pytest
from pictures import assert_well_formed, connected_components, picture, scene
from skimage.segmentation import quickshift

import edgeseg


def brightness(rgb):
    return rgb[..., 1] > 100


def test_scikit_images_quickshift_plugs_in():
    image, truth = scene(400, 600, seed=4)
    result = edgeseg.run(image, method=lambda rgb: quickshift(rgb, kernel_size=2), scale=0.2)
    assert_well_formed(result)
    assert edgeseg.metrics.covering(result, connected_components(truth + 1)) > 0.95


def test_each_piece_of_a_label_becomes_a_segment():
    image = np.tile(np.repeat(np.uint8([0, 200]), 10), (20, 2))
    result = edgeseg.run(image, method=brightness, merge=False)
    assert result.labels[0, ::10].tolist() == [1, 2, 3, 4]


def test_the_cost_is_unknown_unless_declared():
    unknown = edgeseg.plan((900, 1200), method=brightness)
    assert sum("unknown" in note for note in unknown.notes) == 2
    heavy = edgeseg.Custom(brightness, bytes_per_pixel=5000, seconds_per_pixel=1e-6)
    declared = edgeseg.plan((900, 1200), method=heavy, max_memory="80MB")
    assert "unknown" not in str(declared)
    assert 5000 * np.prod(declared.working_shape) < declared.memory_bytes <= 80e6


@pytest.mark.parametrize(
    ("function", "cause"),
    [(lambda rgb: rgb, "shape"), (lambda rgb: None, "shape"), (lambda a: a[..., 0] / 7, "whole")],
)
def test_the_output_is_checked(function, cause):
    with pytest.raises(edgeseg.ImageError, match=cause):
        edgeseg.run(picture("noise", 30, 30), method=function)
