"""No split lets a model meet its test rows, their relatives or their future."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import metanet
from metanet import Dataset, MetanetError, load_dataset
from metanet.data.splitting.partition import fold_rows, split_rows
from metanet.training import auto


def noise(rows=200, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 4)).round(4), columns=list("abcd"))
    return frame.assign(y=rng.choice(["p", "q"], rows))


def visits(name="patient_id", ids=None, people=40, each=5):
    """The column `who` is each row's person plus a little, so that tests can follow people through the encoding."""
    frame = noise(people).loc[np.repeat(np.arange(people), each)]
    frame[list("abcd")] += np.random.default_rng(1).normal(0, 0.05, (len(frame), 4))
    frame.insert(0, name, np.asarray(ids if ids is not None else 1000 + np.arange(people))[frame.index])
    return frame.drop(columns="y").assign(who=frame.index + 0.25).reset_index(drop=True)


def series(rows=120, **columns):
    rng = np.random.default_rng(0)
    return pd.DataFrame({**columns, "noise": rng.normal(size=rows), "y": np.arange(rows) + 0.5})


def targets(data):
    """Each split's targets in the table's units."""
    splits = data.train, data.validation, data.test
    return [(s.y[:, 0] * data.encoding.target_scale + data.encoding.target_mean).round(2) for s in splits]


def are_apart(*parts):
    sets = [{np.asarray(item).tobytes() for item in part} for part in parts]
    return all(sets) and len(set().union(*sets)) == sum(map(len, sets))


def inputs_are_apart(data):
    return are_apart(data.train.x, data.validation.x, data.test.x)


def is_tested_on_the_future(data):
    train, validation, test = targets(data)
    return train.max() < validation.min() <= validation.max() < test.min()


@pytest.mark.parametrize(
    "frame",
    [
        pd.concat([noise()] * 3),
        pd.concat([noise(), noise()[:30]]),
        pd.concat([noise()] * 2).assign(row=range(400))[["row", *"abcdy"]],
        pd.concat([noise(), noise().assign(y=noise(seed=1).y)]),
        pd.concat([noise()[["a", "y"]]] * 4),
        pd.concat([pd.DataFrame(np.random.default_rng(0).choice(list("uvw"), (200, 9)))] * 2),
    ],
    ids=["thrice", "some", "under other ids", "with other labels", "one input", "categories"],
)
def test_copies_stay_on_one_side(frame):
    for seed in range(3):
        data = load_dataset(frame, seed=seed)
        assert inputs_are_apart(data) and data.rows == len(frame)
        assert abs(len(data.test) / data.rows - 0.2) < 0.03
    assert "copies stay on one side" in data.describe()
    assert not inputs_are_apart(load_dataset(frame, shuffle=True))


@pytest.mark.parametrize("rows", [40, 2000])
def test_rows_that_are_equal_by_chance_are_split_as_any_others(rows):
    frame = pd.DataFrame(np.random.default_rng(0).choice(["yes", "no"], (rows, 4)))
    assert load_dataset(frame).fingerprint() == load_dataset(frame, shuffle=True).fingerprint()


def test_many_observations_of_a_few_towns_are_no_copies():
    rng = np.random.default_rng(0)
    frame = noise(12).loc[rng.integers(0, 12, 600)].assign(y=rng.normal(size=600))
    assert load_dataset(frame).train.groups is None


def test_no_test_wine_is_a_copy_of_one_that_was_learnt(shared_data):
    for seed in range(5):
        assert inputs_are_apart(load_dataset(shared_data / "tables/winequality-red.csv", seed=seed))


@pytest.mark.parametrize(
    ("frame", "options"),
    [
        (visits(), {}),
        (visits().sample(frac=1, random_state=0), {}),
        (visits("SubjectID", [f"S{n}" for n in range(40)]), {}),
        (visits("Patient No."), {}),
        (visits("participant", people=6, each=30), {}),
        (visits("plot", [f"{n:x}z" for n in range(40)]).sample(frac=1, random_state=0), {}),
        (visits("plot"), {}),
        (visits("plot", np.arange(40) * 0.5), {"group": "Plot"}),
        (visits(), {"drop": "patient_id"}),
        (visits(), {"group": "patient_id", "shuffle": True}),
    ],
)
def test_a_persons_rows_stay_on_one_side_and_the_id_is_no_input(frame, options):
    data = load_dataset(frame, **options)
    assert are_apart(*targets(data))
    assert frame.columns[0] in data.encoding.ignored and repr(frame.columns[0]) in data.splitting


@pytest.mark.parametrize("options", [{"shuffle": True}, {"keep": "patient_id"}])
def test_the_guess_of_a_group_can_be_overruled(options):
    data = load_dataset(visits(), **options)
    assert not are_apart(*targets(data)) and not data.encoding.ignored


@pytest.mark.parametrize("name", ["shop_id", "zip", "rooms", "ID_length"])
def test_categories_and_counts_are_no_groups(name):
    values = np.random.default_rng(0).integers(0, 5 if name == "shop_id" else 40, 400)
    data = load_dataset(noise(400).assign(**{name: values}), target="y")
    assert data.train.groups is None and not data.encoding.ignored


def test_a_school_subject_is_no_person():
    assert not load_dataset(
        noise(300).assign(subject=["art", "law", "bio", "maths", "music"] * 60), target="y"
    ).encoding.ignored


@pytest.mark.parametrize("mark", [list("uvwx"), pd.date_range("2024", periods=4)])
def test_a_bookkeeping_column_hides_no_copies(mark):
    frame = pd.concat([noise(80).assign(source=each, y=np.arange(80) + 0.5) for each in mark])
    assert are_apart(*targets(load_dataset(frame, target="y")))


@pytest.mark.parametrize("label", [None, "number", "text"])
def test_people_are_known_by_what_does_not_change(label):
    who = np.repeat(np.arange(60), 5)
    frame = noise(300).assign(a=noise(60).a.to_numpy()[who], b=noise(60).b.to_numpy()[who])
    frame = frame.assign(**{label: who * 7 if label == "number" else [f"k{n}" for n in who]} if label else {})
    data = load_dataset(frame.assign(y=np.random.default_rng(0).permutation(60)[who] + 0.5), target="y")
    assert are_apart(*targets(data)) and list(data.encoding.ignored) == [label] * bool(label)


def test_measurements_that_follow_each_other_tie_no_rows():
    celsius = np.random.default_rng(0).integers(0, 40, 200)
    assert load_dataset(noise().assign(celsius=celsius, kelvin=celsius + 273), target="y").train.groups is None


def test_people_in_ones_own_test_table_are_counted():
    assert (
        "40 values of 'patient_id' are in your test rows" in load_dataset(visits()[::2], test=visits()[1::2]).describe()
    )


def test_copies_under_another_id_join_their_groups():
    frame = pd.concat([visits(), visits()[:50].assign(patient_id=lambda rows: rows.patient_id + 500)])
    assert all(are_apart(*targets(load_dataset(frame, seed=seed))) for seed in range(5))


DAYS = pd.date_range("2020-01-01", periods=120)


@pytest.mark.parametrize(
    ("frame", "options"),
    [
        (series(when=DAYS), {}),
        (series(when=DAYS.strftime("%d/%m/%Y")), {}),
        (series(when=DAYS)[::-1], {}),
        (series(when=DAYS.where(np.arange(120) % 30 != 7)), {}),
        (series(when=DAYS), {"drop": "when"}),
        (series(when=np.repeat(DAYS[:40], 3)), {}),
        (series(year=2015 + np.arange(120) // 24, month=np.arange(120) // 2 % 12 + 1), {}),
        (series(year=2015 + np.arange(120) // 60, week=np.arange(120) % 60, day=1), {}),
        (series(week=pd.date_range("2020", periods=120, freq="W").strftime("%G-W%V")), {}),
        (series(period=[f"Q{n % 4 + 1} {1950 + n // 4}" for n in range(120)]), {}),
        (series(period=[f"{1950 + n // 12}M{n % 12 + 1:02}" for n in range(120)]), {}),
        (series(Week=np.arange(120)), {}),
        (series(when=DAYS).sample(frac=1, random_state=0), {"time": "when"}),
        (series(tick=np.arange(120) * 0.1), {"time": "tick"}),
        (series(), {"shuffle": False}),
    ],
)
def test_a_series_is_tested_on_its_future(frame, options):
    data = load_dataset(frame, **options)
    assert is_tested_on_the_future(data) and len(data.test) == 24
    assert data.in_time_order and "future" in data.describe()


@pytest.mark.parametrize(
    ("frame", "options"),
    [
        (series(when=DAYS), {"shuffle": True}),
        (series(when=DAYS).sample(frac=1, random_state=0), {}),
        (series(day=np.arange(120) % 7), {}),
        (series(date_of_birth=DAYS), {}),
        (series(years_of_experience=np.arange(120) / 4), {}),
        (series(hour=[f"{7 + n % 12}:00" for n in range(120)]), {}),
    ],
)
def test_other_tables_are_split_at_random(frame, options):
    assert not load_dataset(frame, **options).in_time_order


def test_each_shop_is_forecast_beside_its_own_previous_value():
    shop, week = np.divmod(np.arange(15 * 30), 30)
    data = load_dataset(pd.DataFrame({"shop_id": shop, "date": DAYS[week], "sales": 100.5 * shop + week}))
    assert (targets(data)[2] % 100.5 >= 24).all() and not data.encoding.ignored
    np.testing.assert_allclose((data.test.y - data.previous) * data.encoding.target_scale, 1, atol=1e-3)


def test_people_who_come_and_go_are_held_out_whole_and_last():
    frame = visits().assign(date=pd.date_range("2020-01-01", periods=200))
    assert is_tested_on_the_future(load_dataset(frame, target="who"))


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (visits(), {"group": "patient"}, "Did you mean 'patient_id'"),
        (visits(), {"group": "who"}, "cannot also be the group"),
        (visits(), {"group": ["a", "b"]}, "group must be"),
        (visits(ids=[1] * 40), {"group": "patient_id"}, "too few groups"),
        (series(when=DAYS), {"time": "when", "shuffle": True}, "both shuffled"),
        (series(when=list("abc") * 40), {"time": "when"}, "dates or numbers"),
        (series(when=[None, *np.random.default_rng(0).random(119)]), {"time": "when"}, "no time for"),
        (series(), {"shuffle": "yes"}, "True or False"),
        ("iris", {"group": "species"}, "group cannot be set"),
    ],
)
def test_mistakes_name_their_cause(frame, options, message):
    with pytest.raises(MetanetError, match=message):
        load_dataset(frame, **options)


@given(st.lists(st.tuples(st.integers(0, 14), st.integers(0, 2)), min_size=1, max_size=80), st.integers(0, 50))
def test_no_group_is_ever_parted_and_no_row_or_class_lost(rows, seed):
    groups, y = np.array(rows).T
    parts = split_rows(y, 0.2, 0.2, seed, groups)
    assert sorted(np.concatenate(parts)) == list(range(len(y)))
    assert sum(len(set(groups[part])) for part in parts) == len(set(groups))
    folds = fold_rows(y, 3, np.random.default_rng(seed), groups)
    for known, held in folds:
        assert not set(groups[known]) & set(groups[held]) and len(known) + len(held) == len(y)
        assert set(y[known]) == set(y)
    assert set(y[parts[0]]) == set(y)
    folds = fold_rows(y[:, None].astype(float), 3, np.random.default_rng(seed), groups)
    assert len(set(groups)) < 2 or sorted(np.concatenate([held for _, held in folds])) == list(range(len(y)))


@given(st.lists(st.integers(0, 30), min_size=1, max_size=80))
def test_nothing_is_ever_learnt_from_the_future(moments):
    times, y = np.array(moments, float), np.zeros(len(moments), int)
    train, validation, test = split_rows(y, 0.2, 0.2, 0, times=times)
    assert len(train) and (len(set(moments)) < 3 or (len(validation) and len(test)))
    for known, held in [(train, validation), (validation, test), *fold_rows(y, 4, None, times=times)]:
        assert times[known].max(initial=-1) < times[held].min(initial=99)


@pytest.mark.parametrize("kind", ["copies", "arrays", "groups", "series"])
def test_autos_folds_keep_to_the_same_rules(monkeypatch, kind):
    plans, plan = [], auto.CrossValidation
    monkeypatch.setattr(auto, "CrossValidation", lambda *given: plans.append(plan(*given)) or plans[-1])
    twice = pd.concat([noise(60)] * 2)
    arrays = Dataset.from_arrays(twice[list("abcd")], twice.y)
    source = {"copies": twice, "arrays": arrays, "groups": visits(), "series": series(when=DAYS)}[kind]
    metanet.train(source, budget=200_000, hidden=0, seed=0)
    assert len(plans[0].folds) == 5
    for rows, held in plans[0].folds:
        known = rows.data.train
        assert are_apart(known.x, held.x) if kind in ("copies", "arrays") else are_apart(known.y, held.y)
        assert kind != "series" or known.y.max() < held.y.min()


def test_independent_rows_are_split_as_the_first_release_did():
    # These rows come from the first release's load_dataset with seed 0.
    for frame, options in ((series(20), {}), (series(20, when=DAYS[:20]), {"shuffle": True})):
        assert (targets(load_dataset(frame, **options))[2] - 0.5).tolist() == [1, 9, 14, 15]


def test_folds_hold_each_person_once_and_refit_the_encoding():
    data = pickle.loads(pickle.dumps(load_dataset(visits())))
    folds = [data.resample(3, fold, 4) for fold in range(4)]
    tested = [targets(fold)[2] for fold in folds]
    assert are_apart(*tested) and sum(map(len, tested)) == 200
    for fold in folds:
        assert are_apart(*targets(fold))
        np.testing.assert_allclose(fold.train.x.mean(axis=0), 0, atol=1e-5)
    assert data.resample(7).fingerprint() == load_dataset(visits(), seed=7).fingerprint()
    assert all(is_tested_on_the_future(load_dataset(series(when=DAYS)).resample(0, n, 3)) for n in range(3))


def test_only_a_table_that_we_split_can_be_split_again():
    iris = load_dataset("iris")
    assert iris.resample(4).fingerprint() == load_dataset("iris", seed=4).fingerprint()
    assert (iris.resample(4).name, iris.resample(4).credit) == ("iris", iris.credit)
    for data in (replace(iris, test=iris.train), load_dataset(noise(), test=noise(seed=1))):
        with pytest.raises(MetanetError, match="its own splits"):
            data.resample(0)


def test_copies_in_ones_own_test_table_are_counted():
    own = pd.concat([noise()[:7], noise(20, seed=1)])
    assert "7 of your 27 test rows copy" in load_dataset(noise(), test=own, validation=0).describe()


def test_a_frames_index_splits_the_rows_but_is_not_needed_to_predict():
    frame = series(code=[f"row {n}" for n in range(120)]).set_index(DAYS)
    assert is_tested_on_the_future(load_dataset(frame))
    assert are_apart(*targets(load_dataset(visits().set_index("patient_id"))))
    model = metanet.train(frame, "lbfgs", budget=30)
    np.testing.assert_array_equal(model.predict(frame.to_numpy()), model.predict(frame))
