import numpy as np
import pytest
from click.testing import CliRunner

from metanet import Architecture, Policy
from metanet.cli import main
from metanet.control.interface import Interface

RANGES = Interface(3, low=(-2.0, 0.0), high=(2.0, 10.0), shape=(2,))
CASES = {
    "ranges": (RANGES, (3, 5, 2), "m_act(row, out)"),
    "recurrent": (RANGES, (8, 5, 4, 2), "static float memory[M_MEMORY]; m_act(row, memory, out)"),
    "choices": (Interface(3, choices=4, first_choice=-1), (3, 4), "out[0] = m_act(row)"),
    "states": (Interface(6, first_state=-2, choices=3), (6, 5, 3), "out[0] = m_act((int32_t)row[0])"),
    "plain": (None, (3, 5, 2), "m_act(row, out)"),
}


@pytest.mark.parametrize("case", CASES)
def test_a_saved_controller_acts_the_same_in_c(tools, tmp_path, case):
    (interface, sizes, call), rng = CASES[case], np.random.default_rng(0)
    shape = Architecture(sizes, "tanh")
    policy = Policy(shape, rng.normal(0, 0.7, shape.dim) * (0.2 + shape.connections), interface)
    policy.save(tmp_path / "policy")
    assert CliRunner().invoke(main, ["export", str(tmp_path / "policy"), "-o", str(tmp_path / "m.c")]).exit_code == 0
    rows = (rng.integers(-2, 4, (30, 1)) if case == "states" else rng.normal(size=(30, 3))).astype(np.float32)
    expected = np.reshape([policy(row) for row in rows], (30, -1))
    assert len(np.unique(expected)) > 1
    outputs = "float32", expected.shape[1]
    np.testing.assert_allclose(tools.on_host(tmp_path, call, rows, *outputs), expected, atol=5e-5)
    np.testing.assert_allclose(tools.on_avr(tmp_path, call, rows, *outputs)[0], expected, atol=5e-5)
