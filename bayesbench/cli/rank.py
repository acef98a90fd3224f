"""``bayesbench rank`` and ``bayesbench report``, which reports a ranking."""

import argparse
from typing import Any, get_args

import bayesbench as bb
from bayesbench.base import options as names
from bayesbench.cli.shared import (
    add_anytime,
    add_format,
    add_level_and_seed,
    add_study_options,
    columns,
    pick,
    show,
    study,
)

_RANKING_OPTIONS = (
    "methods",
    "target",
    "scale",
    "ties",
    "tolerance",
    "cost",
    "margin",
    "anytime",
    "seed",
)


def _add_ranking_options(parser: argparse.ArgumentParser) -> None:
    add_study_options(parser)
    add = parser.add_argument
    add("--methods", type=columns, metavar="A,B", help="the methods to rank (default: all)")
    add("--target", choices=get_args(names.RankTarget), default="fixed")
    add("--scale", choices=get_args(names.ScaleName), default="difference")
    add("--ties", choices=get_args(names.TiesName), default="fractional")
    add("--tolerance", type=float, default=0.0, help="scores this close are tied, for wins")
    add("--cost", metavar="COLUMN", help="a column of costs, such as run times")
    add("--margin", type=float, help="the largest difference that does not matter")
    add_anytime(parser)
    add_level_and_seed(parser)


def add_options(parser: argparse.ArgumentParser) -> None:
    """Give the command its options."""
    _add_ranking_options(parser)
    tables = ["summary", "contrasts", "scenarios", "winner", "aggregates", "costs"]
    tables += ["leaderboard", "average-ranks", "rank-tests", "improvement"]
    tables += [f"wins-by-{unit}" for unit in get_args(names.WinUnit)]
    parser.add_argument("--table", choices=tables, default="summary", help="(default: summary)")
    parser.add_argument("--digits", type=int, help="decimals in the leaderboard")
    parser.add_argument(
        "--diagram", metavar="FILE", help="also save the critical-difference diagram"
    )
    add_format(parser)
    parser.set_defaults(run=_rank)


def _rank(arguments: argparse.Namespace) -> str:
    ranking = study(arguments).rank(**pick(arguments, *_RANKING_OPTIONS))
    if arguments.digits is not None and arguments.table != "leaderboard":
        raise ValueError("--digits is for --table leaderboard.")
    if arguments.diagram:
        figure: Any = ranking.plot("critical_difference", level=arguments.level).figure
        figure.savefig(arguments.diagram)
    if arguments.table == "leaderboard":
        return show(ranking.table(**pick(arguments, "digits", "level")), arguments.format)
    if arguments.table == "rank-tests":
        return show(bb.Table(ranking.rank_tests()), arguments.format)
    if arguments.table == "summary":
        return show(ranking, arguments.format, level=arguments.level)
    name, *unit = arguments.table.split("-by-")
    table = getattr(ranking, name.replace("-", "_"))(*unit, level=arguments.level)
    return show(bb.Table(table), arguments.format)


def add_report_options(parser: argparse.ArgumentParser) -> None:
    """Give the command its options."""
    _add_ranking_options(parser)
    parser.add_argument("--output", default="report.html", help="(default: report.html)")
    parser.add_argument("--title", help="the page's heading")
    parser.set_defaults(run=_report)


def _report(arguments: argparse.Namespace) -> str:
    options = pick(arguments, *_RANKING_OPTIONS, "level", "title")
    return f"Wrote {study(arguments).report(arguments.output, **options)}"
