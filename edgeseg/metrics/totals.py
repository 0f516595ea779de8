"""Scores over a data set. Each metric keeps an image's sums, so that images can be added up."""

from collections.abc import Iterable
from typing import Any, NamedTuple, TypeVar

from edgeseg.errors import OptionError

Sums = TypeVar("Sums", bound=tuple[Any, ...])


class Mean(NamedTuple):
    """Any score of one image, as `Mean(score)`, in a form that `pool` averages."""

    total: float
    images: int = 1

    @property
    def mean(self) -> float:
        """The mean over the images."""
        return self.total / self.images


def pool(scores: Iterable[Sums]) -> Sums:
    """Add up the scores of several images, all of one type, into the scores of the data set."""
    images = list(scores)
    if not images:
        raise OptionError("there are no scores to pool: pass those of at least one image.")
    kind: Any = type(images[0])
    return kind(*map(sum, zip(*images, strict=True)))
