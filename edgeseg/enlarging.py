"""The stage behind `edgeseg.refine`: someone else's label map, of any values, at full size."""

import math
from dataclasses import dataclass

import numpy as np

from edgeseg.caching import cached_property
from edgeseg.cost import Cost
from edgeseg.native.arrays import Array, label_dtype
from edgeseg.pipeline import Job, Refine
from edgeseg.planning.recipe import Recipe
from edgeseg.source.pixels import strip_pixels, strips
from edgeseg.structures.components import numbered_values

_LARGEST_PLAIN = np.iinfo(np.uint16).max - 1


@dataclass(frozen=True, eq=False)
class Enlarge(Refine):
    """Leaves `coarse` at the picture's size as the job's labels, with its dtype and values."""

    coarse: Array
    holds_data = True

    def cost(self, recipe: Recipe) -> Cost:
        coarse, shape = self.coarse, recipe.header.shape
        memory, seconds, _ = recipe.refiner(recipe.threads).cost(recipe.header, coarse.shape)
        working = label_dtype(_LARGEST_PLAIN if self._is_plain else coarse.size)().itemsize
        result = coarse.itemsize * (coarse.itemsize != working or not self._is_plain)
        numbering = coarse.size * (4 if self._is_plain else 16 + 2 * coarse.itemsize)
        kept = (working + result) * math.prod(shape) + numbering
        return Cost(memory + 24 * strip_pixels(shape), seconds, kept)

    def work(self, recipe: Recipe, job: Job) -> None:
        coarse, picture = self.coarse, job.picture._replace(mask=None)
        if self._is_plain:  # which only needs shifting past 0, far quicker than a table
            numbers, values = coarse.astype(np.int32, order="C"), None
        else:
            numbers, values = numbered_values(coarse, "the coarse label map")
        numbers += 1
        labels = np.empty(picture.pixels.shape, label_dtype(int(numbers.max())))
        recipe.refiner(recipe.workers).fill(picture, numbers, labels)
        same_size = coarse.itemsize == labels.itemsize
        job.labels = labels.view(coarse.dtype) if same_size else np.empty_like(labels, coarse.dtype)
        for rows in strips(picture.pixels.shape):
            job.labels[rows] = labels[rows] - 1 if values is None else values.take(labels[rows] - 1)

    @cached_property
    def _is_plain(self) -> bool:
        coarse = self.coarse
        return (
            coarse.dtype.kind in "biu"
            and 0 <= int(coarse.min()) <= int(coarse.max()) <= _LARGEST_PLAIN
        )
