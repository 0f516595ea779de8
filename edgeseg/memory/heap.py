"""The heap's peak and the lines that allocated it, from memray.

memray allows one tracker at a time, and its capture can be read only once it stops. So the record
is cut into pieces wherever a block begins or ends, and each block replays the pieces that it spans.
"""

import shutil
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from edgeseg.errors import EdgesegError, import_extra
from edgeseg.saving import replacing

_LARGEST = 5
_LIBRARIES = ("/numpy/", "/PIL/")  # whoever called them is of more interest


class Allocation(NamedTuple):
    """What one line of Python held when the heap was at its peak."""

    place: str
    size: int


class Recorder:
    """Records allocations between `start` and `stop`, each time into a new piece."""

    def __init__(self) -> None:
        self._memray = import_extra("memray", "memray", "measuring the heap")
        self._folder = tempfile.TemporaryDirectory(prefix="edgeseg-")
        # memray cuts the stacks of the thread that starts it at the depth where it was started.
        self._starter = ThreadPoolExecutor(1, "edgeseg-heap")
        self._tracker: Any = None
        self.pieces: list[Path] = []

    def start(self) -> None:
        """Begin a piece."""
        piece = Path(self._folder.name, f"{len(self.pieces)}.bin")
        tracker = self._memray.Tracker(piece)
        try:
            self._starter.submit(tracker.__enter__).result()
        except RuntimeError as error:
            raise EdgesegError(
                f"cannot measure the heap: {error}. Stop the other tracker, or leave out heap=True."
            ) from error
        self._tracker = tracker
        self.pieces.append(piece)

    def stop(self) -> None:
        """End the piece, if one is being recorded."""
        if self._tracker:
            self._starter.submit(self._tracker.__exit__, None, None, None).result()
            self._tracker = None

    def close(self) -> None:
        """Delete the pieces."""
        self._starter.shutdown()
        self._folder.cleanup()

    def peak(self, first_piece: int, capture: Path | None) -> tuple[int, list[Allocation]]:
        """The most that was held at once from that piece on, and its largest parts.

        `capture` gets a copy of the piece in which that happened.
        """
        kinds = self._memray.AllocatorType
        releases = {kinds.FREE, kinds.MUNMAP}
        held: dict[int, Any] = {}
        total = peak = 0
        at_peak, peak_piece, rising = [], self.pieces[first_piece], False
        for piece in self.pieces[first_piece:]:
            for record in self._memray.FileReader(piece).get_allocation_records():
                if record.address in held:
                    if rising:
                        at_peak, rising = list(held.values()), False
                    total -= held.pop(record.address).size
                if record.allocator not in releases:
                    held[record.address] = record
                    total += record.size
                    if total > peak:
                        peak, peak_piece, rising = total, piece, True
        if capture:
            with peak_piece.open("rb") as recorded, replacing(capture) as file:
                shutil.copyfileobj(recorded, file)
        sizes: Counter[str] = Counter()
        for record in held.values() if rising else at_peak:
            sizes[_place(record.stack_trace())] += record.size
        return peak, [Allocation(*item) for item in sizes.most_common(_LARGEST)]


def _place(stack: list[tuple[str, str, int]]) -> str:
    for function, file, line in stack:
        if not any(library in file for library in _LIBRARIES):
            return f"{file}:{line} in {function}"
    return "native code"
