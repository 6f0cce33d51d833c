import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import metanet
from metanet import ControlProblem, MetanetError


class Echo(gymnasium.Env):
    def __init__(self, observations, actions):
        self.observation_space, self.action_space = observations, actions

    def reset(self, seed=None, options=None):
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        assert self.action_space.contains(action)
        return self.observation_space.sample(), float(np.sum(action)), True, False, {}


def played(policy, env, seed):
    (seen, _), total, ended = env.reset(seed=seed), 0.0, [False]
    policy.reset()
    while not any(ended):
        seen, reward, *ended, _ = env.step(policy(seen))
        total += reward
    return total


@pytest.mark.parametrize("name", ["CartPole-v1", "Pendulum-v1", "FrozenLake-v1"])
def test_rewards_are_those_of_a_plain_loop(name):
    problem = ControlProblem(name, 4, recurrent=True)
    x = np.random.default_rng(0).normal(size=problem.dim)
    expected = [played(problem.model(x), gymnasium.make(name), seed) for seed in range(3)]
    np.testing.assert_allclose(problem.rewards(x, range(3))[0], expected)


@pytest.mark.parametrize(
    "observations", [spaces.Box(0, 255, (2, 3), np.uint8), spaces.Discrete(3, start=5), spaces.MultiBinary(2)]
)
@pytest.mark.parametrize(
    ("actions", "most"), [(spaces.Discrete(3, start=-5), -3), (spaces.Box(-0.1, 0.3, (2, 2)), 1.2)]
)
def test_each_kind_of_space(observations, actions, most):
    policy = metanet.evolve(lambda: Echo(observations, actions), hidden=0, budget=600, seed=0)
    assert played(policy, Echo(observations, actions), 0) == pytest.approx(most, abs=0.01)


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ("Blackjack-v1", "Tuple observation space.*FlattenObservation"),
        (lambda: Echo(spaces.Discrete(2), spaces.MultiDiscrete([2, 2])), "action space MultiDiscrete"),
        (lambda: Echo(spaces.Discrete(2), spaces.Box(0, np.inf)), r"action space Box\(0.0, inf"),
        ("CartPol-v1", "CartPole"),
        (lambda: 3, "must return one gymnasium.Env"),
        (gymnasium.make("CartPole-v1"), "a function that makes an environment"),
    ],
)
def test_what_cannot_be_handled_is_named(task, message):
    with pytest.raises(MetanetError, match=message):
        ControlProblem(task)


def test_processes_and_dask_give_the_same_policy():
    distributed = pytest.importorskip("distributed")

    def evolved(**spread):
        policy = metanet.evolve(
            lambda: gymnasium.make("CartPole-v1", max_episode_steps=30), budget=50, seed=0, **spread
        )
        return policy.weights.tolist(), policy.report["reward"], policy.report["steps"]

    local = {"processes": False, "n_workers": 1, "protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**local) as cluster, distributed.Client(cluster) as client:
        on_dask = evolved(executor=client.get_executor())
    here = evolved()
    assert evolved(jobs=2) == here
    assert on_dask[:2] == here[:2]
    assert 0 < on_dask[2] - here[2] <= 8 * 30  # One evaluation is played again here, in case the workers are stale.
