"""``bayesbench compare``."""

import argparse
from typing import get_args

import bayesbench as bb
from bayesbench.base import options as names
from bayesbench.cli.shared import (
    add_anytime,
    add_format,
    add_level_and_seed,
    add_study_options,
    pick,
    show,
    study,
)


def add_options(parser: argparse.ArgumentParser) -> None:
    """Give the command its options."""
    add_study_options(parser)
    add = parser.add_argument
    add("a", help="the method that verdicts speak of")
    add("b", help="the method that it is compared with")
    add("--margin", type=float, help="the largest contrast that counts as equivalent")
    add("--target", choices=get_args(names.Target), help="the row that leads (default: the first)")
    add("--scale", choices=get_args(names.ScaleName), default="difference")
    add("--factors", metavar="FORMULA", help="scenario factors that may explain the contrast")
    add("--effects", choices=get_args(names.EffectsName), default="adaptive")
    add("--likelihood", choices=get_args(names.LikelihoodName), default="auto")
    add_anytime(parser)
    add("--sensitivity", action="store_true", help="print the usual sweep in place of the fit")
    add("--sampler", choices=get_args(names.SamplerName), default="auto")
    add("--draws", type=int, default=1000, help="per chain (default: 1000)")
    add("--chains", type=int, default=4, help="(default: 4)")
    add_level_and_seed(parser)
    add_format(parser)
    parser.set_defaults(run=_compare)


def _compare(arguments: argparse.Namespace) -> str:
    options = pick(arguments, "target", "margin", "scale", "factors", "anytime")
    options |= pick(arguments, "sampler", "draws", "chains", "seed")
    model = bb.Model(arguments.effects, arguments.likelihood)
    fit = study(arguments).compare(arguments.a, arguments.b, model=model, **options)
    if arguments.sensitivity:
        return show(fit.sensitivity(level=arguments.level), arguments.format)
    return show(fit, arguments.format, level=arguments.level)
