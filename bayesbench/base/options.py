"""The names that each option takes. Signatures, checks and the command line all read them here."""

from typing import Literal

Better = Literal["higher", "lower"]
ScaleName = Literal["difference", "ratio"]
EffectsName = Literal["adaptive", "normal"]
LikelihoodName = Literal["auto", "normal", "binary", "student"]
SamplerName = Literal["auto", "nuts"]
Target = Literal["fixed", "population", "new_scenario", "win_rate"]
PlanTarget = Literal["fixed", "population", "win_rate"]
PlanApproach = Literal["plug_in", "posterior"]
FailuresBy = Literal["method", "scenario"]

RankTarget = Literal["fixed", "population"]
TiesName = Literal["fractional", "separate", "among_best"]
Adjustment = Literal["max_t", "bonferroni", "none"]
ContestUnit = Literal["replicate", "run"]
WinUnit = Literal[ContestUnit, "scenario"]
AggregateName = Literal["iqm", "median", "mean", "optimality_gap"]
Absent = Literal["failed", "not_run"]
NormalizationName = Literal["rank", "minmax"]
TableAcross = Literal["method", "scenario"]

MeasureName = Literal[
    "bias",
    "relative_bias",
    "median_bias",
    "empirical_se",
    "mse",
    "rmse",
    "mae",
    "model_se",
    "model_se_error",
    "precision_gain",
    "coverage",
    "bias_eliminated_coverage",
    "power",
    "size",
    "size_adjusted_power",
    "rejection_rate",
    "width",
    "interval_score",
]
McseName = Literal["robust", "normal"]
Across = Literal["measure", "method"]

CutoffRule = Literal["fixed_sequence", "bonferroni", "band", "point"]
RejectSide = Literal["above", "below"]
TauEstimator = Literal["reml", "paule_mandel", "dersimonian_laird"]
