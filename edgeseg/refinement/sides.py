"""The colours on the two sides of a boundary, from the seeds and children along a band."""

from edgeseg.native import helper, kernel
from edgeseg.native.arrays import I32, I32x2, I64x2, U8x2
from edgeseg.native.casts import signed, unsigned
from edgeseg.refinement.band import ANCHOR, CERTAIN, DOWN, LEFT, RIVAL
from edgeseg.refinement.band_graph import NO_ANCHOR, colour_difference

SUMS = 4  # columns of the table of pooled colours
_ANCHOR_WEIGHT = 4  # as much as all the children, of which some lie on the other side
_CLEARLY = 24  # a difference of colour that noise doesn't reach
_NEARER = 14  # times nearer to one side than the sides are to each other


@helper
def _summable(colours: U8x2, node: int) -> int:
    """Three channels and a count, 16 bits each."""
    colour = colours[unsigned(node)]
    return signed(colour[0]) | signed(colour[1]) << 16 | signed(colour[2]) << 32 | 1 << 48


@helper
def _seed_colour(colours: U8x2, seed: int) -> int:
    return _summable(colours, max(seed, 0)) * _ANCHOR_WEIGHT * (seed != NO_ANCHOR)


@kernel
def share_anchors(band: I32x2, children: int, prior: I32) -> None:
    """A cell in a corner has no seed beside it, so it takes that of a neighbour on its side."""
    for index in range(len(band)):
        for link in range(LEFT, (DOWN + 1) * (band[index, ANCHOR] == NO_ANCHOR)):
            beside = band[index, link]
            if beside != CERTAIN and prior[beside * children] == prior[index * children]:
                band[index, ANCHOR] = max(band[index, ANCHOR], band[beside, ANCHOR])


@kernel
def pool_colours(band: I32x2, children: int, colours: U8x2, prior: I32, sides: I64x2) -> None:
    """Sum the colours within two cells: in column 0 for a cell's own side, and 1 for the other."""
    for index in range(len(band)):
        total = _seed_colour(colours, band[index, ANCHOR])
        for node in range(index * children, (index + 1) * children):
            total += _summable(colours, node) * (1 if children > 1 else 4)
        sides[index, 0], sides[index, 1] = total, _seed_colour(colours, band[index, RIVAL])
    for source, target in ((0, 2), (2, 0)):
        for index in range(len(band)):
            own, other = sides[index, source], sides[index, source + 1]
            for link in range(LEFT, DOWN + 1):
                beside, is_there = max(band[index, link], 0), -signed(band[index, link] != CERTAIN)
                is_rival = prior[unsigned(beside * children)] != prior[index * children]
                own += sides[unsigned(beside), unsigned(source + is_rival)] & is_there
                other += sides[unsigned(beside), unsigned(source + 1 - is_rival)] & is_there
            sides[index, target], sides[index, target + 1] = own, other


@kernel
def follow_clear_colours(band: I32x2, children: int, colours: U8x2, prior: I32) -> None:
    """No smoothing may overrule a child that plainly has one side's colour, as in a drawing."""
    for index in range(len(band)):
        anchor = band[index, ANCHOR]
        if anchor == NO_ANCHOR:
            continue
        rival = anchor if band[index, RIVAL] == NO_ANCHOR else band[index, RIVAL]
        for link in range(LEFT, DOWN + 1):
            neighbour = band[index, link]
            seen = band[unsigned(index if neighbour == CERTAIN else neighbour), ANCHOR]
            seen = anchor if seen == NO_ANCHOR else seen
            rival = seen if prior[unsigned(seen)] != prior[unsigned(anchor)] else rival
        spare = colour_difference(colours, anchor, rival) - _CLEARLY
        for node in range(index * children, (index + (spare > 0)) * children):
            for seed in (anchor, rival):
                is_same = _NEARER * colour_difference(colours, node, seed) < spare
                prior[unsigned(node)] = prior[unsigned(seed if is_same else node)]
