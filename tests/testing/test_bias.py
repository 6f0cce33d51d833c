import numpy as np
import pytest

import metanet
from metanet.testing.bias import centre_bias, describe


class TriesOnePoint(metanet.AskTell):
    def ask(self):
        return np.full((500, self.problem.dim), 0.001)

    def tell(self, x, f):
        pass


class Fails(TriesOnePoint):
    def ask(self):
        raise RuntimeError("No points today.")


def test_the_figure_is_the_ratio_of_errors():
    # Each coordinate is 0.001 from the centred minimum, and 1 ± 0.001 from the moved one.
    assert centre_bias(TriesOnePoint) == pytest.approx(1e6, rel=2e-3)
    assert "favours the centre" in describe(TriesOnePoint)


@pytest.mark.parametrize("name", ["pso", "de", "random", "lbfgs"])
def test_algorithms_without_a_bias_are_not_accused(name):
    assert 0.2 < centre_bias(name) < 5


def test_a_failing_algorithm_has_no_figure():
    assert describe(Fails) == "Centre bias: not measured. RuntimeError: No points today."
