"""Simulators as people write them give the same rewards compiled and in plain Python, or are told why they are slow."""

import math
from collections import namedtuple
from dataclasses import dataclass

import numpy as np
import pytest
from scipy import stats

from metanet import ControlProblem, MetanetError, Simulator
from metanet.control.problem import SlowSimulatorWarning
from metanet.control.simulator import Random

pytestmark = pytest.mark.filterwarnings("error")
Flags = namedtuple("Flags", "far")
MIXING = np.array([[0.9, 0.1], [-0.2, 0.8]])


@dataclass(frozen=True)
class Body:
    place: float
    speed: float


def simulator(step, reset=lambda rng: (rng.uniform(-1, 1), 0.0), actions=((-1, 1),), steps=12):
    methods = {"reset": lambda self, rng: reset(rng), "step": lambda self, *arguments: step(*arguments)}
    return type("Mine", (Simulator,), {"steps": steps, "actions": actions, **methods})()


def agree(task, candidates, **options):
    fast, plain = (ControlProblem(task, compiled=compiled, **{"hidden": 3} | options) for compiled in (True, False))
    x, seeds = candidates(fast), range(5, 18)
    rewards = fast.rewards(x, seeds)
    np.testing.assert_allclose(rewards, plain.rewards(x, seeds), rtol=2e-4, atol=1e-4)
    assert fast.steps_taken == plain.steps_taken and len(np.unique(rewards)) > 3
    return fast


def on_arrays(state, action, rng):
    state = MIXING @ state + 0.1 * np.sin(state) * np.array(action) + rng.normal(0, 0.1, size=2)
    state[0] += 0.1 * np.linalg.norm(state)
    return state, -np.sum(state**2) - np.dot(action, action), False


def on_a_dict(state, action, rng):
    body, (was_far,) = state["body"], state["flags"]
    for _ in range(3):
        body = Body(body.place + 0.1 * body.speed, body.speed + 0.2 * (action - 1) + 0.01 * rng.choice([-1, 2]))
    far = abs(body.place) > 0.8
    return (
        {"flags": Flags(far), "body": body},
        np.where(~was_far & far, 5, rng.integers(3) + rng.exponential(2)) - body.place % 0.3,
        was_far & far,
    )


def test_arrays_and_matrices_are_compiled(candidates):
    task = simulator(on_arrays, lambda rng: rng.uniform([-1, 0], [1, 2]), [(-1, 1), (0, 3)])
    assert agree(task, candidates).is_compiled


def test_nested_states_flags_and_choices_are_compiled(candidates):
    task = simulator(on_a_dict, lambda rng: {"flags": Flags(False), "body": Body(rng.normal(mean=0, sd=0.5), 0)}, 3)
    assert agree(task, candidates).is_compiled


@pytest.mark.parametrize(("hidden", "recurrent"), [(0, False), (20, False), ((5, 4), False), (7, True), ((4, 3), True)])
def test_every_shape_of_policy(cart, candidates, hidden, recurrent):
    assert agree(cart(), candidates, hidden=hidden, recurrent=recurrent).is_compiled


def with_branches(state, action, rng):
    place, speed = state
    if place > 0.2 and speed > 0:
        speed = -speed + rng.normal(0, 0.1)
    speed = min(max(speed + [-0.2, 0.0, 0.3][action], -0.5), 0.5)
    return (place + speed, speed), 1.0 if place < 0 else -place, place < -2 or place > 2


def test_branches_are_compiled_and_named(candidates):
    with pytest.warns(SlowSimulatorWarning, match=r"test_simulator.py, line \d+: `if place > 0.2 and .*np.where"):
        assert agree(simulator(with_branches, actions=3), candidates).is_compiled


def with_math(state, action, rng):
    return (math.sin(state[0] + action[0]), 0.0), state[0], False


def with_while(state, action, rng):
    place = state[0] + 3 * action[0]
    while place > 1:
        place -= 2
    return (place, 0.0), place, False


def with_large_numbers(state, action, rng):
    return (state[0] + 0.1 * action[0], 0.0), (state[0] + 1e9) - 1e9, False


@pytest.mark.parametrize(
    ("step", "advice"),
    [
        (with_math, r"`return \(math.sin.*Write np.sin"),
        (with_while, "`while place > 1:`"),
        (with_large_numbers, "float32"),
    ],
)
def test_what_cannot_be_compiled_still_works(candidates, step, advice):
    with pytest.warns(SlowSimulatorWarning, match=f"plain Python.*{advice}"):
        assert not agree(simulator(step), candidates).is_compiled


def test_a_counter_outside_the_state_is_not_frozen(cart, candidates):
    class Timed(cart):
        def reset(self, rng):
            self.time = 0
            return super().reset(rng)

        def step(self, state, action, rng):
            self.time += 1
            return *super().step(state, action, rng)[:2], self.time > 20

    with pytest.warns(SlowSimulatorWarning, match="its own attributes"):
        assert agree(Timed(), candidates).steps_taken == 21 * 3 * 13


def test_a_generator_of_its_own_is_not_frozen():
    other = np.random.default_rng(0)
    with pytest.warns(SlowSimulatorWarning, match="from `rng` alone"):
        assert not ControlProblem(simulator(lambda state, action, rng: (state, other.random(), False))).is_compiled


@pytest.mark.parametrize("compiled", [True, False])
@pytest.mark.parametrize("fault", [np.sqrt, lambda push: np.exp(-1e6 * push)])
def test_nan_or_overflow_spoils_its_own_episode_only(compiled, fault):
    """Its reward stays at 1, and the spoilt number is never used again."""
    task = simulator(lambda state, action, rng: ((state[0], fault(action[0] + 0.99)), 1.0, False))
    problem = ControlProblem(task, 0, compiled=compiled)
    rewards = problem.rewards([[0, 0, bias] for bias in [5, -9] * 20], range(3))
    assert problem.is_compiled == compiled and (rewards[::2] == 12).all() and np.isnan(rewards[1::2]).all()


def test_draws_are_uniform_normal_and_unrelated():
    generators = [Random(seed, step) for seed in range(2**31, 2**31 + 100) for step in range(30)]
    draws = np.array([[rng.random(), rng.random(), rng.normal()] for rng in generators])
    assert stats.kstest(draws[:, 0], "uniform").pvalue > 0.01 and stats.kstest(draws[:, 2], "norm").pvalue > 0.01
    neighbours = np.corrcoef([*draws[:-30].T, draws[1:-29, 0], draws[30:, 0]])
    assert np.abs(neighbours - np.eye(5)).max() < 0.06


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"actions": (-1, 1)}, r"list of ranges such as \[\(-1.0, 1.0\)\]"),
        ({"actions": [(1, -1)]}, "finite range"),
        ({"actions": 1}, "2 or more"),
        ({"steps": 0}, "Mine.steps"),
        ({"reset": lambda rng: None}, "must return numbers"),
        ({"step": lambda state, action, rng: state}, r"must return \(state, reward, done\)"),
        ({"step": lambda state, action, rng: (state, action, False)}, "its reward was"),
        ({"step": lambda state, action, rng: (state[:1], 0, False)}, "has 2 numbers"),
    ],
)
def test_mistakes_are_named(changes, message):
    with pytest.raises(MetanetError, match=message):
        ControlProblem(simulator(**{"step": lambda state, action, rng: (state, 0, False)} | changes))


def test_scales_follow_the_units_but_not_a_runaway():
    def step(state, action, rng):
        return (1e-3 * rng.normal(), 500 + 20 * rng.normal(), 7.0, 1.3 * state[3] + action[0]), 0.0, False

    centre, scale = ControlProblem(simulator(step, lambda rng: (0, 500, 7, rng.normal()), steps=200)).scaling
    np.testing.assert_allclose([*scale[:2], *centre[1:3]], [1e-3, 20, 500, 7], rtol=0.1)
    assert 0 < scale[2] < 10 and scale[3] < 100
