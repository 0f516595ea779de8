"""Train the boundary network of `method="contour"` on BSDS500 train and write its weights.

python tools/train_contour.py [DATA]
"""

import argparse
import itertools
from pathlib import Path

import cv2
import numpy as np
import torch
from contour_samples import Example, draw_sample, read_examples
from torch import Tensor, nn
from torch.nn import functional
from tqdm import trange

from edgeseg.native.arrays import LANES, Array
from edgeseg.networks.boundaries import BOUNDARIES, CONTRAST_FLOOR
from edgeseg.networks.weights import Convolutions, weights_path, write_weights

_, _, WIDTHS, DEPTHS, DECODED = BOUNDARIES
WEIGHTS = weights_path(BOUNDARIES.name)
STEPS = 30_000
BATCH = 8
HELD_OUT = 4  # with --hold-out, one picture in this many
# The head has four channels, for 2×2 pixels, for each target: on a line, major, near a line.
LOSS_WEIGHTS = torch.tensor([7.0, 2.0, 1.0]).repeat_interleave(4)
BOUNDARY_WEIGHTS = torch.tensor([1.7, 1.0, 1.0]).repeat_interleave(4)
GUESS_WEIGHT = 0.2


class Layer(nn.Sequential):
    """A convolution and the batch normalisation that is folded into it on export."""

    def __init__(self, inputs: int, outputs: int, side: int = 3, stride: int = 1) -> None:
        convolution = nn.Conv2d(inputs, outputs, side, stride, (side - 1) // 2, bias=False)
        super().__init__(convolution, nn.BatchNorm2d(outputs))


class Network(nn.Module):
    """`boundary_logits` in torch, with residual links and two coarse outputs to help it learn."""

    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList([Layer(3, WIDTHS[0], side=4, stride=2)])
        self.down.extend(Layer(*pair, stride=2) for pair in itertools.pairwise(WIDTHS))
        self.encode = nn.ModuleList(
            nn.ModuleList(Layer(width, width) for _ in range(depth))
            for width, depth in zip(WIDTHS, DEPTHS, strict=True)
        )
        below = (*DECODED[1:], WIDTHS[-1])
        self.up = nn.ModuleList(Layer(*pair, side=1) for pair in zip(below, WIDTHS, strict=False))
        self.decode = nn.ModuleList(Layer(*pair) for pair in zip(WIDTHS, DECODED, strict=False))
        self.head = nn.Conv2d(DECODED[0], LANES, 3, padding=1)
        self.guess = nn.ModuleList(nn.Conv2d(width, 2, 1) for width in DECODED[1:])
        for output in (self.head, *self.guess):
            nn.init.constant_(output.bias, -2)

    def forward(self, rgb: Tensor) -> tuple[Tensor, list[Tensor]]:
        """The head's logits and the coarse guesses, for (n, h, w, 3) with sides of 16k."""
        mean = rgb.mean((1, 2, 3), keepdim=True)
        deviation = (rgb - mean).square().mean((1, 2, 3), keepdim=True).sqrt()
        features = ((rgb - mean) / (deviation + CONTRAST_FLOOR)).permute(0, 3, 1, 2)
        skips, guesses = [], []
        for down, layers in zip(self.down, self.encode, strict=True):
            features = down(features).relu_()
            for layer in layers:
                features = layer(features).add_(features).relu_()
            skips.append(features)
        for level in reversed(range(len(DECODED))):
            features = functional.interpolate(self.up[level](features), scale_factor=2)
            features = self.decode[level](features.add_(skips[level]).relu_()).relu_()
            if level > 0:
                guesses.append(self.guess[level - 1](features))
        return self.head(features)[:, : len(LOSS_WEIGHTS)], guesses

    @torch.no_grad()
    def export(self) -> Convolutions:
        """Plain convolutions. A residual link is a 1 added at the centre of a filter."""
        self.eval()
        convolutions = {
            "head": (self.head.weight.numpy(force=True), self.head.bias.numpy(force=True))
        }
        for name, layer in self.named_modules():
            if isinstance(layer, Layer):
                fused = nn.utils.fuse_conv_bn_eval(*layer)
                if name.startswith("encode"):
                    fused.weight[:, :, 1, 1] += torch.eye(fused.out_channels)
                convolutions[name] = fused.weight.numpy(force=True), fused.bias.numpy(force=True)
        return convolutions


def loss_of(network: Network, rgb: Array, targets: Array) -> Tensor:
    """Cross-entropy against the share of people who drew each boundary."""
    with torch.autocast("cpu", torch.bfloat16):
        logits, guesses = network(torch.from_numpy(rgb).float())
    count, height, width, maps = targets.shape
    cells = torch.from_numpy(targets).view(count, height // 2, 2, width // 2, 2, maps)
    truth = cells.permute(0, 1, 3, 5, 2, 4).flatten(3).float().div_(255)
    entropy = functional.binary_cross_entropy_with_logits
    logits = logits.permute(0, 2, 3, 1).float()
    loss = entropy(logits, truth, LOSS_WEIGHTS, pos_weight=BOUNDARY_WEIGHTS)
    wide = truth[..., 4::4].permute(0, 3, 1, 2)
    for guess in guesses:
        pooled = functional.avg_pool2d(wide, wide.shape[2] // guess.shape[2])
        loss = loss + GUESS_WEIGHT * entropy(guess.float(), pooled)
    return loss


class Trainer:
    """Muon on the hidden convolutions, and AdamW on the other parameters."""

    def __init__(self, examples: list[Example], seed: int) -> None:
        torch.manual_seed(seed)
        self.examples, self.random = examples, np.random.default_rng(seed)
        self.network = Network().to(memory_format=torch.channels_last)
        self.hidden = [each[0].weight for each in self.network.modules() if isinstance(each, Layer)]
        self.momenta = [torch.zeros_like(weight) for weight in self.hidden]
        hidden = set(self.hidden)
        others = [each for each in self.network.parameters() if each not in hidden]
        self.adam = torch.optim.AdamW(others, weight_decay=0.01, fused=True)

    def step(self, rate: float) -> float:
        """Learn from one batch, at a share of the full learning rate, and return its loss."""
        samples = [draw_sample(self.examples, self.random) for _ in range(BATCH)]
        loss = loss_of(self.network, *map(np.stack, zip(*samples, strict=True)))
        self.network.zero_grad()
        loss.backward()
        self.adam.param_groups[0]["lr"] = 0.004 * rate
        self.adam.step()
        with torch.no_grad():
            for weight, momentum in zip(self.hidden, self.momenta, strict=True):
                momentum.lerp_(weight.grad, 0.1)
                update = _orthogonalised(weight.grad.lerp(momentum, 0.9).flatten(1))
                weight.mul_(1 - 0.001 * rate).sub_(update.view(weight.shape), alpha=0.015 * rate)
        return loss.item()


def _orthogonalised(matrix: Tensor) -> Tensor:
    """Push every singular value towards 1 by Newton-Schulz steps."""
    matrix = matrix / (matrix.norm() + 1e-9)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.775 * gram) @ matrix
    return matrix


def learning_rate(step: int, steps: int) -> float:
    """A short ramp up, a plateau, and a ramp down to zero over the second half."""
    return min((step + 1) / 50, 1, 2 * (1 - step / steps))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=Path("../shared/data"))
    parser.add_argument("-o", "--output", type=Path, default=WEIGHTS)
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--hold-out", action="store_true", help="leave out every fourth picture, to tune on"
    )
    options = parser.parse_args()
    torch.set_num_threads(1)  # the sums' order, and so the weights, would follow the thread count
    cv2.setNumThreads(1)
    examples = read_examples(options.data)
    if options.hold_out:
        del examples[::HELD_OUT]
    trainer = Trainer(examples, options.seed)
    for step in (progress := trange(options.steps)):
        loss = trainer.step(learning_rate(step, options.steps))
        progress.set_postfix(loss=loss, refresh=False)
    write_weights(trainer.network.export(), options.output)


if __name__ == "__main__":
    main()
