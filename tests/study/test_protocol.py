"""Splits, metrics and the selection of weights."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import dummy, metrics

import metanet
from metanet.study import Experiment, Lab

COSTS = np.array([[0, 1], [6, 0]])


def table(classes, rows=150):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, 3))
    y = x @ [1, -1, 0.5] + rng.normal(size=rows)
    labels = np.array(list("abc"))[np.digitize(y, [0.8, 1.8][: classes - 1])] if classes else 50 + 10 * y
    return pd.DataFrame(x, columns=list("uvw")).assign(y=labels)


def by_scikit_learn(model, split):
    if model.task == "regression":
        pair = split.y[:, 0] * model.encoding.target_scale[0] + model.encoding.target_mean[0], model.decide(split.x)
        rmse = metrics.root_mean_squared_error(*pair)
        return {"mae": metrics.mean_absolute_error(*pair), "r2": metrics.r2_score(*pair), "rmse": rmse, "error": rmse}
    pair, chances = (split.y, model.winners(split.x)), model.outputs(split.x)
    found = {"accuracy": metrics.accuracy_score(*pair), "error": 100 * metrics.zero_one_loss(*pair)}
    found["balanced_error"] = 1 - metrics.balanced_accuracy_score(*pair)
    if len(model.classes) > 2:
        auc = metrics.roc_auc_score(split.y, chances, multi_class="ovr")
        return found | {"f1": metrics.f1_score(*pair, average="macro"), "auc": auc}
    counts = metrics.confusion_matrix(*pair)
    found |= dict(zip(("specificity", "sensitivity"), counts.diagonal() / counts.sum(axis=1), strict=True))
    found["cost"] = (counts * COSTS).sum() / counts.sum()
    return found | {"f1": metrics.f1_score(*pair), "auc": metrics.roc_auc_score(split.y, chances[:, 1])}


@pytest.mark.parametrize(("classes", "loss"), [(2, COSTS), (3, "sse"), (0, "sse")])
def test_the_metrics_are_scikit_learns_on_the_same_predictions(classes, loss):
    data = metanet.load_dataset(table(classes))
    study = metanet.compare(data, "de", folds=2, budget=600, hidden=2, loss=loss, jobs=1)
    assert list(study.runs.fold) == [0, 1]
    for run in study.runs.itertuples():
        rows = data.resample(run.split, run.fold, 2)
        model = metanet.minimize(metanet.NeuralNetProblem(rows, 2, loss=loss), "de", budget=600, seed=run.seed).model
        ours = {name.removeprefix("test_"): score for name, score in run._asdict().items() if name.startswith("test_")}
        assert ours == pytest.approx(by_scikit_learn(model, rows.test))


@pytest.mark.parametrize(
    ("classes", "metric", "best"),
    [
        *[(2, name, max) for name in ("accuracy", "f1", "auc", "sensitivity", "specificity")],
        *[(3, "balanced_error", min), (3, "f1", max), (3, "auc", max), (0, "mae", min), (0, "r2", max)],
    ],
)
def test_the_weights_are_the_best_that_were_seen_in_the_metric(classes, metric, best):
    data, seen = metanet.load_dataset(table(classes)), []
    study = metanet.compare(data, "pso(particles=3)", runs=1, budget=100, hidden=2, metric=metric, jobs=1)
    problem, run = metanet.NeuralNetProblem(data, 2), study.runs.iloc[0]
    result = metanet.minimize(
        problem, run.algorithm, budget=100, seed=int(run.seed), callback=lambda at: seen.extend(at.population.x.copy())
    )
    points = np.unique([*seen, *result.population.x], axis=0)
    expected = best(by_scikit_learn(problem.model(x), data.validation)[metric] for x in points)
    assert study.measure("table") == f"test_{metric}"
    assert [run[f"validation_{metric}"], study.curves("table")[run.algorithm][0][-1, 3]] == pytest.approx(
        [expected] * 2
    )


def test_a_counted_loss_is_judged_and_the_baseline_is_the_best_constant_answer():
    data = metanet.load_dataset(table(2))
    for loss, column, constant, score in [
        ("sse", "test_error", 0, lambda *pair: 100 * metrics.zero_one_loss(*pair)),
        ("f1", "test_f1", 1, metrics.f1_score),
        (COSTS, "test_cost", 1, lambda true, predicted: COSTS[true, predicted].mean()),
    ]:
        study = metanet.compare(data, ["de", "random"], runs=1, budget=50, loss=loss, jobs=1)
        answers = dummy.DummyClassifier(strategy="constant", constant=constant).fit(data.train.x, data.train.y)
        assert study.measure("table") == column
        assert study.baseline("table") == pytest.approx([score(data.test.y, answers.predict(data.test.x))])


def test_the_higher_score_wins_where_higher_is_better():
    study = metanet.compare(["iris", "wine"], ["random", "lbfgs"], runs=10, budget=90, metric="accuracy", jobs=1)
    wine = study.pairs.iloc[1]
    assert wine.better == "lbfgs" and wine.difference < 0 and study.ranking.ranks.index[0] == "lbfgs"
    assert "lbfgs has the highest mean test accuracy" in study.verdict


class Rows:
    """A watcher that records which values of the first input a run is tested on, and which it learns from."""

    def __init__(self, problem, budget):
        self.data = problem.data

    def __call__(self, progress):
        pass

    def measures(self):
        targets = self.data.encoding.target_scale, self.data.encoding.target_mean
        splits = {"tested": self.data.test, "learnt": self.data.train}
        return {name: np.rint(split.y * targets[0] + targets[1]).ravel().tolist() for name, split in splits.items()}


def runs_on(data, **protocol):
    same = {"budget": 5, "watcher": Rows, "resample": True, **protocol}
    return Lab(jobs=1).run([Experiment("t", data, name, **same) for name in ("de", "random")])


def numbered(**options):
    """The target is the row's number."""
    frame = table(0, 120).assign(y=np.arange(120.0), ward=np.arange(120) // 6, day=np.arange(120))
    unused = [name for name in ("ward", "day") if name not in options.values()]
    return metanet.load_dataset(frame.drop(columns=unused), target="y", task="regression", **options)


def test_each_run_has_its_own_split_which_the_algorithms_share():
    runs = runs_on(numbered(shuffle=True), runs=4).runs
    assert list(runs.tested[:4]) == list(runs.tested[4:]) and len({frozenset(rows) for rows in runs.tested}) == 4


def test_each_round_of_folds_tests_every_row_once_and_keeps_groups_whole():
    study = runs_on(numbered(group="ward"), runs=2, folds=4)
    for _, folds in study.runs.groupby(["algorithm", "run"]):
        assert sorted(np.concatenate(list(folds.tested))) == list(range(120))
    for run in study.runs.itertuples():
        assert not {row // 6 for row in run.tested} & {row // 6 for row in run.learnt}
    gaps = np.subtract(*study.samples("t").values())
    t = gaps.mean() / np.sqrt((1 / 8 + 1 / 3) * gaps.var(ddof=1))
    assert study.pairs.p[0] == pytest.approx(2 * stats.t.sf(abs(t), 7), rel=0.1)


def test_a_series_is_tested_on_windows_of_its_future_and_repeats_of_one_are_one_sample():
    runs = runs_on(numbered(time="day"), runs=4).runs
    assert list(runs.fold[:4]) == [0, 1, 2, 3] and all(max(run.learnt) < min(run.tested) for run in runs.itertuples())
    study = runs_on(numbered(time="day"), runs=3, folds=3)
    gaps = np.subtract(*(scores.reshape(3, 3).mean(axis=0) for scores in study.samples("t").values()))
    t = gaps.mean() / np.sqrt((1 / 3 + study.design.subjects["t"].test_ratio) * gaps.var(ddof=1))
    assert study.pairs.p[0] == pytest.approx(2 * stats.t.sf(abs(t), 2))
    assert study.baseline("t") == pytest.approx([1, 1, 1], rel=1e-3)


def test_a_given_split_is_kept(make_data):
    study = metanet.compare(make_data(), ["random", "lbfgs"], runs=2, folds=2, budget=90, jobs=1)
    assert len(study.runs) == 8 and study.runs.split.isna().all() and study.runs.fold.isna().all()
    assert "lbfgs is significantly better than random on this one split" in study.verdict
