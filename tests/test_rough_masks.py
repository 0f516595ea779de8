"""`refine` and `matte` on the masks that users really bring."""

import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pictures import picture, scene
from PIL import Image, ImageFilter
from scipy.ndimage import binary_dilation, gaussian_filter

import edgeseg
from edgeseg.cli import main
from edgeseg.networks import edges

Y, X = np.ogrid[:480, :640]
DEPTH = 150 - np.hypot(Y - 220.3, X - 370.6)
TRUTH = DEPTH > 0
NOISE = np.random.default_rng(0).integers(0, 12, (480, 640, 3), np.uint8)
PHOTO = np.where(TRUTH[..., None], (200, 70, 50), (50, 110, 160)).astype(np.uint8) + NOISE
GOOD = 250  # wrong pixels: a quarter of the outline's length


def resized(values, height, width):
    return np.asarray(Image.fromarray(np.float32(values)).resize((width, height), Image.BILINEAR))


def saved(image, kind, **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file


LOGITS = resized(DEPTH / 4, 60, 80)
CHANCES = 1 / (1 + np.exp(-LOGITS))
GREYS = np.rint(255 * resized(TRUTH, 60, 80)).astype(np.uint8)
SOFT_FORMS = {
    "probability": CHANCES,
    "timid probability": 0.4 + 0.2 * CHANCES,
    "half precision": CHANCES.astype(np.float16),
    "overshooting": 1.1 * CHANCES - 0.05,
    "logits": LOGITS,
    "steep logits": 30 * LOGITS,
    "infinite logits": np.where(LOGITS < -9, -np.inf, LOGITS),
    "extra axes": LOGITS[None, None, ..., None],
    "8-bit probability": np.rint(255 * CHANCES).astype(np.uint8),
    "enlarged 8-bit probability": np.kron(np.uint8(255 * CHANCES), np.ones((4, 4), np.uint8)),
    "anti-aliased": GREYS,
    "anti-aliased, as floats": 255 * resized(TRUTH, 60, 80),
    "read by OpenCV": np.dstack([GREYS] * 3),
    "read by matplotlib": np.dstack([CHANCES] * 3 + [np.ones_like(CHANCES)]),
    "read by torchvision": np.stack([GREYS] * 3),
    "16-bit": saved(Image.fromarray(GREYS * np.uint16(257)), "PNG"),
    "evenly translucent": np.dstack([GREYS] * 3 + [np.full_like(GREYS, 200)]),
    "dark JPEG": saved(Image.fromarray(np.uint8(TRUTH[::2, ::2, None] * [100, 0, 0])), "JPEG"),
    "distances": resized(DEPTH, 60, 80).clip(-60, None),
    "PIL image": Image.fromarray(GREYS),
    "grey palette": saved(Image.fromarray(GREYS).convert("P"), "GIF"),
    "alpha": saved(Image.fromarray(np.dstack([PHOTO[::8, ::8], GREYS])), "PNG"),
    "JPEG": saved(Image.fromarray(TRUTH[::2, ::2]).convert("RGB"), "JPEG", quality=60),
    "JPEG's pixels": np.asarray(Image.open(saved(Image.fromarray(TRUTH).convert("L"), "JPEG"))),
    "larger on a side": resized(DEPTH / 4, 512, 512),
    "larger on both": resized(DEPTH / 4, 1500, 2000),
}


@pytest.mark.parametrize("name", SOFT_FORMS)
def test_a_soft_mask_gives_booleans(name):
    refined = edgeseg.refine(PHOTO, SOFT_FORMS[name])
    assert refined.dtype == bool and (refined != TRUTH).sum() < GOOD


def test_soft_values_hold_the_outline_where_the_picture_shows_none():
    flat = np.full_like(PHOTO, 128)
    soft, hard = ((edgeseg.refine(flat, each) != TRUTH).sum() for each in (LOGITS, LOGITS > 0))
    assert soft < hard


@pytest.mark.parametrize("mode", ["learned", "cascade"])
@pytest.mark.parametrize("form", ["logits", "softmax", "batched", "classes last", "quantised"])
def test_class_scores_give_class_numbers(form, mode):
    image, truth = scene(480, 640)
    planes = [resized(truth == label, 60, 80) for label in range(truth.max() + 1)]
    scores = 12 * np.stack(planes) - 3
    given = {
        "logits": scores,
        "softmax": np.exp(scores) / np.exp(scores).sum(axis=0),
        "batched": scores[None],
        "classes last": scores.transpose(1, 2, 0),
        "quantised": (10 * scores).astype(np.int8),
    }[form]
    refined, nearest = (edgeseg.refine(image, given, mode=each) for each in (mode, "nearest"))
    assert refined.dtype == np.uint8
    assert (refined != truth).sum() < 0.35 * (nearest != truth).sum()


@pytest.mark.parametrize(
    "values",
    [
        [0, 255],
        [0, 1, 255],
        [0, 128, 255],
        [0, 3, 15, 20, 255],
        [0, 60, 120, 180, 240],
        range(0, 250, 3),
    ],
    ids=str,
)
def test_8_bit_labels_stay_labels(values):
    values = np.uint8(values)
    stripes = values[np.arange(320) * values.size // 320]
    coarse = np.broadcast_to(stripes, (240, 320))
    paletted = Image.fromarray(coarse)
    paletted.putpalette(np.random.default_rng(0).integers(0, 256, 768).tolist())
    for each in (coarse, saved(paletted, "PNG"), saved(Image.fromarray(coarse), "PNG")):
        refined = edgeseg.refine(PHOTO, each)
        assert refined.dtype == np.uint8 and np.array_equal(np.unique(refined), values)


def test_quantised_logits_are_not_taken_for_labels():
    with pytest.raises(edgeseg.ImageError, match="zero_point"):
        edgeseg.refine(PHOTO, np.int8(LOGITS))
    with_ignored = np.where(LOGITS > 0, np.int8(3), np.int8(-100))
    assert np.unique(edgeseg.refine(PHOTO, with_ignored)).tolist() == [-100, 3]


def test_colours_on_a_clear_ground_and_lossless_webp_stay_labels():
    labels = np.uint8(LOGITS > 0) + np.uint8(LOGITS > 20)
    rgba = np.uint8([(9, 9, 9, 0), (255, 0, 0, 255), (0, 255, 0, 255)])[labels]
    assert np.unique(edgeseg.refine(PHOTO, rgba)).tolist() == [0, 0x00FF00, 0xFF0000]
    webp = saved(Image.fromarray(labels), "WEBP", lossless=True)
    assert np.array_equal(edgeseg.refine(PHOTO, webp), edgeseg.refine(PHOTO, labels))


@pytest.mark.parametrize("mode", ["learned", "cascade", "paper", "nearest"])
@pytest.mark.parametrize("letterbox", [True, "top-left", (31.6, 31.7, 32, 32)])
def test_a_picture_may_lie_in_less_than_a_pixel_of_its_mask(letterbox, mode):
    assert edgeseg.refine(PHOTO[:8], np.ones((32, 32), bool), letterbox=letterbox, mode=mode).all()


def test_a_thin_ignore_label_is_no_soft_edge():
    coarse = 15 * TRUTH[::4, ::4].astype(np.uint8)
    coarse[binary_dilation(coarse) & (coarse == 0)], coarse[:9, :9] = 255, 7
    assert np.unique(edgeseg.refine(PHOTO, coarse)).tolist() == [0, 7, 15, 255]
    assert edgeseg.run(PHOTO[::4, ::4], mask=coarse).labels.astype(bool).sum() == (coarse > 0).sum()


@pytest.mark.parametrize("form", ["array", "JPEG's pixels", "PNG"])
def test_a_soft_mask_for_run_leaves_no_specks(form):
    soft = Image.fromarray(TRUTH).convert("L").filter(ImageFilter.GaussianBlur(3))
    mask = {"array": np.asarray(soft), "PNG": saved(soft, "PNG")}.get(form, SOFT_FORMS.get(form))
    result = edgeseg.run(PHOTO, mask=mask)
    assert result.n_segments == 1 and ((result.labels > 0) != TRUTH).sum() < GOOD


@pytest.mark.parametrize("mode", ["learned", "cascade"])
@pytest.mark.parametrize(
    ("letterbox", "padding"), [(True, (10, 10)), ("top-left", (0, 20)), ((0, 3, 80, 63), (3, 9))]
)
def test_padding_is_taken_off(letterbox, padding, mode):
    padded = np.pad(LOGITS, (padding, (0, 0)), constant_values=-9)
    assert (edgeseg.refine(PHOTO, padded, letterbox=letterbox, mode=mode) != TRUTH).sum() < GOOD


@pytest.mark.parametrize("zoom", [1, 4])
def test_a_rough_mask_at_full_size_is_mended_and_keeps_its_thin_parts(zoom):
    photo, truth = (each.repeat(zoom, 0).repeat(zoom, 1) for each in (PHOTO, TRUTH))
    blocky = TRUTH[2::4, 2::4].repeat(4 * zoom, 0).repeat(4 * zoom, 1)
    for rough in (blocky, np.roll(truth, 2 * zoom, 1)):
        assert (edgeseg.refine(photo, rough) != truth).sum() < 0.3 * (rough != truth).sum()
    blocky[10 : 60 * zoom, 370 * zoom] = True
    wire = edgeseg.refine(photo, blocky)[10 : 60 * zoom, 369 * zoom : 372 * zoom]
    assert wire.any(axis=1).mean() > 0.7


@pytest.mark.parametrize(("orientation", "size"), [(6, (60, 80)), (6, (64, 64)), (3, (60, 80))])
def test_a_mask_from_before_the_exif_turn_is_named_as_such(orientation, size):
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored = resized(DEPTH, *size)
    photo = saved(Image.fromarray(PHOTO), "JPEG", exif=exif)
    with pytest.raises(edgeseg.ImageError, match="EXIF"):
        edgeseg.refine(photo, stored)
    with pytest.raises(edgeseg.ImageError, match="EXIF"):
        edgeseg.select(photo, guess=stored)
    turns = {6: -1, 3: 2}[orientation]
    assert (
        edgeseg.refine(photo, np.rot90(stored, turns)) != np.rot90(TRUTH, turns)
    ).sum() < 2 * GOOD


@pytest.mark.parametrize(
    ("coarse", "options", "cause"),
    [
        (np.zeros((2, 3, 5, 5)), {}, r"\(2, 3, 5, 5\)"),
        (np.zeros((0, 5)), {}, r"\(0, 5\)"),
        (np.eye(25, dtype=bool)[:3].reshape(3, 5, 5), {}, "one at a time"),
        (np.full((5, 5), np.nan), {}, "NaN"),
        (np.full((5, 5), "sky"), {}, "integers"),
        ("no such mask.png", {}, "no such mask"),
        (saved(Image.fromarray(np.uint8(TRUTH)), "JPEG"), {}, "PNG"),
        (LOGITS, {"letterbox": "left"}, "top-left"),
        (LOGITS, {"letterbox": (0, 0, 640, 480)}, "80×60"),
    ],
)
def test_what_is_wrong_with_a_mask_is_named(coarse, options, cause):
    with pytest.raises(edgeseg.EdgesegError, match=cause):
        edgeseg.refine(PHOTO, coarse, **options)


@settings(max_examples=40, deadline=None)
@given(*[st.integers(1, 150)] * 4, st.integers(1, 12))
def test_any_sizes_give_the_masks_own_labels_whatever_the_budget(
    height, width, rows, columns, count
):
    coarse = np.random.default_rng(count).integers(0, count, (rows, columns)) * 7 - 5
    image, whole = picture("scene", height, width), (0, 0, columns, rows)
    refined = edgeseg.refine(image, coarse, edgeseg.Profile(cores=1), letterbox=whole)
    assert refined.shape == (height, width) and np.isin(refined, coarse).all()
    assert np.array_equal(refined, edgeseg.refine(image, coarse, letterbox=whole))


def test_the_smallest_budget_gives_the_same_result():
    image, truth = scene(1500, 2000)
    with pytest.raises(edgeseg.BudgetError) as raised:
        edgeseg.refine(image, truth[::16, ::16], max_memory=1000)
    lean = edgeseg.refine(image, truth[::16, ::16], max_memory=raised.value.needed_bytes)
    assert np.array_equal(lean, edgeseg.refine(image, truth[::16, ::16]))


def test_the_networks_inputs_are_local_statistics():
    random = np.random.default_rng(0)
    colours = random.integers(0, 256, (1, 24 * 24, 4), np.uint8)
    prior = random.uniform(-1, 1, (1, 24, 24)).astype(np.float32)
    found, rgb = edges.features(colours, prior)[0, 1:-1, 1:-1], colours.reshape(24, 24, 4)[..., :3]
    for y, x in [(0, 0), (3, 23), (12, 9), (23, 23)]:
        window = np.s_[max(y - 4, 0) : y + 5, max(x - 4, 0) : x + 5]
        near, leans = rgb[window].reshape(-1, 3), prior[0][window].ravel()
        own, variance = rgb[y, x] - near.mean(axis=0), near.var(axis=0).sum() + 12
        likeness = own @ np.cov(leans, near.T, bias=True)[0, 1:] / variance
        expected = [*own / variance**0.5, prior[0, y, x], likeness, 1 / (1 + 20 / variance**0.5)]
        assert found[y, x] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("blur", [0.7, 5])
def test_a_matte_is_as_soft_as_the_edge(blur):
    alpha = gaussian_filter(TRUTH * 1.0, blur)[..., None]
    photo = np.uint8(alpha * (200, 70, 50) + (1 - alpha) * (50, 110, 160)) + NOISE // 3
    matte, band = edgeseg.matte(photo, LOGITS > 0), abs(DEPTH) < 12
    assert (
        matte.dtype == np.uint8
        and (matte[DEPTH > 30] == 255).all()
        and not matte[DEPTH < -30].any()
    )
    error, bilinear = (
        abs(a - alpha[..., 0])[band].mean() for a in (matte / 255, resized(LOGITS > 0, 480, 640))
    )
    assert error < 0.5 * bilinear


def test_the_command_writes_what_the_call_gives(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(PHOTO).save("photo.png")
    np.save("logits.npy", np.pad(LOGITS, ((10, 10), (0, 0)), constant_values=-9))
    labels = Image.fromarray(np.uint8(LOGITS > 0) * np.uint8(2))
    labels.putpalette([0, 0, 0, 9, 9, 9, 250, 0, 90])
    labels.save("palette.png", transparency=1)
    labels.convert("RGB").save("colours.png")
    refined = edgeseg.refine(PHOTO, np.load("logits.npy"), letterbox=True)
    for words in (
        "photo.png logits.npy --letterbox",
        "--letterbox photo.png logits.npy",
        "photo.png --letterbox logits.npy",
        "--letterbox centre photo.png logits.npy",
    ):
        assert main(["refine", *words.split(), "-o", "a.png"]) == 0
        assert np.array_equal(Image.open("a.png"), 255 * refined)
    for name in ("palette.png", "colours.png"):
        assert main(["refine", "photo.png", name, "-o", "b.png"]) == 0
        assert Image.open("b.png").convert("RGB").getpixel((370, 220)) == (250, 0, 90)
        assert Image.open("b.png").info.get("transparency") == {"palette.png": 1}.get(name)
    assert main(["refine", "photo.png", "palette.png", "--matte", "-o", "c.npy"]) == 0
    assert np.array_equal(np.load("c.npy"), edgeseg.matte(PHOTO, LOGITS > 0))
    for target in ("photo.png", "palette.png", "out.jpg"):
        assert main(["refine", "photo.png", "palette.png", "-o", target]) == 1
    assert len(capsys.readouterr().err.splitlines()) == 3
    assert np.array_equal(Image.open("photo.png"), PHOTO)


def test_real_outlines_beat_bilinear_enlargement(data):
    for path in sorted((data / "outlines").glob("*.mask.*"))[::6]:
        truth = Image.open(path).convert("L")
        coarse = np.asarray(truth.resize([round(side / 8) for side in truth.size], Image.BOX)) > 127
        photo, truth = path.with_name(path.name.split(".")[0] + ".jpg"), np.asarray(truth) > 127
        bilinear = ((resized(coarse, *truth.shape) > 0.5) != truth).sum()
        assert (edgeseg.refine(photo, coarse) != truth).sum() < 0.9 * bilinear
        assert (edgeseg.refine(photo, coarse, mode="cascade") != truth).sum() < bilinear
