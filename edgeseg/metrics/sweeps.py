"""The best of a range of settings: one for the whole data set (ODS), or one an image (OIS)."""

from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

from edgeseg.errors import OptionError
from edgeseg.metrics.totals import Sums, pool


class Optimum(NamedTuple):
    """One measure at its best."""

    ods: float
    ois: float
    setting: int  # the index of the setting that gives `ods`


def optimum(scores: Sequence[Sequence[Sums]], measure: str) -> Optimum:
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
