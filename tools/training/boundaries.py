"""What the boundary network learns from, and its loss."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from edgeseg.networks.boundaries import BOUNDARIES, CONTRAST_FLOOR
from tools.training.boundary_samples import SIDE, Example, draw_sample
from tools.training.drawn import draw_scene
from tools.training.scenes import read_photos, scene_of
from tools.training.unet import TorchUNet

BATCH = 8
DRAWN_SCENES = 200
# The head has four channels, for 2×2 pixels, for each target: on a line, major, near a line.
LOSS_WEIGHTS = torch.tensor([7.0, 1.0, 1.0]).repeat_interleave(4)
BOUNDARY_WEIGHTS = torch.tensor([1.7, 1.0, 1.0]).repeat_interleave(4)
UNLABELLED_WEIGHT = 0.3  # where no mask lies, there may still be a boundary
GUESS_WEIGHT = 0.15
entropy = functional.binary_cross_entropy_with_logits


class Boundaries(nn.Module):
    """The network, with coarse outputs that only help it learn."""

    name, steps = BOUNDARIES.name, 40_000

    def __init__(self) -> None:
        super().__init__()
        self.network = TorchUNet(BOUNDARIES)
        self.guess = nn.ModuleList(nn.Conv2d(each, 2, 1) for each in BOUNDARIES.decoded[1:])
        for output in (self.network.head, *self.guess):
            nn.init.constant_(output.bias, -2)

    @staticmethod
    def read_examples(data: Path, random: np.random.Generator) -> list[Example]:
        """The photos, then the drawn scenes."""
        photos = list(map(scene_of, read_photos(data)))
        drawn = [draw_scene(photos, random) for _ in range(DRAWN_SCENES)]
        return [Example.of(scene) for scene in photos + drawn]

    def loss(self, examples: list[Example], random: np.random.Generator) -> Tensor:
        """On a new batch: cross-entropy against the share of levels that have each boundary."""
        samples = [draw_sample(examples, random) for _ in range(BATCH)]
        rgb, targets = (torch.from_numpy(np.stack(each)) for each in zip(*samples, strict=True))
        with torch.autocast("cpu", torch.bfloat16):
            logits, decoded = self.network(standardised(rgb.float()))
            guesses = [guess(level) for guess, level in zip(self.guess, decoded[1:], strict=True)]
        cells = targets.view(BATCH, SIDE // 2, 2, SIDE // 2, 2, -1).permute(0, 1, 3, 5, 2, 4)
        truth, labelled = (cells.flatten(3).float() / 255).split(len(LOSS_WEIGHTS), dim=3)
        weight = UNLABELLED_WEIGHT + (1 - UNLABELLED_WEIGHT) * labelled[..., :1]
        logits = logits.permute(0, 2, 3, 1)[..., : len(LOSS_WEIGHTS)].float()
        loss = entropy(logits, truth, weight * LOSS_WEIGHTS, pos_weight=BOUNDARY_WEIGHTS)
        wide = truth[..., 4::4].permute(0, 3, 1, 2)
        for guess in guesses:
            pooled = functional.avg_pool2d(wide, wide.shape[2] // guess.shape[2])
            loss = loss + GUESS_WEIGHT * entropy(guess.float(), pooled)
        return loss


def standardised(rgb: Tensor) -> Tensor:
    """(n, h, w, 3) pictures as the network takes them."""
    centred = rgb - rgb.mean((1, 2, 3), keepdim=True)
    deviation = centred.square().mean((1, 2, 3), keepdim=True).sqrt()
    return (centred / (deviation + CONTRAST_FLOOR)).permute(0, 3, 1, 2)
