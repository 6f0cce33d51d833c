import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from metanet import MetaMLPClassifier, MetaMLPRegressor, load_model

QUICK = {"algorithm": "lbfgs", "hidden": 4, "budget": 300, "random_state": 0}


def expected_failures(_):
    reason = (
        "Weighted and repeated rows give the same loss, but the search is not convex and the inputs are scaled "
        "without weights, so the two fits end at different networks."
    )
    return {f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")}


@parametrize_with_checks(
    [MetaMLPClassifier(**QUICK), MetaMLPRegressor(**QUICK), MetaMLPClassifier(budget=600)],
    expected_failed_checks=expected_failures,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_a_pipeline_in_a_parallel_grid_search():
    x, y = load_iris(return_X_y=True)
    pipeline = make_pipeline(PCA(3), MetaMLPClassifier(**QUICK))
    search = GridSearchCV(pipeline, {"metamlpclassifier__budget": [1, 300]}, cv=2, n_jobs=2, error_score="raise")
    search.fit(x, y)
    assert search.best_params_ == {"metamlpclassifier__budget": 300}
    assert search.best_score_ > 0.85
    assert np.array_equal(pickle.loads(pickle.dumps(search)).predict_proba(x), search.predict_proba(x))


def test_a_frame_with_text_gaps_and_an_id(tmp_path):
    colour = np.random.default_rng(0).choice(["red", "green", None], 60)
    frame = pd.DataFrame({"id": range(60), "colour": colour})
    y = np.where(colour == "red", "Stop", "stop")
    fitted = MetaMLPClassifier(**QUICK).fit(frame, y)
    assert fitted.predict(frame).tolist() == y.tolist()
    assert list(fitted.model_.encoding.ignored) == ["id"]
    fitted.model_.save(tmp_path / "m")
    assert load_model(tmp_path / "m").predict(frame).tolist() == y.tolist()


def test_weights_settle_a_contradiction():
    x, y = np.tile([[0.0], [0.0], [1.0], [1.0]], (5, 1)), np.tile([0.0, 10, 0, 10], 5)
    fitted = MetaMLPRegressor(**QUICK).fit(x, y, sample_weight=np.tile([3, 1, 1, 9], 5))
    assert fitted.predict([[0], [1]]) == pytest.approx([2.5, 9], abs=0.1)


def test_a_class_of_no_weight_keeps_its_column():
    x, y = load_iris(return_X_y=True)
    fitted = MetaMLPClassifier(**QUICK).fit(x, y, sample_weight=y != 0)
    assert fitted.predict_proba(x)[:, 0].max() == 0
    assert fitted.score(x[50:], y[50:]) > 0.9


def test_any_spec_trains_and_the_seed_decides():
    x, y = load_iris(return_X_y=True)
    estimator = MetaMLPClassifier("abc(colony=10)", hidden=3, budget=5000)
    first, again, other = (clone(estimator).set_params(random_state=seed).fit(x, y) for seed in (0, 0, 1))
    assert first.score(x, y) > 0.9
    assert np.array_equal(first.predict_proba(x), again.predict_proba(x))
    assert not np.array_equal(first.predict_proba(x), other.predict_proba(x))


@pytest.mark.parametrize("class_weight", ["balanced", {"rare": 9}])
def test_class_weight_is_a_weight_for_each_row(class_weight):
    x, y = np.random.default_rng(0).normal(size=(200, 2)), np.array(["rare"] * 20 + ["usual"] * 180)
    plain = MetaMLPClassifier("lbfgs", hidden=0, loss="cross_entropy", budget=300, random_state=0)
    weighted = clone(plain).set_params(class_weight=class_weight).fit(x, y)
    expected = LogisticRegression(C=1e9, class_weight=class_weight).fit(x, y).predict_proba(x)
    np.testing.assert_allclose(weighted.predict_proba(x), expected, atol=0.01)


def test_a_named_group_is_no_input():
    x = np.column_stack([np.arange(60) // 3, np.random.default_rng(0).normal(size=60)])
    model = MetaMLPClassifier(group=1, budget=300).fit(x, x[:, 1] > 0).model_
    assert model.encoding.ignored == {"1": "the group"}
