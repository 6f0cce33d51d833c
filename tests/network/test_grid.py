import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import metanet
from metanet.core.evaluation.landing import settle


@given(level=st.integers(-4, 3), value=st.floats(-9, 9))
def test_a_move_always_lands_on_another_grid_point(level, value):
    landing = settle(level * 0.75, value, -3.0, 2.25, 0.75)
    assert landing in {0.75 * other for other in range(-4, 4) if other != level}
    if abs(value - level * 0.75) > 0.75 and -3 <= value <= 2.25:
        assert abs(landing - value) <= 0.375 + 1e-12


@pytest.mark.parametrize("algorithm", ["uabc", "pso"])
def test_the_search_scores_the_network_that_is_saved(make_data, reference, tmp_path, algorithm):
    scales = [np.linspace(0.3, 0.8, 6), 0.7]
    problem = metanet.NeuralNetProblem(make_data(), 6, activation="step", bits=3, scales=scales)
    result = metanet.minimize(problem, algorithm, budget=3000, seed=0)
    problem.model(result.x).save(tmp_path / "model")
    (network,) = metanet.load_model(tmp_path / "model").networks
    assert reference.loss(problem, network.weights) == pytest.approx(result.f, rel=1e-5)
    for layer, scale in zip(network.layers, scales, strict=True):
        levels = layer / np.reshape(scale, (-1, 1))
        np.testing.assert_allclose(levels, levels.round().clip(-4, 3), atol=1e-4)
