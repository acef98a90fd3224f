"""What the user declared about a study."""

from dataclasses import dataclass
from numbers import Real
from typing import TypeAlias

from bayesbench.data import checks
from bayesbench.data.arrays import Label


@dataclass(frozen=True)
class Fallback:
    """The failure policy that gives a failed run another method's score on the same data set.

    Examples
    --------
    >>> Fallback("ols")
    Fallback(method='ols')
    """

    method: Label


FailurePolicy: TypeAlias = str | float | Fallback | None


@dataclass(frozen=True, kw_only=True)
class Design:
    """The arguments of `Study` other than the data and weights, checked.

    Only `performance` sets the last four. ``statistic`` is what is compared in each scenario:
    the scores' "mean", "sd" or "root_mean", their mean's squared "distance" from ``aim``, or
    the mean of "influence" values. ``aim_variance`` is a score's variance when on aim, if known.
    ``caveat`` is a sentence that every analysis must print.
    """

    score: str
    better: str
    method: str = "method"
    scenario: tuple[str, ...] = ()
    replicate: tuple[str, ...] = ()
    within: tuple[str, ...] = ()
    failures: FailurePolicy = None
    paired: bool = True
    shared_seeds: bool | None = None
    test_share: float | None = None
    units: str | None = None
    notes: str | None = None
    statistic: str = "mean"
    aim: float = 0.0
    aim_variance: float = 0.0
    caveat: str | None = None

    def __post_init__(self) -> None:
        checks.one_of("better", self.better, ["higher", "lower"])
        checks.one_of("paired", self.paired, [True, False])
        checks.one_of("shared_seeds", self.shared_seeds, [None, True, False])
        if self.test_share is not None:
            checks.share("test_share", self.test_share)
        if isinstance(self.failures, Real):
            checks.number("failures", self.failures)
        elif isinstance(self.failures, Fallback):
            if not self.paired:
                raise ValueError(
                    "A Fallback takes another method's score on the same data set, which an "
                    "unpaired study does not have. Use failures='drop', 'worst' or a number."
                )
        elif self.failures not in (None, "drop", "worst"):
            raise ValueError(
                "failures must be 'drop', 'worst', a number or Fallback('other_method'), "
                f"not {self.failures!r}."
            )
        if repeated := {name for name in self.columns if self.columns.count(name) > 1}:
            raise ValueError(
                f"Column {checks.listing(repeated)} is given two roles. Name it only once among "
                "score, method, scenario, replicate and within."
            )

    @property
    def keys(self) -> tuple[str, ...]:
        """The columns that together identify a row."""
        return (*self.scenario, *self.replicate, *self.within, self.method)

    @property
    def columns(self) -> tuple[str, ...]:
        """Every column that the design names."""
        return (*self.keys, self.score)

    @property
    def sign(self) -> int:
        """The factor that turns a score into a gain."""
        return 1 if self.better == "higher" else -1
