"""Rows whose neighbours are alike are held out in stretches, with no help from a name or a stamp."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter
from sklearn.neighbors import KNeighborsClassifier

import metanet
from metanet import Dataset, MetaMLPClassifier, load_dataset
from metanet.data.splitting.stretches import find_stretches
from metanet.training import auto


def takes(labels, rows=(20, 60), noise=0.05, seed=0):
    """A table in which the labels are chance, and each row's take. A row's weight is its number, from 1."""
    rng = np.random.default_rng(seed)
    take = np.repeat(np.arange(len(labels)), rng.integers(*rows, len(labels)))
    x = rng.normal(size=(len(labels), 5))[take] + noise * rng.normal(size=(len(take), 5))
    return pd.DataFrame(x, columns=list("abcde")).assign(y=np.array(list("pqr"))[np.asarray(labels)[take]]), take


def positions(frame, **options):
    """The data set, and the table's rows in each of its splits."""
    data = load_dataset(frame, sample_weight=1 + np.arange(len(frame)), **options)
    return data, [split.weight.astype(int) - 1 for split in (data.train, data.validation, data.test)]


def walks(rows=1000, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, 4)).cumsum(axis=0), columns=list("abcy"))


MIXED, BY_CLASS = np.random.default_rng(0).integers(0, 3, 60), np.repeat([0, 1, 2], 20)


@pytest.mark.parametrize(
    ("labels", "rows"),
    [(MIXED, (20, 60)), (MIXED, (4, 7)), (BY_CLASS, (20, 60)), (np.repeat([0, 1, 2], 3), (90, 110))],
    ids=["mixed", "visits", "by class", "three of each class"],
)
@pytest.mark.parametrize("seed", range(3))
def test_no_take_is_parted_and_every_class_is_learnt(labels, rows, seed):
    frame, take = takes(labels, rows, seed=seed)
    data, parts = positions(frame, seed=seed)
    assert sum(len(set(take[part])) for part in parts) == len(labels)
    assert set(data.train.y) == {0, 1, 2} and 0.1 < len(data.test) / data.rows < 0.3
    assert "unbroken stretches" in data.splitting


def with_stamp(frame, form):
    return frame.assign(stamp=pd.date_range("2024-03-05", periods=len(frame), freq="100ms").strftime(form))


@pytest.mark.parametrize(
    "frame",
    [
        takes(MIXED, noise=0.5)[0],
        with_stamp(takes(MIXED)[0], "%Y%m%d_%H%M%S"),
        with_stamp(takes(BY_CLASS)[0], "%Y-%m-%d %H:%M:%S.%f"),
        with_stamp(takes(BY_CLASS)[0], "%Y-%m-%d %H:%M:%S.%f").sample(frac=1, random_state=0),
        pd.concat([takes(MIXED)[0]] * 2),
    ],
    ids=["noisy", "unreadable stamp", "by class with a date", "the same, shuffled", "written twice"],
)
def test_a_model_that_memorises_gains_nothing(frame):
    def error(**options):
        data = load_dataset(frame, target="y", **options)
        return 1 - KNeighborsClassifier(1).fit(data.train.x, data.train.y).score(data.test.x, data.test.y)

    assert np.mean([error(seed=seed) for seed in range(4)]) > 0.5 > 0.3 > error(shuffle=True)


@pytest.mark.parametrize("keep", [[], ["shop_id"]])
def test_an_unrelated_id_hides_no_recording(keep):
    frame, take = takes(MIXED)
    _, parts = positions(
        frame.assign(shop_id=np.random.default_rng(0).integers(0, 15, len(frame))), target="y", keep=keep
    )
    assert sum(len(set(take[part])) for part in parts) == len(MIXED)


@pytest.mark.parametrize("width", [32, 100])
def test_windows_of_a_raw_signal_are_cut_where_they_stop_overlapping(width):
    signals = np.random.default_rng(0).normal(size=(12, 10 * width))
    cut = np.lib.stride_tricks.sliding_window_view(signals, width, axis=1)[:, :: width // 4]
    take = np.repeat(np.arange(12), cut.shape[1])
    _, parts = positions(pd.DataFrame(cut.reshape(-1, width)).add_prefix("s").assign(y=take % 2))
    assert sum(len(set(take[part])) for part in parts) == 12


def test_a_drift_that_never_ends_is_tested_on_its_last_rows():
    data, (train, validation, test) = positions(walks())
    assert train.max() < validation.min() <= validation.max() < test.min() == 800
    np.testing.assert_array_equal(data.previous[1:], data.test.y[:-1])


def test_sensors_that_take_turns_drift_too():
    frame = pd.concat([walks(500, seed) for seed in range(3)]).sort_index(kind="stable")
    assert "neighbouring rows are alike" in load_dataset(frame).splitting


def test_one_drifting_take_of_each_class_leaves_each_in_training_and_in_test():
    data = load_dataset(walks(1500).assign(y=np.repeat(list("pqr"), 500)))
    assert "neighbouring rows are alike" in data.splitting
    assert set(data.train.y) == set(data.test.y) == {0, 1, 2}


def test_a_class_that_appears_late_in_a_series_is_learnt():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"day": pd.date_range("2020", periods=300), "a": rng.normal(size=300)})
    data = load_dataset(frame.assign(y=[*rng.choice(["p", "q"], 290), *"r" * 10]))
    assert data.in_time_order and set(data.train.y) == {0, 1, 2}


def independent(rows=600):
    rng = np.random.default_rng(0)
    size, kind = rng.normal(size=rows), rng.integers(0, 4, rows)
    frame = pd.DataFrame({"kind": np.array(list("tuvw"))[kind], "site": rng.integers(0, 3, rows), "reach": size})
    frame[list("abc")] = (size + kind)[:, None] + 0.3 * rng.normal(size=(rows, 3))
    return frame.assign(y=size + kind + 0.3 * rng.normal(size=rows))


@pytest.mark.parametrize("keys", [[], ["y"], ["reach"], ["kind"], ["kind", "site"], ["kind", "site", "reach"]])
@pytest.mark.parametrize("ascending", [True, False])
def test_sorting_independent_rows_changes_nothing(keys, ascending):
    frame = independent().sort_values(keys, ascending=ascending)
    data = load_dataset(frame)
    assert data.fingerprint() == load_dataset(frame, shuffle=True).fingerprint() and not data.encoding.ignored


def test_a_designed_experiment_is_split_at_random():
    plan = pd.DataFrame(product([3, 1, 2], range(4), [0.1, 0.2, 0.4], range(5)), columns=list("abcd"))
    assert load_dataset(plan.assign(y=plan.a * plan.b + plan.c)).splitting.startswith("at random")


def test_the_real_tables_are_not_taken_for_series(shared_data):
    for name in ("thyroid1", "heart1", "horse1", "soybean1", "gene1"):
        assert load_dataset(name).train.groups is None and not load_dataset(name).in_time_order
    for file, target in (("uci/wine.data", 1), ("uci/iris.data", None), ("tables/penguins.csv", "species")):
        assert load_dataset(shared_data / file, target=target).splitting.startswith("at random")


@pytest.mark.parametrize("door", ["table", "own test rows", "arrays", "estimator"])
def test_autos_folds_part_no_take(monkeypatch, door):
    plans, plan = [], auto.CrossValidation
    monkeypatch.setattr(auto, "CrossValidation", lambda *given: plans.append(plan(*given)) or plans[-1])
    frame, _ = takes(MIXED, (10, 20))
    x, quick = frame[list("abcde")].to_numpy(), {"budget": 200_000, "hidden": 0}
    if door == "estimator":
        MetaMLPClassifier(**quick, random_state=0).fit(x, frame.y)
    else:
        options = {"test": takes(MIXED, seed=1)[0]} if door == "own test rows" else {}
        metanet.train(Dataset.from_arrays(x, frame.y) if door == "arrays" else frame, **quick, **options, seed=0)
    assert len(plans[0].folds) == 5
    for rows, held in plans[0].folds:
        distances, _ = KNeighborsClassifier(1).fit(rows.data.train.x, rows.data.train.y).kneighbors(held.x)
        assert distances.min() > 0.2  # Within a take, the nearest row is about 0.1 away.


def test_a_studys_folds_part_no_take():
    frame, take = takes(BY_CLASS)
    data, _ = positions(frame)
    for fold in (data.resample(1, number, 5) for number in range(5)):
        assert not set(take[fold.train.weight.astype(int) - 1]) & set(take[fold.test.weight.astype(int) - 1])
        assert set(fold.train.y) == {0, 1, 2}


def test_the_interval_of_ones_own_test_rows_counts_takes_and_not_rows():
    frame, own = takes(MIXED)[0], takes(MIXED, seed=1)[0]
    low, high = metanet.train(frame, "lbfgs", test=own, budget=300, seed=0).report["score"]["interval"]
    assert high - low > 15  # 2,400 independent rows would give 4.


def test_a_published_series_gets_folds_in_order(tmp_path):
    header = "bool_in=0\nreal_in=3\nbool_out=0\nreal_out=1\n"
    header += "training_examples=500\nvalidation_examples=250\ntest_examples=250\n"
    (tmp_path / "t.dt").write_text(header + walks().to_csv(sep=" ", header=False, index=False))
    data = load_dataset(tmp_path / "t.dt")
    assert data.train.times.max() < data.validation.times.min()


@given(st.integers(0, 1000), st.sampled_from([0.8, 0.95, 0.999]), st.integers(30, 600), st.integers(1, 4))
def test_stretches_are_unbroken_and_never_one(seed, memory, rows, width):
    x = lfilter([1], [1, -memory], np.random.default_rng(seed).normal(size=(width + 1, rows)))
    found = find_stretches(list(x[1:]), x[:1].T, np.arange(rows))
    if found is not None:
        assert found.numbers[0] == 0 and set(np.diff(found.numbers)) == {0, 1} and found.numbers[-1] >= 4


@given(st.integers(0, 1000), st.integers(30, 300), st.integers(1, 8))
def test_shuffled_rows_have_no_stretches(seed, rows, width):
    x = np.random.default_rng(seed).normal(size=(width + 1, rows)).cumsum(axis=1)
    assert find_stretches(list(x[1:]), x[:1].T, np.random.default_rng(seed).permutation(rows)) is None
