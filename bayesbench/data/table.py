"""A long table of scores, validated and indexed by method."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from bayesbench.base import limits
from bayesbench.base.arrays import Flags, Floats, Ints, Label
from bayesbench.base.caching import cached_property
from bayesbench.base.checks import NotApplicableError
from bayesbench.base.options import Better
from bayesbench.data.cells import Cells, Packing, RepeatedKeyError
from bayesbench.data.chunks import Chunks, InMemory
from bayesbench.data.columns import column, names, numbers, row_name
from bayesbench.data.design import Design
from bayesbench.data.labels import Finder, describe, encode
from bayesbench.data.levels import Levels, Spread
from bayesbench.data.normalization import RAW, normalization
from bayesbench.data.reductions import AVERAGE
from bayesbench.data.scenarios import Scenarios, Weights
from bayesbench.data.statistics import MEAN, Statistic


@dataclass(frozen=True, eq=False)
class Scores(ABC):
    """What a study knows of its table, wherever the rows are.

    Scores that were derived from others say which ``statistic`` of them is compared, and may
    carry a ``caveat``: a sentence that every analysis must print. They keep the ``study``'s
    table, of which `bayesbench.estimation.dependence` judges each score column once, in
    ``dependence``. A saved part of a study remembers the ``study_levels`` of the whole. If the
    failure policy has already been applied, ``attempts`` still has the failures.
    """

    design: Design
    methods: tuple[Label, ...]
    scenarios: Scenarios
    replicates: pd.DataFrame
    parts: int
    statistic: Statistic = field(default=MEAN, kw_only=True)
    caveat: str | None = field(default=None, kw_only=True)
    study: "Scores | None" = field(default=None, kw_only=True)
    dependence: dict[str, Any] = field(default_factory=dict, kw_only=True)
    study_levels: Levels | None = field(default=None, kw_only=True)
    attempts: "Scores | None" = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        share = self.design.test_share
        # A test share within 15% of one over the parts allows for folds of uneven size.
        if share and self.parts > 1 and abs(self.parts * share - 1) < 0.15:
            raise ValueError(
                f"within= has {self.parts} parts and test_share is {share:g}, so they look like "
                "the folds of a cross-validation. The correction needs the spread between folds: "
                "move that column from within= to replicate=."
            )
        self.locate(self.design.failures.other_methods)

    @property
    @abstractmethod
    def chunks(self) -> Chunks[Cells]:
        """The rows."""

    @abstractmethod
    def in_memory(self, methods: Iterable[Label]) -> "ScoreTable":
        """A table in memory with at least these methods' rows, and every column."""

    @abstractmethod
    def attribute(self, name: str) -> pd.Series:
        """Give the value in each scenario of a column that describes scenarios."""

    @abstractmethod
    def rescored(self, design: Design) -> Self:
        """Read the scores again, from the column that ``design`` names."""

    @abstractmethod
    def require_column(self, name: str) -> None:
        """Raise if there is no such column."""

    @property
    def packing(self) -> Packing:
        """How the keys are packed into cells."""
        return Packing(len(self.scenarios), len(self.replicates), self.parts)

    @cached_property
    def levels(self) -> Levels | None:
        """The two values that all the methods' scores take, if there are only two."""
        return self.study_levels or Spread.of(self.chunks.then(lambda cells: cells.score)).levels

    @cached_property
    def signs(self) -> Ints:
        """By scenario, the factor that turns a raw score into a gain."""
        design = self.design
        if not design.direction_column:
            higher = (design.direction or design.better) == "higher"
            return np.full(len(self.scenarios), 1 if higher else -1)
        words = self.attribute(design.direction_column).astype(str).str.strip().str.lower()
        if (unknown := ~words.isin(["higher", "lower"])).any():
            raise ValueError(
                f"Column '{design.direction}' must say 'higher' or 'lower', not "
                f"'{words[unknown].iloc[0]}'."
            )
        return np.where(words == "higher", 1, -1)

    def normalized(self, given: object) -> Self:
        """Apply the argument ``normalize=``."""
        normalize = normalization(given, self.scenarios, self.methods)
        if normalize and (self.design.aim or not self.statistic.per_replicate):
            raise NotApplicableError("Only the scores of single runs can be normalised.")
        return replace(self, design=self.design.normalized(normalize))

    def locate(self, methods: Iterable[Label]) -> list[int]:
        """Find methods by label."""
        return list(map(self._finder.position, methods))

    @cached_property
    def _finder(self) -> Finder:
        return Finder(self.methods, "method")

    def distinct(self, methods: Iterable[Label]) -> list[Label]:
        """The study's own labels for a list of methods, sorted and without repeats."""
        if isinstance(methods, str):
            raise TypeError(f"Give a list of methods, not the single string '{methods}'.")
        return [self.methods[j] for j in sorted(set(self.locate(methods)))]

    def needed_for(self, methods: Iterable[Label]) -> list[Label]:
        """These methods, the one that they fall back on, and their anchors."""
        design = self.design
        return self.distinct([*methods, *design.failures.other_methods, *design.normalize.methods])

    def name(self, cell: int) -> str:
        """Identify a cell's replicate by the user's own keys."""
        scenario, replicate = divmod(cell // self.parts, len(self.replicates))
        factors = self.scenarios.factors.iloc[[scenario]]
        return ", ".join(describe(factors) + describe(self.replicates.iloc[[replicate]]))

    def replicate_counts(self) -> Ints:
        """Replicates by scenario and method, failed ones included."""
        packing = self.packing

        def count(cells: Cells) -> Ints:
            units = (cells.of(j)[0] // packing.parts for j in range(len(cells.ends)))
            scenarios = (x[np.diff(x, prepend=-1) > 0] // packing.replicates for x in units)
            return np.column_stack([np.bincount(x, minlength=packing.scenarios) for x in scenarios])

        return self.chunks.merged(count)

    def redesigned(self, **changes: Any) -> Self:
        """Change parts of the design that leave the keys alone, such as the score or policy."""
        design, table = replace(self.design, **changes), self
        if design.test_share != self.design.test_share:  # splits are not searched for groups
            study = self.study and self.study.redesigned(test_share=design.test_share)
            table = replace(self, study=study, dependence={})
        return table.rescored(design) if "score" in changes else replace(table, design=design)

    def with_score(self, name: str, better: Better) -> Self:
        """Score the same runs by another column, under the same failure policy."""
        policy = self.design.failures.in_other_units()
        plain = {"units": None, "aim": None, "normalize": RAW, "direction": None, "reduce": AVERAGE}
        table = self.redesigned(score=name, better=better, failures=policy, **plain)
        return replace(table, statistic=MEAN, study=None, study_levels=None)


@dataclass(frozen=True, eq=False)
class ScoreTable(Scores):
    """A table in memory. ``cells`` has one entry for each row of ``frame``."""

    frame: pd.DataFrame
    cells: Cells

    @classmethod
    def build(cls, frame: pd.DataFrame, design: Design, weights: Weights = None) -> "ScoreTable":
        """Validate and index ``frame``."""
        require_columns(frame, design)
        score = numbers(column(frame, design.score))
        method, methods = encode_methods(frame, design)
        scenario, factors = encode_scenarios(frame, design)
        scenarios = Scenarios.equal(factors).weighted_by(weights, frame, scenario)
        replicate, replicates = encode(frame, design.replicate)
        part, parts = encode(frame, design.within)
        design.reduce.require_order(parts)
        cell = Packing(len(factors), len(replicates), len(parts)).cell(scenario, replicate, part)
        try:
            cells = Cells.sorted(method, cell, score, len(methods))
        except RepeatedKeyError as repeat:
            rows = np.flatnonzero((method == repeat.args[0]) & (cell == repeat.args[1]))
            keys = pd.DataFrame({name: column(frame, name) for name in design.keys})
            shown = " and ".join(row_name(frame, row) for row in rows[:2])
            repeats = pd.DataFrame({"method": method, "cell": cell}).duplicated().sum()
            total = f"; in all, {repeats:,} repeat an earlier key"
            raise repeated(
                f"D{shown[1:]}", describe(keys.iloc[rows[:1]])[0], total, design
            ) from None
        return cls(design, methods, scenarios, replicates, len(parts), frame, cells)

    @cached_property
    def chunks(self) -> Chunks[Cells]:
        return InMemory(self.cells)

    def in_memory(self, methods: Iterable[Label]) -> "ScoreTable":
        return self

    def attribute(self, name: str) -> pd.Series:
        scenario = self.packing.scenario(self.cells.cell)
        return self.scenarios.attribute(column(self.frame, name), scenario)

    def rescored(self, design: Design) -> Self:
        return replace(self.scored(self.numbers(design.score)), design=design)

    def require_column(self, name: str) -> None:
        column(self.frame, name)

    def numbers(self, name: str) -> Floats:
        """Any column of the data, as numbers."""
        return numbers(column(self.frame, name))

    def scored(self, score: Floats, name: str | None = None, **changes: Any) -> Self:
        """Give the rows new scores; with a ``name``, as a new column that the design points to."""
        cells = self.cells._replace(score=score)
        table = replace(self, cells=cells, study=self.study or self, study_levels=None)
        if name is None:
            return table
        design = replace(self.design, score=name, **changes)
        return replace(table, frame=self.frame.assign(**{name: score}), design=design)

    def only(self, keep: Flags) -> Self:
        """Keep some of the scenarios. What was found of the whole study's seeds still holds."""
        scenario, replicate, part = self.packing.codes(self.cells.cell)
        rows = [own[keep[scenario[own]]] for own in map(self.cells.rows, range(len(self.methods)))]
        cell = self.packing.cell((keep.cumsum() - 1)[scenario], replicate, part)
        table = replace(self, cells=self.cells._replace(cell=cell), study=self.study or self)
        return replace(
            table.of_rows(self.methods, rows),
            scenarios=self.scenarios.subset(keep),
            design=replace(self.design, normalize=self.design.normalize.only(keep)),
            attempts=None,
        )

    def of_rows(self, methods: Iterable[Label], rows: list[Ints]) -> Self:
        """Keep these rows, in this order, as the rows of these methods."""
        chosen, ends = np.concatenate(rows), np.cumsum([len(own) for own in rows])
        cells = Cells(
            self.cells.cell[chosen], self.cells.score[chosen], np.arange(len(chosen)), ends
        )
        frame = self.frame.iloc[chosen].reset_index(drop=True)
        return replace(
            self, methods=tuple(methods), frame=frame, cells=cells, study=self.study or self
        )


def require_columns(frame: pd.DataFrame, design: Design) -> None:
    """Say which argument names a column that is not there."""
    for role in ("method", "score", "scenario", "replicate", "within"):
        for name in names(getattr(design, role)):
            try:
                column(frame, name)
            except ValueError as error:
                hint = ""
                if role == "method":
                    hint = " For one column or file per method, use Study.from_wide."
                if frame.shape[1] == 1:
                    hint = (
                        " Only one column was found: separate fields by commas, semicolons or tabs."
                    )
                raise ValueError(f"For {role}=: {error}{hint}") from None


def encode_methods(frame: pd.DataFrame, design: Design) -> tuple[Ints, tuple[Label, ...]]:
    """Number the methods, refusing a column that cannot be one."""
    codes, levels = encode(frame, [design.method], limits.METHODS, "methods")
    return codes, tuple(levels[design.method].tolist())


def encode_scenarios(frame: pd.DataFrame, design: Design) -> tuple[Ints, pd.DataFrame]:
    """Number the scenarios, refusing columns that cannot define them."""
    return encode(frame, design.scenario, limits.SCENARIOS, "scenarios")


def repeated(rows: str, key: str, total: str, design: Design) -> ValueError:
    """The error for rows that share a key."""
    roles = "scenario= or replicate=" if design.replicate else "replicate= or scenario="
    return ValueError(
        f"{rows} have the same key ({key}){total}. If they are folds or refits of one replicate, "
        f"or repeated samples of one question, name the column that tells them apart in within=. "
        f"Add it to {roles} only if they are independent runs. If they are copies or reruns, keep "
        "only one."
    )
