"""ICC profiles for the colour spaces that files name by a mark or a number."""

import functools
import struct

import numpy as np

from edgeseg.native.arrays import Array

Primaries = tuple[tuple[float, ...], ...]  # the XYZ of red, green and blue under D50
_SRGB = (0.43607, 0.22249, 0.01392), (0.38515, 0.71687, 0.09708), (0.14307, 0.06061, 0.7141)
_ADOBE = (0.60974, 0.31111, 0.01947), (0.20528, 0.62567, 0.06087), (0.14919, 0.06322, 0.74457)
_P3 = (0.51512, 0.2412, -0.00105), (0.29198, 0.69225, 0.04189), (0.1571, 0.06657, 0.78407)
_BT2020 = (0.67348, 0.27904, -0.00193), (0.16567, 0.67534, 0.02998), (0.12505, 0.04561, 0.79684)
# The numbers of ITU-T H.273, which HEIF, AVIF and video share.
_WIDE_PRIMARIES = {9: _BT2020, 12: _P3}
_PQ, _HLG = 16, 18
_WHITE_NITS = 203  # of paper in an HDR picture (ITU-R BT.2408)
_SHOULDER = 3  # higher leaves more of the range as it is, and less of it to highlights


@functools.cache
def adobe_rgb() -> bytes:
    """Cameras name it by an EXIF entry."""
    return _profile(_ADOBE, np.linspace(0, 1, 256) ** (563 / 256))


@functools.lru_cache(4)
def numbered(primaries: int, transfer: int) -> bytes | None:
    """None if that is sRGB, or near enough. HDR is brought into sRGB's range."""
    if primaries not in _WIDE_PRIMARIES and transfer not in (_PQ, _HLG):
        return None
    signal = np.linspace(0, 1, 256)
    light = np.where(signal > 0.04045, ((signal + 0.055) / 1.055) ** 2.4, signal / 12.92)
    if transfer in (_PQ, _HLG):
        light = (_pq_nits if transfer == _PQ else _hlg_nits)(signal) / _WHITE_NITS
        light /= (1 + light**_SHOULDER) ** (1 / _SHOULDER)
    return _profile(_WIDE_PRIMARIES.get(primaries, _SRGB), light)


def _pq_nits(signal: Array) -> Array:
    """The curves are those of ITU-R BT.2100."""
    root = signal ** (1 / 78.84375)
    ratio = np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)
    return 10_000 * ratio ** (1 / 0.1593017578125)


def _hlg_nits(signal: Array) -> Array:
    upper = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    return 1000 * np.where(signal > 0.5, upper, signal**2 / 3) ** 1.2


def _profile(primaries: Primaries, light: Array) -> bytes:
    """`light` is the share of white that each of the 256 levels stands for."""
    curve = struct.pack(">4s4xI", b"curv", light.size) + np.rint(65535 * light).astype(">u2").data
    tags = {}
    for name, primary in zip((b"r", b"g", b"b"), primaries, strict=True):
        tags[name + b"XYZ"] = struct.pack(">4s4x3i", b"XYZ ", *(round(65536 * n) for n in primary))
        tags[name + b"TRC"] = curve
    table, offset = struct.pack(">I", len(tags)), 132 + 12 * len(tags)
    for name, body in tags.items():
        table, offset = table + struct.pack(">4sII", name, offset, len(body)), offset + len(body)
    header = struct.pack(">I4xB3x12s12x4s88x", offset, 4, b"mntrRGB XYZ ", b"acsp")
    return header + table + b"".join(tags.values())
