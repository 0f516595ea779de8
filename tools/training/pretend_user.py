"""A pretend user, who prompts for an object and then corrects the network's answers."""

import cv2
import numpy as np

from edgeseg.native.arrays import Array
from edgeseg.selection.cues import cues, histograms
from edgeseg.selection.frames import Frame, Sketch
from edgeseg.selection.prompts import Prompts
from edgeseg.selection.view import PIXELS, View
from edgeseg.source.header import Picture
from edgeseg.source.pixels import BytePixels
from tools.training.object_samples import Target

_STARTS = {"tap": 0.6, "box": 0.25, "guess": 0.15}
_GOES_ON = {"tap": 0.76, "box": 0.5, "guess": 0.35}  # the odds of one more tap
_GOOD_ENOUGH = 0.96
_MOST_LOOKS = 3  # for one prompt


class Attempt:
    """One object, from the first prompt until the user is content. Its frames are `select`'s."""

    def __init__(self, target: Target, random: np.random.Generator) -> None:
        self.picture, self.random = Picture(BytePixels(target.rgb)), random
        self.truth = Sketch(target.mask, Frame.whole(target.mask.shape))
        self.start = random.choice(list(_STARTS), p=list(_STARTS.values()))
        self.prompts, self.estimate, self.view, self.looks = Prompts(), None, None, 0
        if self.start == "box":
            self.prompts = Prompts(box=self._box())
        elif self.start == "guess":
            self.prompts = Prompts(guess=self._guess())
        for _ in range((self.start == "tap") * (1 if target.is_whole else 2)):
            self._tap(scattered=bool(self.prompts.inside.size))
        self._look()
        if self.start == "guess" and random.random() < 0.6:
            self.prompts = self.prompts._replace(colours=self._remembered())

    def question(self) -> Array:
        """The cues. At times the last answer is left out, as when all taps come at once."""
        forgets = not self.looks and self.random.random() < 0.25
        return cues(self.view, self.prompts, None if forgets else self.estimate)

    def hear(self, chances: Array) -> bool:
        """Take the network's answer for each basin, and say whether there is more to ask."""
        self.estimate, self.looks = (
            Sketch(chances[self.view.basins], self.view.frame),
            self.looks + 1,
        )
        if self.looks < _MOST_LOOKS and self._look():
            return True
        shown, areas = chances > 0.5, self.view.areas
        best = self.shares > 0.5
        is_good = areas[shown & best].sum() >= _GOOD_ENOUGH * areas[shown | best].sum()
        if is_good or self.random.random() > _GOES_ON[self.start]:
            return False
        self.looks = 0
        self._tap()
        self._look()
        return True

    def _look(self) -> bool:
        frame = self.prompts.frame(self.truth.frame, self.view and self.view.frame, self.estimate)
        if self.view and frame == self.view.frame:
            return False
        fewest = -0.5 if self.view or self.start != "tap" else -0.9  # the first look is a glance
        self.view = View.of(
            self.picture, frame, int(PIXELS * np.exp(self.random.uniform(fewest, fewest + 0.75)))
        )
        self.shares = self.view.means(self.truth.seen_in(frame, self.view.basins.shape))
        return True

    def _tap(self, scattered: bool = False) -> None:
        """Deep in the largest error, or at times anywhere in it, or a stroke along it."""
        random, whole = self.random, self.truth.frame
        known = [self.truth.extent(), self.estimate and self.estimate.extent()]
        frame = Frame.round([each for each in known if each])
        step = max(1, max(frame.shape) / 128)
        shape = tuple(max(1, round(side / step)) for side in frame.shape)
        truth = self.truth.seen_in(frame, shape) > 0.5
        shown = self.estimate.seen_in(frame, shape) > 0.5 if self.estimate else truth & False
        errors = (np.pad(each, 1).view(np.uint8) for each in (truth & ~shown, shown & ~truth))
        depths = np.stack([cv2.distanceTransform(e, cv2.DIST_L2, 3)[1:-1, 1:-1] for e in errors])
        least = 0.2 if scattered or random.random() < 0.25 else 0.85
        spots = np.argwhere(depths >= max(least * depths.max(), 0.5))
        if not spots.size:
            return
        kind, *spot = spots[random.integers(len(spots))]
        places = np.array([spot])
        if random.random() < 0.05:
            line = np.rint(spot + np.arange(-12, 13)[:, None] * random.normal(0, 1.5, 2))
            line = line.astype(int).clip(0, np.subtract(shape, 1))
            places = line[depths[kind, line[:, 0], line[:, 1]] >= min(2, depths[kind, *spot])]
        points = ((places + 0.5) * frame.shape / shape)[:, ::-1].astype(int) + frame[:2]
        name = ("inside", "outside")[kind]
        points = np.vstack([getattr(self.prompts, name), points.clip(0, np.subtract(whole[2:], 1))])
        self.prompts = self.prompts._replace(**{name: points})

    def _box(self) -> Frame:
        """Tight, or as loose as people draw one."""
        tight, whole = self.truth.extent(), self.truth.frame
        looseness = self.random.choice([0, 0, 0.02, 0.07]) * np.tile(tight.shape[::-1], 2)
        moves = looseness * self.random.normal(0.8, 0.8, 4).clip(-1, 3) * [-1, -1, 1, 1]
        return Frame(*np.rint(tight + moves).astype(int).clip(0, whole[2:] * 2).tolist())

    def _guess(self) -> Sketch:
        """The truth bent and moved, as a rough mask is, or the last frame's."""
        random, whole, side = self.random, self.truth.frame, self.truth.extent().area ** 0.5
        mask = np.float32(self.truth.values[::2, ::2])
        error, knots = side / 2 * random.uniform(0.01, 0.08), int(2 + 1500 / side * random.random())
        field = random.normal(random.normal(0, error / 2, 2), error, (knots, knots, 2))
        moves = cv2.resize(np.float32(field), mask.shape[::-1], interpolation=cv2.INTER_CUBIC)
        moves += np.indices(mask.shape, np.float32)[::-1].transpose(1, 2, 0)
        mask = cv2.remap(mask, moves, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        mask = cv2.blur(mask, (2 * int(error * random.random()) + 1,) * 2)
        rough = np.float32(mask > random.uniform(0.25, 0.75))
        return Sketch(rough if rough.any() else np.float32(self.truth.values), whole)

    def _remembered(self) -> Array:
        """The colours of most of the object, with some of them moved to the next bin."""
        random, view = self.random, self.view
        groups, count = view.tree.cut(40)
        shares = np.where((random.random(count + 1) < 0.12)[groups], random.random(), self.shares)
        colours = histograms(view, shares)
        for step in (256, 16, 1):
            moved = np.roll(colours, step * random.choice([-1, 1]), axis=1)
            colours += np.float32(random.uniform(0, 0.5)) * (moved - colours)
        return colours
