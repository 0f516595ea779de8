"""Made-up pictures that take about as long to decode and to segment as photos do."""

import numpy as np
from PIL import Image

_LEAVES = 22  # gives boundaries about as long as a median photo has
_GRAIN_TILE = 256
_GRAIN_LEVELS = 14


def scene(width: int, height: int, seed: int) -> Image.Image:
    """Overlapping ellipses of all sizes, a little blurred, with a sensor's grain."""
    from PIL import ImageDraw, ImageFilter  # every command imports this module

    random = np.random.default_rng(seed)
    small = Image.new("RGB", (width // 2, height // 2), (120, 130, 140))
    draw = ImageDraw.Draw(small)
    for rank in range(1, _LEAVES):
        centre = random.random(2) * small.size
        reach = random.uniform(0.3, 1, 2) * small.width * 0.5 * rank**-0.6
        colour = random.integers(40, 200) + random.integers(-30, 30, 3)
        draw.ellipse([*(centre - reach), *(centre + reach)], tuple(colour.tolist()))
    picture = small.filter(ImageFilter.BoxBlur(1)).resize((width, height))
    grain = Image.fromarray(random.integers(0, 256, (_GRAIN_TILE, _GRAIN_TILE), np.uint8))
    for top in range(0, height, _GRAIN_TILE):
        for left in range(0, width, _GRAIN_TILE):
            tile = picture.crop((left, top, left + _GRAIN_TILE, top + _GRAIN_TILE))
            picture.paste(Image.blend(tile, grain.convert("RGB"), _GRAIN_LEVELS / 256), (left, top))
    return picture
