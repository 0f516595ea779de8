"""The same picture gives the same segments, whatever file it arrives in."""

import io
import struct
import sys
import zlib

import numpy as np
import pytest
import tifffile
from pictures import assert_well_formed, picture
from PIL import Image, ImageOps

import edgeseg

IMAGE = picture("scene", 403, 701, seed=7)
PHOTO = Image.fromarray(IMAGE)
OPTIONS = {"scale": 0.11, "n_segments": 30}


def assert_same(image, expected, mask=None):
    found = edgeseg.run(image, **OPTIONS)
    assert np.array_equal(found, edgeseg.run(np.asarray(expected), mask=mask, **OPTIONS))


def png_chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def png_file(width, height, depth, colour_type, rows, after=b""):
    header = png_chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, 0))
    pixels = png_chunk(b"IDAT", zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows)))
    return io.BytesIO(b"\x89PNG\r\n\x1a\n" + header + pixels + after + png_chunk(b"IEND", b""))


def orientation_exif(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif


@pytest.mark.parametrize(
    "case",
    [
        "RGB.jpg",
        "L.jpg",
        "CMYK.jpg",
        "RGB.png",
        "P.png",
        "1.png",
        "L.png",
        "LA.png",
        "RGB.bmp",
        "P.gif",
        "L.tiff",
        "CMYK.tiff",
        "RGB.webp",
        "RGB.ppm",
        "LAB.tiff",
    ],
)
def test_paths_files_and_pil_images_match_the_array(case, tmp_path):
    path = tmp_path / case
    PHOTO.convert(path.stem).save(path)
    with Image.open(path) as image:
        expected = image.convert("RGB")
    assert_same(path, expected)
    assert_same(str(path), expected)
    with path.open("rb") as file:
        assert_same(file, expected)
    with Image.open(path) as image:
        assert_same(image, expected)
        image.load()
        assert_same(image, expected)
    assert edgeseg.plan(path) == edgeseg.run(path).plan


@pytest.mark.parametrize("case", ["RGB.jpg", "P.png", "RGB.tiff", "RGB.webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_labels_come_out_upright(orientation, case, tmp_path):
    path = tmp_path / case
    PHOTO.convert(path.stem).save(path, exif=orientation_exif(orientation))
    with Image.open(path) as image:
        expected = ImageOps.exif_transpose(image).convert("RGB")
    assert edgeseg.plan(path).shape == ((701, 403) if orientation > 4 else (403, 701))
    assert_same(path, expected)
    with Image.open(path) as image:
        image.load()
        assert_same(image, expected)


def test_a_png_may_give_its_orientation_after_its_pixels():
    exif = png_chunk(b"eXIf", orientation_exif(6).tobytes()[6:])
    assert_same(png_file(701, 403, 8, 2, IMAGE, exif), np.rot90(IMAGE, -1))


@pytest.mark.parametrize("bits", [10, 12, 14, 16])
@pytest.mark.parametrize("expected", [IMAGE, IMAGE[..., 1]], ids=["colour", "grey"])
def test_deep_files_are_neither_clipped_nor_black(expected, bits, tmp_path):
    deep = expected.astype(np.uint16) << (bits - 8)
    assert_same(png_file(701, 403, 16, 2 * (deep.ndim == 3), deep.astype(">u2")), expected)
    for options in ({}, {"compression": "zlib"}, {"byteorder": ">"}):
        tifffile.imwrite(tmp_path / "deep.tif", deep, **options)
        assert_same(tmp_path / "deep.tif", expected)
        with Image.open(tmp_path / "deep.tif") as image:
            assert_same(image, expected)


def test_deep_grey_with_alpha():
    deep = np.dstack([IMAGE[..., 1].astype(np.uint16) << 4, np.full((403, 701), 65535)])
    assert_same(png_file(701, 403, 16, 4, deep.astype(">u2")), IMAGE[..., 1])


def test_transparency_of_each_kind_is_a_mask(tmp_path):
    visible = IMAGE[..., 1] > 50
    keyed = IMAGE * visible[..., None]
    palette = Image.fromarray(keyed).quantize(16)
    key = int(np.asarray(palette)[~visible][0])
    for image, options, expected in [
        (Image.fromarray(np.dstack([IMAGE, visible * np.uint8(3)])), {}, IMAGE),
        (Image.fromarray(keyed), {"transparency": (0, 0, 0)}, IMAGE),
        (Image.fromarray(keyed[..., 1]), {"transparency": 0}, IMAGE[..., 1]),
        (palette, {"transparency": key}, palette.convert("RGB")),
    ]:
        image.save(tmp_path / "clear.png", **options)
        assert_same(tmp_path / "clear.png", expected, visible)


@pytest.mark.parametrize("name", ["a.gif", "a.png", "a.mpo", "a.tiff", "a.webp"])
def test_the_first_frame_is_used(name, tmp_path):
    PHOTO.save(tmp_path / name, save_all=True, append_images=[ImageOps.flip(PHOTO)])
    with Image.open(tmp_path / name) as image:
        assert_same(tmp_path / name, image.convert("RGB"))


@pytest.mark.parametrize("orientation", [1, 6])
def test_a_reduced_decode_gives_nearly_the_same_labels(orientation, tmp_path):
    path = tmp_path / "large.jpg"
    PHOTO.resize((2803, 1611)).save(path, exif=orientation_exif(orientation))
    reduced, full = edgeseg.run(path, max_memory="17MB"), edgeseg.run(path)
    assert reduced.plan.decode_shrink > 1
    assert_well_formed(reduced)
    assert edgeseg.metrics.covering(reduced, full.labels) > 0.97


def test_a_result_outlives_its_file_object_but_notices_a_changed_file(tmp_path):
    path = tmp_path / "a.png"
    PHOTO.save(path)
    with io.BytesIO(path.read_bytes()) as file:
        from_object, from_path = edgeseg.run(file), edgeseg.run(path)
    ImageOps.flip(PHOTO).save(path)
    assert from_object.cut(3).n_segments == 3
    with pytest.raises(edgeseg.ImageError, match="changed"):
        from_path.cut(3)


def test_unreadable_files_are_explained(tmp_path):
    for suffix in ("jpg", "png"):
        PHOTO.save(tmp_path / f"half.{suffix}")
        whole = (tmp_path / f"half.{suffix}").read_bytes()
        (tmp_path / f"half.{suffix}").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "empty.jpg").touch()
    (tmp_path / "text.jpg").write_text("<html>Not found</html>")
    (tmp_path / "album").mkdir()
    causes = {"half.jpg": "truncated", "half.png": "truncated", "empty.jpg": "empty"}
    causes |= {"text.jpg": "not an image", "album": "folder", "absent.jpg": "No such file"}
    for name, cause in causes.items():
        with pytest.raises(edgeseg.ImageError, match=f"{name}.*{cause}"):
            edgeseg.run(tmp_path / name)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_huge_files_are_refused_from_the_header():
    for side in (13300, 60000):
        with pytest.raises(edgeseg.ImageError, match="175 megapixels"):
            edgeseg.run(png_file(side, side, 8, 2, []))
    with pytest.raises(edgeseg.BudgetError):
        edgeseg.run(png_file(12500, 12500, 8, 2, []), "glass")


def test_heic_without_its_extra_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(edgeseg.ImageError, match=r"pip install.*\[heic\]"):
        edgeseg.run(io.BytesIO(b"\0\0\0\x18ftypheic" + bytes(40)))


def test_every_public_sample_file(data):
    paths = sorted(data.glob("formats/*/*"))
    assert len(paths) > 100
    for path in paths:
        result = edgeseg.run(path, "glass")
        with Image.open(path) as image:
            upright = ImageOps.exif_transpose(image)
            assert result.labels.shape == (upright.height, upright.width), path
            assert_well_formed(result, np.asarray(upright.convert("RGBA"))[..., 3] > 0)
