"""The `max_memory` marker, which fails a test whose body adds too much memory to the process.

@pytest.mark.max_memory("64MB")  # or profile="glass"
def test_fits():
    edgeseg.run("photo.jpg")
"""

import functools
from collections.abc import Callable, Iterator

import pytest

from edgeseg.errors import EdgesegError


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "max_memory(limit=None, *, profile=None, heap=False, capture=None): fail if the test adds "
        "more memory than the limit or the profile's budget. See edgeseg.measure.",
    )


@pytest.hookimpl(hookwrapper=True, trylast=True)
def pytest_runtest_call(item: pytest.Item) -> Iterator[None]:
    # Pytest 7 has no kind of wrapper that may fail a test, so the failure comes from inside.
    with pytest.MonkeyPatch.context() as patch:
        if marker := item.get_closest_marker("max_memory"):
            patch.setattr(item, "runtest", functools.partial(_run, item, item.runtest, marker))
        yield


def _run(item: pytest.Item, test: Callable[[], None], marker: pytest.Mark) -> None:
    # Every pytest run of the environment loads this module, so it imports no more until now.
    from edgeseg.memory.measure import measure

    __tracebackhide__ = True
    keywords = dict(marker.kwargs)
    limit = keywords.pop("limit", None)
    arguments = marker.args or (limit,)
    if arguments[0] is None and keywords.get("profile") is None:
        pytest.fail('max_memory needs a limit, such as "64MB", or profile="glass".', pytrace=False)
    measurement = None
    try:
        with measure(*arguments, **keywords) as measurement:
            test()
    except EdgesegError as error:
        if measurement and getattr(error, "measurement", None) is not measurement:
            raise  # the test's own
        raise pytest.fail.Exception(f"max_memory: {error}", pytrace=False) from None
    finally:
        if measurement:
            item.user_properties.append(("peak_bytes", measurement.peak_bytes))
