"""What a call will do and cost, as plain data."""

import dataclasses
from dataclasses import dataclass
from typing import Any, NamedTuple

from edgeseg.cost import Shape
from edgeseg.planning.units import format_bytes, format_seconds
from edgeseg.refinement.refiner import Mode


class StagePlan(NamedTuple):
    """One stage: the most that the call has added by its end, and its expected time."""

    name: str
    memory_bytes: int
    seconds: float


@dataclass(frozen=True)
class Plan:
    """The planner's choices for one image. It prints as a table."""

    profile: str
    shape: Shape  # (H, W), upright
    scale: float  # λ
    working_shape: Shape
    method: str
    settings: str  # the method's settings, as text
    merge: bool
    refine: Mode
    threads: int
    lean_buffers: bool
    decode_shrink: int  # a JPEG is decoded at 1/this of its size
    memory_bytes: int  # an upper bound on what the call adds to the process
    seconds: float  # expected on the profile's device
    max_memory: int | None  # None is whatever is free
    max_time: float | None
    meets_time: bool
    estimated: bool  # whether `seconds` rests on a speed factor that nobody measured
    stages: tuple[StagePlan, ...]
    notes: tuple[str, ...]  # what was given up, and what is unknown
    short_of_memory: bool = False  # whether anything was given up to save memory
    weights: bool = False  # whether the boundary network runs
    smallest_thing: int | None = None  # what stands out is a segment from this width in pixels

    def to_dict(self) -> dict[str, Any]:
        """The fields, ready for JSON."""
        return dataclasses.asdict(self) | {"stages": [stage._asdict() for stage in self.stages]}

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Plan:
        """The inverse of `to_dict`."""
        tuples: dict[str, Any] = {k: tuple(fields[k]) for k in ("shape", "working_shape", "notes")}
        tuples["stages"] = tuple(StagePlan(**stage) for stage in fields["stages"])
        return cls(**fields | tuples)

    @property
    def decoding_seconds(self) -> float:
        """The part of `seconds` that it takes to get at the pixels."""
        return sum(stage.seconds for stage in self.stages if stage.name == "decode")

    def __str__(self) -> str:
        memory, time = f"at most {format_bytes(self.memory_bytes)}", format_seconds(self.seconds)
        if self.max_memory:
            memory += f" of {format_bytes(self.max_memory)}"
        if self.max_time:
            time += f", target {format_seconds(self.max_time)}"
        rows = [
            ("profile", self.profile),
            ("image", "{1}×{0}".format(*self.shape)),
            ("scale λ", "{2:.4g}, working at {1}×{0}".format(*self.working_shape, self.scale)),
            (
                "method",
                self.method + ", merged" * self.merge + ", learned boundaries" * self.weights,
            ),
            *[("finds", f"things from {self.smallest_thing} pixels wide")]
            * bool(self.smallest_thing),
            ("refine", self.refine),
            ("threads", str(self.threads)),
            ("memory", memory),
            ("time", f"about {time}" + (" (the device's speed is an estimate)" * self.estimated)),
            *(
                (f"  {name}", f"{format_bytes(peak):>9}  {format_seconds(seconds):>9}")
                for name, peak, seconds in self.stages
            ),
            *(("note", note) for note in self.notes),
        ]
        return "\n".join(f"{label:<13}{text}" for label, text in rows)

    __repr__ = __str__
