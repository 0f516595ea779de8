"""The stages behind `edgeseg.refine` and `edgeseg.matte`: someone else's mask, at full size."""

import math
from dataclasses import dataclass

import numpy as np

from edgeseg.cost import Cost, in_turn
from edgeseg.native.arrays import label_dtype
from edgeseg.pipeline import Job, Refine
from edgeseg.planning.recipe import Recipe
from edgeseg.refinement.canvas import Canvas
from edgeseg.refinement.descent import ALPHA, EDGE, OUTLINE_SIDES, Descent
from edgeseg.refinement.nearest import resized
from edgeseg.refinement.placing import Placing
from edgeseg.source.orientation import CHECK_BYTES, check_upright
from edgeseg.source.pixels import strip_pixels, strips
from edgeseg.source.rough import STRIP_BYTES, RoughMask


@dataclass(frozen=True, eq=False)
class _Enlarging(Refine):
    """Leaves its result as the job's labels."""

    rough: RoughMask
    holds_data = True


class CheckUpright(_Enlarging):
    """Refuses a mask that was made before the photo's EXIF turn."""

    name = "check"

    def cost(self, recipe: Recipe) -> Cost:
        return Cost(CHECK_BYTES + recipe.header.reading_bytes, 0)

    def work(self, recipe: Recipe, job: Job) -> None:
        check_upright(self.rough, job.picture.pixels, job.prepared.source.turn)


@dataclass(frozen=True, eq=False)
class Sharpen(_Enlarging):
    """With the edge networks: to the mask's own values, or with `as_alpha`, to a matte."""

    as_alpha: bool = False

    def cost(self, recipe: Recipe) -> Cost:
        pixels, values = math.prod(recipe.header.shape), self.rough.values
        descent = self._descent(recipe, recipe.threads)
        result = Cost(0, 0, pixels * (1 if self.as_alpha else values.itemsize) + 3 * values.nbytes)
        placing = Placing(self.rough).cost()
        return in_turn(
            placing, descent.cost(recipe.header, OUTLINE_SIDES * pixels**0.5, values.size), result
        )

    def work(self, recipe: Recipe, job: Job) -> None:
        picture, placing = job.picture._replace(mask=None), Placing(self.rough, self.as_alpha)
        placed, outvoted = placing.placed()
        values = self.rough.values
        job.labels = result = np.empty(self.rough.picture, "u1" if self.as_alpha else values.dtype)
        canvas = Canvas.of_alpha(result) if self.as_alpha else Canvas.of_labels(result, values)
        self._descent(recipe, recipe.workers).paint(picture, placed, canvas)
        placing.restore(placed, outvoted, canvas, result)

    def _descent(self, recipe: Recipe, threads: int) -> Descent:
        readers, first = ALPHA if self.as_alpha else EDGE, Placing(self.rough).first
        return Descent(readers, first, recipe.decoding.shrink, threads, recipe.lean)


class Enlarge(_Enlarging):
    """With one of the refiners that need no weights. They take only each pixel's best label."""

    def cost(self, recipe: Recipe) -> Cost:
        rough, shape = self.rough, recipe.header.shape
        coarse = min(rough.shape[0], shape[0]), min(rough.shape[1], shape[1])
        memory, seconds, _ = recipe.refiner(recipe.threads).cost(recipe.header, coarse)
        working, own = label_dtype(rough.values.size)().itemsize, rough.values.itemsize
        kept = (working + own * (own != working)) * math.prod(shape) + 8 * math.prod(rough.shape)
        strip = max(24 * strip_pixels(shape), STRIP_BYTES * strip_pixels(rough.shape))
        return Cost(memory + strip, seconds, kept + 2 * rough.values.nbytes)

    def work(self, recipe: Recipe, job: Job) -> None:
        rough, picture, values = self.rough, job.picture._replace(mask=None), self.rough.values
        numbers = np.empty(rough.shape, np.int32)
        for rows in strips(rough.shape):
            numbers[rows] = rough.read(rows)[0] + 1
        left, top, right, bottom = (int(side + 0.5) for side in rough.window)
        numbers = numbers[min(top, len(numbers) - 1) :, min(left, numbers.shape[1] - 1) :]
        numbers = numbers[: max(bottom - top, 1), : max(right - left, 1)]
        if (shape := tuple(map(min, numbers.shape, rough.picture, strict=True))) != numbers.shape:
            numbers = resized(numbers, (shape[0], shape[1]))
        labels = np.empty(rough.picture, label_dtype(values.size))
        recipe.refiner(recipe.workers).fill(picture, np.ascontiguousarray(numbers), labels)
        same_size = values.itemsize == labels.itemsize
        job.labels = labels.view(values.dtype) if same_size else np.empty_like(labels, values.dtype)
        values = np.concatenate([values[:1], values])
        for rows in strips(rough.picture):
            job.labels[rows] = values.take(labels[rows])
