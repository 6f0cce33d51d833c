from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from metanet import Architecture, Dataset, Model, Network, load_dataset, load_model, train

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")
FIXTURES = Path(__file__).parents[1] / "fixtures"


def run(model, feed, folder):
    model.export(folder / "m.onnx")
    onnx.checker.check_model(folder / "m.onnx", full_check=True)
    return onnxruntime.InferenceSession(folder / "m.onnx").run(None, feed)


def untrained(data, activation="tanh", output="softmax", spread=1.0):
    shape = Architecture((data.inputs, 6, 4, data.outputs), activation, output)
    return Model([Network(shape, np.random.default_rng(0).normal(0, spread, shape.dim))], data.encoding)


@pytest.mark.parametrize("spread", [1, 1000])
@pytest.mark.parametrize("output", ["softmax", "sigmoid", "linear"])
@pytest.mark.parametrize("activation", ["sigmoid", "tanh", "relu", "step"])
def test_a_matrix_of_numbers(tmp_path, activation, output, spread):
    rng = np.random.default_rng(0)
    x = np.column_stack([np.ones(200), rng.normal(1e9, 1, 200), rng.standard_cauchy(200), rng.normal(size=200)])
    x[::9, 3] = np.nan
    data = load_dataset((x, rng.normal(50, 9, (200, 2)) if output == "linear" else rng.integers(3, 6, 200)))
    model = untrained(data, activation, output, spread)
    x[:3, 1:] = [[np.nan] * 3, [1e12] * 3, [-1e12] * 3]
    results = run(model, {"input": x}, tmp_path)
    np.testing.assert_allclose(results[0], model.predict(x), rtol=1e-5)
    if output != "linear":
        np.testing.assert_allclose(results[1], model.predict_proba(x), atol=1e-5)


@pytest.mark.filterwarnings("ignore:Column 'farm'")
def test_an_ensemble_over_named_dates_categories_and_numbers(tmp_path):
    model, rows = load_model(FIXTURES / "model_v1.safetensors"), pd.read_csv(FIXTURES / "model_v1_rows.csv")
    rows["farm"] = ["North", "north", "SÜD", "Süd", "", "NA", "unseen", "North"]
    rows.loc[0, "picked"] = None
    seconds = (pd.to_datetime(rows["picked"], format="%d/%m/%Y") - pd.Timestamp(0)).dt.total_seconds()
    feed = {name: rows.assign(picked=seconds)[name].to_numpy() for name in ("picked", "farm", "weight", "sugar")}
    labels, probabilities = run(model, feed, tmp_path)
    assert labels.tolist() == model.predict(rows).tolist()
    np.testing.assert_allclose(probabilities, model.predict_proba(rows), atol=1e-5)


def test_a_date_without_a_trend(tmp_path):
    days = pd.Series(pd.date_range("2020-01-01", periods=140)).mask(np.arange(140) % 30 == 7)
    model = untrained(load_dataset(pd.DataFrame({"day": days, "y": np.arange(140) % 7 + 0.5})), output="linear")
    assert not model.encoding.features[0].has_trend
    found = run(model, {"day": (days - pd.Timestamp(0)).dt.total_seconds().to_numpy()}, tmp_path)[0]
    np.testing.assert_allclose(found[:, 0], model.predict({"day": days}), rtol=1e-5)


def test_categories_alone_under_an_outputs_name(tmp_path):
    frame = pd.DataFrame({"label": ["a", "b", "c"] * 4, "y": [True, False, False] * 4})
    model = untrained(load_dataset(frame))
    assert run(model, {"label": frame["label"].to_numpy()}, tmp_path)[0].tolist() == model.predict(frame).tolist()


def test_the_first_class_wins_a_tie(tmp_path):
    model = untrained(Dataset.from_arrays([[0], [1]], [1.5, 2.5]), spread=0)
    assert run(model, {"input": np.ones((1, 1))}, tmp_path)[0].tolist() == model.predict([[1]]).tolist() == [1.5]


def test_every_spelling_of_the_training_table_is_known(tmp_path):
    spellings = ["New York"] * 20 + [" New  York", "nEW yORK", "New York.", "Na", "Na", "Na", "K", "n/A", "", "07", "7"]
    frame = pd.DataFrame({"place": spellings * 4, "y": np.arange(124) % 31 * 0.5})
    model = train(frame, "lbfgs", budget=60, seed=0)
    model.export(tmp_path / "m.onnx")
    (found,) = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(None, {"place": np.array(spellings, object)})
    np.testing.assert_allclose(found[:, 0], model.predict({"place": spellings}), atol=1e-6)
