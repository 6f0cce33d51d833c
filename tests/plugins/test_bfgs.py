import numpy as np
import pytest
from scipy import optimize

from metanet import FunctionProblem, MetanetError, minimize
from metanet_bfgs.kernels import update_inverse
from metanet_bfgs.line import Line


def test_the_update_is_scipys():
    rng, oracle, inverse = np.random.default_rng(0), optimize.BFGS(init_scale=1.0), np.eye(4)
    oracle.initialize(4, "inv_hess")
    for s in rng.normal(size=(6, 4)):
        y = s * [1, 2, 5, 9]
        oracle.update(s, y)
        update_inverse(inverse, s, y)
        assert inverse == pytest.approx(oracle.get_matrix())
        assert inverse @ y == pytest.approx(s)


def test_a_first_step_by_hand(started):
    search, seen = started("bfgs", lambda x: float(x @ (x * [1, 2, 3])))
    search.advance(5)
    start, *nudged, trial = seen
    assert np.array(nudged) - start == pytest.approx(1e-8 * np.eye(3), abs=1e-15)
    gradient = 2 * start * [1, 2, 3]
    assert trial == pytest.approx(start - 0.2 * gradient / abs(gradient).max())


@pytest.mark.parametrize("first", [0.01, 1, 2.5, 100])
def test_the_line_search_finds_the_bottom_of_a_parabola(first):
    line = Line(4.0, -4.0, first)
    while line.learn((line.length - 2) ** 2):
        pass
    assert min(value for _, value in line.tried) < 0.04
    assert len(line.tried) <= 6


def test_it_keeps_up_with_scipy_on_rosenbrock():
    start = np.linspace(-2, 1.5, 8)
    theirs = optimize.minimize(optimize.rosen, start, method="BFGS")
    ours = minimize(FunctionProblem(optimize.rosen, 8), "bfgs", x0=start, budget=2 * theirs.nfev, seed=0)
    assert ours.f <= theirs.fun + 1e-10


@pytest.mark.parametrize(
    ("function", "bounds", "lowest"),
    [
        (lambda x: np.sum((x - [2, -2, 0.5]) ** 2) + x[0] * x[2], (-1, 1), 2.25),
        (lambda x: np.sum((x.astype(np.float32) - 0.3) ** 2) + np.float32(1), (-5, 5), 1),
        (lambda x: np.sum((x - 0.3) ** 2) if x[0] < 0.31 else np.nan, (-1, 1), 0),
        (lambda x: np.sum((x * 1e9 - 0.3) ** 2), (0, 1e-9), 0),
        (lambda x: np.sum((x - 1e6) ** 2), None, 0),
        (lambda x: np.sum((x - 0.5) ** 2), ([1, 0, 0], [1, 1, 1]), 0.25),
    ],
    ids=["on the bounds", "float32", "beside NaN", "tiny", "far", "fixed coordinate"],
)
def test_awkward_bowls(function, bounds, lowest):
    found = [minimize(FunctionProblem(function, 3, bounds), "bfgs", budget=300, seed=seed).f for seed in range(3)]
    assert found == pytest.approx([lowest] * 3, abs=1e-6)


def test_a_matrix_too_large_is_refused():
    with pytest.raises(MetanetError, match=r"would need .* GB"):
        minimize(FunctionProblem(sum, 200_000), "bfgs")
