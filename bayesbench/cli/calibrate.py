"""``bayesbench calibrate``."""

import argparse
from typing import get_args

import bayesbench as bb
from bayesbench.base import options as names
from bayesbench.cli.shared import (
    add_format,
    add_level_and_seed,
    columns,
    pick,
    show,
)


def _numbers(text: str) -> list[float]:
    return [float(x) for x in text.split(",")]


def add_options(parser: argparse.ArgumentParser) -> None:
    """Give the command its options."""
    add = parser.add_argument
    add("data", help="the null simulation: a file of any kind that the other commands read")
    kind = parser.add_mutually_exclusive_group().add_argument
    kind("--statistic", metavar="COLUMN", help="one statistic per run (default: the only column)")
    kind("--decision", metavar="COLUMN", help="0/1 decisions, a row per run and candidate")
    kind("--positives", metavar="COLUMN", help="counts of positives, a row per candidate")
    add(
        "--cutoff",
        default="cutoff",
        metavar="COLUMN",
        help="each row's candidate (default: cutoff)",
    )
    add(
        "--replicate",
        default="replicate",
        metavar="COLUMN",
        help="each decision's run (default: replicate)",
    )
    add(
        "--runs",
        default="runs",
        metavar="COLUMN",
        help="the runs behind each count (default: runs)",
    )
    add("--scenario", type=columns, metavar="A,B", help="the columns that define a null scenario")
    add(
        "--candidates", type=_numbers, metavar="X,Y", help="cutoffs to choose among, for statistics"
    )
    add("--alpha", type=float, default=0.05, help="the target rate (default: 0.05)")
    add("--confidence", type=float, default=0.95, help="of the guarantee (default: 0.95)")
    add(
        "--rule",
        choices=get_args(names.CutoffRule),
        default="fixed_sequence",
    )
    add("--reject", choices=get_args(names.RejectSide), default="above")
    add("--validation", metavar="FILE", help="statistics from an independent null simulation")
    add("--alternative", metavar="FILE", help="statistics under an alternative")
    add_level_and_seed(parser)
    add_format(parser)
    parser.set_defaults(run=_calibrate)


def _calibrate(arguments: argparse.Namespace) -> str:
    from bayesbench.data import null_tables

    options = pick(arguments, "alpha", "confidence", "rule", "reject", "candidates", "seed")
    data, scenario = arguments.data, arguments.scenario or ()
    if arguments.decision:
        options |= null_tables.decisions(
            data, scenario, arguments.decision, arguments.cutoff, arguments.replicate
        )
    elif arguments.positives:
        options |= null_tables.counts(
            data, scenario, arguments.positives, arguments.cutoff, arguments.runs
        )
    else:
        options["statistics"] = null_tables.statistics(data, scenario, arguments.statistic)
    for name in ("validation", "alternative"):
        if path := getattr(arguments, name):
            options[name] = null_tables.statistics(
                path, scenario, arguments.statistic, optional=True
            )
    return show(bb.calibrate(**options), arguments.format, level=arguments.level)
