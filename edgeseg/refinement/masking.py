"""Cuts full-size labels to a mask, and mends them so that each is again one connected piece.

A mask, or a thing laid over it, can split a segment. A segment keeps its largest piece, and large
pieces become segments; the propagator gives the crumbs to a neighbour. An island, which is a
connected piece of the mask, always has a segment of its own.
"""

import numpy as np

from edgeseg.cost import Cost, Shape
from edgeseg.native import helper, kernel
from edgeseg.native.arrays import I32, U8, Array, LabelMap, U8x2, label_dtype
from edgeseg.native.casts import unsigned
from edgeseg.refinement.propagator import UNLABELLED, join, label_of, seed
from edgeseg.refinement.runs import Runs, find_runs
from edgeseg.source.mask import Mask
from edgeseg.structures.union_find import find, unite

_LARGE_PIECES = 500  # a piece is large from this fraction of the picture up
_BYTES_A_RUN = 25
_SAME_LABEL, _ANY_LABEL, _PROPAGATE = range(3)
# Why a piece deserves to be a segment, the best reason last.
_CRUMB, _LARGE, _LARGEST_OF_LABEL, _LARGEST_OF_ISLAND = range(4)


def most_runs(shape: Shape, row_runs: int, mask_runs: int) -> int:
    """The runs that `mend` has room for: all that nearest-neighbour labels can have."""
    return min(shape[0] * row_runs + mask_runs, shape[0] * shape[1])


def cost(shape: Shape, row_runs: int, mask_runs: int, segments: int) -> Cost:
    """The cost of `blank` and `mend`, with the wider labels that very many islands need."""
    pixels = shape[0] * shape[1]
    memory = _BYTES_A_RUN * most_runs(shape, row_runs, mask_runs) + 64 * (segments + _LARGE_PIECES)
    if widest_labels(shape, mask_runs, segments) > label_dtype(segments)().itemsize:
        memory += 4 * pixels
    return Cost(memory + 4 * shape[0], 0.2e-9 * pixels)


def widest_labels(shape: Shape, mask_runs: int, segments: int) -> int:
    """The most bytes that a label from `mend` takes."""
    islands = min(mask_runs, (shape[0] + 1) // 2 * ((shape[1] + 1) // 2))
    return label_dtype(segments + islands + _LARGE_PIECES)().itemsize


def blank(labels: Array, mask: Mask) -> None:
    """Set the pixels outside the mask to 0."""
    _blank(labels, mask.bits)


def mend(
    labels: Array, segments: int, wanted: int | None, run_count: int, least: int = 0
) -> tuple[Array, int]:
    """Connected labels 1..n from blanked labels up to `segments`, and n.

    With `wanted`, the least deserving segments past that number join a neighbour. So do those of
    fewer than `least` pixels.
    """
    runs = find_runs(labels, run_count)
    pieces = runs.start - runs.stop  # union-find sizes are negative
    islands = np.full(run_count, -1, np.int32)
    _link(*runs, _SAME_LABEL, pieces)
    _link(*runs, _ANY_LABEL, islands)
    merit = np.zeros(run_count, np.uint8)
    largest = np.full(segments + 1, -1, np.int32)
    _judge(pieces, islands, runs.label, labels.size // _LARGE_PIECES + 1, largest, merit)
    del islands
    if least:
        merit[(pieces > -least) & (merit < _LARGEST_OF_ISLAND)] = _CRUMB

    if wanted is not None:
        optional = np.flatnonzero((merit > _CRUMB) & (merit < _LARGEST_OF_ISLAND))
        room = max(0, wanted - int(np.count_nonzero(merit == _LARGEST_OF_ISLAND)))
        best_first = np.lexsort((pieces[optional], -merit[optional].astype(np.int8)))
        merit[optional[best_first[room:]]] = _CRUMB
    # While every label lives on, each keeps its number, which saves repainting it.
    if (largest[1:] < 0).any() or not merit[largest[1:]].all():
        largest = largest[:1]
    count = _seed_pieces(pieces, merit, largest[1:])
    _link(*runs, _PROPAGATE, pieces)
    return _painted(labels, runs, pieces, count), count


def _painted(labels: Array, runs: Runs, pieces: Array, count: int) -> Array:
    if labels.dtype != label_dtype(count):
        labels, runs.label[:] = np.zeros(labels.shape, label_dtype(count)), 0
    _paint(*runs, pieces, labels)
    return labels


@kernel
def _blank(labels: LabelMap, bits: U8x2) -> None:
    for y in range(len(labels)):
        row, row_bits, byte = labels[y], bits[y], 0
        while byte < row_bits.size:
            first, value = byte, row_bits[byte]
            byte += 1
            if value == 0 or value == 0xFF:
                while byte < row_bits.size and row_bits[unsigned(byte)] == value:
                    byte += 1
            pixels = row[8 * first : 8 * byte]
            if value == 0:
                for x in range(pixels.size):
                    pixels[x] = 0
            elif value != 0xFF:
                for x in range(pixels.size):
                    pixels[x] *= (value >> x) & 1


@helper
def _connect(label: I32, rule: int, parent: I32, one: int, other: int) -> None:
    if rule == _PROPAGATE:
        join(parent, one, other)
    elif rule == _ANY_LABEL or label[one] == label[other]:
        one, other = find(parent, one), find(parent, other)
        if one != other:
            unite(parent, one, other)


@kernel
def _link(first_of_row: I32, start: I32, stop: I32, label: I32, rule: int, parent: I32) -> None:
    """Connect the runs that touch, at a side or a corner."""
    for y in range(first_of_row.size - 1):
        above = first_of_row[max(y - 1, 0)]
        for run in range(first_of_row[y], first_of_row[y + 1]):
            if run > first_of_row[y] and stop[run - 1] == start[run]:
                _connect(label, rule, parent, run - 1, run)
            while above < first_of_row[y] and stop[above] < start[run]:
                above += 1
            for other in range(above, first_of_row[y]):
                if start[other] > stop[run]:
                    break
                _connect(label, rule, parent, other, run)


@kernel
def _judge(pieces: I32, islands: I32, label: I32, large: int, largest: I32, merit: U8) -> None:
    """Give each piece's root its merit. An island's root comes to name its largest piece."""
    for run in range(pieces.size):
        islands[run] = max(islands[run], UNLABELLED)
    for run in range(pieces.size):
        if pieces[run] < 0:
            merit[run] = _LARGE if -pieces[run] >= large else _CRUMB
            if largest[label[run]] < 0 or pieces[run] < pieces[largest[label[run]]]:
                largest[label[run]] = run
            champion = label_of(islands, run) - 1
            if champion < 0 or pieces[run] < pieces[champion]:
                islands[find(islands, run)] = seed(run + 1)
    for value in range(largest.size):
        if largest[value] >= 0:
            merit[largest[value]] = _LARGEST_OF_LABEL
    for run in range(pieces.size):
        if islands[run] < 0:
            merit[label_of(islands, run) - 1] = _LARGEST_OF_ISLAND


@kernel
def _seed_pieces(pieces: I32, merit: U8, first: I32) -> int:
    """Number the roots in `first` from 1, then the other pieces that have any merit."""
    for root in first:
        merit[root] = _CRUMB
    count = first.size
    for run in range(pieces.size):
        if pieces[run] < 0:
            count += merit[run] > _CRUMB
            pieces[run] = seed(count) if merit[run] > _CRUMB else UNLABELLED
    for number in range(first.size):
        pieces[first[number]] = seed(number + 1)
    return count


@kernel
def _paint(
    first_of_row: I32, start: I32, stop: I32, old: I32, pieces: I32, labels: LabelMap
) -> None:
    for y in range(len(labels)):
        for run in range(first_of_row[y], first_of_row[y + 1]):
            pixels, label = labels[y, start[run] : stop[run]], label_of(pieces, run)
            if old[run] != label:
                for x in range(pixels.size):
                    pixels[x] = label
