"""The object network, which says for each basin of a view whether it is part of what was meant.

It is a U-Net on a graph. Channel 0 of a node is, all the way through, its log-odds so far.
"""

from collections.abc import Sequence

import numpy as np

from edgeseg.native.arrays import Array
from edgeseg.networks.boundaries import LEAST_LOGIT, probability
from edgeseg.networks.graphs import Tier
from edgeseg.networks.layers import dense
from edgeseg.networks.weights import shipped_layers

NAME = "objects"
LOOKS, CUES, WIDTH = 160, 41, 64  # channels from the picture, from the prompts, and inside
HIDDEN = (64, 96, 96)  # for each tier
DOWN, UP = (1, 2, 3), (3, 2)  # blocks in each tier
WEIGHT_BYTES = 2_400_000  # as float32, with the room that reading them takes
LEAST_AREA = 1e-4  # keeps the mean of an empty object finite


def embedded(looks: Array) -> Array:
    """The part of the input that no prompt changes."""
    layers = shipped_layers(NAME)
    return dense(dense(looks, layers["looks.0"], 0), layers["looks.2"])


def object_logits(embedding: Array, cues: Array, tiers: Sequence[Tier]) -> Array:
    """Each basin's log-odds."""
    layers = shipped_layers(NAME)
    nodes = embedding + dense(dense(cues, layers["cues.0"], 0), layers["cues.2"])
    return _through(nodes, tiers, 0)[:, 0].copy()


def _through(nodes: Array, tiers: Sequence[Tier], level: int) -> Array:
    tier = tiers[level]
    for index in range(DOWN[level]):
        nodes = _block(nodes, tier, f"down.{level}.{index}")
    if tier.groups:
        groups = tier.groups.of(nodes)
        nodes += (_through(groups, tiers, level + 1) - groups)[tier.groups.targets]
        for index in range(UP[level]):
            nodes = _block(nodes, tier, f"up.{level}.{index}")
    return nodes


def _block(nodes: Array, tier: Tier, name: str) -> Array:
    """A node hears from its neighbours, and compares itself with the object so far."""
    layers = shipped_layers(NAME)
    shares = probability(np.maximum(nodes[:, 0], LEAST_LOGIT)) * tier.areas
    whole = np.einsum("n,nc->c", shares / (shares.sum() + np.float32(LEAST_AREA)), nodes)[None]
    heard = np.hstack([nodes, tier.alike.of(nodes), tier.beside.of(nodes), abs(nodes - whole)])
    mix = layers[f"{name}.mix"]
    mix = mix._replace(biases=mix.biases + dense(whole, layers[f"{name}.whole"])[0])
    return nodes + dense(dense(heard, mix, 0), layers[f"{name}.change"])
