import numpy as np
import pytest

from metanet import FunctionProblem, minimize
from metanet_axes import tables


def test_brents_step_is_the_bottom_of_the_lowest_parabola():
    places, heights = np.array([0.0, 1, 2, 3, 4, 6]), np.array([1.0, 0, 1, 9, 0.5, 2])
    bottom = np.roots(np.polyder(np.polyfit(places[3:], heights[3:], 2)))[0]
    assert tables.lowest_parabola(places, heights, 0.0, 0.0) == pytest.approx(bottom)
    assert np.isnan(tables.lowest_parabola(places, heights, 0.0, 5.0))


def test_step_splits_the_gap_of_least_difficulty():
    # (√left + √right) / width: (2 + 0) / 1, (0 + 1) / 0.25 and (1 + 3) / 4.
    places, heights = np.array([0.0, 1, 1.25, 5.25]), np.array([4.0, 0, 1, 9])
    assert tables.easiest_gap(places, heights, 0.0, 0.0) == 2
    assert tables.easiest_gap(places[:3], heights[:3], 0.0, 0.0) == 0


def test_a_table_holds_the_heights_along_its_coordinate(started):
    def term(x):
        return x**2 + np.sin(9 * x)

    search, _ = started("brent_step", lambda x: float(term(x).sum()))
    search.advance(61)
    for (places, heights), here in zip(search.tables[:, :, :21], search.x[0], strict=True):
        assert (np.diff(places) >= 0).all()
        assert heights == pytest.approx(term(places) - term(here), abs=1e-12)


def test_it_solves_rastrigin_in_a_hundred_moves_a_coordinate():
    assert minimize("rastrigin(dim=20)", "brent_step", budget=2000, seed=0).f < 1e-8


@pytest.mark.parametrize(("centre", "bounds"), [(4.999, (-5, 5)), (3, (0, 1e9)), (-1e6, None)])
def test_it_finds_a_minimum_wherever_it_lies(centre, bounds):
    problem = FunctionProblem(lambda x: ((x - centre) ** 2).sum(), 3, bounds)
    assert minimize(problem, "brent_step", budget=600, seed=0).f < 1e-8
