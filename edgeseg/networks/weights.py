"""The weight file: for each layer, 8-bit filters, a scale for each filter, and biases.

They are the fields of one record, which loads in a fraction of the time of an archive of arrays.
"""

import functools
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from edgeseg.native.arrays import Array
from edgeseg.networks.layers import Layer

Convolutions = dict[str, tuple[Array, Array]]  # name: (outputs, inputs, side, side) filters, biases


def weights_path(network: str) -> Path:
    """Where the package keeps a network's weights."""
    return Path(__file__).with_name(f"{network}.npy")


def write_weights(convolutions: Convolutions, path: Path) -> None:
    """Round the filters to 8 bits and save them."""
    arrays = {}
    for name, (filters, biases) in convolutions.items():
        scales = np.abs(filters).max(axis=(1, 2, 3), initial=1e-12) / 127
        arrays[name] = np.rint(filters / scales[:, None, None, None]).astype(np.int8)
        arrays[f"{name}.affine"] = np.array([scales, biases], np.float32)
    fields = [(name, array.dtype, array.shape) for name, array in arrays.items()]
    np.save(path, np.array(tuple(arrays.values()), fields))


def read_weights(path: Path) -> Iterator[tuple[str, Array, Array]]:
    """Each layer's name, float32 filters and biases."""
    record = np.load(path, allow_pickle=False)
    for name in record.dtype.names[::2]:
        scales, biases = record[f"{name}.affine"]
        yield name, record[name] * scales[:, None, None, None], biases


@functools.cache
def shipped_layers(network: str) -> dict[str, Layer]:
    """The layers in the package, read once."""
    return {name: Layer.pack(*arrays) for name, *arrays in read_weights(weights_path(network))}
