"""Graphs as a network sees them: weighted means over neighbours, and over groups of nodes."""

from typing import NamedTuple

import numpy as np

from edgeseg.native import kernel
from edgeseg.native.arrays import F32, I32, LANES, Array
from edgeseg.native.lanes import load, multiply_add, store_at_least


class Links(NamedTuple):
    """A sparse matrix: each target row gets so much of a source row."""

    targets: I32
    sources: I32
    shares: F32
    rows: int  # of the result
    columns: int

    @classmethod
    def averaging(cls, targets: Array, sources: Array, weights: Array, *size: int) -> Links:
        """With each target's shares scaled to add up to 1."""
        shares = weights / np.bincount(targets, weights)[targets]
        ends = targets.astype(np.int32), sources.astype(np.int32)
        return cls(*ends, shares.astype(np.float32), *size)

    def transposed(self) -> Links:
        return Links(self.sources, self.targets, self.shares, self.columns, self.rows)

    def of(self, values: Array) -> Array:
        """The product with float32 (columns, width) `values`. The width is a multiple of 16."""
        result = np.zeros((self.rows, values.shape[1]), np.float32)
        _add_linked(self, values.reshape(-1), values.shape[1], result.reshape(-1))
        return result


class Tier(NamedTuple):
    """One level of a graph whose nodes are grouped ever more coarsely."""

    areas: Array  # float32, as shares of the whole
    alike: Links  # the mean of the neighbours that no boundary parts a node from
    beside: Links  # the mean of all its neighbours
    groups: Links | None  # the mean of each group, which is a node of the next tier


@kernel
def _add_linked(links: Links, values: F32, width: int, totals: F32) -> None:
    for link in range(links.shares.size):
        target, source = links.targets[link] * width, links.sources[link] * width
        for lane in range(0, width, LANES):
            given = load(values, source + lane)
            total = multiply_add(load(totals, target + lane), given, links.shares[link])
            store_at_least(totals, target + lane, total, -np.inf)
