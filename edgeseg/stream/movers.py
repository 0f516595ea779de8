"""Knows a segment again by its looks, where it has moved by itself or has been hidden."""

import numpy as np

from edgeseg.native.arrays import Array
from edgeseg.output.regions import COLOURS, measure_regions
from edgeseg.source.pixels import BytePixels

REMEMBERED_FRAMES = 12
MOST_SOUGHT = 96  # on each side, the largest first: every pair is compared
TINY = 8  # cells. With fewer, a colour and a pace are mostly an accident of the grid.
MEMORY_BYTES = 100 * MOST_SOUGHT**2
_COLOUR_CHANGE, _SIZE_CHANGE = 32, 2.5  # the most that a segment's mean colour and area may change
_REACH = 1.35  # of its length: how far from where it is expected it may be found
_STIR = 0.04  # of its cells
_DRIFT = 0.25  # and how much further for each frame that it was hidden
_PLAINLY_THE_SAME = 1.2  # a cost, of which place, colour and size each give up to 1
_SIGHTING = np.dtype(
    [
        ("id", np.int32),
        ("hidden", np.int32),  # for so many frames
        ("stirs", np.bool_),  # whether its colour has come to new cells in this frame
        ("has_moved", np.bool_),
        ("area", np.float32),
        ("length", np.float32),
        ("place", np.float32, 2),
        ("pace", np.float32, 2),  # its own motion, without the camera's
        ("colour", np.float32, 3),
    ]
)


def sightings(segments: Array, count: int, rgb: Array, moved: Array | None) -> Array:
    """A record for each of the labels 0..count, given the cells that have `moved`.

    One that has no cell has no area.
    """
    found = measure_regions(segments.view(np.uint32), BytePixels(rgb))
    seen, labels = np.zeros(count + 1, _SIGHTING), found["label"]
    seen["area"][labels] = found["area"]
    sides = found["bottom"] - found["top"], found["right"] - found["left"]
    seen["length"][labels] = np.maximum(*sides)
    seen["place"][labels] = np.column_stack([found["centroid_y"], found["centroid_x"]])
    seen["colour"][labels] = np.column_stack([found[name] for name in COLOURS])
    if moved is not None:
        seen["stirs"] = np.bincount(segments[moved > 0], minlength=count + 1) > _STIR * seen["area"]
    return seen


def look_alike(one: Array, other: Array) -> Array:
    """For each pair of sightings: whether their colours could be one segment's."""
    return abs(one["colour"] - other["colour"]).max(axis=-1) < _COLOUR_CHANGE


class Movers:
    """The last frame's segments, and those that have gone from view lately."""

    def __init__(self) -> None:
        self.last = self.gone = np.zeros(0, _SIGHTING)

    def forget(self) -> None:
        self.last["area"], self.gone = 0, self.gone[:0]

    def are_held(self) -> Array:
        """For each of the last frame's segments: whether it has been seen to move by itself."""
        return self.last["has_moved"]

    def claim(self, seen: Array, camera: tuple[int, int]) -> None:
        """What was moving finds itself first: a sliver that it sheds may overlap it better."""
        self.last["place"] -= camera
        self.gone["place"] -= camera
        is_moving = self.last["has_moved"] | self.last["stirs"]
        _pair_off(seen, self.last[is_moving & (self.last["area"] >= TINY)], _PLAINLY_THE_SAME)

    def recognise(self, seen: Array) -> None:
        """Give the sightings that have no id yet that of a missing one like it."""
        is_missing = (self.last["area"] > 0) & ~np.isin(self.last["id"], seen["id"])
        missing = _pair_off(seen, np.concatenate([self.last[is_missing], self.gone]), np.inf)
        _measure_paces(seen, np.concatenate([self.last, self.gone]))
        missing["hidden"] += 1
        self.gone = missing[missing["hidden"] <= REMEMBERED_FRAMES]


def _pair_off(seen: Array, sought: Array, most_cost: float) -> Array:
    """Hand out the ids of `sought`, the best match first, and return those that are left."""
    sought = sought[np.argsort(-sought["area"], kind="stable")[:MOST_SOUGHT]]
    new = np.flatnonzero((seen["id"] == 0) & (seen["area"] > 0))
    new = new[np.argsort(-seen["area"][new], kind="stable")[:MOST_SOUGHT]]
    is_found = np.zeros(sought.size, bool)
    if new.size and sought.size:
        costs = _costs(seen[new][:, None], sought)
        rows, columns = np.nonzero(costs < most_cost)
        for pair in costs[rows, columns].argsort(kind="stable").tolist():
            own, old = new[rows[pair]], columns[pair]
            if not (seen["id"][own] or is_found[old]):
                seen["id"][own], is_found[old] = sought["id"][old], True
    return sought[~is_found]


def _costs(new: Array, old: Array) -> Array:
    """It may have kept its pace or have stopped. Part of it may be hidden, or have been."""
    way, frames = new["place"] - old["place"], old["hidden"] + 1
    gaps = (
        np.linalg.norm(way - share * frames[:, None] * old["pace"], axis=-1) for share in (0, 1)
    )
    still, onward = gaps
    length = np.maximum(old["length"], new["length"]) + 1
    distance = np.minimum(still + 0.1 * length, onward) / length / (_REACH + _DRIFT * old["hidden"])
    colour = abs(new["colour"] - old["colour"]).max(axis=-1) / _COLOUR_CHANGE
    size = abs(np.log(new["area"] / old["area"])) / np.log(_SIZE_CHANGE)
    is_possible = (distance < 1) & (colour < 1) & (size < np.where(colour < 0.5, 2, 1))
    return np.where(is_possible, distance + colour + size + 0.05 * old["hidden"], np.inf)


def _measure_paces(seen: Array, known: Array) -> None:
    _, own, old = np.intersect1d(seen["id"], known["id"], return_indices=True)
    before = known[old]
    pace = (seen["place"][own] - before["place"]) / (before["hidden"][:, None] + 1)
    # As something slides out of sight, the middle of what is left moves at half of its pace.
    is_whole = abs(seen["area"][own] - before["area"]) < 0.25 * before["area"]
    seen["pace"][own] = np.where(is_whole[:, None], pace, before["pace"])
    is_steady = np.linalg.norm(pace - before["pace"], axis=1) < 0.5 * (
        speed := np.linalg.norm(pace, axis=1)
    )
    seen["has_moved"][own] = before["has_moved"] | (seen["stirs"][own] & is_steady & (speed > 1))
