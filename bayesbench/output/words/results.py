"""The sentences of a simulation paper's results section."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from bayesbench.analysis.performance import findings, replicates
from bayesbench.analysis.performance.cautions import flattered
from bayesbench.analysis.performance.measures import MEASURES
from bayesbench.analysis.performance.record import convergence
from bayesbench.analysis.performance.simulation import Simulation
from bayesbench.base.arrays import Flags, Label
from bayesbench.output.words.design import percent, span
from bayesbench.output.words.paper_table import precision
from bayesbench.output.words.performance import in_prose

# With more scenarios, sentences count them instead of naming each.
_MOST_NAMED = 4
_MOST_METHODS = 8


def _joined(items: Sequence[str]) -> str:
    """Labels may hold commas themselves."""
    mark = "; " if any("," in item for item in items) else ", "
    shown = list(items[:_MOST_METHODS])
    if len(items) > _MOST_METHODS:
        shown.append(f"{len(items) - _MOST_METHODS} more")
    if len(shown) <= 2:
        return " and ".join(shown)
    return f"{mark.join(shown[:-1])}{';' if mark == '; ' else ''} and {shown[-1]}"


def _method(part: Simulation, label: Label) -> str:
    """A bare number would not read as a name."""
    return f"method {label}" if str(label).isdigit() else str(label)


def _methods(part: Simulation) -> list[str]:
    return [_method(part, label) for label in part.table.methods]


def _measure(part: Simulation, name: str) -> str:
    title = in_prose(MEASURES[name].bare_title)
    return title if part.estimand is None else f"{title} for {part.estimand}"


def _value(part: Simulation, name: str, value: float) -> str:
    """As the table shows it."""
    cells = part.cells(name)
    unit = cells.measure.unit
    sign = "%" if cells.measure.is_rate or "%" in cells.measure.title else ""
    return precision((unit * cells.se).ravel().tolist(), name)(unit * value) + sign


def _where(part: Simulation, scenario: int) -> str:
    scenarios = part.raw.runs.scenarios
    if len(scenarios) == 1:
        return ""
    return " with " + ", ".join(f"{k} = {x.iloc[scenario]}" for k, x in scenarios.factors.items())


def converged(part: Simulation) -> str:
    """How many runs failed, whose, and what became of them."""
    table, runs = convergence(part, 0.95), part.raw.runs
    subject = "" if part.estimand is None else f" for {part.estimand}"
    if not (failed := int(table["failed"].sum())):
        return f"All {table['attempted'].sum():,} runs{subject} converged."
    totals = table.groupby("method", sort=False)["failed"].sum().sort_values(ascending=False)
    worst = table.loc[table["estimate"].idxmax()]
    counts = [f"{k:,} of {_method(part, method)}" for method, k in totals[totals > 0].items()]
    return (
        f"Of {table['attempted'].sum():,} runs{subject}, {failed:,} did not converge: "
        f"{_joined(counts)}. The "
        f"highest rate in any scenario was {worst['estimate']:.1%}, for "
        f"{_method(part, worst['method'])}. {runs.design.failures.describe(runs.design.paired)}"
    )


def on_target(part: Simulation, name: str, level: float) -> Iterator[str]:
    """Which methods miss the target, by limits that hold over each one's scenarios."""
    cells, methods = part.cells(name), _methods(part)
    defined = np.isfinite(cells.estimate)
    if cells.aim is None or not defined.any():
        return
    off = cells.sides(level ** (1 / defined.sum(axis=0).max())) != 0
    target = percent(cells.aim) if cells.measure.is_rate else f"{cells.aim:g}"
    allowing = "Allowing for the number of scenarios, " if len(off) > 1 else ""
    if not off.any():
        extent = span(cells.estimate[defined], lambda x: _value(part, name, x))
        yield (
            f"{allowing}{'no' if allowing else 'No'} method's {_measure(part, name)} differed "
            f"clearly from {target}{' in any one' if allowing else ''} (range {extent})."
        )
        return
    misses = []
    for j in np.flatnonzero(off.any(axis=0)):
        s = int(np.where(off[:, j], np.abs(cells.estimate[:, j] - cells.aim), -1).argmax())
        worst = f"{_value(part, name, cells.estimate[s, j])}{_where(part, s)}"
        several = (
            f"in {off[:, j].sum()} of {defined[:, j].sum()} scenarios, at worst "
            if len(off) > 1
            else ""
        )
        misses.append(f"{methods[j]} ({several}{worst})")
    yield (
        f"{allowing}{'the' if allowing else 'The'} {_measure(part, name)} differed clearly from "
        f"{target} with {_joined(misses)}."
    )


def better_where(part: Simulation, name: str, level: float) -> Iterator[str]:
    """Each scenario's leader, and the methods that paired tests put behind it."""
    cells, methods = part.cells(name), _methods(part)
    presumed, invalid = flattered(part, name)
    valid: Flags = np.isnan(invalid) if presumed == "coverage" else np.isnan(invalid).all(axis=0)
    leader, behind = findings.standings(part, name, level, valid)
    subject = _measure(part, name)
    best = (
        f"{cells.measure.better.removesuffix('r')}st" if cells.aim is None else "closest to target"
    )
    among = "" if valid.all() else f" among methods with valid {presumed}"
    if not behind.any():
        yield f"No method was clearly better than another in {subject}{among}."
    elif (leader >= 0).sum() <= _MOST_NAMED:
        for s in np.flatnonzero(behind.any(axis=1)).tolist():
            first, *others = (
                f"{methods[j]} ({_value(part, name, cells.estimate[s, j])})"
                for j in (leader[s], *np.flatnonzero(behind[s]))
            )
            yield (
                f"The {subject}{_where(part, s)} was {best}{among} for {first}, which was clearly "
                f"better than {_joined(others)}."
            )
    else:
        total, wins = int((leader >= 0).sum()), leader[behind.any(axis=1)]
        counts = np.bincount(wins, minlength=len(methods))
        leads = [f"{methods[j]} in {counts[j]:,}" for j in np.argsort(-counts) if counts[j]]
        luck = round((1 - level) * total)
        yield (
            f"In {len(wins):,} of {total:,} scenarios, the method whose {subject} was "
            f"{best}{among} was clearly better than "
            f"another{f' (chance alone could give {luck})' if luck else ''}: {_joined(leads)}."
        )


def driven_by(part: Simulation, name: str, level: float) -> Iterator[str]:
    """For each method, the factor whose levels differ most."""
    found, subject = findings.drivers(part, name, level), _measure(part, name)
    if not any(found.values()):
        yield f"No factor clearly changed any method's {subject}."
    most = " most" if len(part.table.design.scenario) > 1 else ""
    for method, (first, *others) in [item for item in found.items() if item[1]][:_MOST_METHODS]:
        low, high = (
            f"{_value(part, name, x)} at {first.factor} = {k}"
            for x, k in zip(first.values, first.levels, strict=True)
        )
        also = f" It also depended on {_joined([x.factor for x in others])}." if others else ""
        yield (
            f"With {_method(part, method)}, the {subject} depended{most} on {first.factor}, from "
            f"{low} to {high}.{also}"
        )


def still_needed(parts: Sequence[Simulation], mcse: Mapping[str, float]) -> Iterator[str]:
    """For each measure, its largest Monte Carlo SE now and the replicates that reach the goal."""
    for name, goal in mcse.items():
        having = [part for part in parts if part.supports(name)]
        largest = max(float(np.nanmax(x.cells(name).se, initial=0)) for x in having)
        tried = max(int(x.raw.runs.tally.attempted.max()) for x in having)
        needed, safe = map(int, replicates.plan(having, {name: goal}, 0.8).rows["replicates"][:2])
        unit, points = MEASURES[name].unit, " percentage points" if MEASURES[name].is_rate else ""
        yield (
            f"The largest Monte Carlo SE of {in_prose(MEASURES[name].title)} was "
            f"{unit * largest:.2g}{points}. Keeping it within {unit * goal:g}{points} takes about "
            f"{needed:,} replicates per scenario ({safe:,} for an 80% chance); {tried:,} were run."
        )
