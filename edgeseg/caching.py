"""A cached property that is safe across `fork`.

Python 3.11's own holds one lock for all instances. Threads queue for it, and a child that is forked
meanwhile waits for it for ever.
"""

import functools
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    cached_property = functools.cached_property
else:

    class cached_property(functools.cached_property):
        """Computed on first use and kept in the instance, without a lock."""

        def __get__(self, instance: Any, owner: type | None = None) -> Any:
            if instance is None:
                return self
            return vars(instance).setdefault(self.attrname, self.func(instance))
