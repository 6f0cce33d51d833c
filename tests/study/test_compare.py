import threading
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import metanet

QUICK = {"runs": 3, "budget": 60, "jobs": 1}


def results(study):
    return study.runs.drop(columns="seconds")


@dataclass
class Flaky(metanet.AskTell):
    def ask(self):
        if self.rng.random() < 0.5:
            raise RuntimeError("unlucky")
        return self.rng.random((100, self.problem.dim))

    def tell(self, x, f):
        self.keep_best(x, f)


def test_a_row_is_what_minimize_gives_for_its_seed_on_its_split():
    study = metanet.compare("iris", ["uabc", "gcpso"], runs=2, budget=500, seed=3, hidden=4, jobs=1)
    assert len(study.runs) == 4 and set(study.runs.weights) == {35}
    for run in study.runs.itertuples():
        data = metanet.load_dataset("iris").resample(run.split)
        result = metanet.minimize(metanet.NeuralNetProblem(data, 4), run.algorithm, budget=500, seed=run.seed)
        wrong = result.model.networks[0](data.test.x).argmax(axis=1) != data.test.y
        assert (run.evaluations, run.train_loss) == (500, result.f)
        assert run.test_error == pytest.approx(100 * wrong.mean())
        assert study.curves("iris")[run.algorithm][run.run][-1, 2] == result.f


def test_more_algorithms_problems_and_runs_change_no_other_result():
    few = results(metanet.compare("sphere", "abc", **QUICK))
    many = results(metanet.compare(["ackley", "sphere"], ["de", metanet.get("abc")], **QUICK | {"runs": 4}))
    same = many.query("dataset == 'sphere' and algorithm == 'abc' and run < 3").reset_index(drop=True)
    pd.testing.assert_frame_equal(few, same)
    assert many.seed.is_unique
    assert not set(few.seed) & set(metanet.compare("sphere", "abc", seed=1, **QUICK).runs.seed)


def test_the_defaults_give_every_algorithm_one_budget():
    study = metanet.compare("sphere(dim=12)", runs=1, jobs=1)
    assert list(study.runs.algorithm) == ["uabc", "gcpso", "cuckoo", "de", "lbfgs"]
    assert set(study.runs.evaluations) == {12_000}
    assert "lbfgs" not in metanet.compare(metanet.FunctionProblem(sum, 2, (0, 1)), **QUICK).algorithms


def test_a_time_limit_alone_ends_the_runs():
    study = metanet.compare("sphere", "de", runs=2, seconds=0.02, jobs=1)
    assert (study.runs.seconds >= 0.02).all() and "0.02 s a run" in str(study)


def test_auto_is_what_train_gives():
    study = metanet.compare("iris", ["auto", "uabc"], runs=1, budget=3000, jobs=1)
    run = study.runs.iloc[0]
    report = metanet.train(metanet.load_dataset("iris"), budget=3000, seed=int(run.seed)).report
    assert (run.test_error, run.train_loss) == (report["test"]["error_pct"], report["train"]["loss"])
    assert np.isnan(run.validation_error)


def test_files_frames_and_named_sets_mix(tmp_path):
    x = np.random.default_rng(0).random((60, 2))
    frame = pd.DataFrame({"price": 1000 * x.sum(axis=1), "a": x[:, 0], "b": x[:, 1]})
    frame.to_csv(tmp_path / "homes.csv", index=False)
    study = metanet.compare([tmp_path / "homes.csv", frame, "iris", "sphere"], "lbfgs", target="price", **QUICK)
    assert study.datasets == ["homes.csv", "table", "iris", "sphere"]
    assert list(study.summary.measure) == ["test_error"] * 3 + ["train_loss"]
    assert "test RMSE" in study.verdict and 1 < study.summary["mean"][0] < 300


def test_the_verdict_names_a_clear_winner_and_admits_too_few_runs():
    def verdict(runs):
        return metanet.compare("sphere", ["random", "lbfgs"], **QUICK | {"runs": runs}).verdict

    assert "lbfgs is significantly better than random" in verdict(4)
    assert "too few runs to tell: at least 4" in verdict(3)


def test_the_verdict_across_sets_needs_enough_of_them():
    def verdict(sets):
        return metanet.compare([f"sphere(dim={n + 2})" for n in range(sets)], ["random", "lbfgs"], **QUICK).verdict

    assert verdict(6).endswith("By Wilcoxon's test, lbfgs beats random.")
    assert "too few data sets" in verdict(5)


def test_a_control_is_tested_against_each_of_the_others_and_nothing_else_is():
    study = metanet.compare(["sphere", "ackley"], ["random", "de", "lbfgs"], control="de()", **QUICK | {"runs": 5})
    pairs = study.pairs[study.pairs.dataset == "sphere"]
    assert list(zip(pairs["first"], pairs.second, strict=True)) == [("de", "random"), ("de", "lbfgs")]
    assert pairs.p_holm.min() == pytest.approx(2 * 2 / 252) and list(study.ranking.pairs["first"]) == ["de", "de"]
    assert "de is significantly worse than lbfgs" in study.verdict and "Friedman's test" in study.verdict


def test_a_score_to_maximize_is_judged_on_validation_in_its_own_sign():
    def score(network):
        return 100 - float(np.sum((network.weights - 0.3) ** 2))

    problem = metanet.SimulatedProblem((1, 1), score, validate=lambda network: score(network) - 50, bounds=(-1, 1))
    study = metanet.compare({"game": problem}, ["random", "cma_es"], **QUICK | {"runs": 4, "budget": 300})
    assert study.measure("game") == "validation_error" and study.leaders("game") == ["cma_es"]
    assert study.runs.train_loss.between(99, 100).all() and study.runs.validation_error.between(49, 50).all()
    assert "cma_es has the highest mean validation score, 50.00" in study.verdict
    assert list(study.pairs.better) == ["cma_es"]


def test_a_sweep_is_titled_for_all_that_it_varies_and_recommends_one_setting():
    study = metanet.sweep("wine", "lbfgs", {"hidden": [1, 4], "activation": ["tanh", "relu"]}, **QUICK)
    assert study.report().title == "A sweep of hidden and activation on wine"
    assert study.recommended == study.runs.groupby("algorithm", sort=False).validation_error.mean().idxmin()
    assert f"Recommended: {study.recommended}," in study.verdict


def test_a_failed_run_is_recorded_and_the_rest_go_on():
    study = metanet.compare("sphere", [Flaky, "de"], **QUICK | {"runs": 12})
    assert len(study.runs) == 24 and 0 < len(study.failures) < 12
    assert set(study.failures.error) == {"RuntimeError: unlucky"}
    assert list(study.summary.runs) == [12 - len(study.failures), 12]


def test_a_problem_with_no_finite_value_fails_its_runs():
    study = metanet.compare(metanet.FunctionProblem(lambda x: np.inf, 2, (0, 1)), ["de", "abc"], **QUICK)
    assert len(study.failures) == 6 and "no run has succeeded" in str(study)


def test_ctrl_c_carries_the_finished_runs():
    calls = []

    def impatient(x):
        calls.append(x)
        if len(calls) > 130:
            raise KeyboardInterrupt
        return x.sum()

    with pytest.raises(KeyboardInterrupt) as stopped:
        metanet.compare(metanet.FunctionProblem(impatient, 2, (0, 1)), ["de", "abc"], **QUICK)
    assert list(stopped.value.result.runs.algorithm) == ["de", "abc"]


def test_no_run_sees_another_runs_state_or_a_second_blas_thread():
    class Drifting:
        calls = 0

        def __call__(self, x):
            self.calls += 1
            return self.calls + max(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")

    with threadpool_limits(2):
        before = threadpool_info()
        study = metanet.compare(metanet.FunctionProblem(Drifting(), 2, (0, 1)), "de", runs=2, budget=2, jobs=1)
        assert threadpool_info() == before
    assert list(study.runs.train_loss) == [2, 2]


def test_a_problem_that_cannot_be_pickled_runs_here_unless_jobs_were_asked_for():
    lock = threading.Lock()
    problem = metanet.FunctionProblem(lambda x: x.sum() + lock.locked(), 2, (0, 1))
    assert metanet.compare(problem, "de", runs=2, budget=5).runs.train_loss.notna().all()
    with pytest.raises(metanet.MetanetError, match="cannot be sent"):
        metanet.compare(problem, "de", runs=2, budget=5, jobs=2)


def test_a_sweep_sets_algorithm_and_network_alike():
    study = metanet.sweep("iris", "uabc", {"hidden": np.array([2, 5]), "colony": [4, 8]}, **QUICK)
    assert study.algorithms[-1] == "uabc [hidden=5, colony=8]"
    run = study.runs.iloc[-1]
    assert (run.series, run.value) == ("uabc [colony=8]", 5)
    problem = metanet.NeuralNetProblem(metanet.load_dataset("iris").resample(int(run.split)), 5)
    assert run.train_loss == metanet.minimize(problem, "uabc(colony=8)", budget=60, seed=int(run.seed)).f


def test_test_rows_do_not_steer_a_sweep():
    data = metanet.load_dataset("wine")
    spoiled = replace(data, test=replace(data.test, y=(data.test.y + 1) % 3))
    same = {"algorithms": ["lbfgs", "auto"], "vary": {"hidden": [1, 4]}, "resample": False, **QUICK}
    first, second = (metanet.sweep(each, **same) for each in (data, spoiled))
    assert len(first.summary) == 4 and first.recommended == second.recommended
    pd.testing.assert_frame_equal(first.summary, second.summary)
    assert (first.runs.test_error != second.runs.test_error).any()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"data": []}, "at least one data set"),
        ({"data": "irsi"}, "Did you mean 'iris'"),
        ({"data": "spere(dim=3)"}, "Did you mean 'sphere'"),
        ({"data": "sphere(dim=0)"}, "dim=0"),
        ({"data": "missing.csv"}, "missing.csv"),
        ({"data": ["iris", "iris"]}, "twice"),
        ({"data": sum}, "FunctionProblem"),
        ({"data": 3}, "int"),
        ({"data": "iris", "target": "species"}, "target cannot be set"),
        ({"data": "iris", "hidden": -1}, "hidden"),
        ({"data": "iris", "activation": "step", "algorithms": ["de", "lbfgs"]}, "Cannot run lbfgs on iris"),
        ({"algorithms": []}, "at least one algorithm"),
        ({"algorithms": ["de", "uabd"]}, "Did you mean 'uabc'"),
        ({"algorithms": 3}, "not int"),
        ({"algorithms": "auto"}, "needs a data set"),
        ({"runs": 0}, "runs=0"),
        ({"runs": 2.5}, "whole number"),
        ({"runs": 10**6, "algorithms": ["de", "abc"]}, "at most 1,000,000 runs"),
        ({"folds": 3}, "needs a data set"),
        ({"data": "iris", "folds": 1}, "folds=1"),
        ({"data": "iris", "folds": 500}, "fold"),
        ({"data": "iris", "folds": 3, "resample": False}, "one split"),
        ({"metric": "f1"}, "needs a data set"),
        ({"data": "iris", "metric": "acuracy"}, "Did you mean 'accuracy'"),
        ({"data": "iris", "metric": "r2"}, "needs a regression"),
        ({"data": "iris", "metric": "sensitivity"}, "needs two classes"),
        ({"data": "iris", "metric": "cost"}, "needs a cost matrix"),
        ({"control": "abd"}, "Did you mean 'abc'"),
        ({"budget": -1}, "budget=-1"),
        ({"seconds": "long"}, "seconds"),
        ({"seed": -1}, "seed=-1"),
        ({"jobs": 0}, "jobs=0"),
        ({"scheduler": "tcp://127.0.0.1:1"}, "not both"),
        ({"folder": 3}, "text or a path"),
        ({"hidden": 3}, "needs a data set"),
        ({"target": "y"}, "only be set for a table"),
        ({"buget": 3}, "Did you mean 'budget'"),
        ({"vary": {}}, "vary must map"),
        ({"vary": {"colony": 10}}, "list of different values"),
        ({"vary": {"colony": [10, 10]}}, "list of different values"),
        ({"vary": {"colny": [10, 20]}}, "Did you mean 'colony'"),
        ({"vary": {"colony": [10, 2]}}, "colony=2"),
        ({"data": "iris", "vary": {"hidden": [2]}, "hidden": 3}, "both set and varied"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_run_or_written(changes, cause, tmp_path):
    arguments = {"data": "sphere", "algorithms": "abc", "folder": tmp_path / "study"} | QUICK | changes
    with pytest.raises(metanet.MetanetError, match=cause):
        (metanet.sweep if "vary" in changes else metanet.compare)(**arguments)
    assert not (tmp_path / "study").exists()


def rare_fraud(cases):
    x = np.random.default_rng(0).normal(size=(120, 2))
    return x, np.where(np.arange(120) < cases, "fraud", "ok")


def test_a_fold_without_the_rare_class_is_refused_where_the_metric_needs_it():
    with pytest.raises(metanet.MetanetError, match="none of 'fraud', which has 4 rows"):
        metanet.compare(rare_fraud(4), "de", folds=10, metric="balanced_error", budget=60, jobs=1)
    study = metanet.compare(rare_fraud(4), "de", folds=4, metric="balanced_error", budget=60, jobs=1)
    assert study.summary.baseline.tolist() == [0.5]


def test_the_positive_class_can_be_chosen_and_is_named():
    study = metanet.compare(rare_fraud(30), "de", metric="f1", positive="Fraud", **QUICK)
    # Calling every row fraud has a precision of 1/4 and a recall of 1.
    assert study.summary.baseline.tolist() == [pytest.approx(0.4)]
    assert "Positive class: fraud" in " ".join(str(study.report()).split())
