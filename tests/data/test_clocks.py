"""Clocks, sort keys, counts and codes: what is an input, and when the table has to ask."""

import numpy as np
import pandas as pd
import pytest

import metanet
from metanet import MetaMLPRegressor, MetanetError, load_dataset

ROWS = 450
rng = np.random.default_rng(0)
NOISE, OTHER, STEPS = rng.normal(size=ROWS), rng.normal(size=ROWS), np.arange(ROWS)
DAYS, KINDS = pd.date_range("2020-01-01", periods=ROWS), np.repeat([0, 1, 2], ROWS // 3)
SAMPLE = np.sort(rng.choice(250_000, ROWS, replace=False))


@pytest.mark.parametrize(
    "clock",
    [
        pd.date_range("2024", periods=ROWS, freq="s"),
        pd.date_range("2024", periods=ROWS, freq="4min"),
        pd.date_range("2024", periods=ROWS, freq="s").strftime("%H:%M:%S"),
        20 * STEPS + rng.integers(0, 3, ROWS),
        0.02 * STEPS,
        STEPS // 10,
        1.7e9 + rng.exponential(size=ROWS).cumsum(),
        20 * STEPS + np.array([50_000, 0, 90_000])[KINDS],
        20 * STEPS + rng.integers(0, 90, ROWS),
        20 * (STEPS % 280),
    ],
    ids=[
        "date",
        "over a day",
        "time of day",
        "millis",
        "seconds",
        "slow",
        "events",
        "files in another order",
        "late packets",
        "a reboot",
    ],
)
def test_a_clock_gives_no_class_away(clock):
    readings = np.array([[0, 0], [5, 0], [0, 5]])[KINDS] + np.column_stack([NOISE, OTHER])
    data = load_dataset(pd.DataFrame(readings, columns=["a", "b"]).assign(at=clock, y=np.array(list("pqr"))[KINDS]))
    assert list(data.encoding.ignored) == ["at"] and set(data.train.y) == set(data.test.y) == {0, 1, 2}


def test_nor_does_one_in_several_columns():
    at = pd.date_range("2024-01-01 10:40", periods=ROWS, freq="7s")
    frame = pd.DataFrame({"hour": at.hour, "minute": at.minute, "a": 5 * KINDS + NOISE, "y": KINDS})
    assert list(load_dataset(frame).encoding.ignored) == ["hour", "minute"]


@pytest.mark.parametrize("name", ["store_id", "zip", "Store"])
def test_a_panels_shops_are_no_clock_whichever_way_it_is_sorted(name):
    shop, day = np.divmod(STEPS, 30)
    frame = pd.DataFrame({name: 1 + shop, "date": DAYS[day], "a": OTHER, "y": 3 * NOISE[shop] + NOISE / 3})
    for rows in (frame, frame.sort_values("date")):
        data = load_dataset(rows)
        assert name not in data.encoding.ignored and data.in_time_order


def test_a_trend_that_begins_late_is_an_input():
    frame = pd.DataFrame({"day": DAYS, "a": OTHER, "y": NOISE / 2 + np.maximum(0, STEPS - 0.55 * ROWS) / 20})
    assert load_dataset(frame).encoding.features[0].has_trend


def test_a_spreadsheets_count_of_days_is_a_date():
    frame = pd.DataFrame({"day": DAYS, "a": OTHER, "y": NOISE})
    assert load_dataset(frame.assign(day=43_831 + STEPS)).fingerprint() == load_dataset(frame).fingerprint()


@pytest.mark.parametrize("slope", [0, 0.02])
def test_a_trend_is_an_input_only_if_it_helps_on_later_rows_but_the_weekday_always(slope):
    weekend = 3 * (DAYS.weekday > 4)
    (date, _) = load_dataset(
        pd.DataFrame({"day": DAYS, "a": OTHER, "y": weekend + slope * STEPS + NOISE})
    ).encoding.features
    assert date.has_trend == bool(slope) and date.cycles == (7 * 86_400,)


def test_test_rows_have_no_say_in_the_trend():
    frame = pd.DataFrame({"day": DAYS, "a": OTHER, "y": NOISE + np.maximum(0, STEPS - 0.8 * ROWS)})
    assert not load_dataset(frame).encoding.features[0].has_trend


def test_a_month_or_an_hour_that_comes_round_stays():
    frame = pd.DataFrame({"month": 1 + STEPS * 12 // ROWS, "hour": STEPS % 24, "a": OTHER, "y": NOISE})
    assert not load_dataset(frame).encoding.ignored


@pytest.mark.parametrize("shape", [np.sqrt, np.sin, lambda share: share + NOISE / 3 > 5])
@pytest.mark.parametrize("values", [SAMPLE, SAMPLE / 7, SAMPLE[::-1], SAMPLE.round(-3)])
def test_a_sorted_measurement_that_the_target_follows_smoothly_is_an_input(shape, values):
    target = shape(10 * values / values.max())
    frame = pd.DataFrame({"odometer": values, "a": OTHER, "y": target if target.dtype == bool else target + NOISE / 10})
    data = load_dataset(frame)
    assert not data.encoding.ignored and data.splitting.startswith("at random")


@pytest.mark.parametrize(
    ("values", "y", "other_option"),
    [
        (SAMPLE, SAMPLE > 100_000, "drop"),
        (400 + STEPS, np.sin(STEPS / 10) > 0, "drop"),
        (0.5 * STEPS, NOISE.cumsum(), "time"),
        (1 + STEPS, 5 * (STEPS > 300) + NOISE / 3, "time"),
        (STEPS, np.sin(STEPS / 50) + NOISE / 10, "time"),
    ],
    ids=["a sharp threshold", "bands", "a wandering target", "a step", "a counter or an x"],
)
def test_where_the_table_cannot_tell_it_asks_and_takes_either_answer(values, y, other_option):
    frame = pd.DataFrame({"u": values, "a": OTHER, "y": y})
    with pytest.raises(MetanetError, match=rf"--{other_option} u\).*--keep u\)"):
        load_dataset(frame)
    kept = load_dataset(frame, keep="u")
    assert not kept.encoding.ignored and kept.splitting.startswith("at random")
    answered = load_dataset(frame, **{other_option: "u"})
    assert answered.in_time_order if other_option == "time" else "u" in answered.encoding.ignored


def with_effects(name, effects, rows=600, seed=0):
    draw = np.random.default_rng(seed)
    frame = pd.DataFrame({"a": draw.normal(size=rows), "b": draw.normal(size=rows)})
    frame[name] = 1 + draw.integers(0, len(effects), rows)
    return frame.assign(y=frame.a + effects[frame[name] - 1] + 0.3 * draw.normal(size=rows))


@pytest.mark.parametrize(("name", "levels"), [("num_employee", 200), ("household", 7), ("family", 25), ("visits", 90)])
@pytest.mark.parametrize("slope", [0, 3])
@pytest.mark.parametrize("is_sorted", [False, True])
def test_a_count_is_never_a_group(name, levels, slope, is_sorted):
    frame = with_effects(name, slope * np.log(1 + np.arange(levels)))
    if is_sorted and not slope and name == "family":
        frame["y"] += frame[name] / levels  # With no effect at all, this is a sorted list of families.
    data = load_dataset(frame.sort_values(name) if is_sorted else frame)
    assert not data.encoding.ignored and data.train.groups is None


@pytest.mark.parametrize("name", ["num_employee", "household"])
def test_nor_is_a_large_count_that_matters_little_or_only_with_another_column(name):
    frame = with_effects(name, np.zeros(400), rows=2000)
    for effect in (frame[name] / 2000, frame[name] / 100 * frame.b):
        assert not load_dataset(frame.assign(y=frame.y + effect)).encoding.ignored


def test_a_table_sorted_by_postcode_keeps_it_as_a_category():
    frame = with_effects("zip", np.random.default_rng(5).normal(0, 3, 30)).sort_values("zip")
    assert len(load_dataset(frame).encoding.features[2].levels) == 30


def test_a_few_devices_with_one_label_each_are_asked_about():
    device = STEPS % 15
    readings = rng.normal(size=(15, 4))[device] + 0.05 * rng.normal(size=(ROWS, 4))
    frame = pd.DataFrame(readings).assign(unit=np.array(list("abcdefghijklmno"))[device], y=device % 2)
    with pytest.raises(MetanetError, match="--group unit"):
        load_dataset(frame)


@pytest.mark.parametrize(("name", "levels"), [("store_id", 12), ("store_id", 40), ("driver", 12), ("customer_id", 40)])
def test_codes_that_matter_are_asked_about(name, levels):
    effects = np.random.default_rng(5).normal(0, 3, levels)
    frame, new = with_effects(name, effects), with_effects(name, effects, seed=1)
    with pytest.raises(MetanetError, match=rf"--keep {name}\).*--group {name}\)"):
        load_dataset(frame)
    assert load_dataset(frame, group=name).encoding.ignored == {name: "the group"}
    assert repr(name) in load_dataset(frame, drop=name).splitting
    model = MetaMLPRegressor(hidden=0, budget=3000, keep=name, random_state=0).fit(frame.drop(columns="y"), frame.y)
    assert np.std(model.predict(new.drop(columns="y")) - new.y) < 0.5


def test_kept_codes_are_not_held_out_as_stretches():
    frame = with_effects("store_id", np.random.default_rng(5).normal(0, 3, 30)).sort_values("store_id")
    assert load_dataset(frame, keep="store_id").train.groups is None


@pytest.mark.parametrize("arrange", [lambda rows: rows[::-1], lambda rows: rows.sample(frac=1, random_state=0)])
def test_a_users_loss_meets_a_series_in_time_order(arrange):
    frame, in_order = pd.DataFrame({"day": DAYS, "a": OTHER, "y": STEPS + 0.5}), []

    def loss(y, outputs):
        in_order.append((np.diff(y[:, 0]) > 0).all())
        return np.mean((y - outputs) ** 2)

    own = {"test": arrange(frame[400:])}
    for options in ({}, own):
        metanet.train(arrange(frame[:400]), time="day", hidden=0, loss=loss, budget=3000, seed=0, **options)
    metanet.compare(arrange(frame), ["pso", "de"], time="day", loss=loss, runs=2, budget=100, jobs=1)
    assert len(in_order) > 100 and all(in_order)


@pytest.mark.parametrize(
    ("clock", "options"),
    [({"year": 1980 + STEPS // 12, "month": 1 + STEPS % 12}, {}), ({"t": [f"{n} s" for n in STEPS]}, {"time": "t"})],
)
def test_ones_own_test_rows_are_put_in_order_by_any_clock(clock, options):
    frame = pd.DataFrame(clock | {"a": OTHER, "y": STEPS + 0.5})[::-1]
    data = load_dataset(frame[100:], test=frame[:100], **options)
    assert (np.diff(data.train.y[:, 0]) > 0).all() and (np.diff(data.test.y[:, 0]) > 0).all()


def test_a_series_gets_no_interval():
    frame = pd.DataFrame({"day": DAYS, "a": OTHER, "y": NOISE.cumsum()})
    for options in ({}, {"test": frame[400:]}):
        assert metanet.train(frame[:400], "lbfgs", budget=30, seed=0, **options).report["score"]["interval"] is None
