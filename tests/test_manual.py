"""The manual's basic examples run, and the command line keeps its manners."""

import re
from pathlib import Path

import numpy as np
import pytest
from drawings import python_blocks
from pictures import picture
from PIL import Image

from edgeseg.cli import COMMANDS, main

ROOT = Path(__file__).parents[1]


@pytest.fixture
def photo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(picture("scene", 480, 640)).save("photo.jpg")


@pytest.mark.parametrize("page", ["../README.md", "api.md", "detail.md", "boundaries.md"])
def test_the_examples_run(page, photo):
    names = {}
    exec("\n".join(python_blocks(page)), names)
    assert names["result"].labels.shape == (480, 640)


def test_the_examples_of_objects_and_edges_run(photo):
    names = {}
    np.save(
        "logits.npy", np.pad(np.full((1, 1, 60, 60), 4.5), [(0, 0), (0, 0), (50, 50), (50, 50)]) - 2
    )
    exec("\n".join(python_blocks("select.md") + python_blocks("edges.md")), names)
    assert names["mask"].shape == names["alpha"].shape == names["chosen"].mask.shape == (480, 640)
    assert names["mask"][240, 320] and Image.open("product.png").mode == "RGBA"


def test_links_lead_to_files():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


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
