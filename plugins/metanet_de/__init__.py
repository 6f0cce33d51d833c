"""R. Storn and K. Price, "Differential Evolution", Journal of Global Optimization 11, 1997."""

from dataclasses import dataclass

import numpy as np

import metanet
from metanet import Points, PopulationSearch, Values, setting
from metanet_de.trials import make_trials


@dataclass
class DifferentialEvolution(PopulationSearch):
    """Differential evolution, DE/rand/1/bin.

    Source: Storn and Price, "Differential Evolution", 1997. For each member, three other distinct members a, b and c
    give the mutant a + `scale`·(b − c). The trial takes each coordinate from it with probability `crossover`, and one
    coordinate always, and replaces the member if it is better. All trials are made before any is judged.

    Left open by the source: `size` is 40 whatever the dimension, since its advice of 5 to 10 members a coordinate would
    leave a network few generations; members start in ±`init_range`, by default the problem's range or else ±1; and a
    coordinate that crosses a bound goes halfway from the member's to it.

    Attributes:
        size: The number of members.
        scale: The weight F of the difference between two members.
        crossover: The probability CR that a coordinate comes from the mutant.
        init_range: Starts in ± this, in place of the problem's range.
    """

    size: int = setting(40, low=4)
    scale: float = setting(0.5, above=0, high=2)
    crossover: float = setting(0.9, low=0, high=1)
    init_range: float | None = setting(None, above=0)

    transient = ("make_trials",)

    def setup(self) -> None:
        self.make_trials = make_trials.current()
        self.scatter(self.size, self.init_range)

    def ask(self) -> Points:
        trials = np.empty_like(self.x)
        self.make_trials(self.x, float(self.scale), float(self.crossover), self.draw_key(), trials)
        self.problem.halfway(trials, self.x)
        return trials

    def cutoff(self) -> Values:
        return self.f

    def tell(self, x: Points, f: Values) -> None:
        self.keep_better(x, f)


@metanet.hookimpl
def register_algorithms(register: metanet.Register) -> None:
    register("de", DifferentialEvolution)
