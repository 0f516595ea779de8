"""Device profiles and their TOML files."""

import dataclasses
import functools
import json
import math
import os
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from edgeseg.coarse.registry import method_of
from edgeseg.errors import OptionError, unknown_name
from edgeseg.planning.units import parse_bytes, parse_seconds
from edgeseg.saving import replacing

FORMAT = 1
_PACKAGED = Path(__file__).with_name("profiles")  # where the wheel has them
_FOLDER = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[2] / "profiles"


@dataclass(frozen=True, init=False)
class Profile:
    """A device's budgets and speed. Sizes and times may be text, such as "64MB" and "50ms".

    `envelope` is what the whole process may use, and `max_memory` what one call may add to it;
    left out, a call may have the envelope, or else whatever is free. `max_time` is the target for
    segmenting, to which decoding a file adds. `cores` defaults to the machine's own.
    `speed_factor` is how many times longer than the reference machine the device takes, and
    `decode_factor` the same for decoding, if that differs; `estimated` says that nobody measured
    them. `method` and `working_pixels` replace the default method and its working size.
    """

    name: str
    description: str
    envelope: int | None
    max_memory: int | None
    max_time: float | None
    cores: int | None
    speed_factor: float
    decode_factor: float | None
    estimated: bool
    method: str | None
    working_pixels: int | None

    def __init__(
        self,
        name: str = "custom",
        *,
        description: str = "",
        envelope: int | str | None = None,
        max_memory: int | str | None = None,
        max_time: float | str | None = None,
        cores: int | None = None,
        speed_factor: float = 1.0,
        decode_factor: float | None = None,
        estimated: bool = True,
        method: str | None = None,
        working_pixels: int | None = None,
    ) -> None:
        for key, value in locals().copy().items():
            if key in _PARSERS:
                object.__setattr__(self, key, None if value is None else _PARSERS[key](value, key))

    @property
    def call_budget(self) -> int | None:
        """What one call may add to the process; None is whatever is free."""
        return min(filter(None, (self.max_memory, self.envelope)), default=None)

    @classmethod
    def load(cls, profile: ProfileLike) -> Profile:
        """A built-in profile by name, in any spelling such as "Galaxy S7", or a TOML file."""
        if isinstance(profile, Profile):
            return profile
        if not isinstance(profile, str | os.PathLike):
            raise OptionError(f"profile is {profile!r}: pass a name, a TOML file or a Profile.")
        if isinstance(profile, str) and (name := _names().get(_squeezed(profile))):
            return _built_in(name)
        path = Path(profile).expanduser()
        if not (path.exists() or path.suffix.lower() == ".toml" or len(path.parts) > 1):
            raise unknown_name("profile", str(profile), _names().values())
        return _read(path)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a TOML file that `load` reads back equal."""
        fields = {"format": FORMAT} | dataclasses.asdict(self)
        # JSON's strings, numbers and booleans are also TOML's, but for the character DEL.
        lines = [
            f"{k} = {json.dumps(v, ensure_ascii=False)}\n"
            for k, v in fields.items()
            if v is not None
        ]
        with replacing(path) as file:
            file.write("".join(lines).replace("\x7f", "\\u007f").encode())


ProfileLike = str | os.PathLike[str] | Profile


def built_in_profiles() -> list[Profile]:
    """The profiles that come with edgeseg."""
    return [_built_in(name) for name in _names().values()]


@functools.cache
def _names() -> dict[str, str]:
    return {_squeezed(path.stem): path.stem for path in sorted(_FOLDER.glob("*.toml"))}


@functools.cache
def _built_in(name: str) -> Profile:
    return _read(_FOLDER / f"{name}.toml")


def _squeezed(name: str) -> str:
    return re.sub(r"^(raspberry|r(?=pi)|google|samsung)", "", re.sub(r"[\s_-]", "", name.lower()))


def _read(path: Path) -> Profile:
    try:
        fields = tomllib.loads(text := path.read_text(encoding="utf-8-sig"))
        version = _COUNT(fields.pop("format", FORMAT), "format")
        if version != FORMAT:
            raise OptionError(
                f"its format is {version!r}, but this edgeseg reads format {FORMAT}: upgrade it."
            )
        if not fields:
            raise OptionError("it sets nothing: give it at least max_memory or max_time.")
        for key in fields.keys() - _PARSERS.keys():
            raise unknown_name("key", key, ["format", *_PARSERS])
        return Profile(fields.pop("name", path.stem), **fields)
    except UnicodeDecodeError as error:
        raise OptionError(f"profile {str(path)!r} is not UTF-8: save it as that.") from error
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1] if place else text.rstrip().split("\n")[-1]
        raise OptionError(  # the repr shows what an editor hides, such as a no-break space
            f"profile {str(path)!r} is not TOML: {error}, in {line[:80]!r}. Write one key = value "
            'a line, with plain spaces, and text such as "64MB" in straight quotes.'
        ) from error
    except (OSError, OptionError) as error:
        cause = getattr(error, "strerror", None) or error
        raise OptionError(f"cannot use profile {str(path)!r}: {cause}") from error


def _checked(kinds: Any, needed: str) -> Any:
    def check(value: Any, key: str) -> Any:
        value = value.item() if isinstance(value, np.generic) else value
        is_number = isinstance(value, int | float) and kinds is not bool
        if not isinstance(value, kinds) or (
            is_number and (value is True or not 0 < value < math.inf)
        ):
            raise OptionError(f"{key} is {value!r}, but it must be {needed}.")
        return value

    return check


_TEXT = _checked(str, "text in quotes")
_COUNT = _checked(int, "a whole number from 1 up, without quotes")
_FACTOR = _checked(int | float, "a positive number, without quotes")
_PARSERS = {
    "name": _TEXT,
    "description": _TEXT,
    "envelope": parse_bytes,
    "max_memory": parse_bytes,
    "max_time": parse_seconds,
    "cores": _COUNT,
    "speed_factor": _FACTOR,
    "decode_factor": _FACTOR,
    "estimated": _checked(bool, "true or false"),
    "method": lambda value, key: method_of(_TEXT(value, key)).name,
    "working_pixels": _COUNT,
}
