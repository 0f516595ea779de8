"""What edgeseg/source/internals.py assumes of Pillow. If one fails, Pillow has changed."""

import ast
import io
from pathlib import Path

import numpy as np
import PIL
import pytest
import tifffile
from drawings import quadrants
from PIL import Image

from edgeseg.source import internals

IMAGE = quadrants()
CHANGED = f"Pillow {PIL.__version__} differs here: adapt edgeseg/source/internals.py"
PRIVATE = {"_im", "im", "core", "_new", "tile", "_Tile", "DECODERS", "decoderconfig", "_tagdata"}
PRIVATE |= {"applist", "use_load_libtiff"}


def opened(kind, **options):
    Image.fromarray(IMAGE).save(file := io.BytesIO(), kind, **options)
    return Image.open(file)


def test_no_other_module_touches_pillows_private_parts():
    for path in Path(internals.__file__).parents[1].rglob("*.py"):
        text = path.read_text("utf-8")
        if "PIL" not in text or path.samefile(internals.__file__):
            continue
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.Attribute) and ast.unparse(node.value) != "np":
                assert node.attr not in PRIVATE, f"{path}, line {node.lineno}"


@pytest.mark.parametrize(("mode", "colour"), [("L", 7), ("RGB", (7, 8, 9)), ("RGBA", (7, 8, 9, 5))])
def test_an_image_shares_its_memory_both_ways(mode, colour):
    array, image = internals.shared_image(mode, (3, 2))
    image.paste(Image.new(mode, (9, 9), colour), (-1, -1))
    assert (array[..., : len(mode)] == colour).all(), CHANGED
    array[1, 2] = 40
    assert (image.mode, np.asarray(image)[1, 2].max()) == (mode, 40), CHANGED


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "BMP", "PPM", "TIFF"])
def test_a_file_is_decoded_into_our_array(kind):
    image = opened(kind)
    assert internals.is_untouched(image) and not internals.is_loaded(image), CHANGED
    array = internals.decode_into_array(image)
    image.load()
    assert internals.is_loaded(image) and not internals.is_untouched(image), CHANGED
    assert np.array_equal(array[..., :3], np.asarray(opened(kind))), CHANGED


def test_a_drafted_jpeg_is_not_untouched():
    (image := opened("JPEG")).draft(None, (45, 30))
    assert not internals.is_untouched(image), CHANGED


def test_headers_tell_their_decoders_and_sizes():
    images = opened("TIFF"), opened("TIFF", compression="tiff_lzw"), opened("QOI")
    assert list(map(internals.codecs, images)) == [["raw"], ["libtiff"], ["python"]], CHANGED
    assert internals.jpeg_blocks(opened("JPEG", subsampling="4:2:0")) == [4, 1, 1], CHANGED
    for image in (opened("JPEG", comment="x" * 60_000), opened("TIFF", description="x" * 60_000)):
        assert 60_000 <= internals.stored_metadata_bytes(image) < 61_000, CHANGED


@pytest.mark.parametrize("options", [{}, {"byteorder": ">"}, {"compression": "zlib"}])
def test_the_low_bytes_of_deep_colour_can_be_had(options):
    tifffile.imwrite(file := io.BytesIO(), IMAGE.astype(np.uint16) + 512, **options)
    image = Image.open(file)
    assert internals.has_low_bytes(image) and not internals.has_low_bytes(opened("PNG")), CHANGED
    internals.want_low_bytes(image)
    assert np.array_equal(np.asarray(image), IMAGE), CHANGED
