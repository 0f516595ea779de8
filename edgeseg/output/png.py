"""Writes labels as a 16-bit PNG, a run at a time.

A general encoder filters and searches every byte, which takes longer than the segmentation. Here
a run is its first pixel, then copies of the two bytes before, in deflate's fixed code (RFC 1951).
"""

import functools
import itertools
import os
import struct
import zlib
from collections.abc import Callable, Iterable
from typing import IO, Annotated

import numpy as np

from edgeseg.native import helper, kernel
from edgeseg.native.arrays import I64, U8, Array, ArraySpec, I64x2
from edgeseg.native.threads import run_all
from edgeseg.refinement.runs import run_stop
from edgeseg.source.pixels import strip_pixels, strips

SIGNATURE = b"\x89PNG\r\n\x1a\n"
_ConstU16x2 = Annotated[Array, ArraySpec(("uint16",), 2, readonly=True)]
_ZLIB_HEADER, _LAST_BLOCK = b"\x78\x01", b"\x01\0\0\xff\xff"  # which is empty
_ADLER_MODULUS = 65521
_LONGEST_COPY = 129  # pixels
_COPIES = 256  # the code of a copy of n pixels comes this far after that of the byte n


def write_png(file: IO[bytes], labels: Array, keyword: str, text: str) -> None:
    """Write uint16 labels, with ASCII `text` under `keyword` ahead of the pixels."""
    height, width = labels.shape
    file.write(SIGNATURE)
    _write_chunk(file, b"IHDR", struct.pack(">IIBBBBB", width, height, 16, 0, 0, 0, 0))
    _write_chunk(file, b"tEXt", f"{keyword}\0{text}".encode("ascii"))
    # The bits that wait for a whole byte, their number, and the two sums of the checksum.
    # It starts with zlib's header and that of one final block in the fixed code.
    state = np.array([0x03_01_78, 19, 1, 0], np.int64)
    packed = np.empty(4 * strip_pixels((height, width)) + 8, np.uint8)
    for rows in strips((height, width)):
        _write_chunk(file, b"IDAT", packed[: _pack(labels[rows], _codes(), state, packed)].data)
    bits, count, low, high = state.tolist()
    end = bits.to_bytes((count + 7 + 7) // 8, "little")  # seven zeros end the block
    _write_chunk(file, b"IDAT", end + struct.pack(">HH", high, low))
    _write_chunk(file, b"IEND", b"")


def write_colour_png(
    file: IO[bytes],
    shape: tuple[int, ...],
    read: Callable[[slice], Array],
    parts: Iterable[slice],
    threads: int = 1,
) -> None:
    """Write 8-bit grey, RGB or RGBA of (h, w, bands), reading those ranges of rows.

    Pillow needs the whole picture at once, and uses one thread.
    """
    height, width, bands = shape

    def deflated(rows: slice) -> tuple[bytes, int, int]:
        """Blocks that can follow any others, and the checksum and length of what they hold."""
        values = read(rows).reshape(-1, width * bands)
        lines = np.ones((len(values), 1 + width * bands), np.uint8)  # filter 1: less the last pixel
        lines[:, 1 : 1 + bands] = values[:, :bands]
        np.subtract(values[:, bands:], values[:, :-bands], out=lines[:, 1 + bands :])
        packer = zlib.compressobj(1, wbits=-zlib.MAX_WBITS, strategy=zlib.Z_RLE)
        packed = packer.compress(lines.data) + packer.flush(zlib.Z_SYNC_FLUSH)
        return packed, zlib.adler32(lines.data), lines.size

    file.write(SIGNATURE)
    kind, checksum = {1: 0, 3: 2, 4: 6}[bands], zlib.adler32(b"")
    _write_chunk(file, b"IHDR", struct.pack(">IIBBBBB", width, height, 8, kind, 0, 0, 0))
    _write_chunk(file, b"IDAT", _ZLIB_HEADER)
    for some in itertools.batched(parts, threads, strict=False):
        for packed, own, size in run_all((functools.partial(deflated, r) for r in some), threads):
            _write_chunk(file, b"IDAT", packed)
            checksum = zlib.adler32_combine(checksum, own, size)
    _write_chunk(file, b"IDAT", _LAST_BLOCK + checksum.to_bytes(4))
    _write_chunk(file, b"IEND", b"")


def has_own_ending(file: IO[bytes]) -> bool:
    """Whether a PNG ends as `write_png` ends one: in a chunk of 5 or 6 bytes of pixel data."""
    file.seek(-30, os.SEEK_END)
    ending = file.read()
    return ending.startswith(b"\0\0\0\6IDAT") or ending.startswith(b"\0\0\0\5IDAT", 1)


def _write_chunk(file: IO[bytes], kind: bytes, data: bytes | memoryview) -> None:
    checksum = zlib.crc32(data, zlib.crc32(kind))
    file.writelines((struct.pack(">I4s", len(data), kind), data, struct.pack(">I", checksum)))


@functools.cache
def _codes() -> Array:
    """The bits, in the order they are sent, and their number: for each byte, then for each copy."""

    def symbol(value: int) -> str:
        if value < 256:
            return f"{value + 48:08b}" if value < 144 else f"{value + 256:09b}"
        return f"{value - 256:07b}" if value < 280 else f"{value - 88:08b}"

    def copy(length: int) -> str:
        beyond = length - 3
        extra = max(beyond.bit_length() - 3, 0) * (length < 258)
        value = 257 + 4 * extra + (beyond >> extra) if length < 258 else 285
        return symbol(value) + f"{beyond:08b}"[::-1][:extra] + "00001"  # from two bytes back

    words = [*map(symbol, range(256)), *(copy(max(2 * n, 3)) for n in range(_LONGEST_COPY + 1))]
    return np.array([(int(word[::-1], 2), len(word)) for word in words], np.int64)


@helper
def _send(code: I64, pending: tuple[int, int, int], packed: U8) -> tuple[int, int, int]:
    bits, count, length = pending
    bits, count = bits | code[0] << count, count + code[1]
    while count >= 8:
        packed[length] = bits & 0xFF
        bits, count, length = bits >> 8, count - 8, length + 1
    return bits, count, length


@kernel
def _pack(labels: _ConstU16x2, codes: I64x2, state: I64, packed: U8) -> int:
    """Compress some rows into `packed`, and return how many bytes that made."""
    pending, low, high = (state[0], state[1], 0), state[2], state[3]
    for y in range(len(labels)):
        pending = _send(codes[0], pending, packed)  # the row has no filter
        row, start, high = labels[y], 0, high + low
        while start < row.size:
            first, second = np.int64(row[start]) >> 8, np.int64(row[start]) & 0xFF
            pixels = run_stop(row, start) - start
            high = (high + pixels * (2 * low + pixels * (first + second) + first)) % _ADLER_MODULUS
            low = (low + pixels * (first + second)) % _ADLER_MODULUS
            remaining = pixels
            while remaining:
                if remaining in (pixels, 1):  # a copy is at least three bytes long
                    pending = _send(codes[second], _send(codes[first], pending, packed), packed)
                    remaining -= 1
                else:
                    copied = min(remaining, _LONGEST_COPY)
                    pending = _send(codes[_COPIES + copied], pending, packed)
                    remaining -= copied
            start += pixels
    state[0], state[1], state[2], state[3] = pending[0], pending[1], low, high
    return pending[2]
