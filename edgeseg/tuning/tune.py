"""`tune`: chooses the method and λ for a time and memory limit, on the user's own images."""

import statistics
from collections.abc import Iterable
from dataclasses import replace

from numpy.typing import ArrayLike
lazy from tqdm import tqdm

from edgeseg.api import plan
from edgeseg.coarse.registry import DEFAULT_METHOD, method_of
from edgeseg.errors import OptionError
from edgeseg.planning import machine
from edgeseg.planning.profile import Profile, ProfileLike
from edgeseg.planning.units import format_seconds, parse_bytes, parse_seconds
from edgeseg.source import ImageLike
from edgeseg.tuning.examples import Folder, examples_of
from edgeseg.tuning.report import Trial, Tuning
from edgeseg.tuning.sweep import Run, sweep
from edgeseg.tuning.timing import BUSY, decode_factor, speed_factor, was_busy

METHODS = ("contour", "felzenszwalb", "mglp")
# Times a method's usual working size. One that keeps what stands out gains from far larger ones.
_SIZES, _DETAIL_SIZES = (2, 1, 1 / 2, 1 / 4, 1 / 8), (32, 12, 4, 1, 1 / 2, 1 / 4, 1 / 8)
_UNRANKED = "without ground truth, quality ranks a method's sizes, but not the methods"


def tune(
    images: Folder | Iterable[ImageLike],
    profile: ProfileLike | None = None,
    *,
    max_time: float | str | None = None,
    max_memory: int | str | None = None,
    methods: str | Iterable[str] | None = None,
    truth: Folder | Iterable[ArrayLike] | None = None,
    progress: bool = True,
) -> Tuning:
    """Try each method at several working sizes, and pick the best quality within the limits.

    Args:
        images: a folder of pictures, a data set as `evaluate` takes, or a list of images.
        profile: the device to tune for, if it is not this machine. It gives the limits that are
            left out, and its speed factors turn the times measured here into estimates for it.
        max_time: the target for each image. If decoding alone is too slow for it, the pick meets
            it with decoding apart, and a note says so. If nothing meets it, `pick.meets_time` is
            False, and no quality is given up for it.
        max_memory: the ceiling for each call. An image that cannot fit is left out, with a note.
        methods: the names of the methods to try. Left out, they are contour, felzenszwalb and
            mglp if there is ground truth to rank them by, or else only the profile's method.
        truth: a folder of label PNGs named as the images are, or one label map for each image.
            Without any, quality is agreement with the finest run of the same method.
        progress: show a bar on standard error, if that is a terminal.
    """
    machine.require_linux("tuning")
    base = Profile.load(profile or "host")
    elsewhere = base.name != "host"
    # The host's target is a desktop's, and this may be a board.
    target = base.max_time if elsewhere else None
    device = replace(
        base,
        name="tuned",
        max_time=target if max_time is None else parse_seconds(max_time),
        max_memory=base.max_memory if max_memory is None else parse_bytes(max_memory),
    )
    examples = examples_of(images, truth)
    has_truth = bool(examples[0].references)
    if methods is None:
        methods = METHODS if has_truth else base.method or DEFAULT_METHOD
    candidates = _candidates(device, [methods] if isinstance(methods, str) else list(methods))
    hidden = None if progress else True
    with tqdm(desc="tuning", total=len(examples), unit="image", leave=False, disable=hidden) as bar:
        runs, notes = sweep(examples, candidates, bar.update)

    busy = was_busy(one.timing for its_runs in runs.values() for one in its_runs)
    if busy:
        notes.append(BUSY)
    if elsewhere:
        runs = _as_on(device, runs)
        notes.append(f"times are estimates for {base.name}, scaled from this machine's")
    profiles = {}
    for candidate, its_runs in runs.items():
        timings = [one.timing for one in its_runs]
        tuned = replace(
            candidate,
            description=f"chosen by edgeseg tune for {base.name}",
            max_time=device.max_time,
            speed_factor=speed_factor(timings),
            decode_factor=decode_factor(timings),
            estimated=busy or (elsewhere and base.estimated),
        )
        profiles[_trial(tuned, its_runs)] = tuned
    pick, shortfall = _pick(list(profiles), device.max_time)
    if not has_truth and len({trial.method for trial in profiles}) > 1:
        notes.append(_UNRANKED)
    return Tuning(
        trials=tuple(profiles),
        pick=pick,
        # A target that cannot be met would only make the planner lower λ for nothing.
        profile=profiles[pick] if pick.meets_time else replace(profiles[pick], max_time=None),
        reference="the ground truth" if has_truth else "the method's own finest run",
        images=len(next(iter(runs.values()))),
        notes=(*notes, *shortfall),
    )


def _candidates(device: Profile, names: list[str]) -> list[Profile]:
    if not names:
        raise OptionError("methods is empty: name at least one, or leave it out.")
    return [
        replace(device, max_time=None, method=m.name, working_pixels=round(times * m.useful_pixels))
        for m in dict.fromkeys(map(method_of, names))
        for times in (_DETAIL_SIZES if m.keeps_things else _SIZES)
    ]


def _as_on(device: Profile, runs: dict[Profile, list[Run]]) -> dict[Profile, list[Run]]:
    """The same runs, with the times that the device would take."""
    here = [one.timing for its_runs in runs.values() for one in its_runs]
    segmenting = device.speed_factor / speed_factor(here)
    decoding = (device.decode_factor or device.speed_factor) / (decode_factor(here) or 1)

    def scaled(one: Run) -> Run:
        timing = one.timing._replace(
            segmenting=one.timing.segmenting * segmenting, decoding=one.timing.decoding * decoding
        )
        return one._replace(timing=timing)

    return {candidate: list(map(scaled, its_runs)) for candidate, its_runs in runs.items()}


def _trial(tuned: Profile, runs: list[Run]) -> Trial:
    assert tuned.method and tuned.working_pixels
    seconds = max(one.timing.segmenting for one in runs)
    # The planner must agree, or the written profile would run at a lower λ than was tried.
    planned = [(plan(one.example.image, tuned), one.plan) for one in runs]
    agrees = all(
        made.meets_time and (made.scale, made.weights) == (was.scale, was.weights)
        for made, was in planned
    )
    return Trial(
        method=tuned.method,
        working_pixels=tuned.working_pixels,
        scale=statistics.median_low(one.plan.scale for one in runs),
        seconds=seconds,
        seconds_with_decoding=max(one.timing.segmenting + one.timing.decoding for one in runs),
        memory_bytes=max(one.plan.memory_bytes for one in runs),
        measured_bytes=max(one.measured_bytes for one in runs),
        quality=statistics.fmean(one.quality for one in runs),
        found=statistics.fmean(one.found for one in runs),
        meets_time=agrees and seconds <= (tuned.max_time or seconds),
    )


def _pick(trials: list[Trial], max_time: float | None) -> tuple[Trial, list[str]]:
    """The best in time with decoding, or else in time without it, or else the best of all."""

    def merit(trial: Trial) -> tuple[float, float]:
        return trial.merit, -trial.seconds

    if max_time is None:
        return max(trials, key=merit), []
    target = format_seconds(max_time)
    in_time = [trial for trial in trials if trial.meets_time]
    if whole := [trial for trial in in_time if trial.seconds_with_decoding <= max_time]:
        return max(whole, key=merit), []
    if in_time:
        return max(in_time, key=merit), [
            f"no setting meets {target} with decoding, which λ does not shorten; the pick meets "
            "it for images that are already in memory"
        ]
    quickest = format_seconds(min(trial.seconds for trial in trials))
    return max(trials, key=merit), [
        f"no setting can promise {target}, and the quickest took {quickest}; the pick is the best "
        "in quality, and its profile has no target"
    ]
