"""Edited code must never meet old runs, and unchanged code must."""

import random
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import metanet
from metanet.study import Experiment, Lab

pytestmark = pytest.mark.usefixtures("no_report")

KNOBS = {}


@pytest.fixture(autouse=True)
def knobs():
    KNOBS.update(step=0.5, late_step=0.5, centre=0.3)


@dataclass
class Walker(metanet.AskTell):
    def setup(self):
        self.here, self.value, self.turns = np.zeros(self.problem.dim), np.inf, 0

    def ask(self):
        self.turns += 1
        return self.rng.normal(self.here, KNOBS["step" if self.turns < 30 else "late_step"], (4, self.problem.dim))

    def tell(self, x, f):
        if f.min() < self.value:
            self.here, self.value = x[f.argmin()], f.min()


def bowl(x):
    return float(np.sum((x - KNOBS["centre"]) ** 2))


@pytest.fixture
def compare(tmp_path):
    problem = metanet.FunctionProblem(bowl, 4, (-2, 2))
    defaults = {"data": problem, "algorithms": Walker, "runs": 3, "budget": 200, "jobs": 1, "folder": tmp_path}
    return lambda **changes: metanet.compare(**defaults | changes).runs


def reused(first, second):
    """No two runs take the very same time."""
    return int(np.isin(second.seconds, first.seconds).sum())


@pytest.mark.parametrize("knob", ["step", "late_step", "centre"])
@pytest.mark.parametrize("name", [None, "bowl"])
def test_an_edited_global_reuses_nothing_until_it_is_undone(compare, knob, name):
    data = metanet.FunctionProblem(bowl, 4, (-2, 2), name=name)
    before = compare(data=data)
    assert reused(before, compare(data=data)) == 3
    original, KNOBS[knob] = KNOBS[knob], 0.05
    edited = compare(data=data)
    assert reused(before, edited) == 0
    assert list(edited.train_loss) == list(compare(data=data, folder=None).train_loss)
    KNOBS[knob] = original
    assert reused(before, compare(data=data)) == 3


def test_runs_that_a_shorter_command_left_out_do_not_come_back_stale(compare):
    before = compare(runs=5)
    KNOBS["step"] = 0.05
    compare(runs=2)
    assert reused(before, compare(runs=5)) == 0


def test_an_edit_that_only_a_later_run_would_meet_reuses_nothing(compare):
    seen = {}

    def recording(x):
        return seen.setdefault(bowl(x), x) is None or bowl(x)

    before = compare(data={"f": metanet.FunctionProblem(recording, 4, (-2, 2))})
    spot = seen[before.train_loss[2]]
    edited = metanet.FunctionProblem(lambda x: bowl(x) + 5 * np.array_equal(x, spot), 4, (-2, 2))
    assert reused(before, compare(data={"f": edited})) == 0


def test_a_harmless_edit_reuses_every_run_for_the_price_of_one(compare):
    calls = []
    before = compare(data={"f": metanet.FunctionProblem(bowl, 4, (-2, 2))})
    after = compare(data={"f": metanet.FunctionProblem(lambda x: calls.append(x) or bowl(x), 4, (-2, 2))})
    assert reused(before, after) == 3 and len(calls) == 200 + 3


def test_an_edited_toolbox_reuses_nothing(compare):
    from deap import base, tools

    from metanet_deap import ToolboxGA

    def ga(sigma):
        toolbox = base.Toolbox()
        toolbox.register("select", tools.selTournament, tournsize=2)
        toolbox.register("mate", tools.cxUniform, indpb=0.5)
        toolbox.register("mutate", tools.mutGaussian, mu=0, sigma=[sigma] * 4, indpb=0.5)
        return compare(algorithms={"ga": ToolboxGA(toolbox)}, budget=500)

    before = ga(0.5)
    assert (reused(before, ga(0.5)), reused(before, ga(0.01))) == (3, 0)


@pytest.mark.parametrize("arguments", [{"algorithms": "de"}, {"algorithms": "auto", "seconds": 5, "runs": 1}])
def test_an_edited_loss_reuses_nothing(compare, arguments):
    def loss(targets, outputs):
        return float(np.mean(np.abs(outputs[:, 0] - KNOBS["centre"] * (targets == 0))))

    before = compare(data="iris", loss=loss, **arguments)
    assert reused(before, compare(data="iris", loss=loss, **arguments)) == len(before)
    KNOBS["centre"] = 1
    assert reused(before, compare(data="iris", loss=loss, **arguments)) == 0


def test_runs_with_a_time_limit_are_checked_as_far_as_they_got(compare):
    before = compare(budget=None, seconds=0.05)
    assert reused(before, compare(budget=None, seconds=0.05)) == 3
    KNOBS["step"] = 0.05
    assert reused(before, compare(budget=None, seconds=0.05)) == 0


def test_noisy_runs_are_trusted_by_name_but_not_for_an_edited_algorithm(compare, capsys):
    def noisy(name):
        return compare(data=metanet.FunctionProblem(lambda x: bowl(x) + random.random(), 4, name=name), progress=True)

    assert reused(noisy(None), noisy(None)) == 0 and "Give it a name" in capsys.readouterr().err
    before = noisy("noisy")
    assert reused(before, noisy("noisy")) == 3
    KNOBS["step"] = 0.05
    assert reused(before, noisy("noisy")) == 0


def test_two_functions_under_one_name_in_one_lab_share_no_runs():
    low, high = (metanet.FunctionProblem(function, 2, (0, 1)) for function in (lambda x: 1.0, lambda x: 2.0))
    runs = Lab(jobs=1).run([Experiment("f", each, "de", runs=1, budget=5) for each in (low, high, low)]).runs
    pd.testing.assert_series_equal(runs.train_loss, pd.Series([1.0, 2.0, 1.0], name="train_loss"))
    assert runs.seconds[0] == runs.seconds[2]
