"""Migrate format version 1 to version 2.

Version 1 listed the fields of the classes of release 0.1. Here those are only keys: no class is
built from them. It saved scores and draws, but no classical figures, so those are computed anew,
and the result says so.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayesbench.data.labels import flat_index
from bayesbench.estimation.record import question
from bayesbench.estimation.tables import ordered_index
from bayesbench.output.storage import values
from bayesbench.output.storage.scores import Document


def migrated(record: Any, arrays: Mapping[str, Any], result: str) -> Document:
    """The version 2 document of a version 1 file, whose attribute ``result`` names its kind."""
    old = _unpacked(record, arrays)
    head = {"kind": result.lower(), "software": old["versions"], "figures": []}
    return head | _MIGRATIONS[result](old)


def _unpacked(record: Any, arrays: Mapping[str, Any]) -> Any:
    """All but JSON's scalars were lists that start with their kind."""

    def unpack(part: Any) -> Any:
        return _unpacked(part, arrays)

    match record:
        case ["array", name, kind, shape]:
            return values.array(arrays[name][: math.prod(shape)], kind, shape)
        case ["coded", codes, levels]:
            return flat_index(unpack(levels)).take(unpack(codes))
        case ["frame", rows, index_names, index, column_names, labels, columns]:
            keys = [unpack(level).tolist() for level in index]
            return values.table(
                ordered_index(keys, unpack(index_names)) if index else pd.RangeIndex(rows),
                pd.Index(unpack(labels)).set_names(unpack(column_names)),
                [unpack(column) for column in columns],
            )
        case ["mapping", *items]:
            return {unpack(key): unpack(value) for key, value in items}
        case ["list", *items]:
            return [unpack(item) for item in items]
        case ["tuple", *items]:
            return tuple(unpack(item) for item in items)
        case ["prior", name, parameters]:
            return {"name": name, "parameters": parameters}
        case ["time", text]:
            return pd.Timestamp(text)
        case ["object", _, fields]:
            return {name: unpack(value) for name, value in fields.items()}
    return record


def _study(table: Document) -> Document:
    design = table["design"]
    policy: Document
    match design["failures"]:
        case None:
            policy = {"name": "stop"}
        case str(name):
            policy = {"name": name}
        case {"method": method}:
            policy = {"name": "fallback", "method": method}
        case score:
            policy = {"name": "substitute", "score": score}
    return {
        "design": design | {"failures": policy},
        "scenarios": table["scenarios"]["factors"],
        "weights": table["scenarios"]["weights"],
        "columns": table["frame"],
    }


def _scores(table: Document) -> Document:
    design, cells = table["design"], table["cells"]
    whole, part = np.divmod(cells["cell"], table["parts"])
    scenario, replicate = np.divmod(whole, len(table["replicates"]))
    method = np.empty_like(cells["order"])
    method[cells["order"]] = np.searchsorted(cells["ends"], np.arange(len(method)), side="right")
    codes = {"method": method, "scenario": scenario, "replicate": replicate, "part": part}
    return _study(table) | {
        "statistic": {
            "name": design["statistic"],
            "aim": design["aim"],
            "variance_on_aim": design["aim_variance"],
        },
        "caveat": design["caveat"],
        "methods": table["methods"],
        "replicates": table["replicates"],
        "parts": table["parts"],
        "rows": codes | {"score": cells["score"]},
    }


def _comparison(old: Document) -> Document:
    table, request, mixing, model = (
        old["table"],
        old["request"],
        old["mixing"],
        old["request"]["model"],
    )
    if "cells" in table:
        data = {"scores": _scores(table)}
    else:
        data = {
            "summaries": _study(table) | table["moments"] | {"row_scenario": table["row_scenario"]}
        }
    total = mixing["chains"] * mixing["draws"]
    effective = min(mixing["ess"].values(), default=total)
    mixed = max(mixing["r_hat"].values(), default=1) <= 1 + max(0.01, 10 / mixing["draws"])
    structure = _structure(old["fitted"])
    return data | {
        "methods": old["methods"],
        "options": request | model | {"mean_prior": model["mean"], "tau_prior": model["tau"]},
        "design_matrix": None,
        "posterior": old["fitted"]
        | {
            "structure": structure,
            "likelihood": _likelihood(old, structure),
            "converged": mixed and effective >= min(1000, total / 4),
            "effective_draws": effective,
        },
        "figures": [_convergence(old)] if mixing["ess"] else [],
    }


def _convergence(old: Document) -> Document:
    mixing = old["mixing"]
    names = ["win_rate" if name == "net_wins" else name for name in mixing["ess"]]
    columns = {name: list(mixing[name].values()) for name in ("r_hat", "ess")}
    return {
        "question": question("convergence", effects=False),
        "release": old["versions"].partition(",")[0],
        "value": pd.DataFrame(columns, ordered_index([names], ["quantity"])),
    }


def _structure(fitted: Document) -> str:
    """Version 1 did not record which model ran, but each left its own set of draws."""
    draws = fitted["quantities"]
    if fitted["parameters"]:
        return "hierarchy"
    if "fixed" not in draws:
        return "one_outcome_each"
    if "mc_error" not in draws:
        return "one_scenario"
    return "known_effects" if np.ptp(draws["effect"]) else "constant"


def _likelihood(old: Document, structure: str) -> str:
    model, parameters = old["request"]["model"], old["fitted"]["parameters"]
    if model["likelihood"] == "student":
        return "student"
    if structure == "one_outcome_each" or (parameters and "spread" not in parameters):
        return "binary"
    if structure in {"known_effects", "constant"} or not _has_outcomes(old):
        return "normal"
    return "binary" if structure == "one_scenario" and not model["mean"] else "approximate_binary"


def _has_outcomes(old: Document) -> bool:
    """Whether release 0.1 took these scores as 0/1."""
    table, request = old["table"], old["request"]
    if "cells" not in table or table["design"]["statistic"] != "mean" or table["parts"] > 1:
        return False
    if request["scale"] != "difference" or request["model"]["likelihood"] == "normal":
        return False
    score, policy = table["cells"]["score"], table["design"]["failures"]
    stand_in = policy if isinstance(policy, int | float) else 0
    return bool(np.isin(np.where(np.isfinite(score), score, stand_in), (0, 1)).all())


def _ranking(old: Document) -> Document:
    kept = {"methods": old["methods"], "options": old["request"], "draws": old["draws"]}
    return {"scores": _scores(old["table"])} | kept


def _performance(old: Document) -> Document:
    return {**old["roles"], "roles": old["roles"]["columns"], "scores": _scores(old["table"])}


def _calibration(old: Document) -> Document:
    selection = old["selection"]
    simulations = {
        "nulls": zip(old["labels"], selection["nulls"], strict=True),
        "validation": (old["validation"] or {}).items(),
        "alternative": (old["alternative"] or {}).items(),
    }
    listed = {
        name: [x | {"scenario": label} for label, x in own] for name, own in simulations.items()
    }
    return {**selection, **listed, "sign": old["sign"], "seed": old["seed"]}


_MIGRATIONS: dict[str, Callable[[Document], Document]] = {
    "Comparison": _comparison,
    "Ranking": _ranking,
    "Performance": _performance,
    "Calibration": _calibration,
    "Sensitivity": lambda old: old | {"skipped": list(old["skipped"].items())},
    "Plan": lambda old: old,
    "Table": lambda old: {"rows": old["frame"], "computed_by": None},
}
