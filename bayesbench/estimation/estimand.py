"""The questions that an analysis can answer. Users call them targets."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from bayesbench.base.arrays import Floats
from bayesbench.classical import means
from bayesbench.classical.interval import StudentT
from bayesbench.data.scenarios import Scenarios

RANDOM_SAMPLE = "It assumes that they are a random sample, which a chosen set is not."


@dataclass(frozen=True)
class Estimand:
    """What is estimated, what that needs, and what it means.

    Attributes
    ----------
    across_scenarios
        Its t from the scenario means, if it looks beyond the scenarios that were run. It then
        needs several, and weighs them equally.
    needs_replicates
        Whether Monte Carlo error must be known apart from heterogeneity.
    predicts
        Whether it is one more scenario, which no larger study would pin down.
    of_wins
        Whether it averages wins on single data sets, rather than the contrast.
    meaning, subject
        Templates for the line under a table, and for the sentence of a methods paragraph.
    sense
        In what sense a verdict on it calls a method better.
    """

    name: str
    meaning: str
    subject: str
    across_scenarios: Callable[[Floats, Sequence[tuple[float, float]]], StudentT] | None = None
    needs_replicates: bool = True
    predicts: bool = False
    of_wins: bool = False
    sense: str = "on average"

    @property
    def generalises(self) -> bool:
        """Whether it speaks of scenarios that were not run."""
        return self.across_scenarios is not None

    @property
    def null(self) -> float:
        """No difference, on the working scale."""
        return 0.5 if self.of_wins else 0.0

    def weights(self, scenarios: Scenarios) -> Floats:
        """The weight of each scenario."""
        return scenarios.equal_weights if self.generalises else scenarios.weights

    def scope(self, scenarios: Scenarios) -> str:
        """Where a claim about it holds."""
        if self.predicts:
            return "like these"
        if self.generalises:
            return "in the population of scenarios"
        return "over these scenarios" if len(scenarios) > 1 else "in this scenario"


FIXED = Estimand(
    "fixed",
    meaning="The {average}. Monte Carlo error only.",
    subject="The weighted average over exactly these scenarios, with Monte Carlo error only,",
)
POPULATION = Estimand(
    "population",
    meaning="The mean over scenarios like these; adds the spread between scenarios. "
    + RANDOM_SAMPLE,
    subject="The mean over a population of which the scenarios are assumed to be a random "
    "sample, which adds the variation between scenarios,",
    across_scenarios=means.population_t,
    needs_replicates=False,
)
NEW_SCENARIO = Estimand(
    "new_scenario",
    meaning="The expected contrast in one more such scenario: a prediction interval.",
    subject="The prediction for one more such scenario",
    across_scenarios=means.prediction_t,
    predicts=True,
    sense="in one more scenario",
)
WIN_RATE = Estimand(
    "win_rate",
    meaning="The chance that {win}; a tie counts half. Monte Carlo error only.",
    subject="The chance that {win}, ties counting half,",
    of_wins=True,
    sense="by its share of wins",
)
ESTIMANDS = {x.name: x for x in (FIXED, POPULATION, NEW_SCENARIO, WIN_RATE)}
