"""Finds the object among the basins, looking closer or wider until its frame suits it."""

from typing import NamedTuple

import numpy as np

from edgeseg.native.arrays import Array
from edgeseg.networks import objects
from edgeseg.networks.boundaries import LEAST_LOGIT, probability
from edgeseg.selection.cues import cues
from edgeseg.selection.frames import Frame, Sketch
from edgeseg.selection.prompts import Prompts
from edgeseg.selection.view import View
from edgeseg.source.header import Picture

MOST_LOOKS = 3
_GLANCE = 0.45  # of a view's pixels, where it only has to find out how large the object is
_TAPPED = 10.0  # log-odds


class Finding(NamedTuple):
    """The last view, and what the network made of it."""

    view: View
    embedding: Array
    chances: Array  # for each basin

    @property
    def estimate(self) -> Sketch:
        return Sketch(self.chances[self.view.basins], self.view.frame)


def search(
    picture: Picture,
    prompts: Prompts,
    last: Finding | None,
    pixels: int,
    threads: int,
    looks: int = MOST_LOOKS,
) -> Finding:
    """`last` is the finding before the newest prompt, if there was one."""
    whole, is_first = Frame.whole(picture.pixels.shape), last is None
    for look in range(looks):
        estimate = last.estimate if last else None
        frame = prompts.frame(whole, last.view.frame if last else None, estimate)
        if last is None or frame != last.view.frame:
            is_glance = not (last or prompts.box or prompts.guess)
            view = View.of(
                picture, frame, round(pixels * _GLANCE) if is_glance else pixels, threads
            )
            view = view if prompts.colours is None else view.in_true_colours()
            embedding = objects.embedded(view.looks)
        elif look > is_first:  # a first answer gains from being asked about again
            break
        else:
            view, embedding, _ = last
        logits = objects.object_logits(embedding, cues(view, prompts, estimate), view.tiers)
        logits[view.basins_at(prompts.outside)] = -_TAPPED
        logits[view.basins_at(prompts.inside)] = _TAPPED
        last = Finding(view, embedding, probability(np.maximum(logits, LEAST_LOGIT)))
    assert last
    return last
