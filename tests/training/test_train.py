import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier, MLPRegressor

import metanet
from metanet.training.budget import TrainingBudget


def weights(model):
    return np.concatenate([network.weights for network in model.networks])


@pytest.mark.parametrize("options", [{}, {"algorithm": "uabc"}, {"bits": 3, "hidden": 4}])
def test_neither_test_rows_nor_the_name_change_the_model(make_data, options):
    data = make_data()
    other = replace(data, name="thyroid1", test=make_data(seed=5).test)
    first, second = (metanet.train(each, seed=0, budget=30_000, **options) for each in (data, other))
    np.testing.assert_array_equal(weights(first), weights(second))
    assert first.report["test"] != second.report["test"]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("classes", [0, 2])
def test_auto_beats_scikit_learns_default_on_a_curved_problem_with_idle_inputs(classes):
    x = np.random.default_rng(0).normal(size=(2250, 8))
    y = x[:, 0] * x[:, 1] + np.sin(2 * x[:, 2])
    y, task = (1 * (y > 0), "classification") if classes else (y, "regression")
    model = metanet.train(metanet.Dataset.from_arrays(x[:250], y[:250], task=task), seed=0, budget=100_000)
    peer = (MLPClassifier if classes else MLPRegressor)(random_state=0).fit(x[:250], y[:250])
    ours, theirs = (np.mean((each.predict(x[250:]) - y[250:]) ** 2) for each in (model, peer))
    assert ours < 0.8 * theirs


def test_the_report_matches_the_model(make_data):
    data = make_data()
    model = metanet.train(data, seed=0, budget=40_000)
    report, test = json.loads(json.dumps(model.report, allow_nan=False)), data.test
    assert len(model.networks) > 1
    assert report["test"]["error_pct"] == pytest.approx(100 * np.mean(model.predict(test.x) != test.y))
    assert report["test"]["loss"] == pytest.approx(
        log_loss(test.y, model.predict_proba(test.x), normalize=False), rel=1e-5
    )
    assert report["baseline"]["error_pct"] == pytest.approx(100 * np.mean(test.y != np.bincount(data.train.y).argmax()))


@pytest.mark.parametrize("options", [{}, {"bits": 2, "activation": "step"}, {"loss": "f1"}])
@pytest.mark.parametrize("budget", [1, 7, 500, 5000, 60_000])
def test_the_budget_covers_every_fit(make_data, monkeypatch, budget, options):
    spent = []

    def counting(*args, **keywords):
        result = metanet.minimize(*args, **keywords)
        spent.append(result.evaluations)
        return result

    monkeypatch.setattr("metanet.training.budget.minimize", counting)
    model = metanet.train(make_data(), budget=budget, seed=0, **options)
    assert sum(spent) <= model.report["evaluations"] <= budget
    assert model.networks[0].architecture.activation == options.get(
        "activation", model.networks[0].architecture.activation
    )


def test_running_out_of_time_still_gives_a_model(make_data):
    model = metanet.train(make_data(), seconds=1e-4, seed=0)
    assert model.report["stopped"] == "seconds"
    assert model.report["evaluations"] < 600


def test_an_interrupted_run_hands_over_a_model_and_resumes_from_its_last_fit(make_data, monkeypatch, tmp_path):
    data, fits = make_data(), []
    run = {"data": data, "budget": 40_000, "checkpoint": tmp_path / "run"}

    def interrupted_once(*args, **keywords):
        fits.append(None)
        if len(fits) == 20:
            raise KeyboardInterrupt
        return metanet.minimize(*args, **keywords)

    monkeypatch.setattr("metanet.training.budget.minimize", interrupted_once)
    with pytest.raises(KeyboardInterrupt) as caught:
        metanet.train(**run)
    assert caught.value.model.report["test"]["error_pct"] < caught.value.model.report["baseline"]["error_pct"]
    resumed, both = metanet.train(**run), len(fits)
    whole = metanet.train(data, budget=40_000, seed=resumed.report["seed"])
    np.testing.assert_array_equal(weights(resumed), weights(whole))
    assert both == len(fits) - both + 1
    for change in ({"data": make_data(seed=1)}, {"hidden": 3}, {"algorithm": "abc"}):
        with pytest.raises(metanet.MetanetError, match="from another"):
            metanet.train(**run | change)


def test_auto_keeps_what_the_user_fixed(make_data):
    model = metanet.train(make_data(), hidden=(4, 3), activation="tanh", loss="sse", budget=30_000, seed=0)
    assert {network.architecture for network in model.networks} == {
        metanet.Architecture((7, 4, 3, 3), "tanh", "sigmoid")
    }


@pytest.mark.parametrize("classes", [0, 3])
@pytest.mark.parametrize("activation", [None, "step"])
def test_three_bit_weights_take_at_most_eight_values_a_scale(make_data, classes, activation):
    model = metanet.train(make_data(classes), hidden=20, bits=3, activation=activation, budget=100_000, seed=0)
    (network,), score = model.networks, "error_pct" if classes else "rmse"
    for layer in network.layers:
        for group in (*layer[:, :-1], layer[:, -1]):
            steps = [abs(value) / level for value in group[group != 0][:1] for level in range(1, 5)] or [1]
            assert any(np.allclose(group / step, np.round(group / step).clip(-4, 3)) for step in steps)
    assert model.report["test"][score] < 0.7 * model.report["baseline"][score]
    assert score in model.report["converted"]


def test_a_cost_matrix_shifts_the_mistakes_to_the_cheap_side():
    x = np.random.default_rng(0).normal(size=(3000, 1))
    y = 1 * (x[:, 0] + np.random.default_rng(1).normal(size=3000) > 1)
    data, costs = metanet.Dataset.from_arrays(x[:500], y[:500], task="classification"), np.array([[0, 1], [10, 0]])
    plain, aware = (metanet.train(data, loss=loss, budget=50_000, seed=0).predict(x[500:]) for loss in (None, costs))
    assert costs[y[500:], aware].mean() < 0.6 * costs[y[500:], plain].mean()


def test_auto_searches_on_a_python_loss(make_data):
    def too_low_is_worse(targets, outputs):
        return np.maximum(9 * (targets - outputs), outputs - targets).mean()

    model = metanet.train(make_data(0), loss=too_low_is_worse, hidden=0, budget=20_000, seed=0)
    assert model.report["test"]["loss"] < 0.7 * model.report["converted"]["loss"]


@pytest.mark.parametrize("bits", [2, 3, 4])
def test_a_truth_table_is_learnt(bits):
    x = (np.arange(2**bits)[:, None] >> np.arange(bits)) & 1
    parity = x.sum(axis=1) % 2
    np.testing.assert_array_equal(metanet.MetaMLPClassifier(random_state=0).fit(x, parity).predict(x), parity)


def test_ctrl_c_in_the_first_fit_keeps_that_fit(make_data, monkeypatch):
    def press(self, progress):
        if progress.evaluations > 60:
            raise KeyboardInterrupt

    monkeypatch.setattr(TrainingBudget, "_show_progress", press)
    with pytest.raises(KeyboardInterrupt) as caught:
        metanet.train(make_data(), seed=0)
    report = caught.value.model.report
    assert report["stopped"] == "interrupted"
    assert report["test"]["error_pct"] < report["baseline"]["error_pct"] / 2
