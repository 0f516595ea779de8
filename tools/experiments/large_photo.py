"""The downsampling paper's Table VII: time and memory on a picture of 2528×1856."""

import numpy as np
from PIL import Image

import edgeseg

from .bench import Bench, price
from .framework import SETTINGS

PHOTO, BOX = "photos/05.0mp_church.jpg", (0, 0, 2528, 1856)
QUOTED = {
    ("felzenszwalb", 1): "9.7 s, 20 MB",
    ("felzenszwalb", 0.5): "–",
    ("felzenszwalb", 0.25): "0.8 s",
    ("multiscale-ncut", 1): "crashed at 8 GB",
    ("multiscale-ncut", 0.5): "–",
    ("multiscale-ncut", 0.25): "30 s, 540 MB",
}


def run(bench: Bench) -> None:
    """Price the paper's cases, then each method as the planner runs it for Google Glass."""
    photo = np.asarray(Image.open(bench.data / PHOTO).crop(BOX))
    rows = []
    for (method, scale), quoted in QUOTED.items():
        cost = price([photo], method=method, scale=scale, merge=False, refine="paper")
        rows.append([method, "the paper's", f"{scale}", cost, quoted])
    for method in SETTINGS:
        scale = edgeseg.plan(photo, "glass", method=method).scale
        cost = price([photo], profile="glass", method=method)
        rows.append([method, "defaults for `glass`", scale, cost, "–"])
    bench.table("large-photo", ["Method", "Pipeline", "λ", "Here", "paper"], rows)
