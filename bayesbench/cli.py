"""The front door for the shell. Nothing heavy is imported until a command runs."""

import argparse
import gc
import io
import re
import sys
from collections.abc import Sequence
from typing import Any, get_args

import bayesbench as bb
from bayesbench.base import options as names

_STUDY_OPTIONS = (
    "score", "better", "method", "scenario", "replicate", "weights", "failures", "paired",
    "shared_seeds", "within", "test_share", "units", "notes", "normalize", "cluster", "reduce",
    "absent",
)  # fmt: skip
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


def _columns(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _failure_policy(text: str) -> Any:
    if text.startswith("fallback:"):
        return bb.Fallback(text.removeprefix("fallback:"))
    return _number_or_text(text)


def _normalization(text: str) -> Any:
    kind, _, anchors = text.partition(":")
    if kind == "between" and len(ends := _columns(anchors)) == 2:
        return bb.Between(*map(_number_or_text, ends))
    return text


def _add_study_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", help="a CSV, TSV, JSON, Parquet or xlsx file, or a quoted glob")
    add = parser.add_argument_group("the study").add_argument
    switch = argparse.BooleanOptionalAction
    add("--score", required=True, metavar="COLUMN", help="the column of scores")
    add("--better", required=True, help="higher, lower, or a column that says which")
    add("--method", type=_columns, default="method", metavar="A,B", help="(default: method)")
    add("--scenario", type=_columns, metavar="A,B", help="the columns that define a scenario")
    add("--replicate", type=_columns, metavar="A,B", help="the columns that name a replicate")
    add("--within", type=_columns, metavar="A,B", help="folds or refits inside a replicate")
    add("--reduce", default="mean", help="of those: mean (the default), best, last or pass@K")
    add("--cluster", metavar="COLUMN", help="groups of dependent replicates")
    add("--normalize", type=_normalization, metavar="HOW", help="rank, minmax or between:LOW,HIGH")
    add("--absent", choices=get_args(names.Absent), default="failed", help="what a missing row is")
    add("--weights", metavar="COLUMN", help="the scenarios' target weights (default: equal)")
    add(
        "--failures",
        type=_failure_policy,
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


def _add_format(parser: argparse.ArgumentParser) -> None:
    formats = ["text", "csv", "json", "markdown", "latex", "html"]
    parser.add_argument("--format", choices=formats, default="text", help="(default: text)")


def _add_level_and_seed(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--level", type=float, default=0.95, help="of intervals (default: 0.95)")
    parser.add_argument("--seed", type=int, help="makes the result reproducible")


def _add_anytime(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--anytime", action="store_true", help="limits that hold at every look")


def _study(arguments: argparse.Namespace) -> "bb.Study":
    return (bb.Study.from_wide if arguments.wide else bb.Study)(
        arguments.data, **_pick(arguments, *_STUDY_OPTIONS)
    )


def _pick(arguments: argparse.Namespace, *wanted: str) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in wanted}


def _show(result: Any, form: str, **options: Any) -> str:
    return str(getattr(result, f"to_{form}")(**options))


def _add_compare(parser: argparse.ArgumentParser) -> None:
    _add_study_options(parser)
    add = parser.add_argument
    add("a", help="the method that verdicts speak of")
    add("b", help="the method that it is compared with")
    add("--margin", type=float, help="the largest contrast that counts as equivalent")
    add("--target", choices=get_args(names.Target), help="the row that leads (default: the first)")
    add("--scale", choices=get_args(names.ScaleName), default="difference")
    add("--factors", metavar="FORMULA", help="scenario factors that may explain the contrast")
    add("--effects", choices=get_args(names.EffectsName), default="adaptive")
    add("--likelihood", choices=get_args(names.LikelihoodName), default="auto")
    _add_anytime(parser)
    add("--sampler", choices=get_args(names.SamplerName), default="auto")
    add("--draws", type=int, default=1000, help="per chain (default: 1000)")
    add("--chains", type=int, default=4, help="(default: 4)")
    _add_level_and_seed(parser)
    _add_format(parser)
    parser.set_defaults(run=_compare)


def _compare(arguments: argparse.Namespace) -> str:
    options = _pick(arguments, "target", "margin", "scale", "factors", "anytime")
    options |= _pick(arguments, "sampler", "draws", "chains", "seed")
    model = bb.Model(arguments.effects, arguments.likelihood)
    fit = _study(arguments).compare(arguments.a, arguments.b, model=model, **options)
    return _show(fit, arguments.format, level=arguments.level)


def _add_ranking_options(parser: argparse.ArgumentParser) -> None:
    _add_study_options(parser)
    add = parser.add_argument
    add("--methods", type=_columns, metavar="A,B", help="the methods to rank (default: all)")
    add("--target", choices=get_args(names.RankTarget), default="fixed")
    add("--scale", choices=get_args(names.ScaleName), default="difference")
    add("--ties", choices=get_args(names.TiesName), default="fractional")
    add("--tolerance", type=float, default=0.0, help="scores this close are tied, for wins")
    add("--cost", metavar="COLUMN", help="a column of costs, such as run times")
    add("--margin", type=float, help="the largest difference that does not matter")
    _add_anytime(parser)
    _add_level_and_seed(parser)


def _add_rank(parser: argparse.ArgumentParser) -> None:
    _add_ranking_options(parser)
    tables = ["summary", "contrasts", "scenarios", "winner", "aggregates", "costs"]
    tables += ["leaderboard", "average-ranks", "rank-tests", "improvement"]
    tables += [f"wins-by-{unit}" for unit in get_args(names.WinUnit)]
    parser.add_argument("--table", choices=tables, default="summary", help="(default: summary)")
    parser.add_argument("--digits", type=int, help="decimals in the leaderboard")
    parser.add_argument(
        "--diagram", metavar="FILE", help="also save the critical-difference diagram"
    )
    _add_format(parser)
    parser.set_defaults(run=_rank)


def _rank(arguments: argparse.Namespace) -> str:
    ranking = _study(arguments).rank(**_pick(arguments, *_RANKING_OPTIONS))
    if arguments.digits is not None and arguments.table != "leaderboard":
        raise ValueError("--digits is for --table leaderboard.")
    if arguments.diagram:
        figure: Any = ranking.plot("critical_difference", level=arguments.level).figure
        figure.savefig(arguments.diagram)
    if arguments.table == "leaderboard":
        return _show(ranking.table(**_pick(arguments, "digits", "level")), arguments.format)
    if arguments.table == "rank-tests":
        return _show(bb.Table(ranking.rank_tests()), arguments.format)
    if arguments.table == "summary":
        return _show(ranking, arguments.format, level=arguments.level)
    name, *unit = arguments.table.split("-by-")
    table = getattr(ranking, name.replace("-", "_"))(*unit, level=arguments.level)
    return _show(bb.Table(table), arguments.format)


def _add_report(parser: argparse.ArgumentParser) -> None:
    _add_ranking_options(parser)
    parser.add_argument("--output", default="report.html", help="(default: report.html)")
    parser.add_argument("--title", help="the page's heading")
    parser.set_defaults(run=_report)


def _report(arguments: argparse.Namespace) -> str:
    options = _pick(arguments, *_RANKING_OPTIONS, "level", "title")
    return f"Wrote {_study(arguments).report(arguments.output, **options)}"


def _number_or_text(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def _by_name(text: str) -> dict[str, Any]:
    pairs = (part.rpartition("=") for part in text.split(","))
    return {name.strip(): _number_or_text(value.strip()) for name, _, value in pairs}


def _truth(text: str) -> Any:
    return _by_name(text) if "=" in text else _number_or_text(text)


def _add_performance(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", help="the raw estimates: a file of any kind that the other commands read")
    for name in ("estimate", "se", "lower", "upper", "p-value", "estimand", "weights"):
        add(f"--{name}", metavar="COLUMN")
    add("--truth", type=_truth, help="a number, a column, or NAME=VALUE,... by estimand")
    add("--df", type=_number_or_text, help="a number or a column, for t intervals")
    add("--method", type=_columns, default="method", metavar="A,B", help="(default: method)")
    add("--one-method", action="store_const", const=None, dest="method", help="no column names it")
    add("--scenario", type=_columns, metavar="A,B", help="the columns that define a scenario")
    add("--replicate", type=_columns, metavar="A,B", help="the columns that name a replicate")
    add(
        "--failures",
        type=_failure_policy,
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
    add("--measures", type=_columns, metavar="A,B", help="(default: the usual ones)")
    add("--by", type=_columns, metavar="A,B", help="average over the other factors")
    add("--digits", type=int, help="decimals in the table")
    add("--report", "--output", metavar="FILE", help="also write the results section, as HTML")
    _add_format(parser)
    parser.set_defaults(run=_performance)


def _performance(arguments: argparse.Namespace) -> str:
    shown = _pick(arguments, "measures", "by")
    others = {"data", "run", "format", "digits", "report", *shown}
    result = bb.performance(arguments.data, **_pick(arguments, *vars(arguments).keys() - others))
    if arguments.report:
        result.report(arguments.report, measures=arguments.measures)
        print(f"Wrote {arguments.report}", file=sys.stderr)
    if arguments.format in ("csv", "json") and arguments.digits is None:
        return _show(result, arguments.format, **shown)
    if arguments.format == "text":
        return result.to_text(digits=arguments.digits, **shown)
    return _show(result.table(digits=arguments.digits, **shown), arguments.format)


def _numbers(text: str) -> list[float]:
    return [float(x) for x in text.split(",")]


def _add_calibrate(parser: argparse.ArgumentParser) -> None:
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
    add("--scenario", type=_columns, metavar="A,B", help="the columns that define a null scenario")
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
    _add_level_and_seed(parser)
    _add_format(parser)
    parser.set_defaults(run=_calibrate)


def _calibrate(arguments: argparse.Namespace) -> str:
    from bayesbench.data import null_tables

    options = _pick(arguments, "alpha", "confidence", "rule", "reject", "candidates", "seed")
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
    return _show(bb.calibrate(**options), arguments.format, level=arguments.level)


_COMMANDS = {
    "compare": (_add_compare, "compare two methods"),
    "rank": (_add_rank, "rank many methods"),
    "report": (_add_report, "write the whole analysis as one HTML page"),
    "performance": (_add_performance, "bias, coverage and power from a simulation's raw estimates"),
    "calibrate": (
        _add_calibrate,
        "choose a cutoff that keeps a false-positive rate within a target",
    ),
}


def build_parser() -> argparse.ArgumentParser:
    """Describe every command."""
    parser = argparse.ArgumentParser(
        prog="bayesbench", description="Compare methods in simulation studies and benchmarks."
    )
    parser.add_argument("--version", action="version", version=f"bayesbench {bb.__version__}")
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    for name, (add_options, purpose) in _COMMANDS.items():
        add_options(commands.add_parser(name, help=purpose, description=purpose.capitalize() + "."))
    return parser


def _in_shell_terms(message: str) -> str:
    """Respell the Python arguments that an error recommends as options."""
    spellings = {
        "Fallback('other_method')": "fallback:METHOD",
        "paired=False": "--unpaired",
        "anytime=True": "--anytime",
        "paired=True": "--paired",
        "shared_seeds=False": "--no-shared-seeds",
        "Study.from_wide": "--wide",
        "rank(methods=[...])": "--methods A,B",
    }
    for python, shell in spellings.items():
        message = message.replace(python, shell)
    options = "|".join(
        [
            *_STUDY_OPTIONS,
            "scale",
            "target",
            "likelihood",
            "methods",
            *["estimate", "truth", "se", "lower", "upper", "p_value", "estimand", "null"],
        ]
    )
    # A name followed by a bare value is a column and its label, and stays as it is.
    pattern = rf"\b({options})=(?:'(\w+)'|(?=[\s.,:]))"
    return re.sub(pattern, lambda x: f"--{x[1].replace('_', '-')} {x[2] or ''}".rstrip(), message)


def _with_negative_values(words: Sequence[str]) -> list[str]:
    """Join an option to a value such as -1e9 or -2,-1, which argparse would take for another."""
    joined: list[str] = []
    for word in words:
        if joined and re.fullmatch(r"--[\w-]+", joined[-1]) and re.match(r"-\.?\d", word):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. Bad input prints its message, with no traceback, and returns 2."""
    arguments = build_parser().parse_args(_with_negative_values(argv or sys.argv[1:]))
    try:
        print(arguments.run(arguments).rstrip("\n"))
    except (ValueError, TypeError, OSError) as error:
        print(f"bayesbench: {_in_shell_terms(str(error))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0


def program() -> None:
    """Run as a whole process, which is short and spends a fifth of its time collecting imports."""
    gc.set_threshold(200_000, 50, 100)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    status = main()
    gc.freeze()
    sys.exit(status)
