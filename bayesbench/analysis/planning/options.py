"""What a plan is asked for."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from bayesbench.base import checks


@dataclass(frozen=True, kw_only=True)
class PlanOptions:
    """The keyword arguments of `Comparison.plan`, checked."""

    target: str | None = None
    half_width: float | None = None
    power: float | None = None
    equivalence: bool = False
    margin: float | None = None
    effect: float | None = None
    budget: float | None = None
    chance: float = 0.8
    level: float = 0.95
    replicate_cost: float | str | Mapping[Any, float] = 1.0
    scenario_cost: float = 0.0
    part_cost: float | None = None
    extend: bool = False

    def __post_init__(self) -> None:
        checks.one_of("equivalence", self.equivalence, [True, False])
        checks.one_of("extend", self.extend, [True, False])
        if self.extend and self.part_cost is not None:
            raise ValueError(
                "extend=True keeps the replicates' parts as they are. Leave part_cost= out."
            )
        for name in ("half_width", "budget", "margin", "part_cost"):
            if getattr(self, name) is not None:
                checks.positive(name, getattr(self, name))
        for name in ("power", "chance", "level"):
            if getattr(self, name) is not None:
                checks.share(name, getattr(self, name))
        checks.non_negative("scenario_cost", self.scenario_cost)
        if self.half_width is not None and self.seeks_verdict:
            raise ValueError("Give one goal: half_width=, or power=, or equivalence=True.")
        if self.effect is not None and not self.seeks_verdict:
            raise ValueError("effect= is the contrast that power= or equivalence=True assumes.")

    @property
    def seeks_verdict(self) -> bool:
        """Whether the goal is a verdict, rather than a width."""
        return self.power is not None or self.equivalence

    @property
    def has_goal(self) -> bool:
        """Whether there is something to reach, beyond spending a budget well."""
        return self.half_width is not None or self.seeks_verdict

    def describe(self) -> str:
        """The goal in words."""
        assumed = "the pilot's estimate" if self.effect is None else f"{self.effect:g}"
        if self.half_width is not None:
            aim = f"a half-width of {self.half_width:g}, with a chance of {self.chance:g}"
        elif self.equivalence:
            aim = (
                f"equivalence within {self.margin:g}, with power {self.power or self.chance:g} "
                f"at {assumed}"
            )
        elif self.power is not None:
            aim = f"power {self.power:g} to detect {assumed}"
        else:
            aim = "the narrowest interval"
        return f"{aim}{'' if self.budget is None else f', within a budget of {self.budget:g}'}"
