import gymnasium
import numpy as np
import pytest
from scipy.integrate import solve_ivp

import metanet
from metanet_control import TASKS, carts

IDS = {
    "cartpole": "CartPole-v1",
    "acrobot": "Acrobot-v1",
    "pendulum": "Pendulum-v1",
    "mountain_car": "MountainCar-v0",
    "mountain_car_continuous": "MountainCarContinuous-v0",
}


@pytest.mark.parametrize("name", IDS)
def test_each_step_agrees_with_gymnasium(name):
    task, env, rng, endings = TASKS[name](), gymnasium.make(IDS[name]).unwrapped, np.random.default_rng(0), 0
    assert task.steps == gymnasium.spec(IDS[name]).max_episode_steps
    for seed in range(3):
        env.reset(seed=seed)
        for _ in range(task.steps):
            state = tuple(map(float, env.state))
            # Pushing with the motion, most of the time, reaches the walls, the speed limits and the goal.
            push = np.sign(state[-1]) * rng.uniform(0.5, 1) if rng.random() < 0.9 else rng.uniform(-1, 1)
            is_choice = isinstance(task.actions, int)
            action = round((push + 1) / 2 * (task.actions - 1)) if is_choice else (push * task.actions[0][1],)
            seen, reward, ended, _, _ = env.step(action if is_choice else np.array(action))
            state, our_reward, done = task.step(state, action, None)
            np.testing.assert_allclose([*task.observe(state), our_reward], [*seen, reward], rtol=1e-5, atol=1e-6)
            assert done == ended
            if ended:
                endings += 1
                break
    assert endings or name == "pendulum"


@pytest.mark.parametrize("name", IDS)
def test_episodes_start_as_in_gymnasium(name):
    env = gymnasium.make(IDS[name])
    problem = metanet.get_problem(name)
    theirs = np.array([env.reset(seed=seed)[0] for seed in range(300)])
    policy = problem.model(np.zeros(problem.dim))
    ours = np.array([next(problem.task.episode(policy.act, seed))[0] for seed in range(300)])
    for extreme in (np.min, np.max):
        assert (np.abs(extreme(ours, axis=0) - extreme(theirs, axis=0)) <= 0.05 * np.ptp(theirs, axis=0)).all()


@pytest.mark.parametrize("name", TASKS)
def test_compiled_agrees_with_interpreted(name):
    task = TASKS[name]()
    task.steps = min(task.steps, 120)
    fast, plain = (metanet.ControlProblem(task, compiled=compiled) for compiled in (True, False))
    x = np.random.default_rng(0).uniform(*fast.init_range, (3, fast.dim))
    assert fast.is_compiled
    np.testing.assert_allclose(fast.rewards(x, range(3)), plain.rewards(x, range(3)), rtol=1e-3)


def test_a_cart_with_two_poles_keeps_its_energy_and_momentum():
    poles = [(0.1, 0.5), (0.01, 0.05)]
    path = solve_ivp(lambda _, state: carts._rates(state, 0.0, 1.0, poles), (0, 1), [0, 1, 0.3, 0, -1, 2], rtol=1e-9).y
    energy, momentum = 0.5 * path[1] ** 2, path[1].copy()
    for (mass, half), angle, spin in zip(poles, path[2::2], path[3::2], strict=True):
        across, down = path[1] + half * spin * np.cos(angle), half * spin * np.sin(angle)
        energy += mass * ((across**2 + down**2) / 2 + half**2 * spin**2 / 6 + 9.8 * half * np.cos(angle))
        momentum += mass * across
    assert np.ptp(energy) < 1e-4 and np.ptp(momentum) < 1e-4
