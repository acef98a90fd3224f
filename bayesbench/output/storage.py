"""Save results as netCDF, and restore them.

The group ``posterior`` is for ArviZ. The group ``bayesbench`` holds a JSON record and the arrays
that it refers to. The fields of ``_CLASSES`` are part of the format: changing one needs a new
``FORMAT_VERSION`` and a migration for the old.
"""

import hashlib
import json
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesbench.analysis.calibration.nulls import Simulation
from bayesbench.analysis.calibration.result import Calibration
from bayesbench.analysis.calibration.selection import Selection
from bayesbench.analysis.comparison import Comparison
from bayesbench.analysis.contrast import Contrast
from bayesbench.analysis.convergence import Mixing
from bayesbench.analysis.factors import Factors
from bayesbench.analysis.performance import Performance, Roles
from bayesbench.analysis.planning.plan import Plan
from bayesbench.analysis.ranking.result import Ranking, RankRequest
from bayesbench.analysis.request import Request
from bayesbench.analysis.result import Result, Sampled, Table
from bayesbench.analysis.sensitivity.sweep import Sensitivity
from bayesbench.data.arrays import Label
from bayesbench.data.cells import Cells
from bayesbench.data.columns import column
from bayesbench.data.design import Design, Fallback
from bayesbench.data.matching import match
from bayesbench.data.moments import Moments
from bayesbench.data.scenarios import Scenarios
from bayesbench.data.summaries import SummaryTable
from bayesbench.data.table import Scores, ScoreTable
from bayesbench.models.posterior import Posterior
from bayesbench.models.spec import Model
from bayesbench.output.files import replacing
from bayesbench.output.records import Records

FORMAT_VERSION = 1
_CLASSES = {
    cls.__name__: cls
    for cls in (
        Calibration, Cells, Design, Fallback, Mixing, Model, Moments, Performance, Plan, Posterior,
        RankRequest, Request, Roles, Scenarios, ScoreTable, Selection, Sensitivity, Simulation,
        SummaryTable, Table,
    )
}  # fmt: skip


def _trimmed(table: Any, methods: Iterable[Label], columns: Iterable[Any]) -> Any:
    """Keep only the rows and columns that a result uses, so that sharing it shares no more."""
    if isinstance(table, Scores):
        kept, table = table.needed_for(methods), table.in_memory(methods)
        table = table.of_rows(kept, [table.cells.rows(j) for j in table.locate(kept)])
    names = [x for x in (table.design.score, *table.design.scenario, *columns) if x is not None]
    return replace(table, frame=pd.DataFrame({name: column(table.frame, name) for name in names}))


def _contents(result: Result) -> Any:
    """Comparisons and rankings keep their data and draws; the rest of them is derived again."""
    if isinstance(result, Comparison):
        methods = result.a, result.b
        table = _trimmed(
            result.contrast.table, methods, result.factors.settings if result.factors else ()
        )
        parts: dict[str, Any] = {"fitted": result.fitted, "mixing": result.mixing}
    elif isinstance(result, Ranking):
        table = _trimmed(result.field.runs.table, result.methods, [result.request.cost])
        methods, parts = tuple(result.methods), {"draws": result.draws}
    elif isinstance(result, Performance):
        names = [x for x in result.roles.columns.values() if isinstance(x, str)]
        return replace(result, table=_trimmed(result.table, result.table.methods, names))
    else:
        return result
    return {
        "table": table,
        "methods": methods,
        "request": result.request,
        "versions": result.versions,
        **parts,
    }


def _restored(contents: Any) -> Result:
    if isinstance(contents, Result):
        return contents
    table = contents.pop("table")
    methods = contents.pop("methods")
    request = contents["request"]
    if isinstance(request, RankRequest):
        return replace(Ranking.of(match(table, methods), request), **contents)
    if isinstance(table, SummaryTable):
        contrast = Contrast.of_summaries(table, *methods)
    else:
        contrast = request.contrast(match(table, methods))
    factors = Factors.parse(request.factors, contrast) if request.factors else None
    return Comparison(contrast, factors=factors, **contents)


def _checksum(groups: dict[str, xr.Dataset]) -> str:
    digest = hashlib.sha256()
    for _, group in sorted(groups.items()):
        for name in sorted(map(str, group.data_vars)):
            values = group[name].to_numpy()
            digest.update(np.ascontiguousarray(values, values.dtype.newbyteorder("<")))
    return digest.hexdigest()


def save(result: Result, path: str | os.PathLike[str]) -> None:
    """Write ``result`` atomically."""
    records = Records(_CLASSES)
    record = json.dumps(records.pack(_contents(result))).encode()
    arrays = records.arrays | {"record": np.frombuffer(record, dtype=np.uint8)}
    groups = {"bayesbench": xr.Dataset({name: (f"{name}_index", x) for name, x in arrays.items()})}
    if isinstance(result, Sampled):
        draws = result.posterior
        labels = {
            name: x.astype(str) for name, x in draws.coords.items() if x.dtype.kind not in "iuf"
        }
        groups["posterior"] = draws.assign_coords(labels)
    tree = xr.DataTree.from_dict(groups)
    tree.attrs = {
        "format_version": FORMAT_VERSION,
        "result": type(result).__name__,
        "sha256": _checksum(groups),
    }
    with replacing(path) as draft:
        tree.to_netcdf(draft, engine="h5netcdf")


def load(path: str | os.PathLike[str]) -> Any:
    """Restore a result from the file that its ``save`` wrote. Nothing is sampled again."""
    source = Path(path).expanduser()
    if not source.is_file():
        raise ValueError(f"There is no file '{path}'.")
    damaged = (
        f"'{path}' is damaged, or is not a saved bayesbench result. Restore it from a copy, "
        "or fit again."
    )
    try:
        with xr.open_datatree(source, engine="h5netcdf", mask_and_scale=False) as tree:
            attributes = dict(tree.attrs)
            groups = {name: node.to_dataset().load() for name, node in tree.children.items()}
        version = int(attributes["format_version"])
    except Exception as error:  # HDF5 reports damage through many exception types
        raise ValueError(damaged) from error
    if version > FORMAT_VERSION:
        raise ValueError(
            f"'{path}' has format version {version}, but this bayesbench reads up to "
            f"{FORMAT_VERSION}. Upgrade bayesbench."
        )
    if "bayesbench" not in groups or attributes.get("sha256") != _checksum(groups):
        raise ValueError(damaged)
    arrays = {str(name): x.to_numpy() for name, x in groups["bayesbench"].items()}
    return _restored(Records(_CLASSES, arrays).unpack(json.loads(arrays["record"].tobytes())))
