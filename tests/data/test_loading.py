import dataclasses
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.preprocessing import StandardScaler

import metanet
from metanet import Dataset, MetanetError, load_dataset
from metanet.data import Encoding
from metanet.data.splitting.partition import split_rows

ROWS = 200


def table(**columns):
    rng = np.random.default_rng(0)
    label = columns.pop("label", rng.choice(["a", "b"], ROWS))
    return pd.DataFrame({"noise": rng.normal(size=ROWS), **columns, "label": label})


def whole(source, **options):
    return load_dataset(source, validation=0, test=0, **options)


def test_ordinary_numbers_are_standardised_as_scikit_learn_does():
    x = np.random.default_rng(0).normal(50, 7, (ROWS, 3))
    data = whole((x, x[:, 0] * 3))
    np.testing.assert_allclose(data.train.x, StandardScaler().fit_transform(x), atol=1e-6)
    in_units = data.train.y * data.encoding.target_scale + data.encoding.target_mean
    np.testing.assert_allclose(in_units[:, 0], x[:, 0] * 3, rtol=1e-6)
    assert data.train.x.dtype == data.train.y.dtype == np.float32
    assert data.train.x.flags.c_contiguous


def test_missing_cells_and_categories_worked_by_hand():
    frame = pd.DataFrame({"n": [1, None, 3, 1, 3], "c": ["red", "Red ", None, "blue", "red"], "y": [0, 1, 0, 1, 0]})
    data = whole(frame)
    # n, n missing, then c: missing, blue, red
    expected = [[-1, 0, 0, 0, 1], [0, 1, 0, 0, 1], [1, 0, 1, 0, 0], [-1, 0, 0, 1, 0], [1, 0, 0, 0, 1]]
    assert data.train.x.tolist() == expected
    assert Encoding.from_json(data.encoding.to_json()).encode(frame).tolist() == expected


def test_an_outlier_does_not_flatten_the_other_rows():
    values = np.random.default_rng(1).normal(size=ROWS)
    values[0] = 1e6
    assert whole(table(v=values)).train.x[1:, 1].std() > 0.15


def test_a_long_tail_is_compressed_unless_the_target_follows_it():
    values = np.random.default_rng(1).lognormal(0, 2, ROWS)
    for label, shape in ((np.log(values), np.log(values)), (values, values)):
        assert np.corrcoef(whole(table(v=values, label=label)).train.x[:, 1], shape)[0, 1] > 0.98


rng = np.random.default_rng(2)


@pytest.mark.parametrize(
    ("name", "values", "used"),
    [
        ("n", np.arange(ROWS), False),
        ("ticket", 5000 + rng.permutation(ROWS), False),
        ("kept", np.sort(rng.choice(300, ROWS, replace=False)), False),
        ("CustomerID", rng.choice(10**9, ROWS, replace=False), False),
        ("code", [f"X{n}" for n in range(ROWS)], False),
        ("comment", [f"remark number {n % 180}" for n in range(ROWS)], False),
        ("same", [7] * ROWS, False),
        ("nothing", [None] * ROWS, False),
        ("year", 1800 + np.arange(ROWS), False),
        ("year_built", 1800 + np.arange(ROWS), True),
        ("price", np.sort(rng.choice(10**6, ROWS, replace=False)), True),
        ("pulse", rng.integers(40, 180, ROWS), True),
        ("paid", rng.integers(0, 10**6, ROWS), True),
        ("lead", np.where(rng.random(ROWS) < 0.4, "<0.1", rng.random(ROWS).round(4).astype(str)), True),
        ("sale_date", pd.date_range("2020-01-01", periods=ROWS).strftime("%Y%m%d").astype(int), True),
        ("shop_id", rng.integers(0, 5, ROWS), True),
    ],
)
def test_ids_and_idle_clocks_never_become_inputs_and_measurements_always_do(name, values, used):
    data = load_dataset(table(**{name: values}))
    assert (name not in data.encoding.ignored) == used
    assert name in data.describe()


def test_the_only_input_may_count_up():
    assert load_dataset(pd.DataFrame({"n": range(50), "y": np.sin(range(50))})).inputs == 1


def test_many_categories_are_capped():
    values = np.random.default_rng(0).integers(0, 400, 4000)
    assert load_dataset(pd.DataFrame({"town": [f"t{v}" for v in values], "y": values % 2})).inputs == 100


def test_a_date_a_week_later_has_the_same_weekly_inputs():
    data = whole(table(day=pd.date_range("2020-01-01", periods=ROWS)))
    week = data.train.x[:, -2:]
    np.testing.assert_allclose(week[7:], week[:-7], atol=1e-6)
    assert len(np.unique(week.round(3), axis=0)) == 7


@pytest.mark.parametrize(
    ("label", "task"),
    [
        (np.arange(ROWS) % 2 * 2.5, "classification"),
        (np.arange(ROWS) % 7, "classification"),
        (np.arange(ROWS) % 26, "classification"),
        (np.arange(ROWS) % 4 * 0.5, "regression"),
        (rng.poisson(10, ROWS), "regression"),
        (rng.integers(10**5, 10**6, ROWS), "regression"),
    ],
)
def test_the_task_is_guessed(label, task):
    assert load_dataset(table(label=label).rename(columns={"label": "y"})).task == task


@pytest.mark.parametrize(
    ("written", "classes"),
    [
        ("10 9 NA", (9, 10)),
        ("01 02", ("01", "02")),
        ("1.0 2.5", (1.0, 2.5)),
        ("True False", (False, True)),
        ("Yes Yes yes No", ("No", "Yes")),
        ("1.1 1.10", ("1.1", "1.10")),
        ("+ -", ("+", "-")),
        ("AA Aa aa", ("AA", "Aa", "aa")),
        ("EU NA", ("EU", "NA")),
        ("CH MM NA", ("CH", "MM")),
        ("None Mild ?", ("Mild", "None")),
    ],
)
def test_labels_stay_as_written(tmp_path, written, classes):
    (tmp_path / "t.csv").write_text("x,y\n" + "".join(f"{n}.5,{y}\n" for n, y in enumerate(written.split() * 5)))
    assert repr(whole(tmp_path / "t.csv", task="classification").encoding.classes) == repr(classes)


@pytest.mark.parametrize("labels", [("1", "2"), (" <=50K", " >50K"), ("False", "True"), (False, True), (1, 2)])
def test_a_frames_labels_come_back_equal_to_its_own(labels):
    assert repr(load_dataset(table(label=labels * 100)).encoding.classes) == repr(labels)


def test_rows_without_a_target_or_a_weight_are_left_out():
    weight = np.arange(ROWS, dtype=float)
    data = whole(table(label=["a", "b", "b", None] * 50), sample_weight=weight)
    assert data.train.weight.tolist() == [w for w in weight if w and w % 4 != 3]
    assert "50 of 199 rows with no target" in data.describe()


@given(st.lists(st.integers(1, 60), min_size=1, max_size=8), st.integers(0, 100))
def test_splits_share_out_each_class_and_always_train_on_it(counts, seed):
    strata = np.repeat(np.arange(len(counts)), counts)
    parts = split_rows(strata, 0.2, 0.2, seed)
    assert sorted(np.concatenate(parts)) == list(range(len(strata)))
    assert set(strata[parts[0]]) == set(strata)
    for part in parts[1:]:
        assert np.abs(np.bincount(strata[part], minlength=len(counts)) - 0.2 * np.array(counts)).max() <= 2


def test_the_seed_decides_the_split():
    first, again, other = (load_dataset(table(), seed=seed) for seed in (0, 0, 1))
    assert (len(first.train), len(first.validation), len(first.test)) == (120, 40, 40)
    assert first.fingerprint() == again.fingerprint() != other.fingerprint()


def test_test_rows_change_nothing_but_themselves():
    frame = table(size=rng.normal(size=ROWS).astype(object), colour=rng.choice(["red", "blue"], ROWS), flat=0.0)
    before = load_dataset(frame)
    held = np.isin(before.encoding.encode(frame)[:, 0], before.test.x[:, 0])
    frame.loc[held, ["noise", "colour", "flat"]] = [1e9, "green", 5.0]
    frame.loc[np.flatnonzero(held)[:5], "size"] = "tall"
    after = load_dataset(frame)
    assert after.encoding == before.encoding
    assert dataclasses.replace(after, test=before.test).fingerprint() == before.fingerprint() != after.fingerprint()


def test_files_of_ones_own(tmp_path):
    frame = table(v=rng.normal(size=ROWS))
    own = frame[150:].assign(extra=1)[["label", "extra", "v", "noise"]]
    own.iloc[0, 0] = "unheard of"
    own.to_csv(tmp_path / "test.csv", index=False)
    data = load_dataset(frame[:150], test=tmp_path / "test.csv")
    assert (len(data.train), len(data.validation), len(data.test)) == (120, 30, 49)
    assert data.encoding == load_dataset(frame[:150], test=0).encoding
    assert np.array_equal(data.test.x, data.encoding.encode(frame[151:]))
    assert "'unheard of' in row 1" in data.describe()
    x, y = frame[["noise", "v"]].to_numpy(), frame["label"].to_numpy()
    assert load_dataset((x[:150], y[:150]), test=(x[151:], y[151:])).fingerprint() == data.fingerprint()


def test_columns_are_named_as_the_user_knows_them():
    array = np.column_stack([np.arange(ROWS) % 3, rng.normal(size=(ROWS, 2))])
    assert load_dataset(array, target=1).task == load_dataset(pd.DataFrame(array), target=0).task == "classification"
    data = load_dataset(table(**{"Body Mass": array[:, 1], "b": array[:, 2]}), target=["body_mass", "b"], drop="NOISE")
    assert (data.encoding.targets, data.encoding.ignored) == (("Body Mass", "b"), {"noise": "dropped"})


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (table(), {"target": "lable"}, "Did you mean 'label'"),
        (table(), {"drop": ["nose"]}, "Did you mean 'noise'"),
        (table(), {"task": "regresion"}, "Did you mean 'regression'"),
        (table(), {"task": "regression"}, "Regression needs numbers"),
        (table(), {"target": ["noise", "label"]}, "one classifier for each"),
        (table(), {"target": "label", "drop": "label"}, "cannot be dropped"),
        (table(), {"target": "noise", "task": "classification"}, "too many to be classes"),
        (table(), {"drop": "noise"}, "No column is left"),
        (table(), {"validation": 0.5, "test": 0.5}, "no rows for training"),
        (table(), {"test": 20}, "share from 0 up to 1"),
        (table(), {"test": table()[["noise"]]}, "test rows: Missing column: label"),
        (table(), {"seed": -1}, "seed"),
        (table(), {"sample_weight": [1, 2]}, "each of the 200 rows"),
        (table(), {"sample_weight": -np.ones(ROWS)}, "not negative"),
        (table(label=["a"] * ROWS), {}, "only one class"),
        (table(label=[np.inf, *range(ROWS - 1)]), {}, "infinite"),
        (table(label=["oops", *rng.normal(size=ROWS - 1)]), {}, "'oops' in row 1"),
        (table(label=[None] * ROWS), {}, "no values"),
        ((np.ones((3, 2)), [1, 2]), {}, "3 rows, but y has 2"),
        (np.ones(5), {}, "rows and columns"),
        (None, {}, "NoneType"),
        ("irsi", {}, "Did you mean 'iris'"),
        ("missing.csv", {}, "no such file"),
        ("iris", {"target": "x"}, "target cannot be set"),
        ("iris", {"task": "regression"}, "task cannot be set"),
        ("iris", {"test": 0}, "test cannot be set"),
    ],
)
def test_mistakes_name_their_cause(source, options, message):
    with pytest.raises(MetanetError, match=message):
        load_dataset(source, **options)


def test_from_arrays_takes_inputs_as_they_are():
    x = np.array([[10, 0], [20, 0], [30, 0]])
    data = Dataset.from_arrays(x, ["b", "b", "c"], classes=["c", "b", "a"], test=(x[:1], ["a"]))
    assert data.train.x.tolist() == data.encoding.encode(x).tolist() == x.tolist()
    assert (data.train.y.tolist(), data.test.y.tolist(), data.outputs) == ([1, 1, 2], [0], 3)
    assert data.validation.x.shape == (0, 2)
    assert pickle.loads(pickle.dumps(data)).fingerprint() == data.fingerprint()
    assert metanet.load_dataset(data) is data


@pytest.mark.parametrize(
    ("x", "y", "options", "message"),
    [
        ([[np.nan], [1]], [0, 1], {}, "missing or infinite"),
        ([["a"], ["b"]], [0, 1], {}, "numeric"),
        ([[0], [1]], [0], {}, "one y for each row"),
        ([[0], [1]], [0, 5], {"classes": [0, 1]}, "not among the classes"),
        ([[0], [1]], [0, 1], {"test": ([[0, 1]], [0])}, "as many columns"),
    ],
)
def test_from_arrays_refuses(x, y, options, message):
    with pytest.raises(MetanetError, match=message):
        Dataset.from_arrays(x, y, **options)


def test_keep_makes_inputs_of_what_looks_like_ids():
    frame = table(visit=np.arange(ROWS), town=[f"town {n % 150}" for n in range(ROWS)])
    assert set(whole(frame).encoding.ignored) == {"visit", "town"}
    data = whole(frame, keep=["Visit", "town"])
    np.testing.assert_allclose(data.train.x[:, 1:2], StandardScaler().fit_transform(frame[["visit"]]), atol=1e-6)
    assert data.inputs == 2 + 100 and data.train.x[:, 2:].sum() == 2 * 50 + 50
    with pytest.raises(MetanetError, match="both kept and dropped"):
        whole(frame, keep="visit", drop="visit")


def test_a_negative_column_counts_from_the_end():
    rows = np.random.default_rng(0).normal(size=(30, 4))
    encoding = metanet.load_dataset(rows, target=-2, drop="-1").encoding
    assert (encoding.targets, [feature.name for feature in encoding.features]) == (("3",), ["1", "2"])
