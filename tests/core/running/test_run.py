import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import metanet
from metanet import FunctionProblem, MetanetError, minimize


class Counted:
    def __init__(self, function=lambda x: float(((x - 0.3) ** 2).sum())):
        self.function, self.points, self.values = function, [], []

    def __call__(self, x):
        value = self.function(x)
        self.points.append(x.copy())
        self.values.append(value)
        return value


@pytest.mark.parametrize(
    ("rules", "reason"),
    [
        ({"budget": 333, "seconds": 100, "target": -1, "patience": 10**6}, "budget"),
        ({"budget": 10**9, "seconds": 0.05, "target": -1, "patience": 10**8}, "seconds"),
        ({"budget": 10**9, "seconds": 100, "target": 1e-3, "patience": 10**6}, "target"),
        ({"budget": 10**9, "seconds": 100, "target": -1, "patience": 200}, "patience"),
        ({"budget": 10**9, "callback": lambda progress: progress.evaluations > 100}, "callback"),
    ],
)
def test_each_stop_rule_works_beside_the_others(rules, reason):
    function = Counted()
    result = minimize(FunctionProblem(function, 3), "abc", seed=0, **rules)
    assert (result.stopped, result.evaluations, result.f) == (reason, len(function.values), min(function.values))
    if reason == "target":
        assert result.evaluations - np.argmax(np.array(function.values) <= 1e-3) <= 20 + result.evaluations // 32
    if reason == "patience":
        assert 200 <= result.evaluations - 1 - np.argmin(function.values) <= 230 + result.evaluations // 32


def test_the_history_is_the_running_minimum():
    function = Counted()
    history = minimize(FunctionProblem(function, 3), "pso", budget=1e3, seed=0).history
    np.testing.assert_array_equal(history.best, np.minimum.accumulate(function.values)[history.evaluations - 1])
    assert history.evaluations.iloc[-1] == 1000


@pytest.mark.parametrize(
    ("algorithm", "options", "low", "high"),
    [
        ("abc", {}, -2, 2),
        ("uabc", {}, -0.03, 0.03),
        ("pso", {}, -1, 1),
        ("uabc", {"init_range": (3, 4)}, 3, 4),
        ("uabc", {"bounds": (-50, 50)}, -50, 50),
        ("uabc(init_range=5)", {"init_range": (3, 4), "bounds": (-1, 50)}, -1, 5),
        ("pso", {"bounds": (7, np.inf)}, 7, 9),
    ],
)
def test_the_start_range_is_the_algorithms_then_the_problems_then_the_default(algorithm, options, low, high):
    function = Counted()
    minimize(FunctionProblem(function, 50, **options), algorithm, budget=15, seed=0)
    assert (np.min(function.points), np.max(function.points)) == pytest.approx((low, high), abs=0.02 * (high - low))


@pytest.mark.parametrize("bounds", [[(0, 1), (5, 6)], ([0, 5], [1, 6]), (np.array([0, 5]), np.array([1, 6]))])
def test_bounds_in_two_dimensions_can_be_pairs_or_sides(bounds):
    np.testing.assert_array_equal(FunctionProblem(sum, 2, bounds).bounds, [[0, 5], [1, 6]])


@pytest.mark.parametrize("bounds", [((-5, -5), (5, 5)), [[-5, 5], [-5, 5]], np.array([[-5, 5], [-5, 5]])])
def test_in_two_dimensions_the_only_sensible_reading_is_taken(bounds):
    np.testing.assert_array_equal(FunctionProblem(sum, 2, bounds).bounds, [[-5, -5], [5, 5]])


def test_none_leaves_a_bound_open():
    np.testing.assert_array_equal(FunctionProblem(sum, 1, (0, None)).bounds, [[0], [np.inf]])


def test_a_loss_that_keeps_failing_does_not_hide_the_result(make_data):
    function = Counted(lambda x: 1 / max(0, 200 - len(function.values)))
    problem = metanet.NeuralNetProblem(make_data(), loss=lambda y, outputs: function(outputs))
    with pytest.raises(ZeroDivisionError) as caught:
        minimize(problem, "pso", budget=1000, seed=0)
    assert caught.value.result.f == 1 / 200


def test_a_chain_that_runs_out_of_time_says_which_stages_never_ran():
    with pytest.warns(UserWarning, match="before de"):
        minimize("sphere", "chain(pso, de)", seconds=1e-6)


def test_an_error_in_mid_batch_keeps_the_values_before_it():
    function = Counted(lambda x: -1 / (7 - len(function.values)))
    with pytest.raises(ZeroDivisionError) as caught:
        minimize(FunctionProblem(function, 2), "pso", budget=100, seed=0)
    assert (caught.value.result.f, caught.value.result.evaluations, caught.value.result.stopped) == (-1, 7, "error")


@pytest.mark.skipif(os.name != "posix", reason="sends itself a signal")
def test_ctrl_c_saves_a_checkpoint_that_resumes_exactly(tmp_path):
    def press(progress):
        if progress.evaluations > 500:
            signal.raise_signal(signal.SIGINT)

    run = {"problem": "rastrigin", "algorithm": "pso", "budget": 2000, "seed": 0}
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt) as caught:
            minimize(**run, checkpoint=tmp_path / "run", callback=press)
    finally:
        signal.signal(signal.SIGINT, previous)
    seen = []
    assert minimize(**run, checkpoint=tmp_path / "run", callback=seen.append).f == minimize(**run).f
    assert 500 < caught.value.result.evaluations < seen[0].evaluations


def test_a_slow_function_does_not_overrun_the_time_limit_by_a_batch():
    result = minimize(FunctionProblem(lambda x: time.sleep(0.02) or 0.0, 2), "de(size=500)", seconds=0.1)
    assert result.evaluations <= 6


def test_an_executor_gives_the_same_result():
    problem = FunctionProblem(Counted().function, 4)
    with ThreadPoolExecutor(3) as executor:
        assert (
            minimize(problem, "de", budget=333, seed=0, executor=executor).f
            == minimize(problem, "de", budget=333, seed=0).f
        )


def test_a_dask_executor_gives_the_same_result():
    distributed = pytest.importorskip("distributed")
    with distributed.Client(
        processes=False, n_workers=1, protocol="tcp://", host="127.0.0.1", dashboard_address=None
    ) as client:
        result = minimize("sphere", "pso", budget=50, seed=0, executor=client.get_executor())
    assert result.f == minimize("sphere", "pso", budget=50, seed=0).f


def test_a_function_that_changes_its_argument_cannot_harm_the_search():
    def clobber(x):
        value = float((x**2).sum())
        x[:] = 99
        return value

    result = minimize(FunctionProblem(clobber, 3), "pso", budget=200, seed=0)
    assert result.f == (result.x**2).sum()


def test_the_curves_are_drawn(make_data, tmp_path):
    result = minimize(metanet.NeuralNetProblem(make_data()), "pso", budget=2000, seed=0)
    training, validation = result.plot(tmp_path / "curves.png").axes
    np.testing.assert_array_equal(training.lines[0].get_ydata(), result.history.best)
    np.testing.assert_array_equal(validation.lines[0].get_ydata(), result.history.validation)
    assert (tmp_path / "curves.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: minimize(sum, "abc"), "needs a Problem"),
        (lambda: minimize("sphere", "auto"), "recipe"),
        (lambda: minimize("sphere", "abc", budget=0), "nearest valid value is 1"),
        (lambda: minimize("sphere", "abc", budget=1.5), "budget must be a whole number"),
        (lambda: minimize("sphere", "abc", seconds=float("nan")), "seconds must be a finite"),
        (lambda: minimize("sphere", "abc", x0=[1, 2]), r"x0 must have the shape \(n, 10\)"),
        (lambda: minimize("sphere", "abc", x0=[9] * 10), "outside"),
        (lambda: minimize("sphere", "pso(particles=1000000000000)"), "would need .* GB"),
        (lambda: minimize(FunctionProblem(lambda x: None, 2), "abc"), "must return real numbers"),
        (lambda: minimize(FunctionProblem(lambda x: x, 2), "abc"), "must return 1 number"),
        (lambda: FunctionProblem(sum, 2, [[-5, 5], [0, 10]]), "ambiguous"),
        (lambda: FunctionProblem(sum, 2, (0, 1), init_range=(3, 4)), "outside the bounds"),
        (lambda: FunctionProblem(sum, 3, (1, -1)), "low <= high"),
        (lambda: FunctionProblem(sum, 3, ([0, 0], [1, 1])), "3 numbers"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(MetanetError, match=message):
        call()
