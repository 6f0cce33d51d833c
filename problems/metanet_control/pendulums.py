"""Pendulums that must be swung up, with Gymnasium's constants."""

from typing import Any

import numpy as np

import metanet
from metanet_control.integration import runge_kutta


class Pendulum(metanet.Simulator):
    """Control: swing a rod up with a weak motor and hold it there, as in Pendulum-v1."""

    steps = 200
    actions = ((-2.0, 2.0),)
    action_type = "float32"

    def reset(self, rng: Any) -> Any:
        return rng.uniform(-np.pi, np.pi), rng.uniform(-1, 1)

    def observe(self, state: Any) -> Any:
        angle, spin = state
        return np.cos(angle), np.sin(angle), spin

    def step(self, state: Any, action: Any, rng: Any) -> Any:
        (angle, spin), (torque,), dt = state, action, 0.05
        cost = _wrapped(angle) ** 2 + 0.1 * spin**2 + 0.001 * torque**2
        # A uniform rod of 1 kg and 1 m, under a gravity of 10. The angle is from upright.
        spin = np.clip(spin + 15 * dt * np.sin(angle) + 3 * dt * torque, -8, 8)
        return (angle + dt * spin, spin), -cost, False


class Acrobot(metanet.Simulator):
    """Control: swing a two-link arm above its pivot with a motor at the elbow, as in Acrobot-v1. Each step costs 1."""

    steps = 500
    actions = 3

    def reset(self, rng: Any) -> Any:
        return tuple(rng.uniform(-0.1, 0.1) for _ in range(4))

    def observe(self, state: Any) -> Any:
        shoulder, elbow, *spins = state
        return np.cos(shoulder), np.sin(shoulder), np.cos(elbow), np.sin(elbow), *spins

    def step(self, state: Any, action: Any, rng: Any) -> Any:
        shoulder, elbow, spin, bend = runge_kutta(lambda now: _arm_rates(now, action - 1), state, 0.2)
        above = -np.cos(shoulder) - np.cos(shoulder + elbow) > 1
        spins = np.clip(spin, -4 * np.pi, 4 * np.pi), np.clip(bend, -9 * np.pi, 9 * np.pi)
        return (_wrapped(shoulder), _wrapped(elbow), *spins), above - 1.0, above


def _arm_rates(state: Any, torque: Any) -> tuple[Any, ...]:
    """Sutton and Barto's equations, for links of 1 kg, 1 m and 1 kg·m², as M·accelerations = forces."""
    shoulder, elbow, spin, bend = state
    cosine, sine = np.cos(elbow), np.sin(elbow)
    whole, coupling, forearm = 3.5 + cosine, 1.25 + 0.5 * cosine, 1.25
    forearm_weight = 4.9 * np.sin(shoulder + elbow)
    at_shoulder = sine * bend * (0.5 * bend + spin) - 14.7 * np.sin(shoulder) - forearm_weight
    at_elbow = torque - 0.5 * sine * spin**2 - forearm_weight
    inverse = 1 / (whole * forearm - coupling**2)
    return (
        spin,
        bend,
        (forearm * at_shoulder - coupling * at_elbow) * inverse,
        (whole * at_elbow - coupling * at_shoulder) * inverse,
    )


def _wrapped(angle: Any) -> Any:
    return angle - 2 * np.pi * np.rint(angle * (0.5 / np.pi))
