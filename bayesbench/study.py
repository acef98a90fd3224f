"""The front door for Python: a study, and the analyses that start from one."""

import os
from collections.abc import Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

import pandas as pd

from bayesbench.analysis.comparison import Comparison, compare
from bayesbench.analysis.failures import failure_rates
from bayesbench.analysis.ranking.result import Ranking, RankRequest, rank
from bayesbench.analysis.request import Request, resolve_seed
from bayesbench.analysis.result import output
from bayesbench.data import wide
from bayesbench.data.arrays import Label
from bayesbench.data.columns import Columns, names
from bayesbench.data.design import Design, FailurePolicy, Fallback
from bayesbench.data.large import LargeTable
from bayesbench.data.read import read_table
from bayesbench.data.scenarios import Weights
from bayesbench.data.sources import large_source
from bayesbench.data.table import Scores, ScoreTable
from bayesbench.models.spec import Model


class Study:
    """A long table of scores: one row for each scenario, replicate and method.

    Parameters
    ----------
    data
        A pandas, Polars or Arrow table, an xarray object, or a path or glob of CSV, TSV,
        Parquet or xlsx files. Large Parquet files stay on disk, and a Dask DataFrame is
        reduced on its cluster.
    score, method
        The columns that hold the score and name the method.
    better
        ``"higher"`` or ``"lower"``. There is no default: a guess could name the wrong winner.
    scenario
        A column, or several factor columns. With ``None`` there is one scenario.
    replicate
        The column or columns that name the independent unit. Scores are paired on (scenario,
        replicate), never by row position. With ``None`` each scenario has one score per method.
    weights
        Target weights for ``fixed`` and ``win_rate``: a mapping or Series by scenario, or a
        column. They are normalised. The default is equal weights, whatever the replicate counts.
    failures
        What a missing, NaN or infinite score means: ``"drop"`` the whole matched set, give it the
        scenario's ``"worst"`` finite score, give it a number, or use a `Fallback`. With ``None``,
        an analysis that meets a failure stops.
    paired
        ``False`` if the methods ran on unrelated replicates.
    shared_seeds
        Whether replicate r uses the same random numbers in every scenario. With ``None`` each
        analysis decides from its data, and says so.
    within
        Columns nested inside a replicate, such as folds. They are averaged first.
    test_share
        The share held out, if replicates are overlapping train/test splits of one data set.
    units, notes
        Text for reports: the score's units; what randomness a replicate includes, or the hardware.

    Examples
    --------
    >>> scores = pd.DataFrame({
    ...     "method": ["new"] * 4 + ["old"] * 4,
    ...     "seed": [1, 2, 3, 4] * 2,
    ...     "loss": [1.1, 1.3, 0.9, 1.2, 1.5, 1.6, 1.4, 1.8],
    ... })
    >>> study = Study(scores, score="loss", better="lower", replicate="seed")
    >>> study.compare("new", "old", seed=1).summary().loc[("fixed", "classical"), "verdict"]
    'better'
    """

    def __init__(
        self,
        data: object,
        *,
        score: str,
        better: str,
        method: str = "method",
        scenario: Columns = None,
        replicate: Columns = None,
        weights: Weights = None,
        failures: FailurePolicy = None,
        paired: bool = True,
        shared_seeds: bool | None = None,
        within: Columns = None,
        test_share: float | None = None,
        units: str | None = None,
        notes: str | None = None,
    ) -> None:
        design = Design(
            score=score,
            better=better,
            method=method,
            scenario=names(scenario),
            replicate=names(replicate),
            within=names(within),
            failures=failures,
            paired=paired,
            shared_seeds=shared_seeds,
            test_share=test_share,
            units=units,
            notes=notes,
        )
        self._table: Scores
        if source := large_source(data):
            self._table = LargeTable.build(source, design, weights)
        else:
            self._table = ScoreTable.build(read_table(data, design.columns), design, weights)

    @classmethod
    def _of(cls, table: ScoreTable) -> "Study":
        study = cls.__new__(cls)
        study._table = table
        return study

    @classmethod
    def from_wide(
        cls,
        data: object,
        *,
        better: str,
        methods: Sequence[str] | None = None,
        score: str = "score",
        scenario: Columns = None,
        replicate: Columns = None,
        within: Columns = None,
        weights: Weights = None,
        **options: Any,
    ) -> "Study":
        """Read one column per method, or one scenario-by-replicate table per method.

        Parameters
        ----------
        data
            One table, in which every column but the keys is a method. Or a table for each method,
            with a row per scenario and a column per replicate: a mapping from method to table or
            path, or a glob or list of files that are named after the methods.
        methods
            The methods to keep.
        score
            What to call the score.
        scenario, replicate, within
            Key columns, as in `Study`. In a single table with no keys, each row is a replicate.
            In a table per method, the first column is the scenario unless ``scenario`` names
            others.
        options
            The other arguments of `Study`.
        """
        keys: dict[str, Any] = {
            "scenario": names(scenario),
            "replicate": names(replicate),
            "within": names(within),
        }
        method = options.pop("method", "method")
        if sources := wide.per_method_sources(data):
            keys["scenario"] = keys["scenario"] or ("scenario",)
            keys["replicate"] = keys["replicate"] or ("replicate",)
        layout: dict[str, Any] = {"score": score, "better": better, "method": method}
        design = Design(**layout, **keys)
        if sources:
            long = wide.stack_tables(wide.chosen(sources, methods), design)
        else:
            long = wide.stack_columns(
                data, design, methods, [weights] if isinstance(weights, str) else []
            )
            if not any(keys.values()):
                long["row"] = long.groupby(method).cumcount() + 1
                keys["replicate"] = ("row",)
        return cls(long, weights=weights, **layout, **keys, **options)

    @property
    def methods(self) -> list[Label]:
        """The methods' labels, sorted."""
        return list(self._table.methods)

    @property
    def scenarios(self) -> pd.DataFrame:
        """The factor values of each scenario, indexed by its label."""
        return self._table.scenarios.factors.set_axis(self._table.scenarios.labels)

    @property
    def weights(self) -> pd.Series:
        """The normalised target weight of each scenario."""
        scenarios = self._table.scenarios
        return pd.Series(scenarios.weights, scenarios.labels, name="weight", copy=True)

    def failures(
        self, methods: Sequence[Label] | None = None, *, by: str = "method", level: float = 0.95
    ) -> pd.DataFrame:
        """Failure rates with Wilson intervals, ``by`` "method" or by "scenario" and method.

        The rates are the same under every policy; ``analysed`` counts the runs that it leaves.
        """
        return failure_rates(self._table, self.methods if methods is None else methods, by, level)

    def compare(
        self,
        a: Label,
        b: Label,
        *,
        margin: float | None = None,
        scale: str = "difference",
        factors: str | None = None,
        model: Model | None = None,
        sampler: str = "auto",
        draws: int = 1000,
        chains: int = 4,
        seed: int | None = None,
    ) -> Comparison:
        """Compare method ``a`` with method ``b``.

        Parameters
        ----------
        margin
            The largest contrast that counts as equivalent. For ratios, ``m`` means from
            ``1 / (1 + m)`` to ``1 + m``.
        scale
            ``"difference"``, or ``"ratio"`` for the weighted geometric mean of the scenarios'
            ratios of mean scores.
        factors
            A formula of scenario factors that may explain the contrast: ``"log(n) * errors"``.
        model
            The hierarchical `Model`; adaptive by default.
        sampler
            ``"auto"`` takes the fast sampler where it applies; ``"nuts"`` samples the PyMC model.
        draws, chains
            Draws kept per chain, and the number of chains.
        seed
            With ``None`` one is drawn, and recorded in the result.
        """
        request = Request(
            margin=margin,
            scale=scale,
            factors=factors,
            model=Model() if model is None else model,
            sampler=sampler,
            draws=draws,
            chains=chains,
            seed=resolve_seed(seed),
        )
        return compare(self._table, a, b, request)

    def rank(
        self,
        methods: Sequence[Label] | None = None,
        *,
        target: str = "fixed",
        ties: str = "fractional",
        tolerance: float = 0.0,
        cost: str | None = None,
        scale: str = "difference",
        margin: float | None = None,
        draws: int = 4000,
        seed: int | None = None,
        executor: Executor | None = None,
    ) -> Ranking:
        """Rank ``methods``, or all of them.

        Parameters
        ----------
        target
            ``"fixed"`` ranks the weighted means over these scenarios, ``"population"`` the means
            over the population that they were drawn from.
        ties
            How wins are counted when scores tie: ``"fractional"`` splits the credit,
            ``"separate"`` makes a tie an outcome of its own, ``"among_best"`` credits all.
        tolerance
            Scores within this of the best are tied with it, when counting wins.
        cost
            A column of costs, such as run times.
        scale
            ``"ratio"`` ranks weighted geometric means of the scenario means.
        margin
            Adds the probability of being within this of the best mean.
        executor
            A ``concurrent.futures`` executor for the pairwise fits behind scenario-level results.
        """
        request = RankRequest(
            target=target,
            ties=ties,
            tolerance=tolerance,
            cost=cost,
            scale=scale,
            margin=margin,
            draws=draws,
            seed=resolve_seed(seed),
        )
        return rank(self._table, self.methods if methods is None else methods, request, executor)

    def report(
        self,
        path: str | os.PathLike[str] = "report.html",
        *,
        methods: Sequence[Label] | None = None,
        level: float = 0.95,
        title: str | None = None,
        **options: Any,
    ) -> Path:
        """Write the whole analysis as one self-contained HTML page, and return its path.

        ``options`` are those of `rank`; its margin, scale and seed apply to the comparisons too.
        """
        output("report").write(self.rank(methods, **options), path, level, title)
        return Path(path)

    def __repr__(self) -> str:
        return str(output("export").export(self._table, "text"))

    def _repr_html_(self) -> str:
        return str(output("export").export(self._table, "html"))


def example_path() -> Path:
    """The results file of the example study, which ships with the package."""
    return Path(__file__).parent / "data" / "example.csv.gz"


def example_study(**changes: Any) -> Study:
    """Five estimators of a regression slope, scored by squared error on a 3 x 4 grid.

    The table also has ``covered`` (0/1), ``seconds``, and the raw ``estimate`` and ``se``.
    A run that did not converge falls back on least squares.
    ``changes`` replace arguments of `Study`.

    Examples
    --------
    >>> example_study(score="covered", better="higher").methods
    ['bisquare', 'huber', 'lad', 'ols', 'theil_sen']
    """
    arguments: dict[str, Any] = {
        "score": "sqerr",
        "better": "lower",
        "scenario": ["n", "errors"],
        "replicate": "seed",
        "failures": Fallback("ols"),
        "shared_seeds": False,
    }
    return Study(example_path(), **(arguments | changes))
