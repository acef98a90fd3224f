"""``bayesbench performance``."""

import argparse
import sys
from typing import Any, get_args

import bayesbench as bb
from bayesbench.base import options as names
from bayesbench.cli.shared import (
    add_format,
    columns,
    failure_policy,
    number_or_text,
    pick,
    show,
)


def _by_name(text: str) -> dict[str, Any]:
    pairs = (part.rpartition("=") for part in text.split(","))
    return {name.strip(): number_or_text(value.strip()) for name, _, value in pairs}


def _truth(text: str) -> Any:
    return _by_name(text) if "=" in text else number_or_text(text)


def add_options(parser: argparse.ArgumentParser) -> None:
    """Give the command its options."""
    add = parser.add_argument
    add("data", help="the raw estimates: a file of any kind that the other commands read")
    for name in ("estimate", "se", "lower", "upper", "p-value", "estimand", "weights"):
        add(f"--{name}", metavar="COLUMN")
    add("--truth", type=_truth, help="a number, a column, or NAME=VALUE,... by estimand")
    add("--df", type=number_or_text, help="a number or a column, for t intervals")
    add("--method", type=columns, default="method", metavar="A,B", help="(default: method)")
    add("--one-method", action="store_const", const=None, dest="method", help="no column names it")
    add("--scenario", type=columns, metavar="A,B", help="the columns that define a scenario")
    add("--replicate", type=columns, metavar="A,B", help="the columns that name a replicate")
    add(
        "--failures",
        type=failure_policy,
        metavar="POLICY",
        help="by_method, drop or fallback:METHOD",
    )
    add("--unpaired", action="store_false", dest="paired", help="methods saw unrelated replicates")
    add(
        "--shared-seeds",
        action=argparse.BooleanOptionalAction,
        help="whether scenarios reuse seeds",
    )
    add("--level", type=float, default=0.95, help="of the methods' intervals (default: 0.95)")
    add("--alpha", type=float, default=0.05, help="of their tests (default: 0.05)")
    add("--null", type=float, default=0.0, help="the value that they test (default: 0)")
    add("--reference", metavar="METHOD", help="for precision_gain")
    add("--mcse", choices=get_args(names.McseName), default="robust")
    add("--notes", metavar="TEXT", help="text for the methods paragraph")
    add("--measures", type=columns, metavar="A,B", help="(default: the usual ones)")
    add("--by", type=columns, metavar="A,B", help="average over the other factors")
    add("--digits", type=int, help="decimals in the table")
    add("--report", "--output", metavar="FILE", help="also write the results section, as HTML")
    add_format(parser)
    parser.set_defaults(run=_performance)


def _performance(arguments: argparse.Namespace) -> str:
    shown = pick(arguments, "measures", "by")
    others = {"data", "run", "format", "digits", "report", *shown}
    result = bb.performance(arguments.data, **pick(arguments, *vars(arguments).keys() - others))
    if arguments.report:
        result.report(arguments.report, measures=arguments.measures)
        print(f"Wrote {arguments.report}", file=sys.stderr)
    if arguments.format in ("csv", "json") and arguments.digits is None:
        return show(result, arguments.format, **shown)
    if arguments.format == "text":
        return result.to_text(digits=arguments.digits, **shown)
    return show(result.table(digits=arguments.digits, **shown), arguments.format)
