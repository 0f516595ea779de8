"""What `tune` found: every setting's time, memory and quality, and the one to use."""

import dataclasses
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edgeseg.errors import import_extra, unknown_name
from edgeseg.planning.profile import Profile
from edgeseg.planning.units import format_bytes, format_seconds
from edgeseg.saving import replacing

_PLOT_FORMATS = ("svg", "png", "pdf")
_WORTH_OF_FOUND = 0.25
_SAME_MEMORY = 1.1  # the labels dominate, so settings often differ by crumbs


@dataclass(frozen=True)
class Trial:
    """One method at one working size, over all the images."""

    method: str
    working_pixels: int
    scale: float  # λ, on the median image
    seconds: float  # segmenting, on the slowest image
    seconds_with_decoding: float  # on the slowest image
    memory_bytes: int  # the largest plan, which bounds any content
    measured_bytes: int  # the largest peak that was measured
    quality: float  # Covering, averaged over the images
    found: float  # the share of the reference's segments that it has, however small they are
    meets_time: bool  # whether segmenting meets the target, with the planner's margin

    @property
    def merit(self) -> float:
        """What the pick goes by. Covering is a share of area, so it hardly sees small things."""
        return self.quality + _WORTH_OF_FOUND * self.found

    def beats(self, other: Trial) -> bool:
        """Whether this is quicker and no worse in quality, for about the same memory or less."""
        is_small = self.memory_bytes <= _SAME_MEMORY * other.memory_bytes
        return is_small and self.seconds < other.seconds and self.merit >= other.merit


@dataclass(frozen=True)
class Tuning:
    """The result of `edgeseg.tune`. It prints as a table."""

    trials: tuple[Trial, ...]
    pick: Trial
    profile: Profile  # runs the pick: pass it to `run`, or `save` it
    reference: str  # what quality was measured against
    images: int
    notes: tuple[str, ...]

    @property
    def best(self) -> tuple[Trial, ...]:
        """The best trade-offs: the trials that no other beats."""
        return tuple(t for t in self.trials if not any(other.beats(t) for other in self.trials))

    def to_dict(self) -> dict[str, Any]:
        """The fields, ready for JSON."""
        best = self.best
        trials = [dataclasses.asdict(t) | {"best": t in best} for t in self.trials]
        return dataclasses.asdict(self) | {"trials": trials}

    def plot(self, path: str | os.PathLike[str]) -> None:
        """Draw quality against time and against memory, as SVG, PNG or PDF."""
        file_format = plot_format(path)
        figure = import_extra("matplotlib.figure", "plot", "drawing").Figure(
            (10, 4.2), layout="constrained"
        )
        by_time, by_memory = figure.subplots(1, 2, sharey=True)
        self._draw(by_time, "seconds", 1e-3, self.profile.max_time)
        self._draw(by_memory, "memory_bytes", 1e6, None)
        by_time.set(xlabel="segmenting the slowest image (ms)", ylabel="Covering + found / 4")
        by_memory.set(xlabel="planned memory of the largest call (MB)")
        figure.legend(*by_time.get_legend_handles_labels(), loc="outside right center")
        figure.suptitle(f"Quality against {self.reference}; the numbers are λ")
        with replacing(path) as file:
            figure.savefig(file, format=file_format)

    def _draw(self, axes: Any, cost: str, unit: float, limit: float | None) -> None:
        def points(trials: Any) -> tuple[list[float], list[float]]:
            return [getattr(t, cost) / unit for t in trials], [t.merit for t in trials]

        for method in dict.fromkeys(trial.method for trial in self.trials):
            axes.plot(*points([t for t in self.trials if t.method == method]), ".-", label=method)
        for trial, x, y in zip(self.best, *points(self.best), strict=True):
            axes.annotate(f"{trial.scale:.2g}", (x, y), (5, -9), textcoords="offset points", size=7)
        axes.plot(*points(self.best), "ko", fillstyle="none", label="best trade-offs")
        axes.plot(*points([self.pick]), "k*", markersize=13, label="the pick")
        if limit and limit < 2 * max(getattr(trial, cost) for trial in self.trials):
            axes.axvline(limit / unit, color="grey", linestyle="--", label="target")

    def __str__(self) -> str:
        row = "{:<2}{:<16}{:>8}{:>8}{:>10}{:>13}{:>10}{:>10}{:>9}{:>7}".format
        lines = [
            row(
                "",
                "method",
                "pixels",
                "λ",
                "time",
                "with decode",
                "memory",
                "planned",
                "quality",
                "found",
            )
        ]
        best = self.best
        for trial in self.trials:
            line = row(
                ">" if trial == self.pick else "*" * (trial in best),
                trial.method,
                trial.working_pixels,
                f"{trial.scale:.3g}",
                *map(format_seconds, (trial.seconds, trial.seconds_with_decoding)),
                *map(format_bytes, (trial.measured_bytes, trial.memory_bytes)),
                f"{trial.quality:.3f}",
                f"{trial.found:.0%}",
            )
            lines.append(line + "  too slow" * (not trial.meets_time))
        lines += [
            f"> the pick, * the best trade-offs. Time and memory are the worst of {self.images} "
            f"image{'s' * (self.images > 1)}.",
            f"Quality is Covering against {self.reference}, and found the share of its segments.",
            *(f"note: {note}" for note in self.notes),
        ]
        return "\n".join(lines)

    __repr__ = __str__


def plot_format(path: str | os.PathLike[str]) -> str:
    """The format that a plot's file name asks for."""
    name = Path(path).suffix.lower().lstrip(".")
    if name not in _PLOT_FORMATS:
        raise unknown_name("plot format", name, _PLOT_FORMATS)
    return name
