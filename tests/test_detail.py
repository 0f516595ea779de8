"""What stands out is kept, texture is not, and the budget buys detail."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pictures import assert_well_formed, picture, scene
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage
from skimage import data as samples

import edgeseg
from edgeseg import metrics
from edgeseg.detail import seeds
from tools import small_things

FAST = [
    {},
    {"weights": False},
    {"method": "mglp"},
    {"method": "mglp", "weights": False},
    {"method": "contour"},
]


def drawn(size, ground, shapes, colour=(0, 0, 0), kind="ellipse", noise=2):
    """A picture of shapes given as (x, y, radius), and their labels, with 0 for the ground."""
    truth = Image.new("I", size)
    for number, (x, y, radius) in enumerate(shapes, 1):
        box = x - radius, y - radius, x + radius - 1, y + radius - 1
        getattr(ImageDraw.Draw(truth), kind)(box, number)
    truth = np.array(truth)
    grain = np.random.default_rng(0).integers(-noise, noise + 1, (*truth.shape, 1), np.int16)
    colours = np.where(truth[..., None] > 0, np.int16(colour), np.int16(ground))
    return (colours + grain).clip(0, 255).astype(np.uint8), truth


def tray(radius=20, pitch=180):
    shapes = [(130 + pitch * x, 110 + pitch * y, radius) for x in range(10) for y in range(10)]
    return drawn((2592, 1944), (200, 205, 200), shapes, (120, 70, 30))


@pytest.mark.parametrize("options", FAST)
@pytest.mark.parametrize("radius", [15, 30, 35, 40, 45, 70, 110, 200])
def test_a_disc_of_any_size_is_found(radius, options):
    image, truth = drawn((2592, 1944), (180, 180, 180), [(1301 + radius, 777, radius)])
    result = edgeseg.run(image, "glass", **options)
    assert result.n_segments == 2
    assert metrics.object_f(result.labels, truth) > 0.95


@pytest.mark.parametrize("options", FAST[:2])
@given(x=st.integers(0, 1280), y=st.integers(0, 720), radius=st.integers(10, 60))
@settings(max_examples=25)
def test_a_square_is_found_wherever_it_lies(x, y, radius, options):
    x, y = np.clip(x, radius, 1280 - radius), np.clip(y, radius, 720 - radius)
    image, truth = drawn((1280, 720), (128,) * 3, [(x, y, radius)], (255, 140, 0), "rectangle")
    assert metrics.object_f(edgeseg.run(image, "glass", **options).labels, truth) > 0.9


@pytest.mark.parametrize("options", FAST)
@pytest.mark.parametrize("pitch", [180, 75])
def test_a_tray_of_small_things_is_counted(options, pitch):
    image, truth = tray(pitch=pitch)
    result = edgeseg.run(image, "glass", **options)
    assert result.n_segments == 101
    assert metrics.segments_found(result.labels, truth) == 1
    assert_well_formed(result)


@pytest.mark.parametrize("options", FAST)
def test_every_coin_is_found(options):
    coins = samples.coins()
    found = edgeseg.run(coins, "glass", **options).regions(colour=False)
    width, height = found["right"] - found["left"], found["bottom"] - found["top"]
    is_round = (found["area"] > 0.7 * width * height) & (abs(width - height) < 10)
    assert np.count_nonzero(is_round & (width > 32) & (width < 72)) == 24


@pytest.mark.parametrize("count", [1, 2, 7, 60, 101, 102, 300])
def test_a_count_takes_the_things_before_it_splits_the_ground(count):
    image, truth = tray()
    result = edgeseg.run(image, "glass", n_segments=count)
    assert result.n_segments == count
    assert metrics.segments_found(result.labels, truth) >= min(count, 100) / 101
    assert_well_formed(result)
    assert np.array_equal(edgeseg.run(image, "glass").cut(count).labels, result.labels)


def wire_picture():
    sky = np.linspace((90, 140, 220), (200, 220, 240), 1500).astype(np.uint8)
    image, wire = Image.fromarray(sky[:, None].repeat(2000, axis=1)), Image.new("1", (2000, 1500))
    ImageDraw.Draw(wire).line([(0, 300), (900, 620), (2000, 700)], 1, 5)
    image.paste((30, 30, 30), mask=wire)
    return np.array(image), np.array(wire)


def test_a_wire_is_found_and_parts_the_sky():
    image, wire = wire_picture()
    result = edgeseg.run(image, "pi-5")
    assert result.n_segments == 3 and metrics.object_f(result.labels, wire) > 0.9
    soft = result.boundaries()
    assert (soft[:, 1000] > 0.5).sum() >= 2
    for count in range(1, 6):
        assert_well_formed(cut := result.cut(count))
        assert cut.n_segments == count
    assert result.cut(threshold=1).n_segments == 1


@pytest.mark.parametrize("grain", [1, 2.5, 6])
@pytest.mark.parametrize("strength", [12, 30, 60])
def test_texture_does_not_turn_into_specks(grain, strength):
    noise = ndimage.gaussian_filter(np.random.default_rng(1).normal(size=(900, 1200)), grain)
    image = (np.array([110, 130, 80]) + strength * noise[..., None] / noise.std()).clip(0, 255)
    assert edgeseg.run(image.astype(np.uint8), "pi-5").n_segments <= 5


@pytest.mark.parametrize("profile", ["glass", "pi-5"])
def test_small_print_is_not_speckled(profile):
    page, random = Image.new("RGB", (1700, 2200), "white"), np.random.default_rng(0)
    for line in range(45):
        words = "".join(random.choice(list("etaoinshrdlucmfwyp    "), 100))
        ImageDraw.Draw(page).text((100, 100 + 44 * line), words, 0, ImageFont.load_default(28))
    assert edgeseg.run(page, profile).n_segments < 40  # of 3,700 letters


def test_a_mask_hides_things_and_keeps_the_others():
    image, truth = tray()
    mask = np.ones(truth.shape, bool)
    mask[:, 940:1300] = False
    result = edgeseg.run(image, "glass", mask=mask)
    assert_well_formed(result, mask)
    assert result.n_segments == 82
    image[~mask] = 7
    assert np.array_equal(edgeseg.run(image, "glass", mask=mask).labels, result.labels)


def test_small_things_keep_their_ids_in_a_moving_stream():
    image, truth = tray(radius=9)
    camera = edgeseg.Stream("pi-5")
    ids = []
    for shift in range(0, 40, 10):
        view = np.s_[shift // 2 : shift // 2 + 1800, shift : shift + 2400]
        labels = camera.run(image[view]).labels
        ids.append(ndimage.median(labels, truth[view], range(1, 101)))
    assert len(set(ids[0])) == 100
    assert np.mean(np.diff(ids, axis=0) == 0) > 0.98


@given(
    content=st.sampled_from(["scene", "noise", "checkerboard"]),
    side=st.integers(1, 120),
    min_size=st.integers(1, 3000),
    options=st.sampled_from([*FAST, {"merge": False}, {"n_segments": 9}, {"refine": "nearest"}]),
)
def test_no_segment_is_under_the_least_size(content, side, min_size, options):
    result = edgeseg.run(picture(content, side, 130, side), min_size=min_size, **options)
    assert_well_formed(result)
    for each in (result, result.cut(threshold=0.1)):
        assert each.regions(colour=False)["area"].min() >= min(min_size, side * 130)


def test_the_least_size_drops_only_what_is_smaller():
    shapes = [(300 + 300 * n, 500, radius) for n, radius in enumerate((10, 18, 22, 40, 90))]
    image, truth = drawn((2000, 1000), (200, 200, 200), shapes)
    result = edgeseg.run(image, "pi-5", min_size=1250)
    assert result.n_segments == 4
    assert metrics.covering(result.labels, np.where(truth > 2, truth, 0)) > 0.999
    large = scene(600, 800)[0]
    assert np.array_equal(edgeseg.run(large, min_size=50).labels, edgeseg.run(large).labels)
    with pytest.raises(edgeseg.OptionError, match="min_size"):
        edgeseg.run(large, min_size=-3)


def test_each_device_buys_as_much_detail_as_its_time_allows():
    for shape in (3024, 4032), (3000, 4000), (4368, 2912):
        plans = [edgeseg.plan(shape, name) for name in ("glass", "galaxy-s7", "iphone6s")]
        assert all(plan.weights and plan.meets_time for plan in plans)
        for one, other in itertools.pairwise(plans):
            assert one.scale < other.scale and one.smallest_thing > other.smallest_thing
    scales = [edgeseg.plan((3024, 4032), max_time=t).scale for t in (0.04, 0.06, 0.1, 10, 60)]
    assert scales[0] < scales[1] < scales[2] < scales[3] == scales[4] < 1


def test_a_profile_without_a_target_stays_interactive():
    board = edgeseg.Profile(speed_factor=20)
    assert edgeseg.plan((3024, 4032), board).scale == edgeseg.plan((3024, 4032), "host").scale


@pytest.mark.parametrize("profile", ["glass", "pi-4", "pi-5"])
def test_a_thing_of_the_size_that_the_plan_names_is_found(profile):
    radius = -(-edgeseg.plan((3024, 4032), profile).smallest_thing // 2)
    shapes = [(300 + 411 * n, 200 + 307 * n, radius) for n in range(9)]
    image, truth = drawn((4032, 3024), (190, 190, 190), shapes, (60, 60, 60))
    assert metrics.segments_found(edgeseg.run(image, profile).labels, truth) == 1


def test_weights_go_when_time_or_memory_is_short_and_the_plan_says_so():
    shape = 480, 640
    usual, plain = edgeseg.plan(shape), edgeseg.plan(shape, weights=False)
    assert usual.weights and not plain.weights and not plain.notes
    for short in ({"max_time": plain.seconds}, {"max_memory": plain.memory_bytes - 1_000_000}):
        plan = edgeseg.plan(shape, **short)
        assert not plan.weights
        assert any("learned boundaries are left out" in note for note in plan.notes)
    with pytest.raises(edgeseg.OptionError, match="needs its weights"):
        edgeseg.plan(shape, method="contour", weights=False)


def test_the_hosts_target_costs_a_slow_method_or_a_huge_picture_no_quality():
    assert np.prod(edgeseg.plan((321, 481), method="gpb").working_shape) > 39_000
    for side in range(4000, 13_000, 500):
        plan = edgeseg.plan((side, side), max_memory="2GB")
        assert plan.weights and np.prod(plan.working_shape) > 38_000


@given(st.integers(5, 30), st.integers(5, 30), st.integers(0, 99))
def test_seeds_match_a_textbook_version(height, width, seed):
    random = np.random.default_rng(seed)
    rgb = random.integers(100, 130, (height, width, 3), np.uint8)
    rgb[random.random((height, width)) < 0.05] = random.integers(0, 256, 3)
    red, green, blue = rgb.astype(int).transpose(2, 0, 1)
    light = (8 * red + 15 * green + 3 * blue) // 64
    planes = np.stack([light, (256 + red - green) // 2, (512 + red + green - 2 * blue) // 4])
    padded = np.pad(planes, ((0, 0), (4, 4), (4, 4)), "reflect")
    expected = np.zeros((height, width), int)
    for middle in range(0, 8, 2):
        steps = [np.array(seeds.RING[at % 8]) for at in range(middle - 2, middle + 3)]
        ring = [
            padded[:, 4 + y :, 4 + x :][:, :height, :width]
            for y, x in (*steps, *np.negative(steps))
        ]
        low, high = np.min(ring, axis=0), np.max(ring, axis=0)
        beyond = np.maximum(planes - high, low - planes)
        counts = (beyond > np.maximum((high - low) // 2, 12)) & (high - low < 32)
        expected = np.maximum(expected, (beyond * counts).max(axis=0))
    assert np.array_equal(seeds.find_seeds(rgb, 12).strength, expected)


@pytest.mark.parametrize(("profile", "fraction"), small_things.CASES)
def test_shapes_pasted_on_photos_are_found(data, profile, fraction):
    assert small_things.share_found(data, profile, fraction, seed=7)[0] >= 0.95


def test_wires_across_real_skies_are_found(data):
    assert small_things.wire_iou(data) > 0.7


def test_more_detail_leaves_the_large_regions_as_they_were(data):
    for photo in small_things.photos(data):
        coarse, fine = (edgeseg.run(photo, name).labels[::4, ::4] for name in ("glass", "pi-5"))
        assert metrics.covering(fine, coarse) >= 0.85


@pytest.mark.parametrize("options", FAST[:2])
def test_a_highlight_does_not_flatten_a_dim_picture(options):
    image, truth = scene(600, 800)
    dim = image // 10
    dim[100:136, 100:140] = 255
    assert metrics.covering(edgeseg.run(dim, **options).labels, truth) > 0.9


@pytest.mark.parametrize("shape", [(924, 1232), (959, 1279), (700, 1000)])
def test_a_thing_at_the_pictures_frame_leaves_no_strip_there(shape):
    """Halving leaves out the last rows and columns, unless the size is a power of two."""
    picture, margin = np.full((*shape, 3), (119, 84, 49), np.uint8), shape[0] // 13
    picture[margin:-margin, margin:-margin] = 205
    assert edgeseg.run(picture, scale=1).n_segments == 2
    picture[:] = 205
    picture[-margin:, -margin:] = (119, 84, 49)
    labels = edgeseg.run(picture, scale=1).labels
    assert labels.max() == 2 and labels[-1, -1] == labels[-margin // 2, -margin // 2]
