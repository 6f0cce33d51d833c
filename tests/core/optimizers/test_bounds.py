import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import metanet
from metanet import FunctionProblem, minimize

SEARCHES = [name for name in metanet.algorithms() if name not in ("chain", "islands", "memetic", "portfolio", "random")]
CASES = {
    "near": ([4.9, -4.9, 4.9], (-5, 5)),
    "on": ([5, -5, 1], (-5, 5)),
    "far above": ([3000, 400], (0, None)),
    "far below": ([-4000, 1], (None, 3)),
    "endless": ([30, -20], (-1e300, 1e300)),
    "wide": ([3e8, -2], (-1e9, 1e9)),
}
# These get twice the budget. Each starts over whenever an open range grows, and is slow to settle in the last one.
SLOW = {
    ("deap_ga", "endless"),  # Its mutation keeps one size, a share of the range.
    ("hho", "far below"),  # Its published moves scale all coordinates alike, here one of thousands and one of 1.
    ("pgpe", "far above"),  # Its top speed falls over the budget, so a late range is crossed slowly.
}


def bowl(centre, bounds):
    return FunctionProblem(
        lambda x: ((x - centre) ** 2).sum(axis=1),
        len(centre),
        bounds,
        vectorized=True,
        gradient=lambda x: 2 * (x - centre),
        residuals=lambda x: x - centre,
    )


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("algorithm", SEARCHES)
def test_every_search_finds_the_optimum(algorithm, case):
    if (algorithm, case) == ("rprop", "wide"):
        algorithm = "rprop(max_step=1e9)"  # Its published limit of 50 a step cannot cross this range.
    centre, bounds = CASES[case]
    near = 0.015 * np.abs(centre).max() * (5 if case == "wide" else 1)
    budget = 8_000 if (algorithm, case) in SLOW else 4_000
    assert minimize(bowl(centre, bounds), algorithm, budget=budget, seed=0, target=near**2).stopped == "target"


@pytest.mark.parametrize("algorithm", ["pso", "gcpso", "deap_pso", "de"])
def test_a_population_does_not_stick_to_a_bound(algorithm):
    assert max(minimize(bowl([3] * 10, (-5, 5)), algorithm, budget=6_000, seed=seed).f for seed in range(4)) < 0.1


def test_a_flat_coordinate_on_an_open_side_causes_no_restarts():
    problem = FunctionProblem(lambda x: ((x[:, :3] - 0.5) ** 2).sum(axis=1), 6, (0, None), vectorized=True)
    assert max(minimize(problem, "de", budget=8_000, seed=seed).f for seed in range(4)) < 1e-20


def test_a_plateau_along_an_open_side_is_crossed():
    problem = FunctionProblem(lambda x: -min(x[0] // 500, 9), 1, (0, None))
    assert minimize(problem, "de", budget=6_000, seed=0, x0=[0.99]).f == -9


def test_random_search_follows_an_open_side():
    assert minimize(bowl([3000], (0, None)), "random", budget=3_000, seed=0).f < 30**2


@pytest.mark.parametrize("algorithm", ["abc", "pso", "deap_ga", "lbfgs", "memetic(de)"])
def test_a_run_whose_range_grows_resumes_exactly(algorithm, tmp_path):
    problem = bowl([3000, 400], (0, None))
    run = {"budget": 1_200, "seed": 0}
    minimize(problem, algorithm, **run, checkpoint=tmp_path / "run", callback=lambda seen: seen.evaluations > 290)
    resumed, unbroken = (
        minimize(problem, algorithm, **run, checkpoint=tmp_path / "run"),
        minimize(problem, algorithm, **run),
    )
    np.testing.assert_array_equal(resumed.population.x, unbroken.population.x)


def test_a_range_that_is_set_or_published_does_not_grow(make_data):
    assert minimize(bowl([3000], (0, None)), "abc(bound=5)", budget=2_000, seed=0).x[0] == 5
    network = metanet.NeuralNetProblem(make_data(), bounds=(0, None))
    assert minimize(network, "abc", budget=20_000, seed=0).x.max() == 2


@given(st.floats(-200, 200), st.integers(-9, 9), st.sampled_from([1, 7, np.inf]))
def test_mirroring_equals_bouncing_off_the_walls(start, low, width):
    expected, x = start, np.array([[start]])
    while not low <= expected <= low + width:
        expected = 2 * (low if expected < low else low + width) - expected
    moved = metanet.Tracker(FunctionProblem(sum, 1, (low, low + width)), "test").mirror(x)
    assert x.item() == pytest.approx(expected, abs=1e-9)
    assert (moved is None) == (low <= start <= low + width)


def test_halfway_moves_only_what_left():
    x = np.array([[9.0, -7.0, 4.0]])
    metanet.Tracker(FunctionProblem(sum, 3, (-5, 5)), "test").halfway(x, np.ones((1, 3)))
    assert x.tolist() == [[3, -2, 4]]
