import json
import re
import shlex
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from drawings import code_blocks
from PIL import Image

import edgeseg
from edgeseg.cli import main
from edgeseg.tuning import calibrate, sweep, timing
from edgeseg.tuning.scenes import scene
from edgeseg.tuning.timing import Timing


@pytest.fixture
def photos(tmp_path, monkeypatch):
    """A folder of two, in the working directory."""
    monkeypatch.chdir(tmp_path)
    Path("photos").mkdir()
    for seed in range(2):
        scene(400, 300, seed).save(f"photos/{seed}.jpg")
    return Path("photos")


@pytest.fixture
def clock(monkeypatch):
    """Replaces real timings with a board that is 3 times slower than planned, and 5 to decode."""

    def timed(image, profile, repeats):
        stages = edgeseg.plan(image, profile).stages
        decoding, *others = (stage.seconds / profile.speed_factor for stage in stages)
        return Timing(3 * sum(others), 5 * decoding, sum(others), decoding)

    monkeypatch.setattr(sweep, "timed", timed)
    monkeypatch.setattr(calibrate, "timed", timed)


def test_calibrate_writes_the_factors_and_what_is_free(clock, monkeypatch, tmp_path):
    monkeypatch.setattr(calibrate.machine, "free_bytes", lambda: 40 * 10**6)
    assert main(["calibrate", "-o", str(tmp_path / "porch.toml")]) == 0
    board = edgeseg.Profile.load(tmp_path / "porch.toml")
    assert (board.name, board.speed_factor, board.decode_factor) == ("porch", 3, 5)
    assert board.envelope > board.max_memory == 36e6
    assert not edgeseg.plan((480, 640), board).estimated


def test_the_pick_is_the_best_in_time_and_its_profile_runs_it(clock, photos):
    free = edgeseg.tune(photos, methods="felzenszwalb")
    assert free.pick == free.trials[0]
    assert free.pick.quality == 1 > free.trials[-1].quality
    target = free.trials[0].seconds
    tuning = edgeseg.tune(photos, methods="felzenszwalb", max_time=target, max_memory="64MB")
    in_time = [t for t in tuning.trials if t.meets_time and t.seconds_with_decoding <= target]
    assert tuning.trials[0] not in in_time
    assert tuning.pick == max(in_time, key=lambda trial: trial.quality)
    assert tuning.pick in tuning.best
    tuning.profile.save("pick.toml")
    plan = edgeseg.run(photos / "0.jpg", "pick.toml").plan
    assert (plan.method, plan.scale) == ("felzenszwalb", tuning.pick.scale)
    assert (plan.max_memory, plan.meets_time) == (64e6, True)
    assert (tuning.profile.speed_factor, tuning.profile.decode_factor) == (3, 5)
    assert all(0 < trial.measured_bytes <= trial.memory_bytes for trial in tuning.trials[:2])


def test_without_ground_truth_no_method_is_favoured(clock, photos):
    assert {trial.method for trial in edgeseg.tune(photos).trials} == {"felzenszwalb"}
    one, other = (
        {
            (t.method, t.working_pixels): t.quality
            for t in edgeseg.tune(photos, methods=order).trials
        }
        for order in (["mglp", "felzenszwalb"], ["felzenszwalb", "mglp"])
    )
    assert one == other
    assert {method for (method, _), quality in one.items() if quality == 1} == {
        "mglp",
        "felzenszwalb",
    }


def test_tune_sees_the_gain_of_more_detail(clock):
    truth = np.zeros((1500, 2000), np.uint8)
    for number in range(1, 13):
        truth[100 * number : 100 * number + 7, 140 * number : 140 * number + 7] = number
    image = np.where(truth, 60, 190).astype(np.uint8)
    tuning = edgeseg.tune([image], truth=[truth], methods="felzenszwalb", progress=False)
    assert tuning.pick.found == 1 and tuning.pick.working_pixels > 100_000
    assert tuning.trials[-1].found < 0.5 and tuning.trials[-1].quality > 0.99


def test_an_impossible_target_costs_no_quality_and_saves_nothing(clock, photos, capsys):
    tuning = edgeseg.tune(photos, max_time="1us")
    assert tuning.pick.quality == 1 and not tuning.pick.meets_time
    assert "no setting can promise" in tuning.notes[-1]
    assert edgeseg.plan(photos / "0.jpg", tuning.profile).scale == tuning.pick.scale
    Path("tuned.toml").write_text("cores = 2")
    assert main(["tune", "photos", "--max-time", "1us"]) == 1
    assert "nothing was written" in capsys.readouterr().err
    assert Path("tuned.toml").read_text() == "cores = 2"


@pytest.mark.parametrize("load", [1, 4])
def test_time_spent_waiting_for_a_core_is_not_taken_for_the_machines_speed(load, monkeypatch):
    """Made-up clocks: a run works for twice its plan, and has a core for 1 / `load` of the time."""
    now = {"wall": 0.0, "cpu": 0.0}

    def run(image, profile):
        plan = edgeseg.plan(image, profile)
        now["cpu"] += 2 * plan.seconds
        now["wall"] += 2 * load * plan.seconds
        return SimpleNamespace(plan=plan, timings={"decode": 2 * load * plan.stages[0].seconds})

    clocks = SimpleNamespace(perf_counter=lambda: now["wall"], process_time=lambda: now["cpu"])
    monkeypatch.setattr(timing, "run", run)
    monkeypatch.setattr(timing, "time", clocks)
    monkeypatch.setattr(timing, "_seconds_waited", lambda: now["wall"] - now["cpu"])
    monkeypatch.setattr(calibrate.machine, "free_bytes", lambda: 40 * 10**6)
    tuning = edgeseg.tune([scene(400, 300, 0)])
    for profile in (tuning.profile, calibrate.calibrate()):
        assert (profile.speed_factor, profile.estimated) == (2, load > 1)
    assert ("idle" in str(tuning)) == (load > 1)


def test_times_for_another_device_follow_its_factor(clock, photos):
    tuning = edgeseg.tune(photos, "pi-4", methods="mglp")
    device = edgeseg.Profile.load("pi-4")
    assert tuning.profile.speed_factor == pytest.approx(device.speed_factor)
    assert tuning.profile.estimated
    assert tuning.profile.max_memory == device.max_memory
    assert "estimates for pi-4" in tuning.notes[0]


def test_quality_is_against_ground_truth_in_any_form(clock, tmp_path):
    image = np.zeros((60, 80, 3), np.uint8)
    image[:, 40:] = 200
    truth = np.zeros((60, 80), np.uint8)  # one region, of which the best segment covers half
    for folder, array in (("images", image), ("labels", truth)):
        (tmp_path / folder).mkdir()
        Image.fromarray(array).save(tmp_path / folder / "a.png")
    forms = [([image], [truth]), (tmp_path, None), (tmp_path / "images", tmp_path / "labels")]
    for images, given in forms:
        tuning = edgeseg.tune(images, truth=given, methods="felzenszwalb")
        assert tuning.reference == "the ground truth"
        assert [trial.quality for trial in tuning.trials] == [0.5]  # every size gives λ = 1
    with pytest.raises(edgeseg.ImageError, match="ground truth of 'image 0' has shape"):
        edgeseg.tune([image], truth=[truth.T])
    with pytest.raises(edgeseg.OptionError, match="has no ground truth"):
        edgeseg.tune([image], truth=tmp_path / "labels")


def test_images_that_cannot_be_used_are_left_out_and_named(clock, photos):
    (photos / "notes.txt").write_text("not a picture")
    (photos / "empty.jpg").touch()
    (photos / "cut.jpg").write_bytes((photos / "0.jpg").read_bytes()[:3000])
    Image.new("RGB", (3000, 3000)).save(photos / "large.png")
    tuning = edgeseg.tune(photos, methods="felzenszwalb", max_memory="20MB")
    assert tuning.images == 2
    assert {note.split("'")[1] for note in tuning.notes} == {"empty.jpg", "cut.jpg", "large.png"}
    with pytest.raises(edgeseg.BudgetError, match="needs at least"):
        edgeseg.tune(photos / "large.png", max_memory="20MB")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["photos", "--methods", "mgpl"], "Did you mean 'mglp'"),
        (["photos", "--plot", "a.svgg"], "Did you mean 'svg'"),
        (["photos", "-o", "absent/a.toml"], "no folder 'absent'"),
        (["fotos"], "No such file"),
        (["empty"], "no images"),
    ],
)
def test_mistakes_are_explained(photos, capsys, arguments, message):
    Path("empty").mkdir()
    assert main(["tune", *arguments]) == 1
    assert message in capsys.readouterr().err


def test_tune_prints_json(clock, photos, capsys):
    assert main(["tune", "photos/0.jpg", "--methods", "mglp", "--json", "--plot", "a.png"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["pick"] | {"best": True} in report["trials"]
    assert Image.open("a.png").format == "PNG"


def test_the_tuning_page_works(clock, photos, capsys):
    command = next(
        block for block in code_blocks("profiles.md", "sh") if block.startswith("edgeseg tune")
    )
    assert main(shlex.split(command)[1:]) == 0
    assert re.search(r"^> (contour|felzenszwalb|mglp) ", capsys.readouterr().out, re.MULTILINE)
    assert "best trade-offs" in Path("camera.svg").read_text()
    assert edgeseg.Profile.load("camera.toml").max_time == 0.1
    names = {}
    exec(code_blocks("profiles.md")[0], names)
    assert names["result"].plan.method == names["tuning"].pick.method
    assert names["result"].plan.max_memory == 64e6


def test_the_ci_page_works(photos):
    Path("tests").mkdir()
    scene(2048, 1536, 0).save("tests/photo.jpg")
    Path("tests/test_memory.py").write_text("\n".join(code_blocks("memory.md")))
    command = [sys.executable, "-m", "pytest", "-q"]
    assert "4 passed" in subprocess.run(command, capture_output=True, text=True).stdout


def test_the_profile_on_the_profiles_page_is_read(tmp_path):
    (tmp_path / "page.toml").write_text(code_blocks("profiles.md", "toml")[0])
    assert edgeseg.plan((480, 640), tmp_path / "page.toml").method == "contour"
