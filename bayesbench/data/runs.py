"""The scores of some methods, side by side, one row for each independent replicate."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, cast

import numpy as np

from bayesbench.base import limits
from bayesbench.base.arrays import Flags, Floats, Ints, Label, truly_differ
from bayesbench.base.caching import cached_property
from bayesbench.base.checks import NotApplicableError
from bayesbench.data.chunks import Chunks, InMemory
from bayesbench.data.design import Design
from bayesbench.data.levels import USUAL_LEVELS, ZERO_ONE, Levels, Spread
from bayesbench.data.moments import scenario_totals
from bayesbench.data.scenarios import Scenarios
from bayesbench.data.statistics import Statistic
from bayesbench.data.table import Scores

# Scores that agree to this relative size have an offset, which must not set their rounding error.
_CLOSE = 1e-6
_MANY_TIES = 10
_MOST_NAMED = 12


@dataclass(frozen=True, eq=False)
class Tally:
    """Runs attempted and failed, by scenario of the study (rows) and method (columns)."""

    attempted: Ints
    failed: Ints

    def gaps(self, methods: Sequence[Label]) -> str:
        """Which methods lack whole scenarios, and what leaving them out would keep."""
        scored = self.attempted > self.failed
        lacking = (~scored[scored.any(axis=1)]).sum(axis=0)
        order = np.argsort(-lacking, kind="stable")[: np.count_nonzero(lacking)]
        if not len(order):
            return "Their runs never meet."
        named = ", ".join(f"{methods[j]} ({lacking[j]:,})" for j in order[:_MOST_NAMED])
        more = f" and {len(order) - _MOST_NAMED} more" if len(order) > _MOST_NAMED else ""
        whole = len(methods) - len(order)
        rest = f" The other {whole:,} have them all." if whole > 1 else ""
        return f"Whole scenarios are missing for {named}{more}.{rest}"


class Rows(NamedTuple):
    """Rows sorted by scenario and replicate, with one column of ``values`` per method.

    ``values`` is finite in a paired study. In an unpaired one, NaN marks "not run". ``seed``
    numbers the replicates of this chunk alone. ``deviations`` holds the centred raw scores if
    ``values`` stands for a second-order statistic.
    """

    scenario: Ints
    replicate: Ints
    seed: Ints
    values: Floats
    deviations: Floats | None = None

    def take(self, rows: Flags | Ints) -> "Rows":
        """Select or reorder rows."""
        return Rows._make(None if field is None else field[rows] for field in self)


@dataclass(frozen=True, eq=False)
class Runs:
    """``kept`` marks the scenarios of the study that remain; rows count among those.

    Summaries go through ``chunks``. What needs every row at once uses ``scenario``, ``replicate``
    and ``values``, which bring a large table's rows into memory. ``part_spreads`` describes each
    method's scores before their parts were averaged, and ``removed`` is what `centred` took off.
    If the values are `bayesbench.data.stand_ins`, ``singles`` has the runs' own scores, and
    ``bias`` any small-sample bias of the means.
    """

    table: Scores
    methods: tuple[Label, ...]
    scenarios: Scenarios
    kept: Flags
    tally: Tally
    chunks: Chunks[Rows]
    counts: Ints
    part_spreads: tuple[Spread, ...] = ()
    removed: Floats | float = 0.0
    singles: "Runs | None" = None
    bias: Floats | None = None

    @property
    def design(self) -> Design:
        """What the user declared about the study."""
        return self.table.design

    @property
    def statistic(self) -> Statistic:
        """What the scenario means of the values are."""
        return self.table.statistic

    @property
    def as_run(self) -> "Runs":
        """The runs' own scores; NaN where a method did not run."""
        return replace(self.singles, scenarios=self.scenarios) if self.singles else self

    @cached_property
    def head_to_head(self) -> "Runs | None":
        """The data sets on which all the methods ran, if every scenario has some."""
        runs = self.as_run
        if not (self.singles and self.design.paired):
            return self if self.design.paired else None
        met = ~np.isnan(runs.values).any(axis=1, keepdims=True)
        return (
            runs.with_values(np.where(met, runs.values, np.nan)) if runs.totals(met).all() else None
        )

    @property
    def near_at_hand(self) -> bool:
        """Whether the rows are in memory, or few enough to fetch without being asked to."""
        return isinstance(self.chunks, InMemory) or bool(
            self.counts.sum() <= limits.FETCHED_UNASKED
        )

    @cached_property
    def rows(self) -> Rows:
        """Every row."""
        if isinstance(self.chunks, InMemory):
            return cast(Rows, self.chunks.piece)
        limits.require_room(
            int(self.counts.sum() + 3 * self.counts.max(axis=1).sum()),
            "This needs every replicate in memory, which",
            "Use fewer methods, or a part of the table.",
        )
        pieces = zip(*(piece[:4] for piece in self.chunks), strict=True)
        scenario, replicate, _, values = map(np.concatenate, pieces)
        return Rows(scenario, replicate, replicate, values).take(np.lexsort((replicate, scenario)))

    @property
    def scenario(self) -> Ints:
        """The scenario of every row."""
        return self.rows.scenario

    @property
    def replicate(self) -> Ints:
        """The replicate of every row."""
        return self.rows.replicate

    @property
    def values(self) -> Floats:
        """The scores of every row."""
        return self.rows.values

    def totals(self, values: Floats | Flags) -> Floats:
        """Sum one entry per row by scenario, skipping NaN."""
        return scenario_totals(values, self.scenario, len(self.scenarios))

    def summed(self, function: Callable[[Rows], Floats]) -> Floats:
        """Sum a function of the rows by scenario, chunk by chunk, skipping NaN."""
        size = len(self.scenarios)
        return self.chunks.merged(lambda rows: scenario_totals(function(rows), rows.scenario, size))

    def ever(self, test: Callable[[Floats], Flags]) -> bool:
        """Whether any score passes ``test``."""
        return bool(self.chunks.merged(lambda rows: int(test(rows.values).any())))

    @cached_property
    def means(self) -> Floats:
        """Mean scores by scenario and method."""
        return np.asarray(self.summed(lambda rows: rows.values) / self.counts)

    @cached_property
    def levels(self) -> Levels | None:
        """The two values that the scores take, or are averages of, if there are only two."""
        if not self.statistic.per_replicate:
            return None
        if self.design.aim:  # only a rate has an aim among outcomes, and it may be a column too
            outcomes = self.select([0]) if self.design.aim.assessed else self
            is_rate = 0 < self.design.aim.value < 1 and not outcomes.ever(
                lambda x: np.abs(x * (1 - x)) > 0
            )
            return ZERO_ONE if is_rate else None
        spread, parts = Spread.of(self.chunks.then(lambda rows: rows.values)), 1
        of_parts = sum(self.part_spreads, Spread())
        if of_parts.levels and (spread.between or spread != of_parts):
            spread, parts = of_parts, self.table.parts
        elif spread.between and self._tied_on_three_values():
            return Levels(spread.low, spread.high, parts=2)
        if len(self.methods) == 1 and self.counts.sum() < _MANY_TIES:  # two values may be chance
            return (
                spread.levels_among(None, parts) if spread.levels in (None, *USUAL_LEVELS) else None
            )
        return spread.levels_among(self.table.levels if spread.low == spread.high else None, parts)

    def _tied_on_three_values(self) -> bool:
        """Outcomes with a half credit, or a score for failing, tie by chance as 0/1 scores do."""
        if not (
            self.design.paired
            and len(self.methods) == 2
            and self.near_at_hand
            and self.counts[:, 0].sum() >= _MANY_TIES
        ):
            return False
        values = self.values
        return bool((values[:, 0] == values[:, 1]).all()) and len(np.unique(values)) == 3

    def own_levels(self) -> list[Levels | None]:
        """Each method's. One that scores 0/1 or 0/100 does so beside continuous ones too."""
        if self.levels or self.design.aim or not self.statistic.per_replicate:
            return [self.levels] * len(self.methods)
        columns = (
            self.select([j]).chunks.then(lambda x: x.values) for j in range(len(self.methods))
        )
        spreads = list(map(Spread.of, columns))
        usual = next((x.levels for x in spreads if x.levels in USUAL_LEVELS), None)
        return [usual if x.levels_among(usual, 1) == usual else None for x in spreads]

    @cached_property
    def origin(self) -> Floats:
        """By scenario, what all the scores have in common: the lower level, or a large offset."""
        size = len(self.scenarios)
        if self.levels:
            return np.full(size, self.levels.low)

        def extremes(rows: Rows) -> Floats:
            ends = np.full((2, size), np.nan)
            starts = np.flatnonzero(np.diff(rows.scenario, prepend=-1))
            for end, pick, sign in zip(ends, (np.fmin, np.fmax), (1, -1), strict=True):
                end[rows.scenario[starts]] = sign * pick.reduce(
                    pick.reduceat(rows.values, starts), 1
                )
            return ends

        low, high = np.fmin.reduce(list(self.chunks.then(extremes))) * [[1], [-1]]
        close = high - low < _CLOSE * np.abs(low)
        return (
            np.where(close & truly_differ(low, high), low, 0.0) if close.any() else np.zeros(size)
        )

    @property
    def centred(self) -> "Runs":
        """The scores less their `origin`, which is exact and changes no difference."""
        return self.less(self.origin)

    def less(self, origin: Floats) -> "Runs":
        """Take a value off each scenario's scores."""
        if not origin.any():
            return self
        return replace(self.mapped(lambda x: x.values - origin[x.scenario, None]), removed=origin)

    def hidden_variance(self, columns: Sequence[int]) -> Floats:
        """By scenario, the variance per replicate that these columns' values do not show."""
        if not self.statistic.second_order:
            return np.zeros(len(self.scenarios))
        assert self.rows.deviations is not None
        deviations, count = self.rows.deviations[:, list(columns)], self.counts[:, columns[0]]
        return self.statistic.hidden_variance(deviations, self.totals, count)

    def mapped(self, function: Callable[[Rows], Floats]) -> "Runs":
        """Replace each row's values by a function of that row, with the same gaps."""
        chunks = self.chunks.then(
            lambda rows: rows._replace(values=function(rows), deviations=None)
        )
        return replace(self, chunks=chunks, part_spreads=(), removed=0.0)

    def with_values(self, values: Floats) -> "Runs":
        """Replace the values of every row, and drop the rows and scenarios that are left empty."""
        rows = self.rows._replace(values=values, deviations=None)
        counts = self.totals(~np.isnan(values)).astype(np.int64)
        return replace(
            self, chunks=InMemory(rows.take(~np.isnan(values).all(axis=1))), counts=counts
        ).scored()

    def select(self, columns: Sequence[int]) -> "Runs":
        """Keep some of the methods."""
        chosen = list(columns)

        def narrowed(rows: Rows) -> Rows:
            deviations = None if rows.deviations is None else rows.deviations[:, chosen]
            return rows._replace(values=rows.values[:, chosen], deviations=deviations)

        return replace(
            self,
            methods=tuple(self.methods[j] for j in chosen),
            tally=Tally(self.tally.attempted[:, chosen], self.tally.failed[:, chosen]),
            chunks=self.chunks.then(narrowed),
            counts=self.counts[:, chosen],
            part_spreads=self.part_spreads and tuple(self.part_spreads[j] for j in chosen),
            singles=self.singles and self.singles.select(chosen),
            bias=None if self.bias is None else self.bias[:, chosen],
        )

    def only(self, keep: Flags) -> "Runs":
        """Keep some of the scenarios."""
        if keep.all():
            return self
        kept, renumbered = self.kept.copy(), np.cumsum(keep) - 1
        kept[self.kept] = keep

        def remaining(rows: Rows) -> Rows:
            rows = rows.take(keep[rows.scenario])
            return rows._replace(scenario=renumbered[rows.scenario])

        scenarios, chunks = self.scenarios.subset(keep), self.chunks.then(remaining)
        return replace(
            self,
            scenarios=scenarios,
            kept=kept,
            chunks=chunks,
            counts=self.counts[keep],
            singles=self.singles and self.as_run.only(keep),
            bias=None if self.bias is None else self.bias[keep],
        )

    def scored(self) -> "Runs":
        """Keep the scenarios in which every method has a score."""
        complete = np.asarray(self.counts.all(axis=1))
        if not complete.any():
            others = "choose a failure policy that substitutes scores"
            if self.design.absent == "not_run":
                others = "score missing runs as failures, with absent='failed' and failures="
            raise NotApplicableError(
                "No scenario is left in which every one of these methods has a score. "
                f"{self.tally.gaps(self.methods)} Leave such methods out, as in "
                f"rank(methods=[...]), or {others}."
            )
        return self.only(complete)

    def name(self, scenario: int, replicate: int) -> str:
        """Identify a replicate by the user's own keys."""
        table = self.table
        first_cell = np.flatnonzero(self.kept)[scenario] * len(table.replicates) + replicate
        return table.name(first_cell * table.parts)

    def row_name(self, row: int) -> str:
        """The same for the replicate of a row."""
        return self.name(int(self.scenario[row]), int(self.replicate[row]))
