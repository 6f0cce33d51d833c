"""A. Al Kawam and N. Mansour, "Metaheuristic Optimization Algorithms for Training Artificial Neural Networks"."""

from dataclasses import dataclass

import numpy as np

from metanet import Points, PopulationSearch, Values, setting
from metanet_pso.flight import fly, remember


@dataclass
class ParticleSwarm(PopulationSearch):
    """Particle swarm optimization, with falling inertia.

    Source: Al Kawam and Mansour, "Metaheuristic Optimization Algorithms for Training Artificial Neural Networks".
    Per coordinate, v ← w·v + c1·r1·(own best − x) + c2·r2·(swarm best − x), then x ← x + v. Velocities start at 0, and
    w falls linearly from `inertia` to `final_inertia` over the budget. The source has no speed limit, so positions can
    grow huge; `max_speed` sets one.

    Left open by the source: particles start in ±`init_range`, by default the problem's range or else ±1; all move
    before any best is updated; and one that crosses a bound is mirrored back and loses that speed. The population
    that it validates and hands over is the particles' own bests.

    Attributes:
        particles: The size of the swarm.
        c1: The pull towards a particle's own best.
        c2: The pull towards the swarm's best.
        inertia: The share of its velocity that a particle keeps, at the start.
        final_inertia: That share at the end of the budget. With None, it stays constant.
        max_speed: The largest move in one coordinate.
        init_range: Starts in ± this, in place of the problem's range.
    """

    particles: int = setting(20, low=1)
    c1: float = setting(2.05, low=0)
    c2: float = setting(2.05, low=0)
    inertia: float = setting(0.9, low=0)
    final_inertia: float | None = setting(0.4, low=0)
    max_speed: float | None = setting(None, above=0)
    init_range: float | None = setting(None, above=0)

    transient = ("fly", "remember")

    def setup(self) -> None:
        self.fly, self.remember = fly.current(), remember.current()
        self.scatter(self.particles, self.init_range)
        self.position, self.velocity = self.x.copy(), np.zeros_like(self.x)
        self.radius = 0.0

    def placed(self, member: int) -> None:
        self.position[member], self.velocity[member] = self.x[member], 0

    def current_inertia(self) -> float:
        final = self.inertia if self.final_inertia is None else self.final_inertia
        return self.inertia + (final - self.inertia) * min(1.0, self.told / self.horizon)

    def ask(self) -> Points:
        rules = self.current_inertia(), float(self.c1), float(self.c2), float(self.max_speed or np.inf), self.radius
        self.fly(self.position, self.velocity, self.x, self.f, rules, self.draw_key())
        # Stopping on a bound would gather every particle's best there, and then nothing could draw them off it.
        if (bounced := self.problem.mirror(self.position)) is not None:
            np.putmask(self.velocity, bounced, 0.0)
        return self.position

    def cutoff(self) -> Values:
        return self.f

    def tell(self, x: Points, f: Values) -> None:
        self.remember(self.x, self.f, x, f)


@dataclass
class GuaranteedConvergenceSwarm(ParticleSwarm):
    """Guaranteed-convergence PSO: the leading particle searches around the swarm's best.

    Source: Al Kawam and Mansour, as for `pso`, but with a constant inertia of 0.4. The leader moves by
    v ← −x + swarm best + w·v + ρ·(1 − 2r). ρ starts at `rho`, doubles while more than `successes` iterations in a row
    have improved the swarm's best, and halves while more than `failures` in a row have not.

    Left open by the source: c1 and c2 are those of `pso`. As in CIlib, both counts return to zero when another particle
    takes the lead, and ρ has a tiny floor (1e-15).

    Attributes:
        rho: The first radius of the leader's search.
        successes: The radius doubles after more gains in a row than this.
        failures: The radius halves after more iterations without gain than this.
    """

    inertia: float = setting(0.4, low=0)
    final_inertia: float | None = setting(None, low=0)
    rho: float = setting(1.0, above=0)
    successes: int = setting(5, low=0)
    failures: int = setting(5, low=0)

    def setup(self) -> None:
        super().setup()
        self.radius, self.success_run, self.failure_run = float(self.rho), 0, 0

    def tell(self, x: Points, f: Values) -> None:
        kept_the_lead, improved = self.remember(self.x, self.f, x, f)
        if not kept_the_lead:
            self.success_run = self.failure_run = 0
        elif improved:
            self.success_run, self.failure_run = self.success_run + 1, 0
        else:
            self.success_run, self.failure_run = 0, self.failure_run + 1
        if self.success_run > self.successes:
            self.radius = min(2 * self.radius, 1e150)
        elif self.failure_run > self.failures:
            self.radius = max(self.radius / 2, 1e-15)
