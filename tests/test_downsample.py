import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from pictures import picture, pictures

from edgeseg.downsample import downsample
from edgeseg.source import source_of


def overlaps(size, cells):
    """How many parts of each pixel, cut into `cells` parts, lie in each cell."""
    table, parts = np.zeros((cells, size), int), np.arange(size * cells)
    np.add.at(table, (parts // size, parts // cells), 1)
    return table


def area_sums(values, working):
    rows, columns = map(overlaps, values.shape[:2], working, strict=True)
    return np.einsum("iy,yxc,jx->ijc", rows, values.astype(int), columns, optimize=True)


@given(pictures(40), st.data())
def test_is_the_exact_area_mean_inside_the_mask(image, data):
    working = tuple(data.draw(st.integers(1, side)) for side in image.shape[:2])
    share = data.draw(st.sampled_from([0.3, 0.95, 1]))
    mask = np.random.default_rng(0).random(image.shape[:2]) < share
    areas = area_sums(mask[..., None], working)
    expected = (area_sums(image * mask[..., None], working) + areas // 2) // np.maximum(areas, 1)
    found = downsample(source_of(image, mask).open(), [working])[0].pixels.read(slice(None))
    assert np.array_equal(found * (areas > 0), expected)


@given(pictures(40), st.data(), st.booleans(), st.sampled_from([1, -1]), st.sampled_from([1, -1]))
def test_a_turned_or_mirrored_view_gives_the_same_means(image, data, swap, down, across):
    view = (image.swapaxes(0, 1) if swap else image)[::down, ::across]
    working = tuple(data.draw(st.integers(1, side)) for side in view.shape[:2])
    area = view.shape[0] * view.shape[1]
    found = downsample(source_of(view).open(), [working])[0].pixels.read(slice(None))
    assert np.array_equal(found, (area_sums(view, working) + area // 2) // area)


def test_fine_stripes_do_not_alias():
    stripes = np.zeros((100, 1000), np.uint8)
    stripes[:, ::2] = 200
    found = downsample(source_of(stripes).open(), [(9, 91)])[0].pixels.read(slice(None))
    assert abs(found.astype(int) - 100).max() <= 10


def test_strips_add_up_to_the_whole():
    image = picture("noise", 701, 333)
    whole, in_strips = (source_of(a).open() for a in (image, image.astype(np.int16)))
    one, other = (
        downsample(each, [(50, 23)])[0].pixels.read(slice(None)) for each in (whole, in_strips)
    )
    assert np.array_equal(one, other)


@given(st.integers(1, 500), st.integers(1, 400), st.floats(0.05, 1), st.booleans())
def test_two_sizes_in_one_pass_are_what_each_would_be_alone(height, width, scale, masked):
    random = np.random.default_rng(height)
    image = random.integers(0, 256, (height, width, 3), np.uint8)
    mask = random.random((height, width)) < 0.7 if masked else None
    picture = source_of(np.asfortranarray(image) if height % 2 else image, mask).open()
    shapes = [(max(1, round(height * s)), max(1, round(width * s))) for s in (scale, scale / 3.3)]
    for shape, found in zip(shapes, downsample(picture, shapes, 2), strict=True):
        (alone,) = downsample(picture, [shape])
        assert np.array_equal(found.pixels.read(slice(None)), alone.pixels.read(slice(None)))
