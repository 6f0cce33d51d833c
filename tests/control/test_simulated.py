import numpy as np
import pytest

from metanet import MetanetError, SimulatedProblem, load_model, minimize

INPUTS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])


def xor_score(network):
    return -np.sum((network(INPUTS)[:, 0] - [0, 1, 1, 0]) ** 2)


def test_the_simulator_gets_the_network_that_the_weights_stand_for():
    weights = np.array([0.5, -1.0, 0.2, 2.0, 0.3])
    expected = 2.0 * np.tanh(0.5 * 3 - 1.0 * 4 + 0.2) + 0.3
    for maximize in (True, False):
        problem = SimulatedProblem((2, 1, 1), lambda network: network([3, 4]), maximize=maximize)
        assert problem.evaluate(weights) == pytest.approx([expected])


def test_it_learns_xor():
    result = minimize(SimulatedProblem((2, 3, 1), xor_score), "cma_es", budget=1500, seed=0)
    assert result.model(INPUTS)[:, 0] == pytest.approx([0, 1, 1, 0], abs=0.1)


def test_validation_chooses_the_model():
    problem = SimulatedProblem((1, 1), lambda net: net([0]), validate=lambda net: -abs(net([0]) - 0.5))
    result = minimize(problem, "de", budget=500, seed=0)
    assert result.f > 1
    assert result.model([0]) == pytest.approx([0.5], abs=0.2)


def test_a_checkpoint_is_not_taken_for_another_shape_of_the_same_size(tmp_path):
    minimize(SimulatedProblem((2, 3, 1), xor_score), "random", budget=50, seed=0, checkpoint=tmp_path / "run")
    with pytest.raises(MetanetError, match="another problem"):
        minimize(SimulatedProblem((2, 3, 1), xor_score, activation="relu"), "random", checkpoint=tmp_path / "run")


def test_mistakes_are_named():
    with pytest.raises(MetanetError, match="simulator must return real numbers, but returned None"):
        minimize(SimulatedProblem((2, 1), lambda network: None), "random")
    with pytest.raises(MetanetError, match="must be functions"):
        SimulatedProblem((2, 1), "CartPole-v1")
    with pytest.raises(MetanetError, match="sizes must list"):
        SimulatedProblem(4, xor_score)


def test_its_network_is_saved_and_opened(tmp_path):
    model = minimize(SimulatedProblem((2, 3, 1), xor_score, activation="relu", output="sigmoid"), "de", budget=50).model
    model.save(tmp_path / "xor")
    np.testing.assert_array_equal(load_model(tmp_path / "xor")(INPUTS), model(INPUTS))
