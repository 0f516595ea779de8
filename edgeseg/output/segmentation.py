"""The result of `edgeseg.run`."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from edgeseg.errors import EdgesegError, ImageError, OptionError, checked_whole
from edgeseg.native.arrays import Array
from edgeseg.output.cuts import Cut, DrawHeights
from edgeseg.output.defaults import PREVIEW_SIDE, TOLERANCE, YELLOW
from edgeseg.pipeline import SEGMENTING, Job, Refine
from edgeseg.planning.options import Options
from edgeseg.planning.plan import Plan
from edgeseg.saving import replacing, spare
from edgeseg.source import ImageLike, path_of, source_of
from edgeseg.source.header import Source
from edgeseg.source.pixels import Pixels
lazy from edgeseg.output import exports, files, outlines, pictures
lazy from edgeseg.output.borders import touching_pairs
lazy from edgeseg.output.regions import mark_labels, measure_regions
lazy from edgeseg.output.stages import stages_picture
lazy from edgeseg.output.tracing import perimeters, trace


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
        return np.array(self.labels, dtype, copy=copy)

    def __repr__(self) -> str:
        height, width = self.labels.shape
        return f"<Segmentation: {self.n_segments} segments, {width}×{height}, {self.plan.method}>"

    def _repr_png_(self) -> bytes:
        try:
            preview = self.overlay(max_side=PREVIEW_SIDE)
        except EdgesegError:  # there is no picture, or its file has gone
            labels = pictures.reduced(self.labels, PREVIEW_SIDE)
            preview = pictures.painted(labels, pictures.distinct_palette(labels))
        return pictures.preview_bytes(preview)

    def regions(
        self, image: ImageLike | None = None, *, channels: str | None = None, colour: bool = True
    ) -> dict[str, Array]:
        """Columns for `pandas.DataFrame`, with a row for each segment in the order of its label.

        They are `label`, `area`, `top`, `left`, `bottom`, `right` (the last two one past the
        end), `centroid_y`, `centroid_x`, the mean `red`, `green` and `blue` in 0..255, the
        `perimeter` of its `polygons`, and its `roundness`, which is 1 for a disc. The
        colours are left out if there is no picture, or with `colour=False`, which is quicker.
        """
        coloured = colour and (image is not None or self._work is not None)
        columns = measure_regions(self.labels, self._pixels(image, channels) if coloured else None)
        columns["perimeter"] = perimeters(trace(self.labels, TOLERANCE))
        columns["roundness"] = np.minimum(
            4 * np.pi * columns["area"] / columns["perimeter"] ** 2, 1
        )
        return columns

    def polygons(self, tolerance: float = TOLERANCE) -> outlines.Polygons:
        """For each label, its polygons. Each is a list of (n, 2) rings: its shell, then its holes.

        Points are (x, y) at pixel corners, and no border moves by more than `tolerance` pixels.
        Neighbours share each border, so there are no gaps and no overlaps. A segment has several
        polygons only where its parts touch at a corner.
        """
        return outlines.polygons_of(self.labels, tolerance)

    def mask(self, label: int | Iterable[int]) -> Array:
        """(H, W) bool: the pixels of one segment, or of several."""
        wanted = (
            list(label) if isinstance(label, Iterable) and not isinstance(label, str) else [label]
        )
        found, unseen = np.zeros(self.labels.shape, bool), wanted
        if all(
            isinstance(each, Integral) and 0 <= each <= np.iinfo(self.labels.dtype).max
            for each in wanted
        ):
            unseen = mark_labels(self.labels, wanted, found)
        for each in unseen:
            raise OptionError(f"no segment has the label {each!r}: regions() lists the labels.")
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
        colour: pictures.Colour = YELLOW,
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

    def stages(self, *, max_side: int = PREVIEW_SIDE) -> Image.Image:
        """The coarse map, the uncertain bands and the result, each at most `max_side` long."""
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
            self._write(path, exports.json_bytes(dataset))
        return dataset

    def to_geojson(
        self,
        path: str | os.PathLike[str] | None = None,
        image: ImageLike | None = None,
        *,
        channels: str | None = None,
        tolerance: float = TOLERANCE,
    ) -> dict[str, Any]:
        """A feature for each segment, in pixels, with its `regions`. A path gets it too."""
        polygons, regions = self.polygons(tolerance), self.regions(image, channels=channels)
        source = self._source_path(image)
        collection = outlines.geojson(polygons, regions, source.name if source else "")
        if path is not None:
            self._write(path, exports.json_bytes(collection), image)
        return collection

    def to_svg(
        self,
        path: str | os.PathLike[str],
        image: ImageLike | None = None,
        *,
        channels: str | None = None,
        tolerance: float = TOLERANCE,
    ) -> None:
        """Write each segment as a path in its mean colour, or without a picture, in any."""
        polygons, source = self.polygons(tolerance), self._source_path(image)
        if image is None and self._work is None:
            palette = pictures.distinct_palette(self.labels)
        else:
            palette = pictures.mean_palette(self.labels, self._pixels(image, channels))
        text = outlines.svg(polygons, palette, self.labels.shape, source.name if source else "")
        self._write(path, text, image)

    def to_labelme(
        self, path: str | os.PathLike[str], *, file_name: str = "", tolerance: float = TOLERANCE
    ) -> None:
        """Write a file that LabelMe opens. `file_name` leads from its folder to the picture.

        Left out, it leads to the file that was segmented, or else is this one's name as a .jpg.
        """
        source, own = self._source_path(), Path(path).absolute()
        found = os.path.relpath(source, own.parent) if source else f"{own.stem}.jpg"
        shapes = outlines.labelme(
            self.polygons(tolerance), self.labels.shape, os.fspath(file_name) or found
        )
        self._write(path, exports.json_bytes(shapes))

    def to_yolo(self, path: str | os.PathLike[str], *, tolerance: float = TOLERANCE) -> None:
        """Write YOLO's segmentation labels: a line of class 0 for each segment, in label order."""
        self._write(path, outlines.yolo(self.polygons(tolerance), self.labels.shape))

    def cut(self, n_segments: int | None = None, *, threshold: float | None = None) -> Segmentation:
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

    def _source_path(self, image: ImageLike | None = None) -> Path | None:
        return path_of(image) or (self._work.prepared.source.path if self._work else None)

    def _write(
        self, path: str | os.PathLike[str], data: bytes, image: ImageLike | None = None
    ) -> None:
        self._spare_input(path, image)
        with replacing(path) as file:
            file.write(data)

    def _spare_input(self, path: str | os.PathLike[str], image: ImageLike | None = None) -> None:
        spare(path, path_of(image), self._source_path())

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
