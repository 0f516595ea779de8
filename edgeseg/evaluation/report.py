"""The result of `edgeseg.evaluate`, as a table or as plain data."""

import dataclasses
import statistics
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from edgeseg.evaluation.scoring import MEASURES
from edgeseg.planning.units import format_bytes, format_seconds

Setting = float | Mapping[str, Any]  # a threshold of the merge tree, or keywords of `run`

_ROW = "{:<25}{:>7}{:>8}{:>8}  {}"


@dataclass(frozen=True)
class Score:
    """One measure over the data set: as run, and at its best if there was a sweep."""

    value: float
    ods: float | None = None
    ois: float | None = None
    ods_setting: Setting | None = None


@dataclass(frozen=True)
class ImageReport:
    """One image, as run."""

    name: str
    scores: dict[str, float]
    n_segments: int
    scale: float
    seconds: float
    timings: dict[str, float]
    memory_bytes: int  # measured: the peak that the call added to the process
    planned_bytes: int


@dataclass(frozen=True)
class Evaluation:
    """A method's scores on a data set. It prints as a table."""

    layout: str
    method: str  # with its settings
    profile: str
    scores: dict[str, Score]
    images: tuple[ImageReport, ...]

    @property
    def seconds(self) -> float:
        """The median time of a call on this machine."""
        return statistics.median(image.seconds for image in self.images)

    @property
    def memory_bytes(self) -> int:
        """The most that any call added to the process."""
        return max(image.memory_bytes for image in self.images)

    def to_dict(self) -> dict[str, Any]:
        """Everything, ready for JSON."""
        return vars(self) | {
            "scores": {
                measure: vars(score) | {"ods_setting": _plain(score.ods_setting)}
                for measure, score in self.scores.items()
            },
            "seconds": self.seconds,
            "memory_bytes": self.memory_bytes,
            "images": [dataclasses.asdict(image) for image in self.images],
        }

    def __str__(self) -> str:
        swept = any(score.ods is not None for score in self.scores.values())
        segments = statistics.median(image.n_segments for image in self.images)
        planned = max(image.planned_bytes for image in self.images)
        lines = [
            f"data set  {self.layout}, {len(self.images)} image{'s' * (len(self.images) > 1)}",
            f"method    {self.method}",
            f"profile   {self.profile}",
            f"segments  {segments:g} (median)",
            f"time      {format_seconds(self.seconds)} an image (median, on this machine)",
            f"memory    {format_bytes(self.memory_bytes)} at most, {format_bytes(planned)} planned",
            "",
            _ROW.format("", "as run", *(("ODS", "OIS", "ODS at") if swept else ("", "", ""))),
        ]
        for measure, score in self.scores.items():
            figures = ("" if n is None else f"{n:.3f}" for n in (score.value, score.ods, score.ois))
            setting = "" if score.ods is None else _plain(score.ods_setting)
            lines.append(_ROW.format(MEASURES[measure][-1], *figures, setting))
        return "\n".join(line.rstrip() for line in lines)

    __repr__ = __str__


def _plain(setting: Setting | None) -> float | str | None:
    if isinstance(setting, Mapping):
        return ", ".join(f"{name}={value!r}" for name, value in setting.items())
    return setting
