"""Inputs that hide a cost, a mask or a shared file."""

import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from drawings import quadrants
from PIL import Image

import edgeseg

IMAGE = quadrants(200)


class Wrapper:
    def __init__(self, convert):
        self.convert = convert

    def __array__(self, dtype=None, copy=None):
        return self.convert()


def planned(image, **options):
    return edgeseg.plan(image, **options).memory_bytes


def test_a_copy_made_by_conversion_is_counted_and_a_view_is_not():
    plain = planned(IMAGE)
    for shared in (lambda: IMAGE, lambda: IMAGE[::-1]):
        assert planned(Wrapper(shared)) == plain
    for copied in (IMAGE.copy, lambda: IMAGE.copy()[::-1]):
        assert planned(Wrapper(copied)) == plain + IMAGE.nbytes
    mask = np.tri(*IMAGE.shape[:2], dtype=bool)
    assert planned(IMAGE, mask=Wrapper(mask.copy)) == planned(IMAGE, mask=mask) + mask.nbytes


def test_a_loaded_image_is_planned_from_its_real_alpha():
    opaque = Image.new("RGBA", (2000, 1500), "red")
    assert planned(opaque) < planned(opaque.convert("RGB")) + 1e6
    board = np.array(opaque)
    board[::2, ::2, 3] = board[1::2, 1::2, 3] = 0
    assert (
        planned(Image.fromarray(board))
        >= planned(board)
        > planned(opaque) + 12 * board[..., 0].size
    )


def test_an_opaque_file_with_alpha_is_not_refused_for_it():
    Image.new("RGBA", (2000, 1500), "red").save(file := io.BytesIO(), "PNG")
    assert edgeseg.run(file, max_memory="30MB").n_segments == 1


@pytest.mark.parametrize("suffix", ["bmp", "webp", "pcx"])
def test_threads_share_an_opened_image(suffix, tmp_path):
    Image.fromarray(IMAGE).save(path := tmp_path / f"a.{suffix}")
    expected = edgeseg.run(path)
    with ThreadPoolExecutor(4) as threads:
        for _ in range(10):
            with Image.open(path) as image:
                assert all(
                    np.array_equal(r, expected) for r in threads.map(edgeseg.run, [image] * 4)
                )


@pytest.mark.parametrize("suffix", ["png", "jpg", "bmp", "tif"])
def test_a_closed_image_is_called_closed(suffix, tmp_path):
    Image.fromarray(IMAGE).save(path := tmp_path / f"a.{suffix}")
    with Image.open(path) as unread, Image.open(path) as loaded:
        loaded.load()
    with pytest.raises(edgeseg.ImageError, match="was closed"):
        edgeseg.run(unread)
    assert np.array_equal(edgeseg.run(loaded), edgeseg.run(path))


def test_masked_values_are_outside_and_never_read():
    inside = np.tri(*IMAGE.shape[:2], 50, bool)
    holed = IMAGE / 255
    holed[~inside, 1] = np.nan
    expected = edgeseg.run(IMAGE, mask=inside)
    assert np.array_equal(edgeseg.run(np.ma.masked_invalid(holed)), expected)
    assert np.array_equal(edgeseg.run(np.ma.masked_invalid(holed[..., 1])).labels > 0, inside)
    result = edgeseg.Stream(mask=inside).run(holed)
    assert np.array_equal(result.regions(holed)["green"], result.regions(IMAGE)["green"])
