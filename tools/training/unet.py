"""`edgeseg.networks.unet` in torch, with normalisation and residual links to help it learn."""

import itertools

import torch
from torch import Tensor, nn
from torch.nn import functional

from edgeseg.native.arrays import LANES
from edgeseg.networks.unet import UNet


class Layer(nn.Sequential):
    """A convolution and the batch normalisation that is folded into it on export."""

    def __init__(self, inputs: int, outputs: int, side: int = 3, stride: int = 1) -> None:
        convolution = nn.Conv2d(inputs, outputs, side, stride, (side - 1) // 2, bias=False)
        super().__init__(convolution, nn.BatchNorm2d(outputs))


class TorchUNet(nn.Module):
    """The network that a description stands for, under the same layer names."""

    def __init__(self, net: UNet) -> None:
        super().__init__()
        self.name = net.name
        self.down = nn.ModuleList([Layer(net.inputs, net.widths[0], side=4, stride=2)])
        self.down.extend(Layer(*pair, stride=2) for pair in itertools.pairwise(net.widths))
        self.encode = nn.ModuleList(
            nn.ModuleList(Layer(width, width) for _ in range(depth))
            for width, depth in zip(net.widths, net.depths, strict=True)
        )
        below = (*net.decoded[1:], net.widths[-1])
        self.up = nn.ModuleList(map(Layer, below, net.widths, itertools.repeat(1)))
        self.decode = nn.ModuleList(map(Layer, net.widths[:-1], net.decoded, strict=True))
        self.head = nn.Conv2d(net.decoded[0], LANES, net.head_side, padding="same")

    def forward(self, features: Tensor) -> tuple[Tensor, list[Tensor]]:
        """The head's map, and what each level ends with, finest first."""
        skips, decoded = [], []
        for down, layers in zip(self.down, self.encode, strict=True):
            features = down(features).relu_()
            for layer in layers:
                features = layer(features).add_(features).relu_()
            skips.append(features)
        for level in reversed(range(len(self.decode))):
            features = functional.interpolate(self.up[level](features), scale_factor=2)
            features = self.decode[level](features.add_(skips[level]).relu_()).relu_()
            decoded.insert(0, features)
        return self.head(features), decoded

    @torch.no_grad()
    def export(self) -> dict:
        """Plain convolutions, for `write_weights`. A residual link is a 1 at a filter's centre."""
        self.eval()
        plain = {"head": self.head}
        for name, layer in self.named_modules():
            if isinstance(layer, Layer):
                plain[name] = fused = nn.utils.fuse_conv_bn_eval(*layer)
                if name.startswith("encode"):
                    fused.weight[:, :, 1, 1] += torch.eye(fused.out_channels)
        return {
            name: (each.weight.numpy(force=True), each.bias.numpy(force=True))
            for name, each in plain.items()
        }
