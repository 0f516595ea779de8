"""Builds an emulated ARM board in a folder: qemu, Debian's arm64 Python and the aarch64 wheels.

It needs a Debian host, but not root, and installs nothing outside the folder. The packages come
from the host's own mirror.
"""

import importlib.metadata
import os
import platform
import shlex
import subprocess
import sys
from pathlib import Path

_PLATFORMS = ("manylinux_2_28_aarch64", "manylinux_2_27_aarch64", "manylinux2014_aarch64")
_PYTHON = "{}.{}".format(*sys.version_info)
_SUITE = "forky"  # the Debian release that has this Python
_WHEELS = ("numba", "llvmlite", "numpy", "pillow", "psutil", "tqdm")
_TEST_WHEELS = ("pytest", "hypothesis", "scipy", "scikit-image", "memray")


def emulated_python(folder: Path, cpu: str, with_test_peers: bool) -> Path:
    """A program that behaves as `python` does on that CPU. The first call downloads it."""
    root, host = folder / f"arm64-{_PYTHON}", folder / "host"
    release = platform.freedesktop_os_release()["VERSION_CODENAME"]
    if not (host / "done").exists():
        architecture = _output("dpkg", "--print-architecture").strip()
        _unpack(["qemu-user-static"], host, architecture, release)
    if not (root / "done").exists():
        _unpack([f"python{_PYTHON}", "libstdc++6"], root, "arm64", _SUITE)
        (root / "lib").symlink_to("usr/lib")
    interpreter = root / "usr" / "bin" / f"python{_PYTHON}"
    wheels = _install_wheels(_WHEELS + _TEST_WHEELS * with_test_peers, folder)
    # Programs that start `sys.executable` get this script again, so no binfmt_misc is needed.
    python = root / "usr" / "bin" / f"python-{cpu}"
    qemu = [host / "usr/bin/qemu-aarch64-static", "-cpu", cpu, "-L", root, "-0", python]
    python.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, [*qemu, interpreter]))} "$@"\n')
    python.chmod(0o755)
    packages = root / "usr/lib/python3/dist-packages"
    packages.mkdir(parents=True, exist_ok=True)
    (packages / "edgeseg.pth").write_text(f"{wheels}\n{Path(__file__).resolve().parents[1]}\n")
    return python


def _unpack(packages: list[str], root: Path, architecture: str, suite: str) -> None:
    """Download packages and all that they need, with an apt state of our own."""
    state = root.with_name(f"apt-{root.name}")
    for part in ("lists/partial", "archives/partial"):
        (state / part).mkdir(parents=True, exist_ok=True)
    (state / "status").touch()
    (state / "sources.list").write_text(f"deb {_mirror()} {suite} main\n")
    settings = {
        "Dir::Etc::sourcelist": state / "sources.list",
        "Dir::Etc::sourceparts": os.devnull,
        "APT::Architecture": architecture,
        "APT::Architectures": architecture,
        "Dir::State": state,
        "Dir::State::status": state / "status",
        "Dir::Cache": state,
        "Debug::NoLocking": 1,
    }
    apt = ["apt-get", "-qq", *(f"-o{name}={value}" for name, value in settings.items())]
    _output(*apt, "update")
    _output(*apt, "install", "--download-only", "--no-install-recommends", *packages)
    for archive in (state / "archives").glob("*.deb"):
        _output("dpkg-deb", "-x", archive, root)
    (root / "done").touch()


def _mirror() -> str:
    """Where this host gets its own release of Debian."""
    release = platform.freedesktop_os_release()["VERSION_CODENAME"]
    query = "apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)"
    return _output(*query, f"Release: {release}", "Component: main").split()[0]


def _install_wheels(names: tuple[str, ...], folder: Path) -> Path:
    """The versions that this Python has, so that only the CPU differs."""
    pins = [f"{name}=={importlib.metadata.version(name)}" for name in names]
    target = folder / f"wheels-{_PYTHON}" / "_".join(pins).replace("==", "-")
    if not (target / "done").exists():
        _output(
            *(sys.executable, "-m", "pip", "install", "-qq", "--upgrade", "--target", target),
            *("--only-binary=:all:", "--python-version", _PYTHON),
            *(f"--platform={platform}" for platform in _PLATFORMS),
            *pins,
        )
        (target / "done").touch()
    return target


def _output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
