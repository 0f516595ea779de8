"""`measure`: the peak memory of any block of code."""

import contextlib
import gc
import os
import sys
import threading
import traceback
from collections.abc import Iterator

from edgeseg.errors import EdgesegError, OptionError
from edgeseg.forking import after_fork
from edgeseg.memory import loading, resident
from edgeseg.memory.heap import Allocation, Tally, recorded
from edgeseg.planning import machine
from edgeseg.planning.profile import Profile, ProfileLike
from edgeseg.planning.units import format_bytes, parse_bytes
from edgeseg.prepared import release_pixels
from edgeseg.saving import replacing

_SAMPLE_SECONDS = 0.001
_FRAMES_SHOWN = 12
_RESET_SLACK = 1 << 20  # a mark that stays this far above the present size was not reset


class CeilingError(EdgesegError):
    """A measured block took more memory than it was allowed. `measurement` has the figures."""

    def __init__(self, message: str, measurement: Measurement | None = None) -> None:
        super().__init__(message)
        self.measurement = measurement


class Measurement:
    """What a block added to the process, in bytes. The figures are filled in as it ends.

    Attributes:
        rss_bytes: the peak growth of resident memory, on all threads.
        heap_bytes: the most that the block's allocations held at once, touched or not; None
            unless the heap was measured.
        allocations: the lines that held most of `heap_bytes`.
        loading_bytes: what imports, compilation and first use of libraries left resident. It is
            paid once, and is in neither figure above.
        process_bytes: the whole process's peak during the block, with everything in it.
        max_memory: the ceiling, if there is one.
    """

    def __init__(self, max_memory: int | None) -> None:
        self.max_memory = max_memory
        self.rss_bytes = self.loading_bytes = self.process_bytes = 0
        self.heap_bytes: int | None = None
        self.allocations: list[Allocation] = []
        self._thread = threading.get_ident()
        self._stack_at_ceiling: list[str] = []
        self._start = self._libraries = 0
        self._tally: Tally | None = None

    @property
    def peak_bytes(self) -> int:
        """The figure that is held against the ceiling: the larger of RSS and heap."""
        return max(self.rss_bytes, self.heap_bytes or 0)

    def rss_so_far(self) -> int:
        """The peak of resident growth up to now, from inside the block."""
        _watch.look()
        return self.rss_bytes

    def __repr__(self) -> str:
        heap = "" if self.heap_bytes is None else f", {format_bytes(self.heap_bytes)} of heap"
        return f"<peak {format_bytes(self.rss_bytes)} resident{heap}>"

    def _overshoot(self) -> str | None:
        if self.max_memory is None or self.peak_bytes <= self.max_memory:
            return None
        excess = self.peak_bytes - self.max_memory
        kind = "resident memory" if self.peak_bytes == self.rss_bytes else "the heap"
        lines = [
            f"{kind} grew by {format_bytes(self.peak_bytes)}, which is {format_bytes(excess)} "
            f"({excess / self.max_memory:.0%}) over the ceiling of {format_bytes(self.max_memory)}."
        ]
        if self.allocations:
            lines.append("Held at the peak:")
            lines += [f"  {format_bytes(size):>9}  {place}" for place, size in self.allocations]
        elif self._stack_at_ceiling:
            lines += ["It was first seen past the ceiling at:", *self._stack_at_ceiling]
        else:
            lines.append("The peak was too brief to place: pass heap=True to see its lines.")
        return "\n".join(lines)


@contextlib.contextmanager
def measure(
    max_memory: int | str | None = None,
    *,
    profile: ProfileLike | None = None,
    heap: bool = False,
    capture: str | os.PathLike[str] | None = None,
) -> Iterator[Measurement]:
    """Measure the most that a block adds to the process. Blocks may nest.

        with edgeseg.measure("64MB") as used:
            edgeseg.run("photo.jpg")
        used.rss_bytes

    Imports and the compilation of edgeseg's kernels are not counted. Measuring resets the
    kernel's high-water mark, which `getrusage` and `time -v` also report.

    Args:
        max_memory: the ceiling, as bytes or text like "64MB".
        profile: take the ceiling from this profile's budget for one call.
        heap: also track allocations, with the `memray` extra. The ceiling then holds for both.
        capture: keep memray's capture in this file, for `memray flamegraph`. It implies `heap`.

    Raises:
        CeilingError: when the block ends, if it went past the ceiling.
    """
    __tracebackhide__ = True  # for pytest
    machine.require_linux("measuring memory")
    measurement = Measurement(_ceiling(max_memory, profile))
    measurement._tally = Tally(bool(capture)) if heap or capture else None
    with _watch.watching(measurement, capture):
        yield measurement
    if message := measurement._overshoot():
        raise CeilingError(message, measurement)


def _ceiling(max_memory: int | str | None, profile: ProfileLike | None) -> int | None:
    device = None if profile is None else Profile.load(profile)
    if max_memory is not None:
        return parse_bytes(max_memory)
    if device and not device.call_budget:
        raise OptionError(f"profile {device.name!r} sets no memory limit: pass max_memory.")
    return device.call_budget if device else None


class _Watch:
    """The process has one high-water mark and one heap tracker, which all open blocks share."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._open: list[Measurement] = []
        self._hooks, self._recording = contextlib.ExitStack(), contextlib.ExitStack()
        self._pauses = self._mark = 0
        self._paused_at = (0, 0)

    @contextlib.contextmanager
    def watching(
        self, block: Measurement, capture: str | os.PathLike[str] | None
    ) -> Iterator[None]:
        """Keep the block's figures up to date. The watch's own work is done during pauses."""
        cleanup = contextlib.ExitStack()
        try:
            with self._paused():
                release_pixels()
                gc.collect()  # or what is freed inside the block would hide its growth
                if block.max_memory or self._reset_mark() > resident.current() + _RESET_SLACK:
                    cleanup.enter_context(self._sampling(block))
                cleanup.enter_context(self._counting(block))
            yield
        finally:
            with self._paused():
                cleanup.close()
                if tally := block._tally:
                    block.heap_bytes, block.allocations = tally.peak, tally.largest()
                    block._tally = None
                    if capture and tally.capture:
                        with replacing(capture) as file:
                            file.write(tally.capture)

    def look(self) -> None:
        """Tell the open blocks of the peak since the mark was reset."""
        with self._lock:
            mark = resident.high_water_mark()
            peak = max(resident.current(), mark if mark > self._mark else 0)
            for block in self._open:
                block.process_bytes = max(block.process_bytes, peak)
                if not self._pauses:
                    added = peak - block._start - block.loading_bytes
                    block.rss_bytes = max(block.rss_bytes, added)

    @contextlib.contextmanager
    def _paused(self) -> Iterator[None]:
        """What happens in here, on any thread, is not counted against the open blocks."""
        with self._lock:
            if not self._pauses:
                self.look()
                self._paused_at = self._settled()
            self._pauses += 1
        try:
            with self._lock:
                self._recording.close()
            yield
        finally:
            with self._lock:
                try:
                    if self._pauses == 1:
                        self._resume()
                finally:
                    self._pauses -= 1

    def _resume(self) -> None:
        self.look()
        if tallies := [block._tally for block in self._open if block._tally]:
            self._recording.enter_context(recorded(tallies))
        size, from_files = self._settled()
        for block in self._open:
            if block._start:
                block.loading_bytes += size - self._paused_at[0]
                block._libraries += from_files - self._paused_at[1]
            else:
                block._start = size
                block._libraries += from_files
        self._reset_mark()

    def _reset_mark(self) -> int:
        self.look()
        self._mark = resident.reset_high_water_mark()
        return self._mark

    @staticmethod
    def _settled() -> tuple[int, int]:
        resident.release_freed_heap()
        return resident.current(), resident.mapped_from_files()

    @contextlib.contextmanager
    def _counting(self, block: Measurement) -> Iterator[None]:
        block._libraries = resident.mapped_from_libraries() - resident.mapped_from_files()
        with self._lock:
            if not self._open:
                self._hooks.enter_context(loading.bracketed(self._paused))
            self._open.append(block)
        yield
        with self._lock:
            self._open.remove(block)
            if not self._open:
                self._hooks.close()
        # A library's code is read from its file when it first runs, long after its import.
        first_used = max(0, resident.mapped_from_libraries() - block._libraries)
        block.rss_bytes = max(0, block.rss_bytes - first_used)
        block.loading_bytes = max(0, block.loading_bytes + first_used)

    @contextlib.contextmanager
    def _sampling(self, block: Measurement) -> Iterator[None]:
        """Samples say where the ceiling was passed, and stand in for a mark that won't reset."""
        done = threading.Event()

        def sample() -> None:
            while not done.wait(_SAMPLE_SECONDS):
                with self._lock:
                    if not self._pauses:
                        self.look()
                        if block._overshoot() and not block._stack_at_ceiling:
                            block._stack_at_ceiling = _stack_of(block._thread)

        sampler = threading.Thread(target=sample, name="edgeseg-measure", daemon=True)
        sampler.start()
        yield
        done.set()
        sampler.join()


def _stack_of(thread: int) -> list[str]:
    """The calls, outermost first, without a test runner's or the middle of a deep stack."""
    lines = []
    for caller, line in traceback.walk_stack(sys._current_frames()[thread]):
        code = caller.f_code
        if "/_pytest/" in code.co_filename:
            break
        lines.append(f"  {code.co_filename}:{line} in {code.co_name}")
    if len(lines) > _FRAMES_SHOWN:  # the user's own line is at the outer end
        lines[_FRAMES_SHOWN // 2 : -_FRAMES_SHOWN // 2] = ["  ..."]
    return lines[::-1]


def _new_watch() -> None:
    global _watch
    _watch._hooks.close()
    _watch = _Watch()


_watch = _Watch()
after_fork(_new_watch)  # the sampler may have held the old one's lock
