import moocore
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from metanet import Choice, FunctionProblem, Integer, MetanetError, Real, minimize
from metanet_nsga.breeding import mutation_step, spread_factor
from metanet_nsga.sorting import survivors


@given(st.integers(0, 999), st.integers(1, 5), st.sampled_from([7, 60, 600]))
def test_survivors_come_in_the_order_of_moocores_fronts(seed, objectives, count):
    rng = np.random.default_rng(seed)
    f = rng.permutation(np.unique(rng.integers(0, 12, (count, objectives)), axis=0)).astype(float)
    order = survivors(f, np.zeros(len(f)), len(f))
    ranks = moocore.pareto_rank(np.column_stack([f, f]))
    assert sorted(order) == list(range(len(f))) and (np.diff(ranks[order]) >= 0).all()


def test_crowding_and_violation_worked_by_hand():
    """The inner points have boxes of 0.2 + 0.5, 0.5 + 0.4 and 0.8 + 0.5. The last two dominate, but are infeasible."""
    f = np.array([[0, 10], [1, 6], [2, 5], [6, 2], [10, 0], [7, 7], [0, 0], [0, 0.0]])
    violation = np.array([0, 0, 0, 0, 0, 0, 2, 1.0])
    assert list(survivors(f, violation, 8)) == [0, 4, 3, 2, 1, 5, 7, 6]
    assert list(survivors(f, violation, 3)) == [0, 4, 3]


def test_the_operators_worked_by_hand():
    assert [spread_factor(u, 1) for u in (0.125, 0.5, 0.875)] == pytest.approx([0.5, 1, 2])
    assert [mutation_step(u, 1) for u in (0.125, 0.5, 0.875)] == pytest.approx([-0.5, 0, 0.5])


def test_it_is_the_default_and_finds_zdt1s_front():
    def zdt1(x):
        g = 1 + 9 * x[:, 1:].mean(axis=1)
        return np.column_stack([x[:, 0], g - np.sqrt(x[:, 0] * g)])

    result = minimize(FunctionProblem(zdt1, 30, (0, 1), objectives=2, vectorized=True), budget=20_000, seed=0)
    first = np.linspace(0, 1, 100)
    assert result.algorithm == "nsga2" and np.array_equal(zdt1(result.front.x), result.front.f)
    assert moocore.igd(result.front.f, ref=np.column_stack([first, 1 - np.sqrt(first)])) < 0.004
    assert result.front.hypervolume([1, 1]) == pytest.approx(2 / 3, abs=0.01)
    assert result.f == pytest.approx([0.35, 0.41], abs=0.03) and np.array_equal(zdt1(result.x[None])[0], result.f)


def test_every_kind_of_variable_under_constraints(tmp_path):
    def worth_and_price(count, grade, waste):
        return count * {"poor": 1, "good": 3, "fair": 2}[grade], count + waste

    space = {"count": Integer(1, 9), "grade": Choice(["poor", "good", "fair"]), "waste": Real(1e-3, 10, log=True)}
    options = {"objectives": 2, "maximize": [True, False], "constraints": lambda count, **_: count - 4}
    result = minimize(FunctionProblem(worth_and_price, space=space, **options), budget=3_000, seed=0)
    assert result.front.f == pytest.approx(np.array([[12, 4], [9, 3], [6, 2], [3, 1]]), abs=0.01)
    assert [(each["count"], each["grade"]) for each in result.front.settings] == [(n, "good") for n in (4, 3, 2, 1)]
    assert len(result.plot(tmp_path / "front.png").axes[0].collections[0].get_offsets()) == 4


def test_a_large_front_is_thinned_and_keeps_its_ends():
    seen = []
    problem = FunctionProblem(lambda x: seen.append(x[0]) or (x[0], -x[0]), 1, (0, 1), objectives=2)
    f = minimize(problem, budget=18_000, seed=0).front.f[:, 0]
    assert 1_000 < len(f) <= 2_000 and (f[0], f[-1]) == (min(seen), max(seen)) and np.diff(f).max() < 0.005


def test_without_a_feasible_point_the_front_is_empty():
    problem = FunctionProblem(lambda x: x, 2, (0, 1), objectives=2, constraints=lambda x: 2 - x[0])
    with pytest.warns(UserWarning, match="No feasible point"):
        result = minimize(problem, budget=1_000, seed=0)
    assert result.front.f.shape == (0, 2) and result.violation == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("algorithm", ["de", "abc", "chain(nsga2, pso)"])
def test_a_search_for_one_objective_refuses_before_spending(algorithm):
    with pytest.raises(MetanetError, match="searches for one objective, and this problem has 2"):
        minimize(FunctionProblem(pytest.fail, 2, objectives=2), algorithm)


def test_it_follows_a_front_that_lies_far_off_without_bounds():
    problem = FunctionProblem(lambda x: (x - [100, 200]) ** 2, 1, objectives=2, vectorized=True)
    assert minimize(problem, budget=5_000, seed=0).front.x[[0, -1], 0] == pytest.approx([100, 200], abs=0.5)
