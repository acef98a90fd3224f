"""Run an analysis under other choices, and collect the answers."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from itertools import product
from math import prod
from typing import TYPE_CHECKING, Any

import pandas as pd

from bayesbench.base import checks, limits
from bayesbench.base.checks import NotApplicableError
from bayesbench.base.progress import map_tasks
from bayesbench.estimation import tables
from bayesbench.estimation.record import Record
from bayesbench.estimation.tables import Row

if TYPE_CHECKING:
    import xarray as xr

BASELINE = "as reported"
# Matches the axes whose choices each have units of their own.
OTHER_UNITS = r"\b(?:scale|score|normalize)\b"
# Rows by (target, approach). A row's "conclusions" are those that sampler noise could give it.
Answers = dict[tuple[str, str], Row]


@dataclass(frozen=True)
class Axis:
    """One kind of choice.

    ``defaults`` gives labelled values for an analysis, and ``label`` names one of the user's.
    ``is_one`` recognises a single value that is itself a list or a mapping.
    """

    defaults: Callable[[Any], Mapping[str, Any]]
    changes_question: bool
    label: Callable[[Any], str] = str
    is_one: Callable[[Any], bool] = lambda value: False


def _labelled(name: str, axis: Axis, given: object, subject: object) -> Mapping[str, Any]:
    """Read an axis's argument: True, a mapping from label to value, a list, or one value."""
    if given is True:
        return axis.defaults(subject)
    if axis.is_one(given):
        given = [given]
    if isinstance(given, Mapping):
        return {str(label): value for label, value in given.items()}
    several = isinstance(given, Iterable) and not isinstance(given, str)
    values = list(given) if several else [given]  # type: ignore[call-overload]
    if not values:
        raise ValueError(f"{name} is empty. Give it values, or True for the usual ones.")
    labels = [axis.label(value) for value in values]
    if len(set(labels)) < len(labels):
        labels = [f"{label} ({i})" for i, label in enumerate(labels, 1)]
    return dict(zip(labels, values, strict=True))


def _attempt(
    answer: Callable[[dict[str, Any]], Answers], changes: dict[str, Any]
) -> Answers | ValueError:
    """Hand an error back, so that it can be raised with the name of its variant."""
    try:
        return answer(changes)
    except ValueError as error:
        return error


def sweep(
    subject: object,
    axes: Mapping[str, Axis],
    given: Mapping[str, object],
    answer: Callable[[dict[str, Any]], Answers],
    cross: bool,
    executor: Executor | None,
) -> tuple[pd.DataFrame, dict[str, str]]:
    """Return the table of answers, and the reason for each axis or choice that was skipped."""
    if unknown := given.keys() - axes.keys():
        raise checks.unknown("axis", min(unknown), axes)
    named = {
        name: value for name, value in given.items() if value is not None and value is not False
    }
    if cross and len(named) < 2:
        raise ValueError("cross=True needs at least two axes, each with values or True.")
    asked = named or {name: True for name in axes if given.get(name) is not False}
    values, skipped = {}, {}
    for name, value in asked.items():
        try:
            values[name] = _labelled(name, axes[name], value, subject)
        except NotApplicableError as reason:
            skipped[name] = str(reason)
    sizes = [len(labelled) for labelled in values.values()]
    checks.whole("The number of variants", prod(sizes) if cross else sum(sizes), 0, limits.VARIANTS)
    singles = [[(name, label) for label in labelled] for name, labelled in values.items()]
    variants = (
        list(product(*singles)) if cross and singles else [(x,) for axis in singles for x in axis]
    )
    changes = [{name: values[name][label] for name, label in variant} for variant in variants]
    results = map_tasks("sensitivity", partial(_attempt, answer), changes, len(changes), executor)

    baseline = answer({})
    rows: dict[tuple[str, ...], Row] = {
        ("baseline", BASELINE, *key): _judged(row, row, False) for key, row in baseline.items()
    }
    for variant, result in zip(variants, results, strict=True):
        names, labels = zip(*variant, strict=True)
        axis, choice = " x ".join(names), " | ".join(labels)
        if not isinstance(result, ValueError):
            question = any(axes[name].changes_question for name in names)
            rows |= {
                (axis, choice, *k): _judged(row, baseline.get(k), question)
                for k, row in result.items()
            }
        elif isinstance(result, NotApplicableError) and all(asked[x] is True for x in names):
            skipped[f"{axis}: {choice}"] = str(result)
        else:
            raise ValueError(f"For {axis} = {choice}: {result}") from result
    return tables.from_rows(rows, ["axis", "choice", "target", "approach"]), skipped


def _judged(row: Row, baseline: Row | None, changes_question: bool) -> Row:
    before = row.get("comparable_with", baseline and baseline["conclusions"])
    flipped = bool(before) and row["conclusions"].isdisjoint(before)
    shown = {k: x for k, x in row.items() if k not in {"conclusions", "comparable_with"}}
    return shown | {"flipped": flipped, "changes_question": changes_question}


@dataclass(frozen=True, eq=False)
class SweepRecord(Record):
    """An analysis repeated under other choices, with both approaches side by side.

    ``skipped`` gives the reason for each axis or choice that did not apply, and ``null`` the
    estimate that means no difference.
    """

    subject: str
    rows: pd.DataFrame
    skipped: Mapping[str, str]
    level: float
    seed: int
    null: float | None = None

    def flips(self) -> pd.DataFrame:
        """The table of `Sensitivity.flips`."""
        flipped = self.rows[self.rows["flipped"]].drop(columns="flipped")
        before = self.rows.xs("baseline").xs(BASELINE).reindex(flipped.index.droplevel([0, 1]))
        conclusions = [name for name in ("winner", "verdict") if name in flipped]
        return flipped.assign(
            **{f"reported_{name}": before[name].to_numpy() for name in conclusions}
        )

    def to_xarray(self) -> "xr.Dataset":
        """The dataset of `Sensitivity.to_xarray`."""
        import xarray as xr

        keys = self.rows.index.to_frame(index=False)
        dims: Sequence[str] = ["variant"]
        crossed = keys["axis"].str.contains(" x ", regex=False)
        if crossed.any():
            keys = keys[crossed]
            dims = [f"{name}_choice" for name in keys["axis"].iloc[0].split(" x ")]
            keys[list(dims)] = keys["choice"].str.split(
                " | ", n=len(dims) - 1, expand=True, regex=False
            )
        else:
            keys["variant"] = keys["axis"] + ": " + keys["choice"]
        dims = [*dims, "target", "approach"]
        table = self.rows.iloc[keys.index].set_axis(
            pd.MultiIndex.from_frame(keys[dims].astype(object))
        )
        texts = {name: object for name in table if table[name].dtype == "str"}
        dataset = xr.Dataset.from_dataframe(table.astype(texts))
        return dataset.reindex({name: keys[name].unique().tolist() for name in dims})
