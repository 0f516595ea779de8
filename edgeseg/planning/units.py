"""Sizes and durations as people write them."""

import math
import re
from numbers import Real

from edgeseg.errors import OptionError, unknown_name

_BYTES = {"B": 1, "byte": 1, "bytes": 1}
for _power, _prefix in enumerate("KMGT", 1):
    _BYTES[_prefix + "B"] = 1000**_power
    # A bare letter is binary, as it is for Docker, systemd and the JVM.
    _BYTES |= dict.fromkeys((_prefix + "iB", _prefix + "i", _prefix), 1024**_power)
_SECONDS = {"s": 1, "ms": 1e-3, "us": 1e-6, "min": 60, "sec": 1, "second": 1, "seconds": 1}
_SECONDS |= dict.fromkeys(("msec", "millisecond", "milliseconds"), 1e-3)


def parse_bytes(value: object, what: str = "max_memory") -> int:
    """Bytes, from a number or text such as "64MB" (10⁶), "64 MiB" or "64m" (2²⁰)."""
    count = math.floor(round(_parse(value, what, _BYTES, '"64MB"'), 3))
    if not count:
        raise OptionError(f'{what} is {value!r}, less than one byte: give a unit, as in "64MB".')
    return count


def parse_seconds(value: object, what: str = "max_time") -> float:
    """Seconds, from a number or text such as "50ms"."""
    return _parse(value, what, _SECONDS, '"50ms"')


def format_bytes(count: float) -> str:
    """Megabytes, rounded up, so that the text works as a budget."""
    return f"{math.ceil(count / 1e5) / 10:.1f} MB" if count >= 1e4 else f"{count:.0f} B"


def format_seconds(seconds: float) -> str:
    """Milliseconds, or seconds from one up."""
    return f"{seconds:.2f} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"


def _parse(value: object, what: str, units: dict, example: str) -> float:
    amount = math.nan
    if isinstance(value, str):
        if match := re.fullmatch(r"\s*([\d_]*\.?\d+(?:e[-+]?\d+)?)\s*([a-z]*)\s*", value, re.I):
            factors = {"": 1} | {unit.lower(): factor for unit, factor in units.items()}
            if match[2].lower() not in factors:
                raise unknown_name(f"{what} unit", match[2], units)
            amount = float(match[1].replace("_", "")) * factors[match[2].lower()]
    elif isinstance(value, Real) and not isinstance(value, bool):
        amount = float(value)
    if not 0 < amount < math.inf:
        raise OptionError(
            f"{what} is {value!r}, but it must be a positive number or text such as {example}, "
            "with a point for decimals and no other separator."
        )
    return amount
