import numpy as np
import pytest
from scipy.stats import kstest, rankdata

from metanet import FunctionProblem, minimize, uniform_pair
from metanet_pgpe.normals import fill_normal


@pytest.mark.parametrize("function", [lambda x: float(x @ x), lambda x: float(np.floor(4 * x[0]))])
def test_ten_generations_by_hand(started, function):
    search, seen = started(
        "pgpe(pairs=5, sigma=0.2, speed=0.1, last_speed=0.05, sigma_rate=1.5)", function, dim=4, horizon=110
    )
    centre, deviations, velocity, width = search.centre.copy(), np.full(4, 0.2), np.zeros(4), 2
    clipped = 0
    for generation in range(1, 11):
        search.advance(11)
        middle, *samples = seen[-11:]
        ahead, behind = np.array(samples[::2]), np.array(samples[1::2])
        assert middle == pytest.approx(centre)
        assert np.allclose(ahead + behind, 2 * centre)

        utility = 0.5 - (rankdata([function(x) for x in samples]) - 1) / 9
        steps = (ahead - centre) / width
        gradient = (utility[::2] - utility[1::2]) / 2 @ steps
        top_speed = (0.1 - 0.005 * generation) * np.linalg.norm(deviations)
        velocity = 0.9 * velocity + top_speed / 2 * gradient / (np.linalg.norm(gradient) or 1)
        clipped += np.linalg.norm(velocity) > top_speed
        velocity *= min(1, top_speed / np.linalg.norm(velocity))
        centre += width * velocity
        widening = (utility[::2] + utility[1::2]) / 2 @ ((steps**2 - deviations**2) / deviations) / 5
        deviations = np.clip(deviations + 1.5 * widening, 0.8 * deviations, 1.2 * deviations)
    assert clipped
    assert search.deviations == pytest.approx(deviations)


def test_the_centre_finds_a_minimum_that_noise_hides_from_any_one_sample(started):
    noise = np.random.default_rng(0)
    search, _ = started("pgpe", lambda x: float(((x - 0.5) ** 2).sum() + 3 * noise.normal()), dim=50, horizon=20_000)
    search.advance(20_000)
    assert ((search.centre - 0.5) ** 2).sum() < 3  # It starts near 30.


def test_a_minimum_on_the_bounds_is_reached():
    problem = FunctionProblem(lambda x: np.sum((x - [2, -2, 0.5]) ** 2), 3, bounds=(-1, 1))
    assert minimize(problem, "pgpe", budget=3000, seed=0).x == pytest.approx([1, -1, 0.5], abs=1e-2)


def test_far_coordinates_of_unlike_size_are_all_found_along_open_sides():
    problem = FunctionProblem(lambda x: ((x - [5000, 3, 2e5]) ** 2).sum(axis=1), 3, (0, None), vectorized=True)
    for seed in range(3):
        assert minimize(problem, "pgpe", seed=seed).x == pytest.approx([5000, 3, 2e5], abs=5)


def test_normal_draws_are_box_mullers():
    fill_normal(5, noise := np.empty((2, 2000)))
    share, turn = np.array([uniform_pair(5, index) for index in range(2000)], float).T
    angle = 2 * np.pi * (turn - 0.5)
    assert noise == pytest.approx(np.sqrt(-2 * np.log(share)) * [np.cos(angle), np.sin(angle)], abs=1e-4)
    fill_normal(6, odd := np.full((3, 3333), np.nan))
    assert kstest(odd.ravel(), "norm").pvalue > 0.01
