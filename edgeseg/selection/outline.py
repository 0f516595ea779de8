"""From the chosen basins to a full-size mask that keeps to every prompt."""

import math

import numpy as np

from edgeseg.native.arrays import Array
from edgeseg.refinement.canvas import Canvas
from edgeseg.refinement.descent import EDGE, Descent, Placed, first_cell
from edgeseg.refinement.tiles import cells_of
from edgeseg.selection.frames import Frame
from edgeseg.selection.prompts import Prompts
from edgeseg.selection.search import Finding
from edgeseg.source.header import Picture
from edgeseg.source.pixels import strips
from edgeseg.structures.colour import blur
from edgeseg.structures.components import connected_pieces

_SPECK = 0.03  # of the object's area: a piece without a tap must be larger
_SOFTNESS = 0.8  # pixels of the view. It tells the edge networks how far basins may be off.
_TAP_RADIUS = 1.5  # in pixels of the view, where only the tap speaks for a spot


def descent_for(
    frame: Frame, view_pixels: int, edge_pixels: float, threads: int, lean: bool
) -> Descent:
    """The edge networks read the frame until it has about `edge_pixels` cells."""
    first = first_cell(2 * math.sqrt(frame.area / view_pixels))
    return Descent(EDGE, first, first_cell(2 * math.sqrt(frame.area / edge_pixels)), threads, lean)


def full_mask(picture: Picture, prompts: Prompts, finding: Finding, descent: Descent) -> Array:
    """(H, W) booleans."""
    frame, mask = finding.view.frame, np.zeros(picture.pixels.shape, bool)
    chosen = _chosen(prompts, finding)
    lean = blur(chosen[None] * np.float32(2) - 1, _SOFTNESS)[0]
    cells = cells_of((lean > 0).astype(np.int32), np.minimum(abs(lean), 1))
    canvas = Canvas.of_labels(mask, np.array([False, True])).within(frame.slices)
    rough = Placed(cells, (0, 0, cells.shape[1], cells.shape[0]))
    descent.paint(picture.cropped(frame.slices), rough, canvas)
    if limit := prompts.limit:
        within = mask[frame.slices]
        left, top, right, bottom = limit.inside(frame)
        within[:top] = within[bottom:] = within[:, :left] = within[:, right:] = False
        if not mask[limit.slices].any():  # nothing in it stands out, so all of it is meant
            mask[limit.slices] = True
    if picture.mask:
        for rows in strips(picture.pixels.shape):
            mask[rows] &= picture.mask.read(rows)
    _honour_taps(mask, prompts, _TAP_RADIUS * math.sqrt(frame.area / chosen.size))
    return mask


def _chosen(prompts: Prompts, finding: Finding) -> Array:
    """Booleans for the view's pixels."""
    view, chances = finding.view, finding.chances
    chosen = (chances > 0.5)[view.basins]
    inside, outside = view.basins_at(prompts.inside), view.basins_at(prompts.outside)
    for basin in set(inside.tolist()) & set(outside.tolist()):  # it goes to the nearer tap
        ys, xs = np.nonzero(view.basins == basin)
        near, far = (_nearest(xs, ys, view.placed(taps + 0.5) - 0.5) for taps in prompts[:2])
        chosen[ys, xs] = near < far
    pieces, count = connected_pieces(chosen.view(np.int8) - 1)
    areas = np.bincount(pieces.ravel() + 1, minlength=count + 1)
    areas[0] = 0
    is_kept = areas > _SPECK * areas.sum()
    xs, ys = view.pixels_at(prompts.inside).T
    is_kept[pieces[ys, xs] + 1], is_kept[0] = True, False
    return is_kept[pieces + 1]


def _nearest(xs: Array, ys: Array, taps: Array) -> Array:
    distances = np.full(xs.size, np.inf)
    for x, y in taps:
        np.minimum(distances, np.hypot(xs - x, ys - y), out=distances)
    return distances


def _honour_taps(mask: Array, prompts: Prompts, radius: float) -> None:
    """A tap that the outline passed by gets a disc, which stops short of the opposite taps."""
    whole = Frame.whole(mask.shape)
    for value, taps, opposite in ((True, *prompts[:2]), (False, prompts.outside, prompts.inside)):
        for x, y in taps[mask[taps[:, 1], taps[:, 0]] != value].tolist():
            reach = min(radius, np.hypot(*(opposite - (x, y)).T).min(initial=np.inf) / 2)
            box = Frame(x, y, x + 1, y + 1).grown(reach, reach, whole).slices
            ys, xs = np.ogrid[box]
            mask[box][np.hypot(ys - y, xs - x) <= reach] = value
