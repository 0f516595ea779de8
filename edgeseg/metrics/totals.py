"""Scores over a data set. Each metric keeps an image's sums, so that images can be added up."""

from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

from edgeseg.errors import OptionError


class Mean(NamedTuple):
    """Any score of one image, as `Mean(score)`, in a form that `pool` averages."""

    total: float
    images: int = 1

    @property
    def mean(self) -> float:
        """The mean over the images."""
        return self.total / self.images


def pool[Sums: tuple[Any, ...]](scores: Iterable[Sums]) -> Sums:
    """Add up the scores of several images, all of one type, into the scores of the data set."""
    images = list(scores)
    if not images:
        raise OptionError("there are no scores to pool: pass those of at least one image.")
    kind: Any = type(images[0])
    return kind(*map(sum, zip(*images, strict=True)))


class Optimum(NamedTuple):
    """One measure at its best: with one setting for the data set (ODS), or one an image (OIS)."""

    ods: float
    ois: float
    setting: int  # the index of the setting that gives `ods`


def optimum(scores: Sequence[Sequence[tuple[Any, ...]]], measure: str) -> Optimum:
    """ODS and OIS from `scores[image][setting]`, of any one type that `pool` adds up.

    `measure` names one of their properties: "covering", "pri", "vi", "f" or "mean".
    """
    counts = sorted({len(image) for image in scores})
    if len(counts) != 1 or counts == [0]:
        raise OptionError(
            f"the images have {counts} settings: score each image at the same one or more."
        )
    best, value = min if measure == "vi" else max, attrgetter(measure)
    by_setting = [value(pool(setting)) for setting in zip(*scores, strict=True)]
    ods = best(by_setting)
    ois = value(pool(best(image, key=value) for image in scores))
    return Optimum(ods, ois, by_setting.index(ods))
