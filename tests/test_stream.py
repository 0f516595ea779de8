import contextlib
import itertools
import pickle
import runpy
import sys
import types
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import skimage.color
from drawings import code_blocks, quadrants
from skimage.measure import label as connected

import edgeseg
from edgeseg.memory import resident
from edgeseg.stream import ids, stream

TOOL = types.SimpleNamespace(
    **runpy.run_path(str(Path(__file__).parents[1] / "tools" / "stream_stability.py"))
)


def same_segments(one, other):
    pairs = np.unique(np.asarray(one).astype(np.int64) << 32 | np.asarray(other))
    return len(pairs) == len(np.unique(one)) == len(np.unique(other))


def check_guarantees(result):
    pieces = connected(result.labels, connectivity=2).max()
    assert result.n_segments == len(set(np.unique(result.labels)) - {0}) == pieces


def with_square(frame, left, colour=(250, 250, 250)):
    frame = frame.copy()
    frame[60:100, left : left + 40] = colour
    return frame


def yuv420(rgb, stride):
    height, width, _ = rgb.shape
    planes = np.zeros((3, height, stride), np.uint8)
    planes[..., :width] = np.moveaxis(skimage.color.rgb2ycbcr(rgb).round(), 2, 0)  # as video has it
    flat = np.concatenate([planes[0].ravel(), planes[1:, ::2, ::2].ravel()])
    return flat.reshape(-1, stride)


def test_ids_survive_a_noisy_pan_on_every_photo(data):
    for path in sorted((data / "photos").glob("*.jpg")):
        camera = edgeseg.Stream("glass")
        frames = list(TOOL.pan(path, (480, 270), 30, (0, 1), 3))
        results = [camera.run(frame) for frame in frames]
        pairs = (TOOL.aligned(a.labels, b.labels, (0, 1)) for a, b in itertools.pairwise(results))
        assert np.mean([np.mean(a == b) for a, b in pairs]) >= 0.9, path.name
        check_guarantees(results[-1])
        alone = edgeseg.run(frames[-1], "glass")
        assert results[-1].n_segments <= 2 * alone.n_segments + 4, path.name


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"n_segments": 4},
        {"refine": "paper"},
        {"refine": "nearest"},
        {"merge": False},
        {"method": "mglp"},
        {"method": "contour"},
    ],
    ids=str,
)
def test_ids_survive_a_fast_pan_with_changing_exposure(options):
    scene, camera = quadrants(200, 420), edgeseg.Stream(**options)
    first = camera.run(scene[:150, :280])
    assert np.array_equal(first, edgeseg.run(scene[:150, :280], **options))
    for step in range(1, 5):
        frame = scene[6 * step :, 15 * step :][:150, :280] * (1 - 0.2 * (step % 2))
        result = camera.run(frame.astype(np.uint8))
        assert (
            np.mean(np.equal(*TOOL.aligned(first.labels, result.labels, (6 * step, 15 * step))))
            > 0.9
        )


def test_an_object_appears_moves_and_leaves():
    camera = edgeseg.Stream()
    empty = [camera.run(quadrants(120, 300, seed)) for seed in range(3)][-1]
    seen = set()
    for left in range(120, 240, 8):
        result = camera.run(with_square(quadrants(120, 300, left), left))
        seen.add(result.segment_at(80, left + 20))
        assert result.mask(*seen).sum() == pytest.approx(1600, rel=0.1)
        check_guarantees(result)
    assert not seen & set(empty.labels.flat)
    assert np.mean(camera.run(quadrants(120, 300)).labels == empty.labels) > 0.95


def test_a_slow_change_is_followed():
    camera, before = edgeseg.Stream(), quadrants(120, 300)
    after = before[::-1, ::-1]
    for share in np.linspace(0, 1, 60):
        result = camera.run((before * (1 - share) + after * share).astype(np.uint8))
    assert edgeseg.metrics.covering(result.labels, edgeseg.run(after).labels) > 0.95


def test_another_scene_or_size_starts_afresh():
    camera, used = edgeseg.Stream(), set()
    frames = [quadrants(), quadrants()[::-1, ::-1], quadrants(90, 60), quadrants(1, 1), None]
    for frame in frames:
        if frame is None:
            camera.reset()
            frame = quadrants(1, 1)
        result = camera(frame)
        assert same_segments(result, edgeseg.run(frame))
        assert camera.plan.shape == frame.shape[:2] and not used & set(result.labels.flat)
        used |= set(result.labels.flat)


@pytest.mark.parametrize("shape", [(1, 1), (1, 50), (50, 1), (2, 2), (3, 700)])
def test_tiny_frames(shape):
    camera = edgeseg.Stream()
    assert np.array_equal(camera.run(quadrants(*shape)), camera.run(quadrants(*shape)))


def test_camera_formats():
    rgb = quadrants(120, 180)
    expected = edgeseg.Stream().run(rgb)
    padded = np.zeros((120, 192, 4), np.uint8)
    padded[:, :180, :3] = rgb
    frames = {"BGR": rgb[..., ::-1].copy(), "RGB888": rgb[..., ::-1], "XBGR8888": padded[:, :180]}
    for channels, frame in frames.items():
        result = edgeseg.Stream(channels=channels).run(frame)
        assert np.array_equal(result, expected)
        assert result.overlay(frame).tobytes() == expected.overlay(rgb).tobytes()
    frame = yuv420(rgb, 192)
    result = edgeseg.Stream(channels="YUV420", width=180).run(frame)
    assert edgeseg.metrics.covering(result.labels, expected.labels) > 0.9
    assert abs(np.asarray(result.mean_colour(frame), int) - rgb).mean() < 4
    with pytest.raises(edgeseg.OptionError, match="YUV420"):
        edgeseg.Stream(width=180)


def test_who_owns_the_labels_and_the_frame():
    camera, frame = edgeseg.Stream(), quadrants(120, 300)
    first = camera.run(frame)
    kept = first.labels.copy()
    frame[:] = with_square(frame, 200)
    assert camera.run(frame).n_segments > first.n_segments
    assert np.array_equal(first, kept) and np.array_equal(pickle.loads(pickle.dumps(first)), kept)
    with pytest.raises(edgeseg.ImageError, match="image="):
        first.overlay()
    reusing = edgeseg.Stream(reuse_labels=True)
    assert reusing.run(frame).labels is reusing.run(frame).labels


def test_masks_keep_ids_and_separate_their_pieces():
    mask = np.ones((120, 300), bool)
    mask[:, 200:203] = False
    camera = edgeseg.Stream(mask=mask)
    first = camera.run(quadrants(120, 300))
    second = camera.run(quadrants(120, 300, 1))
    assert np.array_equal(second.labels > 0, mask) and np.mean(first.labels == second.labels) > 0.95
    check_guarantees(second)
    mask = mask.copy()
    mask[:50] = False
    third = camera.run(quadrants(120, 300), mask)
    assert np.mean(third.labels == first.labels * mask) > 0.95
    assert camera.run(quadrants(120, 300), np.zeros_like(mask)).n_segments == 0
    check_guarantees(camera.run(quadrants(120, 300)))


def test_ids_wrap_round_past_those_in_use(monkeypatch):
    monkeypatch.setattr(ids, "LARGEST_ID", 50)
    camera, scene = edgeseg.Stream(), quadrants(120, 300)
    last, issued = camera.run(scene), []
    corner = last.segment_at(0, 0)
    for step in range(60):
        result = camera.run(with_square(scene, 130 + 100 * (step % 2)))
        issued.append(result.segment_at(80, 150 + 100 * (step % 2)))
        assert issued[-1] not in last.labels and result.segment_at(0, 0) == corner
        assert result.labels.max() <= 50
        check_guarantees(result)
        last = result
    assert issued != sorted(issued)


def test_more_segments_than_16_bits_can_tell_apart():
    camera, random = edgeseg.Stream(n_segments=40_000), np.random.default_rng(0)
    frames = random.integers(0, 256, (2, 200, 250, 3), np.uint8)
    first, second = (
        set(camera.run(frame // (1 + 7 * i)).labels.flat) for i, frame in enumerate(frames)
    )
    assert len(first) == len(second) == 40_000 and max(second) > 65535


def test_it_plans_once_and_a_bad_frame_does_no_harm(monkeypatch):
    camera = edgeseg.Stream()
    first = camera.run(quadrants())
    monkeypatch.setattr(stream, "make_plan", None)
    with pytest.raises(edgeseg.ImageError):
        camera.run(None)
    assert np.mean(camera.run(quadrants()).labels == first.labels) > 0.95


def test_memory_is_flat_and_within_the_smallest_budget():
    frames = [
        quadrants(720, 1280),
        np.random.default_rng(0).integers(0, 256, (720, 1280, 3), np.uint8),
    ]
    with pytest.raises(edgeseg.BudgetError) as refusal:
        edgeseg.Stream(max_memory="1MB").run(frames[0])
    for budget in (refusal.value.needed_bytes, None):
        camera = edgeseg.Stream("glass", max_memory=budget)
        with edgeseg.measure(budget) as used:
            for step in range(12):
                camera.run(frames[step // 3 % 2])
        assert used.rss_bytes <= camera.plan.memory_bytes
    sizes = []
    for _ in range(2):
        for step in range(150):
            camera.run(frames[step // 3 % 2][:90, :160])
        resident.release_freed_heap()
        sizes.append(resident.current())
    assert sizes[1] - sizes[0] < 500_000


def test_the_camera_script_in_the_docs(monkeypatch, capsys):
    frames = [yuv420(quadrants(1232, 1640, seed), 1664) for seed in range(3)]
    camera = mock.Mock(["configure", "create_video_configuration", "start", "capture_array"])
    camera.capture_array.side_effect = [*frames, KeyboardInterrupt]
    module = types.SimpleNamespace(Picamera2=lambda: contextlib.nullcontext(camera))
    monkeypatch.setitem(sys.modules, "picamera2", module)
    with edgeseg.measure("32MB"):
        exec(code_blocks("cameras.md")[1], {})
    lines = [line.replace("=", " ").split() for line in capsys.readouterr().out.splitlines()]
    assert len(lines) == 3 and len({line[1] for line in lines}) == 1
    for line in lines:
        found = [int(line[at]) for at in (2, 6, 8)]
        assert found == pytest.approx([822 * 1094, 1093, 821], rel=0.02)
