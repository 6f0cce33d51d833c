"""The test score, its interval and baselines, and the advice that follows from them."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn import metrics

import metanet
from metanet.network.objective import Objective
from metanet.training.score import Score


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("loss", ["cross_entropy", "balanced_error", "f1", "cost"])
def test_the_score_is_scikit_learns(make_data, classes, loss):
    data, costs = make_data(classes), np.arange(classes**2).reshape(classes, -1) * (1 - np.eye(classes))
    model = metanet.train(data, "hill_climb", loss=costs if loss == "cost" else loss, budget=500, seed=0)
    true, predicted, score = data.test.y, model.decide(data.test.x), model.report["score"]
    expected = {
        "cross_entropy": 100 * metrics.zero_one_loss(true, predicted),
        "balanced_error": 1 - metrics.balanced_accuracy_score(true, predicted),
        "f1": metrics.f1_score(true, predicted, average="binary" if classes == 2 else "macro"),
        "cost": costs[true, predicted].mean(),
    }
    assert score["test"] == pytest.approx(expected[loss])
    assert score["interval"][0] < score["test"] < score["interval"][1]


@pytest.mark.parametrize("wrong", [0, 5, 100])
def test_on_independent_rows_the_interval_is_wilsons(wrong):
    x, y = np.zeros((400, 1)), np.arange(400) % 2
    data = metanet.Dataset.from_arrays(x, y, test=(x, y))
    interval = Score(Objective.read("sse", 2), data).report(y ^ (np.arange(400) < wrong))["interval"]
    np.testing.assert_allclose(
        interval, 100 * np.array(binomtest(wrong, 400).proportion_ci(method="wilson")), atol=0.03
    )


@pytest.mark.parametrize("classes", [0, 2])
def test_the_interval_holds_the_truth_when_rows_come_in_groups(classes):
    """All ten rows of a person are right or wrong together, so there are 40 samples and not 400."""
    rng, x, groups = np.random.default_rng(0), np.zeros((400, 1)), np.repeat(np.arange(40), 10)
    data = metanet.Dataset.from_arrays(x[:2], [-1, 1], task="classification" if classes else "regression")
    test = metanet.Split(x, np.zeros(400, int) if classes else np.zeros((400, 1)), groups=groups)
    score = Score(Objective.read("sse", classes), metanet.Dataset("t", data.train, test, test, data.encoding))
    draws = (1 * (rng.random(40) < 0.3) if classes else rng.normal(size=(40, 1)) for _ in range(300))
    low, high = np.array([score.report(draw[groups])["interval"] for draw in draws]).T
    truth = 30 if classes else 1
    assert 0.91 < np.mean((low < truth) & (truth < high)) < 0.99


def test_a_random_walk_loses_to_its_previous_value():
    walk = np.random.default_rng(0).normal(size=200).cumsum()
    frame = pd.DataFrame({"month": pd.date_range("2000-01-01", periods=200, freq="MS"), "y": walk})
    report = metanet.train(frame, budget=5000, seed=0).report
    expected = np.sqrt(np.mean(np.diff(walk)[-40:] ** 2))
    assert report["previous"]["rmse"] == pytest.approx(report["score"]["previous"]) == pytest.approx(expected, 1e-5)
    assert any("previous value" in line for line in report["advice"])


def test_advice_is_given_only_where_the_model_fails():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 2))
    assert metanet.train((x, x[:, 0] > 0), budget=3000, seed=0).report["advice"] == []
    first, second = metanet.train((x, np.where(rng.random(400) < 0.1, "rare", "usual")), hidden=0, seed=0).report[
        "advice"
    ]
    assert "no better than the baseline" in first and "never predicts 'rare'" in second


def test_a_wild_test_row_counts_and_the_score_without_it_is_given():
    x = np.random.default_rng(0).normal(size=(200, 1))
    y = 3 * x[:, 0]
    report = metanet.train((x, y), "lbfgs", test=(x[:50] / 2, [9999, *y[1:50] / 2]), budget=900, seed=0).report
    assert report["test"]["rmse"] == pytest.approx(9999 / 50**0.5, rel=1e-3)
    assert "Wild targets in 1 of the test rows" in report["advice"][0] and "R² 1" in report["advice"][0]
