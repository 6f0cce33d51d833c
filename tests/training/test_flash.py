import re
from dataclasses import replace
from itertools import islice, pairwise

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

import metanet
from metanet import Architecture, MetanetError, Network
from metanet.cli import main
from metanet.core.support.archive import load_archive, save_archive
from metanet.data.encoding.inputs import SparseInputs
from metanet.network.packing import code_lengths
from metanet.training.budget import TrainingBudget
from metanet.training.flash.climb import Climb
from metanet.training.flash.draft import Draft
from metanet.training.flash.quantizer import Quantizer
from metanet.training.flash.shrinking import shrunk

QUICK = {"budget": 8_000, "seed": 0}


@pytest.fixture(scope="module")
def rings():
    """No line parts the classes, and only 2 of the 12 inputs matter."""
    x = np.random.default_rng(0).normal(size=(900, 12))
    y = np.hypot(x[:, 3], x[:, 7]) > 1.2
    return metanet.Dataset.from_arrays(x[:500], y[:500], test=(x[500:], y[500:]))


@pytest.fixture(scope="module")
def model(rings):
    return metanet.train(rings, flash=260, budget=25_000, seed=0)


def test_it_finds_the_inputs_that_matter_and_fits(model, rings):
    assert model.flash == model.report["flash"] <= 260
    assert {3, 7} <= set(model.networks[0].inputs.places.tolist())
    # Others may stay while they fit, so it must do as well without them.
    only_those = np.where(np.isin(np.arange(12), [3, 7]), rings.test.x, 0)
    assert 100 * np.mean(model.winners(only_those) != rings.test.y) < 6
    assert model.report["test"]["error_pct"] < 6
    assert model.report["evaluations"] <= 25_000
    sums = model.networks[0].integer_sums(model.integer_inputs(rings.test.x))
    assert 100 * np.mean(sums.argmax(axis=1) != rings.test.y) == pytest.approx(model.report["test"]["error_pct"])


def test_the_file_keeps_the_codes_and_scales(model, rings, tmp_path):
    model.save(tmp_path / "m")
    again = metanet.load_model(tmp_path / "m")
    assert safetensors.numpy.load_file(tmp_path / "m")["network0.layer0.weight"].dtype == np.int16
    assert again.flash == model.flash
    assert np.array_equal(again.predict_proba(rings.test.x), model.predict_proba(rings.test.x))


@pytest.mark.parametrize(
    ("name", "value"), [("layer0.weight", 32767), ("inputs.places", 12), ("inputs.gains", np.nan), ("layer1.bias", 0.5)]
)
def test_a_file_that_no_chip_could_run_is_refused(model, tmp_path, name, value):
    model.save(tmp_path / "m")
    version, content, tensors = load_archive(tmp_path / "m", "model", 3)
    tensors[f"network0.{name}"] = np.full(tensors[f"network0.{name}"].shape, value)
    save_archive(tmp_path / "m", "model", version, content, tensors)
    with pytest.raises(MetanetError, match="damaged"):
        metanet.load_model(tmp_path / "m")


@pytest.mark.parametrize(("classes", "hidden"), [(3, None), (0, None), (3, (4, 3))])
def test_too_few_bytes_are_refused_with_the_least_that_work(make_data, classes, hidden):
    data = make_data(classes, weighted=True)
    with pytest.raises(MetanetError, match="at least") as refusal:
        metanet.train(data, flash=50, hidden=hidden)
    least = int(re.findall(r"\d+", str(refusal.value))[-1])
    with pytest.raises(MetanetError, match=f"at least {least}"):
        metanet.train(data, flash=least - 1, hidden=hidden)
    model = metanet.train(data, flash=least, hidden=hidden, **QUICK)
    assert model.flash <= least
    assert model.networks[0].architecture.sizes[1:-1] == (hidden or ())


def test_a_regression_is_nearly_as_good_as_least_squares(make_data):
    data = make_data(0)
    model = metanet.train(data, flash=256, **QUICK)
    x, test = (np.column_stack([split.x, np.ones(len(split))]) for split in (data.train, data.test))
    errors = (test @ np.linalg.lstsq(x, data.train.y)[0] - data.test.y) * data.encoding.target_scale
    assert model.report["test"]["rmse"] < 1.1 * np.sqrt(np.mean(errors**2))


def test_bits_and_a_counted_loss_hold(make_data):
    data = make_data()
    model = metanet.train(data, flash=400, hidden=5, bits=3, loss="balanced_error", **QUICK)
    assert set(np.concatenate([layer[:, :-1] for layer in model.networks[0].layers], axis=None)) <= set(range(-4, 4))
    expected = 1 - metrics.balanced_accuracy_score(data.test.y, model.winners(data.test.x))
    assert model.report["test"]["loss"] == pytest.approx(expected, abs=1e-6)
    assert expected < 0.3


def test_the_users_own_loss_moves_the_threshold(make_data):
    def misses(y, shares):
        return np.mean((shares.argmax(axis=1) != y) * np.where(y == 1, 30, 1))

    data = make_data(2)
    plain, wary = (metanet.train(data, flash=180, loss=loss, **QUICK) for loss in (None, misses))
    assert wary.report["train"]["loss"] == pytest.approx(misses(data.train.y, wary.outputs(data.train.x)))
    assert wary.report["train"]["loss"] < misses(data.train.y, plain.outputs(data.train.x))


def test_a_wide_table_of_categories_is_read_in_part(monkeypatch):
    monkeypatch.setattr("metanet.data.encoding.inputs._LARGE_BYTES", 1000)
    monkeypatch.setattr("metanet.training.flash.fitter._MOST_INPUTS", 20)
    rng = np.random.default_rng(0)
    table = pd.DataFrame({name: rng.choice([*"abcdefghijkl"], 600) for name in "pqrs"})
    data = metanet.load_dataset(table.assign(y=table["r"].isin(["a", "b", "c"])), seed=0)
    assert isinstance(data.train.x, SparseInputs)
    model = metanet.train(data, flash=180, hidden=0, budget=1500, seed=0)
    assert model.report["test"]["error_pct"] == 0
    assert model.integer_inputs(table).shape[1] <= 20


@pytest.mark.parametrize("limit", [{"budget": 1}, {"budget": 400}, {"seconds": 1e-4}])
def test_any_limit_ends_with_a_network_that_fits(rings, limit):
    model = metanet.train(rings, flash=240, seed=0, **limit)
    assert model.flash <= 240
    assert model.report["evaluations"] <= limit.get("budget", np.inf)


def test_an_interrupted_run_has_a_model_and_resumes_to_the_same_one(rings, tmp_path, monkeypatch):
    options, spend = {"flash": 300, **QUICK}, TrainingBudget.spend

    def interrupted(budget, cost):
        spend(budget, cost)
        if budget.evaluations > 700:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt) as caught:
        patch.setattr(TrainingBudget, "spend", interrupted)
        metanet.train(rings, checkpoint=tmp_path / "c", **options)
    assert caught.value.model.flash <= 300
    with pytest.raises(MetanetError, match="network or loss"):
        metanet.train(rings, checkpoint=tmp_path / "c", **options | {"flash": 400})
    resumed, whole = metanet.train(rings, checkpoint=tmp_path / "c", **options), metanet.train(rings, **options)
    assert np.array_equal(resumed.networks[0].weights, whole.networks[0].weights)


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"algorithm": "uabc"}, "needs the algorithm auto"), ({"activation": "tanh"}, "relu"), ({"flash": 0}, "flash")],
)
def test_what_cannot_go_with_it_is_refused(rings, options, cause):
    with pytest.raises(MetanetError, match=cause):
        metanet.train(rings, **{"flash": 512} | options)


def test_the_command_and_the_estimators_take_it(rings):
    result = CliRunner().invoke(main, ["train", "iris", "--flash", "200", "--budget", "3000", "--seed", "0"])
    assert int(re.search(r"takes (\d+) bytes of flash", result.output)[1]) <= 200
    for kind in (metanet.MetaMLPClassifier, metanet.MetaMLPRegressor):
        assert kind(flash=200, budget=500, random_state=0).fit(rings.train.x, rings.train.y).model_.flash <= 200


def random_draft(data, hidden, seed):
    shape = Architecture((data.inputs, *hidden, data.outputs), "relu", "softmax" if data.encoding.classes else "linear")
    network = Network(shape, np.random.default_rng(seed).normal(0, 0.5, shape.dim))
    return Draft(network, np.arange(data.inputs), data.train)


def random_climb(data, hidden, bits_each, seed):
    draft = random_draft(data, hidden, seed)
    quantizer = Quantizer(draft, int(bits_each * draft.network.architecture.dim), None)
    return Climb(quantizer.network(quantizer.codes(quantizer.weights), data.inputs), quantizer, np.zeros_like)


def summed_loss(network, rows):
    if rows.y.ndim == 1:
        return metrics.log_loss(rows.y, network(rows.x), sample_weight=rows.weight, normalize=False, labels=[0, 1, 2])
    return ((network(rows.x) - rows.y) ** 2).sum(axis=1) @ rows.weight


CLASSES, HIDDEN, SEEDS = st.sampled_from([0, 3]), st.sampled_from([(), (4,), (3, 3)]), st.integers(0, 99)


@given(CLASSES, HIDDEN, st.floats(1, 12), SEEDS)
def test_the_climb_keeps_within_its_bits_and_scores_the_network_that_runs(make_data, classes, hidden, bits, seed):
    data = make_data(classes, rows=30, weighted=True)
    climb = random_climb(data, hidden, bits, seed)
    states = [(climb.codes.copy(), climb.value) for _ in climb.moves()]
    states.append((climb.codes, climb.value))
    assert climb.value == pytest.approx(summed_loss(climb.network, data.train), rel=1e-5)
    assert max(code_lengths(codes).sum() for codes, _ in states) <= climb.quantizer.total_bits
    for (old_codes, old_loss), (codes, loss) in pairwise(states):
        frees_bits = code_lengths(codes).sum() < code_lengths(old_codes).sum()
        assert np.array_equal(codes, old_codes) or loss < old_loss or frees_bits


@given(CLASSES, HIDDEN, st.floats(1, 12), SEEDS)
def test_the_climb_gains_if_a_move_in_the_output_layer_would(make_data, classes, hidden, bits, seed):
    data = make_data(classes, rows=30, weighted=True)
    climb = random_climb(data, hidden, bits, seed)
    # Without curvature every downhill move is tried. The loss is convex in the output layer, so none there is missed.
    climb.quantizer.curvature = np.zeros(len(climb.codes))
    start, before = climb.start, climb.value
    steps = np.eye(len(climb.codes))[start.architecture.layer_slices[-1]]
    neighbours = [
        replace(start, weights=codes)
        for codes in start.weights + np.vstack([steps, -steps])
        if code_lengths(codes).sum() <= climb.quantizer.total_bits
    ]
    can_gain = any(summed_loss(network, data.train) < before * (1 - 1e-5) for network in neighbours)
    list(climb.moves())
    assert climb.value < before if can_gain else climb.value <= before


@given(CLASSES, HIDDEN, st.floats(9, 12), SEEDS)
def test_with_ample_bits_the_quadratic_model_finds_a_gain(make_data, classes, hidden, bits, seed):
    climb = random_climb(make_data(classes, rows=30, weighted=True), hidden, bits, seed)
    before = climb.value
    list(islice(climb.moves(), 150))
    assert climb.value < before


def test_shrinking_hands_a_copys_work_to_the_original(make_data):
    data = make_data(0)
    x = data.train.x[:, [0, 1, 2, 2, 6]]
    draft = random_draft(replace(data, train=replace(data.train, x=x)), (), 0)
    smaller = shrunk(draft, 8, keep_units=False)
    assert smaller.places.tolist() in ([0, 1, 2], [0, 1, 3])
    np.testing.assert_allclose(smaller.network(smaller.rows.x), draft.network(x), atol=0.08)
