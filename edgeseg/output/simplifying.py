"""Douglas and Peucker's simplification of one border, which never makes borders meet.

A chord is taken only if no other border has a pixel corner between it and the stretch that it
stands for. Ties go by place, not by order, so a border comes out the same from either side.
"""

from edgeseg.native import helper
from edgeseg.native.arrays import U8, I32x2, LabelMap
from edgeseg.native.casts import signed, unsigned

X, Y, IS_NODE = range(3)  # columns of a path. Three regions meet at a node.
_OUTSIDE = -1


@helper
def label_at(labels: LabelMap, x: int, y: int) -> int:
    """Past the picture, each side counts as a region of its own, which keeps its corners."""
    if not 0 <= y < len(labels):
        return _OUTSIDE
    return signed(labels[unsigned(y), unsigned(x)]) if 0 <= x < labels.shape[1] else 2 * _OUTSIDE


@helper
def simplify_arc(labels: LabelMap, arc: I32x2, tolerance: float, stack: I32x2, kept: U8) -> None:
    """Flag the points to keep. A bent arc keeps one between its ends and a loop three.

    So two arcs between the same nodes never fall together.
    """
    last = len(arc) - 1
    for at in range(last + 1):
        kept[at] = tolerance == 0 or at in (0, last)
    is_loop = arc[0, X] == arc[last, X] and arc[0, Y] == arc[last, Y]
    stack[0, 0], stack[0, 1], stack[0, 2], depth = 0, last, 1 + is_loop, signed(tolerance > 0)
    while depth:
        depth -= 1
        first, last, forced = stack[depth, 0], stack[depth, 1], stack[depth, 2]
        if last - first < 2:
            continue
        part = arc[first : last + 1]
        farthest, squared = _farthest(part)
        if forced > 0 or squared > tolerance**2 or _sweeps_a_border(labels, part):
            kept[first + farthest] = 1
            for start, end in ((signed(first), first + farthest), (first + farthest, signed(last))):
                stack[depth, 0], stack[depth, 1], stack[depth, 2] = start, end, forced - 1
                depth += 1


@helper
def _from_first(part: I32x2, at: int) -> tuple[int, int]:
    return signed(part[at, X]) - part[0, X], signed(part[at, Y]) - part[0, Y]


@helper
def _farthest(part: I32x2) -> tuple[int, float]:
    """The inner point that lies farthest from the chord, and its squared distance."""
    across, down = _from_first(part, len(part) - 1)
    length, best, most = across * across + down * down, 1, -1.0
    for at in range(1, len(part) - 1):
        x, y = _from_first(part, at)
        along = x * across + y * down
        if along <= 0:
            squared = float(x * x + y * y)
        elif along >= length:
            squared = float((x - across) ** 2 + (y - down) ** 2)
        else:
            squared = float(x * down - y * across) ** 2 / length
        is_earlier = (part[at, Y], part[at, X]) < (part[best, Y], part[best, X])
        if squared > most or (squared == most and is_earlier):
            best, most = at, squared
    return best, most


@helper
def _sweeps_a_border(labels: LabelMap, part: I32x2) -> bool:
    """Look at every corner in the strip along the chord that holds the part."""
    across, down = _from_first(part, len(part) - 1)
    least = most = left = right = top = bottom = 0
    own = 1
    for at in range(1, len(part)):
        (x, y), (last_x, last_y) = _from_first(part, at), _from_first(part, at - 1)
        least, most = min(least, x * down - y * across), max(most, x * down - y * across)
        left, right, top, bottom = min(left, x), max(right, x), min(top, y), max(bottom, y)
        own += abs(x - last_x) + abs(y - last_y)
    for is_thorough in (False, True):  # mostly, a count shows that all of them are its own
        found = 0
        for y in range(top, bottom + 1):
            start, stop = left, right
            if down:
                low, high = (least, most) if down > 0 else (most, least)
                start = max(left, -(-(low + y * across) // down))
                stop = min(right, (high + y * across) // down)
            for x in range(start, stop + 1):
                if _is_on_a_border(labels, part[0, X] + x, part[0, Y] + y):
                    found += 1
                    if is_thorough and _is_swept(part, x, y):
                        return True
        if found == own:
            break
    return False


@helper
def _is_on_a_border(labels: LabelMap, x: int, y: int) -> bool:
    own, above = label_at(labels, x, y), label_at(labels, x, y - 1)
    return (
        own != above or own != label_at(labels, x - 1, y) or own != label_at(labels, x - 1, y - 1)
    )


@helper
def _is_swept(part: I32x2, x: int, y: int) -> bool:
    """Whether a corner that is not on the part lies on the chord, or between the two."""
    winding, is_on_chord = 0, False
    for at in range(len(part)):
        (from_x, from_y), (to_x, to_y) = (
            _from_first(part, at),
            _from_first(part, (at + 1) % len(part)),
        )
        side = (to_x - from_x) * (y - from_y) - (to_y - from_y) * (x - from_x)
        if side == 0 and (x - from_x) * (x - to_x) + (y - from_y) * (y - to_y) <= 0:
            if at < len(part) - 1:
                return False
            is_on_chord = True
        winding += signed(from_y <= y < to_y and side > 0) - signed(to_y <= y < from_y and side < 0)
    return is_on_chord or winding != 0
