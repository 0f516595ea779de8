"""One memory budget, shared by the jobs of a batch."""

import contextlib
import threading
from collections.abc import Iterator

from edgeseg.batch import overlays
from edgeseg.errors import BudgetError
from edgeseg.pipeline import SEGMENTING
from edgeseg.planning import machine
from edgeseg.planning.options import Options
from edgeseg.planning.planner import make_plan
from edgeseg.source.header import Header


class SharedBudget:
    """Every image is planned as if it were alone, and waits until its plan fits beside the others.

    So the number of jobs changes how many images are in memory at once, and never their labels.
    """

    def __init__(self, options: Options) -> None:
        free = machine.free_bytes()
        self._options = options
        self._total = min(options.budget or free, free)
        self._left = self._total
        self._queue = threading.Lock()  # small images don't overtake a large one that waits
        self._changed = threading.Condition()

    @contextlib.contextmanager
    def room_for(self, header: Header, overlay: bool) -> Iterator[None]:
        """Wait for the memory that an image needs, and hold it during the block."""
        with self._queue:
            needed = self._needed(header, overlay)
            with self._changed:
                self._changed.wait_for(lambda: needed <= self._left)
                self._left -= needed
        try:
            yield
        finally:
            with self._changed:
                self._left += needed
                self._changed.notify_all()

    def _needed(self, header: Header, overlay: bool) -> int:
        """An image that is short of memory runs alone: it may be the other jobs that hold it."""
        try:
            _, plan = make_plan(SEGMENTING, header, self._options)
        except BudgetError:
            return self._total
        if plan.short_of_memory:
            return self._total
        return min(overlays.memory_bytes(plan) if overlay else plan.memory_bytes, self._total)
