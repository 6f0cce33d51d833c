"""What a problem declares: the mistakes that are named, and what a result then says."""

import pickle
from collections import Counter

import numpy as np
import pytest

import metanet
from metanet import Choice, FunctionProblem, Integer, MetanetError, Real, Session, minimize


def never(*x, **settings):
    pytest.fail("An evaluation was spent.")


UNITS = {"units": Integer(1, 8)}
MISTAKES = {
    "low must be above 0": lambda: Real(0, 1, log=True),
    "low <= high": lambda: Integer(5, 1),
    "high must be a whole number": lambda: Integer(1, 2.5),
    "high must be a finite number": lambda: Real(0, np.inf),
    "list of at least one option": lambda: Choice("ab"),
    r"space\['a'\] must be metanet.Real": lambda: FunctionProblem(never, space={"a": (0, 1)}),
    "dim= cannot go with space=": lambda: FunctionProblem(never, 2, space=UNITS),
    r"calls function\(units=\)": lambda: FunctionProblem(lambda unit: 0, space=UNITS),
    r"calls constraints\(units=\)": lambda: FunctionProblem(never, space=UNITS, constraints=lambda x: 0),
    "as one list": lambda: Choice("a", "b"),
    "For steps": lambda: Integer(0, 100, 5),
    "x0 is a dict": lambda: minimize(FunctionProblem(never, space=UNITS), x0=[2]),
    "needs dim": lambda: FunctionProblem(never),
    "indices below 2": lambda: FunctionProblem(never, 2, integers=[2]),
    "For a mask": lambda: FunctionProblem(never, 3, integers=[1, 0, 1]),
    "no whole number from 0.2 to 0.8": lambda: FunctionProblem(never, 2, (0.2, 0.8), integers=[1]),
    "must be a function that returns numbers": lambda: FunctionProblem(never, 2, constraints={"type": "ineq"}),
    "one for each of 2 objectives": lambda: FunctionProblem(never, 2, objectives=2, maximize=[True]),
    "only one objective": lambda: FunctionProblem(never, 2, objectives=2, noisy=True),
    "residuals= cannot go with maximize=": lambda: FunctionProblem(never, 2, maximize=True, residuals=never),
    "units does not fit": lambda: minimize(FunctionProblem(never, space=UNITS), x0={"units": 9}),
    "x0 has a fraction": lambda: minimize(FunctionProblem(never, 1, integers=[0]), x0=[0.5]),
    "need one objective": lambda: minimize(FunctionProblem(never, 2, objectives=2), target=0),
}


@pytest.mark.parametrize("cause", MISTAKES)
def test_a_mistake_gets_its_cause_before_anything_is_spent(cause):
    with pytest.raises(MetanetError, match=cause):
        minimize(MISTAKES[cause](), "de")


@pytest.mark.parametrize(
    ("cause", "constraints", "vectorized"),
    [
        ("not True or False", lambda x: [x[0] < 1], False),
        ("constraints must return real numbers", lambda x: None, False),
        ("a row for each point", lambda x: [x[:, 0], x[:, 1]], True),
    ],
)
def test_a_mistake_in_the_constraints_gets_its_cause_after_one_call(cause, constraints, vectorized):
    calls = []
    problem = FunctionProblem(
        lambda x: calls.append(x) or x.sum(axis=-1), 2, constraints=constraints, vectorized=vectorized
    )
    with pytest.raises(MetanetError, match=cause):
        minimize(problem, "de")
    assert len(calls) == 1


def test_draws_are_uniform_over_choices_and_on_a_log_scale():
    seen = []

    def log(kind, rate):
        seen.extend(zip(kind, np.floor(np.log10(rate)), strict=True))
        return rate

    space = {"kind": Choice([(1, 2), (3,), None]), "rate": Real(1e-3, 1, log=True)}
    minimize(FunctionProblem(log, space=space, vectorized=True), "random", budget=4_500, seed=0)
    assert list(Counter(seen).values()) == pytest.approx([500] * 9, abs=75)


def test_a_space_starts_from_settings():
    space = {"rate": Real(1e-4, 1, log=True), "kind": Choice(["a", "b"])}
    result = minimize(FunctionProblem(lambda **_: 0, space=space), "de", budget=1, x0={"kind": "b", "rate": 0.01})
    assert result.settings == {"rate": 0.01, "kind": "b"}


def test_without_a_feasible_point_the_result_says_so():
    problem = FunctionProblem(lambda x: x[0], 2, (0, 1), constraints=[lambda x: 2 - x[0], lambda x: x[1] - 2])
    with pytest.warns(UserWarning, match="No feasible point was found in 900 evaluations"):
        result = minimize(problem, "de", budget=900, seed=0, target=5)
    assert not result.feasible and result.violation == 2 - result.f == pytest.approx(1, abs=0.01)
    assert result.history.best.isna().all()


def test_a_function_may_be_undefined_outside_its_constraints():
    def limits(x):
        return abs(x - 3) - 0.2

    problem = FunctionProblem(lambda x: x.sum() if limits(x).max() <= 0 else np.nan, 4, (-5, 5), constraints=limits)
    assert minimize(problem, "de", budget=4_000, seed=0).f == pytest.approx(11.2, abs=0.05)


def test_a_subclass_declares_by_attributes_and_methods():
    class Reward(metanet.Problem):
        maximize = noisy = True

        def evaluate(self, candidates, key):
            return candidates.sum(axis=1) + np.random.default_rng(key).normal()

        def constraints(self, candidates):
            return candidates - [2, 3]

        def validate(self, points):
            return points.sum(axis=1), points.sum(axis=1)

    result = minimize(Reward(2, (0, 9), integers=[0, 1]), "de", budget=1_000, seed=0)
    assert list(result.chosen) == list(result.x) == [2, 3] and result.validation == 5


@pytest.mark.parametrize(
    "change", [{"maximize": True}, {"integers": [0]}, {"constraints": lambda x: x[0] + 0.5}, {"constraints": None}]
)
def test_a_checkpoint_of_another_kind_or_other_constraints_is_refused(change, tmp_path):
    def run(**options):
        problem = FunctionProblem(lambda x: x @ x, 2, (-1, 1), **{"constraints": lambda x: x[0]} | options)
        minimize(problem, "de", budget=200, seed=0, checkpoint=tmp_path / "run")

    run()
    with pytest.raises(MetanetError, match="another problem"):
        run(**change)


@pytest.mark.parametrize("options", [{"maximize": True}, {"noisy": True}, {"objectives": 2}])
@pytest.mark.parametrize("told", [False, True])
def test_a_session_makes_the_search_that_minimize_would(options, told):
    def f(units, rate):
        return (units * rate, 1 / rate)[: options.get("objectives", 1)]

    def g(units, rate):
        return units + rate - 5

    options = options | {"space": UNITS | {"rate": Real(0.1, 1)}}
    session = Session(constraints=told or g, budget=300, seed=0, **options)
    for batch in session:
        session.tell([f(**each) for each in batch], [g(**each) for each in batch] if told else None)
    ours, theirs = session.result, minimize(FunctionProblem(f, constraints=g, **options), budget=300, seed=0)
    assert ours.settings == theirs.settings and np.array_equal(ours.f, theirs.f)
    assert not told or pickle.loads(pickle.dumps(ours)).settings == ours.settings
