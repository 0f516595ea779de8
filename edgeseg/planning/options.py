"""The options of a call, checked once."""

from dataclasses import dataclass
from numbers import Real

from edgeseg.coarse.method import Linkage, Method
from edgeseg.coarse.registry import DEFAULT_METHOD, MethodLike, method_of
from edgeseg.errors import OptionError, checked_whole, unknown_name
from edgeseg.planning.profile import Profile, ProfileLike
from edgeseg.planning.units import parse_bytes, parse_seconds
from edgeseg.refinement.labelling import REFINERS
from edgeseg.refinement.refiner import Mode, Refiner


@dataclass(frozen=True)
class Options:
    """The keywords of `edgeseg.run` that don't describe the image."""

    profile: Profile
    method: Method
    n_segments: int | None
    scale: float | None
    max_memory: int | None
    max_time: float | None
    merge: bool
    refiner: type[Refiner] | None  # None leaves it to the planner
    min_size: int
    weights: bool

    @classmethod
    def checked(
        cls,
        profile: ProfileLike = "host",
        method: MethodLike | None = None,
        n_segments: int | None = None,
        scale: float | None = None,
        max_memory: int | str | None = None,
        max_time: float | str | None = None,
        merge: bool = True,
        refine: Mode | None = None,
        min_size: int | None = None,
        weights: bool = True,
    ) -> Options:
        """Raises `OptionError` for a value that cannot be used."""
        device = Profile.load(profile)
        if scale is not None and not (isinstance(scale, Real) and 0 < float(scale) <= 1):
            raise OptionError(f"scale is {scale!r}, but λ must be above 0 and at most 1.")
        if n_segments is not None and not merge:
            raise OptionError("n_segments is a cut of the merge tree: leave out merge=False.")
        if refine not in [None, *REFINERS]:
            raise unknown_name("refinement", refine, REFINERS)
        chosen = method_of((device.method or DEFAULT_METHOD) if method is None else method)
        if chosen.needs_weights and not weights:
            raise OptionError(
                f"{chosen.name} needs its weights: choose another method, or use them."
            )
        return cls(
            device,
            chosen,
            None if n_segments is None else checked_whole(n_segments, "n_segments"),
            None if scale is None else float(scale),
            None if max_memory is None else parse_bytes(max_memory),
            None if max_time is None else parse_seconds(max_time),
            bool(merge),
            REFINERS[refine] if refine else None,
            checked_whole(min_size, "min_size") if min_size else 0,
            bool(weights),
        )

    @property
    def budget(self) -> int | None:
        """What the call may add to the process; None is whatever is free."""
        return self.max_memory or self.profile.call_budget

    @property
    def time_target(self) -> float | None:
        return self.max_time or self.profile.max_time

    @property
    def may_learn(self) -> bool:
        """Whether the boundary network is to price the joins, if there is room for it."""
        return self.weights and self.merge and self.method.learned_linkage is not None

    @property
    def keeps_things(self) -> bool:
        """Whether what stands out is laid over the method's regions."""
        return self.merge and self.method.keeps_things

    @property
    def linkage(self) -> Linkage | None:
        """How the method's regions are joined, if they are."""
        return self.method.linkage if self.merge else self.method.own_linkage()
