"""A unit after every number of a column."""

import numpy as np
import pandas as pd
import pytest

import metanet
from metanet import MetanetError, load_dataset

rng = np.random.default_rng(0)
MASS = rng.normal(75, 15, 200).round(1)
PLAIN = pd.DataFrame({"mass": MASS, "age": rng.integers(20, 70, 200), "y": 2 * MASS + rng.normal(size=200)})


def written(form, values=MASS):
    return [form.format(value) for value in values]


@pytest.mark.parametrize(
    "form",
    ["{} kg", "{}kg", "{} °C", "{}°", "{} km/h", "{} m²", "{} m2", "{} µg/L", "{} years", "{} sq ft", "{} l/100km"],
)
def test_one_unit_gives_the_same_data_as_none(tmp_path, form):
    PLAIN.assign(mass=written(form)).to_csv(tmp_path / "t.csv", index=False)
    assert load_dataset(tmp_path / "t.csv").fingerprint() == load_dataset(PLAIN).fingerprint()


def test_so_do_decimal_commas_other_capitals_and_a_target_with_a_unit():
    cells = [text.replace(".", ",") for text in written("{} kg", MASS[:100]) + written("{} KG", MASS[100:])]
    frame = PLAIN.assign(mass=cells, y=written("{} cm", PLAIN.y))
    assert load_dataset(frame).fingerprint() == load_dataset(PLAIN).fingerprint()


def test_a_saved_model_reads_its_own_unit_or_none_but_no_other(tmp_path):
    metanet.train(PLAIN.assign(mass=written("{} kg")), "lbfgs", budget=600, seed=0).save(tmp_path / "m")
    model = metanet.load_model(tmp_path / "m")
    np.testing.assert_allclose(model.predict({"mass": ["70 kg", "70"], "age": [40, 40]}), 140, atol=2)
    with pytest.raises(MetanetError, match="'154 lb'"):
        model.predict({"mass": "154 lb", "age": 40})


@pytest.mark.parametrize("units", [("kg", "lb"), ("mW", "MW")])
def test_several_units_are_refused(units):
    frame = PLAIN.assign(mass=[f"{mass} {units[row % 2]}" for row, mass in enumerate(MASS)])
    with pytest.raises(MetanetError, match=r"'mass' holds numbers in several units.*--drop mass"):
        load_dataset(frame)


def test_a_stray_unit_is_a_gap_in_every_split():
    frame = PLAIN.assign(mass=["154 lb", *written("{} kg", MASS[1:])])
    for seed in range(4):
        text = load_dataset(frame, seed=seed).describe()
        assert "number in kg" in text and "'154 lb' in row 1" in text


def test_a_test_table_whose_target_has_another_unit_is_refused():
    with pytest.raises(MetanetError, match="'y' is in lb"):
        load_dataset(PLAIN.assign(y=written("{} kg")), test=PLAIN.assign(y=written("{} lb")))


@pytest.mark.parametrize("endings", ["ABC", [" Main", " Broadway"]])
def test_seats_and_addresses_are_free_text(endings):
    frame = PLAIN.assign(mass=[f"{row}{endings[row % len(endings)]}" for row in range(200)])
    assert load_dataset(frame).encoding.ignored == {"mass": "an id or free text"}


def test_a_few_codes_stay_a_category():
    frame = PLAIN.assign(mass=rng.choice(["3G", "4G", "5G"], 200))
    assert load_dataset(frame).encoding.features[0].levels == ("3G", "4G", "5G")
