"""A few odd samples don't decide how bright a picture is, and noise is no drawing."""

import io

import numpy as np
import pytest
import skimage.draw
from pictures import picture
from PIL import Image
from scipy.ndimage import gaussian_filter

import edgeseg
from edgeseg.source import source_of

IMAGE = picture("scene", 403, 601, seed=7)
DRAWING = IMAGE[..., 1] > 100


def as_read(image, mask=None):
    pixels = source_of(image, mask).open().pixels
    return pixels.read(slice(0, pixels.shape[0]))


def encoded(array, kind, **options):
    Image.fromarray(array).save(file := io.BytesIO(), kind, **options)
    return file


@pytest.mark.parametrize("line", [np.s_[0], np.s_[:9], np.s_[200:205], np.s_[-1], np.s_[:, 70:77]])
@pytest.mark.parametrize(
    ("clean", "stuck"),
    [
        (IMAGE.astype(np.uint16) * 4, 65535),
        (IMAGE.astype(np.uint16) * 4, 4095),
        (IMAGE[:, :90, 1].astype(np.uint16) * 64, 65535),
        (IMAGE.astype(np.int16) * 4, -32768),
        (IMAGE * np.float32(1), -9999),
    ],
)
def test_stuck_lines_change_no_other_pixel(clean, stuck, line):
    spoilt, expected = clean.copy(), as_read(clean).copy()
    spoilt[line], expected[line] = stuck, 255 * (stuck > 0)
    assert np.array_equal(as_read(spoilt), expected)
    assert expected.max() > 220


def test_a_stuck_row_in_a_file_or_a_small_array():
    deep = IMAGE[::8, ::8, 1].astype(np.uint16) * 4
    deep[0] = 65535
    for image in (deep, encoded(deep, "PNG"), encoded(deep, "TIFF")):
        assert np.array_equal(as_read(image)[1:, :, 0], IMAGE[8::8, ::8, 1])


@pytest.mark.parametrize("side", [27, 90])
@pytest.mark.parametrize("peak", [2, 20, 5000])
def test_highlights_of_a_float_photo_are_clipped(peak, side):
    floats, expected = IMAGE / np.float32(255), IMAGE.copy()
    floats[50 : 50 + side, 80 : 80 + side] = np.linspace(1, peak, side)[:, None]
    expected[50 : 50 + side, 80 : 80 + side] = 255
    assert np.array_equal(edgeseg.run(floats), edgeseg.run(expected))


def test_a_small_bright_subject_on_black_keeps_its_shades():
    night = np.random.default_rng(0).integers(0, 2, IMAGE.shape, np.uint8)
    night[100:160, 100:160] = IMAGE[::4, ::8][:60, :60]
    for deep in (night * np.uint16(257), night * 1.0, night / 255):
        assert np.array_equal(as_read(deep), night)


@pytest.mark.parametrize("refine", ["cascade", "paper"])
def test_refinement_sees_a_drawing_in_0_and_1(refine):
    drawing, expected = DRAWING.astype(np.uint8), edgeseg.run(DRAWING, refine=refine)
    assert expected.n_segments > 1
    for image in (
        drawing,
        drawing.astype(">i4"),
        Image.fromarray(drawing),
        encoded(drawing, "PNG"),
    ):
        assert np.array_equal(edgeseg.run(image, refine=refine), expected)


def test_thin_lines_are_a_drawing_whatever_lies_under_the_mask():
    lines, mask = np.zeros((200, 300), np.uint8), np.ones((200, 300), bool)
    lines[skimage.draw.circle_perimeter(100, 150, 80)] = 1
    expected = lines * 255
    lines[:, :20], mask[:, :20] = 77, False
    assert np.array_equal(as_read(lines, mask)[:, 20:, 0], expected[:, 20:])


@pytest.mark.parametrize("share", [0.002, 0.1, 0.5, 0.9])
@pytest.mark.parametrize("shape", [(480, 640), (90, 120, 3)])
def test_the_noise_of_a_black_frame_is_one_segment(shape, share):
    noise = (np.random.default_rng(0).random(shape) < share).astype(np.uint8)
    for image in (noise, noise.astype(np.uint16), encoded(noise, "PNG"), encoded(noise, "JPEG")):
        assert edgeseg.run(image).n_segments == 1


@pytest.mark.parametrize("sigma", [1, 2, 4])
def test_smoothed_noise_is_no_drawing_either(sigma):
    noise = gaussian_filter(np.random.default_rng(0).normal(size=(480, 640)), sigma)
    assert edgeseg.run((noise > 0).astype(np.uint8)).n_segments == 1


@pytest.mark.parametrize("dtype", ["u1", "u2", "f4", "PIL", "PNG", "TIFF"])
def test_strays_of_faint_alpha_take_no_labels(dtype):
    subject = np.zeros(DRAWING.shape, bool)
    subject[100:300, 150:450] = True
    strays = np.random.default_rng(0).choice(
        [0, 1, 2, 9], DRAWING.shape, p=[0.97, 0.01, 0.01, 0.01]
    )
    rgba = np.dstack([IMAGE, np.where(subject, 255, strays)]).astype(np.uint8)
    forms = {"u1": rgba, "u2": rgba * np.uint16(257), "f4": rgba / np.float32(255)}
    forms |= {
        "PIL": Image.fromarray(rgba),
        **{kind: encoded(rgba, kind) for kind in ("PNG", "TIFF")},
    }
    result = edgeseg.run(forms[dtype], n_segments=12)
    assert result.n_segments == 12
    assert np.array_equal(result.labels > 0, subject)


@pytest.mark.parametrize("peak", [3, 15, 17, 40, 60])
def test_floats_between_the_usual_ranges_are_not_dark(peak):
    image = np.random.default_rng(0).integers(0, 256, (90, 120, 3), np.uint8)
    found = source_of(image / 255 * peak).open().pixels.read(slice(0, 90))
    assert abs(found - image.astype(int)).max() <= 1
    dim = image // 6  # whole numbers are an 8-bit picture, however dark
    assert np.array_equal(source_of(np.float32(dim)).open().pixels.read(slice(0, 90)), dim)
