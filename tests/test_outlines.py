import json
import os
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from pictures import picture, scene
from PIL import Image
from scipy.ndimage import gaussian_filter
from shapely.geometry import MultiPolygon, Polygon, shape
from skimage.measure import points_in_poly

import edgeseg
from edgeseg.cli import main

PLAN = edgeseg.plan((8, 8))


def result_of(labels, dtype=np.uint16):
    return edgeseg.Segmentation(np.asarray(labels, dtype), int(np.max(labels)), PLAN, {})


def geometry(polygons):
    return MultiPolygon([(shell, holes) for shell, *holes in polygons])


@st.composite
def label_maps(draw):
    """From specks that touch at corners to blobs within blobs. 0 is outside."""
    random = np.random.default_rng(draw(st.integers(0, 99_999)))
    size = draw(st.integers(2, 5)), draw(st.integers(1, 40)), draw(st.integers(1, 40))
    blur = draw(st.sampled_from([0, 0.6, 1, 2.5]))
    fields = gaussian_filter(random.normal(size=size), (0, blur, blur))
    is_nested = draw(st.booleans())
    return (
        (np.int64(2 * fields[0] / fields.std()) % size[0]) if is_nested else fields.argmax(axis=0)
    )


@settings(max_examples=300, deadline=None)
@given(
    label_maps(), st.sampled_from([0, 0.5, 1, 1, 2.5, 30]), st.sampled_from([np.uint16, np.uint32])
)
def test_polygons_are_valid_and_tile_the_picture(labels, tolerance, dtype):
    result = result_of(labels + 1, dtype)
    exact, shapes = (
        [geometry(each) for each in result.polygons(t).values()] for t in (0, tolerance)
    )
    assert all(shapely.is_valid(shapes)), shapely.is_valid_reason(shapes)
    assert sum(shapely.area(shapes)) == labels.size == shapely.union_all(shapes).area
    assert shapely.coverage_is_valid(shapes)
    distances = shapely.hausdorff_distance(shapely.boundary(shapes), shapely.boundary(exact))
    assert max(distances) <= tolerance + 1e-9


@settings(max_examples=100, deadline=None)
@given(label_maps())
def test_at_tolerance_0_they_redraw_the_labels(labels):
    polygons, drawn = result_of(labels).polygons(0), np.zeros_like(labels)
    ys, xs = np.indices(labels.shape) + 0.5
    for label, own in polygons.items():
        drawn += label * shapely.contains_xy(geometry(own), xs, ys)
    assert np.array_equal(drawn, labels) and list(polygons) == sorted(set(labels.flat) - {0})


def test_a_hand_solved_ring_and_corner():
    found = result_of([[1, 1, 1, 0], [1, 2, 1, 0], [1, 1, 0, 0], [0, 0, 1, 0]]).polygons(0)
    (shell, hole), (corner,) = found[1]
    assert Polygon(shell).equals(Polygon([(0, 0), (3, 0), (3, 2), (2, 2), (2, 3), (0, 3)]))
    assert Polygon(hole).equals(Polygon(found[2][0][0])) and Polygon(hole).equals(
        shapely.box(1, 1, 2, 2)
    )
    assert Polygon(corner).equals(shapely.box(2, 3, 3, 4))
    with pytest.raises(edgeseg.OptionError, match="tolerance"):
        result_of([[1]]).polygons(-1)


def test_perimeter_and_roundness_are_those_of_the_shapes():
    y, x = np.ogrid[:300, :500]
    labels = 1 * (np.hypot(y - 150, x - 140) < 100) + 2 * (
        (abs(y - 149.5) < 50) & (abs(x - 379.5) < 50)
    )
    labels[0, 0] = 3
    result = result_of(labels)
    regions = result.regions()
    assert regions["perimeter"] == pytest.approx([200 * np.pi, 400, 4], rel=0.015)
    assert regions["roundness"] == pytest.approx([1, np.pi / 4, np.pi / 4], rel=0.03)
    assert len(result.polygons()[1][0][0]) < 80 < len(result.polygons(0)[1][0][0])


def test_mask_takes_several_labels():
    result = result_of([[1, 2, 3, 0]])
    for several in ([1, 3], {3, 1}, np.uint16([1, 3]), range(1, 4, 2)):
        assert result.mask(several).tolist() == [[True, False, True, False]]
    assert not result.mask([]).any()
    with pytest.raises(edgeseg.OptionError, match="label 7"):
        result.mask([1, 7])


NAME = 'a <b> & "c" \\ é\x01.png'


@pytest.fixture
def result(tmp_path):
    image, _ = scene(120, 160)
    image[50:62, 20:32] = 255  # a hole in another segment
    Image.fromarray(image).save(tmp_path / NAME)
    return edgeseg.run(tmp_path / NAME)


def covered(ring, labels):
    centres = np.indices(labels.shape)[::-1].reshape(2, -1).T + np.array([0.5001, 0.50003])
    return points_in_poly(centres, ring).reshape(labels.shape)


def test_geojson_has_each_segments_shape_and_row(result, tmp_path):
    result.to_geojson(tmp_path / "out.geojson")
    read, regions = json.loads((tmp_path / "out.geojson").read_text()), result.regions()
    assert read["type"] == "FeatureCollection" and read["name"] == NAME
    assert len(shapely.from_geojson(json.dumps(read)).geoms) == result.n_segments
    for row, (feature, own) in enumerate(
        zip(read["features"], result.polygons().values(), strict=True)
    ):
        assert feature["properties"] == {name: column[row] for name, column in regions.items()}
        found = shape(feature["geometry"])
        assert found.equals(geometry(own)) and found.equals_exact(shapely.orient_polygons(found), 0)
        assert found.length == pytest.approx(regions["perimeter"][row])


def test_svg_draws_each_segment_in_its_colour(result, tmp_path):
    result.to_svg(tmp_path / "out.svg", tolerance=0)
    root = ElementTree.parse(tmp_path / "out.svg").getroot()
    assert root.tag == "{http://www.w3.org/2000/svg}svg" and root.get("viewBox") == "0 0 160 120"
    assert root.findtext("{*}title") == NAME.replace("\x01", "\ufffd")
    for label, path in enumerate(root.iterfind(".//{*}path"), 1):
        rings = (
            np.int64(each.split()).reshape(-1, 2) for each in re.findall("M(.*?)Z", path.get("d"))
        )
        inside = sum(covered(ring, result.labels) for ring in rings) % 2 == 1
        assert np.array_equal(inside, result.mask(label))
        assert path.get("fill") == "#" + np.asarray(result.mean_colour())[inside][0].tobytes().hex()
    assert label == result.n_segments


def test_labelme_and_yolo_keep_holes_in_one_ring(result, tmp_path):
    (tmp_path / "out").mkdir()
    result.to_labelme(tmp_path / "out/a.json", tolerance=0)
    result.to_yolo(tmp_path / "out/a.txt", tolerance=0)
    read = json.loads((tmp_path / "out/a.json").read_text())
    assert (read["imagePath"], read["imageWidth"], read["imageData"]) == (f"../{NAME}", 160, None)
    assert any(len(polygon) > 1 for own in result.polygons().values() for polygon in own)
    drawn = sum(
        each["group_id"] * covered(each["points"], result.labels) for each in read["shapes"]
    )
    assert np.array_equal(drawn, result.labels)
    lines = [line.split() for line in (tmp_path / "out/a.txt").read_text().splitlines()]
    rings = [(np.float64(line[1:]).reshape(-1, 2) * (160, 120)).round() for line in lines]
    assert {line[0] for line in lines} == {"0"}
    assert np.array_equal(sum(n * covered(ring, drawn) for n, ring in enumerate(rings, 1)), drawn)


@pytest.mark.parametrize("kind", ["geojson", "svg", "labelme", "yolo"])
def test_no_export_replaces_the_photo_and_all_take_an_empty_result(kind, result, tmp_path):
    with pytest.raises(edgeseg.OptionError, match="replace"):
        getattr(result, f"to_{kind}")(tmp_path / NAME)
    getattr(result_of([[0, 0]]), f"to_{kind}")(tmp_path / "empty")
    assert (tmp_path / "empty").exists()


def test_a_selection_has_polygons():
    image = picture("flat", 200, 300)
    image[40:160, 100:250] = 255 - image[0, 0]
    chosen = edgeseg.select(image, points=[(170, 100)])
    assert geometry(chosen.polygons(0)).area == chosen.mask.sum()
    assert geometry(chosen.polygons()).bounds == chosen.box == (100, 40, 250, 160)


def test_a_batch_exports_resumes_and_spares_edited_files(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name in ("a.png", "b.png"):
        Image.fromarray(scene(60, 80)[0]).save(name)
    command = ["segment", "a.png", "b.png", "-o", "out", "--export"]
    assert main([*command, "svg"]) == main([*command, "geojson,svg,csv,coco,labelme,yolo"]) == 0
    endings = {"labels.png", "geojson", "svg", "csv", "coco.json", "json", "txt"}
    assert {each.name for each in Path("out").glob("a.*")} == {f"a.png.{each}" for each in endings}
    assert json.loads(Path("out/b.png.coco.json").read_text())["images"][0]["file_name"] == "b.png"
    Path("out/a.png.json").write_text("corrected")
    os.utime("out/a.png.json", (0, 0))
    assert main([*command, "labelme"]) == 0 and capsys.readouterr().out.count("done before") == 2
    assert main([*command, "labelme", "-n", "2"]) == 1 and "edited" in capsys.readouterr().err
    assert Path("out/a.png.json").read_text() == "corrected"
    assert len(json.loads(Path("out/b.png.json").read_text())["shapes"]) == 2
    assert main([*command, "svg", "-n", "2"]) == main([*command, "svg", "-n", "2"]) == 0
    assert Path("out/b.png.svg").read_text().count("<path") == 2
    assert (
        main(["segment", "a.png", "-o", "one.png", "--export", "csv"]) == 0
        and Path("one.csv").exists()
    )
    assert main([*command, "sgv"]) == 1 and "'svg'" in capsys.readouterr().err
