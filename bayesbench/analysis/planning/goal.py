"""What the next study should achieve, and its chance of doing so."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from bayesbench.analysis.planning.pilot import DRAWS, Forecast, Layout, Pilot
from bayesbench.base.arrays import Floats


@dataclass(frozen=True, eq=False)
class Goal:
    """A ``half_width``, ``equivalence``, or else a verdict in the effect's favour.

    ``effect`` is measured from no difference. ``effect_draws`` stands for it when the pilot's
    uncertainty is allowed for. ``chance`` is the probability of success that is wanted. A study
    that shows the effect to lie within the ``margin`` has the verdict "equivalent", and no other.
    """

    pilot: Pilot
    level: float
    chance: float
    half_width: float | None
    margin: float | None
    equivalence: bool
    effect: float
    effect_draws: Floats

    def forecast(self, layout: Layout, uncertain: bool) -> Forecast:
        """Predict the interval that decides success."""
        level = 2 * self.level - 1 if self.equivalence else self.level
        return self.pilot.forecast(layout, level, uncertain)

    def success(self, layout: Layout, uncertain: bool) -> float:
        """The probability that a study of this layout reaches the goal."""
        future = self.forecast(layout, uncertain)
        if self.half_width is not None:
            return float((future.half_width <= self.half_width).mean())
        effect = future.centre(np.resize(self.effect_draws, DRAWS) if uncertain else self.effect)
        se = np.maximum(future.se, 1e-150)
        if not self.equivalence or self.margin is None:
            needed = future.half_width
            if self.margin is not None:
                inner = self.pilot.forecast(layout, 2 * self.level - 1, uncertain)
                needed = np.maximum(needed, self.margin - inner.half_width)
            return float(special.ndtr((np.copysign(1, self.effect) * effect - needed) / se).mean())
        room = np.maximum(self.margin - future.half_width, 0)
        return float(
            (special.ndtr((room - effect) / se) - special.ndtr((-room - effect) / se)).mean()
        )

    def met(self, layout: Layout, uncertain: bool) -> bool:
        """Whether the layout is enough. A plug-in half-width takes no account of chance."""
        if self.half_width is not None and not uncertain:
            return self.forecast(layout, False).typical <= self.half_width
        return self.success(layout, uncertain) >= self.chance
