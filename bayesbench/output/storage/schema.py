"""Format version 2: what is saved of each kind of result, key by key.

The keys are the format. Classes and fields can be renamed freely. A new key needs a default for
the files that lack it, and any other change needs a new version with a migration.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from bayesbench.analysis.calibration.nulls import Simulation
from bayesbench.analysis.calibration.record import CalibrationRecord
from bayesbench.analysis.calibration.selection import Selection
from bayesbench.analysis.performance.measures import MEASURES
from bayesbench.analysis.performance.record import PerformanceRecord
from bayesbench.analysis.performance.simulation import Roles
from bayesbench.analysis.performance.simulation import Simulation as Estimates
from bayesbench.analysis.planning.plan import PlanRecord
from bayesbench.analysis.ranking.by_scenario import ScenarioLevel
from bayesbench.analysis.ranking.fit import RankingFit, RankOptions
from bayesbench.analysis.ranking.simultaneous import SimultaneousInference
from bayesbench.analysis.sensitivity.record import SweepRecord
from bayesbench.analysis.table import TableRecord
from bayesbench.base.arrays import Label
from bayesbench.data.matching import match
from bayesbench.data.summaries import SummaryTable
from bayesbench.data.ties import TIE_RULES
from bayesbench.estimation.contrast import Contrast
from bayesbench.estimation.estimand import ESTIMANDS
from bayesbench.estimation.factors import DesignMatrix, Factors
from bayesbench.estimation.fit import Fit
from bayesbench.estimation.looks import looks_for
from bayesbench.estimation.options import CompareOptions
from bayesbench.estimation.record import Record
from bayesbench.estimation.scale import SCALES
from bayesbench.models.likelihoods import LIKELIHOODS
from bayesbench.models.posterior import Posterior, Structure
from bayesbench.models.priors import Prior
from bayesbench.models.spec import Model
from bayesbench.output.storage import scores
from bayesbench.output.storage.figures import read_figures, write_figures
from bayesbench.output.storage.scores import Document


def write(record: Record) -> Document:
    """Describe a record and its figures."""
    (kind,) = (name for name, schema in _KINDS.items() if schema.record is type(record))
    head = {"kind": kind, "software": record.figures.software}
    return head | _KINDS[kind].write(record) | {"figures": write_figures(record.figures)}


def read(saved: Document) -> Record:
    """Rebuild a record. Nothing is sampled, and no formula or prior is evaluated."""
    record = _KINDS[saved["kind"]].read(saved)
    record.figures.restore(saved["software"], read_figures(saved["figures"]))
    return record


def _write_comparison(fit: Fit) -> Document:
    contrast, options, posterior, table = (
        fit.contrast,
        fit.options,
        fit.posterior,
        fit.contrast.table,
    )
    methods, columns = [contrast.a, contrast.b], fit.factors.settings if fit.factors else ()
    if isinstance(table, SummaryTable):
        data = {"summaries": scores.write_summaries(table, columns)}
    else:
        data = {"scores": scores.write_scores(table, methods, columns)}
    return data | {
        "methods": methods,
        "options": {
            "target": options.target,
            "margin": options.margin,
            "anytime": options.looks.anytime,
            "scale": options.scale.name,
            "factors": options.factors,
            "effects": options.model.effects,
            "likelihood": options.model.likelihood,
            "mean_prior": _write_prior(options.model.mean),
            "tau_prior": _write_prior(options.model.tau),
            "sampler": options.sampler,
            "draws": options.draws,
            "chains": options.chains,
            "seed": options.seed,
        },
        "design_matrix": fit.factors and _write_design_matrix(fit.factors.design),
        "posterior": {
            "structure": posterior.structure.value,
            "likelihood": posterior.likelihood.name,
            "engine": posterior.engine,
            "quantities": posterior.quantities,
            "parameters": posterior.parameters,
            "divergences": posterior.divergences,
            "sample_stats": posterior.sample_stats,
            "converged": fit.converged,
            "effective_draws": fit.effective_draws,
        },
    }


def _read_comparison(saved: Document) -> Fit:
    given, drawn, (a, b) = saved["options"], saved["posterior"], saved["methods"]
    priors = _read_prior(given["mean_prior"]), _read_prior(given["tau_prior"])
    options = CompareOptions(
        target=given.get("target"),
        margin=given["margin"],
        looks=looks_for(given.get("anytime", False)),
        scale=SCALES[given["scale"]],
        factors=given["factors"],
        model=Model(given["effects"], given["likelihood"], *priors),
        sampler=given["sampler"],
        draws=given["draws"],
        chains=given["chains"],
        seed=given["seed"],
    )
    if "summaries" in saved:
        contrast = Contrast.of_summaries(scores.read_summaries(saved["summaries"]), a, b)
    else:
        runs = match(scores.read_scores(saved["scores"]), [a, b])
        as_outcomes = LIKELIHOODS[drawn["likelihood"]].of_outcomes
        contrast = Contrast.between(runs, options.scale, runs.levels if as_outcomes else None)
        contrast = replace(contrast, counts_wins="net_wins" in drawn["quantities"])
    factors = None
    if options.factors:
        design = saved["design_matrix"] and _read_design_matrix(saved["design_matrix"])
        factors = Factors.parse(options.factors, contrast, design)
    posterior = Posterior(
        quantities=drawn["quantities"],
        structure=Structure(drawn["structure"]),
        likelihood=LIKELIHOODS[drawn["likelihood"]],
        engine=drawn["engine"],
        parameters=drawn["parameters"],
        divergences=drawn["divergences"],
        sample_stats=drawn.get("sample_stats", {}),
    )
    return Fit(contrast, options, factors, posterior, drawn["converged"], drawn["effective_draws"])


def _write_prior(prior: Prior | None) -> Document | None:
    return {"name": prior.name, "parameters": dict(prior.parameters)} if prior else None


def _read_prior(saved: Document | None) -> Prior | None:
    return Prior.as_saved(saved["name"], saved["parameters"]) if saved else None


def _write_design_matrix(design: DesignMatrix) -> Document:
    terms = [
        {"name": name, "factors": sorted(factors), "start": span.start, "stop": span.stop}
        for name, (factors, span) in design.terms.items()
    ]
    return {"matrix": design.matrix, "columns": design.names, "terms": terms}


def _read_design_matrix(saved: Document) -> DesignMatrix:
    terms = {
        x["name"]: (frozenset(x["factors"]), slice(x["start"], x["stop"])) for x in saved["terms"]
    }
    return DesignMatrix(saved["matrix"], saved["columns"], terms)


def _write_ranking(fit: RankingFit) -> Document:
    options = fit.options
    return {
        "scores": scores.write_scores(fit.runs.table, fit.methods, [options.cost]),
        "methods": fit.methods,
        "options": {
            "target": options.estimand.name,
            "ties": options.ties.name,
            "tolerance": options.tolerance,
            "cost": options.cost,
            "scale": options.scale.name,
            "margin": options.margin,
            "anytime": options.looks.anytime,
            "draws": options.draws,
            "seed": options.seed,
        },
        "draws": fit.draws,
        "pooled_draws": fit.pooled_draws,
    }


def _read_ranking(saved: Document) -> RankingFit:
    given, table = saved["options"], scores.read_scores(saved["scores"])
    options = RankOptions(
        estimand=ESTIMANDS[given["target"]],
        ties=TIE_RULES[given["ties"]],
        tolerance=given["tolerance"],
        cost=given["cost"],
        scale=SCALES[given["scale"]],
        margin=given["margin"],
        looks=looks_for(given.get("anytime", False)),
        draws=given["draws"],
        seed=given["seed"],
    )
    # Sums run in the table's order, as they did; the draws belong to the order that was saved.
    runs = match(table, table.distinct(saved["methods"]))
    means = options.means(runs)
    means = means.in_order([means.methods.index(method) for method in saved["methods"]])
    inference = SimultaneousInference(means, options.seed)
    level, draws = ScenarioLevel(means, options.seed), saved["draws"]
    pooled: Any = saved.get("pooled_draws", draws)
    return RankingFit(options, inference, level, (draws, pooled))


def _write_performance(record: PerformanceRecord) -> Document:
    return {"estimands": list(map(_write_estimates, record.parts)), "listed": list(record.listed)}


def _write_estimates(part: Estimates) -> Document:
    table, roles = part.table, part.roles
    names = [x for x in roles.columns.values() if isinstance(x, str)]
    return {
        "estimand": part.estimand,
        "scores": scores.write_scores(table, table.methods, names),
        "roles": dict(roles.columns),
        "level": roles.level,
        "alpha": roles.alpha,
        "null": roles.null,
        "reference": roles.reference,
        "mcse": roles.mcse,
    }


def _read_performance(saved: Document) -> PerformanceRecord:
    """Before 0.4, a file had one estimand, normal-theory errors, and fewer measures."""
    newer = {"median_bias", "mae", "size_adjusted_power", "rejection_rate", "interval_score"}
    listed = saved.get("listed", [name for name in MEASURES if name not in newer])
    return PerformanceRecord(tuple(map(_read_estimates, saved.get("estimands", [saved]))), listed)


def _read_estimates(saved: Document) -> Estimates:
    roles = Roles(
        columns=saved["roles"],
        level=saved["level"],
        alpha=saved["alpha"],
        null=saved["null"],
        reference=saved["reference"],
        mcse=saved.get("mcse", "normal"),
    )
    return Estimates(scores.read_scores(saved["scores"]), roles, saved.get("estimand"))


def _write_calibration(record: CalibrationRecord) -> Document:
    selection = record.selection
    return {
        "nulls": _write_simulations(dict(zip(record.labels, selection.nulls, strict=True))),
        "validation": _write_simulations(record.validation),
        "alternative": _write_simulations(record.alternative),
        "candidates": selection.candidates,
        "alpha": selection.alpha,
        "confidence": selection.confidence,
        "rule": selection.rule,
        "sign": record.sign,
        "seed": record.seed,
    }


def _read_calibration(saved: Document) -> CalibrationRecord:
    nulls = _read_simulations(saved["nulls"])
    selection = Selection(
        list(nulls.values()),
        saved["candidates"],
        saved["alpha"],
        saved["confidence"],
        saved["rule"],
    )
    others = (_read_simulations(saved[name]) or None for name in ("validation", "alternative"))
    return CalibrationRecord(tuple(nulls), selection, saved["sign"], saved["seed"], *others)


def _write_simulations(simulations: Mapping[Label, Simulation] | None) -> list[Document]:
    return [
        {
            "scenario": label,
            "runs": x.runs,
            "statistics": x.statistics,
            "candidates": x.candidates,
            "joint": x.joint,
            "observed_jointly": x.observed_jointly,
        }
        for label, x in (simulations or {}).items()
    ]


def _read_simulations(saved: list[Document]) -> dict[Label, Simulation]:
    return {
        x["scenario"]: Simulation(
            x["runs"], x["statistics"], x["candidates"], x["joint"], x["observed_jointly"]
        )
        for x in saved
    }


def _write_sensitivity(sweep: SweepRecord) -> Document:
    return {
        "subject": sweep.subject,
        "rows": sweep.rows,
        "skipped": [list(item) for item in sweep.skipped.items()],
        "level": sweep.level,
        "seed": sweep.seed,
        "null": sweep.null,
        "acts_on": [[axis, list(targets)] for axis, targets in sweep.acts_on.items()],
    }


def _read_sensitivity(saved: Document) -> SweepRecord:
    subject, rows, skipped = saved["subject"], saved["rows"], dict(saved["skipped"])
    null, acts_on = saved["null"], dict(saved.get("acts_on", []))
    return SweepRecord(subject, rows, skipped, saved["level"], saved["seed"], null, acts_on)


def _write_plan(plan: PlanRecord) -> Document:
    return {
        "goal": plan.goal,
        "rows": plan.rows,
        "allocations": plan.allocations,
        "curve": plan.curve,
        "half_width": plan.half_width,
        "budget": plan.budget,
        "seed": plan.seed,
        "kept": plan.kept,
        "anytime": plan.anytime,
        "note": plan.note,
    }


def _read_plan(saved: Document) -> PlanRecord:
    tables = saved["rows"], saved["allocations"], saved["curve"]
    limits = saved["half_width"], saved["budget"]
    kept, anytime, note = saved.get("kept"), bool(saved.get("anytime")), saved.get("note")
    return PlanRecord(saved["goal"], *tables, *limits, saved["seed"], kept, anytime, note)


def _write_table(table: TableRecord) -> Document:
    return {
        "rows": table.frame,
        "computed_by": table.frame.attrs.get("computed_by"),
        "keys": table.keys,
        "note": table.note,
        "bold_mark": table.bold_mark,
        "summary_rows": table.summary_rows,
    }


def _read_table(saved: Document) -> TableRecord:
    if saved["computed_by"]:
        saved["rows"].attrs["computed_by"] = saved["computed_by"]
    layout = saved.get("note"), saved.get("bold_mark"), saved.get("summary_rows", 0)
    return TableRecord(saved["rows"], saved.get("keys", 0), *layout)


class _Schema(NamedTuple):
    record: type[Record]
    write: Callable[[Any], Document]
    read: Callable[[Document], Record]


_KINDS = {
    "comparison": _Schema(Fit, _write_comparison, _read_comparison),
    "ranking": _Schema(RankingFit, _write_ranking, _read_ranking),
    "performance": _Schema(PerformanceRecord, _write_performance, _read_performance),
    "calibration": _Schema(CalibrationRecord, _write_calibration, _read_calibration),
    "sensitivity": _Schema(SweepRecord, _write_sensitivity, _read_sensitivity),
    "plan": _Schema(PlanRecord, _write_plan, _read_plan),
    "table": _Schema(TableRecord, _write_table, _read_table),
}
