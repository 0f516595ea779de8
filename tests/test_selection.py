import io
import pickle
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pictures import picture
from PIL import Image
from scipy.ndimage import gaussian_filter
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

import edgeseg
from edgeseg.cli import main
from edgeseg.selection import reach
from edgeseg.selection.frames import Frame, Sketch
from edgeseg.selection.view import View
from edgeseg.source.files import FileSource
from edgeseg.source.header import Picture
from edgeseg.source.pixels import BytePixels

Y, X = np.ogrid[:480, :640]
BALL, BRICK = np.hypot(Y - 200, X - 180) < 90, (abs(Y - 300) < 70) & (abs(X - 470) < 100)
RED, GROUND = (210, 50, 40), (60, 170, 90)


def table(blur=0.7):
    image = np.full((480, 640, 3), GROUND, float)
    image[BALL], image[BRICK] = RED, (240, 220, 150)
    noise = np.random.default_rng(0).normal(0, 2, image.shape)
    return (gaussian_filter(image, (blur, blur, 0)) + noise).round().astype(np.uint8)


TABLE = table()


def iou(found, truth):
    return (np.asarray(found) & truth).sum() / (np.asarray(found) | truth).sum()


@pytest.mark.parametrize(
    "prompts",
    [
        {"points": [(180, 200)]},
        {"points": (150.4, 170.9)},
        {"points": np.array([[x, 200] for x in range(120, 240)])},
        {"points": [(180, 200), [(150, 170), (151, 171)]], "exclude": [(470, 300)]},
        {"box": (80, 100, 280, 300)},
        {"box": (-20.5, -20, 290, 310), "points": [(180, 200)]},
        {"guess": np.roll(BALL, 9, 0)[::8, ::8]},
        {"guess": Image.fromarray(np.roll(BALL, 9, 1)), "exclude": [(5, 5)]},
    ],
)
def test_any_prompt_finds_a_plain_object(prompts):
    chosen = edgeseg.select(TABLE, "glass", **prompts)
    assert chosen.mask.dtype == bool and iou(chosen, BALL) > 0.98
    assert chosen.box == pytest.approx((91, 111, 270, 290), abs=2)
    assert chosen.plan.memory_bytes <= chosen.plan.max_memory and "finds" not in str(chosen.plan)


def test_taps_add_and_remove_and_leave_the_last_selection_alone():
    ball = edgeseg.select(TABLE, points=[(180, 200)])
    both = ball.add(470, 300)
    assert iou(both, BALL | BRICK) > 0.95 and iou(both.remove(180, 200), BRICK) > 0.95
    assert iou(ball, BALL) > 0.98
    assert np.array_equal(pickle.loads(pickle.dumps(ball)).add([(470, 300)]), both)


def test_further_work_decodes_nothing(tmp_path, monkeypatch):
    Image.fromarray(TABLE).save(tmp_path / "table.png")
    chosen = edgeseg.select(tmp_path / "table.png", points=[(180, 200)])
    edgeseg.run(tmp_path / "table.png")
    monkeypatch.delattr(FileSource, "_image")
    assert chosen.add(470, 300).cutout().getpixel((470, 300))[3] == 255


def test_a_small_thing_in_a_large_photo_is_worked_at_its_own_scale():
    photo = np.full((3000, 4000, 3), GROUND, np.uint8)
    y, x = np.ogrid[:3000, :4000]
    photo[truth := np.hypot(y - 2000, x - 700) < 30] = RED
    for prompts in ({"points": [(700, 2000)]}, {"box": (660, 1960, 740, 2040)}):
        assert iou(edgeseg.select(photo, "glass", **prompts), truth) > 0.98


@settings(max_examples=40, deadline=None)
@given(
    st.sampled_from(["scene", "noise", "flat"]),
    st.integers(1, 300),
    st.integers(1, 300),
    st.integers(0, 99),
)
def test_every_tap_is_honoured_and_a_box_is_never_empty(kind, height, width, seed):
    image, random = picture(kind, height, width), np.random.default_rng(seed)
    (left, right), (top, bottom) = (
        np.sort(random.integers(0, side, 2)) for side in (width, height)
    )
    chosen = edgeseg.select(image, box=(left, top, right + 1, bottom + 1))
    assert 0 < chosen.mask.sum() == chosen.mask[top : bottom + 1, left : right + 1].sum()
    taps, (x, y) = {}, (left, top)
    for reach_ in (500, 1, 3, 500):
        x, y = (np.array([x, y]) + random.integers(-reach_, reach_ + 1, 2)) % (width, height)
        taps[x, y] = random.random() < 0.5
        chosen = (chosen.add if taps[x, y] else chosen.remove)(x, y)
        assert {tap: chosen.mask[tap[::-1]] for tap in taps} == taps
    assert chosen.cutout().size == chosen.overlay().size == (width, height)


def test_the_answer_is_the_same_for_any_threads_and_layout():
    image = picture("scene", 1100, 1400)
    alone = edgeseg.select(image, edgeseg.Profile(cores=1), points=[(700, 500)])
    turned = np.asfortranarray(image[..., ::-1])
    again = edgeseg.select(turned, edgeseg.Profile(cores=4), points=[(700, 500)], channels="BGR")
    assert np.array_equal(alone, again) and np.array_equal(alone.alpha(), again.alpha())


def test_what_is_transparent_is_never_selected():
    rgba = np.dstack([TABLE, np.broadcast_to(np.uint8(X > 150) * np.uint8(255), BALL.shape)])
    chosen = edgeseg.select(rgba, points=[(200, 200)])
    assert iou(chosen, BALL & (X > 150)) > 0.95 and not chosen.alpha()[:, :151].any()


def test_a_cutout_is_no_more_opaque_than_its_source():
    rgba = np.dstack([TABLE, np.full(BALL.shape, 150, np.uint8)])
    for image in (rgba, Image.fromarray(rgba)):
        assert edgeseg.select(image, points=[(180, 200)]).alpha().max() == 150


def test_a_cutout_has_no_fringe_of_the_old_ground():
    photo = table(blur=2.5)
    chosen = edgeseg.select(photo, points=[(180, 200)])
    rgba = np.asarray(chosen.cutout())
    soft = (rgba[..., 3] > 40) & (rgba[..., 3] < 215)
    assert soft.sum() > 1000 and np.array_equal(rgba[..., 3], chosen.alpha())
    assert (
        abs(rgba[soft, :3] - np.array(RED)).mean() < 0.25 * abs(photo[soft] - np.array(RED)).mean()
    )
    assert np.array_equal(rgba[rgba[..., 3] == 255, :3], photo[rgba[..., 3] == 255])
    assert not rgba[rgba[..., 3] == 0].any()


def test_a_cutout_is_cropped_or_put_on_another_ground(tmp_path):
    chosen = edgeseg.select(TABLE, points=[(180, 200)])
    clear = chosen.cutout()
    cropped, part = chosen.cutout(crop=True), clear.crop(clear.getbbox())
    assert clear.mode == "RGBA" and abs(np.asarray(cropped, int) - part).mean() < 0.1
    expected = Image.alpha_composite(Image.new("RGBA", clear.size, "navy"), clear).convert("RGB")
    assert abs(np.asarray(chosen.cutout(background="navy"), int) - expected).max() <= 1
    blurred = np.asarray(chosen.cutout(background="blur"), int)
    assert abs(blurred[200, 278] - GROUND).max() < 12  # the ball does not glow
    assert abs(blurred[300, 367] - blurred[300, 373]).max() < 80 < np.ptp(TABLE[300, 367:374, 0])
    for options in ({}, {"crop": True, "background": (1, 2, 3)}):
        chosen.save_cutout(tmp_path / "out.png", **options)
        assert np.array_equal(Image.open(tmp_path / "out.png"), chosen.cutout(**options))
    with pytest.raises(edgeseg.OptionError, match="blur"):
        chosen.cutout(background="blurry")


@pytest.mark.parametrize("background", [None, "blur"])
def test_a_cutout_in_many_strips_is_one_sound_png_on_any_threads(background, tmp_path):
    image, files = TABLE.repeat(3, axis=0).repeat(3, axis=1), []
    for cores in (1, 4):
        chosen = edgeseg.select(image, edgeseg.Profile(cores=cores), points=[(540, 600)])
        chosen.save_cutout(tmp_path / "out.png", background=background)
        files.append((tmp_path / "out.png").read_bytes())
    saved, expected = Image.open(io.BytesIO(files[0])), chosen.cutout(background=background)
    assert files[0] == files[1] and np.array_equal(saved, expected)
    pieces, at = [], 8
    while at < len(files[0]):
        size, kind = struct.unpack_from(">I4s", files[0], at)
        pieces += [files[0][at + 8 : at + 8 + size]] * (kind == b"IDAT")
        at += size + 12
    # Pillow stops at the last pixel, but zlib checks the ending and its checksum.
    assert len(zlib.decompress(b"".join(pieces))) == len(expected.tobytes()) + expected.height


def test_a_notebook_shows_the_overlay():
    chosen = edgeseg.select(TABLE, points=[(180, 200)])
    shown = np.asarray(Image.open(io.BytesIO(chosen._repr_png_())))
    assert np.array_equal(shown[160, 180], TABLE[160, 180])
    assert np.array_equal(shown[20, 20], TABLE[20, 20] // 2)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("-o out.png", "no prompt"),
        ("-o out.png --exclude 5,5", "no prompt"),
        ("-o out.png --point 640,10", "outside the 640×480"),
        ("-o out.png --point -5,10", "outside"),
        ("-o out.png --point nan,10", "outside"),
        ("-o out.png --point 5", "X,Y"),
        ("-o out.png --point 5,5 --exclude 5,5", "both"),
        ("-o out.png --box 10,10,10,90", "holds nothing"),
        ("-o out.png --box .2,.2,.7,.8", "in pixels"),
        ("-o out.png --box 700,10,800,90", "holds nothing"),
        ("-o out.jpg --point 5,5", ".png"),
        ("-o table.png --point 5,5", "replace"),
        ("-o out.png --mask out.png --point 5,5", "replace"),
        ("--point 5,5", "nothing to write"),
    ],
)
def test_the_command_names_what_is_wrong_in_one_line(
    arguments, cause, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(TABLE).save("table.png")
    assert main(["select", "table.png", *arguments.split()]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and [each.name for each in tmp_path.iterdir()] == ["table.png"]


def test_the_command_writes_what_the_calls_give(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(TABLE).save("table.png")
    command = "select table.png --point 180,200 --exclude 470,300 --box 60,80,300,320 -o cut.png"
    assert (
        main([*command.split(), "--mask", "m.png", "--alpha", "a.png", "--overlay", "o.png"]) == 0
    )
    chosen = edgeseg.select(
        TABLE, points=[(180, 200)], exclude=[(470, 300)], box=(60, 80, 300, 320)
    )
    made = chosen.cutout(), 255 * chosen.mask, chosen.alpha(), chosen.overlay()
    for name, expected in zip(("cut", "m", "a", "o"), made, strict=True):
        assert np.array_equal(Image.open(f"{name}.png"), expected)


def test_distances_are_those_of_textbook_methods():
    view = View.of(Picture(BytePixels(picture("scene", 120, 160))), Frame(0, 0, 160, 120), 9000)
    (first, ends, tolls), seeds = view.roads, np.array([3, view.areas.size // 2])
    for found, own in zip(view.roads.distances(seeds), tolls, strict=True):
        expected = dijkstra(csr_array((own, ends, first)), indices=seeds, min_only=True)
        assert found == pytest.approx(np.sqrt(expected).clip(0, reach.FAR), rel=1e-4)
    tree, areas = view.tree, view.tiers[0].areas
    expected = np.zeros((2, tree.leaves))
    for count in range(1, tree.leaves):
        now, before = tree.cut(count)[0], tree.cut(count + 1)[0]
        newcomers = np.isin(now, now[seeds]) & ~np.isin(before, before[seeds])
        expected[0, newcomers] = tree.heights[tree.leaves - count - 1]
        expected[1, newcomers] = np.bincount(now, areas)[now[newcomers]] ** 0.5
    assert reach.meetings(tree, areas, seeds) == pytest.approx(expected, abs=1e-4)


def test_a_sketch_is_seen_in_another_frame():
    sketch = Sketch(np.array([[0, 1], [0.25, 0]], np.float32), Frame(10, 20, 30, 40))
    assert sketch.seen_in(Frame(0, 20, 40, 50), (3, 4)).tolist() == [
        [0, 0, 1, 0],
        [0, 0.25, 0, 0],
        [0] * 4,
    ]
    assert sketch.extent() == (20, 20, 30, 30)


def test_real_objects_are_found(data):
    scores = []
    for path in sorted((data / "objects" / "ecssd").glob("*.jpg"))[::3]:
        truth = Image.open(path.with_suffix(".mask.png")).convert("L").point(lambda v: v > 127)
        scores.append(iou(edgeseg.select(path, box=truth.getbbox()), np.asarray(truth) > 0))
    assert np.mean(scores) > 0.78
