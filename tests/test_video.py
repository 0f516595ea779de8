import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from drawings import code_blocks
from PIL import Image
from scipy.ndimage import gaussian_filter

import edgeseg
from edgeseg.cli import main
from edgeseg.memory import resident

av = pytest.importorskip("av", reason="needs the video extra")

Y, X = np.ogrid[:360, :480]
_GRAIN = gaussian_filter(np.random.default_rng(0).normal(0, 40, (360, 800, 1)), (2, 2, 0))
GROUND = np.uint8(np.where(Y[..., None] > 130, (70, 150, 80), (120, 170, 230)) + _GRAIN)


def scene(x, y, pan=0, radius=24, post=False):
    """A ball over a field, perhaps behind a post, and where it shows."""
    frame, ball = GROUND[:, pan : pan + 480].copy(), np.hypot(Y - y, X - x) < radius
    frame[ball] = (220, 50, 40)
    if post:
        frame[:, 190:290], ball[:, 190:290] = (60, 50, 45), False
    return frame, ball


def iou(found, truth):
    return (found & truth).sum() / (found | truth).sum()


@pytest.mark.parametrize("pan", [0, 5])
@pytest.mark.parametrize("pace", [(8, 0), (-20, 14), (0, -30), (46, 0), (-33, -33)])
def test_a_thing_that_moves_by_itself_keeps_its_id_and_is_followed(pace, pan):
    stream, ids, chosen = edgeseg.Stream("glass"), set(), None
    for index in range(7):
        x, y = (index - 3) * np.array(pace) + (240, 200)
        frame, ball = scene(x, y, pan * index)
        labels = stream.run(frame).labels
        chosen = chosen.follow(frame) if chosen else edgeseg.select(frame, points=[(x, y)])
        assert iou(labels == labels[y, x], ball) > 0.8 and iou(chosen.mask, ball) > 0.9
        ids.add(labels[y, x])
        frame[:] = 0  # as a camera reuses its buffer
    assert len(ids) == 1


def test_a_thing_comes_back_from_behind_another():
    stream, ids, lost, chosen = edgeseg.Stream("glass"), [], [], None
    for x in range(100, 381, 20):
        frame, ball = scene(x, 240, post=True)
        ids.append(stream.run(frame).labels[240, x])
        chosen = chosen.follow(frame) if chosen else edgeseg.select(frame, points=[(x, 240)])
        lost.append(chosen.lost)
        assert ball.any() or (chosen.lost and not chosen.mask.any() and chosen.box is None)
    assert ids[0] == ids[-1] != ids[7] and lost[7] and iou(chosen.mask, ball) > 0.9


def test_two_of_a_kind_keep_their_own_ids():
    stream, ids = edgeseg.Stream("glass"), set()
    for step in range(9):
        xs = 80 + 40 * step, 400 - 40 * step
        frame, (_, other) = scene(xs[0], 200)[0], scene(xs[1], 260)
        frame[other] = (220, 50, 40)
        labels = stream.run(frame).labels
        ids.add((labels[200, xs[0]], labels[260, xs[1]]))
    assert len(ids) == 1


def test_a_correction_is_carried_on_and_a_tap_finds_a_lost_object():
    def frame_at(x):
        frame, ball = scene(x, 240, radius=40)
        frame[hat := (abs(X - x) < 30) & (abs(Y - 180) < 24)] = (250, 240, 90)
        return frame, ball | hat

    chosen = edgeseg.select(frame_at(200)[0], points=[(200, 250)], exclude=[(200, 175)])
    chosen = chosen.follow(frame_at(210)[0]).add(210, 175)
    for x in (220, 230):
        chosen = chosen.follow(frame_at(x)[0])
    assert iou(chosen.mask, frame_at(230)[1]) > 0.9
    other = GROUND[:, :480].copy()
    other[50:90, 50:90] = 0
    lost = chosen.follow(other)
    assert lost.lost and lost.remove(5, 5).lost and not lost.cutout().getbbox()
    assert not lost.add(70, 70).lost and lost.add(70, 70).box == pytest.approx(
        (50, 50, 90, 90), abs=1
    )
    with pytest.raises(edgeseg.ImageError, match="480×100"):
        chosen.follow(other[:100])


def test_following_takes_camera_frames_and_its_memory_stays_flat():
    frames = [scene(200 + 9 * n, 240) for n in (0, 1, 2, 1)]
    yuv = [av.VideoFrame.from_ndarray(f, "rgb24").to_ndarray(format="yuv420p") for f, _ in frames]
    chosen, sizes = edgeseg.select(yuv[0], points=[(200, 240)], channels="YUV420"), []
    for _ in range(7):
        for index in range(1, 21):
            chosen = chosen.follow(yuv[index % 4])
        sizes.append(resident.current())
    assert iou(chosen.mask, frames[0][1]) > 0.9 and np.median(np.diff(sizes)) < 100_000


def write(
    path, frames, codec="libx264", is_full=False, matrix="ITU601", turn=0, flip=False, **options
):
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, 10, {"crf": "8", "bf": "0"})
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        stream.codec_context.color_range = 1 + is_full
        stream.codec_context.colorspace = {"ITU601": 6, "ITU709": 1, None: 2}[matrix]
        if turn or flip:
            stream.set_display_rotation(turn, hflip=flip)
        for index, rgb in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(rgb, "rgb24").reformat(
                format="yuv420p", dst_colorspace=matrix or "ITU709", dst_color_range=1 + is_full
            )
            frame.pts, frame.time_base = index, Fraction(1, 10)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


CLIP = [scene(100 + 15 * n, 240)[0] for n in range(16)]


@pytest.mark.parametrize(
    ("is_full", "matrix"), [(False, "ITU601"), (True, "ITU601"), (True, "ITU709"), (False, None)]
)
def test_frames_have_the_files_own_colours(is_full, matrix, tmp_path):
    bars = np.uint8([(20, 20, 20), (235, 235, 235), (220, 50, 40), (40, 200, 60)]).repeat(320, 0)
    rgb = np.ascontiguousarray(np.broadcast_to(bars, (720, 1280, 3)))
    (frame,) = edgeseg.frames(write(tmp_path / "a.mp4", [rgb], is_full=is_full, matrix=matrix))
    assert frame.dtype == np.uint8 and abs(frame[9, 160::320] - bars[::320].astype(int)).max() <= 4


@pytest.mark.parametrize("flip", [False, True])
@pytest.mark.parametrize("turn", [0, 90, 180, -90])
def test_frames_are_upright(turn, flip, tmp_path):
    (frame,) = edgeseg.frames(write(tmp_path / "a.mp4", CLIP[:1], turn=turn, flip=flip))
    expected = np.rot90(CLIP[0], turn // 90)[:, :: -1 if flip else 1]
    assert frame.shape == expected.shape and abs(frame - expected.astype(int)).mean() < 4


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_pixels_that_are_not_square_are_stretched_as_a_player_does(name, tmp_path):
    with av.open(str(tmp_path / name), "w") as container:
        codec = (stream := container.add_stream("libx264", 10, {"crf": "8"})).codec_context
        codec.height, codec.width, codec.sample_aspect_ratio = 360, 240, Fraction(2)
        squeezed = av.VideoFrame.from_ndarray(CLIP[0][:, ::2].copy(), "rgb24")
        container.mux(stream.encode(squeezed) + stream.encode())
    (frame,) = edgeseg.frames(tmp_path / name)
    assert frame.shape == CLIP[0].shape and abs(frame - CLIP[0].astype(int)).mean() < 4


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
@pytest.mark.filterwarnings("error")
def test_a_clip_that_is_cut_short_keeps_its_frames_and_says_so(name, tmp_path, capsys):
    path = write(tmp_path / name, CLIP, **{"movflags": "faststart"} if "mp4" in name else {})
    whole = list(edgeseg.frames(path))
    assert len(whole) == 16
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 17 // 20])
    with pytest.warns(UserWarning, match="cut short"):
        kept = list(edgeseg.frames(path))
    assert 0 < len(kept) < 16 and np.array_equal(kept, whole[: len(kept)])
    assert main(["segment", str(path), "-o", str(tmp_path), "--overlay"]) == 1
    assert f"after {len(kept)} frames" in capsys.readouterr().err
    assert len(list(tmp_path.glob("*.labels/*.png"))) == len(kept)
    assert len(list(edgeseg.frames(tmp_path / f"{name}.overlay.mp4"))) == len(kept)


def test_what_is_no_video_is_named(tmp_path):
    path = write(tmp_path / "a.mp4", CLIP)
    with pytest.raises(edgeseg.ImageError, match=r"edgeseg\.frames"):
        edgeseg.run(path)
    path.write_bytes(path.read_bytes()[:9000])
    for given, cause in ((path, "lost its index"), (tmp_path / "b.mp4", "No such file")):
        with pytest.raises(edgeseg.ImageError, match=cause):
            edgeseg.frames(given)


def test_segment_writes_ids_lines_and_an_overlay(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    name = write(Path('a "b": c.mp4').absolute(), CLIP[:5]).name
    assert main(["segment", name, "-o", "out", "--json", "--overlay"]) == 0
    printed = capsys.readouterr().out
    assert printed == Path(f"out/{name}.labels/frames.jsonl").read_text()
    lines = [json.loads(line) for line in printed.splitlines()]
    assert [(each["input"], each["frame"], each["time"]) for each in lines] == [
        (name, n, n / 10) for n in range(5)
    ]
    (ball,) = {edgeseg.load(e["output"]).labels[240, 100 + 15 * n] for n, e in enumerate(lines)}
    (listed,) = (each for each in lines[0]["segments"] if each["id"] == ball)
    assert listed["box"] == pytest.approx([77, 217, 124, 264], abs=2)
    overlay = edgeseg.frames(f"out/{name}.overlay.mp4")
    shown = list(overlay)
    assert len(shown) == 5 and overlay.time == pytest.approx(0.4)
    assert abs(shown[0][240, 100] - np.array([220, 50, 40])).max() < 8
    assert main(["segment", name, "-o", "out"]) == 1 and "--force" in capsys.readouterr().err
    write(Path(name).absolute(), CLIP[:2])
    assert main(["segment", name, "-o", "out", "--force"]) == 0
    assert len(list(Path("out").glob("*/*.png"))) == 2


def test_select_follows_through_a_clip(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("a.mp4", CLIP[:5])
    assert main(["select", "a.mp4", "--point", "900,9", "-o", "masks"]) == 1
    assert main(["select", "a.mp4", "--point", "9,9", "--overlay", "a.mp4", "--force"]) == 1
    assert [each.name for each in tmp_path.iterdir()] == ["a.mp4"]
    assert main(["select", "a.mp4", "--point", "100,240", "-o", "masks", "--overlay", "o.mp4"]) == 0
    last = json.loads(Path("masks/frames.jsonl").read_text().splitlines()[4])
    assert iou(np.asarray(Image.open(last["output"])) > 0, scene(160, 240)[1]) > 0.9
    assert not last["lost"] and len(list(edgeseg.frames("o.mp4"))) == 5


def test_force_replaces_only_the_earlier_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command = ["select", write("a.mp4", CLIP[:3]), "--point", "100,240", "-o", "m", "--force"]
    assert main([*command, "--overlay", "m/o.mp4"]) == 0
    for name in ("123456.png", "000001.txt"):
        Path("m", name).write_text("mine")
    before = sorted(Path("m").iterdir())
    assert (
        main([*command, "--overlay", "typo/o.mp4"])
        == main([*command, "--guess", "m/000000.png"])
        == 1
    )
    assert sorted(Path("m").iterdir()) == before and main(command) == 0
    assert sorted(Path("m").iterdir()) == before


@pytest.mark.parametrize("name", ["a.avi", "a.mp4", "a.mkv"])
@pytest.mark.filterwarnings("error::UserWarning")
def test_skipped_frames_and_a_trimmed_start_are_no_damage(name, tmp_path):
    places = [0, 1, 2, 7, 8, 15] if name != "a.mp4" else range(-9, 6)
    with av.open(str(tmp_path / name), "w") as container:
        stream = container.add_stream("mpeg4", 10)
        for place in places:
            frame = av.VideoFrame.from_ndarray(CLIP[0], "rgb24")
            frame.pts, frame.time_base = place, Fraction(1, 10)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    assert len(list(edgeseg.frames(tmp_path / name))) == 6


def test_the_manuals_example_follows_the_ball(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write("clip.mp4", CLIP[:4])
    exec(code_blocks("cameras.md")[0], names := {})
    assert capsys.readouterr().out.count("in the box") == 3
    assert iou(names["chosen"].mask, scene(145, 240)[1]) > 0.9


def test_a_real_object_is_followed(data):
    paths = sorted((data / "videos" / "blackswan").glob("*.jpg"))[:12]
    chosen = edgeseg.select(paths[0], guess=paths[0].with_suffix(".mask.png"))
    for path in paths[1:]:
        chosen = chosen.follow(path)
    assert (
        iou(chosen.mask, np.asarray(Image.open(path.with_suffix(".mask.png")).convert("L")) > 0)
        > 0.8
    )
