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
AggregateName = Literal["iqm", "median", "mean"]

MeasureName = Literal[
    "bias",
    "relative_bias",
    "empirical_se",
    "mse",
    "rmse",
    "model_se",
    "model_se_error",
    "precision_gain",
    "coverage",
    "bias_eliminated_coverage",
    "power",
    "size",
    "width",
]

CutoffRule = Literal["fixed_sequence", "bonferroni", "band", "point"]
RejectSide = Literal["above", "below"]
TauEstimator = Literal["reml", "paule_mandel", "dersimonian_laird"]
