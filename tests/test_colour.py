"""Wide-gamut photos come out in sRGB, and sRGB ones as they are."""

import io
import struct

import numpy as np
import pytest
from drawings import quadrants
from PIL import Image, ImageCms

import edgeseg
from edgeseg.cli import main

SRGB = quadrants(300, 450)
COLOURS = ("red", "green", "blue")
# From linear sRGB, as CSS Color 4 gives them.
TO_P3 = [[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]]
TO_ADOBE = [[0.7151, 0.2849, 0], [0, 1, 0], [0, 0.0412, 0.9588]]
LINEAR = np.where(SRGB > 10, ((SRGB / 255 + 0.055) / 1.055) ** 2.4, SRGB / 255 / 12.92)
P3 = (255 * (1.055 * (LINEAR @ np.transpose(TO_P3)) ** (1 / 2.4) - 0.055)).round().astype(np.uint8)
ADOBE = (255 * (LINEAR @ np.transpose(TO_ADOBE)) ** (256 / 563)).round().astype(np.uint8)
SRGB_PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def p3_profile():
    """LittleCMS's sRGB with the primaries of P3, which has the same curve."""
    profile, srgb = bytearray(SRGB_PROFILE), ImageCms.createProfile("sRGB")
    old = np.transpose([getattr(srgb, f"{name}_colorant")[0] for name in COLOURS])
    for tag, xyz in zip((b"rXYZ", b"gXYZ", b"bXYZ"), (old @ np.linalg.inv(TO_P3)).T, strict=True):
        (offset,) = struct.unpack_from(">I", profile, profile.index(tag) + 4)
        struct.pack_into(">3i", profile, offset + 8, *(round(65536 * part) for part in xyz))
    return bytes(profile)


def assert_is_srgb(image, tolerance=1.5, **options):
    result, expected = edgeseg.run(image, n_segments=4, **options), edgeseg.run(SRGB, n_segments=4)
    for name in COLOURS:
        assert result.regions()[name] == pytest.approx(expected.regions()[name], abs=tolerance)
    small, true = (np.asarray(r.overlay(max_side=90), int) for r in (result, expected))
    assert np.median(abs(small - true)) <= 2
    return result


@pytest.mark.parametrize("case", ["RGB.png", "RGBA.png", "RGB.tiff", "RGB.jpg", "RGB.webp"])
def test_display_p3_in_each_form(case, tmp_path):
    assert abs(P3.astype(int) - SRGB).max() > 30
    path = tmp_path / case
    options = {"icc_profile": p3_profile(), "lossless": True}
    options |= {"quality": 98, "subsampling": 0} if path.suffix == ".jpg" else {}
    Image.fromarray(P3).convert(path.stem).save(path, **options)
    result = assert_is_srgb(path)
    with Image.open(path) as image:
        assert np.array_equal(edgeseg.run(image, n_segments=4), result)
        image.load()
        assert np.array_equal(assert_is_srgb(image), result)


def test_the_method_is_given_srgb():
    def method(rgb):
        seen.append(rgb)
        return np.ones(rgb.shape[:2], int)

    seen, image = [], Image.fromarray(P3)
    image.info["icc_profile"] = p3_profile()
    edgeseg.run(image, method=method), edgeseg.run(SRGB, method=method)
    assert abs(seen[0].astype(int) - seen[1]).mean() < 1


@pytest.mark.parametrize("order", "<>")
def test_a_camera_names_adobe_rgb_in_its_exif(order):
    pointers = [(0x8769, 4, 1, 26), (0xA005, 4, 1, 44)]
    exif = {"<": b"II", ">": b"MM"}[order] + struct.pack(f"{order}HI", 42, 8)
    exif += b"".join(struct.pack(f"{order}HHHII4x", 1, *entry) for entry in pointers)
    exif += struct.pack(f"{order}HHHI4s4x", 1, 1, 2, 4, b"R03")
    options = {"exif": b"Exif\0\0" + exif, "quality": 98, "subsampling": 0}
    Image.fromarray(ADOBE).save(file := io.BytesIO(), "JPEG", **options)
    assert Image.open(file).getexif().get_ifd(0xA005) == {1: "R03"}
    assert_is_srgb(file)


def test_a_heic_names_p3_by_a_number(tmp_path):
    heif = pytest.importorskip("pillow_heif").from_pillow(Image.fromarray(P3))
    heif.save(tmp_path / "a.heic", quality=90, chroma=444, color_primaries=12)
    assert_is_srgb(tmp_path / "a.heic", tolerance=2.5)


@pytest.mark.parametrize("profile", [SRGB_PROFILE, b"damaged" * 40], ids=["sRGB", "damaged"])
def test_srgb_and_damaged_profiles_change_nothing(profile):
    image = Image.fromarray(SRGB)
    expected = edgeseg.run(image)
    image.info["icc_profile"] = profile
    result = edgeseg.run(image)
    assert np.array_equal(result, expected) and result.plan == expected.plan
    assert result.overlay().tobytes() == expected.overlay().tobytes()


@pytest.mark.parametrize("size", [(40, 30), (2000, 1500)])
def test_converting_stays_within_the_plan(size, tmp_path):
    Image.fromarray(P3).resize(size).save(path := tmp_path / "a.jpg", icc_profile=p3_profile())
    assert main(["verify", str(path), "--max-memory", "18MB"]) == 0


def test_real_profiles_agree_with_converting_every_pixel(data):
    for name in ("jpeg/adobe_rgb.jpg", "mpo_ultrahdr/apple_gainmap_new.jpg"):
        with Image.open(path := data / "formats" / name) as image:
            profiles = io.BytesIO(image.info["icc_profile"]), ImageCms.createProfile("sRGB")
            converted = np.asarray(ImageCms.profileToProfile(image, *profiles))
        result = edgeseg.run(path)
        for colour in COLOURS:
            assert np.array_equal(result.regions()[colour], result.regions(converted)[colour])
