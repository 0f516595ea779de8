"""The demo's picture: balloons over a mountain lake, drawn from nothing."""

import numpy as np
from PIL import Image, ImageDraw

from edgeseg.native.arrays import Array
from edgeseg.source.pixels import strips

WIDTH, HEIGHT = 2736, 1824
_GRAIN = 5  # grey levels of sensor noise, either way
_SHORE = 0.70
# Each surface has a colour at the top of its range of heights and another at the bottom.
_SKY = ((0.0, 0.55), (100, 156, 220), (122, 174, 228))
_SUN = ((0.1, 0.3), (255, 244, 170), (255, 214, 110))
_LAKE = ((_SHORE, 1.0), (70, 176, 196), (24, 112, 160))
_SAIL = ((0.6, 0.85), (255, 255, 250), (236, 230, 216))
_BANK = ((0.8, 1.0), (176, 190, 70), (112, 146, 44))
# Mountain ranges, far to near: the mean height of the ridge, how rugged it is, and the surface.
_RANGES = (
    (0.42, 0.10, ((0.3, 0.65), (206, 186, 222), (170, 150, 204))),
    (0.54, 0.06, ((0.45, 0.7), (92, 78, 142), (108, 92, 156))),
    (0.63, 0.03, ((0.58, 0.7), (26, 78, 62), (40, 100, 66))),
)
# Balloons: the centre, the radius, and the colours of the sides and of the middle.
_BALLOONS = (
    (0.25, 0.23, 0.15, (224, 44, 52), (255, 236, 200)),
    (0.54, 0.16, 0.085, (255, 150, 24), (128, 40, 120)),
)


def draw_scene() -> Array:
    """(HEIGHT, WIDTH, 3) uint8, the same every time."""
    random = np.random.default_rng(4)
    shapes = Image.new("L", (WIDTH, HEIGHT))
    draw, surfaces = ImageDraw.Draw(shapes), [_SKY]

    def add(surface: tuple, xs: Array, ys: Array) -> None:
        draw.polygon(list(zip(xs * WIDTH, ys * HEIGHT, strict=True)), len(surfaces))
        surfaces.append(surface)

    def add_ground(surface: tuple, skyline: Array) -> None:
        add(surface, np.append(np.linspace(0, 1, skyline.size), (1, 0)), np.append(skyline, (1, 1)))

    turn, aspect = np.linspace(0, 2 * np.pi, 360), HEIGHT / WIDTH
    add(_SUN, 0.82 + 0.095 * aspect * np.sin(turn), 0.19 + 0.095 * np.cos(turn))
    for level, relief, surface in _RANGES:
        add_ground(surface, level + relief * _ridge(random))
    add_ground(_LAKE, np.full(2, _SHORE))
    add_ground(_BANK, 0.80 + 0.6 * np.linspace(0, 1, 513) ** 1.6 + 0.012 * _ridge(random))
    add(_SAIL, np.array([0.70, 0.70, 0.795]), np.array([0.60, 0.85, 0.85]))
    add(
        _shaded((214, 60, 40), 0.85, 0.91),
        *np.array([[0.655, 0.815, 0.785, 0.68], [0.85, 0.85, 0.905, 0.905]]),
    )
    for x, y, radius, sides, middle in _BALLOONS:
        below = np.maximum(np.cos(turn), 0)
        across = radius * aspect * np.sin(turn) * (1 - 0.35 * below**2)
        down = y + radius * (np.cos(turn) + 0.3 * below**3)
        for colour, share in ((sides, 1.0), (middle, 0.45)):
            add(_shaded(colour, y - radius, y + 1.3 * radius), x + share * across, down)
    return _coloured(np.asarray(shapes), surfaces, random)


def _ridge(random: np.random.Generator) -> Array:
    """A skyline from about -1 to 1: ever finer zigzags, ever fainter."""
    along = np.linspace(0, 1, 513)
    return sum(  # type: ignore[return-value]
        np.interp(along, np.linspace(0, 1, knots), random.uniform(-1, 1, knots)) * 7 / knots
        for knots in (8, 19, 47, 120)
    )


def _shaded(colour: tuple[int, int, int], top: float, bottom: float) -> tuple:
    return (top, bottom), colour, tuple(0.85 * value for value in colour)


def _coloured(shapes: Array, surfaces: list, random: np.random.Generator) -> Array:
    heights = np.linspace(0, 1, HEIGHT)
    shades = [
        [np.interp(heights, span, ends) for ends in zip(top, bottom, strict=True)]
        for span, top, bottom in surfaces
    ]
    palettes = np.clip(shades, _GRAIN, 255 - _GRAIN).astype(np.uint8).transpose(2, 0, 1) - _GRAIN
    scene = np.empty((HEIGHT, WIDTH, 3), np.uint8)
    for y in range(HEIGHT):
        palettes[y].take(shapes[y], axis=0, out=scene[y])
    for rows in strips((HEIGHT, WIDTH)):
        scene[rows] += random.integers(0, 2 * _GRAIN + 1, scene[rows].shape, np.uint8)
    return scene
