"""The manual's examples run, and the command line keeps its manners."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest
import shapely
import skimage.data
from drawings import code_blocks
from PIL import Image, ImageOps

import edgeseg
from edgeseg.cli import COMMANDS, main

ROOT = Path(__file__).parents[1]


@pytest.fixture
def photo(tmp_path, monkeypatch):
    """The manual's own pictures, in the working directory."""
    monkeypatch.chdir(tmp_path)
    Image.fromarray(skimage.data.coffee()).save("photo.jpg", quality=95)
    Image.fromarray(skimage.data.coins()).save("tray.jpg", quality=95)


def run_commands(page):
    for line in code_blocks(page, "sh")[0].splitlines():
        assert main(shlex.split(line)[1:]) == 0, line


@pytest.mark.parametrize("page", ["../README.md", "segment.md", "inputs.md", "results.md"])
def test_the_examples_run(page, photo):
    exec("\n".join(code_blocks(page)), names := {})
    assert names["result"].labels.shape == (400, 600)


def test_the_examples_of_methods_run(photo):
    exec("\n".join(code_blocks("methods.md")[:2]), names := {})
    assert names["result"].plan.method == "custom"


def test_a_product_is_cut_out_with_a_box_and_one_correction(photo):
    exec(code_blocks("select.md")[0], names := {})
    mask, (ys, xs) = names["chosen"].mask, np.ogrid[:400, :600]
    saucer = np.hypot((xs - 277) / 203, (ys - 232) / 157)  # read off the photo
    cup = np.hypot((xs - 290) / 118, (ys - 112) / 96)
    assert mask[130, 436] and mask[(saucer < 0.9) | (cup < 0.9)].all()
    assert mask[(saucer > 1.1) & (cup > 1.3)].mean() < 0.01
    assert Image.open("product.png").mode == "RGBA" and Image.open("portrait.jpg").mode == "RGB"
    run_commands("select.md")
    assert Image.open("product.png").size == pytest.approx((406, 372), abs=12)


def test_letterboxed_logits_are_sharpened_inside_64_megabytes(photo):
    ys, xs = np.ogrid[:3000, :4000]
    truth = np.hypot(ys - 1400, xs - 2200) < 900
    picture = Image.open("photo.jpg").resize((4000, 3000))
    picture.paste((40, 90, 200), mask=Image.fromarray(truth))
    picture.save("photo.jpg")
    rough = ImageOps.pad(Image.fromarray(np.uint8(255 * truth)), (160, 160), Image.BOX, 0)
    rough.crop((0, 20, 160, 140)).save("mask.png")
    np.save("logits.npy", np.float32(rough)[None, None] / 20 - 6.4)
    with edgeseg.measure("64MB"):
        exec(code_blocks("edges.md")[0], names := {})
    for found in (names["mask"], names["alpha"] > 127):
        assert np.count_nonzero(found != truth) < 1.5 * 2 * np.pi * 900  # pixels along the outline
    run_commands("edges.md")
    assert np.array_equal(Image.open("alpha.png"), names["alpha"])


def test_the_coins_on_a_tray_are_counted_and_outlined(photo, capsys):
    exec(code_blocks("segment.md")[1], names := {})
    assert capsys.readouterr().out == "24 things\n"
    coins = [shapely.Polygon(shell) for (shell, *_), *_ in names["outlines"]]
    assert all(
        800 < coin.area < 3300 and coin.area > 0.85 * coin.convex_hull.area for coin in coins
    )
    assert Path("tray.svg").read_text().count("<path") == names["tray"].n_segments


def test_links_lead_to_files_and_headings():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text("utf-8")):
            target = page.parent / (name or page.name)
            assert target.exists(), f"{page.name} links to {name}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.M)
                anchors = [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
                assert anchor in anchors, f"{page.name} links to {name}#{anchor}"


@pytest.mark.parametrize("command", COMMANDS)
def test_every_commands_help_has_an_example(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    assert re.search(rf"Examples?:\s+edgeseg {command}", capsys.readouterr().out)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("segment absent.jpg -o labels.png", "No such file"),
        ("segment photo.jpg --profile glas -o labels.png", "Did you mean 'glass'"),
        ("segment photo.jpg --max-memory 1MB -o labels.png", "needs at least"),
        ("plan 0x480", "shape"),
    ],
)
def test_a_mistake_is_one_line_and_a_failure(arguments, cause, photo, capsys):
    assert main(arguments.split()) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not Path("labels.png").exists()
