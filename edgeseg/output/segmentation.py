"""The result of `edgeseg.run`."""

import os
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any

import numpy as np
from PIL import Image

from edgeseg.errors import EdgesegError, ImageError, OptionError, checked_whole
from edgeseg.native.arrays import Array
from edgeseg.output import exports, files, pictures
from edgeseg.output.borders import touching_pairs
from edgeseg.output.cuts import Cut, DrawHeights
from edgeseg.output.regions import measure_regions
from edgeseg.pipeline import SEGMENTING, Job, Refine
from edgeseg.planning.options import Options
from edgeseg.planning.plan import Plan
from edgeseg.saving import identity
from edgeseg.source import ImageLike, path_of, source_of
from edgeseg.source.header import Source
from edgeseg.source.pixels import Pixels


@dataclass(frozen=True, eq=False)
class Segmentation:
    """Labels for every pixel, with the plan that made them. `np.asarray` gives the labels.

    A result refers to its input rather than copying it. Methods that need the picture read the
    array again, or decode the file again if another has been decoded since. A result from `load`
    or a `Stream` has no picture: those methods then take it as `image`, with its `channels`.
    """

    labels: Array  # (H, W) uint16, or uint32 past 65,535 segments; 0 is outside the mask
    n_segments: int
    plan: Plan
    timings: dict[str, float]  # seconds for each stage
    _work: Cut | None = field(default=None, repr=False)
    _channels: str = field(default="RGB", repr=False)  # of a frame that is passed as `image`

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is None:  # which numpy 1 doesn't take
            return np.asarray(self.labels, dtype)
        return np.array(self.labels, dtype, copy=copy)

    def __repr__(self) -> str:
        height, width = self.labels.shape
        return f"<Segmentation: {self.n_segments} segments, {width}×{height}, {self.plan.method}>"

    def _repr_png_(self) -> bytes:
        try:
            preview = self.overlay(max_side=pictures.PREVIEW_SIDE)
        except EdgesegError:  # there is no picture, or its file has gone
            labels = pictures.reduced(self.labels, pictures.PREVIEW_SIDE)
            preview = pictures.painted(labels, pictures.distinct_palette(labels))
        return pictures.preview_bytes(preview)

    def regions(
        self, image: ImageLike | None = None, *, channels: str | None = None, colour: bool = True
    ) -> dict[str, Array]:
        """Columns for `pandas.DataFrame`, with a row for each segment in the order of its label.

        They are `label`, `area`, `top`, `left`, `bottom`, `right` (the last two one past the
        end), `centroid_y`, `centroid_x`, and the mean `red`, `green` and `blue` in 0..255. The
        colours are left out if there is no picture, or with `colour=False`, which is quicker.
        """
        coloured = colour and (image is not None or self._work is not None)
        return measure_regions(self.labels, self._pixels(image, channels) if coloured else None)

    def mask(self, label: int) -> Array:
        """(H, W) bool: the pixels of one segment."""
        found = self.labels == int(label) if isinstance(label, Integral) else None
        if found is None or not found.any():
            raise OptionError(f"no segment has the label {label!r}: regions() lists the labels.")
        return found

    def segment_at(self, y: float, x: float) -> int:
        """The label at row `y` and column `x`, each rounded to the nearest pixel."""
        height, width = self.labels.shape
        if not (-0.5 <= y < height - 0.5 and -0.5 <= x < width - 0.5):
            raise OptionError(
                f"y={y}, x={x} lies outside the {height} rows and {width} columns: y comes first."
            )
        return int(self.labels[int(y + 0.5), int(x + 0.5)])

    def neighbours(self, label: int | None = None) -> Array:
        """The labels that share a pixel side with one segment; without one, all (n, 2) pairs."""
        pairs = touching_pairs(self.labels)
        if label is None:
            return pairs
        others = pairs[:, ::-1][pairs == label]
        if not others.size:
            self.mask(label)  # tells a segment that is alone from one that doesn't exist
        return others

    def overlay(
        self,
        image: ImageLike | None = None,
        *,
        channels: str | None = None,
        colour: pictures.Colour = pictures.YELLOW,
        thickness: int | None = None,
        max_side: int | None = None,
    ) -> Image.Image:
        """The picture with the boundaries drawn on it, no larger than `max_side` if given."""
        labels = pictures.reduced(self.labels, max_side)
        return pictures.overlay(labels, self._pixels(image, channels), colour, thickness)

    def mean_colour(
        self,
        image: ImageLike | None = None,
        *,
        channels: str | None = None,
        max_side: int | None = None,
    ) -> Image.Image:
        """A picture of each segment in its mean colour, black outside the mask."""
        palette = pictures.mean_palette(self.labels, self._pixels(image, channels))
        return pictures.painted(pictures.reduced(self.labels, max_side), palette)

    def stages(self, *, max_side: int = pictures.PREVIEW_SIDE) -> Image.Image:
        """The coarse map, the uncertain bands and the result, each at most `max_side` long."""
        from edgeseg.output.stages import stages_picture  # its fonts take long to import

        return stages_picture(self.labels, self._coarse_work("stages"), max_side)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the labels and the plan for `edgeseg.load`, as a 16-bit .png or an .npz."""
        self._spare_input(path)
        files.write(path, self.labels, files.Record(self.n_segments, self.plan, self.timings))

    def to_csv(
        self,
        path: str | os.PathLike[str],
        image: ImageLike | None = None,
        *,
        channels: str | None = None,
    ) -> None:
        """Write `regions` as CSV."""
        self._spare_input(path, image)
        exports.write_csv(self.regions(image, channels=channels), path)

    def to_coco(
        self, path: str | os.PathLike[str] | None = None, *, file_name: str = ""
    ) -> dict[str, Any]:
        """A COCO data set with a run-length mask for each segment, also written if given a path."""
        dataset = exports.coco_dataset(self.labels, os.fspath(file_name))
        if path is not None:
            self._spare_input(path)
            exports.write_json(dataset, path)
        return dataset

    def cut(
        self, n_segments: int | None = None, *, threshold: float | None = None
    ) -> "Segmentation":
        """Another cut of the same merge tree, refined again, without redoing the coarse work.

        Give `n_segments`, which the working image's pixel count bounds, or a `threshold` in 0..1
        on the scale of `boundaries`, where 0.5 is the default cut.
        """
        work = self._coarse_work("cut")
        if threshold is None:
            return _result_of(work.again(Refine(), checked_whole(n_segments, "n_segments")))
        if n_segments is None and isinstance(threshold, Real) and 0 <= threshold <= 1:
            return _result_of(work.again(Refine(), None, threshold))
        raise OptionError("cut takes either n_segments or a threshold from 0 to 1.")

    def boundaries(self) -> Array:
        """A soft boundary map: (H, W) float32 in 0..1, the merge tree's height at each boundary.

        A pixel stands for the boundary to its right and below it. Values above 0.5 survive the
        default cut.
        """
        return self._coarse_work("boundaries").again(DrawHeights(), None).labels

    def _coarse_work(self, method: str) -> Cut:
        if self._work is None:
            raise EdgesegError(
                f"{method}() needs the image and its merge tree, which this result doesn't hold: "
                "call it on a result of edgeseg.run."
            )
        return self._work

    def _spare_input(self, path: str | os.PathLike[str], image: ImageLike | None = None) -> None:
        inputs = filter(
            None, (path_of(image), self._work.prepared.source.path if self._work else None)
        )
        if identity(path) in map(identity, inputs):
            raise OptionError(
                f"writing {os.fspath(path)!r} would replace the image that was segmented: choose "
                "another name."
            )

    def _pixels(self, image: ImageLike | None, channels: str | None) -> Pixels:
        if image is None:
            if self._work is None:
                raise ImageError("this result doesn't hold its picture: pass that as image=.")
            return self._work.prepared.picture(
                self.plan.decode_shrink, not self.plan.short_of_memory
            ).pixels
        channels = channels or (self._channels if isinstance(image, np.ndarray) else "RGB")
        source = source_of(image, None, channels, self.labels.shape[1])
        if self.n_segments and source.header.shape == self.labels.shape:
            source.keep_to(self.labels)  # anything may lie under the mask, even NaN
        pixels = source.open().pixels
        if pixels.shape != self.labels.shape:
            raise ImageError(
                f"the image is {pixels.shape} upright, but the labels are {self.labels.shape}: "
                "pass the picture that was segmented."
            )
        return pixels


def segment(source: Source, options: Options) -> Segmentation:
    """Plan, then run every stage."""
    return _result_of(Job.planned(SEGMENTING, source, options).execute())


def _result_of(job: Job) -> Segmentation:
    work = Cut(job.prepared, job.recipe, job.segments)
    return Segmentation(job.labels, job.count, job.plan, job.timings, work)


def load(path: str | os.PathLike[str]) -> Segmentation:
    """Read a file from `Segmentation.save` or `edgeseg segment`. It holds no picture."""
    labels, record = files.read(path)
    return Segmentation(labels, record.n_segments, record.plan, record.timings)
