"""Checks of a method's settings."""

from numbers import Integral, Real

from edgeseg.coarse.method import Method
from edgeseg.errors import OptionError


def check_range(method: Method, field: str, lowest: float, highest: float) -> None:
    """Refuse a setting outside the range. It must be a whole number if the limits are."""
    value, whole = getattr(method, field), isinstance(lowest, int)
    if not (isinstance(value, Integral if whole else Real) and lowest <= float(value) <= highest):
        raise OptionError(
            f"{type(method).__name__}'s {field} is {value!r}: give a {'whole ' * whole}number "
            f"from {lowest:g} to {highest:g}, such as {getattr(type(method), field):g}."
        )
