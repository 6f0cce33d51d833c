import numpy as np
import pytest

import metanet


class Cart(metanet.Simulator):
    steps, actions = 30, ((-1.0, 1.0),)

    def reset(self, rng):
        return rng.uniform(-2, 2), 0.0

    def step(self, state, action, rng):
        position, speed = state
        speed = np.clip(speed + 0.3 * action[0] - 0.02 * np.sin(position) + rng.normal(0, 0.01), -1, 1)
        position = position + 0.3 * speed
        return (position, speed), -position * position, abs(position) > 50


@pytest.fixture(scope="session")
def cart():
    return Cart


@pytest.fixture(scope="session")
def candidates():
    return lambda problem, count=3: np.random.default_rng(0).uniform(*problem.init_range, (count, problem.dim))
