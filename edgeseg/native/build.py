"""Compiles every kernel ahead of time, a few to a process so that a small board has the memory."""

import importlib
import math
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from edgeseg.errors import EdgesegError
from edgeseg.native import library
from edgeseg.native.cache import cache_folder
from edgeseg.native.definition import Definition
from edgeseg.native.fingerprint import PACKAGE
from edgeseg.native.kernel import DEFINITIONS, checks_bounds
from edgeseg.native.threads import share
lazy from edgeseg.native.numba_adapter import entry, jit

WORKER_BYTES = 300 * 2**20  # at least what one worker process takes
# Kernels for each process. numba's memory only grows, and starting it again costs as much as two.
_BATCH, _SMALL_BATCH = 16, 2


def package_targets() -> list[Definition]:
    """Every variant of every kernel in edgeseg."""
    for path in sorted(PACKAGE.rglob("*.py")):
        if re.search(rb"^\s*@\w*kernel\b", path.read_bytes(), re.M):  # others may need an extra
            module = path.relative_to(PACKAGE.parent).with_suffix("")
            importlib.import_module(".".join(module.parts).removesuffix(".__init__"))
    return [target for target in DEFINITIONS if target.name.startswith("edgeseg.")]


def why_not_native(targets: list[Definition]) -> str | None:
    """Why only numba's cache can be filled here, or None if libraries exist or can be made."""
    if checks_bounds():
        return "NUMBA_BOUNDSCHECK is set"
    if all(library.library_file(target).read() for target in targets):
        return None
    if not shutil.which(_compiler()[0]):
        return f"no C compiler was found ({_compiler()[0]})"
    with tempfile.TemporaryDirectory(dir=_writable_folder()) as folder:
        try:
            _link(b"", Path(folder) / "empty.c")
        except EdgesegError as error:
            return str(error)
    return None


def build(
    targets: list[Definition],
    native: bool,
    jobs: int = 1,
    done: Callable[[int], object] = lambda _count: None,
    short_of_memory: bool = False,
) -> None:
    """Make whatever is missing: libraries if `native`, else numba's cache. `done` counts them."""
    kind = "native" if native else "jit"
    missing = [each for each in targets if not (native and library.library_file(each).read())]
    done(len(targets) - len(missing))
    size = _SMALL_BATCH if short_of_memory else _BATCH
    count = min(len(missing), jobs * math.ceil(len(missing) / (jobs * size)))
    batches = [missing[first::count] for first in range(count)]
    share(lambda _worker, batch: _run_worker(batch, kind, done), batches, jobs)


def _writable_folder() -> Path:
    folder = cache_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise EdgesegError(
            f"compiled code cannot be kept in {folder} ({error.strerror}). "
            "Set EDGESEG_CACHE_DIR to a writable folder, for this command and for later runs."
        ) from error
    return folder


def _run_worker(batch: list[Definition], kind: str, done: Callable[[int], object]) -> None:
    """Run this module on the batch. It prints a line for each target that it finishes."""
    command = [sys.executable, "-P", "-m", __name__, kind, *map(str, batch)]
    env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "NUMBA_DISABLE_INTEL_SVML": "1"}
    with tempfile.TemporaryFile("w+", dir=_writable_folder()) as errors:
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, env=env) as worker:
            for _ in worker.stdout or ():
                done(1)
        if worker.returncode:
            errors.seek(0)
            reason = errors.read().strip() or "the compiler was killed, perhaps for lack of memory"
            raise EdgesegError(f"compiling failed; what is finished is kept. {reason}")


def _compiler() -> list[str]:
    return shlex.split(os.environ.get("CC", "")) or ["cc"]


def _link(content: bytes, source: Path) -> bytes:
    """A shared library. The C compiler only links: no headers are needed."""
    source.write_bytes(content)
    output = source.with_suffix(".so")
    command = [*_compiler(), "-shared", "-s", "-o", str(output), str(source), "-lm"]
    linked = subprocess.run(command, capture_output=True, text=True, check=False)
    if linked.returncode:
        raise EdgesegError(f"the C compiler ({command[0]}) cannot link: {linked.stderr.strip()}")
    return output.read_bytes()


def _make_library(target: Definition) -> None:
    file = library.library_file(target)
    with tempfile.TemporaryDirectory(dir=cache_folder()) as folder:
        file.write(_link(entry.object_code(target), Path(folder) / "kernel.o"))
    try:
        library.load(target)
    except OSError as error:
        file.path.unlink(missing_ok=True)
        raise EdgesegError(
            f"the library cannot be loaded ({error}). If its disk is mounted noexec, "
            "set EDGESEG_CACHE_DIR to a folder on another."
        ) from error


def _fill_jit_cache(target: Definition) -> None:
    jit.compile_kernel(target)
    if not jit.jit_file(target).read():
        raise EdgesegError(f"{target.name} could not be kept in {cache_folder()}.")


def _work(kind: str, *names: str) -> None:
    for name in names:
        importlib.import_module(name.rpartition(".")[0])
        target = next(target for target in DEFINITIONS if str(target) == name)
        try:
            (_make_library if kind == "native" else _fill_jit_cache)(target)
        except (EdgesegError, OSError) as error:
            sys.exit(str(error))
        print(name, flush=True)


if __name__ == "__main__":
    _work(*sys.argv[1:])
