"""Run an analysis under other choices, and collect the answers."""

from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from itertools import product
from math import prod
from typing import Any, NamedTuple

import pandas as pd

from bayesbench.analysis.sensitivity.record import BASELINE
from bayesbench.base import checks, limits
from bayesbench.base.checks import NotApplicableError
from bayesbench.base.progress import map_tasks
from bayesbench.estimation import tables
from bayesbench.estimation.tables import Row

# Rows by (target, approach). A row's "conclusions" are those that sampler noise could give it.
Answers = dict[tuple[str, str], Row]
_HIDDEN = {"conclusions", "comparable_with", "other_question"}


@dataclass(frozen=True)
class Axis:
    """One kind of choice.

    ``defaults`` gives labelled values for an analysis, and ``label`` names one of the user's.
    ``is_one`` recognises a single value that is itself a list or a mapping. ``moves`` names the
    targets that the choice acts on, if not all. The full sweep leaves out an axis that is not
    ``routine``, and a value that is ``slow``.
    """

    defaults: Callable[[Any], Mapping[str, Any]]
    changes_question: bool
    label: Callable[[Any], str] = str
    is_one: Callable[[Any], bool] = lambda value: False
    moves: tuple[str, ...] = ()
    routine: bool = True
    slow: Callable[[Any], bool] = lambda value: False


class Swept(NamedTuple):
    """The answers, why any axis or choice was skipped, and the targets that each axis acts on."""

    rows: pd.DataFrame
    skipped: dict[str, str]
    acts_on: dict[str, list[str]]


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


def _values(
    subject: object, axes: Mapping[str, Axis], asked: Mapping[str, object], unasked: bool
) -> tuple[dict[str, Mapping[str, Any]], dict[str, str]]:
    """Each axis's values by label, and the reason for each axis that does not apply."""
    values, skipped = {}, {}
    for name, value in asked.items():
        try:
            values[name] = _labelled(name, axes[name], value, subject)
        except NotApplicableError as reason:
            skipped[name] = str(reason)
        if unasked and any(map(axes[name].slow, values.get(name, {}).values())):
            skipped[name] = f"{', '.join(values.pop(name))} takes seconds; name {name}=True"
    return values, skipped


def sweep(
    subject: object,
    axes: Mapping[str, Axis],
    given: Mapping[str, object],
    answer: Callable[[dict[str, Any]], Answers],
    cross: bool,
    executor: Executor | None,
) -> Swept:
    """Answer each variant that ``given`` asks for."""
    if unknown := given.keys() - axes.keys():
        raise checks.unknown("axis", min(unknown), axes)
    named = {
        name: value for name, value in given.items() if value is not None and value is not False
    }
    if cross and len(named) < 2:
        raise ValueError("cross=True needs at least two axes, each with values or True.")
    routine = (name for name, axis in axes.items() if axis.routine and given.get(name) is not False)
    asked = named or dict.fromkeys(routine, True)
    values, skipped = _values(subject, axes, asked, not named)
    sizes = [len(labelled) for labelled in values.values()]
    checks.whole("The number of variants", prod(sizes) if cross else sum(sizes), 0, limits.VARIANTS)
    singles = [[(name, label) for label in labelled] for name, labelled in values.items()]
    variants = (
        list(product(*singles)) if cross and singles else [(x,) for axis in singles for x in axis]
    )
    changes = [{name: values[name][label] for name, label in variant} for variant in variants]
    results = map_tasks("sensitivity", partial(_attempt, answer), changes, len(changes), executor)

    baseline, moves = answer({}), {}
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
            if all(axes[name].moves for name in names):
                moves[axis] = [target for name in names for target in axes[name].moves]
        elif isinstance(result, NotApplicableError) and all(asked[x] is True for x in names):
            skipped[f"{axis}: {choice}"] = str(result)
        else:
            raise ValueError(f"For {axis} = {choice}: {result}") from result
    return Swept(tables.from_rows(rows, ["axis", "choice", "target", "approach"]), skipped, moves)


def _judged(row: Row, baseline: Row | None, changes_question: bool) -> Row:
    before = row.get("comparable_with", baseline and baseline["conclusions"])
    flipped = bool(before) and row["conclusions"].isdisjoint(before)
    shown = {k: x for k, x in row.items() if k not in _HIDDEN}
    return shown | {
        "flipped": flipped,
        "changes_question": changes_question or row.get("other_question", False),
    }
