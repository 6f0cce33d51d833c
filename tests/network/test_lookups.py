import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import metanet
from metanet.network.kernels.lanes import WIDE_REGISTERS


def categorical(rows, seed=0, **network):
    """One-hot, 0/1, ±1 and constant columns, among some that cannot be looked up."""
    rng = np.random.default_rng(seed)
    nearly = np.where(np.arange(rows) == rows - 1, 0.5, rng.random(rows) < 0.5)
    one_hot = [np.eye(levels)[rng.integers(levels, size=rows)] for levels in (3, 7, 40)]
    bits, signs = rng.random((rows, 11)) < 0.5, rng.choice([-1, 1], (rows, 6))
    x = np.column_stack([*one_hot, rng.normal(size=rows), bits, nearly, np.ones(rows), signs])
    y = np.arange(rows) * 3 // rows
    data = metanet.Dataset.from_arrays(x, y, task="classification", validation=(x, y))
    return metanet.NeuralNetProblem(data, **network)


@given(rows=st.integers(3, 900), hidden=st.lists(st.integers(1, 14), max_size=2), count=st.integers(1, 70))
def test_looked_up_values_agree_with_float64_and_ignore_their_batch(reference, rows, hidden, count):
    problem = categorical(rows, seed=rows, hidden=hidden)
    points = np.random.default_rng(rows).normal(size=(count, problem.dim))
    values = problem.evaluate(points)
    assert values[-1] == problem.evaluate(points[-1])[0] == pytest.approx(reference.loss(problem, points[-1]), rel=1e-5)
    cutoff = np.median(values)
    np.testing.assert_array_equal(problem.evaluate(points, cutoff), np.where(values > cutoff, np.inf, values))


@pytest.mark.skipif(not WIDE_REGISTERS, reason="needs AVX-512")
@pytest.mark.parametrize(("network", "looks_up"), [({}, True), ({"bits": 3}, False), ({"hidden": 1100}, False)])
def test_groups_are_made_off_a_grid_where_their_shares_fit_the_cache(network, looks_up):
    assert (categorical(800, **network)._training._lookups.share_bytes > 0) == looks_up


@pytest.mark.parametrize("rows", [800, 16_000])
def test_threads_change_no_looked_up_value(rows):
    problem = categorical(rows, loss="error")
    one, two = (metanet.minimize(problem, "de", budget=200, seed=0, threads=threads) for threads in (1, 2))
    np.testing.assert_array_equal(one.population.f, two.population.f)
