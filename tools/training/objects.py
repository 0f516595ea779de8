"""`edgeseg.networks.objects` in torch, and its loss."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from edgeseg.networks import objects
from edgeseg.networks.graphs import Links, Tier
from edgeseg.networks.objects import CUES, DOWN, HIDDEN, LEAST_AREA, LOOKS, UP, WIDTH
from tools.training.object_samples import Objects
from tools.training.pretend_user import Attempt
from tools.training.scenes import read_photos

BATCH, ATTEMPTS = 8, 96  # each step goes on with some of the attempts that are under way
EARLY_WEIGHT = 0.15


class _Linked(torch.autograd.Function):
    @staticmethod
    def forward(context, values: Tensor, links: Links) -> Tensor:
        context.links = links
        return torch.from_numpy(links.of(values.detach().numpy()))

    @staticmethod
    def backward(context, slopes: Tensor) -> tuple[Tensor, None]:
        return torch.from_numpy(context.links.transposed().of(slopes.contiguous().numpy())), None


class Graphs:
    """One tier of several views, side by side."""

    def __init__(self, tiers: tuple[Tier, ...]) -> None:
        self.areas = torch.from_numpy(np.concatenate([tier.areas for tier in tiers]))
        self.alike, self.beside = (_joined([tier[at] for tier in tiers]) for at in (1, 2))
        self.groups = tiers[0].groups and _joined([tier.groups for tier in tiers])
        self.sizes = [tier.areas.size for tier in tiers]
        owners = torch.repeat_interleave(torch.tensor(self.sizes))
        self.members = functional.one_hot(owners).float()
        count = len(owners)
        ends = np.arange(count, dtype=np.int32), owners.int().numpy()
        self.spread = Links(*ends, np.ones(count, np.float32), count, len(tiers))


def _joined(parts: list[Links]) -> Links:
    starts = np.cumsum([(0, 0)] + [part[3:] for part in parts], axis=0).tolist()
    moved = (
        (part.targets + row, part.sources + column, part.shares)
        for part, (row, column) in zip(parts, starts, strict=False)
    )
    return Links(*map(np.concatenate, zip(*moved, strict=True)), *starts[-1])


class Block(nn.Module):
    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.mix, self.whole = nn.Linear(4 * WIDTH, hidden), nn.Linear(WIDTH, hidden)
        self.change = nn.Linear(hidden, WIDTH)
        nn.init.zeros_(self.change.weight)

    def forward(self, nodes: Tensor, graphs: Graphs) -> Tensor:
        shares = nodes.detach()[:, 0].sigmoid() * graphs.areas
        shares = shares / (graphs.members @ (shares @ graphs.members) + LEAST_AREA)
        whole = _Linked.apply(nodes, graphs.spread.transposed()._replace(shares=shares.numpy()))
        near = [_Linked.apply(nodes, links) for links in (graphs.alike, graphs.beside)]
        heard = nodes, *near, (nodes - _Linked.apply(whole, graphs.spread)).abs()
        mixed = _Linked.apply(self.whole(whole) + self.mix.bias, graphs.spread)
        with torch.autocast("cpu", torch.bfloat16):
            for part, weight in zip(heard, self.mix.weight.split(WIDTH, dim=1), strict=True):
                mixed = torch.addmm(mixed, part, weight.T)  # quicker than joining the parts
            return nodes + self.change(mixed.relu())


class TorchObjects(nn.Module):
    name = objects.NAME

    def __init__(self) -> None:
        super().__init__()
        self.looks, self.cues = (
            nn.Sequential(nn.Linear(inputs, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH))
            for inputs in (LOOKS, CUES)
        )
        self.down, self.up = (
            nn.ModuleList(
                nn.ModuleList(Block(hidden) for _ in range(depth))
                for hidden, depth in zip(HIDDEN, depths, strict=False)
            )
            for depths in (DOWN, UP)
        )

    def forward(self, looks: Tensor, cues: Tensor, tiers: list[Graphs]) -> list[Tensor]:
        """The basins' log-odds after their first blocks, after the groups', and at the end."""
        with torch.autocast("cpu", torch.bfloat16):
            nodes = self.looks(looks) + self.cues(cues)
        return [each[:, 0] for each in self._through(nodes.float(), tiers, 0)]

    def _through(self, nodes: Tensor, tiers: list[Graphs], level: int) -> list[Tensor]:
        graphs = tiers[level]
        for block in self.down[level]:
            nodes = block(nodes, graphs)
        stages = [nodes]
        if graphs.groups:
            groups = _Linked.apply(nodes, graphs.groups)
            back = graphs.groups.transposed()._replace(shares=np.ones(len(nodes), np.float32))
            change = self._through(groups, tiers, level + 1)[-1] - groups
            stages.append(nodes := nodes + _Linked.apply(change, back))
            for block in self.up[level]:
                nodes = block(nodes, graphs)
        return [*stages, nodes]

    def export(self) -> dict:
        """Each layer as a convolution of side 1, for `write_weights`."""
        return {
            name: (each.weight.numpy(force=True)[..., None, None], each.bias.numpy(force=True))
            for name, each in self.named_modules()
            if isinstance(each, nn.Linear)
        }


class Selecting(nn.Module):
    """It learns from the taps that its own mistakes call for."""

    name, steps = objects.NAME, 38_000

    def __init__(self) -> None:
        super().__init__()
        self.network, self.attempts = TorchObjects(), []

    @staticmethod
    def read_examples(data: Path, random: np.random.Generator) -> Objects:
        return Objects(list(read_photos(data)), random)

    def loss(self, examples: Objects, random: np.random.Generator) -> Tensor:
        """1 - IoU, and cross-entropy against the share of each basin that is the object."""
        while len(self.attempts) < ATTEMPTS:
            self.attempts.append(Attempt(examples.draw(random), random))
        batch = [self.attempts.pop(random.integers(len(self.attempts))) for _ in range(BATCH)]
        tiers = [Graphs(each) for each in zip(*(each.view.tiers for each in batch), strict=True)]
        columns = zip(
            *((each.view.looks, each.question(), each.shares) for each in batch), strict=True
        )
        looks, cues, truth = (torch.from_numpy(np.concatenate(each)).float() for each in columns)
        logits = torch.stack(self.network(looks, cues, tiers))
        chances, sums = logits.sigmoid(), tiers[0].members * tiers[0].areas[:, None]
        both = (chances * truth) @ sums
        either = (chances + truth) @ sums - both + LEAST_AREA
        entropy = functional.binary_cross_entropy_with_logits(
            logits, truth.expand_as(logits), reduction="none"
        )
        losses = 1 - both / either + 0.5 * entropy @ sums / either.detach().clamp(min=0.03) ** 0.7
        for attempt, answer in zip(batch, chances[-1].detach().split(tiers[0].sizes), strict=True):
            if attempt.hear(answer.numpy()):
                self.attempts.append(attempt)
        return losses[-1].mean() + EARLY_WEIGHT * losses[:-1].mean(dim=1).sum()
