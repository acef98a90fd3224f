"""The options that several commands have."""

import argparse
from typing import Any, get_args

import bayesbench as bb
from bayesbench.base import options as names

STUDY_OPTIONS = (
    "score", "better", "method", "scenario", "replicate", "weights", "failures", "paired",
    "shared_seeds", "within", "test_share", "units", "notes", "normalize", "cluster", "reduce",
    "absent",
)  # fmt: skip


def number_or_text(text: str) -> float | str:
    """Read a value that may be either."""
    try:
        return float(text)
    except ValueError:
        return text


def columns(text: str) -> list[str]:
    """Read ``A,B``."""
    return [name.strip() for name in text.split(",")]


def failure_policy(text: str) -> Any:
    """Read ``--failures``."""
    if text.startswith("fallback:"):
        return bb.Fallback(text.removeprefix("fallback:"))
    return number_or_text(text)


def _normalization(text: str) -> Any:
    kind, _, anchors = text.partition(":")
    if kind == "between" and len(ends := columns(anchors)) == 2:
        return bb.Between(*map(number_or_text, ends))
    return text


def add_study_options(parser: argparse.ArgumentParser) -> None:
    """The file, and the arguments of `Study`."""
    parser.add_argument("data", help="a CSV, TSV, JSON, Parquet or xlsx file, or a quoted glob")
    add = parser.add_argument_group("the study").add_argument
    switch = argparse.BooleanOptionalAction
    add("--score", required=True, metavar="COLUMN", help="the column of scores")
    add("--better", required=True, help="higher, lower, or a column that says which")
    add("--method", type=columns, default="method", metavar="A,B", help="(default: method)")
    add("--scenario", type=columns, metavar="A,B", help="the columns that define a scenario")
    add("--replicate", type=columns, metavar="A,B", help="the columns that name a replicate")
    add("--within", type=columns, metavar="A,B", help="folds or refits inside a replicate")
    add("--reduce", default="mean", help="of those: mean (the default), best, last or pass@K")
    add("--cluster", metavar="COLUMN", help="groups of dependent replicates")
    add("--normalize", type=_normalization, metavar="HOW", help="rank, minmax or between:LOW,HIGH")
    add("--absent", choices=get_args(names.Absent), default="failed", help="what a missing row is")
    add("--weights", metavar="COLUMN", help="the scenarios' target weights (default: equal)")
    add(
        "--failures",
        type=failure_policy,
        metavar="POLICY",
        help="drop, worst, a number, or fallback:METHOD",
    )
    add("--paired", action=switch, default=True, help="whether methods saw the same replicates")
    add("--unpaired", action="store_false", dest="paired", help="the same as --no-paired")
    add(
        "--shared-seeds",
        action=switch,
        help="whether scenarios reuse seeds, if you know",
    )
    add("--test-share", type=float, metavar="SHARE", help="held out in overlapping splits")
    add("--wide", action="store_true", help="one column, or one file, per method")
    add("--units", metavar="TEXT", help="the score's units")
    add("--notes", metavar="TEXT", help="text for the methods paragraph")


def add_format(parser: argparse.ArgumentParser) -> None:
    """How the result is printed."""
    formats = ["text", "csv", "json", "markdown", "latex", "html"]
    parser.add_argument("--format", choices=formats, default="text", help="(default: text)")


def add_level_and_seed(parser: argparse.ArgumentParser) -> None:
    """The options that every sampled result has."""
    parser.add_argument("--level", type=float, default=0.95, help="of intervals (default: 0.95)")
    parser.add_argument("--seed", type=int, help="makes the result reproducible")


def add_anytime(parser: argparse.ArgumentParser) -> None:
    """For a study that grows."""
    parser.add_argument("--anytime", action="store_true", help="limits that hold at every look")


def study(arguments: argparse.Namespace) -> "bb.Study":
    """Read the file as those options describe it."""
    return (bb.Study.from_wide if arguments.wide else bb.Study)(
        arguments.data, **pick(arguments, *STUDY_OPTIONS)
    )


def pick(arguments: argparse.Namespace, *wanted: str) -> dict[str, Any]:
    """Some of the options, as keyword arguments."""
    return {name: getattr(arguments, name) for name in wanted}


def show(result: Any, form: str, **options: Any) -> str:
    """A result in one of the formats."""
    return str(getattr(result, f"to_{form}")(**options))
