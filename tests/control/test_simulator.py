"""Simulators as people write them give the same rewards compiled and in plain Python, or are told why they are slow."""

import math
from collections import namedtuple
from dataclasses import dataclass

import numpy as np
import pytest
from scipy import stats

from metanet import ControlProblem, MetanetError, Simulator, evolve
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
        body = Body(
            body.place + 0.1 * body.speed,
            body.speed + 0.2 * (action - 1) + 0.01 * rng.choice([-1, 2, 3], p=[0.2, 0.5, 0.3]),
        )
    far = abs(body.place) > 0.8
    return (
        {"body": body, "flags": Flags(far)},
        np.where(np.logical_not(was_far) & far, 5, rng.integers(3) + rng.exponential(2))
        - np.interp(body.place % 0.3, [0.1, 0.15, 0.2], [1, 3, 2]),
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


def guarded(count, action, rng):
    try:
        reward = math.sqrt(count - 12)
    except Exception:
        reward = 0
    return count + 1, reward + action[0], False


@pytest.mark.parametrize(
    ("step", "start", "advice"),
    [
        (lambda x, a, _: (x - 1.5 * abs(a[0]), a[0], False), 3.6e7, "number 0 of its state"),
        (lambda t, a, _: (t + 60, np.where(t - 1.7e9 > 900, -5, 1) * a[0], False), 1.7e9, "float32 cannot follow"),
        (lambda n, a, _: (n + 1, (n > 12) + (n > 15) + a[0], False), 0, "Two comparisons"),
        (lambda n, a, _: (n + 1, ((n > 14) is True) + a[0], False), 0, "when compiled"),
        (lambda n, a, _: (n + 1, np.log(1 + np.exp(3 * n)) + a[0], False), 0, "worth nan when compiled to float32"),
        (lambda n, a, _: (n + 1, MIXING[0][n % 2] + a[0], False), 0, "used as an index"),
        (guarded, 0, "Write np.sin for math.sin"),
    ],
)
def test_what_would_compile_to_another_simulator_is_not_compiled(step, start, advice):
    with pytest.warns(SlowSimulatorWarning, match=f"plain Python.*{advice}"):
        assert not ControlProblem(simulator(step, lambda rng: start, steps=40), 2).is_compiled


def test_chaos_is_still_compiled():
    def step(x, action, rng):
        return (3.9 + 0.05 * action[0]) * x * (1 - x), x - 0.6, False

    assert ControlProblem(simulator(step, lambda rng: 0.3, steps=300), 2).is_compiled


def test_a_policy_that_exploits_float32_is_refused():
    """Only at full throttle for 30 steps does the huge number come in."""

    def step(state, action, rng):
        charge = np.where(action[0] * action[1] * action[2] > 0.999, state + 1, 0)
        return charge, sum(action) - np.where(charge > 30, 50 * ((1e9 + 1 + 0 * charge) - 1e9), 0), False

    with pytest.raises(MetanetError, match=r"scores 1\d\d.* but -\d+.* in Python"):
        evolve(simulator(step, lambda rng: 0.0, [(0, 1)] * 3, 40), hidden=0, episodes=1, budget=2000, seed=0)


def test_rare_failures_are_counted_and_the_rest_is_learnt():
    task = simulator(lambda x, a, _: (x, np.sqrt(x - 0.01) * a[0], False), lambda rng: rng.random(), steps=3)
    with pytest.warns(UserWarning, match=r"In \d+ of 1,000 test episodes"):
        report = evolve(task, hidden=2, episodes=4, budget=1000, seed=0).report
    assert 3 < report["failed_episodes"] < 25 and report["reward"] > 1.9


@pytest.mark.parametrize("kind", [Body, dict])
def test_a_policy_takes_what_observe_returns_in_the_order_declared(kind):
    task = simulator(lambda state, a, _: (state, a[0], False), lambda rng: kind(speed=rng.random(), place=rng.random()))
    policy = ControlProblem(task, 0).model(np.array([1.0, -0.5, 0.0]))
    declared = [0.2, 0.7] if kind is Body else [0.7, 0.2]
    assert policy(kind(place=0.2, speed=0.7)) == policy(declared) != policy(declared[::-1])
    assert policy((np.array(declared[:1]), declared[1])).dtype == np.float64
    with pytest.raises(MetanetError, match="not finite"):
        policy([np.nan, 0])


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
        ({"reset": lambda rng: rng.poisson(2)}, "no poisson. It has random, uniform"),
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
