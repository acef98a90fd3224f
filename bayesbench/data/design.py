"""What the user declared about a study."""

from dataclasses import dataclass

from bayesbench.base import checks
from bayesbench.base.options import Better
from bayesbench.data.failures import STOP, FailurePolicy


@dataclass(frozen=True)
class Aim:
    """The value that a score's mean should have, such as a bias of 0.

    If it is ``assessed``, the second method only stands for that value.
    """

    value: float
    assessed: bool = False

    @property
    def rate_variance(self) -> float:
        """That of one 0/1 score whose rate is on aim."""
        return self.value * (1 - self.value)


@dataclass(frozen=True, kw_only=True)
class Design:
    """The arguments of `Study` other than the data and weights, checked."""

    score: str
    better: Better
    method: str = "method"
    scenario: tuple[str, ...] = ()
    replicate: tuple[str, ...] = ()
    within: tuple[str, ...] = ()
    failures: FailurePolicy = STOP
    paired: bool = True
    shared_seeds: bool | None = None
    test_share: float | None = None
    units: str | None = None
    notes: str | None = None
    aim: Aim | None = None

    def __post_init__(self) -> None:
        checks.one_of("better", self.better, Better)
        checks.one_of("paired", self.paired, [True, False])
        checks.one_of("shared_seeds", self.shared_seeds, [None, True, False])
        if self.test_share is not None:
            checks.share("test_share", self.test_share)
        if self.failures.other_methods and not self.paired:
            raise ValueError(
                "A Fallback takes another method's score on the same data set, which an "
                "unpaired study does not have. Use failures='drop', 'worst' or a number."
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
