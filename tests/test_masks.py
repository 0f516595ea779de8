"""Masks as files and PIL images, and masks on a JPEG that is decoded small."""

import numpy as np
import pytest
from pictures import assert_well_formed, picture
from PIL import Image

import edgeseg
from edgeseg.source import source_of

IMAGE = picture("scene", 200, 304, seed=7)
INSIDE = np.zeros((200, 304), bool)
INSIDE[41:170, 33:250] = True
WHITE = INSIDE * np.uint8(255)


@pytest.mark.parametrize(
    ("name", "drawn"),
    [
        ("bits.png", INSIDE),
        ("grey.png", WHITE),
        ("ones.png", INSIDE * np.uint8(1)),
        ("deep.png", INSIDE * np.uint16(1)),
        ("blue.png", np.dstack([0 * WHITE, 0 * WHITE, WHITE])),
        ("alpha.png", np.dstack([0 * IMAGE, WHITE])),
        ("opaque.png", np.dstack([WHITE, WHITE, WHITE, WHITE | 255])),
        ("palette.gif", WHITE),
        ("bits.bmp", INSIDE),
        ("bits.tif", INSIDE),
        ("ringing.jpg", WHITE),
    ],
)
def test_a_mask_may_be_a_file_or_a_pil_image(name, drawn, tmp_path):
    Image.fromarray(drawn).save(path := tmp_path / name)
    expected = edgeseg.run(IMAGE, mask=INSIDE)
    with Image.open(path) as opened, Image.open(path) as loaded:
        loaded.load()
        for mask in (path, str(path), path.read_bytes(), opened, loaded):
            assert np.array_equal(edgeseg.run(IMAGE, mask=mask), expected)
    assert np.array_equal(edgeseg.Stream(mask=path).run(IMAGE).labels > 0, INSIDE)


def test_a_palette_mask_is_read_by_its_colours(tmp_path):
    drawn = Image.fromarray((~INSIDE).astype(np.uint8))
    drawn.putpalette([128, 0, 0, 0, 0, 0])
    drawn.save(tmp_path / "a.png")
    assert np.array_equal(edgeseg.run(IMAGE, mask=tmp_path / "a.png").labels > 0, INSIDE)


def test_a_mask_file_of_another_size_or_none_is_explained(tmp_path):
    for drawn in (WHITE.T, WHITE.T | 255):
        with pytest.raises(edgeseg.ImageError, match=r"\(304, 200\).*\(200, 304\)"):
            edgeseg.run(IMAGE, mask=Image.fromarray(drawn))
    with pytest.raises(edgeseg.ImageError, match=r"absent\.png"):
        edgeseg.run(IMAGE, mask=tmp_path / "absent.png")


def test_a_mask_files_memory_is_counted(tmp_path):
    image = np.broadcast_to(np.uint8(9), (2000, 3000, 3))
    Image.fromarray(WHITE).resize((3000, 2000), 0).convert("RGB").save(path := tmp_path / "a.png")
    edgeseg.run(IMAGE, mask=Image.fromarray(WHITE))
    with edgeseg.measure() as used:
        result = edgeseg.run(image, mask=path)
    assert 20e6 < used.rss_bytes <= result.plan.memory_bytes
    with edgeseg.measure("10MB"), pytest.raises(edgeseg.BudgetError, match="mask"):
        edgeseg.run(image, mask=path, max_memory="10MB")


@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
@pytest.mark.parametrize("orientation", [1, 3, 6])
@pytest.mark.parametrize("shrink", [2, 4, 8])
def test_a_reduced_decode_blends_nothing_in_from_outside(shrink, orientation, mode, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored = Image.fromarray(np.where(INSIDE, 100, 250).astype(np.uint8)[:197, :299]).convert(mode)
    stored.save(tmp_path / "a.jpg", exif=exif, quality=100)
    mask = np.rot90(INSIDE[:197, :299], {1: 0, 3: 2, 6: -1}[orientation])
    small = source_of(tmp_path / "a.jpg", mask).open(shrink).stored
    rows = slice(0, small.pixels.shape[0])
    inside = small.mask.read(rows)
    assert mask.sum() <= inside.sum() * shrink**2 < 1.2 * mask.sum()
    assert abs(small.pixels.read(rows)[inside].astype(int) - 100).max() <= 3


@pytest.mark.parametrize("as_file", [False, True])
def test_24_megapixels_with_a_mask_fit_a_pi_zero(as_file, tmp_path):
    Image.fromarray(IMAGE).resize((6000, 4000), 0).save(path := tmp_path / "a.jpg")
    mask = np.asarray(Image.fromarray(INSIDE).resize((6000, 4000)))
    Image.fromarray(mask).save(tmp_path / "mask.png")
    edgeseg.run(IMAGE, mask=INSIDE)
    with edgeseg.measure() as used:
        result = edgeseg.run(path, "pi-zero-2w", mask=tmp_path / "mask.png" if as_file else mask)
    assert result.plan.decode_shrink > 1 and used.rss_bytes <= result.plan.memory_bytes
    assert np.array_equal(result.labels > 0, mask)
    full = edgeseg.run(path, mask=mask, scale=result.plan.scale)
    assert edgeseg.metrics.covering(result.labels[::8, ::8], full.labels[::8, ::8]) > 0.95


def test_a_mask_thinner_than_the_reduced_pixels_keeps_its_labels(tmp_path):
    Image.fromarray(IMAGE).resize((2400, 1600), 0).save(path := tmp_path / "a.jpg")
    mask = np.zeros((1600, 2400), bool)
    mask[801] = True
    with pytest.raises(edgeseg.BudgetError) as refusal:
        edgeseg.run(path, mask=mask, n_segments=3, max_memory="1MB")
    result = edgeseg.run(path, mask=mask, n_segments=3, max_memory=refusal.value.needed_bytes)
    assert result.plan.decode_shrink > 1 and result.n_segments == 3
    assert_well_formed(result, mask)
