"""Runs a method over a data set."""

import gc
import os
import time
from collections.abc import Callable, Iterable, Mapping
from numbers import Real
from pathlib import Path
from typing import Any

lazy from tqdm import tqdm

from edgeseg.api import run
from edgeseg.errors import OptionError, checked_whole
from edgeseg.evaluation.datasets import fitting, load_dataset
from edgeseg.evaluation.report import Evaluation, ImageReport, Score, Setting
from edgeseg.evaluation.scoring import Scorer, pooled_measures, swept_measures
from edgeseg.memory.measure import measure
from edgeseg.native.arrays import Array
from edgeseg.output.segmentation import Segmentation
from edgeseg.planning.profile import ProfileLike

THRESHOLDS = tuple(step / 20 for step in range(2, 17))


def evaluate(
    dataset: str | os.PathLike[str],
    profile: ProfileLike = "host",
    *,
    split: str | None = None,
    limit: int | None = None,
    sweep: Iterable[Setting] | None = None,
    transform: Callable[[Array], Array] | None = None,
    progress: bool = False,
    **options: Any,
) -> Evaluation:
    """Score `run(image, profile, **options)` on every image of a data set.

    Args:
        dataset: a folder that holds BSDS500, Weizmann's single-object set, or `images/` with
            label PNGs of the same names in `labels/`.
        profile: as for `run`.
        split: the part of BSDS500, by default "val".
        limit: score only the first so many images.
        sweep: the settings among which ODS and OIS choose. A number is a threshold for
            `result.cut`; a dict holds keywords of `run` that replace those given. Left out, it is
            thresholds from 0.1 to 0.8, or nothing with `merge=False`.
        transform: changes each RGB array first, to add noise for example. It keeps the size.
        progress: show a bar on standard error, if that is a terminal.
    """
    limit = None if limit is None else checked_whole(limit, "limit")
    if sweep is None:
        sweep = THRESHOLDS if options.get("merge", True) else ()
    settings = [_checked_setting(setting) for setting in sweep]
    layout, samples = load_dataset(dataset, split)
    options["profile"] = profile
    plan = run(samples[0].path, **options).plan  # loads the kernels, which no image should pay for

    reports, as_run, swept = [], [], []
    for sample in tqdm(
        samples[:limit], unit="image", leave=False, disable=None if progress else True
    ):
        image = transform(sample.image()) if transform else sample.path
        result, seconds, memory = _measured_run(image, options)
        scorer = Scorer(fitting(sample.references(), result.plan.shape, str(sample.path)))
        as_run.append(scorer.complete(result.labels))
        others = (
            run(image, **{**options, **at}) if isinstance(at, Mapping) else result.cut(threshold=at)
            for at in settings
        )
        swept.append([scorer.swept(other.labels) for other in others])
        reports.append(
            ImageReport(
                name=sample.name,
                scores=pooled_measures(as_run[-1:]),
                n_segments=result.n_segments,
                scale=result.plan.scale,
                seconds=seconds,
                timings=result.timings,
                memory_bytes=memory,
                planned_bytes=result.plan.memory_bytes,
            )
        )
    scores = {name: Score(value) for name, value in pooled_measures(as_run).items()}
    for name, best in swept_measures(swept).items():
        scores[name] = Score(scores[name].value, best.ods, best.ois, settings[best.setting])
    return Evaluation(layout, plan.settings, plan.profile, scores, tuple(reports))


def _checked_setting(setting: object) -> Setting:
    if isinstance(setting, Mapping):
        return setting
    if isinstance(setting, Real) and 0 <= float(setting) <= 1:
        return float(setting)
    raise OptionError(
        f"the sweep holds {setting!r}: give thresholds from 0 to 1, or dicts of run's keywords."
    )


def _measured_run(image: Path | Array, options: dict[str, Any]) -> tuple[Segmentation, float, int]:
    """The result, its seconds and its peak bytes."""
    gc.collect(1)
    gc.freeze()  # `measure` collects garbage, and numba's objects take ten calls' time to scan
    try:
        with measure() as used:
            start = time.perf_counter()
            result = run(image, **options)
            seconds = time.perf_counter() - start
    finally:
        gc.unfreeze()
    return result, seconds, used.peak_bytes
