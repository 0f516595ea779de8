"""Runs kernels side by side on a few long-lived threads. Safe from threads and after fork."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

from edgeseg.forking import after_fork

MAX_THREADS = 4  # the stages are too short, and too bound by memory, to gain from more


def run_all(tasks: Iterable[Callable[[], Any]], threads: int) -> list[Any]:
    """Run every task, on this thread and up to `threads - 1` others, and return their results."""
    results = list(tasks)
    share(lambda _worker, at: results.__setitem__(at, results[at]()), range(len(results)), threads)
    return results


def share(work: Callable[..., object], items: Sequence, threads: int) -> None:
    """Call `work(worker, item)` for each item. A worker, 0..threads-1, does one item at a time."""
    remaining = iter(items)

    def drain(worker: int) -> None:
        for item in remaining:
            work(worker, item)

    helpers = []
    try:
        for worker in range(1, min(threads, len(items))):
            helpers.append(_pool.submit(drain, worker))
    except RuntimeError:  # no more threads, as when Python is exiting: this one does it all
        pass
    try:
        drain(0)
    finally:
        started = [helper for helper in helpers if not helper.cancel()]
        wait(started)
    for helper in started:
        helper.result()


def _new_pool() -> None:
    global _pool
    _pool = ThreadPoolExecutor(MAX_THREADS - 1, "edgeseg")


_pool: ThreadPoolExecutor
_new_pool()
after_fork(_new_pool)  # the child inherits the pool without its threads
