"""Samples for the edge networks: a patch with an outline through it, and a rough mask of that."""

from typing import NamedTuple

import cv2
import numpy as np

from edgeseg.native.arrays import Array
from edgeseg.networks.edges import FIND_EDGE
from tools.training.camera import as_bytes, degraded
from tools.training.scenes import Photo

FIRST_CELL = 4
SIDE = FIRST_CELL * FIND_EDGE.side
_GRID = np.indices((SIDE // 2, SIDE // 2), np.float32)[::-1].transpose(1, 2, 0).copy()


class Mix(NamedTuple):
    """What a network's patches are like."""

    real: float  # the share of all patches
    flat: float
    furry: float  # the share of the composites
    blurred: float
    astray: float  # the share of the rest of those


class Patch(NamedTuple):
    """A picture and its truth, as uint8 (side, side, 6) for cells of 1, 2 and 4 pixels.

    The channels are the colour, padding, the share of the cell that is inside, and its alpha.
    """

    levels: tuple[Array, ...]
    is_exact: bool  # a model-labelled outline is only good enough for the first step


def draw_patch(photos: list[Photo], mix: Mix, random: np.random.Generator) -> Patch:
    """A piece of a photo's own outline, or a composite, whose outline is known exactly."""
    kind = random.random()
    if kind < mix.real:
        rgb, inside = _real_outline(photos, _between(random, 1, 3), random)
        rgb, alpha = degraded(rgb, random), inside
    elif kind < mix.real + mix.flat:
        rgb, inside, alpha = _graphic(photos, random)
    else:
        rgb, inside, alpha = _composite(photos, mix, random)
    rgb = cv2.cvtColor(rgb, cv2.COLOR_RGB2RGBA)
    truth = cv2.convertScaleAbs(cv2.merge([inside, alpha]), alpha=255)
    diagonal = cv2.addWeighted(rgb[::2, ::2], 0.5, rgb[1::2, 1::2], 0.5, -0.25)  # as it is sampled
    colours = rgb, diagonal, _resized(rgb, SIDE // FIRST_CELL)
    levels = tuple(np.dstack([each, _resized(truth, len(each))]) for each in colours)
    return Patch(levels, kind >= mix.real)


def rough_prior(patch: Patch, random: np.random.Generator) -> Array:
    """A mask as users bring them, on the first step's grid, from -1 to 1."""
    mask = patch.levels[1][..., 4].astype(np.float32) / 255
    errs = random.random() < 0.5
    if errs:
        error = random.uniform(0.3, 3.5) if random.random() < 0.85 else random.uniform(3, 6)
        knots = random.integers(2, 6 if random.random() < 0.8 else 10)
        field = random.normal(0, error, (knots, knots, 2)).astype(np.float32)
        moved = _GRID + cv2.resize(field, mask.shape, interpolation=cv2.INTER_CUBIC)
        mask = cv2.remap(mask, moved, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        mask = cv2.GaussianBlur(mask, (0, 0), 0.3 + error * random.uniform(0.3, 1.3))
    is_hard = random.random() < (0.3 if errs else 0.85)
    threshold = random.normal(0.5, 0.1 * errs)
    if errs and is_hard and random.random() < 0.7:  # drawn at full size
        return 2 * _resized(np.float32(mask > threshold), FIND_EDGE.side) - 1
    cells = FIND_EDGE.side // 2 if random.random() < 0.4 else random.integers(14, 36)
    coarse = _resized(mask, cells)
    coarse = np.float32(coarse > threshold) if is_hard else coarse
    if is_hard and random.random() < 0.12:  # enlarged by its owner
        blocks = cv2.resize(coarse, (SIDE, SIDE), interpolation=cv2.INTER_NEAREST_EXACT)
        return 2 * _resized(blocks, FIND_EDGE.side) - 1
    return 2 * cv2.resize(coarse, (FIND_EDGE.side,) * 2) - 1


def _between(random: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def _resized(picture: Array, side: int) -> Array:
    return cv2.resize(picture, (side, side), interpolation=cv2.INTER_AREA)


def _blurred(picture: Array, deviation: float) -> Array:
    return cv2.GaussianBlur(picture, (2 * int(2.5 * deviation + 1) + 1,) * 2, deviation)


def _field(random: np.random.Generator, knots: int) -> Array:
    values = random.standard_normal((knots, knots), np.float32)
    return cv2.resize(values, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)


def _view(centre: Array, zoom: float, random: np.random.Generator) -> Array:
    angle = random.normal(0, 0.05) if random.random() < 0.4 else random.uniform(0, 2 * np.pi)
    linear = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) / zoom
    return np.column_stack([linear, centre - linear @ [SIDE / 2, SIDE / 2]])


def _warp(source: Array, view: Array) -> Array:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(source, view, (SIDE, SIDE), flags=flags, borderMode=cv2.BORDER_REFLECT)


def _texture(photos: list[Photo], random: np.random.Generator) -> Array:
    rgb = photos[random.integers(len(photos))].rgb
    centre = random.uniform(0.2, 0.8, 2) * rgb.shape[1::-1]
    piece = _warp(rgb, _view(centre, _between(random, 0.8, 6), random)).astype(np.float32)
    if random.random() < 0.3:  # a calm ground, such as a wall or paint
        grain = _between(random, 0.02, 0.5)
        piece = grain * piece + np.float32((1 - grain) * random.uniform(0, 255))
    return piece


def _real_outline(
    photos: list[Photo], zoom: float, random: np.random.Generator
) -> tuple[Array, Array]:
    """A piece of a photo, and of a mask that SAM was sure of."""
    while True:
        photo = photos[random.integers(len(photos))]
        index = random.integers(len(photo.runs))
        (score, stability), runs = photo.scores[index], photo.runs[index]
        if score > 0.8 and stability > 0.9 and runs[1::2].sum() > 1500 and len(runs) > 20:
            break
    x, y = divmod(int(runs[: random.integers(1, len(runs))].sum()), len(photo.rgb))
    view = _view(np.array([x, y]) + random.normal(0, 25 / zoom, 2), zoom, random)
    mask = _warp(photo.mask(index).astype(np.float32), view)
    return _warp(photo.rgb, view), np.float32(_blurred(mask, 0.9 * zoom) > 0.5)


def _shape(photos: list[Photo], random: np.random.Generator) -> Array:
    """Float32 0 and 1: a real outline, a smooth curve, a disc or a polygon, and thin parts."""
    kind, shape = random.random(), np.zeros((SIDE, SIDE), np.uint8)
    point = random.uniform(0.2, 0.8, 2) * SIDE
    angle = random.uniform(0, 2 * np.pi)
    if random.random() < 0.4:  # made things stand nearly upright
        angle = np.pi / 2 * random.integers(4) + random.normal(0, 0.08) * random.integers(2)
    across, down = (np.arange(SIDE, dtype=np.float32) - np.float32(each) for each in point)
    ahead = np.float32(np.cos(angle)) * across + np.float32(np.sin(angle)) * down[:, None]
    aside = np.float32(np.sin(angle)) * across - np.float32(np.cos(angle)) * down[:, None]
    if kind < 0.4:
        shape[:] = _real_outline(photos, _between(random, 1, 6), random)[1]
    elif kind < 0.6:
        shape[:] = ahead + _between(random, 1, 50) * _field(random, random.integers(2, 7)) > 0
    elif kind < 0.78:
        radius = _between(random, 10, 400)
        shape[:] = (ahead - radius) ** 2 + aside**2 * random.choice([1, 1, 0.4, 2]) < radius**2
    elif kind < 0.9:
        slant = np.float32(random.choice([0, random.normal(0, 1)]))
        shape[:] = (ahead > 0) & (aside + slant * ahead > random.choice([0, 0, -SIDE]))
    else:
        cv2.fillPoly(shape, [random.integers(-SIDE // 2, 3 * SIDE // 2, (5, 2))], 1)
    if random.random() < 0.15:
        ends = random.integers(0, SIDE, (2, 2)).tolist()
        cv2.line(shape, *ends, int(random.integers(2)), int(random.integers(3, 16)))
    if random.random() < 0.08:
        spot = random.integers(30, SIDE - 30, 2).tolist()
        cv2.circle(shape, spot, int(random.integers(4, 14)), 1 - int(shape[spot[1], spot[0]]), -1)
    return np.float32(shape ^ random.integers(2, dtype=np.uint8))


def _graphic(photos: list[Photo], random: np.random.Generator) -> tuple[Array, Array, Array]:
    """Two plain colours, which may be alike, with a hard edge between them."""
    inside, ground = _shape(photos, random), random.uniform(0, 255, 3)
    step = random.normal(0, random.choice([0, 15, 60, 150, 150]), random.choice([1, 3]))
    rgb = np.clip([ground, ground + step], 0, 255).astype(np.uint8)[inside.astype(np.uint8)]
    return degraded(rgb, random) if random.random() < 0.25 else rgb, inside, inside


def _composite(
    photos: list[Photo], mix: Mix, random: np.random.Generator
) -> tuple[Array, Array, Array]:
    """With what misleads on real outlines: stretches without contrast, and edges close by."""
    inside, layers = _shape(photos, random), [_texture(photos, random) for _ in range(2)]
    if random.random() < 0.3:
        step = np.subtract(cv2.mean(layers[1]), cv2.mean(layers[0])) * random.uniform(0.5, 1)
        layers[0] = cv2.add(layers[0], tuple(step))
    for layer, own in zip(layers, (inside, 1 - inside), strict=True):
        if random.random() < 0.35:
            layer[:] = _with_rim(layer, own, random)
    front, back = layers
    if random.random() < 0.35:  # a shadow, or a ground of the object's own colour
        hidden = np.clip(_between(random, 1, 8) * _field(random, random.integers(2, 5)), 0, 1)
        tone = np.full_like(back, random.uniform(0, 60)) if random.random() < 0.6 else back[::-1]
        shares = (random.uniform(0.6, 1) * hidden for _ in layers)
        front, back = (_over(tone, *each) for each in zip(layers, shares, strict=True))
    if (kind := random.random()) < mix.furry:
        alpha = _blurred(_furry(inside, random), 0.5)
    elif kind < mix.furry + mix.blurred:
        alpha = _blurred(inside, _between(random, 2, 10))
        if random.random() < 0.3:  # moving
            alpha = cv2.blur(
                inside, (2 * random.permutation([1, random.integers(3, 16)]) + 1).tolist()
            )
    else:
        alpha = _blurred(inside, _between(random, 0.4, 2))
    inside = np.float32(alpha > 0.5)
    if kind > mix.furry + mix.blurred and random.random() < mix.astray:
        alpha = _astray(alpha, inside, random)
    rgb = _over(front, back, alpha)
    if random.random() < 0.25:  # cameras sharpen
        rgb = cv2.addWeighted(rgb, 1.7, _blurred(rgb, random.uniform(0.8, 2)), -0.7, 0)
    rgb = degraded(as_bytes(np.clip(rgb / 255, 0, 1)), random)
    if random.random() < 0.4:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(65, 96))]
        rgb = cv2.imdecode(cv2.imencode(".jpg", rgb, quality)[1], cv2.IMREAD_COLOR)
    return rgb, inside, alpha


def _over(front: Array, back: Array, alpha: Array) -> Array:
    return cv2.blendLinear(np.ascontiguousarray(front), back, alpha, 1 - alpha)


def _astray(alpha: Array, inside: Array, random: np.random.Generator) -> Array:
    """An edge that shows beside the outline: a glossy rim mirrors the ground, a shadow joins on."""
    within, without = (_depth(each) for each in (inside, 1 - inside))
    stray = _between(random, 0.6, 6) * (_field(random, random.integers(2, 5)) + random.normal())
    if random.random() < 0.5:  # only in stretches
        stray = np.sign(stray) * np.maximum(abs(stray) - np.float32(0.6 * abs(stray).mean()), 0)
    ahead = within - without - (inside - 0.5) - stray
    shown = 0.5 + ahead / (1 + random.uniform(0, 1.5) * abs(stray))
    shown = _blurred(shown.clip(0, 1), _between(random, 0.4, 3))
    return alpha + np.float32(min(random.uniform(0.7, 1.5), 1)) * (shown - alpha)


def _depth(own: Array) -> Array:
    return cv2.distanceTransform(own.astype(np.uint8), cv2.DIST_L2, 5).clip(0, SIDE)


def _with_rim(layer: Array, own: Array, random: np.random.Generator) -> Array:
    """Shading, a highlight or a trim that runs along the outline, on one side of it."""
    depth, width = _depth(own), _between(random, 2, 16)
    depth += np.float32(0.3 * width) * _field(random, 3)
    start = random.choice([-SIDE, _between(random, 2, 14)])
    rim = np.minimum(depth - start, max(start, 0) + width - depth) / _between(random, 1, width)
    strength = np.clip(0.6 + 0.5 * _field(random, 3), 0, 1)
    tone = np.full_like(layer, random.uniform(-30, 285))
    return _over(tone, layer, np.float32(rim.clip(0, 1) * strength))


def _furry(inside: Array, random: np.random.Generator) -> Array:
    """Strands that grow out of the shape."""
    soft = _blurred(inside, 3)
    ys, xs = np.nonzero(abs(soft[1:-1, 1:-1] - 0.65) < 0.1)
    if not ys.size:
        return inside
    picks = random.integers(ys.size, size=int(ys.size * _between(random, 0.02, 0.3)) % 500 + 1)
    ys, xs = ys[picks] + 1, xs[picks] + 1
    outward = np.arctan2(soft[ys - 1, xs] - soft[ys + 1, xs], soft[ys, xs - 1] - soft[ys, xs + 1])
    bends = random.normal(random.normal(0, 0.25), _between(random, 0.08, 0.4), (ys.size, 5))
    angles = outward[:, None] + random.normal(0, 0.5) + bends.cumsum(axis=1)
    paces = _between(random, 1, 8) * random.uniform(0.3, 1.5, (ys.size, 1)) * [0, 1, 1, 1, 1]
    paths = xs[:, None] + 1j * ys[:, None] + (paces * np.exp(1j * angles)).cumsum(axis=1)
    points = np.rint(16 * np.dstack([paths.real, paths.imag])).astype(np.int32)
    clear = 1 - soft.clip(0.4, 0.6) * 5 + 2
    for strands in np.array_split(points, min(3, len(points))):
        layer = np.zeros((SIDE, SIDE), np.uint8)
        cv2.polylines(layer, strands, False, 255, int(random.choice([1, 1, 2])), cv2.LINE_AA, 4)
        clear *= 1 - layer * np.float32(random.uniform(0.3, 1) / 255)
    return (1 - clear).clip(0, 1)
