"""Camera frames in every YUV layout and colour space."""

import re

import numpy as np
import pytest
from drawings import code_blocks
from pictures import picture

import edgeseg
from edgeseg.source import source_of

# The standards' own equations, rounded as they print them: the rows are Y, U and V.
BT601 = [[0.299, 0.587, 0.114], [-0.1687, -0.3313, 0.5], [0.5, -0.4187, -0.0813]]
BT709 = [[0.2126, 0.7152, 0.0722], [-0.1146, -0.3854, 0.5], [0.5, -0.4542, -0.0458]]
SPACES = {"sYCC": (BT601, True), "SMPTE170M": (BT601, False), "Rec709": (BT709, False)}
SPACES["Rec709 full"] = BT709, True
LAYOUTS = ["YUV420", "I420", "YVU420", "YV12", "NV12", "NV21", "YUYV", "YUY2", "UYVY", "YVYU"]


def photo(height, width):
    return picture("scene", height // 2, width // 2, 7).repeat(2, axis=0).repeat(2, axis=1)


def frame_of(rgb, layout, space, stride):
    matrix, is_full = SPACES[space]
    yuv = rgb @ np.transpose(matrix) * (1 if is_full else np.array([219, 224, 224]) / 255)
    yuv = (yuv + np.array([0 if is_full else 16, 128, 128])).round().clip(0, 255).astype(np.uint8)
    y, u, v = np.moveaxis(np.pad(yuv, ((0, 0), (0, stride - rgb.shape[1]), (0, 0))), 2, 0)
    if layout in ("YVU420", "YV12", "NV21", "YVYU"):
        u, v = v, u
    if layout in ("YUYV", "YUY2", "UYVY", "YVYU"):
        chroma = np.dstack([u[:, ::2], v[:, ::2]]).reshape(y.shape)
        return np.dstack([chroma, y] if layout == "UYVY" else [y, chroma])
    chroma = np.stack([u[::2, ::2], v[::2, ::2]], axis=2 if layout.startswith("NV") else 0)
    return np.vstack([y, chroma.reshape(-1, stride)])


def error_of(frame, rgb, channels):
    pixels = source_of(frame, None, channels, rgb.shape[1]).open().pixels
    return abs(pixels.read(slice(0, len(rgb))).astype(int) - rgb).max()


@pytest.mark.parametrize("space", SPACES)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_and_colour_space(layout, space):
    rgb, channels = photo(122, 180), f"{layout} {space}"
    frame = frame_of(rgb, layout, space, 192)
    assert error_of(frame, rgb, channels) <= 2
    decoded = source_of(frame, None, channels, 180).open().pixels.read(slice(0, 122))
    options = {"scale": 0.2, "n_segments": 9}
    result = edgeseg.run(frame, channels=channels, width=180, **options)
    assert np.array_equal(result, edgeseg.run(decoded, **options))


def test_packed_rows_may_come_as_plain_bytes():
    rgb = photo(60, 90)
    assert error_of(frame_of(rgb, "YUYV", "Rec709", 96).reshape(60, -1), rgb, "yuyv bt.709") <= 2


@pytest.mark.parametrize("layout", ["YUV420", "UYVY"])
@pytest.mark.parametrize(
    ("shape", "space"),
    [((720, 1280), "Rec709"), ((720, 1278), "SMPTE170M"), ((480, 640), "SMPTE170M")],
)
def test_an_unnamed_frame_is_video_unless_it_cannot_be(shape, space, layout):
    rgb = photo(*shape)
    rgb[:20], rgb[-20:] = 0, 255
    for actual in (space, "sYCC"):
        assert error_of(frame_of(rgb, layout, actual, 1344), rgb, layout) <= 2


def test_the_docs_example_reads_picamera2s_video_rightly():
    script, rgb = code_blocks("cameras.md")[1], photo(1232, 1640)
    assert "create_video_configuration" in script and "1640, 1232" in script
    channels = re.search(r'channels="(.*?)"', script)[1]
    assert error_of(frame_of(rgb, "YUV420", "Rec709", 1664), rgb, channels) <= 2


def test_run_and_plan_take_the_width():
    rgb = photo(456, 456)
    frame = frame_of(rgb, "YUV420", "SMPTE170M", 512)
    result = edgeseg.run(frame, channels="YUV420", width=456)
    assert result.labels.shape == (456, 456)
    assert abs(np.asarray(result.mean_colour(), int) - rgb).mean() < 4
    for image in (frame, frame.shape):
        assert edgeseg.plan(image, channels="YUV420", width=456) == result.plan
    assert edgeseg.plan((456, 512, 2), channels="YUYV", width=456).shape == (456, 456)


def test_mistakes_are_explained():
    frame = np.zeros((90, 80), np.uint8)
    with pytest.raises(edgeseg.OptionError, match="YUV"):
        edgeseg.run(frame, width=60)
    with pytest.raises(edgeseg.OptionError, match="colour space"):
        edgeseg.run(frame, channels="NV12 Rec2020")
    with pytest.raises(edgeseg.ImageError, match="only 80 pixels"):
        edgeseg.run(frame, channels="NV12", width=82)
    with pytest.raises(edgeseg.ImageError, match=r"YUYV is .*\(height, stride, 2\)"):
        edgeseg.run(np.zeros((90, 80, 3), np.uint8), channels="YUYV")
