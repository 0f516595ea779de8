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


def hdr(transfer):
    """SRGB at half its light, in BT.2020, by the formulas of ITU-R BT.2100 and BT.2087."""
    to_2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]
    nits = 203 * 0.5 * LINEAR @ np.transpose(to_2020)
    if transfer == "PQ":
        power = (nits / 10_000) ** (2610 / 16384)
        signal = ((3424 + 2413 * 32 * power) / (4096 + 2392 * 32 * power)) ** (2523 / 32)
    else:
        light = (nits / 1000) ** (1 / 1.2)
        upper = 0.17883277 * np.log(np.maximum(12 * light, 1) - 0.28466892) + 0.55991073
        signal = np.where(light < 1 / 12, np.sqrt(3 * light), upper)
    return (255 * signal).round().astype(np.uint8)


DIMMED = 255 * (1.055 * (0.5 * LINEAR) ** (1 / 2.4) - 0.055)
NUMBERED = {"P3": (12, 13, P3, SRGB), "PQ": (9, 16, hdr("PQ"), DIMMED)}
NUMBERED["HLG"] = (9, 18, hdr("HLG"), DIMMED)


def assert_corners(found, expected, tolerance):
    for corner in (np.s_[:50, :50], np.s_[:50, -50:], np.s_[-50:, :50], np.s_[-50:, -50:]):
        means = (np.asarray(each)[corner].mean(axis=(0, 1)) for each in (found, expected))
        assert next(means) == pytest.approx(next(means), abs=tolerance)


@pytest.mark.parametrize("space", NUMBERED)
def test_an_avif_names_its_colours_by_numbers(space):
    primaries, transfer, stored, expected = NUMBERED[space]
    Image.fromarray(stored).save(file := io.BytesIO(), "AVIF", quality=100, subsampling="4:4:4")
    head, mark, rest = file.getvalue().partition(b"colrnclx")
    named = head + mark + struct.pack(">HH", primaries, transfer) + rest[4:]
    assert abs(stored - expected.astype(float)).max() > 30
    # Rounding to 8-bit YUV shows in the darkest channel of a strong colour.
    assert_corners(edgeseg.run(named, n_segments=4).mean_colour(), expected, 15)
    opened = edgeseg.run(Image.open(io.BytesIO(named)), n_segments=4)
    assert_corners(opened.mean_colour(), expected, 15)


@pytest.mark.parametrize("space", NUMBERED)
def test_wide_and_hdr_video_comes_out_in_srgb(space, tmp_path):
    av = pytest.importorskip("av", reason="needs the video extra")
    primaries, transfer, stored, expected = NUMBERED[space]
    with av.open(str(tmp_path / "a.mkv"), "w") as container:
        codec = (stream := container.add_stream("ffv1", 10)).codec_context
        codec.height, codec.width, codec.pix_fmt = *stored.shape[:2], "bgr0"
        codec.color_primaries, codec.color_trc = primaries, transfer
        container.mux(stream.encode(av.VideoFrame.from_ndarray(stored, "rgb24")) + stream.encode())
    (frame,) = edgeseg.frames(tmp_path / "a.mkv")
    assert_corners(frame, expected, 5)


def one_tag_profile(kind, name, body):
    header = struct.pack(">I4xB3x12s12x4s88x", 144 + len(body), 2, kind, b"acsp")
    return header + struct.pack(">I4sII", 1, name, 144, len(body)) + body


def test_linear_grey_is_shown_as_a_viewer_shows_it(tmp_path):
    profile = one_tag_profile(b"mntrGRAYXYZ ", b"kTRC", b"curv" + bytes(8))
    grey = Image.fromarray((255 * LINEAR[..., 1]).round().astype(np.uint8))
    grey.save(tmp_path / "a.png", icc_profile=profile)
    result = edgeseg.run(tmp_path / "a.png")
    assert_corners(result.overlay(), SRGB[..., [1, 1, 1]], 3)


@pytest.mark.parametrize("name", ["a.jpg", "a.tiff"])
def test_cmyk_takes_its_inks_from_its_profile(name, tmp_path):
    # Lab at each corner of the cube of inks: each ink darkens a neutral paper by 25.
    corners = [(255 * (4 - index.bit_count()) // 4, 128, 128) for index in range(16)]
    table = struct.pack(">4s4x3Bx9i", b"mft1", 4, 3, 2, *(np.eye(3, dtype=int).ravel() << 16))
    table += 4 * bytes(range(256)) + np.uint8(corners).tobytes() + 3 * bytes(range(256))
    image = Image.new("CMYK", (400, 300), (255, 0, 0, 0))
    image.paste((255, 255, 255, 0), (200, 0, 400, 300))
    image.save(tmp_path / name, icc_profile=one_tag_profile(b"prtrCMYKLab ", b"A2B0", table))
    regions = edgeseg.run(tmp_path / name).regions()
    for colour in COLOURS:  # the greys of L = 75 and 25
        assert regions[colour] == pytest.approx([184, 59], abs=2)
    assert main(["verify", str(tmp_path / name)]) == 0
