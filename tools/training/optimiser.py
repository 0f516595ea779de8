"""Muon on a network's hidden layers, and AdamW on its other parameters."""

import torch
from torch import Tensor, nn

from tools.training.unet import Layer


class Optimiser:
    """The rate ramps up briefly, holds, and falls to zero over the last 60% of the steps."""

    def __init__(self, model: nn.Module, steps: int) -> None:
        self.model, self.steps = model, steps
        self.hidden = [each[0].weight for each in model.modules() if isinstance(each, Layer)]
        self.hidden += [each.weight for each in model.modules() if isinstance(each, nn.Linear)]
        self.momenta = [torch.zeros_like(weight) for weight in self.hidden]
        hidden = set(self.hidden)
        others = [each for each in model.parameters() if each not in hidden]
        self.adam = torch.optim.AdamW(others, weight_decay=0.01, fused=True)

    def learn(self, step: int, loss: Tensor) -> None:
        """Take one step down the loss."""
        rate = min((step + 1) / 50, 1, (1 - step / self.steps) / 0.6)
        self.model.zero_grad()
        loss.backward()
        self.adam.param_groups[0]["lr"] = 0.004 * rate
        self.adam.step()
        with torch.no_grad():
            for weight, momentum in zip(self.hidden, self.momenta, strict=True):
                momentum.lerp_(weight.grad, 0.1)
                update = _orthogonalised(weight.grad.lerp(momentum, 0.9).flatten(1))
                weight.mul_(1 - 0.001 * rate).sub_(update.view(weight.shape), alpha=0.015 * rate)


def _orthogonalised(matrix: Tensor) -> Tensor:
    """Push every singular value towards 1 by Newton-Schulz steps."""
    matrix = (matrix / (matrix.norm() + 1e-9)).bfloat16()
    for _ in range(5):
        gram = matrix @ matrix.T
        polynomial = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        matrix = torch.addmm(matrix, polynomial, matrix, beta=3.4445)
    return matrix
