"""Evolves a controller for Gymnasium's CartPole-v1, which counts as solved at a mean return of 475 out of 500."""

import gymnasium
import numpy as np

import metanet

environment = gymnasium.make("CartPole-v1")


def mean_return(network, seeds=range(8)):
    total = 0.0
    for seed in seeds:
        observation, _ = environment.reset(seed=seed)
        over = False
        while not over:
            observation, reward, fell, timed_out, _ = environment.step(int(np.argmax(network(observation))))
            total, over = total + reward, fell or timed_out
    return total / len(seeds)


problem = metanet.SimulatedProblem((4, 4, 2), mean_return)
result = metanet.minimize(problem, "cma_es", target=500, budget=3_000, seed=0)
print(f"Mean return on the search's 8 episodes: {result.f:.1f}, after {result.evaluations} evaluations")
print(f"Mean return on 100 unseen episodes: {mean_return(result.model, range(1_000, 1_100)):.1f}")
