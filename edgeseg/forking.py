"""Keeps locks and threads sound across `fork`, on the systems that have it."""

import os
from collections.abc import Callable
from typing import Any

_register: Callable[..., None] = getattr(os, "register_at_fork", lambda **_hooks: None)


def guard_fork(lock: Any) -> None:
    """Make `fork` wait for the lock, so that a child never inherits it held."""
    _register(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)


def after_fork(function: Callable[[], object]) -> None:
    """Call `function` in every forked child."""
    _register(after_in_child=function)
