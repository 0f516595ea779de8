import dataclasses
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edgeseg
from edgeseg import OptionError, Profile
from edgeseg.planning import machine
from edgeseg.planning.profile import built_in_profiles
from edgeseg.planning.units import format_bytes, parse_bytes, parse_seconds

FORMAT_1 = Path(__file__).with_name("fixtures") / "profile-format-1.toml"


def test_format_1_is_read():
    assert dataclasses.asdict(Profile.load(FORMAT_1)) == {
        "name": "doorbell",
        "description": "A camera at the door",
        "envelope": 268_435_456,
        "max_memory": 64_000_000,
        "max_time": 0.05,
        "cores": 2,
        "speed_factor": 4.5,
        "decode_factor": 6,
        "estimated": False,
        "method": "mglp",
        "working_pixels": 10_000,
    }


def test_a_profile_sets_the_method_and_its_working_size():
    plan = edgeseg.plan((400, 400), FORMAT_1, max_time=9)
    assert (plan.method, plan.working_shape, plan.max_memory) == ("mglp", (100, 100), 64_000_000)
    other = edgeseg.plan((400, 400), FORMAT_1, max_time=9, method="contour")
    assert math.prod(other.working_shape) > 30_000


def test_a_file_from_a_windows_editor_is_read(tmp_path):
    path = tmp_path / "board.toml"
    path.write_text(FORMAT_1.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert Profile.load(path) == Profile.load(FORMAT_1)


@given(name=st.text(), memory=st.integers(1, 2**50), seconds=st.floats(1e-6, 1e6))
def test_a_saved_profile_reads_back(tmp_path_factory, name, memory, seconds):
    path = tmp_path_factory.getbasetemp() / "saved.toml"
    profile = Profile(name, description='"\\\n\x7f', max_memory=memory, max_time=seconds)
    profile.save(path)
    assert path.read_text(encoding="utf-8").startswith("format = 1\n")
    assert Profile.load(path) == profile


@pytest.mark.parametrize(
    ("spelling", "name"),
    [
        ("Galaxy S7", "galaxy-s7"),
        ("samsung_galaxy_s7", "galaxy-s7"),
        ("iPhone6s", "iphone6s"),
        ("iPhone 6S", "iphone6s"),
        ("Google Glass", "glass"),
        ("Raspberry Pi 4", "pi-4"),
        ("rpi5", "pi-5"),
        ("Pi Zero 2 W", "pi-zero-2w"),
    ],
)
def test_spellings_of_names(spelling, name):
    assert Profile.load(spelling).name == name


@pytest.mark.parametrize(
    ("text", "size"),
    [
        ("64MB", 64_000_000),
        ("64 mb", 64_000_000),
        ("64 MiB", 67_108_864),
        ("64m", 67_108_864),
        ("64Mi", 67_108_864),
        (" 1.5GB ", 1_500_000_000),
        ("4.1MB", 4_100_000),
        ("64_000", 64_000),
        (64e6, 64_000_000),
    ],
)
def test_spellings_of_sizes(text, size):
    assert parse_bytes(text) == size


def test_spellings_of_times():
    assert {parse_seconds(time) for time in ("500ms", "500 MS", "0.5s", ".5", 0.5)} == {0.5}


@pytest.mark.parametrize("size", ["", "MB", "-1MB", "1,5GB", "1 000", 0, 0.5, True, math.nan, [1]])
def test_a_size_that_is_unclear_is_refused(size):
    with pytest.raises(OptionError, match="max_memory is"):
        parse_bytes(size)


@given(st.integers(1, 2**40))
def test_a_printed_size_is_enough(size):
    assert size <= parse_bytes(format_bytes(size)) <= size + 100_000


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('max_memroy = "64MB"', "Did you mean 'max_memory'"),
        ('max-time = "1s"', "Did you mean 'max_time'"),
        ('max_memory = "64MBs"', "Did you mean 'MB'"),
        ('max_time = "50 mss"', "Did you mean 'ms'"),
        ('method = "felsenswalb"', "Did you mean 'felzenszwalb'"),
        ("max_memory = 64MB", "line 1.* in straight quotes"),
        ("name = 'a'\ncores =\u00a04", r"line 2.*'cores =\\xa04'.*plain spaces"),
        ("```toml\ncores = 4\n```", "line 1.*'```toml'"),
        ("cores = 4\nname =", "'name ='"),
        ('cores = "4"', "without quotes"),
        ("speed_factor = -1", "positive"),
        ('estimated = "no"', "true or false"),
        ("format = 2\nshiny = true", "reads format 1"),
        ("", "sets nothing"),
    ],
)
def test_a_mistake_in_a_file_is_explained(tmp_path, text, message):
    (tmp_path / "board.toml").write_text(text)
    with pytest.raises(OptionError, match=f"board.toml.*{message}"):
        Profile.load(tmp_path / "board.toml")


def test_a_mistake_in_a_name_is_explained():
    with pytest.raises(OptionError, match="Did you mean 'glass'"):
        edgeseg.plan((9, 9), "glas")
    with pytest.raises(OptionError, match="No such file"):
        edgeseg.plan((9, 9), "absent.toml")


def test_a_call_gets_no_more_than_the_envelope():
    assert edgeseg.plan((9, 9), Profile(envelope="50MB", max_memory="1GB")).max_memory == 50e6


def test_built_in_budgets_leave_room_for_the_runtime():
    devices = [profile for profile in built_in_profiles() if profile.name != "host"]
    assert {"glass", "iphone6s", "galaxy-s7"} < {device.name for device in devices}
    for device in devices:
        assert device.estimated
        # The Zero 2 W has no room for numba, so it counts on `edgeseg compile`.
        runtime = 85 << 20 if device.name == "pi-zero-2w" else machine.RUNTIME_BYTES
        assert device.envelope - device.max_memory >= runtime
    assert Profile.load("pi-zero-2w").envelope <= 230e6


def test_numpy_scalars_are_taken_as_plain_numbers(tmp_path):
    given = {"cores": 2, "speed_factor": 1.5, "max_memory": 10**8, "estimated": False}
    edgeseg.Profile(**{key: np.array(value)[()] for key, value in given.items()}).save(
        path := tmp_path / "a.toml"
    )
    assert edgeseg.Profile.load(path) == edgeseg.Profile(**given)
