"""Whatever edgeseg writes to keeps what it is."""

import contextlib
import os
import stat
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from drawings import quadrants

import edgeseg
from edgeseg.saving import remove_abandoned_parts, replacing

NOBODY = 65534
WRITERS = {
    "a.csv": lambda result, path: result.to_csv(path),
    "a.json": lambda result, path: result.to_coco(path),
    "a.png": lambda result, path: result.save(path),
    "a.npz": lambda result, path: result.save(path),
    "a.toml": lambda result, path: edgeseg.Profile(cores=2).save(path),
}


@pytest.fixture(params=WRITERS)
def case(request, tmp_path):
    """A function that writes, a path for it, and the bytes that it gives a new file."""
    result, path = edgeseg.run(quadrants()), tmp_path / request.param
    WRITERS[request.param](result, path)
    expected = path.read_bytes()
    path.unlink()
    return lambda: WRITERS[request.param](result, path), path, expected


@contextlib.contextmanager
def as_a_plain_user():
    """In a folder of that user's own. Root may write anything."""
    user = os.geteuid()
    os.seteuid(user or NOBODY)
    try:
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder)
    finally:
        os.seteuid(user)


def test_a_fifo_is_written_to(case):
    write, path, expected = case
    os.mkfifo(path)
    with ThreadPoolExecutor(1) as reader:
        content = reader.submit(path.read_bytes)
        write()
    assert content.result() == expected and path.is_fifo()


def test_links_permissions_and_owners_stay(case):
    write, path, expected = case
    real, twin = path.with_name("real"), path.with_name("twin")
    real.write_bytes(b"old" * 9999)
    real.chmod(0o640)
    owner = os.geteuid() or NOBODY
    os.chown(real, owner, -1)
    path.symlink_to(real)
    write()
    assert path.is_symlink() and real.read_bytes() == expected
    assert (stat.S_IMODE(real.stat().st_mode), real.stat().st_uid) == (0o640, owner)
    real.write_bytes(b"old" * 9999)
    twin.hardlink_to(real)
    write()
    assert twin.read_bytes() == expected and twin.samefile(real)


def test_a_device_stays_a_device():
    terminal, device = os.openpty()
    edgeseg.run(quadrants()).to_csv(os.ttyname(device))
    assert os.read(terminal, 10) == b"label,area" and Path(os.ttyname(device)).is_char_device()
    os.close(terminal), os.close(device)


@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"])
@pytest.mark.parametrize("mode", ["a", "w"])
def test_standard_output_is_written_in_its_turn(name, mode, tmp_path):
    code = f"import edgeseg; print('before'); edgeseg.Profile().save({name!r}); print('after')"
    edgeseg.Profile().save(tmp_path / "plain")
    with (tmp_path / "log").open(mode) as log:
        print("earlier", file=log, flush=True)
        subprocess.run([sys.executable, "-c", code], stdout=log, check=True)
    expected = f"earlier\nbefore\n{(tmp_path / 'plain').read_text()}after\n"
    assert (tmp_path / "log").read_text() == expected


def test_a_read_only_file_is_refused_and_one_in_a_read_only_folder_is_written():
    profile = edgeseg.Profile(cores=3)
    with as_a_plain_user() as folder:
        (path := folder / "a.toml").write_text("mine")
        path.chmod(0o444)
        with pytest.raises(PermissionError, match=r"a\.toml"):
            profile.save(path)
        assert path.read_text() == "mine"
        path.chmod(0o644), folder.chmod(0o555)
        profile.save(path)
        folder.chmod(0o755)
        assert edgeseg.Profile.load(path) == profile


@pytest.mark.parametrize("linked", [False, True])
def test_an_error_leaves_the_target_untouched(linked, tmp_path):
    (path := tmp_path / "a").write_text("mine")
    if linked:
        (tmp_path / "b").hardlink_to(path)
    with pytest.raises(KeyError), replacing(path) as file:
        file.write(b"half")
        raise KeyError
    assert {each.read_text() for each in tmp_path.iterdir()} == {"mine"}


def test_only_the_parts_of_dead_writers_are_removed(tmp_path):
    target = tmp_path / "a.png"
    code = f"""if True:
        import os, edgeseg.saving
        with edgeseg.saving.replacing({str(target)!r}):
            os.kill(os.getpid(), 9)
    """
    subprocess.run([sys.executable, "-c", code])
    (dead,) = tmp_path.iterdir()
    others = {tmp_path / ".film.mp4.0123abcd.part", tmp_path / ".a.png.part"}
    for path in others:
        path.touch()
    with replacing(target) as file:
        file.write(b"alive")
        remove_abandoned_parts([target])
    assert set(tmp_path.iterdir()) == {target, *others} and not dead.exists()
    assert target.read_bytes() == b"alive"
