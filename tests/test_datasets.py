import numpy as np
import pytest
from PIL import Image
from scipy import io

from edgeseg.errors import ImageError, OptionError
from edgeseg.evaluation.datasets import load_dataset

PICTURE = np.zeros((4, 6, 3), np.uint8)
HALVES = np.tile(np.arange(6) // 3, (4, 1)).astype(np.uint8)


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def test_a_folder_takes_one_label_picture_or_several(tmp_path):
    for name in ("a.1.jpg", "b[2].PNG"):
        save(tmp_path / "images" / name, PICTURE)
    (tmp_path / "images" / "notes.txt").write_text("not a picture")
    save(tmp_path / "labels" / "a.1.png", HALVES.astype(np.uint16) * 300 + 300)
    save(tmp_path / "labels" / "b[2]" / "grey.png", HALVES)
    save(tmp_path / "labels" / "b[2]" / "rgb.png", np.uint8([[0, 9, 0], [0, 0, 9]])[HALVES])
    layout, (first, second) = load_dataset(tmp_path)
    assert (layout, first.name, second.name) == ("folder", "a.1", "b[2]")
    assert np.array_equal(second.image(), PICTURE)
    assert (len(first.references()), len(second.references())) == (1, 2)
    for reference in first.references() + second.references():
        assert np.array_equal(reference != reference[0, 0], HALVES)


def test_weizmanns_object_is_what_two_people_marked(tmp_path):
    save(tmp_path / "cat" / "src_color" / "cat.png", PICTURE)
    for width in (1, 3, 5):
        painted = PICTURE + 255
        painted[:, :width] = (255, 0, 0)
        save(tmp_path / "cat" / "human_seg" / f"cat_{width}.png", painted)
    layout, (sample,) = load_dataset(tmp_path)
    assert layout == "weizmann"
    assert np.array_equal(sample.references(), [HALVES == 0])


def test_bsds_is_read_by_split(tmp_path):
    save(tmp_path / "data" / "images" / "train" / "7.jpg", PICTURE)
    truth = tmp_path / "data" / "groundTruth" / "train" / "7.mat"
    truth.parent.mkdir(parents=True)
    people = np.array([{"Segmentation": HALVES}, {"Segmentation": 1 - HALVES}])
    io.savemat(truth, {"groundTruth": people})
    layout, (sample,) = load_dataset(tmp_path, "train")
    assert layout == "bsds500"
    assert np.array_equal(sample.references(), [HALVES, 1 - HALVES])
    with pytest.raises(OptionError, match="Choices: train"):
        load_dataset(tmp_path)
    truth.write_bytes(truth.read_bytes()[:150])
    with pytest.raises(ImageError, match=r"7\.mat"):
        sample.references()


def test_what_is_missing_is_named(tmp_path):
    with pytest.raises(OptionError, match="not a folder"):
        load_dataset(tmp_path / "absent")
    with pytest.raises(OptionError, match="found no data set"):
        load_dataset(tmp_path)
    save(tmp_path / "images" / "a.png", PICTURE)
    with pytest.raises(OptionError, match=r"a\.png' has no ground truth"):
        load_dataset(tmp_path)
    with pytest.raises(OptionError, match="only BSDS500 has splits"):
        load_dataset(tmp_path, "val")
    (tmp_path / "labels").mkdir()
    (tmp_path / "labels" / "a.png").write_text("not a picture")
    with pytest.raises(ImageError, match="cannot read"):
        load_dataset(tmp_path).samples[0].references()
