import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.neural_network import MLPClassifier

import metanet
from metanet import Architecture, Dataset, MetanetError, Model, Network, load_dataset, train

rng = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "id": range(90),
        "size": rng.normal(size=90).round(3),
        "ripe": rng.random(90) < 0.5,
        "colour": rng.choice(["red", "green"], 90),
        "fruit": rng.choice(["fig", "plum", "pear"], 90),
    }
)


def untrained(data, output="softmax", widths=(5,)):
    shapes = [Architecture((data.inputs, width, data.outputs), "tanh", output) for width in widths]
    return Model([Network(shape, np.random.default_rng(1).normal(size=shape.dim)) for shape in shapes], data.encoding)


def test_it_agrees_with_scikit_learn_given_the_same_weights():
    x, y = rng.normal(size=(3000, 4)).astype(np.float32).astype(float), rng.choice(["a", "b", "c"], 3000)
    with warnings.catch_warnings(action="ignore"):
        peer = MLPClassifier((5,), max_iter=2, random_state=0).fit(x, y)
    layers = [np.column_stack([w.T, b]).ravel() for w, b in zip(peer.coefs_, peer.intercepts_, strict=True)]
    network = Network(Architecture((4, 5, 3), "relu", "softmax"), np.concatenate(layers))
    model = pickle.loads(pickle.dumps(Model([network], Dataset.from_arrays(x, y).encoding)))
    np.testing.assert_allclose(model.predict_proba(x), peer.predict_proba(x), atol=1e-12)
    assert model.predict(x).tolist() == peer.predict(x).tolist()


def test_saturated_sigmoids_still_rank_and_normalise():
    network = Network(Architecture((1, 2), output="sigmoid"), np.array([1000.0, 0, 1000, 1]))
    model = Model([network], Dataset.from_arrays([[0], [1]], ["a", "b"]).encoding)
    assert model.predict([[1], [-1]]).tolist() == ["b", "b"]
    at_zero = np.array([0.5, 1 / (1 + np.exp(-1))])
    expected = [[0.5, 0.5], [1 / (1 + np.e), np.e / (1 + np.e)], at_zero / at_zero.sum()]
    np.testing.assert_allclose(model.predict_proba([[1], [-1], [0]]), expected)


def test_an_ensemble_averages_its_members():
    data = load_dataset(FRAME)
    members = [untrained(data, widths=[width]).predict_proba(FRAME) for width in (3, 7)]
    np.testing.assert_allclose(untrained(data, widths=(3, 7)).predict_proba(FRAME), np.mean(members, axis=0))


def test_scores_match_scikit_learn():
    weight = rng.random(90) + 0.1
    data = load_dataset(FRAME, validation=0, test=0, sample_weight=weight)
    model = untrained(data)
    accuracy = metrics.accuracy_score(FRAME["fruit"], model.predict(FRAME), sample_weight=weight)
    assert model.evaluate(data.train) == pytest.approx({"error_pct": 100 * (1 - accuracy)})
    assert np.array_equal(model.confusion(data.train), metrics.confusion_matrix(FRAME["fruit"], model.predict(FRAME)))
    assert np.isnan(model.evaluate(data.test)["error_pct"])

    y = rng.normal([5, 500], [1, 100], (90, 2))
    data = load_dataset((FRAME, y), validation=0, test=0, sample_weight=weight)
    model = untrained(data, "linear")
    rmse = metrics.mean_squared_error(y, model.predict(FRAME), sample_weight=weight) ** 0.5
    r2 = metrics.r2_score(y, model.predict(FRAME), sample_weight=weight)
    assert model.evaluate(data.train) == pytest.approx({"rmse": rmse, "r2": r2}, rel=1e-5)
    assert np.isnan(list(model.evaluate(data.test).values())).all()
    with pytest.raises(MetanetError, match="needs a classifier"):
        model.predict_proba(FRAME)


def test_other_test_rows_give_the_same_model():
    tests = FRAME[60:], FRAME[70:].assign(size=1e6, colour="blue", fruit="fig")
    first, second = (train(load_dataset(FRAME[:60], test=test), budget=500, seed=0) for test in tests)
    assert np.array_equal(first.predict_proba(FRAME), second.predict_proba(FRAME))
    assert first.report["test"] != second.report["test"]


def test_rows_may_come_in_any_form(tmp_path):
    model = untrained(load_dataset(FRAME))
    expected = model.predict_proba(FRAME)
    FRAME.to_csv(tmp_path / "bare.csv", index=False, header=False)
    FRAME.iloc[:, 1:4].to_csv(tmp_path / "inputs.csv", index=False, header=False)
    shuffled = FRAME[["colour", "ripe", "size"]].rename(columns=str.upper).assign(extra="x")
    arrays = [FRAME.iloc[:, :4].to_numpy(), pd.DataFrame(FRAME.to_numpy()), FRAME.to_numpy().tolist()]
    for rows in (shuffled, FRAME.to_dict("records"), FRAME.to_dict("list"), *arrays, *tmp_path.iterdir()):
        assert np.array_equal(model.predict_proba(rows), expected)
    for row in (FRAME.iloc[3], FRAME.iloc[3].to_dict()):
        np.testing.assert_allclose(model.predict_proba(row), expected[3:4])
    assert model.predict(FRAME[:0]).shape == (0,)


def test_a_model_without_names_goes_by_position(tmp_path):
    x = rng.normal(size=(30, 3))
    model = untrained(load_dataset((x, np.arange(30) % 2)))
    pd.DataFrame(x).assign(**{"3": 0}).to_csv(tmp_path / "pandas.csv", index=False)
    for rows in (tmp_path / "pandas.csv", pd.DataFrame(x, columns=list("abc"))):
        assert np.array_equal(model.predict_proba(rows), model.predict_proba(x))


def test_a_few_rows_of_categories_are_not_taken_for_a_header(tmp_path):
    (tmp_path / "new.csv").write_text("red,fig\ngreen,plum\n")
    model = untrained(load_dataset((FRAME[["colour", "fruit"]].to_numpy(), FRAME["ripe"])))
    assert len(model.predict(tmp_path / "new.csv")) == 2


def test_the_order_of_day_and_month_is_remembered():
    days = pd.date_range("2024-01-01", periods=90)
    model = untrained(load_dataset((pd.DataFrame({"day": days.strftime("%d/%m/%Y")}), FRAME["fruit"])))
    assert np.array_equal(model.encode({"day": "01/02/2024"}), model.encode({"day": "2024-02-01"}))


def test_odd_rows_keep_their_place():
    model = untrained(load_dataset(FRAME))
    rows = FRAME[:4].assign(colour=["blue", None, "RED", "red"], size=[None, 1e100, 1, 1], ripe=True)
    with pytest.warns(UserWarning, match="'blue' in row 1"):
        probabilities = model.predict_proba(rows)
    np.testing.assert_allclose(probabilities.sum(axis=1), [1, 1, 1, 1])
    np.testing.assert_allclose(probabilities[2], probabilities[3])


@pytest.mark.parametrize("column", ["size", "colour"])
def test_a_column_that_came_out_empty_is_pointed_out(column):
    with pytest.warns(UserWarning, match=f"'{column}' is empty"):
        untrained(load_dataset(FRAME)).predict(FRAME.assign(**{column: None}))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (FRAME[["id", "ripe"]], "Missing columns: size, colour"),
        (np.ones((2, 7)), "has 7 columns.* 3 or 4 or 5"),
        (FRAME.assign(size="big"), "'size' must hold numbers"),
        (FRAME.assign(size=np.inf), "infinite"),
        ([1, 2, 3], r"one row as \[\["),
    ],
)
def test_wrong_rows_are_refused(rows, message):
    with pytest.raises(MetanetError, match=message):
        untrained(load_dataset(FRAME)).predict(rows)


@pytest.mark.parametrize("label", [None, "id"])
def test_a_saved_index_does_not_shift_inputs_that_are_matched_by_position(tmp_path, label):
    x = np.random.default_rng(0).normal(size=(60, 3))
    model = metanet.train((x, x[:, 0] > 0), "lbfgs", hidden=0, budget=90, seed=0)
    frame = pd.DataFrame(x, columns=list("abc"))
    frame.to_csv(tmp_path / "named.csv", index_label=label)
    frame.to_csv(tmp_path / "bare.csv", header=False)
    np.testing.assert_array_equal(model.predict(tmp_path / "named.csv"), model.predict(x))
    with pytest.raises(metanet.MetanetError, match="counts the rows"):
        model.predict(tmp_path / "bare.csv")


@pytest.mark.parametrize(
    ("value", "notice"), [(1000, "clipped"), (-31, "clipped"), (17, "lie far outside"), (12, None)]
)
def test_an_input_far_from_training_is_reported(recwarn, value, notice):
    frame = pd.DataFrame({"dose": np.linspace(0, 10, 50), "y": np.linspace(0, 1, 50)})
    metanet.train(frame, "lbfgs", validation=0, test=0, budget=30, seed=0).predict({"dose": [5, value, None]})
    notices = [str(warning.message) for warning in recwarn if "'dose'" in str(warning.message)]
    assert len(notices) == bool(notice)
    assert all(notice in text and "(0 to 10)" in text and "row 2" in text for text in notices)


def test_encoded_rows_are_never_encoded_again():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"warmth": rng.normal(10, 8, 300), "hours": rng.uniform(0, 24, 300)})
    table["y"] = np.where(table.sum(axis=1) > 22, "b", "a")
    data = metanet.load_dataset(table)
    model = metanet.train(data, "lbfgs", hidden=2, budget=500, seed=0)
    expected, chosen = model.outputs(data.test.x), data.test.y == 1
    pickled = pickle.loads(pickle.dumps(data))
    assert np.mean(model.predict(data.test) != model.classes[data.test.y]) < 0.05
    assert model.predict_table(data.test).y.tolist() == model.predict(data.test).tolist()
    for rows in (data.test, data.test.x, data.test.x.astype(float), np.asarray(data.test.x), pickled.test.x):
        np.testing.assert_array_equal(model.predict_proba(rows), expected)
    for rows in (data.test.take(chosen), data.test.take(chosen).x, data.test.x[chosen]):
        np.testing.assert_allclose(model.predict_proba(rows), expected[chosen])
    for rows in (data.resample(1).test, data.resample(1).test.x):
        with pytest.raises(MetanetError, match="another split"):
            model.predict(rows)
    with pytest.raises(MetanetError, match="another split"):
        model.evaluate(data.resample(1).test)


def test_one_data_sets_inputs_can_be_another_models_raw_rows():
    data = metanet.load_dataset("iris")
    model = metanet.train((data.train.x, data.train.y), "lbfgs", budget=300, seed=0)
    np.testing.assert_array_equal(model.predict_proba(data.test.x), model.predict_proba(np.array(data.test.x)))
