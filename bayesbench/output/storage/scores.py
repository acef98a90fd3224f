"""The part of the schema that holds a study's design and scores."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from bayesbench.base.arrays import Ints, Label
from bayesbench.data import statistics
from bayesbench.data.cells import Cells, Packing
from bayesbench.data.columns import column
from bayesbench.data.design import Aim, Design
from bayesbench.data.failures import (
    STOP,
    ByMethod,
    Drop,
    FailurePolicy,
    Fallback,
    Substitute,
    Worst,
)
from bayesbench.data.levels import Levels
from bayesbench.data.moments import Moments
from bayesbench.data.normalization import RAW, Anchored, MinMax, Normalization, Ranks
from bayesbench.data.reductions import reduction
from bayesbench.data.scenarios import Scenarios
from bayesbench.data.summaries import SummaryTable
from bayesbench.data.table import Scores, ScoreTable
from bayesbench.estimation.dependence import Dependence, Seeds, as_found

# Plain values under fixed keys. The keys are the format, whatever classes and fields are called.
Document = dict[str, Any]


def write_scores(table: Scores, methods: Iterable[Label], columns: Iterable[Any]) -> Document:
    """Keep only the rows and columns that a result uses, so that sharing it shares no more."""
    columns = list(columns)
    kept, whole = table.needed_for(methods), table.in_memory(methods)
    rows = [whole.cells.rows(j) for j in whole.locate(kept)]
    used = whole.of_rows(kept, rows)
    scenario, replicate, part = used.packing.codes(used.cells.cell)
    method = np.repeat(np.arange(len(kept)), [len(own) for own in rows])
    codes = {"method": method, "scenario": scenario, "replicate": replicate, "part": part}
    return _write_study(used, columns) | {
        "statistic": _write_statistic(used.statistic),
        "caveat": used.caveat,
        "dependence": _write_dependence(table, columns),
        "levels": table.levels and [table.levels.low, table.levels.high],
        "methods": kept,
        "replicates": _only_rows(used.replicates, replicate),
        "parts": used.parts,
        "rows": {name: x.astype(np.min_scalar_type(x.max())) for name, x in codes.items()}
        | {"score": used.cells.score},
    }


def _write_dependence(table: Scores, columns: list[Any]) -> list[Document]:
    """What was found in the whole study, which the rows that are kept might not show."""
    found = {name: x for name, x in table.dependence.items() if name in columns}
    found[table.design.score] = as_found(table)
    return [
        {"score": name, "seeds": x.seeds.value, "groups": list(x.columns)}
        for name, x in found.items()
    ]


def _only_rows(labels: pd.DataFrame, used: Ints) -> pd.DataFrame:
    """Overwrite the other labels. Removing them would renumber the seeds of a bootstrap."""
    source = np.full(len(labels), used[0])
    source[used] = used
    return labels.iloc[source].reset_index(drop=True)


def read_scores(saved: Document) -> ScoreTable:
    """The reverse of `write_scores`."""
    methods, scenarios, rows = tuple(saved["methods"]), _read_scenarios(saved), saved["rows"]
    packing = Packing(len(scenarios), len(saved["replicates"]), saved["parts"])
    method, scenario, replicate, part = (
        rows[name].astype(np.int64) for name in ("method", "scenario", "replicate", "part")
    )
    before_0_4: list[Document] = [
        {"score": saved["design"]["score"], "seeds": "by_test", "groups": []}
    ]
    return ScoreTable(
        design=_read_design(saved["design"]),
        methods=methods,
        scenarios=scenarios,
        replicates=saved["replicates"],
        parts=saved["parts"],
        statistic=_read_statistic(saved["statistic"]),
        caveat=saved["caveat"],
        dependence={
            x["score"]: Dependence(Seeds(x["seeds"]), tuple(x["groups"]))
            for x in saved.get("dependence", before_0_4)
        },
        study_levels=Levels(*saved["levels"]) if saved.get("levels") else None,
        frame=saved["columns"],
        cells=Cells.sorted(
            method, packing.cell(scenario, replicate, part), rows["score"], len(methods)
        ),
    )


def write_summaries(table: SummaryTable, columns: Iterable[Any]) -> Document:
    """Per-scenario estimates, where those were all that the user gave."""
    moments = table.moments
    return _write_study(table, columns) | {
        "row_scenario": table.row_scenario,
        "mean": moments.mean,
        "variance": moments.variance,
        "count": moments.count,
        "df": moments.df,
    }


def read_summaries(saved: Document) -> SummaryTable:
    """The reverse of `write_summaries`."""
    own = np.zeros(len(saved["mean"]), dtype=bool)
    moments = Moments(saved["mean"], saved["variance"], saved["count"], saved["df"], own)
    design, scenarios = _read_design(saved["design"]), _read_scenarios(saved)
    return SummaryTable(design, saved["columns"], scenarios, saved["row_scenario"], moments)


def _write_study(table: ScoreTable | SummaryTable, columns: Iterable[Any]) -> Document:
    design = table.design
    names = [
        x
        for x in (design.score, *design.scenario, design.direction_column, *columns)
        if x is not None
    ]
    return {
        "design": _write_design(table.design),
        "scenarios": table.scenarios.factors,
        "weights": table.scenarios.weights,
        "columns": pd.DataFrame({x: column(table.frame, x).reset_index(drop=True) for x in names}),
    }


def _read_scenarios(saved: Document) -> Scenarios:
    return Scenarios(saved["scenarios"], saved["weights"])


def _write_design(design: Design) -> Document:
    return {
        "score": design.score,
        "better": design.better,
        "method": design.method,
        "scenario": list(design.scenario),
        "replicate": list(design.replicate),
        "within": list(design.within),
        "failures": _write_policy(design.failures),
        "paired": design.paired,
        "shared_seeds": design.shared_seeds,
        "test_share": design.test_share,
        "units": design.units,
        "notes": design.notes,
        "target": design.aim and {"value": design.aim.value, "assessed": design.aim.assessed},
        "normalize": _write_normalization(design.normalize),
        "direction": design.direction,
        "cluster": design.cluster,
        "reduce": design.reduce.name,
        "absent": design.absent,
    }


def _read_design(saved: Document) -> Design:
    target = saved.get("target")
    return Design(
        score=saved["score"],
        better=saved["better"],
        method=saved["method"],
        scenario=tuple(saved["scenario"]),
        replicate=tuple(saved["replicate"]),
        within=tuple(saved["within"]),
        failures=_read_policy(saved["failures"]),
        paired=saved["paired"],
        shared_seeds=saved["shared_seeds"],
        test_share=saved["test_share"],
        units=saved["units"],
        notes=saved["notes"],
        aim=Aim(target["value"], target["assessed"]) if target else None,
        normalize=_read_normalization(saved.get("normalize", {"name": "none"})),
        direction=saved.get("direction"),
        cluster=saved.get("cluster"),
        reduce=reduction(saved.get("reduce", "mean")),
        absent=saved.get("absent", "failed"),
    )


def _write_normalization(normalize: Normalization) -> Document:
    match normalize:
        case Anchored(low, high):
            return {"name": normalize.name, "low": low, "high": high}
    return {"name": normalize.name}


def _read_normalization(saved: Document) -> Normalization:
    if saved["name"] == "between":
        return Anchored(saved["low"], saved["high"])
    return {"none": RAW, "rank": Ranks(), "minmax": MinMax()}[saved["name"]]


def _write_policy(policy: FailurePolicy) -> Document:
    match policy:
        case Substitute(score):
            return {"name": policy.name, "score": score}
        case Fallback(method):
            return {"name": policy.name, "method": method}
    return {"name": policy.name}


def _read_policy(saved: Document) -> FailurePolicy:
    match saved["name"]:
        case "substitute":
            return Substitute(saved["score"])
        case "fallback":
            return Fallback(saved["method"])
    return {"stop": STOP, "drop": Drop(), "worst": Worst(), "by_method": ByMethod()}[saved["name"]]


def _write_statistic(statistic: statistics.Statistic) -> Document:
    match statistic:
        case statistics.SquaredDistance(aim, variance):
            return {"name": statistic.name, "aim": aim, "variance_on_aim": variance}
    return {"name": statistic.name}


def _read_statistic(saved: Document) -> statistics.Statistic:
    if saved["name"] == "distance":
        return statistics.SquaredDistance(saved["aim"], saved["variance_on_aim"])
    return {
        "mean": statistics.MEAN,
        "influence": statistics.Influence(),
        "sd": statistics.StandardDeviation(),
        "root_mean": statistics.RootMean(),
    }[saved["name"]]
