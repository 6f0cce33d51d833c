"""The metrics and the baseline, against scikit-learn."""

import numpy as np
import pytest
from sklearn import dummy, metrics

from metanet import Split
from metanet.network.metrics import Predictions, baseline, rmse_from_sse

ROWS = 60
WEIGHTS = pytest.mark.parametrize("weight", [None, np.random.default_rng(1).uniform(0, 3, ROWS).astype(np.float32)])


@pytest.mark.filterwarnings("ignore:y_pred contains classes not in y_true")
@WEIGHTS
@pytest.mark.parametrize(("classes", "occurring", "answered"), [(2, 2, 2), (2, 2, 1), (3, 3, 3), (5, 3, 4), (5, 4, 2)])
def test_the_metrics_of_classes(classes, occurring, answered, weight):
    rng = np.random.default_rng(0)
    true, predicted = rng.integers(occurring, size=ROWS), rng.integers(answered, size=ROWS)
    costs = rng.random((classes, classes))
    ours, pair = Predictions(true, predicted, weight, classes), (true, predicted)
    counts = metrics.confusion_matrix(*pair, labels=range(classes), sample_weight=weight)
    recalls = metrics.recall_score(
        *pair, labels=range(classes), average=None, sample_weight=weight, zero_division=np.nan
    )
    assert ours.error() == ours.error_pct() == pytest.approx(100 * metrics.zero_one_loss(*pair, sample_weight=weight))
    assert ours.accuracy() == pytest.approx(metrics.accuracy_score(*pair, sample_weight=weight))
    assert ours.balanced_error() == pytest.approx(1 - metrics.balanced_accuracy_score(*pair, sample_weight=weight))
    assert ours.f1() == pytest.approx(
        metrics.f1_score(*pair, average="binary" if classes == 2 else "macro", sample_weight=weight)
    )
    assert ours.cost(costs) == pytest.approx((counts * costs).sum() / counts.sum())
    np.testing.assert_allclose(ours.recalls(), recalls)


def test_f1_is_zero_without_a_positive_row_or_prediction():
    negatives = np.zeros(5, int)
    assert Predictions(negatives, negatives, classes=2).f1() == metrics.f1_score(negatives, negatives, zero_division=0)


@WEIGHTS
@pytest.mark.parametrize("scale", [[4.0], [0.1, 3.0, 50.0]])
def test_the_metrics_of_targets_are_in_the_users_units(scale, weight):
    true, noise = np.random.default_rng(0).normal(size=(2, ROWS, len(scale)))
    ours, pair = Predictions(true, true + noise, weight, scale=np.array(scale)), (true * scale, (true + noise) * scale)
    assert ours.error() == ours.rmse() == pytest.approx(metrics.mean_squared_error(*pair, sample_weight=weight) ** 0.5)
    assert ours.mae() == pytest.approx(metrics.mean_absolute_error(*pair, sample_weight=weight))
    assert ours.r2() == pytest.approx(metrics.r2_score(*pair, sample_weight=weight))


@pytest.mark.parametrize(("error", "r2"), [(0, 1), (0.5, 0)])
def test_r2_of_a_constant_target_whose_mean_is_inexact(error, r2):
    true = np.full((3, 1), 0.1)
    assert true.mean() != 0.1
    assert Predictions(true, true + error).r2() == r2


def test_rmse_from_summed_squares():
    true, predicted = np.random.default_rng(0).normal(size=(2, ROWS, 2))
    expected = metrics.mean_squared_error(3 * true, 3 * predicted) ** 0.5
    assert rmse_from_sse(((true - predicted) ** 2).sum(), ROWS, np.array([3, 3])) == pytest.approx(expected)


@WEIGHTS
def test_the_baseline_is_the_best_constant(weight):
    rng = np.random.default_rng(0)
    x, targets, labels = np.zeros((ROWS, 1)), rng.normal(size=(ROWS, 2)), rng.choice(3, ROWS, p=[0.2, 0.7, 0.1])
    mean = dummy.DummyRegressor().fit(x, targets, weight).predict(x[:4])
    np.testing.assert_allclose(baseline(Split(x, targets, weight), 4, 0), mean)
    train, costs = Split(x, labels, weight), np.array([[0, 1, 1], [1, 0, 1], [99, 99, 0]])
    commonest = dummy.DummyClassifier().fit(x, labels, weight).predict(x[:4])
    np.testing.assert_array_equal(baseline(train, 4, 3, "error", costs), commonest)
    np.testing.assert_array_equal(baseline(train, 4, 3, "f1"), commonest)
    assert baseline(train, 4, 3, "cost", costs).tolist() == [2] * 4
    assert baseline(Split(x, 1 * (labels == 2), weight), 4, 2, "f1").tolist() == [1] * 4
