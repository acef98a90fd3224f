"""Checks on arguments, with errors that give the argument, the value and the choices."""

import difflib
import math
import secrets
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any, TypeVar, get_args

Entry = TypeVar("Entry")


class NotApplicableError(ValueError):
    """The input is valid, but these data cannot answer the question. The message says why.

    Callers that try several questions catch this, and let every other error through.
    """


def listing(items: Iterable[object], most: int = 8) -> str:
    """Quote the first few items and count the rest."""
    quoted = [f"'{item}'" for item in items]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def counted(number: int, noun: str) -> str:
    """Write ``1 scenario`` or ``3 scenarios``."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def unknown(kind: str, name: object, known: Iterable[object]) -> ValueError:
    """Build the error for a misspelt name, with the closest match and what exists."""
    spellings = {str(item).casefold(): item for item in known}
    close = difflib.get_close_matches(str(name).casefold(), spellings, n=1, cutoff=0.5)
    hint = f" Did you mean '{spellings[close[0]]}'?" if close else ""
    choices = listing(spellings.values(), most=50)
    return ValueError(f"There is no {kind} '{name}'.{hint} The choices are {choices}.")


def one_of(name: str, value: object, choices: Any) -> None:
    """Require one of a few fixed values, given as a list or as a ``Literal`` type."""
    choices = get_args(choices) or choices
    if not isinstance(value, str | bool | None) or value not in choices:
        allowed = ", ".join(map(repr, choices))
        raise ValueError(f"{name} must be one of {allowed}, not {value!r}.")


def entry(name: str, value: object, table: Mapping[str, Entry]) -> Entry:
    """Look an option up in the table of what it can be."""
    one_of(name, value, list(table))
    return table[str(value)]


def number(name: str, value: object) -> float:
    """Require a finite number."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}.")
    if not math.isfinite(value):
        raise ValueError(f"{name} must be finite, not {value}.")
    return float(value)


def positive(name: str, value: object) -> float:
    """Require a finite number above zero."""
    if (checked := number(name, value)) <= 0:
        raise ValueError(f"{name} must be above 0, not {value}.")
    return checked


def non_negative(name: str, value: object) -> float:
    """Require a finite number, zero or above."""
    if (checked := number(name, value)) < 0:
        raise ValueError(f"{name} must be 0 or more, not {value}.")
    return checked


def share(name: str, value: object) -> float:
    """Require a number strictly between zero and one."""
    if not 0 < (checked := number(name, value)) < 1:
        raise ValueError(
            f"{name} must lie between 0 and 1 (a share, not a percentage), not {value}."
        )
    return checked


def whole(name: str, value: object, least: int, most: float = math.inf) -> int:
    """Require a whole number within limits."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be a whole number, not {value!r}.")
    if int(value) < least:
        raise ValueError(f"{name} must be at least {least:,}, not {value}.")
    if int(value) > most:
        raise ValueError(f"{name} can be at most {most:,}, not {int(value):,}.")
    return int(value)


def seed(value: int | None) -> int:
    """Check a seed, or draw one so that it can be recorded."""
    return secrets.randbits(32) if value is None else whole("seed", value, 0)
