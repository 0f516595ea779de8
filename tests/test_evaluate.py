import json

import numpy as np
import pytest
from PIL import Image

import edgeseg
from edgeseg import metrics
from edgeseg.cli import main

THIRDS = np.tile(np.arange(60) // 20, (40, 1)).astype(np.uint8)
COLOURS = np.uint8([[200, 30, 30], [30, 200, 30], [30, 30, 200]])


def make_dataset(folder, **references):
    """The same three stripes under each name, with that name's reference."""
    (folder / "images").mkdir()
    (folder / "labels").mkdir()
    for name, reference in references.items():
        Image.fromarray(COLOURS[THIRDS]).save(folder / "images" / f"{name}.png")
        Image.fromarray(reference).save(folder / "labels" / f"{name}.png")
    return folder


def by_colour(rgb):
    return rgb.argmax(axis=2)


@pytest.fixture
def stripes(tmp_path):
    """Three segments are right for one image, and one segment for the other."""
    return make_dataset(tmp_path, three=THIRDS, one=0 * THIRDS)


def test_scores_as_run_are_pooled_over_images(stripes):
    evaluation = edgeseg.evaluate(stripes, method=by_colour, merge=False)
    scores = evaluation.scores
    assert scores["covering"].value == scores["single_covering"].value == pytest.approx(2 / 3)
    assert scores["vi"].value == pytest.approx(np.log2(3) / 2)
    assert scores["boundary_f"].value == pytest.approx(2 / 3)  # half is precise, all is recalled
    assert scores["single_bf1"].value == pytest.approx(1 / 2)
    assert scores["covering"].ods is None
    assert "object_f" not in scores
    assert [
        (each.name, each.n_segments, each.scores["covering"]) for each in evaluation.images
    ] == [
        ("one", 3, pytest.approx(1 / 3)),
        ("three", 3, 1),
    ]


@pytest.mark.parametrize("sweep", [[0, 1], [{"n_segments": 3}, {"n_segments": 1}]])
def test_each_image_gets_its_own_setting_only_in_ois(stripes, sweep):
    evaluation = edgeseg.evaluate(stripes, method=by_colour, sweep=sweep)
    covering, boundary_f = evaluation.scores["covering"], evaluation.scores["boundary_f"]
    assert (covering.ods, covering.ois) == pytest.approx((2 / 3, 1))
    assert (boundary_f.ods, boundary_f.ois) == pytest.approx((2 / 3, 1))
    assert boundary_f.ods_setting == sweep[0]
    assert json.loads(json.dumps(evaluation.to_dict()))["scores"]["vi"]["ois"] == 0


def test_masks_get_the_single_object_score(tmp_path):
    make_dataset(tmp_path, left=THIRDS == 0, wide=THIRDS > 0)
    evaluation = edgeseg.evaluate(tmp_path, method=by_colour, merge=False)
    assert evaluation.scores["object_f"].value == pytest.approx((1 + 2 / 3) / 2)


def test_memory_is_what_a_call_takes(stripes):
    def hungry(rgb):
        return by_colour(rgb) * np.ones(40_000_000, np.uint8).max()

    evaluation = edgeseg.evaluate(stripes, method=hungry, merge=False)
    assert evaluation.memory_bytes == pytest.approx(40_000_000, rel=0.1)


def test_transform_and_limit(stripes):
    evaluation = edgeseg.evaluate(stripes, limit=1, transform=np.zeros_like)
    assert [(each.name, each.n_segments) for each in evaluation.images] == [("one", 1)]


def test_the_command_prints_a_table_or_json(stripes, capsys):
    assert main(["evaluate", str(stripes), "--method", "mglp", "-n", "3"]) == 0
    rows = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["Covering", "0.667", "0.667"] in [row[:3] for row in rows]
    assert main(["evaluate", str(stripes), "-n", "1", "--no-sweep", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["scores"]["boundary_f"] == {
        "value": 0,
        "ods": None,
        "ois": None,
        "ods_setting": None,
    }
    assert [image["name"] for image in report["images"]] == ["one", "three"]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ([], "small.png' has shape (20, 60), but the upright image has (40, 60)"),
        (["--limit", "0"], "limit is 0"),
        (["--sweep", "2"], "sweep holds 2"),
        (["--method", "mgpl"], "Did you mean 'mglp'"),
    ],
)
def test_bad_input_is_one_line(tmp_path, capsys, options, complaint):
    make_dataset(tmp_path, small=THIRDS[::2])
    assert main(["evaluate", str(tmp_path), *options]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert complaint in line


def test_mglp_with_merging_on_bsds(data):
    scores = edgeseg.evaluate(data / "bsds500", "glass", method="mglp", sweep=()).scores
    assert scores["covering"].value >= 0.56
    assert scores["pri"].value >= 0.78
    assert scores["vi"].value <= 1.85


def test_weizmann_is_scored_against_its_object(data):
    (image,) = edgeseg.evaluate(data / "weizmann", "glass", limit=1, sweep=()).images
    case = data / "weizmann" / image.name
    paintings = np.array([Image.open(path) for path in case.glob("human_seg/*.png")])
    truth = ((paintings[..., 0] == 255) & (paintings[..., 1] == 0)).sum(axis=0) >= 2
    labels = edgeseg.run(next(case.glob("src_color/*.png")), "glass")
    assert image.scores["object_f"] == metrics.object_f(labels, truth)
