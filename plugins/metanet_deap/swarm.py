"""M. Clerc and J. Kennedy, "The particle swarm: explosion, stability, and convergence" (2002), on DEAP's toolbox."""

from dataclasses import dataclass

import numpy as np

from metanet import Points, Values, setting
from metanet_deap.operators import OnToolbox


@dataclass(kw_only=True)
class DeapSwarm(OnToolbox):
    """A constricted particle swarm on DEAP's toolbox, with DEAP's selection and mutation.

    Source: Clerc and Kennedy (2002); DEAP's package has no swarm of its own. Per coordinate,
    v ← `chi`·(v + `c1`·r1·(own best − x) + `c2`·r2·(guide − x)), then x ← x + v, with r1 and r2 uniform in [0, 1]. It
    starts in ±`init_range`: by default the problem's range, or else ±1.

    DEAP's `select` picks each particle's guide from the particles' bests: selBest is the published swarm, and
    selTournament (`tournsize`) a random neighbourhood. With probability `mutpb`, 0 by default, DEAP's `mutate` then
    disturbs the new position, with the settings of `deap_ga`.

    Left open by the source: velocities start at 0; all particles move before any best is updated; and one that crosses
    a bound is mirrored back and loses that speed.

    Attributes:
        particles: The size of the swarm.
        chi: The constriction factor, which damps each velocity.
        c1: The pull towards a particle's own best.
        c2: The pull towards its guide.
        select: DEAP's operator that picks each particle's guide.
        mutpb: The probability that a particle's new position mutates.
    """

    particles: int = setting(20, low=2)
    chi: float = setting(0.7298, above=0, high=1)
    c1: float = setting(2.05, low=0)
    c2: float = setting(2.05, low=0)
    select: str = setting("selBest", choices=("selTournament", "selBest"))
    mutpb: float = setting(0.0, low=0, high=1)

    def setup(self) -> None:
        self.equip(self.particles, elite=1)
        self.toolbox.register("fly", self._fly)
        self.position, self.velocity = self.x.copy(), np.zeros_like(self.x)

    def placed(self, member: int) -> None:
        self.position[member], self.velocity[member] = self.x[member], 0.0

    def ask(self) -> Points:
        from metanet_deap.individuals import Packed, from_points

        guides = self.toolbox.select(from_points(Packed, self.x, self.f), self.particles)
        self.toolbox.fly(np.array(guides))
        for particle in (self.rng.random(self.particles) < self.mutpb).nonzero()[0]:
            self.toolbox.mutate(self.position[particle])
        if (bounced := self.problem.mirror(self.position)) is not None:
            self.velocity[bounced] = 0
        return self.position.copy()

    def cutoff(self) -> Values:
        return self.f.copy()

    def tell(self, x: Points, f: Values) -> None:
        self.position[:] = x
        self.keep_better(x, f)

    def _fly(self, guides: Points) -> None:
        r1, r2 = self.rng.random((2, *self.x.shape))
        self.velocity += self.c1 * r1 * (self.x - self.position) + self.c2 * r2 * (guides - self.position)
        self.velocity *= self.chi
        self.position += self.velocity
