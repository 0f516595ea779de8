"""Megabytes of metadata stay within the plan."""

import struct
import zlib

import pytest
from drawings import quadrants
from PIL import Image

from edgeseg.cli import main

BLOB = b"x" * 4_000_000


@pytest.mark.parametrize(
    ("suffix", "options"),
    [
        ("jpg", {"icc_profile": BLOB}),
        ("tif", {"icc_profile": BLOB}),
        ("tif", {"description": BLOB.decode()}),
        ("webp", {"xmp": BLOB}),
        ("gif", {"comment": BLOB[:500_000]}),
        ("png", {}),
    ],
)
def test_the_plan_counts_metadata(suffix, options, tmp_path):
    Image.fromarray(quadrants(200)).save(path := tmp_path / f"a.{suffix}", **options)
    if suffix == "png":  # after the pixels
        data, chunk = path.read_bytes(), b"tEXtnote\0" + BLOB
        length, checksum = struct.pack(">I", len(chunk) - 4), struct.pack(">I", zlib.crc32(chunk))
        path.write_bytes(data[:-12] + length + chunk + checksum + data[-12:])
    assert main(["verify", str(path)]) == 0
