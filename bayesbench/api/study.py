"""A study, and the analyses that start from one."""

import os
from collections.abc import Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import Any, cast, get_args

import pandas as pd

from bayesbench.analysis.failure_rates import failure_rates
from bayesbench.analysis.own_means import mean_scores
from bayesbench.analysis.ranking.fit import RankOptions, rank
from bayesbench.api.comparison import Comparison
from bayesbench.api.ranking import Ranking
from bayesbench.base import checks
from bayesbench.base.arrays import Label
from bayesbench.base.options import (
    Absent,
    Better,
    FailuresBy,
    NormalizationName,
    RankTarget,
    SamplerName,
    ScaleName,
    Target,
    TiesName,
)
from bayesbench.data import wide
from bayesbench.data.columns import Columns, names
from bayesbench.data.design import Design
from bayesbench.data.failures import Failures, Fallback, failure_policy
from bayesbench.data.labels import with_one_label
from bayesbench.data.large import LargeTable
from bayesbench.data.matching import match
from bayesbench.data.normalization import RAW, Between
from bayesbench.data.read import read_table
from bayesbench.data.reductions import reduction
from bayesbench.data.scenarios import Weights
from bayesbench.data.sources import large_source
from bayesbench.data.table import Scores, ScoreTable
from bayesbench.data.ties import TIE_RULES
from bayesbench.estimation.estimand import ESTIMANDS
from bayesbench.estimation.fit import Fit
from bayesbench.estimation.looks import looks_for
from bayesbench.estimation.options import CompareOptions
from bayesbench.estimation.scale import scale_named
from bayesbench.models.spec import Model
from bayesbench.output import markup
from bayesbench.output.words import study as words


class Study:
    """A long table of scores: one row for each scenario, replicate and method.

    Parameters
    ----------
    data
        A pandas, Polars or Arrow table, an xarray object, or a path or glob of CSV, TSV,
        JSON, JSON Lines, Parquet or xlsx files, or a partitioned Parquet folder. Large Parquet
        files stay on disk, and a Dask DataFrame is reduced on its cluster. In a path, ``{name}``
        matches like ``*`` and becomes a column.
    score, method
        The columns that hold the score and name the method. Several may define a method.
    better
        ``"higher"`` or ``"lower"``. There is no default: a guess could name the wrong winner.
        With ``normalize``, it may be a column that says which in each scenario.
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
        Whether replicate r uses the same random numbers in every scenario. With ``None``,
        intervals allow for it unless there are 20 replicates or more and no sign of it.
    within
        Columns nested inside a replicate, such as folds. They are reduced first.
    reduce
        How: ``"mean"``, ``"best"``, ``"last"``, or ``"pass@k"`` with a number for k.
    cluster
        A column that groups dependent replicates, such as the questions on one passage. Each
        replicate still counts once, and errors are cluster-robust.
    normalize
        For scenarios on different scales. ``"rank"`` ranks the analysed methods on each data set;
        ``"minmax"`` scales their worst mean to 0 and their best to 1; `Between` takes two anchors.
    absent
        What a missing row is. With ``"not_run"`` it is no failure: means use all of a method's
        runs, and errors allow for those that a pair shares.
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
        better: Better | str,
        method: Columns = "method",
        scenario: Columns = None,
        replicate: Columns = None,
        weights: Weights = None,
        failures: Failures = None,
        paired: bool = True,
        shared_seeds: bool | None = None,
        within: Columns = None,
        reduce: str = "mean",
        cluster: str | None = None,
        normalize: NormalizationName | Between | None = None,
        absent: Absent = "failed",
        test_share: float | None = None,
        units: str | None = None,
        notes: str | None = None,
    ) -> None:
        by_column = isinstance(better, str) and better not in get_args(Better)
        others = [x for x in names(replicate) if x != cluster]
        design = Design(
            score=score,
            better="higher" if by_column else cast(Better, better),
            direction=better if by_column else None,
            method=", ".join(names(method)),
            scenario=names(scenario),
            replicate=(*names(cluster), *others),
            cluster=cluster,
            reduce=reduction(reduce),
            absent=absent,
            within=names(within),
            failures=failure_policy(failures),
            paired=paired,
            shared_seeds=shared_seeds,
            test_share=test_share,
            units=units,
            notes=notes,
        )
        if not normalize:
            design = design.normalized(RAW)
        table: Scores
        if source := large_source(data):
            if len(names(method)) > 1:
                raise ValueError(
                    "A Dask table, or one too large for memory, needs a single method column. "
                    "Join these into one, or pass a pandas frame."
                )
            table = LargeTable.build(source, design, weights)
        else:
            frame = read_table(data, [*design.keys[:-1], *names(method)], [score])
            if len(names(method)) > 1:
                frame = with_one_label(frame, names(method), design.method)
            table = ScoreTable.build(frame, design, weights)
        self._table = table.normalized(normalize) if normalize else table
        _ = self._table.signs  # a wrong column of directions is reported now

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
        better: Better,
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
            with a row per scenario and a column per replicate: a mapping from method to table,
            array or path, or a glob or list of files that are named after the methods. An array
            of one dimension holds a method's replicates.
        better, weights
            As in `Study`.
        methods
            The methods to keep.
        score
            What to call the score. If each method's table has a column of this name, that column
            is the score, and each row is a replicate.
        scenario, replicate, within
            Key columns, as in `Study`. In a single table with no keys, each row is a replicate.
            In a table per method, the first column is the scenario unless ``scenario`` names
            others.
        **options
            The other arguments of `Study`.

        Returns
        -------
        Study
            Of the same scores, as a long table.

        Examples
        --------
        >>> wide = pd.DataFrame({"new": [0.81, 0.84, 0.80], "old": [0.78, 0.80, 0.79]})
        >>> Study.from_wide(wide, better="higher").methods
        ['new', 'old']
        """
        keys: dict[str, Any] = {
            "scenario": names(scenario),
            "replicate": names(replicate),
            "within": names(within),
        }
        method = ", ".join(names(options.pop("method", "method")))
        layout: dict[str, Any] = {"score": score, "better": better, "method": method}
        design = Design(**layout, **keys)
        if sources := wide.per_method_sources(data):
            long, design = wide.stack_tables(wide.chosen(sources, methods), design)
        else:
            others = [weights] if isinstance(weights, str) else []
            long, design = wide.stack_columns(data, design, methods, others)
        keys = {role: getattr(design, role) for role in keys}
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
        self,
        methods: Sequence[Label] | None = None,
        *,
        by: FailuresBy = "method",
        level: float = 0.95,
    ) -> pd.DataFrame:
        """Failure rates with Wilson intervals. They are the same under every policy.

        Parameters
        ----------
        methods
            The methods to match; by default all. An absent row is a failure only beside one of
            these that has it.
        by
            Whether to pool each method's runs, or to give each scenario its own rows.
        level
            The level of the intervals.

        Returns
        -------
        pandas.DataFrame
            Indexed by ``method``, or by (``scenario``, ``method``), with ``failed``, ``attempted``,
            ``analysed`` (the runs that the policy leaves, if there is one) and the rate's
            ``estimate``, ``se``, ``lower``, ``upper``.

        Examples
        --------
        >>> int(example_study().failures().loc["bisquare", "failed"])
        5
        """
        return failure_rates(self._table, self.methods if methods is None else methods, by, level)

    def means(self, methods: Sequence[Label] | None = None, *, level: float = 0.95) -> pd.DataFrame:
        """Each method's own mean score on all of its runs, such as one model's accuracy.

        Parameters
        ----------
        methods
            The methods; by default all.
        level
            The level of the intervals. Each holds alone; to compare methods, use `rank`.

        Returns
        -------
        pandas.DataFrame
            Indexed by (``method``, ``target``), with ``estimate``, ``se``, ``lower``, ``upper``,
            ``interval``, and the ``scenarios`` and ``replicates`` that the method has.

        Examples
        --------
        >>> covered = example_study(score="covered", better="higher")
        >>> covered.means(["ols"]).loc[("ols", "fixed"), "interval"]
        'Wilson'
        """
        return mean_scores(self._table, self.methods if methods is None else methods, level)

    def compare(
        self,
        a: Label,
        b: Label,
        *,
        target: Target | None = None,
        margin: float | None = None,
        scale: ScaleName = "difference",
        factors: str | None = None,
        model: Model | None = None,
        anytime: bool = False,
        sampler: SamplerName = "auto",
        draws: int = 1000,
        chains: int = 4,
        seed: int | None = None,
    ) -> Comparison:
        """Compare method ``a`` with method ``b``.

        Parameters
        ----------
        a, b
            The methods. Estimates are ``a - b`` or ``a / b``, and verdicts speak of ``a``.
        target
            The row that leads the text, the plot's title, the sweep and the plan; by default the
            first.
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
        anytime
            Give classical ``fixed`` and ``win_rate`` limits that hold at every look, for a study
            that grows until its answer is clear.
        sampler
            ``"auto"`` takes the fast sampler where it applies; ``"nuts"`` samples the PyMC model.
        draws, chains
            Draws kept per chain, and the number of chains.
        seed
            With ``None`` one is drawn, and recorded in the result.

        Returns
        -------
        Comparison
            The posterior beside the classical intervals.

        Examples
        --------
        >>> example_study().compare("huber", "ols", seed=1).targets
        ['fixed', 'population', 'new_scenario', 'win_rate']
        """
        options = CompareOptions(
            target=target,
            margin=margin,
            scale=scale_named(scale),
            factors=factors,
            model=Model() if model is None else model,
            looks=looks_for(anytime),
            sampler=sampler,
            draws=draws,
            chains=chains,
            seed=checks.seed(seed),
        )
        if len(set(self._table.locate([a, b]))) == 1:
            raise ValueError(f"a and b are both '{a}'. Name two different methods.")
        contrast = options.contrast(match(self._table, [a, b]))
        contrast.require_use_for_weights()
        options.require_looks(contrast)
        return Comparison(Fit.of(contrast, options))

    def rank(
        self,
        methods: Sequence[Label] | None = None,
        *,
        target: RankTarget = "fixed",
        ties: TiesName = "fractional",
        tolerance: float = 0.0,
        cost: str | None = None,
        scale: ScaleName = "difference",
        margin: float | None = None,
        anytime: bool = False,
        draws: int = 4000,
        seed: int | None = None,
        executor: Executor | None = None,
    ) -> Ranking:
        """Rank many methods by their weighted mean scores.

        Parameters
        ----------
        methods
            The methods to rank; by default all.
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
        anytime
            Give classical means, contrasts, wins, rank sets and a best set that hold at every
            look. A method outside the best set may then be dropped from later runs.
        draws
            The number of posterior draws.
        seed
            With ``None`` one is drawn, and recorded in the result.
        executor
            A ``concurrent.futures`` executor. The pairwise fits behind scenario-level results
            then run on it now, instead of here on first use.

        Returns
        -------
        Ranking
            Means, rank sets, contrasts and wins.

        Examples
        --------
        >>> example_study().rank(["huber", "lad", "ols"], seed=1).methods[0]
        'huber'
        """
        checks.one_of("target", target, RankTarget)
        options = RankOptions(
            estimand=ESTIMANDS[target],
            ties=checks.entry("ties", ties, TIE_RULES),
            tolerance=tolerance,
            cost=cost,
            scale=scale_named(scale),
            margin=margin,
            looks=looks_for(anytime),
            draws=draws,
            seed=checks.seed(seed),
        )
        methods = self.methods if methods is None else methods
        return Ranking(rank(self._table, methods, options, executor))

    def report(
        self,
        path: str | os.PathLike[str] = "report.html",
        *,
        methods: Sequence[Label] | None = None,
        level: float = 0.95,
        title: str | None = None,
        **options: Any,
    ) -> Path:
        """Write the whole analysis as one self-contained HTML page.

        Parameters
        ----------
        path
            The file to write.
        methods
            The methods to include; by default all.
        level
            The level of every interval.
        title
            The page's heading.
        **options
            Those of `rank`. Its margin, scale and seed apply to the comparisons too.

        Returns
        -------
        pathlib.Path
            The path that was written.
        """
        from bayesbench.output.report import study  # Matplotlib is slow to import

        study.write(self.rank(methods, **options)._record, path, level, title)
        return Path(path)

    def __repr__(self) -> str:
        return markup.to_text(list(words.page(self._table)))

    def _repr_html_(self) -> str:
        return markup.to_html(list(words.page(self._table)))


def example_path() -> Path:
    """The results file of the example study, which ships with the package.

    Returns
    -------
    pathlib.Path
        A gzipped CSV with a row for each scenario, seed and method.
    """
    return Path(__file__).parents[1] / "data" / "example.csv.gz"


def example_study(**changes: Any) -> Study:
    """Five estimators of a regression slope, scored by squared error on a 3 x 4 grid.

    The table also has ``covered`` (0/1), ``seconds``, and the raw ``estimate`` and ``se``.
    A run that did not converge falls back on least squares.

    Parameters
    ----------
    **changes
        Arguments of `Study` to use in place of the example's.

    Returns
    -------
    Study
        Of 12 scenarios x 100 replicates.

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
