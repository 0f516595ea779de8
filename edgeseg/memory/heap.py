"""The heap's peak and the lines that allocated it, from memray."""

import contextlib
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from edgeseg.errors import EdgesegError, import_extra

_LARGEST = 5
_LIBRARIES = ("/numpy/", "/PIL/")  # whoever called them is of more interest


class Allocation(NamedTuple):
    """What one line of Python held when the heap was at its peak."""

    place: str
    size: int


class Tally:
    """What one block holds. It carries over the pauses, which memray's own peak would not."""

    def __init__(self, keeps_capture: bool) -> None:
        self.peak = self._total = 0
        self.capture = b"" if keeps_capture else None  # of the stretch that has the peak
        self._held: dict[int, Any] = {}
        self._at_peak: Any = ()

    def follow(self, memray: Any, capture: Path) -> None:
        """Count the allocations and releases of one more stretch."""
        releases, before = (memray.AllocatorType.FREE, memray.AllocatorType.MUNMAP), self.peak
        for record in memray.FileReader(capture).get_allocation_records():
            if record.address in self._held:
                self._at_peak = tuple(self._at_peak)  # it was a live view while the heap grew
                self._total -= self._held.pop(record.address).size
            if record.allocator not in releases:
                self._held[record.address] = record
                self._total += record.size
                if self._total > self.peak:
                    self.peak, self._at_peak = self._total, self._held.values()
        if self.capture == b"" or (self.capture and self.peak > before):
            self.capture = capture.read_bytes()

    def largest(self) -> list[Allocation]:
        """The lines that held most at the peak."""
        sizes: Counter[str] = Counter()
        for record in self._at_peak:
            places = (f"{file}:{line} in {name}" for name, file, line in record.stack_trace())
            own = (place for place in places if not any(each in place for each in _LIBRARIES))
            sizes[next(own, "native code")] += record.size
        return [Allocation(*item) for item in sizes.most_common(_LARGEST)]


@contextlib.contextmanager
def recorded(tallies: list[Tally]) -> Iterator[None]:
    """One stretch for all open blocks: memray allows one tracker, read once it has stopped."""
    memray = import_extra("memray", "memray", "measuring the heap")
    # memray cuts the stacks of the thread that starts it at the depth where it was started.
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(1) as starter:
        tracker = memray.Tracker(capture := Path(folder, "heap.bin"))
        if error := starter.submit(tracker.__enter__).exception():
            raise EdgesegError(
                f"cannot measure the heap: {error}. Stop the other tracker, or leave out heap=True."
            ) from error
        yield
        starter.submit(tracker.__exit__, None, None, None).result()
        for tally in tallies:
            tally.follow(memray, capture)
