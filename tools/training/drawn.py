"""Drawn scenes, whose outlines are exact: trays of small things, pages and screens."""

import string

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from edgeseg.native.arrays import Array
from tools.training.scenes import LEVELS, Scene

_FINE = 2  # drawn this many times larger, for smooth edges


def draw_scene(photos: list[Scene], random: np.random.Generator) -> Scene:
    """One of the three kinds, with its textures and pictures taken from `photos`."""
    sheet = _Sheet(photos, random)
    random.choice([_tray, _tray, _page, _screen])(sheet)
    return sheet.finished()


class _Sheet:
    """A picture and its labels, painted together."""

    def __init__(self, photos: list[Scene], random: np.random.Generator) -> None:
        self.photos, self.random, self.count = photos, random, 1
        self.ground = photos[random.integers(len(photos))]
        self.size = np.array(self.ground.rgb.shape[1::-1]) * _FINE
        self.picture = Image.new("RGB", tuple(self.size), self.colour())
        self.levels = [Image.new("L", tuple(self.size), 1) for _ in LEVELS]

    def colour(self) -> tuple[int, ...]:
        tint = self.random.normal(0, self.random.choice([3, 20, 70]), 3)
        return tuple(np.clip(self.random.uniform(0, 270) + tint, 0, 255).astype(int).tolist())

    def between(self, low: float, high: float) -> float:
        return float(np.exp(self.random.uniform(np.log(low), np.log(high))))

    def surface(self, size: tuple[int, int], colour: tuple[int, ...], grain: float) -> Image.Image:
        """A colour with that share of the shading of some enlarged piece of a photo."""
        photo = self.photos[self.random.integers(len(self.photos))].rgb
        top, left = self.random.integers(np.array(photo.shape[:2]) - 40)
        piece = cv2.resize(photo[top : top + 40, left : left + 40], size).astype(np.float32)
        shaded = np.float32(colour) + grain * (piece - cv2.mean(piece)[:3])
        return Image.fromarray(np.clip(shaded, 0, 255).astype(np.uint8))

    def add(self, outline: Array, surface: Image.Image | tuple, first_level: int = 0) -> None:
        """Paint a polygon, which is a region from that level on."""
        corner = outline.min(axis=0).astype(int)
        stencil = Image.new("L", tuple(outline.max(axis=0).astype(int) - corner + 1))
        ImageDraw.Draw(stencil).polygon((outline - corner).ravel().tolist(), 255)
        fill = surface.resize(stencil.size) if isinstance(surface, Image.Image) else surface
        self.picture.paste(fill, tuple(corner), stencil)
        self.count = self.count % 250 + 2
        for labels in self.levels[first_level:]:
            labels.paste(self.count, tuple(corner), stencil)

    def write(self, box: Array, size: float) -> None:
        """Fill a box with lines of made-up words, which are texture and not regions."""
        (left, top, right, bottom), font = box, ImageFont.load_default(size)
        middle = np.clip((box[:2] + box[2:]) / 2, 0, self.size - 1).astype(int)
        ink = int(self.random.uniform(0, 70))
        ink = ink if sum(self.picture.getpixel(tuple(middle.tolist()))) > 380 else 255 - ink
        letters = list(string.ascii_lowercase + " " * 6)
        for y in np.arange(top, bottom - size, size * self.random.uniform(1.1, 1.8)):
            count = int((right - left) / size * 1.95 * min(1, self.random.uniform(0.4, 3)))
            words = "".join(self.random.choice(letters, max(count, 0)))
            ImageDraw.Draw(self.picture).text((left, y), words, (ink,) * 3, font)

    def add_photo(self, box: Array) -> None:
        """A photo in a box, with its own regions at the finer levels."""
        photo = self.photos[self.random.integers(len(self.photos))]
        self.add(_corners(box), Image.fromarray(photo.rgb))
        corner, size = box[:2].astype(int), (box[2:] - box[:2]).astype(int) + 1
        for labels, inner in zip(self.levels[2:], photo.levels[:3], strict=True):
            numbers = Image.fromarray(np.uint8((inner.astype(int) + self.count) % 250 + 2))
            labels.paste(numbers.resize(tuple(size), Image.Resampling.NEAREST), tuple(corner))

    def finished(self) -> Scene:
        levels = [np.asarray(labels)[1::_FINE, 1::_FINE] for labels in self.levels]
        return Scene(np.asarray(self.picture.reduce(_FINE)), np.stack(levels))


def _corners(box: Array) -> Array:
    return box[[0, 1, 2, 1, 2, 3, 0, 3]].reshape(4, 2)


def _shape(random: np.random.Generator) -> Array:
    """A disc, polygon or blob of about unit radius, sometimes drawn out into a stick."""
    corners = random.choice([3, 4, 4, 6, 40, 40, 40])
    turn = np.linspace(0, 2 * np.pi, corners, endpoint=False) + np.pi / 4
    lobes = random.choice([0, 0.25]) * random.random() * np.sin(random.integers(2, 6) * turn)
    stretch = random.choice([1, 1, 1.3, 1.8, 4]) ** np.array([1, -0.5])
    return np.column_stack([np.cos(turn), np.sin(turn)]) * (1 + lobes[:, None]) * stretch


def _tray(sheet: _Sheet) -> None:
    """Like or unlike things, scattered over a plain ground or a photo."""
    random, size = sheet.random, tuple(sheet.size)
    if random.random() < 0.3:
        sheet.picture = Image.fromarray(sheet.ground.rgb).resize(size)
        for labels, known in zip(sheet.levels, sheet.ground.levels, strict=True):
            labels.paste(Image.fromarray(known).resize(size, Image.Resampling.NEAREST))
        sheet.count = int(sheet.ground.levels.max())
    else:
        sheet.picture = sheet.surface(size, sheet.colour(), sheet.between(0.03, 0.4))
    radius, are_alike, grain = sheet.between(9, 70), random.random() < 0.6, sheet.between(0.05, 1)
    shape, colour, centres = _shape(random), sheet.colour(), np.empty((0, 2))
    spacing = radius * random.choice([1.6, 2.2, 3])
    for _ in range(min(120, 1 + int(sheet.between(0.02, 0.5) * np.prod(size) / (2 * radius) ** 2))):
        centre, angle = random.random(2) * size, random.uniform(0, 2 * np.pi) * random.integers(2)
        if (np.hypot(*(centres - centre).T) > spacing).all():
            centres = np.vstack([centres, centre])
            if not are_alike:
                shape, colour = _shape(random), sheet.colour()
            turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
            outline = centre + radius * random.uniform(0.8, 1.2) * shape @ turn
            sheet.add(outline, sheet.surface((48, 48), colour, grain), int(radius < 20))


def _page(sheet: _Sheet) -> None:
    """Columns of paragraphs and pictures on paper, which may lie on a table."""
    random, size = sheet.random, tuple(sheet.size)
    sheet.picture = sheet.surface(size, sheet.colour(), 0.4)
    box = np.tile(sheet.size, 2) * (np.array([0, 0, 1, 1]) + random.uniform(-0.12, 0.12, 4))
    paper = tuple(random.integers(190, 245) + random.integers(0, 12, 3))
    sheet.add(_corners(box), sheet.surface((48, 48), paper, sheet.between(0.01, 0.25)))
    edges = np.linspace(box[0] + 40, box[2] - 20, random.integers(2, 5))
    letter = sheet.between(7, 26)
    for left, right in zip(edges, edges[1:] - 25, strict=False):
        top = box[1] + 40
        while (bottom := top + random.uniform(50, 220)) < box[3] - 20:
            block = np.array([left, top, right, bottom])
            sheet.add_photo(block) if random.random() < 0.2 else sheet.write(block, letter)
            top = bottom + random.uniform(5, 30)


def _screen(sheet: _Sheet, box: Array | None = None, depth: int = 0) -> None:
    """Panels within panels, which end in text, a picture or a row of buttons."""
    random = sheet.random
    box = np.array([0.0, 0, *sheet.size]) if box is None else box
    sides = box[2:] - box[:2]
    if depth and random.random() < 0.7:
        box = box + np.array([1, 1, -1, -1]) * min(random.choice([0, 8, 20]), sides.min() / 4)
        sheet.add(_corners(box), sheet.colour(), depth // 3)
    if depth < 4 and sides.min() > 110 and random.random() < 0.85:
        axis = int(random.random() < sides[1] / sides.sum())
        first, second = box.copy(), box.copy()
        first[axis + 2] = second[axis] = box[axis] + sides[axis] * random.uniform(0.15, 0.7)
        _screen(sheet, first, depth + 1)
        _screen(sheet, second, depth + 1)
    elif (kind := random.random()) < 0.5:
        sheet.write(box + np.array([10, 10, -10, -5]), sheet.between(8, 22))
    elif kind < 0.65:
        sheet.add_photo(box)
    elif kind < 0.9:
        radius, shape = min(random.uniform(9, 22), sides.min() / 3), _shape(random)
        for x in np.arange(box[0] + 2 * radius, box[2] - 2 * radius, 3.5 * radius):
            centre = np.array([x, box[1] + 1.5 * radius])
            sheet.add(centre + radius * shape.clip(-1.4, 1.4), sheet.colour(), 1)
