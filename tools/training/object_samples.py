"""Samples for the object network: an object in a picture, and a pretend user who selects it."""

from typing import NamedTuple

import cv2
import numpy as np

from edgeseg.native.arrays import Array
from tools.training.camera import degraded
from tools.training.drawn import draw_scene
from tools.training.scenes import Photo, scene_of

_DRAWN_SCENES, _DRAWN_SHARE, _PASTED_SHARE, _PART_SHARE = 120, 0.03, 0.33, 0.2
_LONGEST_SIDE = 512
_THUMBNAIL = (96, 96)
_WHOLE, _ANY, _FREE = range(3)  # rows of `_odds`


class Target(NamedTuple):
    """An object in a picture."""

    rgb: Array
    mask: Array  # uint8, 0 and 1
    is_whole: bool  # whether one tap could be taken to mean it


class Objects:
    """The masks of the photos. Most are parts, so whole things are favoured."""

    def __init__(self, photos: list[Photo], random: np.random.Generator) -> None:
        self.photos, self.places, odds = photos, [], []
        for number, photo in enumerate(photos):
            indices = range(len(photo.runs))
            masks = np.stack([photo.mask(index, _THUMBNAIL) for index in indices])
            small = cv2.resize(photo.rgb, _THUMBNAIL, interpolation=cv2.INTER_AREA)
            variety = [cv2.meanStdDev(small, mask=each.view(np.uint8))[1].mean() for each in masks]
            odds.append(_odds(masks, photo.scores, np.array(variety)))
            self.places += [(number, index) for index in indices]
        self.odds = np.concatenate(odds, axis=1).cumsum(axis=1)
        scenes = [scene_of(photo) for photo in photos[::12]]
        self.drawn = [draw_scene(scenes, random) for _ in range(_DRAWN_SCENES)]

    def draw(self, random: np.random.Generator) -> Target:
        while True:
            kind = random.random()
            if kind < _DRAWN_SHARE:
                target = self._drawn(random)
            elif kind < _DRAWN_SHARE + _PASTED_SHARE:
                target = self._pasted(random)
            else:
                target = _moved(self._real(int(random.random() < _PART_SHARE), random), random)
            if 60 < np.count_nonzero(target.mask) < 0.9 * target.mask.size:
                return target._replace(rgb=degraded(target.rgb, random))

    def _real(self, kind: int, random: np.random.Generator) -> Target:
        odds = self.odds[kind]
        number, index = self.places[odds.searchsorted(random.random() * odds[-1])]
        photo = self.photos[number]
        zoom = min(1, _LONGEST_SIDE / max(photo.rgb.shape))
        rgb = cv2.resize(photo.rgb, None, fx=zoom, fy=zoom)
        mask = photo.mask(index, rgb.shape[1::-1]).view(np.uint8)
        if kind == _WHOLE and random.random() < 0.45:  # with what it wears or carries
            near, area = cv2.dilate(mask, np.ones((7, 7), np.uint8)), np.count_nonzero(mask)
            for other in random.permutation(len(photo.runs))[:8]:
                if photo.runs[other][1::2].sum() * zoom**2 < area:
                    part = photo.mask(other, rgb.shape[1::-1])
                    mask = mask | part if near[part].any() else mask
            mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
        return Target(rgb, mask, kind != _ANY)

    def _pasted(self, random: np.random.Generator) -> Target:
        """Whole things on another photo, and smaller: nearly all of the photos are close-ups."""
        ground = self.photos[random.integers(len(self.photos))].rgb
        size = np.rint(_LONGEST_SIDE * np.array([1, random.uniform(0.55, 1)])).astype(int)
        kept = np.rint(np.array(ground.shape[:2]) * random.uniform(0.4, 1)).astype(int)
        top, left = random.integers(np.array(ground.shape[:2]) - kept + 1)
        ground = ground[top : top + kept[0], left : left + kept[1]]
        rgb = cv2.resize(ground, size[:: -1 if random.random() < 0.25 else 1].tolist())
        mask, count = np.zeros(rgb.shape[:2], np.uint8), random.choice([1, 1, 2, 3])
        middle = random.uniform(0.25, 0.75, 2) * rgb.shape[1::-1]
        wanted, side = random.integers(count), np.exp(random.uniform(np.log(55), np.log(380)))
        thing, are_one = None, random.random() < 0.5  # as a rider and a horse are
        for number in range(count):
            if thing is None or random.random() < 0.7:  # or else two of a kind
                thing = self._varied(self._real(_FREE, random), random)
            left, top, width, height = cv2.boundingRect(thing.mask)
            zoom = min(side * random.uniform(0.7, 1.3) / max(width, height, 1), 1.5)
            centre = np.array([left + width / 2, top + height / 2])
            view = cv2.getRotationMatrix2D(centre, random.normal(0, 12), zoom)
            spread = side * (0.25 if are_one else 0.8)
            view[:, 2] += middle - centre + (number != wanted) * random.normal(0, spread, 2)
            source = cv2.GaussianBlur(thing.rgb, (0, 0), max(0.3 / zoom, 0.1))
            alpha = cv2.warpAffine(np.float32(thing.mask), view, rgb.shape[1::-1])
            alpha = cv2.GaussianBlur(alpha, (5, 5), random.uniform(0.4, 1.2))
            front = cv2.warpAffine(source, view, rgb.shape[1::-1])
            cast = np.subtract(cv2.mean(rgb), cv2.mean(thing.rgb)) * random.uniform(0, 0.7)
            rgb = cv2.blendLinear(cv2.add(front, tuple(cast)), rgb, alpha, 1 - alpha)
            mask[alpha > 0.5] = are_one or number == wanted
        return Target(rgb, mask, True)

    def _varied(self, thing: Target, random: np.random.Generator) -> Target:
        """With limbs, which few of the masks have, or with another photo for a pattern."""
        rgb, mask, _ = thing
        if random.random() < 0.25:
            rgb = cv2.resize(self.photos[random.integers(len(self.photos))].rgb, mask.shape[::-1])
        ys, xs = np.nonzero(mask[::4, ::4])
        if ys.size and random.random() < 0.35:
            limbs, side = np.zeros_like(mask), 4 * ys.size**0.5
            for at in random.integers(ys.size, size=random.integers(2, 6)):
                angles = random.uniform(0, 2 * np.pi) + random.normal(0, 0.5, 3)
                paces = side * random.uniform(0.3, 0.7, 3) * [0, 1, 1] * np.exp(1j * angles)
                path = 4 * (xs[at] + 1j * ys[at]) + paces.cumsum()
                joints = np.column_stack([path.real, path.imag]).astype(np.int32)
                cv2.polylines(limbs, [joints], False, 1, 1 + int(side * random.uniform(0.04, 0.2)))
            colour = rgb[4 * ys[at], 4 * xs[at]] * random.uniform(0.4, 1.1) - 0.3 * rgb.mean()
            rgb = cv2.copyTo(cv2.add(rgb // 3, (*colour, 0)), limbs & ~mask, rgb.copy())
            mask = mask | limbs
        return Target(rgb, mask, True)

    def _drawn(self, random: np.random.Generator) -> Target:
        rgb, levels = self.drawn[random.integers(len(self.drawn))]
        labels = levels[1]
        mask = labels == random.choice(np.unique(labels))
        return _moved(Target(rgb, mask.view(np.uint8), True), random)


def _odds(masks: Array, scores: Array, variety: Array) -> Array:
    """How often to take each mask: as a whole thing, as anything, and as a thing to paste."""
    flat = masks.reshape(len(masks), -1).astype(np.float32)
    areas = flat.sum(axis=1) + 1
    sides = masks[:, 0], masks[:, -1], masks[:, :, 0], masks[:, :, -1]
    along = np.mean(sides, axis=2).sum(axis=0)
    is_ground = along > 1
    within = (flat @ flat.T > 0.85 * areas[:, None]) & (areas > areas[:, None]) & ~is_ground
    shares, trust = areas / flat.shape[1], (scores[:, 0] * scores[:, 1]) ** 3
    whole = np.minimum(shares, 0.2) ** 1.2 * np.where(within.any(axis=1), 0.02, 1) * trust
    whole *= np.where(is_ground, 0.04, 1 + np.minimum(within.sum(axis=0), 4) / 3)
    whole *= np.clip(variety / 30, 0.3, 2) / (1 + 2 * along)  # what is cut off is seldom meant
    odds = np.stack([whole, np.minimum(shares, 0.1) ** 0.6 * trust, whole * (along < 0.25)])
    return odds / np.sqrt(odds.sum(axis=1, keepdims=True) + 0.1)  # no photo is to dominate


def _moved(target: Target, random: np.random.Generator) -> Target:
    """Cropped, stretched, turned a little and perhaps mirrored."""
    own = np.array(target.mask.shape[::-1])
    kept = own * (1 - 0.3 * random.random(2) ** 2)
    size = np.rint(kept * np.exp(random.normal(0, 0.1, 2) - random.uniform(0, 0.3))).astype(int)
    angle = random.normal(0, 0.08) * random.integers(2)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = turn * kept / size * [random.choice([-1, 1]), 1]
    centre = own / 2 + (own - kept) * random.uniform(-0.5, 0.5, 2)
    view = np.column_stack([linear, centre - linear @ size / 2])
    flags, border = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_REFLECT
    rgb, mask = (cv2.warpAffine(each, view, size, None, flags, border) for each in target[:2])
    return Target(rgb, mask, target.is_whole)
