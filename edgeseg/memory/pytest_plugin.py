"""The `max_memory` marker, which fails a test whose body adds too much memory to the process.

@pytest.mark.max_memory("64MB")  # or profile="glass"
def test_fits():
    edgeseg.run("photo.jpg")
"""

from collections.abc import Generator

import pytest

from edgeseg.memory.measure import CeilingError, measure


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "max_memory(limit=None, *, profile=None, heap=False, capture=None): fail if the test adds "
        "more memory than the limit or the profile's budget. See edgeseg.measure.",
    )


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, object, object]:
    __tracebackhide__ = True
    marker = item.get_closest_marker("max_memory")
    if marker is None:
        return (yield)
    keywords = dict(marker.kwargs)
    limit = keywords.pop("limit", None)
    arguments = marker.args or (limit,)
    if arguments[0] is None and keywords.get("profile") is None:
        pytest.fail('max_memory needs a limit, such as "64MB", or profile="glass".', pytrace=False)
    measurement = None
    try:
        with measure(*arguments, **keywords) as measurement:
            return (yield)
    except CeilingError as error:
        if error.measurement is not measurement:
            raise
        raise pytest.fail.Exception(f"max_memory: {error}", pytrace=False) from None
    finally:
        if measurement:
            item.user_properties.append(("peak_bytes", measurement.peak_bytes))
