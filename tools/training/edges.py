"""What the edge networks learn from, and their loss."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from edgeseg.native.arrays import Array
from edgeseg.networks import edges
from edgeseg.networks.edges import FIND_ALPHA, FIND_EDGE, SHARPEN_ALPHA, SHARPEN_EDGE
from tools.training.edge_samples import Mix, Patch, draw_patch, rough_prior
from tools.training.scenes import Photo, read_photos
from tools.training.unet import TorchUNet

NEW_PATCHES, KEPT_PATCHES = 5, 3000  # drawing a patch costs more than learning from it
LOG_ODDS = 6  # of an answer of 1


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

    def finer(self, random: np.random.Generator) -> Tile:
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

    name, steps, batch = "edges", 22_000, 28
    readers, channel = (FIND_EDGE, SHARPEN_EDGE), 4  # of a patch
    mix = Mix(real=0.28, flat=0.08, furry=0.1, blurred=0.04, astray=0.85)

    def __init__(self) -> None:
        super().__init__()
        self.finder, self.sharpener = (TorchUNet(reader.network) for reader in self.readers)
        for network in self.children():
            nn.init.zeros_(network.head.weight)
        self.patches: list[Patch] = []
        self.halfway: list[Tile] = []

    @staticmethod
    def read_examples(data: Path, random: np.random.Generator) -> list[Photo]:
        return list(read_photos(data))

    def loss(self, photos: list[Photo], random: np.random.Generator) -> Tensor:
        """On a new batch. The last step gets the tiles that the batch before left halfway."""
        new = [draw_patch(photos, self.mix, random) for _ in range(NEW_PATCHES)]
        self.patches = self.patches[-KEPT_PATCHES:] + new
        patches = [self.patches[at] for at in random.integers(len(self.patches), size=self.batch)]
        tiles = [Tile(patch, 2, 0, 0, rough_prior(patch, random)) for patch in patches]
        first_loss, found = self._judged(self.finder, tiles, self.readers[0].halo)
        exact = [tile for tile in found if tile.patch.is_exact]
        finer = [tile.finer(random) for tile in exact + self.halfway]
        later_loss, answers = self._judged(self.sharpener, finer, self.readers[1].halo)
        self.halfway = answers[: len(exact)]
        return first_loss + later_loss

    def errors(self, leans: Tensor, truth: Tensor) -> Tensor:
        return functional.binary_cross_entropy_with_logits(
            LOG_ODDS * leans, truth, reduction="none"
        )

    def _judged(
        self, network: TorchUNet, tiles: list[Tile], halo: int
    ) -> tuple[Tensor, list[Tile]]:
        """The loss on the tiles' cores, and the tiles with the network's answers."""
        cells, priors = (
            np.stack([t.cells for t in tiles]),
            np.ascontiguousarray([t.leans for t in tiles]),
        )
        maps = edges.features(cells[..., :4].reshape(len(tiles), -1, 4).copy(), priors)
        with torch.autocast("cpu", torch.bfloat16):
            head, _ = network(torch.from_numpy(maps)[:, 1:-1, 1:-1].bfloat16().permute(0, 3, 1, 2))
        leans = functional.pixel_shuffle(head[:, :4].float(), 2)[:, 0] + torch.from_numpy(priors)
        errors = self.errors(leans, torch.from_numpy(cells[..., self.channel]) / 255)
        core, answers = slice(halo - 1, 1 - halo), leans.detach().clamp(-1, 1).numpy()
        answered = [tile._replace(leans=each) for tile, each in zip(tiles, answers, strict=True)]
        return errors[:, core, core].mean(), answered


class Mattes(Edges):
    """The same steps for alpha, which only composites know."""

    name, steps, batch = "mattes", 10_000, 20
    readers, channel = (FIND_ALPHA, SHARPEN_ALPHA), 5
    mix = Mix(real=0, flat=0.05, furry=0.2, blurred=0.35, astray=0.4)

    def errors(self, leans: Tensor, truth: Tensor) -> Tensor:
        """Going past a clear or solid truth is no error, as the answer is clipped."""
        errors = (leans + 1) / 2 - truth
        errors = errors * ~(((truth == 0) & (errors < 0)) | ((truth == 1) & (errors > 0)))
        return errors.abs() + 2 * errors.square()
