"""Measures one call stage by stage. `verify` runs this module as a fresh process."""

import contextlib
import functools
import json
import sys
from collections.abc import Callable, Iterator
from typing import Any

from edgeseg.errors import EdgesegError
from edgeseg.memory import resident
from edgeseg.memory.measure import Measurement, measure
from edgeseg.pipeline import SEGMENTING, Job
from edgeseg.planning.options import Options
from edgeseg.source import source_of
from edgeseg.source.header import Source


@contextlib.contextmanager
def _noting_peak(used: Measurement, peaks: dict[str, int], stage: str) -> Iterator[None]:
    yield
    peaks[stage] = used.rss_so_far()


def probe(
    new_source: Callable[[], Source],
    options: Options,
    heap: bool = False,
    capture: str | None = None,
) -> dict[str, Any]:
    """The plan and the measured fields of a `Verification`.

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
    report = {
        "plan": plan.to_dict(),
        "stage_bytes": {
            name: max(min(peaks[name], used.rss_bytes) for used, peaks in runs) for name in peaks
        },
        "measured_bytes": max(used.rss_bytes for used, _ in runs),
        "loading_bytes": runs[0][0].loading_bytes,
        "process_bytes": resident.process_peak(),
        "envelope": options.profile.envelope,
    }
    if heap or capture:  # last, so that memray's own memory is in none of the figures above
        with measure(heap=True, capture=capture) as used:
            Job.planned(SEGMENTING, new_source(), options).execute()
        report["heap_bytes"] = used.heap_bytes
    return report


def _main() -> None:
    job = json.load(sys.stdin)
    try:
        options = Options.checked(**job["options"])
        report = probe(lambda: source_of(job["image"]), options, job["heap"], job["capture"])
    except (EdgesegError, OSError) as error:
        report = {"error": str(error)}
    print(json.dumps(report))


if __name__ == "__main__":
    _main()
