import pickle
import sys

import numpy as np
import pytest

import metanet
from metanet import MetanetError


@pytest.mark.parametrize("function", [1, 7, 24])
def test_a_function_is_iohs_less_its_optimum_also_after_pickling(function):
    oracle = pytest.importorskip("ioh").get_problem(function, instance=3, dimension=5)
    problem = pickle.loads(pickle.dumps(metanet.get_problem(f"bbob({function}, dim=5, instance=3)")))
    points = np.random.default_rng(0).uniform(-5, 5, (4, 5))
    assert problem.evaluate(points) == pytest.approx([oracle(x) - oracle.optimum.y for x in points])
    assert problem.evaluate(oracle.optimum.x) == pytest.approx([0], abs=1e-9)


@pytest.mark.parametrize("setting", ["function=25", "dim=1", "instance=0", "function=1.5"])
def test_a_bad_setting_is_named(setting):
    with pytest.raises(MetanetError, match=setting.partition("=")[0]):
        metanet.get_problem(f"bbob({setting})")


def test_without_ioh_it_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "ioh", None)
    with pytest.raises(MetanetError, match=r"metanet-opt\[bbob\]"):
        metanet.get_problem("bbob")
