"""What is guessed about columns and targets, and that each doubtful guess is reported with its remedy."""

import numpy as np
import pandas as pd
import pytest

import metanet
from metanet import load_dataset
from metanet.data.encoding import encoding, inputs

ROWS = 300
rng = np.random.default_rng(0)
NOISE, STEPS = rng.normal(size=ROWS), np.arange(ROWS)
SORTED_CLASSES = np.repeat(["p", "q", "r"], ROWS // 3)
RISING = 100_000 + rng.integers(1, 200, ROWS).cumsum()


@pytest.mark.parametrize(
    ("name", "values", "y", "used"),
    [
        ("order_number", RISING, SORTED_CLASSES, False),
        ("invoice", RISING, SORTED_CLASSES, False),
        ("invoice", RISING[::-1], np.sort(NOISE), False),
        ("ticket", 7000 + STEPS, SORTED_CLASSES, False),
        ("ticket", 7000 + STEPS, np.sort(NOISE), False),
        ("row", STEPS, NOISE.cumsum(), False),
        ("wavelength", 400 + STEPS, SORTED_CLASSES, True),
        ("lambda", 400 + STEPS, np.sin(STEPS / 30), True),
        ("setting", 5 * STEPS, NOISE + STEPS / 100, True),
        ("millis", 5 * STEPS, NOISE, False),
        ("number_of_rooms", rng.integers(1, 9, ROWS), NOISE, True),
        ("humidity", rng.integers(20, 90, ROWS), NOISE, True),
        ("income", RISING, SORTED_CLASSES, True),
    ],
)
def test_ids_and_measurements(name, values, y, used):
    frame = pd.DataFrame({name: values, "other": rng.normal(size=ROWS), "y": y})
    for seed in range(4):
        data = load_dataset(frame, seed=seed)
        assert (name not in data.encoding.ignored) == used
    assert used or f"--keep {name}" in data.describe()


COUNTS = (60 + 15 * np.random.default_rng(1).normal(size=2000)).round()
UNEVEN_CODES = np.random.default_rng(1).geometric(0.15, 2000).clip(max=25)


@pytest.mark.parametrize(
    ("name", "values", "task"),
    [
        *((name, COUNTS, "regression") for name in ("digital_sales", "class_size", "prototype", "label")),
        *((name, UNEVEN_CODES, "regression") for name in ("newsletter_clicks", "group_size", "typed_words")),
        *((name, UNEVEN_CODES, "classification") for name in ("class", "LeafType", "category_id")),
    ],
)
def test_values_decide_the_task_and_then_whole_words(name, values, task):
    assert load_dataset(pd.DataFrame({"x": np.sin(np.arange(2000)), name: values})).task == task


@pytest.mark.parametrize(
    "labels",
    [
        "Na K Ca Mg",
        "NA K CA MG",
        "NA EU APAC",
        "AABB AaBb aabb AAbb",
        "038 38 250.0 V45",
        "250 250.0 E11",
        "Mbps MBps",
        "Nat Ann",
    ],
)
def test_labels_that_are_each_common_stay_apart(tmp_path, labels):
    column = rng.choice(labels.split(), ROWS)
    pd.DataFrame({"x": NOISE, "kind": column, "y": column}).to_csv(tmp_path / "t.csv", index=False)
    data = load_dataset(tmp_path / "t.csv", validation=0, test=0)
    assert np.array(data.encoding.classes)[data.train.y].tolist() == column.tolist()
    assert np.array(data.encoding.features[1].levels)[data.train.x[:, 1:].argmax(axis=1)].tolist() == column.tolist()


def test_merges_are_reported_and_can_be_overruled():
    y = ["Male"] * 100 + ["male"] * 100 + ["AaBb"] * 92 + ["aabb"] * 2 + ["?"] * 6
    frame = pd.DataFrame({"x": NOISE, "y": y})
    data = load_dataset(frame)
    assert (data.encoding.classes, data.rows) == (("AaBb", "Male"), 294)
    assert all(
        text in data.describe() for text in ("'male' as 'Male'", "'aabb' as 'AaBb'", "'?' as missing", "--keep y")
    )
    assert load_dataset(frame, keep="y").encoding.classes == tuple(sorted(set(y)))


def test_a_missing_cell_is_not_sodium():
    coder = load_dataset(pd.DataFrame({"ion": ["Na", "K", None] * 100, "y": NOISE})).encoding
    assert coder.features[0].levels == ("", "K", "Na")
    assert coder.encode({"ion": ["Na", "NA", None]}).argmax(axis=1).tolist() == [2, 0, 0]


@pytest.mark.parametrize("target", [None, ["is_0", "is_1", "is_2"]])
@pytest.mark.parametrize("dtype", [int, bool])
def test_one_hot_columns_are_one_target(tmp_path, target, dtype):
    level = np.digitize(NOISE, [-0.5, 0.5])
    frame = pd.get_dummies(pd.DataFrame({"x": NOISE, "is": level}), columns=["is"], dtype=dtype)
    metanet.train(frame, "lbfgs", target=target, budget=600, seed=0).save(tmp_path / "m")
    table = metanet.load_model(tmp_path / "m").predict_table({"x": [-1.5, 0, 1.5]})
    assert table.to_dict("list") == {"prediction": ["is_0", "is_1", "is_2"]}
    assert len(load_dataset(frame, target=target, test=frame[:9]).test) == 9
    assert load_dataset(frame, target=["is_0", "is_1", "is_2"], task="regression").task == "regression"
    assert load_dataset(frame, target=["is_0", "is_1"]).task == "regression"
    assert "'is_0', 'is_2' are one-hot with the target" in load_dataset(frame, target="is_1").describe()


@pytest.mark.parametrize("wild", [1e9, -9999.0, 500.0])
def test_a_wild_target_does_not_ruin_the_model(wild):
    frame = pd.DataFrame({"x": NOISE, "y": 50 + 10 * NOISE})
    frame.loc[5, "y"] = wild
    for seed in range(4):
        data = load_dataset(frame, seed=seed)
        assert data.rows == ROWS and "wild value" in data.describe() and "row 6" in data.describe()
        model = metanet.train(data, "lbfgs" if seed else "auto", budget=1500, seed=0)
        np.testing.assert_allclose(model.predict({"x": [-1.0, 0.0, 1.0]}), [40, 50, 60], atol=1)
    assert load_dataset(frame, keep="y", test=0, validation=0).train.weight is None


def test_a_code_for_unknown_in_many_rows_is_wild_too():
    y = np.where(STEPS % 25, 50 + 10 * NOISE, -9999)
    assert load_dataset((NOISE[:, None], y)).encoding.scales[0] == pytest.approx(10, abs=2)


def test_a_long_tailed_target_is_seldom_called_wild():
    tables = [(NOISE[:, None], np.random.default_rng(seed).lognormal(0, 1 + seed % 2, ROWS)) for seed in range(40)]
    assert all(load_dataset(table).train.weight is None for table in tables)


@pytest.mark.parametrize(
    ("leak", "y", "named"),
    [
        (np.where(NOISE > 0, "paid", "open"), NOISE > 0, True),
        (np.where(NOISE > 1, rng.uniform(5, 9, ROWS), np.nan), NOISE > 1, True),
        (np.exp(3 * NOISE), 2.5 * np.exp(3 * NOISE), True),
        (NOISE + rng.normal(0, 0.3, ROWS), NOISE > 0, False),
        (NOISE + rng.normal(0, 0.3, ROWS), NOISE, False),
        (rng.choice(list("abc"), ROWS), NOISE > 2, False),
    ],
)
def test_a_column_that_alone_gives_the_target_away_is_named(leak, y, named):
    text = load_dataset(pd.DataFrame({"later": leak, "other": np.sin(STEPS), "y": y})).describe()
    assert ("'later' alone gives the target away" in text) == named
    assert "'other' alone" not in text


def test_sparse_inputs_are_the_dense_ones(monkeypatch):
    frame = pd.DataFrame({name: rng.choice([f"{name}{n}" for n in range(15)], ROWS) for name in "abc"})
    frame = frame.assign(gappy=np.where(NOISE > 1, np.nan, NOISE), flag=NOISE > 0, y=frame.a > "a4")
    dense = load_dataset(frame)
    monkeypatch.setattr(inputs, "_LARGE_BYTES", 0)
    sparse = load_dataset(frame)
    x = sparse.train.x
    assert isinstance(x, encoding.SparseInputs) and sparse.fingerprint() == dense.fingerprint()
    assert np.array_equal(x, dense.train.x) and np.array_equal(x[3], dense.train.x[3])
    assert (x.sum(), (x * 2)[:, 1].tolist()) == (dense.train.x.sum(), (2 * dense.train.x[:, 1]).tolist())
    for ours, plain in zip(inputs.statistics(x), inputs.statistics(dense.train.x), strict=True):
        np.testing.assert_allclose(ours, plain, atol=1e-12)
    centre, scale = rng.random((2, dense.inputs), np.float32)
    assert np.array_equal(inputs.standardised(x, centre, scale), (dense.train.x - centre) / scale)
    model = metanet.train(sparse, budget=3000, seed=0)
    assert model.predict(frame).tolist() == frame.y.tolist()
