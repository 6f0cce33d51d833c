import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy

from metanet import Architecture, Dataset, MetanetError, Model, Network, load_model
from metanet.core.support.archive import load_archive, save_archive

FIXTURES = Path(__file__).parents[1] / "fixtures"
SAVED, ROWS = FIXTURES / "model_v1.safetensors", FIXTURES / "model_v1_rows.csv"


def test_a_model_of_format_version_1_still_opens():
    """Never write these fixtures again: they stand for the files that users have."""
    model, rows = load_model(SAVED), pd.read_csv(ROWS)
    assert model.predict(ROWS).tolist() == rows["expected"].tolist()
    np.testing.assert_allclose(model.predict_proba(ROWS)[:, 1], rows["p_good"], rtol=1e-6)


def test_a_reloaded_model_predicts_the_same_bits(tmp_path):
    rng = np.random.default_rng(0)
    x, shape = rng.normal(size=(50, 3)), Architecture((3, 4, 2), "step")
    weights = (rng.integers(-4, 4, shape.dim) / 3).astype(np.float32)
    report = {"seed": np.int64(3), "scores": [float("inf")], "é": {"loss": np.float64(0.1)}}
    model = Model([Network(shape, weights)], Dataset.from_arrays(x, x[:, :2] * 7).encoding, report)
    model.save(tmp_path / "a")
    again = load_model(tmp_path / "a")
    assert np.array_equal(again.predict(x), model.predict(x))
    assert again.report == report
    assert np.array_equal(safetensors.numpy.load_file(tmp_path / "a")["network0.layer0.bias"], weights[3:16:4])


def test_damage_anywhere_is_noticed(tmp_path):
    content = SAVED.read_bytes()
    for position in range(0, len(content), 3):
        flipped = content[:position] + bytes([content[position] ^ 1]) + content[position + 1 :]
        for damaged in (flipped, content[:position]):
            (tmp_path / "m").write_bytes(damaged)
            with pytest.raises(MetanetError, match=r"damaged|not a metanet model"):
                load_model(tmp_path / "m")


def rewrite(path, change, kind="model", version=1):
    """Writes the fixture with changed content or tensors, under a checksum that is right."""
    _, content, tensors = load_archive(SAVED, "model", 1)
    change(content, tensors)
    save_archive(path, kind, version, content, tensors)
    return path


@pytest.mark.parametrize(("kind", "version", "message"), [("model", 4, "Upgrade"), ("study", 1, "not a metanet model")])
def test_newer_and_other_files_are_told_from_damaged_ones(tmp_path, kind, version, message):
    with pytest.raises(MetanetError, match=message):
        load_model(rewrite(tmp_path / "m", lambda *_: None, kind, version))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda content, _: content.update(networks=[]), "at least one network"),
        (lambda content, _: content["encoding"]["features"].pop(), "exactly one role"),
        (lambda _, tensors: tensors.pop("network0.layer1.bias"), "lacks"),
        (lambda _, tensors: tensors.update({"network0.layer1.weight": np.ones((3, 9))}), "do not fit"),
        (lambda _, tensors: tensors.update({"network0.layer1.bias": np.full(3, np.nan)}), "not finite"),
    ],
)
def test_files_that_cannot_be_used_say_why(tmp_path, change, message):
    with pytest.raises(MetanetError, match=message):
        load_model(rewrite(tmp_path / "m", change))


@pytest.mark.filterwarnings("ignore")
def test_fuzzed_metadata_gives_a_working_model_or_a_clear_error(tmp_path):
    rng = np.random.default_rng(0)
    junk = [
        None,
        True,
        0,
        -1,
        1e308,
        np.nan,
        10**30,
        "",
        "farm",
        "number",
        "date",
        [],
        [1],
        ["a"],
        {},
        {"kind": "number"},
    ]

    def mutated(value):
        if not value or not isinstance(value, dict | list) or rng.random() < 0.1:
            return junk[rng.integers(len(junk))]
        key = (list(value) if isinstance(value, dict) else range(len(value)))[rng.integers(len(value))]
        value[key] = mutated(value[key])
        return value

    def change(content, _):
        key = rng.choice(["encoding", "encoding", "encoding", "networks", "report"])
        content[key] = mutated(content[key])

    rows, refused = pd.read_csv(ROWS), 0
    for _ in range(300):
        try:
            assert len(load_model(rewrite(tmp_path / "m", change)).predict(rows)) == len(rows)
        except MetanetError:
            refused += 1
    assert 100 < refused < 300


def test_a_failed_save_leaves_the_old_file_whole(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "m").write_bytes(SAVED.read_bytes())
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(MetanetError, match="No space left"):
        load_model(SAVED).save(tmp_path / "m")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [SAVED.read_bytes()]
