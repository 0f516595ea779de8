"""What the edge networks learn from, and their loss."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from edgeseg.native.arrays import Array
from edgeseg.networks import edges
from edgeseg.networks.edges import FIND_ALPHA, FIND_EDGE, SHARPEN_ALPHA, SHARPEN_EDGE, Reader
from tools.training.edge_samples import Patch, draw_patch, rough_prior
from tools.training.scenes import Photo, read_photos
from tools.training.unet import TorchUNet

BATCH, NEW_PATCHES, KEPT_PATCHES = 24, 5, 3000  # drawing a patch costs more than learning from it
LOG_ODDS = 6  # of an answer of 1
_EDGE, _ALPHA = 4, 5  # channels of a patch


class Tile(NamedTuple):
    """A square of one of a patch's levels, and the prior or the answer there."""

    patch: Patch
    level: int
    top: int
    left: int
    leans: Array

    @property
    def cells(self) -> Array:
        side = len(self.leans)
        return self.patch.levels[self.level][self.top :, self.left :][:side, :side]

    def finer(self, random: np.random.Generator) -> "Tile":
        """A tile of the next step, somewhere on this answer's outline."""
        side, half = len(self.leans), SHARPEN_EDGE.side // 2
        margin = half // 2 + 3 + 3 * (side > SHARPEN_EDGE.side)
        doubt = 1.001 - abs(self.leans[margin:-margin, margin:-margin])
        spot = divmod(int((doubt**0.3 * random.random(doubt.shape)).argmax()), len(doubt))
        corner = np.add(spot, margin - half // 2) + random.integers(-4, 5, 2)
        top, left = corner.clip(1, side - half - 1).tolist()
        leans = self.leans[top - 1 : top + half + 1, left - 1 : left + half + 1]
        for _ in range(2):  # bilinear, an axis at a time
            pairs = 0.75 * leans[1:-1, None] + 0.25 * np.stack([leans[:-2], leans[2:]], axis=1)
            leans = pairs.reshape(2 * half, -1).T
        return Tile(self.patch, self.level - 1, 2 * (self.top + top), 2 * (self.left + left), leans)


class Edges(nn.Module):
    """Each step learns from what the step before it really answers."""

    name, steps = "edges", 36_000

    def __init__(self) -> None:
        super().__init__()
        self.finding = TorchUNet(FIND_EDGE.network)
        self.edge, self.alpha = TorchUNet(SHARPEN_EDGE.network), TorchUNet(SHARPEN_ALPHA.network)
        for network in self.children():
            nn.init.zeros_(network.head.weight)
        self.patches: list[Patch] = []
        self.halfway: dict[int, list[Tile]] = {_EDGE: [], _ALPHA: []}

    @staticmethod
    def read_examples(data: Path, random: np.random.Generator) -> list[Photo]:
        return list(read_photos(data))

    def loss(self, photos: list[Photo], random: np.random.Generator) -> Tensor:
        """On a new batch. The last step gets the tiles that the batch before left halfway."""
        new = [draw_patch(photos, random) for _ in range(NEW_PATCHES)]
        self.patches = self.patches[-KEPT_PATCHES:] + new
        patches = [self.patches[at] for at in random.integers(len(self.patches), size=BATCH)]
        tiles = [Tile(patch, 2, 0, 0, rough_prior(patch, random)) for patch in patches]
        head, loss = _head(self.finding, tiles), torch.zeros(())
        for channel, first, later, network, share in (
            (_EDGE, FIND_EDGE, SHARPEN_EDGE, self.edge, 1),
            (_ALPHA, FIND_ALPHA, SHARPEN_ALPHA, self.alpha, 2),
        ):
            first_loss, found = _judged(head, tiles, first, channel)
            exact = [tile for tile in found if tile.patch.is_exact][::share]
            finer = [tile.finer(random) for tile in exact + self.halfway[channel]]
            later_loss, answers = _judged(_head(network, finer), finer, later, channel)
            self.halfway[channel] = answers[: len(exact)]
            loss = loss + first_loss + later_loss
        return loss


def _head(network: TorchUNet, tiles: list[Tile]) -> Tensor:
    colours = np.stack([tile.cells[..., :4] for tile in tiles]).reshape(len(tiles), -1, 4)
    maps = edges.features(colours, np.ascontiguousarray([tile.leans for tile in tiles]))
    inputs = torch.from_numpy(maps)[:, 1:-1, 1:-1].bfloat16().permute(0, 3, 1, 2)
    with torch.autocast("cpu", torch.bfloat16):
        return network(inputs)[0]


def _judged(
    head: Tensor, tiles: list[Tile], reader: Reader, channel: int
) -> tuple[Tensor, list[Tile]]:
    """The loss on the tiles' cores, and the tiles with the network's answers."""
    change = functional.pixel_shuffle(head[:, reader.channel : reader.channel + 4].float(), 2)
    leans = change[:, 0] + torch.from_numpy(np.stack([tile.leans for tile in tiles]))
    truth = torch.from_numpy(np.stack([tile.cells[..., channel] for tile in tiles])) / 255
    if channel == _EDGE:
        errors = functional.binary_cross_entropy_with_logits(
            LOG_ODDS * leans, truth, reduction="none"
        )
    else:  # going past a clear or solid truth is no error, as the answer is clipped
        errors = (leans + 1) / 2 - truth
        errors = errors * ~(((truth == 0) & (errors < 0)) | ((truth == 1) & (errors > 0)))
        errors = errors.abs() + 2 * errors.square()
        errors = errors * torch.tensor([0.05 + t.patch.is_exact for t in tiles])[:, None, None]
    core = slice(reader.halo - 1, 1 - reader.halo)
    answers = leans.detach().clamp(-1, 1).numpy()
    answered = [tile._replace(leans=each) for tile, each in zip(tiles, answers, strict=True)]
    return errors[:, core, core].mean(), answered
