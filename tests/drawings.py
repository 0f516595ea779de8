"""Small pictures whose segments are known, and the code blocks of the docs."""

import re
from pathlib import Path

import numpy as np

COLOURS = np.array([(200, 40, 40), (30, 160, 60), (40, 60, 200), (230, 220, 90)], np.uint8)


def quadrants(height=60, width=90, seed=0):
    """Four noisy colours that meet a third of the way down and across."""
    ys, xs = np.ogrid[:height, :width]
    picture = COLOURS[2 * (ys >= height // 3) + (xs >= width // 3)]
    return picture + np.random.default_rng(seed).integers(0, 6, picture.shape, np.uint8)


def code_blocks(page, language="python"):
    text = (Path(__file__).parents[1] / "docs" / page).read_text()
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)
