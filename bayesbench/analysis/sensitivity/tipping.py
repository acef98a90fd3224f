"""The least change to the weights, or to failed runs' scores, that changes a conclusion."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from bayesbench.analysis.sensitivity import choices
from bayesbench.base.arrays import Floats, Ints, Label
from bayesbench.base.caching import cached_property
from bayesbench.base.checks import NotApplicableError
from bayesbench.classical.interval import critical
from bayesbench.data.failures import Substitute
from bayesbench.data.matching import match
from bayesbench.estimation import tables
from bayesbench.estimation.contrast import Contrast
from bayesbench.estimation.looks import ONCE, Looks
from bayesbench.estimation.tables import Row
from bayesbench.estimation.verdicts import Rule

_STEPS = 200
_MOST_RECEIVERS = 150
Groups = Mapping[str, Sequence[Label]]


def _first_change(
    conclude: Callable[[float], str], before: str, grid: Floats
) -> tuple[float, str] | None:
    """Scan ``grid`` for another conclusion, then bisect to where it begins."""
    low = None
    for high in grid:
        if (after := conclude(high)) != before:
            for _ in range(0 if low is None else 24):
                assert low is not None
                middle = (low + high) / 2
                found = conclude(middle)
                low, high, after = (
                    (middle, high, after) if found == before else (low, middle, found)
                )
            return float(high), after
        low = high
    return None


def never(conclusion: str) -> Row:
    """The row of a change that tips nothing."""
    return {"amount": np.inf, "after": conclusion, "detail": "no such change tips it"}


def _shifted(weights: Floats, donors: Ints, receiver: int, amount: float) -> Floats:
    """Move weight to ``receiver``, emptying the donors in turn."""
    taken = np.diff(np.minimum(weights[donors].cumsum(), amount), prepend=0)
    shifted = weights.copy()
    shifted[donors] = np.maximum(weights[donors] - taken, 0)
    shifted[receiver] += taken.sum()
    return shifted


@dataclass(frozen=True, eq=False)
class Tipping:
    """Tipping points of the classical ``fixed`` row, which has no sampler noise."""

    contrast: Contrast
    rule: Rule
    level: float
    looks: Looks = ONCE

    def _conclude(self, kind: str, contrast: Contrast, weights: Floats) -> str:
        if kind == "winner":
            lead = self.rule.sign * float(weights @ contrast.moments.mean)
            return str(contrast.a if lead > 0 else contrast.b) if lead else "neither"
        return self.rule.judge(self.looks.average(contrast, weights), self.level)[1]

    def table(self, groups: Groups | None, kinds: Sequence[str]) -> pd.DataFrame:
        """The `rows`, as a table."""
        return self.tabulated(self.rows(groups, kinds))

    @staticmethod
    def tabulated(rows: Mapping[tuple[str, ...], Row]) -> pd.DataFrame:
        """Lay out rows by conclusion and change."""
        if not rows:
            raise NotApplicableError(
                "With no weights, failures or prior to vary, there is nothing to tip."
            )
        return tables.from_rows(rows, ["conclusion", "change"])

    def rows(
        self, groups: Groups | None, kinds: Sequence[str] = ("verdict", "winner")
    ) -> dict[tuple[str, ...], Row]:
        """One for each kind of conclusion and each kind of change."""
        contrast, rows = self.contrast, dict[tuple[str, ...], Row]()
        if "verdict" in kinds and not contrast.replicated:
            raise ValueError("Tipping points concern the fixed row, which needs replicates.")
        members = choices.groups(contrast.scenarios.factors) if groups is None else {}
        for name, labels in (groups or {}).items():
            members[name] = contrast.scenarios.mask(labels)
        for kind in kinds:
            before = self._conclude(kind, contrast, contrast.weights)
            found = (
                {"weight, any shift": self._any_shift(kind, before)}
                if len(contrast.scenarios) > 1
                else {}
            )
            found |= {
                f"weight, toward {name}": self._toward(kind, before, x)
                for name, x in members.items()
            }
            found |= dict(self._failed_runs(kind))
            for change, row in found.items():
                row = row or never(before)
                rows[kind, change] = {"amount": row["amount"], "before": before, **row}
        return rows

    def _along(self, kind: str, path: Callable[[float], Floats]) -> Callable[[float], str]:
        return lambda moved: self._conclude(kind, self.contrast, path(moved))

    def _toward(self, kind: str, before: str, group: Floats) -> Row | None:
        weights = self.contrast.weights
        if not (room := 1 - weights @ group) > 1e-12 or not group.any():
            return None
        inside = weights * group if weights @ group else group.astype(float)
        direction = (inside / inside.sum() - weights) / room
        conclude = self._along(kind, lambda moved: np.maximum(weights + moved * direction, 0))
        if not (found := _first_change(conclude, before, np.linspace(0, room, 41))):
            return None
        detail = f"its weight goes from {1 - room:.3f} to {1 - room + found[0]:.3f}"
        return {"amount": found[0], "after": found[1], "detail": detail}

    def _any_shift(self, kind: str, before: str) -> Row | None:
        """Undoing a conclusion is cheapest with one receiver; reaching one, by steepest ascent."""
        best, most = None, 1.0
        # The estimate is linear in the weights, so the winner needs only the two extreme receivers.
        gains = [sign * self.contrast.moments.mean for sign in (1, -1)]
        extremes = [partial(self._onto, int(gain.argmax()), np.argsort(gain)) for gain in gains]
        for path in [*extremes, *(self._paths if kind == "verdict" else ())]:
            conclude = self._along(kind, path)
            grid = np.linspace(0, most, 41 if best is None else 3)
            if (found := _first_change(conclude, before, grid)) and (
                best is None or found[0] < most
            ):
                most = found[0]
                receiver = (path(found[0]) - self.contrast.weights).argmax()
                detail = f"mostly onto scenario '{self.contrast.scenarios.labels[receiver]}'"
                best = {"amount": most, "after": found[1], "detail": detail}
        return best

    @cached_property
    def _paths(self) -> list[Callable[[float], Floats]]:
        moments, paths = self.contrast.moments, list[Callable[[float], Floats]]()
        reach = critical(self.level) * np.sqrt(moments.error)
        for sign in (1, -1):
            gain = sign * moments.mean
            receivers = np.argsort(-(gain + reach))[:_MOST_RECEIVERS]
            paths.append(self._ascent(gain))
            paths += [partial(self._onto, int(s), np.argsort(gain)) for s in receivers]
        return paths

    def _onto(self, receiver: int, donors: Ints, moved: float) -> Floats:
        return _shifted(self.contrast.weights, donors[donors != receiver], receiver, moved)

    def _ascent(self, gain: Floats) -> Callable[[float], Floats]:
        """Raise the lower limit of ``gain`` in small steps; return the weights by amount moved."""
        start = self.contrast.weights
        error = self.contrast.moments.error
        z = critical(self.level)
        visited, moved = [start], [0.0]
        for size in np.diff(np.linspace(0, 1, _STEPS) ** 2):
            weights = visited[-1]
            slope = gain - z * weights * error / np.sqrt(weights**2 @ error + 1e-300)
            order = np.argsort(slope)
            step = _shifted(weights, order[:-1], int(order[-1]), size)
            visited.append(step)
            moved.append(max(moved[-1], np.abs(step - start).sum() / 2))

        def path(amount: float) -> Floats:
            position = float(np.interp(amount, moved, range(len(moved))))
            low = min(int(position), len(moved) - 2)
            return visited[low] + (position - low) * (visited[low + 1] - visited[low])

        return path

    def _failed_runs(self, kind: str) -> Iterator[tuple[str, Row]]:
        """Give a method's failed runs its scenario's mean, then ever worse scores."""
        runs = self.contrast.runs
        if runs is None or not runs.tally.failed.any() or not runs.statistic.per_replicate:
            return
        # Matching under two constants shows what share of each value stands for failed runs.
        at_zero, at_one = (
            match(runs.table.redesigned(failures=Substitute(x)), runs.methods) for x in (0.0, 1.0)
        )
        if self.contrast.scenarios.equally_weighted:
            at_zero = replace(at_zero, scenarios=at_zero.scenarios.weighted(None))
        failed = (at_one.values - at_zero.values).round(6)
        totals, finished = at_zero.totals(at_zero.values), at_zero.totals(1 - failed)
        overall = np.where(finished.any(axis=1), totals.sum(axis=1), totals.sum())
        overall /= np.where(finished.any(axis=1), finished.sum(axis=1), finished.sum())
        typical = np.where(
            finished > 0, totals / np.where(finished > 0, finished, 1), overall[:, None]
        )
        unit = float(np.nanstd(at_zero.values)) or 1.0
        for j in np.flatnonzero(runs.tally.failed.any(axis=0)).tolist():

            def conclude(penalty: float, j: int = j) -> str:
                scores = typical - runs.design.sign * penalty * np.eye(2)[j]
                scores = self.contrast.scale.inside(scores, typical)
                values = at_zero.values + failed * scores[at_zero.scenario]
                contrast = Contrast.between(at_zero.with_values(values), self.contrast.scale, None)
                return self._conclude(kind, contrast, contrast.weights)

            # The scan starts from failed runs that are typical, whatever the policy makes of them.
            start = conclude(0.0)
            behind = {str(runs.methods[1 - j]), "worse" if j == 0 else "better"}
            grid = np.append(0, unit * np.geomspace(1e-3, 1e6, 46))
            found = None if start in behind else _first_change(conclude, start, grid)
            detail = (
                f"{runs.design.score} worse than its mean in the scenario; before is at that mean"
            )
            row = (
                {"amount": found[0], "after": found[1], "detail": detail} if found else never(start)
            )
            yield f"failed runs of {runs.methods[j]}", row | {"before": start}
