"""What the user declared about a study."""

from dataclasses import dataclass, replace
from typing import Any, get_args

from bayesbench.base import checks
from bayesbench.base.checks import NotApplicableError
from bayesbench.base.options import Absent, Better
from bayesbench.data.failures import STOP, FailurePolicy
from bayesbench.data.normalization import RAW, Normalization
from bayesbench.data.reductions import AVERAGE, Reduction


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
    """The arguments of `Study` other than the data and weights, checked.

    ``better`` describes the scores as they are analysed. If they are normalised, ``direction`` is
    that of the raw ones, or the column that holds it. A ``cluster`` is one of the replicate's keys.
    """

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
    normalize: Normalization = RAW
    direction: str | None = None
    cluster: str | None = None
    reduce: Reduction = AVERAGE
    absent: Absent = "failed"

    def __post_init__(self) -> None:
        checks.one_of("better", self.better, Better)
        checks.one_of("paired", self.paired, [True, False])
        checks.one_of("shared_seeds", self.shared_seeds, [None, True, False])
        if self.test_share is not None:
            checks.share("test_share", self.test_share)
        checks.one_of("absent", self.absent, Absent)
        if self.reduce != AVERAGE and not self.within:
            raise ValueError("reduce= acts on the parts of a replicate. Name them in within=.")
        if self.cluster and (self.test_share or len(self.replicate) < 2):
            raise ValueError(
                "cluster= groups independent sets of replicates, so it needs replicate= to name "
                "another column, and no test_share=."
            )
        if self.normalize.needs_pairs and not self.paired:
            raise NotApplicableError(
                "normalize='rank' ranks the methods on each data set, which an unpaired study does "
                "not share. Use normalize='minmax', or Ranking.average_ranks()."
            )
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
    def direction_column(self) -> str | None:
        """The column that gives each scenario's direction, if they differ."""
        return None if self.direction in get_args(Better) else self.direction

    @property
    def analysed_score(self) -> str:
        """The score's name, once it is normalised."""
        return self.normalize.words.format(self.score)

    def normalized(self, normalize: Normalization) -> "Design":
        """The same study with its scores on another scale."""
        raw: Any = self.direction or self.better
        if normalize.better:
            return replace(self, normalize=normalize, better=normalize.better, direction=raw)
        if self.direction_column:
            raise NotApplicableError(
                f"better must be one of 'higher', 'lower', not {raw!r}. If that is a column, the "
                "scenarios' scores cannot be averaged as they are: add normalize='rank'."
            )
        return replace(self, normalize=normalize, better=raw, direction=None)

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
