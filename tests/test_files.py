"""The same picture gives the same segments, whatever file it arrives in."""

import contextlib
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
from edgeseg.cli import main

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
    planned, followed = edgeseg.plan(path), edgeseg.run(path).plan
    if case == "LA.png":  # the call plans again once it has seen the alpha
        assert planned.memory_bytes >= followed.memory_bytes
    else:
        assert planned == followed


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


def test_an_avif_branded_mif1_needs_no_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    PHOTO.save(file := io.BytesIO(), "AVIF", speed=10)
    assert_same(file.getvalue().replace(b"ftypavif", b"ftypmif1"), Image.open(file))


def test_a_lowered_limit_of_pillows_is_named_and_ours_is_not(monkeypatch):
    PHOTO.save(file := io.BytesIO(), "JPEG")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1000)
    with pytest.raises(edgeseg.ImageError, match="MAX_IMAGE_PIXELS") as raised:
        edgeseg.run(file)
    assert "175 megapixels" not in str(raised.value)


def test_an_avif_past_pillows_limit_is_told_so(monkeypatch):
    PHOTO.save(file := io.BytesIO(), "AVIF", speed=10)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 400_000)
    with contextlib.suppress(RuntimeError):
        Image.open(file).load()
        pytest.skip("this Pillow has no lower limit for AVIF")
    with pytest.raises(edgeseg.ImageError, match=r"282,503 pixels.*200,000.*MAX_IMAGE_PIXELS"):
        edgeseg.run(file)


@pytest.mark.parametrize("orientation", [1, 6])
def test_a_phones_heic_is_planned_for_what_it_is(orientation, tmp_path):
    pytest.importorskip("pillow_heif", "1.8").register_heif_opener()
    options = {"tile_size": 512, "chroma": 420, "enc_params": {"preset": "ultrafast"}}
    exif = orientation_exif(orientation).tobytes()
    PHOTO.resize((4032, 3024)).save(path := tmp_path / "a.heic", exif=exif, **options)
    assert main(["verify", str(path), "--max-memory", "100MB"]) == 0
    with Image.open(path) as image:
        assert_same(path, image)


def lossless_jpeg(grey, tables=b""):
    """Each sample less the one before it, as a 4-bit code for its length and then its bits."""
    height, width = grey.shape
    steps = np.diff(grey.astype(int), axis=1, prepend=np.append(128, grey[:-1, 0])[:, None])
    codes = {}
    for step in range(-255, 256):
        size = abs(step).bit_length()
        codes[step] = f"{size:04b}" + f"{(step - (step < 0)) % 2**size:0{size}b}"[:size]
    bits = "".join(map(codes.get, steps.ravel().tolist()))
    scan = int(bits + "1" * (-len(bits) % 8), 2).to_bytes(-(-len(bits) // 8))
    return b"".join(
        [
            b"\xff\xd8" + tables,
            struct.pack(">HHBHH4B", 0xFFC3, 11, 8, height, width, 1, 1, 0x11, 0),
            struct.pack(">HH4xB12x9B", 0xFFC4, 28, 9, *range(9)),
            struct.pack(">HH6B", 0xFFDA, 8, 1, 1, 0, 1, 0, 0),
            scan.replace(b"\xff", b"\xff\0") + b"\xff\xd9",
        ]
    )


@pytest.mark.parametrize("tables", [b"", b"\xff\xdb\0\x43\0" + b"\1" * 64], ids=["plain", "DQT"])
def test_a_lossless_jpeg_is_never_decoded_small(tables, tmp_path):
    grey = np.asarray(PHOTO.convert("L").resize((1600, 1200)))
    (path := tmp_path / "a.jpg").write_bytes(lossless_jpeg(grey, tables))
    assert_same(path, grey)
    with pytest.raises(edgeseg.BudgetError) as refusal:
        edgeseg.run(path, max_memory="1MB")
    needed = refusal.value.needed_bytes
    assert edgeseg.run(path, max_memory=needed).plan.decode_shrink == 1
    assert main(["verify", str(path), "--max-memory", str(needed)]) == 0


@pytest.mark.parametrize("bits", [10, 16])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"byteorder": ">", "rowsperstrip": 7},
        {"compression": "zlib", "predictor": True},
        {"compression": "zlib", "byteorder": ">", "tile": (64, 64)},
        {"bigtiff": True},
    ],
)
def test_deep_colour_in_planes_matches_its_array(options, bits, tmp_path):
    planes = np.moveaxis(IMAGE.astype(np.uint16) << (bits - 8), 2, 0)
    options = options | {"photometric": "rgb", "planarconfig": "separate"}
    tifffile.imwrite(path := tmp_path / "a.tif", planes, **options)
    assert_same(path, IMAGE)
    with Image.open(path) as image:
        assert_same(image, IMAGE)
    visible, turn = IMAGE[..., 1] > 50, [(0x0112, "H", 1, 6)]
    planes = np.vstack([planes, visible[None] * np.uint16(65535)])
    tifffile.imwrite(path, planes, extrasamples=[2], extratags=turn, **options)
    assert_same(path, np.rot90(IMAGE, -1), np.rot90(visible, -1))
    path.write_bytes(path.read_bytes()[:-5000])
    with pytest.raises(edgeseg.ImageError, match="truncated"):
        edgeseg.run(path)


def test_a_raw_file_is_not_taken_for_its_preview(tmp_path):
    sensor = {"photometric": 32803, "extratags": [(50706, "B", 4, (1, 4, 0, 0))]}
    with tifffile.TiffWriter(tmp_path / "preview.dng") as file:
        file.write(IMAGE[:120, :160], subfiletype=1, subifds=1)
        file.write(IMAGE[..., 1].astype(np.uint16) * 16, **sensor)
    tifffile.imwrite(tmp_path / "bare.dng", IMAGE[..., 1].astype(np.uint16) * 16, **sensor)
    with Image.open(tmp_path / "preview.dng") as opened:
        for image in (tmp_path / "preview.dng", opened):
            with pytest.raises(edgeseg.ImageError, match=r"preview of 160×120.*DNG"):
                edgeseg.run(image)
    with pytest.raises(edgeseg.ImageError, match="raw file"):
        edgeseg.run(tmp_path / "bare.dng")


@pytest.mark.parametrize("layout", ["contig", "separate"])
def test_a_tiff_of_five_bands_is_told_so(layout, tmp_path):
    bands = np.zeros((5, 5, 5), np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", bands, photometric="minisblack", planarconfig=layout)
    with pytest.raises(edgeseg.ImageError, match="5 bands of 16-bit"):
        edgeseg.run(tmp_path / "a.tif")


@pytest.mark.parametrize("part", ["levels.Levels.find", "decoders.decodings"])
def test_an_error_of_ours_does_not_pass_for_a_bad_file(part, monkeypatch):
    Image.fromarray(IMAGE[..., 1].astype(np.uint16) * 4).save(file := io.BytesIO(), "PNG")
    monkeypatch.setattr(f"edgeseg.source.{part}", None)
    with pytest.raises(TypeError):
        edgeseg.run(file)


def test_every_public_sample_file(data):
    paths = sorted(data.glob("formats/*/*"))
    assert len(paths) > 100
    for path in paths:
        result = edgeseg.run(path, "glass")
        with Image.open(path) as image:
            upright = ImageOps.exif_transpose(image)
            assert result.labels.shape == (upright.height, upright.width), path
            alpha = np.asarray(upright.convert("RGBA"))[..., 3]
            assert_well_formed(result, alpha > alpha.max() / 16)
