"""The same picture gives the same segments, whatever array it arrives in."""

import functools

import numpy as np
import pytest
from pictures import assert_well_formed, picture
from PIL import Image

import edgeseg

IMAGE = picture("scene", 403, 601, seed=7)
GREY = IMAGE[..., 1]


def with_fourth(image, value, position=3):
    return np.insert(image, position, value, axis=2)


class Wrapped:
    def __array__(self, dtype=None, copy=None):
        return IMAGE


FORMS = {
    **{
        name: lambda name=name: IMAGE.astype(name)
        for name in ["i2", "u2", ">u2", "i4", "u4", "i8", "u8", "f2", "f4", ">f4", "f8"]
    },
    "0..1": lambda: IMAGE / 255,
    "0..1 float32": lambda: IMAGE / np.float32(255),
    "16 bits": lambda: IMAGE * np.uint16(257),
    "12 bits": lambda: (IMAGE * (4095 / 255)).round().astype(np.uint16),
    "10 bits": lambda: IMAGE.astype(np.uint16) * 4,
    "strided": lambda: IMAGE.repeat(2, axis=0).repeat(2, axis=1)[::2, ::2],
    "widely strided": lambda: IMAGE.repeat(5, axis=1)[:, ::5],
    "flipped": lambda: IMAGE[::-1, ::-1, ::-1].copy()[::-1, ::-1, ::-1],
    "transposed": lambda: IMAGE.swapaxes(0, 1).copy().swapaxes(0, 1),
    "Fortran": lambda: np.asfortranarray(IMAGE),
    "Fortran float": lambda: np.asfortranarray(IMAGE / 255),
    "planes": lambda: np.moveaxis(np.moveaxis(IMAGE, 2, 0).copy(), 0, 2),
    "reversed planes": lambda: np.asfortranarray(IMAGE[..., ::-1])[..., ::-1],
    "opaque alpha": lambda: with_fourth(IMAGE, 255),
    "faint alpha": lambda: with_fourth(IMAGE / 255, 0.01),
    "__array__": Wrapped,
    "PIL": lambda: Image.fromarray(IMAGE),
}


@pytest.mark.parametrize("form", FORMS)
def test_any_dtype_and_layout(form):
    options = {"scale": 0.11, "n_segments": 40}
    assert np.array_equal(edgeseg.run(FORMS[form](), **options), edgeseg.run(IMAGE, **options))


@pytest.mark.parametrize(
    ("channels", "array"),
    [
        ("BGR", IMAGE[..., ::-1].copy()),
        ("RGB888", IMAGE[..., ::-1].copy()),
        ("RGBX", with_fourth(IMAGE, 0)),
        ("XBGR8888", with_fourth(IMAGE, 0)),
        ("bgrx", with_fourth(IMAGE[..., ::-1], 0)),
        ("ARGB", with_fourth(IMAGE, 9, 0)),
    ],
)
def test_channel_orders(channels, array):
    assert np.array_equal(edgeseg.run(array, channels=channels), edgeseg.run(IMAGE))


def test_memory_mapped_and_read_only(tmp_path):
    np.save(tmp_path / "image.npy", IMAGE)
    mapped = np.load(tmp_path / "image.npy", mmap_mode="r")
    assert np.array_equal(edgeseg.run(mapped), edgeseg.run(IMAGE))


def test_grey_in_each_form():
    expected = edgeseg.run(np.dstack([GREY] * 3))
    assert expected.n_segments > 1
    for grey in (GREY, GREY[..., None], GREY / 255, GREY.copy()):
        assert np.array_equal(edgeseg.run(grey), expected)
    assert np.array_equal(edgeseg.run(GREY > 100), edgeseg.run((GREY > 100) * np.uint8(255)))


def test_signed_data_starts_at_its_lowest_value():
    image = IMAGE.copy()
    image[:20], image[-20:] = 0, 255
    for signed in ((image - 128.0).astype(np.int8), image / 127.5 - 1):
        assert np.array_equal(edgeseg.run(signed), edgeseg.run(image))


@pytest.mark.parametrize("white", [1, 255])
def test_floats_that_overshoot_a_little_are_clipped(white):
    image, floats = IMAGE.copy(), IMAGE * (white / 255)
    image[0, :2], floats[0, :2] = [[0], [255]], [[-0.02 * white], [1.03 * white]]
    assert np.array_equal(edgeseg.run(floats), edgeseg.run(image))


@pytest.mark.parametrize(
    ("clean", "outlier"), [(IMAGE * np.uint16(16), 65535), (IMAGE + 0.0, -9999), (IMAGE * 1.0, 1e9)]
)
def test_a_hot_pixel_does_not_darken_the_picture(clean, outlier):
    spoilt = clean.copy()
    spoilt[0, 0] = outlier
    assert edgeseg.metrics.covering(edgeseg.run(spoilt), edgeseg.run(clean).labels) > 0.999


@pytest.mark.parametrize(
    "narrow", [GREY.astype("u2") * 2 + 29000, GREY / 20 + 280, GREY / 255e3, GREY * 1e-3 - 5]
)
def test_data_that_fills_little_of_its_range_is_stretched(narrow):
    assert edgeseg.metrics.covering(edgeseg.run(narrow), edgeseg.run(GREY).labels) > 0.97


@pytest.mark.parametrize("dtype", ["u1", "i8"])
def test_a_drawing_in_0_and_1_is_not_black(dtype):
    drawing = GREY > 100
    assert (
        edgeseg.metrics.covering(edgeseg.run(drawing.astype(dtype)), edgeseg.run(drawing).labels)
        > 0.97
    )


def test_a_small_mark_on_a_blank_page_keeps_its_contrast():
    page = np.zeros((400, 600), np.uint8)
    page[101:104, 201:204] = 200
    assert np.array_equal(edgeseg.run(page / 255, n_segments=2), edgeseg.run(page, n_segments=2))


def test_transparent_pixels_are_outside_the_mask():
    visible, left = GREY > 50, np.broadcast_to(np.arange(601) < 300, GREY.shape)
    rgba = with_fourth(IMAGE, visible * 200)
    assert np.array_equal(edgeseg.run(rgba), edgeseg.run(IMAGE, mask=visible))
    assert np.array_equal(edgeseg.run(rgba, mask=left), edgeseg.run(IMAGE, mask=visible & left))
    assert edgeseg.run(with_fourth(IMAGE, 0), channels="RGBA").n_segments == 0


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e30])
def test_any_value_may_lie_under_the_mask(bad):
    floats, mask = IMAGE / 255, np.ones(GREY.shape, bool)
    floats[50:90, 70], mask[50:90, 70] = bad, False
    assert np.array_equal(edgeseg.run(floats, mask=mask), edgeseg.run(IMAGE, mask=mask))


@pytest.mark.parametrize("bad", [np.nan, -np.inf])
@pytest.mark.parametrize("dtype", ["f2", "f4", ">f8"])
@pytest.mark.parametrize("place", [np.s_[250, 70, 1], np.s_[250:, 70:]])
def test_nan_is_located(place, dtype, bad):
    for floats in (np.array(IMAGE / 255, dtype), np.ones(IMAGE.shape, dtype)):
        floats[place] = bad
        for call in (edgeseg.run, functools.partial(edgeseg.select, points=[(9, 9)])):
            with pytest.raises(edgeseg.ImageError, match=r"NaN .* row 250, column 70"):
                call(floats)


@pytest.mark.parametrize("height", [120, 122])
def test_yuv420_is_converted_as_pillow_does(height):
    ycc = np.array(Image.fromarray(IMAGE[:height, :160]).convert("YCbCr"))
    ycc[..., 1:] = ycc[::2, ::2, 1:].repeat(2, axis=0).repeat(2, axis=1)
    planes = [ycc[..., 0], ycc[::2, ::2, 1], ycc[::2, ::2, 2]]
    frame = np.concatenate([plane.ravel() for plane in planes]).reshape(-1, 160)
    expected = np.asarray(Image.fromarray(ycc, "YCbCr").convert("RGB"))
    pixels = edgeseg.source.source_of(frame, channels="YUV420 sYCC").open().pixels
    found = pixels.read(slice(0, height))
    assert abs(found.astype(int) - expected).max() <= 2
    result = edgeseg.run(frame, channels="YUV420 sYCC", scale=0.2, n_segments=9)
    assert np.array_equal(result, edgeseg.run(found, scale=0.2, n_segments=9))


def test_counts_that_trip_other_libraries():
    tiny = picture("noise", 5, 5)
    assert_well_formed(edgeseg.run(tiny))
    assert edgeseg.run(tiny, n_segments=1000).n_segments == 25
    assert len(np.unique(edgeseg.run(IMAGE, n_segments=100))) == 100


@pytest.mark.parametrize(
    ("image", "options", "cause"),
    [
        (np.zeros((3, 40, 50)), {}, "moveaxis"),
        (np.zeros((20, 30, 40)), {}, r"\(20, 30, 40\)"),
        (np.zeros((30, 40, 5)), {}, "5 bands"),
        (np.zeros((5, 30, 40)), {}, "5 bands"),
        (np.zeros((1, 30, 40, 3)), {}, "one picture"),
        (np.zeros(9), {}, r"\(9,\)"),
        (np.zeros((0, 5, 3)), {}, "empty"),
        (np.zeros((5, 5), complex), {}, "complex"),
        (None, {}, "NoneType"),
        ([[1, 2], [3]], {}, "list"),
        (np.broadcast_to(np.uint8(0), (20000, 20000, 4)), {}, "175 megapixels"),
        (with_fourth(IMAGE, 0), {}, "RGBX"),
        (IMAGE, {"channels": "RGBX"}, "four channels"),
        (IMAGE, {"channels": "YUV420"}, "YUV420 is"),
        (IMAGE, {"mask": np.ones((601, 403), bool)}, r"\(403, 601\)"),
    ],
)
def test_bad_input_is_explained(image, options, cause):
    with pytest.raises(edgeseg.ImageError, match=cause):
        edgeseg.run(image, **options)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "felsenswalb"}, "Did you mean 'felzenszwalb'"),
        ({"refine": "cascde"}, "Did you mean 'cascade'"),
        ({"channels": "GBR"}, "channel order"),
        ({"scale": 1.5}, "at most 1"),
        ({"n_segments": 2.5}, "whole number"),
        ({"n_segments": 5, "merge": False}, "merge tree"),
    ],
)
def test_bad_options_are_explained(options, cause):
    with pytest.raises(edgeseg.OptionError, match=cause):
        edgeseg.run(IMAGE, **options)
