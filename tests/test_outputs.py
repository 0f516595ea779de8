import io
import json
import pickle
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from drawings import code_blocks, quadrants
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from skimage.measure import regionprops
from skimage.segmentation import mark_boundaries

import edgeseg
from edgeseg.output import files

FIXTURES = Path(__file__).with_name("fixtures")
YELLOW = (255, 235, 0)


def result_of(labels):
    return edgeseg.Segmentation(labels, len(set(labels.flat) - {0}), edgeseg.plan(labels.shape), {})


@st.composite
def label_maps(draw):
    """Blocks of any size with any values, 0 among them, in either dtype, read-only."""
    random = np.random.default_rng(draw(st.integers(0, 999)))
    values = np.append(random.integers(1, 65536, draw(st.integers(1, 6))), 0)
    cells = random.choice(values, (draw(st.integers(1, 7)), draw(st.integers(1, 7))))
    labels = cells.repeat(draw(st.integers(1, 3)), 0).repeat(
        draw(st.sampled_from([1, 2, 3, 70])), 1
    )
    labels = labels.astype(draw(st.sampled_from([np.uint16, np.uint32])))
    labels.flags.writeable = False
    return labels


LAYOUTS = {
    "plain": lambda image: (image, "RGB"),
    "turned": lambda image: (np.rot90(np.rot90(image).copy(), -1), "RGB"),
    "bgr": lambda image: (image[..., ::-1].copy(), "BGR"),
    "float": lambda image: (image / 255, "RGB"),
    "pil": lambda image: (Image.fromarray(image), None),
}


@given(label_maps(), st.sampled_from(list(LAYOUTS)))
def test_regions_and_pictures_match_scikit_image(labels, layout):
    image = np.random.default_rng(0).integers(0, 256, (*labels.shape, 3), np.uint8)
    given_image, channels = LAYOUTS[layout](image)
    result = result_of(labels)
    table = pd.DataFrame(result.regions(given_image, channels=channels))
    expected = regionprops(labels.copy(), image)
    assert len(table) == len(expected)
    flat = np.zeros_like(image)
    for row, region in zip(table.to_numpy(), expected, strict=True):
        wanted = region.label, region.area, *region.bbox, *region.centroid, *region.intensity_mean
        assert row[:-2] == pytest.approx(wanted)
        flat[labels == region.label] = region.intensity_mean.round()
    assert np.array_equal(result.mean_colour(given_image, channels=channels), flat)

    padded = np.pad(labels, (0, 1), "edge")
    outlined = image.copy()
    outlined[(labels != padded[1:, :-1]) | (labels != padded[:-1, 1:])] = YELLOW
    assert np.array_equal(result.overlay(given_image, channels=channels), outlined)


def test_regions_of_a_picture_that_is_read_in_many_strips():
    image = quadrants(900, 700)
    result = edgeseg.run(image.astype(np.int64))
    expected = regionprops(result.labels, image)
    regions = result.regions()
    assert regions["centroid_y"] == pytest.approx([region.centroid[0] for region in expected])
    assert regions["blue"] == pytest.approx([region.intensity_mean[2] for region in expected])
    assert "blue" not in result.regions(colour=False)
    assert mark_boundaries(image, result.labels).shape == image.shape


@given(label_maps())
def test_neighbours_match_a_plain_scan(labels):
    sides = [(labels[1:], labels[:-1]), (labels[:, 1:], labels[:, :-1])]
    pairs = {(min(p), max(p)) for a, b in sides for p in zip(a.flat, b.flat, strict=True)}
    pairs = sorted(pair for pair in pairs if 0 < pair[0] < pair[1])
    result = result_of(labels)
    assert list(map(tuple, result.neighbours())) == pairs
    for label in set(labels.flat) - {0}:
        others = [b if a == label else a for a, b in pairs if label in (a, b)]
        assert result.neighbours(label).tolist() == sorted(others)


def test_points_and_masks():
    result = result_of(np.array([[1, 1, 2], [3, 3, 2]], np.uint16))
    assert [result.segment_at(1, 0), result.segment_at(x=1.6, y=0.2)] == [3, 2]
    assert result.mask(2).tolist() == [[False, False, True]] * 2
    for y, x in ((2, 0), (-1, 0), (0, 3), (np.nan, 0)):
        with pytest.raises(edgeseg.OptionError, match="outside"):
            result.segment_at(y, x)
    for method in (result.mask, result.neighbours):
        for label in (4, -1, 1 << 20):
            with pytest.raises(edgeseg.OptionError, match="no segment"):
                method(label)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@given(label_maps())
def test_coco_is_what_pycocotools_encodes(labels):
    annotations = result_of(labels).to_coco()["annotations"]
    assert [each["id"] for each in annotations] == sorted(set(labels.flat) - {0})
    for each in annotations:
        expected = coco_mask.encode(np.asfortranarray(labels == each["id"], np.uint8))
        assert each["segmentation"]["counts"] == expected["counts"].decode()
        assert each["bbox"] == coco_mask.toBbox(expected).tolist()
        assert each["area"] == coco_mask.area(expected)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_exported_files(tmp_path):
    result = edgeseg.run(quadrants(600, 900))
    result.to_csv(tmp_path / "regions.csv")
    table = pd.DataFrame(result.regions())
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "regions.csv"), table, atol=1e-3)
    result.to_coco(tmp_path / "coco.json", file_name='a "b".jpg')
    coco = COCO(tmp_path / "coco.json")
    assert coco.imgs[1]["file_name"] == 'a "b".jpg'
    assert len(coco.anns) == result.n_segments
    for label, annotation in coco.anns.items():
        assert np.array_equal(coco.annToMask(annotation), result.mask(label))


def png_rows(data):
    """The rows of a PNG, through zlib, which checks the checksum that Pillow doesn't read."""
    stream, at = b"", 8
    while at < len(data):
        length = int.from_bytes(data[at : at + 4])
        stream += data[at + 8 : at + 8 + length] * (data[at + 4 : at + 8] == b"IDAT")
        at += length + 12
    return zlib.decompress(stream)


@pytest.mark.parametrize(
    "labels",
    [
        np.arange(1, 400).repeat(np.arange(1, 400))[None],  # every length of run
        np.random.default_rng(0).integers(0, 65536, (700, 500)),
        np.full((1, 300_000), 65535),
        np.full((300_000, 1), 65535),
        np.ones((1, 1)),
    ],
    ids=lambda labels: str(labels.shape),
)
@pytest.mark.parametrize("suffix", [".png", ".NPZ"])
def test_save_and_load(labels, suffix, tmp_path):
    result, path = result_of(labels.astype(np.uint16)), tmp_path / f"labels{suffix}"
    result.save(path)
    loaded = edgeseg.load(path)
    assert loaded.labels.dtype == np.uint16 and np.array_equal(loaded, labels)
    assert (loaded.plan, loaded.n_segments) == (result.plan, result.n_segments)
    assert files.is_as_written(path)
    if suffix == ".png":
        rows = np.pad(labels.astype(">u2").view(np.uint8), ((0, 0), (1, 0)))
        assert png_rows(path.read_bytes()) == rows.tobytes()
    else:
        assert np.array_equal(np.load(path)["labels"], labels)


def test_labels_past_16_bits_are_never_cut_short(tmp_path):
    result = result_of(np.arange(1, 65537, dtype=np.uint32).reshape(256, 256))
    with pytest.raises(edgeseg.OptionError, match=r"65,536.*\.npz"):
        result.save(tmp_path / "labels.png")
    with pytest.raises(edgeseg.OptionError, match=r"\.png or \.npz"):
        result.save(tmp_path / "labels.jpg")
    assert not list(tmp_path.iterdir())
    result.save(tmp_path / "labels.npz")
    assert np.array_equal(edgeseg.load(tmp_path / "labels.npz"), result.labels)


@pytest.mark.parametrize("name", ["format-1.png", "format-1.npz"])
def test_files_of_format_1_keep_loading(name):
    result = edgeseg.load(FIXTURES / name)
    assert result.labels.tolist() == [[1, 1, 2, 2], [1, 3, 3, 2], [0, 3, 3, 2]]
    assert (result.n_segments, result.plan.profile, result.plan.shape) == (3, "glass", (3, 4))
    assert "felzenszwalb" in str(result.plan)


def test_load_says_what_is_wrong(tmp_path, monkeypatch):
    Image.new("L", (4, 4)).save(tmp_path / "photo.png")
    np.savez(tmp_path / "pickled.npz", edgeseg=np.array([{}]))
    for suffix in files.SUFFIXES:
        (tmp_path / f"cut{suffix}").write_bytes((FIXTURES / f"format-1{suffix}").read_bytes()[:-40])
    with monkeypatch.context() as patch:
        patch.setattr(files, "FORMAT", 2)
        edgeseg.run(quadrants()).save(tmp_path / "newer.png")
    causes = {
        "photo.png": "no edgeseg result",
        "pickled.npz": "damaged",
        "cut.png": "damaged",
        "cut.npz": "damaged",
        "newer.png": "format 2.*upgrade",
        "missing.png": "No such file",
    }
    for name, cause in causes.items():
        with pytest.raises(edgeseg.ImageError, match=cause):
            edgeseg.load(tmp_path / name)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        *(("n_segments", count) for count in (-4, 13, 2.5, "3", True, None)),
        *(("timings", each) for each in ({"merge": -1}, {"merge": "slow"}, {"a": np.nan}, [])),
        *(("scale", scale) for scale in (0, 7, "1")),
        *(("working_shape", shape) for shape in ([0, 4], [3], [1.5, 2])),
        ("origin", 5),
        ("format", -1),
        ("threads", 0),
        ("memory_bytes", -1),
        ("max_time", np.inf),
        ("refine", "sharp"),
        ("merge", "yes"),
        ("notes", [1]),
        ("stages", [{"name": "decode", "memory_bytes": -1, "seconds": 0}]),
    ],
)
def test_load_refuses_a_record_that_makes_no_sense(key, value, tmp_path):
    stored = np.load(FIXTURES / "format-1.npz")
    record = json.loads(str(stored["edgeseg"]))
    (record if key in record else record["plan"])[key] = value
    np.savez(tmp_path / "a.npz", edgeseg=json.dumps(record), labels=stored["labels"])
    with pytest.raises(edgeseg.ImageError, match=f"damaged.*{key}|{key}.*damaged"):
        edgeseg.load(tmp_path / "a.npz")


def test_a_loaded_result_asks_for_its_picture(tmp_path):
    image = quadrants()
    result = edgeseg.run(image)
    result.save(tmp_path / "labels.png")
    loaded = edgeseg.load(tmp_path / "labels.png")
    assert loaded.timings == result.timings and "red" not in loaded.regions()
    assert loaded.overlay(image).tobytes() == result.overlay().tobytes()
    with pytest.raises(edgeseg.ImageError, match="image="):
        loaded.mean_colour()
    with pytest.raises(edgeseg.ImageError, match="that was segmented"):
        loaded.overlay(image[1:])
    with pytest.raises(edgeseg.EdgesegError, match="merge tree"):
        loaded.stages()
    shown = np.asarray(Image.open(io.BytesIO(loaded._repr_png_())))
    assert len(np.unique(shown.reshape(-1, 3), axis=0)) == loaded.n_segments


@pytest.mark.parametrize("refine", ["cascade", "paper", "nearest"])
def test_reduced_pictures(refine):
    image = quadrants(900, 1200)
    quarters = {"method": lambda rgb: (rgb[..., :2] > 110) @ [1, 2], "merge": False, "scale": 0.1}
    result = edgeseg.run(image, refine=refine, **quarters)
    small = np.asarray(result.overlay(max_side=120, colour="white", thickness=2)).astype(int)
    on_line = (small == 255).all(axis=2)
    assert on_line[29:31].all() and on_line[:, 39:41].all() and on_line.mean() < 0.05
    assert abs(small - image[5::10, 5::10])[~on_line].max() <= 5
    assert Image.open(io.BytesIO(result._repr_png_())).size == (800, 600)
    coarse, bands, final = np.array_split(np.asarray(result.stages(max_side=200))[28:], 3, axis=1)
    assert len(np.unique(coarse[:, :200].reshape(-1, 3), axis=0)) == 4
    assert (bands == (0, 230, 255)).all(axis=2).any() == (refine != "nearest")
    assert (final == YELLOW).all(axis=2).any()


@pytest.mark.parametrize("shape", [(1, 1), (1, 2000), (2000, 1), (40, 40)])
def test_every_output_of_a_sliver_or_an_empty_mask(shape, tmp_path):
    result = edgeseg.run(quadrants(*shape), mask=np.full(shape, shape != (40, 40)))
    assert result.regions()["area"].sum() == np.count_nonzero(result.labels)
    assert len(result.to_coco()["annotations"]) == result.n_segments
    assert result.overlay(thickness=9).size == result.mean_colour().size == shape[::-1]
    assert result.stages().height > 28 and result._repr_png_()
    result.to_csv(tmp_path / "regions.csv")
    assert len(pd.read_csv(tmp_path / "regions.csv")) == result.n_segments


@pytest.mark.parametrize("kind", ["path", "memmap", "pil", "turned jpeg", "turned tiff", "file"])
def test_results_pickle(kind, tmp_path):
    image, exif = Image.fromarray(quadrants()), Image.Exif()
    exif[0x0112] = 6
    np.save(tmp_path / "a.npy", image)
    for name in ("a.jpg", "a.tif"):
        image.save(tmp_path / name, exif=exif)
    with (
        Image.open(tmp_path / "a.jpg") as jpeg,
        Image.open(tmp_path / "a.tif") as tiff,
        (tmp_path / "a.jpg").open("rb") as file,
    ):
        mapped = np.load(tmp_path / "a.npy", mmap_mode="r")
        inputs = {"path": tmp_path / "a.jpg", "memmap": mapped, "pil": image, "file": file}
        result = edgeseg.run((inputs | {"turned jpeg": jpeg, "turned tiff": tiff})[kind])
    copy = pickle.loads(pickle.dumps(result))
    assert np.array_equal(copy, result) and copy.plan == result.plan
    assert copy.overlay().tobytes() == result.overlay().tobytes()
    assert np.array_equal(copy.cut(2), result.cut(2))


@pytest.mark.parametrize("suffix", files.SUFFIXES)
def test_saving_copies_nothing(suffix, tmp_path):
    result = edgeseg.run(quadrants(1800, 2700))
    with edgeseg.measure(result.labels.nbytes // 3):
        result.save(tmp_path / f"labels{suffix}")
        result.regions()
    assert files.read_record(tmp_path / f"labels{suffix}").plan == result.plan


def test_the_example_in_the_docs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(quadrants()).save("photo.jpg")
    exec(code_blocks("results.md")[0], {})
    assert Image.open("flat.png").size == Image.open("overlay.jpg").size == (90, 60)
