"""A. Moore's car, too weak to drive straight up the hill, with Gymnasium's constants."""

from typing import Any

import numpy as np

import metanet


class MountainCar(metanet.Simulator):
    """Control: rock a weak car out of a valley, as in MountainCar-v0. Each step costs 1."""

    steps = 200
    actions: Any = 3

    def reset(self, rng: Any) -> Any:
        return rng.uniform(-0.6, -0.4), 0.0

    def step(self, state: Any, action: Any, rng: Any) -> Any:
        position, speed = _roll(state, push=0.001 * (action - 1))
        return (position, speed), -1.0, (position >= 0.5) & (speed >= 0)


class MountainCarContinuous(MountainCar):
    """Control: the same car with a throttle, as in MountainCarContinuous-v0. The top pays 100, and fuel costs."""

    steps = 999
    actions = ((-1.0, 1.0),)
    action_type = "float32"

    def step(self, state: Any, action: Any, rng: Any) -> Any:
        position, speed = _roll(state, push=0.0015 * action[0])
        arrived = (position >= 0.45) & (speed >= 0)
        return (position, speed), 100.0 * arrived - 0.1 * action[0] ** 2, arrived


def _roll(state: Any, push: Any) -> tuple[Any, Any]:
    position, speed = state
    speed = np.clip(speed - 0.0025 * np.cos(3 * position) + push, -0.07, 0.07)
    position = np.clip(position + speed, -1.2, 0.6)
    return position, np.where((position <= -1.2) & (speed < 0), 0.0, speed)  # the wall on the left stops it
