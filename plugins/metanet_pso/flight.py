"""A swarm's updates, compiled: in NumPy they would cost more than scoring a small network."""

import numpy as np

from metanet import Points, Values, compiled, uniform_pair

# With no speed limit a swarm can diverge. This only keeps it short of overflow.
_FAR = 1e150


@compiled
def fly(
    position: Points, velocity: Points, own_best: Points, own_values: Values, rules: tuple[float, ...], key: int
) -> None:
    """v ← w·v + pull, then x ← x + v. The rules are w, c1, c2, the speed limit, and GCPSO's ρ or else 0."""
    inertia, c1, c2, limit, rho = rules
    (particles, dim), leader = position.shape, own_values.argmin()
    assert velocity.shape == own_best.shape == position.shape and len(own_values) == particles
    limit = min(limit, _FAR)
    first, second = np.empty(dim, np.float32), np.empty(dim, np.float32)
    for particle in range(particles):
        # Drawn apart from the update: together, the chain of operations is too long for a processor to overlap.
        for index in range(dim):
            first[index], second[index] = uniform_pair(key, particle * dim + index)
        searches = rho > 0 and particle == leader
        for index in range(dim):
            r1, r2 = first[index], second[index]
            x = position[particle, index]
            to_own, to_leader = own_best[particle, index] - x, own_best[leader, index] - x
            pull = to_leader + rho * (1.0 - 2.0 * r1) if searches else c1 * r1 * to_own + c2 * r2 * to_leader
            speed = min(max(inertia * velocity[particle, index] + pull, -limit), limit)
            # A speed that dies away would end up subnormal, and slow.
            velocity[particle, index] = speed if abs(speed) > 1e-290 else 0.0
            position[particle, index] = x + speed


@compiled
def remember(own_best: Points, own_values: Values, position: Points, values: Values) -> tuple[bool, bool]:
    """Updates each particle's own best. Returns whether the leader has kept the lead, and whether it improved."""
    assert own_best.shape == position.shape and len(own_values) == len(values) == len(position)
    leader = own_values.argmin()
    improved = values[leader] < own_values[leader]
    for particle in range(len(position)):
        if values[particle] < own_values[particle]:
            own_values[particle] = values[particle]
            for index in range(position.shape[1]):
                own_best[particle, index] = position[particle, index]
    return own_values.argmin() == leader, improved
