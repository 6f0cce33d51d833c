"""Poles hinged on a cart. Angles are from upright, and the track ends 2.4 m to each side."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import metanet
from metanet_control.integration import runge_kutta

GRAVITY, TRACK = 9.8, 2.4


class CartPole(metanet.Simulator):
    """Control: keep a pole upright by pushing its cart left or right, as in CartPole-v1. Each step pays 1."""

    steps = 500
    actions = 2

    def reset(self, rng: Any) -> Any:
        return tuple(rng.uniform(-0.05, 0.05) for _ in range(4))

    def step(self, state: Any, action: Any, rng: Any) -> Any:
        rates = _rates(state, 20.0 * action - 10.0, cart=1.0, poles=[(0.1, 0.5)])
        state = tuple(value + 0.02 * rate for value, rate in zip(state, rates, strict=True))
        return state, 1.0, (abs(state[0]) > TRACK) | (abs(state[2]) > np.radians(12))


class SwingUp(metanet.Simulator):
    """Control: swing a hanging pole up by moving its cart, and hold it. A step pays up to 1, upright and centred."""

    steps = 500
    actions = ((-10.0, 10.0),)

    def reset(self, rng: Any) -> Any:
        return tuple(rng.normal(mean, 0.2) for mean in (0.0, 0.0, np.pi, 0.0))

    def observe(self, state: Any) -> Any:
        position, speed, angle, spin = state
        return position, speed, np.cos(angle), np.sin(angle), spin

    def step(self, state: Any, action: Any, rng: Any) -> Any:
        position, speed, angle, spin = state
        _, push, _, turn = _rates(state, action[0] - 0.1 * speed, cart=0.5, poles=[(0.5, 0.3)])
        speed, spin = speed + 0.02 * push, spin + 0.02 * turn
        position, angle = position + 0.02 * speed, angle + 0.02 * spin
        reward = (1 + np.cos(angle)) / 2 * np.cos(position * (np.pi / 2 / TRACK))
        return (position, speed, angle, spin), reward, abs(position) > TRACK


class DoublePole(metanet.Simulator):
    """Control: balance two poles on one cart, seeing no velocities. It needs a recurrent policy. Each step pays 1.

    A. Wieland's task: poles of 1 m and 0.1 m fall at 36°. The long one starts within 4.5° of upright.
    """

    steps = 1000
    actions = ((-10.0, 10.0),)

    def reset(self, rng: Any) -> Any:
        return 0.0, 0.0, np.radians(4.5) * rng.uniform(-1, 1), 0.0, 0.0, 0.0

    def observe(self, state: Any) -> Any:
        return state[::2]

    def step(self, state: Any, action: Any, rng: Any) -> Any:
        def rates(now: Sequence[Any]) -> Sequence[Any]:
            return _rates(now, action[0] - 5e-4 * np.sign(now[1]), 1.0, [(0.1, 0.5), (0.01, 0.05)], hinge_friction=2e-6)

        for _ in range(2):
            state = runge_kutta(rates, state, 0.01)
        position, long, short = map(abs, state[::2])
        return state, 1.0, (position > TRACK) | (long > np.radians(36)) | (short > np.radians(36))


def _rates(
    state: Sequence[Any], force: Any, cart: float, poles: list[tuple[float, float]], hinge_friction: float = 0.0
) -> list[Any]:
    """The rates of change of the cart's position and speed, then of each pole's angle and spin.

    A pole is a uniform rod, given as (mass, half its length).
    """
    mass, toppling = cart, []
    for (weight, half), angle, spin in zip(poles, state[2::2], state[3::2], strict=True):
        sine, cosine = np.sin(angle), np.cos(angle)
        fall = GRAVITY * sine - hinge_friction / (weight * half) * spin if hinge_friction else GRAVITY * sine
        force = force + (weight * half * spin**2 * sine - 0.75 * weight * cosine * fall)
        mass = mass + weight - 0.75 * weight * cosine**2
        toppling.append((spin, fall, cosine, 0.75 / half))
    push = force / mass
    return [
        state[1],
        push,
        *(rate for spin, fall, cosine, k in toppling for rate in (spin, k * (fall - cosine * push))),
    ]
