"""Balloons over a mountain lake, which take about as long to decode and segment as a photo."""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

_SKY, _SUN = (110, 164, 224), (255, 230, 140)
# Grounds, far to near: the mean height of the skyline, how rugged it is, and the colour.
_GROUNDS = (
    (0.42, 0.10, (190, 168, 214)),
    (0.54, 0.06, (98, 84, 148)),
    (0.63, 0.03, (32, 88, 64)),
    (0.70, 0.00, (50, 146, 180)),
    (0.90, 0.04, (150, 172, 58)),
)
# Balloons: the centre, the radius, and the colours of the sides and of the middle.
_BALLOONS = (
    (0.25, 0.23, 0.15, (224, 44, 52), (255, 236, 200)),
    (0.54, 0.16, 0.085, (255, 150, 24), (128, 40, 120)),
)
_GRAIN_TILE, _GRAIN_LEVELS = 256, 14


def scene(width: int, height: int, seed: int) -> Image.Image:
    """A little blurred, and with a sensor's grain. The seed shapes the mountains."""
    random = np.random.default_rng(seed)
    small = Image.new("RGB", (width // 2, height // 2), _SKY)

    def fill(colour: tuple[int, int, int], xs: np.ndarray, ys: np.ndarray) -> None:
        ImageDraw.Draw(small).polygon((np.c_[xs, ys] * small.size).ravel().tolist(), colour)

    along, turn = np.linspace(0, 1, 513), np.linspace(0, 2 * np.pi, 360)
    across, down = np.sin(turn) * height / width, np.cos(turn)
    fill(_SUN, 0.82 + 0.095 * across, 0.19 + 0.095 * down)
    for level, relief, colour in _GROUNDS:
        skyline = sum(  # ever finer zigzags, ever fainter
            np.interp(along, np.linspace(0, 1, knots), random.uniform(-7, 7, knots)) / knots
            for knots in (8, 19, 47, 120)
        )
        fill(colour, np.r_[along, 1, 0], np.r_[level + relief * skyline, 1, 1])
    below = np.maximum(down, 0)
    for x, y, radius, sides, middle in _BALLOONS:
        for colour, reach in ((sides, radius), (middle, 0.45 * radius)):
            xs = x + reach * across * (1 - 0.35 * below**2)
            fill(colour, xs, y + radius * (down + 0.3 * below**3))
    picture = small.filter(ImageFilter.BoxBlur(1)).resize((width, height))
    grain = Image.fromarray(random.integers(0, 256, (_GRAIN_TILE, _GRAIN_TILE), np.uint8))
    for top in range(0, height, _GRAIN_TILE):
        for left in range(0, width, _GRAIN_TILE):
            picture.paste(grain, (left, top), Image.new("L", grain.size, _GRAIN_LEVELS))
    return picture
