"""A benchmark has tasks and questions where a simulation has scenarios and replicates."""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass

from bayesbench.data.runs import Runs

# Column names that are nouns which take "a" and "s" as ours do.
_SCENARIOS = {"task", "dataset", "game", "benchmark", "subject", "problem", "language", "domain"}
_REPLICATES = {"question", "fold", "resample", "split", "prompt", "problem", "case", "doc"}
# Code, quoted labels, markup and the names of intervals stay as they are.
_FIXED = r"<[^>]*>|(?<!\w)'[^']*'(?!\w)|&#x27;\w+&#x27;|scenario t\b|[Mm]odel: [^.]*"
_OURS = (
    r"(?<![\w.])(?P<noun>[Ss]cenario|[Rr]eplicate|[Ss]eed(?=s)|shared(?= across))(?=s?\b(?![=(_]))"
)


def _noun(columns: Sequence[str]) -> str:
    return re.sub(r"[_ .]?(id|name)$", "", " ".join(columns).lower())


def names_scenarios(columns: Sequence[str]) -> bool:
    """Whether these columns' name takes the place of "scenario"."""
    return _noun(columns) in _SCENARIOS


@dataclass(frozen=True)
class Nouns:
    """Rewrites our sentences. Text that came from the user is ``kept``."""

    words: dict[str, str]
    kept: tuple[str, ...]

    @classmethod
    def of(cls, runs: Runs | None) -> "Nouns":
        """Take them from the names of the key columns. Summaries have none."""
        if runs is None:
            return cls({}, ())
        table = runs.table
        design, words = table.design, dict[str, str]()
        for ours, columns, known in (
            ("scenario", design.scenario, _SCENARIOS),
            ("replicate", [x for x in design.replicate if x != design.cluster], _REPLICATES),
        ):
            words |= {ours: _noun(columns)} if _noun(columns) in known else {}
        if "replicate" in words:
            words |= {"seed": words["replicate"], "shared": "linked"}
        labels = [
            *table.methods,
            *table.scenarios.labels,
            *design.columns,
            design.units,
            design.notes,
        ]
        kept = [x.rstrip(".") for x in map(str, labels if words else ()) if re.search(_OURS, x)]
        return cls(words, tuple(x for x in kept if not re.fullmatch(f"{_OURS}s?", x)))

    def __call__(self, text: str) -> str:
        if not self.words:
            return text

        def rewritten(found: re.Match[str]) -> str:
            if not (ours := found["noun"]):
                return found[0]
            theirs = self.words.get(ours.lower(), ours.lower())
            return theirs.capitalize() if ours[0].isupper() else theirs

        kept = [re.escape(form) for x in self.kept for form in (x, html.escape(x))]
        return re.sub("|".join([*kept, _FIXED, _OURS]), rewritten, text)
