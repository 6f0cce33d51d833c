from pathlib import Path

import numpy as np
import pytest

import metanet
from metanet import MetanetError, Policy
from metanet.control.interface import Interface
from metanet.control.policy import PolicyShape
from metanet.core.support.archive import load_archive, save_archive

RANGES = Interface(2, low=(0.0, -3.0), high=(1.0, 3.0), shape=(2,))
KINDS = [
    PolicyShape(RANGES, (), False),
    PolicyShape(RANGES, (4, 3), True),
    PolicyShape(Interface(2, choices=3, first_choice=-1), (5,), True),
    PolicyShape(Interface(4, first_state=1, choices=2), (3,), False),
]


def made(shape):
    weights = np.random.default_rng(0).normal(size=shape.architecture.dim)
    return Policy(shape.architecture, weights, shape.interface, {"reward": 1.5})


def observations(shape):
    rng = np.random.default_rng(1)
    return rng.normal(size=(20, 2)) if shape.interface.first_state is None else rng.integers(1, 5, 20)


def test_a_recurrent_step_worked_by_hand():
    shape = PolicyShape(Interface(1, low=(0.0,), high=(4.0,), shape=(1,)), (1,), True)
    policy = shape.policy([0.5, -1.0, 0.1, 2.0, 0.3], centre=np.array([10.0]), scale=np.array([2.0]))
    first = np.tanh(0.5 * 1 + 0.1)
    second = np.tanh(0.5 * -2 - first + 0.1)
    actions = [policy([12]), policy([6])]
    np.testing.assert_allclose(actions, 2 + 2 * np.tanh(2 * np.array([[first], [second]]) + 0.3), rtol=1e-6)
    policy.reset()
    assert policy([12]) == actions[0] and actions[0].dtype == np.float32


@pytest.mark.parametrize("shape", KINDS)
def test_a_saved_policy_acts_alike(shape, tmp_path):
    policy = made(shape)
    policy.save(tmp_path / "p")
    opened = metanet.load_model(tmp_path / "p")
    assert opened.report == policy.report
    np.testing.assert_array_equal(*([each(seen) for seen in observations(shape)] for each in (policy, opened)))


@pytest.mark.parametrize("shape", KINDS)
def test_onnx_acts_alike(shape, tmp_path):
    runtime = pytest.importorskip("onnxruntime")
    policy = made(shape)
    policy.export(tmp_path / "p.onnx")
    session, memory = runtime.InferenceSession(tmp_path / "p.onnx"), np.zeros((1, shape.memory_size))
    for seen in observations(shape):
        action, *rest = session.run(
            None, {"observation": np.array([seen])} | ({"memory": memory} if shape.memory_size else {})
        )
        memory = rest[0] if rest else memory
        np.testing.assert_allclose(action[0], policy(seen), atol=1e-6)


def test_a_policy_of_format_1_opens():
    policy = metanet.load_model(Path(__file__).parents[1] / "fixtures" / "policy_v1.safetensors")
    assert [policy(seen) for seen in observations(KINDS[2])[:8]] == [1, 1, 1, 1, 1, 1, 1, 1]


def test_the_fingerprint_is_the_one_in_saved_checkpoints_and_studies():
    """The values are those of version 0.2.0."""
    default = metanet.ControlProblem("pendulum")
    assert default.fingerprint() == "2b2b629f3196ead5efad087fcaa32afe29919e9a964fa10590977f687ab9741e"
    recurrent = metanet.ControlProblem("cartpole", hidden=(4, 1, 3), recurrent=True, compiled=False)
    assert recurrent.fingerprint() == "98faae585b8831524b1c564e32df8f6d5fb8c44c80d50f7eb8f402c8359357a8"


def test_a_file_whose_parts_do_not_fit_is_refused(tmp_path):
    made(KINDS[0]).save(tmp_path / "p")
    _, content, arrays = load_archive(tmp_path / "p", "policy", 1)
    content["interface"]["observations"] = 3
    save_archive(tmp_path / "p", "policy", 1, content, arrays)
    with pytest.raises(MetanetError, match=r"damaged.*does not fit"):
        metanet.load_model(tmp_path / "p")


def test_saving_spares_other_files(tmp_path):
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(MetanetError):
        made(KINDS[0]).save(tmp_path / "notes")
    assert (tmp_path / "notes").read_text() == "mine"


def test_a_wrong_observation_is_refused():
    with pytest.raises(MetanetError, match="2 numbers here; this one has 3"):
        made(KINDS[0])([1, 2, 3])
    with pytest.raises(MetanetError, match="from 1 to 4"):
        made(KINDS[3])(0)
