"""The front door for the shell. Nothing heavy is imported until a command runs."""

import argparse
import gc
import io
import re
import sys
from collections.abc import Sequence

import bayesbench as bb
from bayesbench.cli import calibrate, compare, performance, rank
from bayesbench.cli.shared import STUDY_OPTIONS

_COMMANDS = {
    "compare": (compare.add_options, "compare two methods"),
    "rank": (rank.add_options, "rank many methods"),
    "report": (rank.add_report_options, "write the whole analysis as one HTML page"),
    "performance": (
        performance.add_options,
        "bias, coverage and power from a simulation's raw estimates",
    ),
    "calibrate": (
        calibrate.add_options,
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
            *STUDY_OPTIONS,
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
