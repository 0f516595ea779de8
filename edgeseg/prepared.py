"""A picture with the work that has been done on it, for further cuts and pictures to reuse."""

import weakref
from dataclasses import dataclass, field

from edgeseg.detail.layers import Layers
from edgeseg.source.header import Picture, Source

# Decoded pixels are large, so in all the process only the latest file's are kept.
_kept: weakref.WeakKeyDictionary[Prepared, Picture] = weakref.WeakKeyDictionary()


@dataclass(eq=False)
class Prepared:
    """An input, and once it is segmented, its working image, merge tree and things."""

    source: Source
    layers: Layers = field(init=False)

    def picture(self, shrink: int, keep: bool = True) -> Picture:
        """The pixels as they are now. A file is decoded again only if another has been since."""
        picture = _kept.get(self)
        if picture is None or not self.source.is_unchanged():
            release_pixels()
            picture = self.source.open(shrink)
        if keep and self.source.is_unchanged():
            release_pixels()
            _kept[self] = picture
        return picture


def release_pixels() -> None:
    """Free the kept pixels. Every call does so before it plans, so they never add to its peak."""
    _kept.clear()
