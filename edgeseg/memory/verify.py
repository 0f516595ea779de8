"""Holds a plan against what its call really takes, in a process that has done nothing else."""

import contextlib
import dataclasses
import functools
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from edgeseg.errors import EdgesegError
from edgeseg.memory import resident
from edgeseg.memory.measure import Measurement, measure
from edgeseg.pipeline import SEGMENTING, Job
from edgeseg.planning import machine
from edgeseg.planning.options import Options
from edgeseg.planning.plan import Plan
from edgeseg.planning.units import format_bytes
from edgeseg.source import source_of
from edgeseg.source.header import Source


@dataclass(frozen=True)
class Verification:
    """Predicted against measured memory, in bytes. It prints as a table."""

    plan: Plan
    stage_bytes: dict[str, int]  # the most that the call had added by each stage's end
    measured_bytes: int
    loading_bytes: int  # the runtime, which the first call loads
    process_bytes: int  # the whole process's peak, with any compilation
    envelope: int | None
    heap_bytes: int | None = None

    def failures(self) -> list[str]:
        """One sentence for each limit that was passed."""
        checks = (
            ("the call", self.measured_bytes, "its ceiling", self.plan.max_memory),
            ("the call", self.measured_bytes, "the plan", self.plan.memory_bytes),
            ("the process", self.process_bytes, "the device's envelope", self.envelope),
        )
        return [
            f"{what} took {format_bytes(took - limit)} more than {name} of {format_bytes(limit)}"
            for what, took, name, limit in checks
            if limit and took > limit
        ]

    def to_dict(self) -> dict[str, Any]:
        """The figures and the verdict, ready for JSON."""
        fields = dataclasses.asdict(self) | {"plan": self.plan.to_dict()}
        del fields["stage_bytes"]
        return {
            "ok": not self.failures(),
            "failures": self.failures(),
            "max_memory": self.plan.max_memory,
            "predicted_bytes": self.plan.memory_bytes,
            "stages": [
                {"name": name, "predicted_bytes": peak, "measured_bytes": self.stage_bytes[name]}
                for name, peak, _ in self.plan.stages
            ],
        } | fields

    def __str__(self) -> str:
        plan = self.plan
        rows = [
            *((name, peak, self.stage_bytes[name], None) for name, peak, _ in plan.stages),
            ("whole call", plan.memory_bytes, self.measured_bytes, plan.max_memory),
            *([("  its heap", None, self.heap_bytes, None)] if self.heap_bytes else []),
            ("runtime", None, self.loading_bytes, None),
            ("whole process", None, self.process_bytes, self.envelope),
        ]
        lines = [
            f"{plan.shape[1]}×{plan.shape[0]}, {plan.profile}, {plan.method}, λ = {plan.scale:.4g}",
            f"{'':<14}{'predicted':>11}{'measured':>11}{'limit':>11}",
        ]
        for name, *sizes in rows:
            cells = ("" if size is None else format_bytes(size) for size in sizes)
            lines.append((f"{name:<14}" + "".join(f"{cell:>11}" for cell in cells)).rstrip())
        lines += [f"note: {note}" for note in plan.notes]
        return "\n".join(lines + ([f"FAILED: {why}" for why in self.failures()] or ["OK"]))


def verify(
    image: str, options: dict[str, Any], heap: bool = False, capture: str | None = None
) -> Verification:
    """Segment a file in a fresh process. `options` are keywords of `run`."""
    machine.require_linux("verifying memory")
    child = subprocess.run(
        [sys.executable, "-P", "-c", f"from {__name__} import _serve; _serve()"],
        input=pickle.dumps((image, Options.checked(**options), heap, capture)),
        stdout=subprocess.PIPE,
    )
    if child.returncode:
        killed = ", as it is when the machine runs out of memory" * (child.returncode == -9)
        raise EdgesegError(f"the measured process ended with status {child.returncode}{killed}.")
    if isinstance(answer := pickle.loads(child.stdout), Exception):
        raise answer
    return answer


def probe(
    new_source: Callable[[], Source],
    options: Options,
    heap: bool = False,
    capture: str | None = None,
) -> Verification:
    """Measure a call in this process, stage by stage.

    The call is made twice and the larger figures count, because the allocator holds on to freed
    memory differently the second time.
    """
    runs = []
    for _ in range(2):
        peaks: dict[str, int] = {}
        with measure() as used:
            watch = functools.partial(_noting_peak, used, peaks)
            plan = Job.planned(SEGMENTING, new_source(), options).execute(watch).plan
        runs.append((used, peaks))
    process_bytes = resident.process_peak()
    if heap or capture:  # last, so that memray's own memory is in no other figure
        with measure(heap=True, capture=capture) as used:
            Job.planned(SEGMENTING, new_source(), options).execute()
    return Verification(
        plan,
        stage_bytes={name: max(min(at[name], run.rss_bytes) for run, at in runs) for name in peaks},
        measured_bytes=max(run.rss_bytes for run, _ in runs),
        loading_bytes=runs[0][0].loading_bytes,
        process_bytes=process_bytes,
        envelope=options.profile.envelope,
        heap_bytes=used.heap_bytes,
    )


@contextlib.contextmanager
def _noting_peak(used: Measurement, peaks: dict[str, int], stage: str) -> Iterator[None]:
    yield
    peaks[stage] = used.rss_so_far()


def _serve() -> None:
    """The fresh process's side of `verify`."""
    image, *settings = pickle.load(sys.stdin.buffer)
    try:
        pickle.dump(probe(lambda: source_of(image), *settings), sys.stdout.buffer)
    except (EdgesegError, OSError) as error:
        pickle.dump(error, sys.stdout.buffer)
