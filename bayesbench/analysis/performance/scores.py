"""Take a measure into the comparisons and rankings, as a table of scores."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayesbench.analysis.performance.cautions import infinite, invalid, wild
from bayesbench.analysis.performance.measures import measure_named
from bayesbench.analysis.performance.simulation import Simulation
from bayesbench.base.arrays import Flags, Floats, Label
from bayesbench.base.checks import NotApplicableError
from bayesbench.data.design import Aim
from bayesbench.data.failures import Drop
from bayesbench.data.matching import failure_counts
from bayesbench.data.table import ScoreTable


def scores(part: Simulation, name: str, methods: Sequence[Label] | None = None) -> ScoreTable:
    """One value per run of these methods or, by default, of all that have the measure."""
    measure, cells, table = measure_named(name), part.cells(name), part.table
    has = (cells.count > 0).any(axis=0)
    columns = (
        np.flatnonzero(has).tolist() if methods is None else sorted(set(table.locate(methods)))
    )
    if lacking := [table.methods[j] for j in columns if not has[j]]:
        raise NotApplicableError(
            f"{lacking[0]} has no {name}: none of its runs gives what that needs."
        )
    if found := infinite(part, name, columns):
        raise NotApplicableError(
            f"{found} So it is worse than any method whose {name} is finite, by no finite amount. "
            "Compare the other methods, with compare(a, b, measure)."
        )
    caveats = [invalid(part, name, columns), wild(part, columns)]
    labels = table.needed_for([table.methods[j] for j in columns])
    defined = np.zeros(len(table.scenarios), dtype=bool)
    defined[part.raw.runs.kept] = measure.scenarios(part.raw)
    if not measure.scenarios(part.raw).all():
        caveats.append(f"{measure.title} is defined only in some scenarios.")
    else:
        defined[:] = True
    if name == "size_adjusted_power":
        caveats.append("Scenarios share cutoffs, so they are treated as if they shared seeds.")
    if measure.needs_other_runs:
        table = _of_matched_runs(part, name, labels, defined)
        if failed := failure_counts(labels, part.raw.runs.select(part.table.locate(labels)).tally):
            caveats.append(
                f"{failed}. The failure policy was applied before this measure was computed."
            )
    else:
        table = _of_single_runs(part, name, labels, defined)
    design = table.design
    table = table.scored(
        table.cells.score,
        name if part.estimand is None else f"{name} of {part.estimand}",
        better=measure.better,
        aim=None if cells.aim is None else Aim(cells.aim),
        failures=Drop() if design.failures.leaves_gaps else design.failures,
        shared_seeds=name == "size_adjusted_power" or design.shared_seeds,
    )
    caveat = " ".join(filter(None, caveats)) or None
    return replace(table, statistic=measure.statistic, caveat=caveat)


def _of_single_runs(
    part: Simulation, name: str, labels: Sequence[Label], defined: Flags
) -> ScoreTable:
    """A run's value stands alone, so each analysis can apply the failure policy afresh."""
    raw = replace(part.raw, columns={role: x[:, None] for role, x in part.by_row.items()})
    with np.errstate(invalid="ignore"):
        table = part.table.scored(measure_named(name).values(raw)[:, 0])
    wanted = defined[table.packing.scenario(table.cells.cell)]
    rows = map(table.cells.rows, table.locate(labels))
    return table.of_rows(labels, [own[wanted[own]] for own in rows])


def _of_matched_runs(
    part: Simulation, name: str, labels: Sequence[Label], defined: Flags
) -> ScoreTable:
    """A table of the runs that all these methods have, which remembers what failed."""
    raw, runs, columns = part.raw, part.raw.runs, part.table.locate(labels)
    present = ~np.isnan(runs.values[:, columns])
    if runs.design.paired:
        present[:] = shared = present.all(axis=1, keepdims=True)
        masked = {role: np.where(shared, x, np.nan) for role, x in raw.columns.items()}
        raw = replace(raw, columns=masked | {k: x for k, x in raw.columns.items() if k == "truth"})
    with np.errstate(all="ignore"):
        values: Floats = measure_named(name).values(raw).T[columns]
    present = present.T & ~np.isnan(values) & defined[runs.kept][runs.scenario]
    sources = [
        rows[own].astype(int) for rows, own in zip(runs.values.T[columns], present, strict=True)
    ]
    return replace(
        part.table.of_rows(labels, sources).scored(values[present]), attempts=part.attempts
    )


def against_aim(part: Simulation, name: str, method: Label) -> ScoreTable:
    """One method's scores beside a second that always scores the target."""
    if (aim := part.cells(name).aim) is None:
        raise ValueError(f"{name} has no target to be on. Use compare(a, b, '{name}').")
    table = scores(part, name, [method])
    label, others = f"target {aim:g}", list(map(table.cells.rows, range(len(table.methods))))
    (j,) = table.locate([method])
    table = table.of_rows([*table.methods, label], [*others, others[j]])
    score = table.cells.score.copy()
    score[table.cells.rows(len(others))] = aim
    caveat, bias = table.caveat, np.zeros(len(table.scenarios))
    bias[part.raw.runs.kept] = part.cells(name).bias[:, part.table.locate([method])[0]]
    if bias.any() and len(bias) > 1:  # over many scenarios it would pass for a miss
        own = table.cells.rows(j)
        score[own] -= bias[table.packing.scenario(table.cells.cell[own])]
        taken = f"The small-sample bias of {name}, {bias.mean():.2g} on average, is taken off."
        caveat = " ".join(filter(None, [caveat, taken]))
    table = table.scored(score, table.design.score, paired=True, aim=Aim(aim, assessed=True))
    return replace(table, attempts=None, caveat=caveat)
