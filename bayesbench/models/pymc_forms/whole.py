"""Assemble a form into a ``pymc.Model``: for users to extend, or for nutpie to compile once."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bayesbench.models.counts import tallies_of
from bayesbench.models.data import ModelData
from bayesbench.models.pymc_forms import (
    binary,
    known_effects,
    normal,
    one_outcome_each,
    one_scenario,
    student,
    tallies,
)
from bayesbench.models.pymc_forms.parts import Parts, pm, pt
from bayesbench.models.spec import Model

_FORMS = {
    "normal": normal,
    "student": student,
    "binary": binary,
    "known_effects": known_effects,
    "one_scenario": one_scenario,
    "one_outcome_each": one_outcome_each,
}


def inputs(form: str, data: ModelData, model: Model) -> dict[str, Any]:
    """The form's numbers, as arrays."""
    return {name: np.asarray(x) for name, x in _FORMS[form].inputs(data, model).items()}


def reusable(form: str, numbers: Mapping[str, Any], model: Model, data: ModelData) -> Any:
    """A model whose numbers can be swapped for others of the same shapes."""
    coords = {"scenario": range(len(data.moments)), "term": range(1 + data.factors.shape[1])}
    with pm.Model(coords=coords) as built:
        held = {name: pm.Data(f"data_{name}", x, shape=x.shape) for name, x in numbers.items()}
        _FORMS[form].build(Parts(held, model))
        # nutpie refuses new values for any input that its model does not use.
        pm.Deterministic("every_input", sum(x.sum() for x in held.values()))
    return built


def for_users(
    form: str,
    data: ModelData,
    model: Model,
    coords: Mapping[str, Sequence[Any]],
    *,
    ratios: bool,
    sign: int,
) -> Any:
    """A model with every reported quantity, by name. ``sign`` turns a score into a gain."""
    numbers = {name: pt.as_tensor(x) for name, x in inputs(form, data, model).items()}
    with pm.Model(coords=coords) as built:
        _FORMS[form].build(Parts(numbers, model, ratios))
        if data.wins and data.win_variance:
            if data.wins_are_the_contrast(model):
                net_wins = built["fixed"] / data.bound
            else:
                wins = tallies_of(data.wins, [data.win_variance], np.random.default_rng(0))
                net_wins = tallies.average("wins", pt.as_tensor(np.array(wins)))
            pm.Deterministic("win_rate", (1 + sign * net_wins) / 2)
    return built
