"""What a failed run means. Each policy is a type, and `failure_policy` reads the argument."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import ClassVar, Literal, NamedTuple, TypeAlias

import numpy as np

from bayesbench.base import checks
from bayesbench.base.arrays import Flags, Floats, Label


class FailedRows(NamedTuple):
    """Scores with a row per data set and a column per method, and what could stand in for them.

    ``worst`` and ``rescue`` have one entry per row: the scenario's worst finite score, and the
    score of the policy's other method. Each is NaN unless the policy asks for it.
    """

    values: Floats
    failed: Flags
    paired: bool
    worst: Floats
    rescue: Floats

    def filled(self, substitute: Floats) -> Floats:
        """The scores, with each row's failures replaced by that row's ``substitute``."""
        return np.where(self.failed, substitute[:, None], self.values)


@dataclass(frozen=True)
class FailurePolicy:
    """The absence of a policy, under which an analysis that meets a failure stops.

    Attributes
    ----------
    name
        Its kind, as saved files spell it.
    needs_worst
        Whether each scenario's worst score must be found first.
    invents_scores
        Whether a failed run gets a score that no run on its data set had.
    leaves_gaps
        Whether each method keeps its own runs, even in a scenario where another has none.
    """

    name: ClassVar[str] = "stop"
    needs_worst: ClassVar[bool] = False
    invents_scores: ClassVar[bool] = False
    leaves_gaps: ClassVar[bool] = False

    @property
    def label(self) -> str:
        """A short name, for a sensitivity sweep."""
        return "None"

    @property
    def argument(self) -> str:
        """The code that asks for it as ``failures=``."""
        return repr(self.label)

    @property
    def other_methods(self) -> tuple[Label, ...]:
        """The methods whose scores it reads, besides those that are analysed."""
        return ()

    def resolve(self, rows: FailedRows) -> Floats:
        """The scores to analyse; NaN leaves a run out."""
        return rows.values

    def describe(self, paired: bool) -> str:
        """A sentence on what becomes of the failed runs."""
        return "No failure policy is set, so an analysis that meets one will stop."

    def in_other_units(self) -> "FailurePolicy":
        """The policy for another column of the same runs, such as a cost."""
        return self

    def applied_early(self, scores: Floats) -> Floats:
        """Fill in what is known of failed scores without matching, before they are transformed."""
        return scores


@dataclass(frozen=True)
class Drop(FailurePolicy):
    """Leave out the whole matched set or, in an unpaired study, the failed run."""

    name = "drop"

    @property
    def label(self) -> str:
        return self.name

    def resolve(self, rows: FailedRows) -> Floats:
        lost = rows.failed.any(axis=1, keepdims=True) if rows.paired else rows.failed
        return np.where(lost, np.nan, rows.values)

    def describe(self, paired: bool) -> str:
        return "Their matched sets are dropped." if paired else "Those runs are dropped."


@dataclass(frozen=True)
class ByMethod(FailurePolicy):
    """Measure each method on its own runs. Only performance measures can."""

    name = "by_method"
    leaves_gaps = True

    @property
    def label(self) -> str:
        return self.name

    def describe(self, paired: bool) -> str:
        return "Each method is measured on its own converged runs."


@dataclass(frozen=True)
class Worst(FailurePolicy):
    """Give the run its scenario's worst finite score: with an aim, the farthest from it."""

    name = "worst"
    needs_worst = True
    invents_scores = True

    @property
    def label(self) -> str:
        return self.name

    def resolve(self, rows: FailedRows) -> Floats:
        return rows.filled(rows.worst)

    def describe(self, paired: bool) -> str:
        return "Each gets the worst finite score in its scenario."


@dataclass(frozen=True)
class Substitute(FailurePolicy):
    """Give the run a fixed score."""

    name = "substitute"
    invents_scores = True

    score: float

    @property
    def label(self) -> str:
        return str(self.score)

    @property
    def argument(self) -> str:
        return self.label

    def resolve(self, rows: FailedRows) -> Floats:
        return np.where(rows.failed, float(self.score), rows.values)

    def describe(self, paired: bool) -> str:
        return f"Each gets the score {self.score}."

    def in_other_units(self) -> FailurePolicy:
        return Worst()

    def applied_early(self, scores: Floats) -> Floats:
        return np.where(np.isfinite(scores), scores, self.score)


@dataclass(frozen=True)
class Fallback(FailurePolicy):
    """The failure policy that gives a failed run another method's score on the same data set.

    Parameters
    ----------
    method
        The method to fall back on. It must have a score wherever another fails.

    Examples
    --------
    >>> Fallback("ols")
    Fallback(method='ols')
    """

    name = "fallback"

    method: Label

    @property
    def label(self) -> str:
        return f"fall back on {self.method}"

    @property
    def argument(self) -> str:
        return f"bb.Fallback({self.method!r})"

    @property
    def other_methods(self) -> tuple[Label, ...]:
        return (self.method,)

    def resolve(self, rows: FailedRows) -> Floats:
        return rows.filled(rows.rescue)

    def describe(self, paired: bool) -> str:
        return f"Each gets the score of {self.method} on the same data set."


STOP = FailurePolicy()
# What users pass as ``failures=``.
Failures: TypeAlias = Literal["drop", "worst"] | float | Fallback | None


def failure_policy(given: object) -> FailurePolicy:
    """Read the argument ``failures=``."""
    match given:
        case FailurePolicy():
            return given
        case None:
            return STOP
        case Real():
            score = checks.number("failures", given)
            return Substitute(int(given) if isinstance(given, Integral) else score)
        case str("drop"):
            return Drop()
        case str("worst"):
            return Worst()
    raise ValueError(
        f"failures must be 'drop', 'worst', a number or Fallback('other_method'), not {given!r}."
    )


def policy_choices(paired: bool, substitutes: bool) -> str:
    """The policies that a study can take, for an error to recommend."""
    choices = [f"failures='drop' (leave out {'the whole matched set' if paired else 'that run'})"]
    if substitutes:
        choices += ["failures='worst' (the scenario's worst finite score)", "a number"]
    else:
        choices.append("failures='by_method' (each method's own runs)")
    if paired:
        choices.append("Fallback('other_method')")
    return ", or ".join(choices)
