"""Who may take a checkpoint, and what an older one gives back."""

import json
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import metanet
from metanet import FunctionProblem, MetanetError, minimize
from metanet.core.evaluation.budget import Budget
from metanet.core.support.state import SavedState
from metanet.testing.probes import Valley

# Written by the first release: each run was stopped part-way, and also run unbroken for its `final` value.
OLD = zipfile.ZipFile(Path(__file__).parents[3] / "fixtures" / "checkpoints_v1.zip")
RESULTS = json.loads(OLD.read("results.json"))


def valley(first=0.4):
    shape = Valley(dim=3)
    shape.centre = np.array([first, -0.7, 0.2])
    return FunctionProblem(
        lambda x: float((shape._offset(x) ** 2).sum()), 3, gradient=shape._slope, residuals=shape._offset
    )


@pytest.mark.parametrize("spec", RESULTS)
def test_format_1_resumes_whole(spec, tmp_path):
    old = RESULTS[spec]
    run = {"x0": [0.9] * 3, "checkpoint": OLD.extract(old["file"], tmp_path)}
    with pytest.raises(MetanetError, match="another problem"):
        minimize(valley(0.5), spec, budget=400, **run)
    opened = minimize(valley(), spec, budget=old["evaluations"], **run)
    assert (opened.evaluations, opened.f, opened.x.tolist()) == (old["evaluations"], old["f"], old["x"])
    assert [[row[0], row[2], row[4]] for row in opened.rows] == old["history"]
    assert {*map(tuple, opened.population.x.tolist())} == {*map(tuple, old["population"][0])}
    ended = minimize(valley(), spec, budget=400, **run)
    assert ended.evaluations == 400 and ended.f <= old["f"]
    if "cma_es" not in spec:  # Its search has changed.
        assert ended.f == pytest.approx(old["final"], rel=1e-3, abs=1e-12)


def test_a_search_whose_state_has_changed_goes_on_from_its_population(tmp_path):
    def release(version):
        @dataclass
        class Search(metanet.AskTell):
            state_version = version

            def setup(self):
                setattr(self, f"last_{version}", metanet.Population.empty(self.problem.dim))

            def ask(self):
                return self.rng.normal(self.best.x, 0.3, (10, self.problem.dim))

            def tell(self, x, f):
                vars(self)[f"last_{version}"] = metanet.Population(x, f)

            def members(self):
                return getattr(self, f"last_{version}")

        return metanet.islands(Search, "de")

    run = {"problem": "sphere", "seed": 0, "checkpoint": tmp_path / "run"}
    before, opened = (minimize(algorithm=release(version), budget=300, **run) for version in (1, 2))
    np.testing.assert_array_equal(opened.population.x, before.population.x)
    assert opened.history.drop(columns="seconds").equals(before.history.drop(columns="seconds"))
    assert minimize(algorithm=release(2), budget=900, **run).f < before.f


@pytest.mark.parametrize("name", [None, "mine"])
@pytest.mark.parametrize("change", [{"shift": 4}, {"shift": 1.001}, {"scale": 2}])
def test_a_function_with_other_values_is_refused(tmp_path, change, name):
    setup = {"shift": 1, "scale": 1}
    problem = FunctionProblem(lambda x: setup["scale"] * ((x - setup["shift"]) ** 2).sum(), 2, (-5, 5), name=name)
    assert minimize(problem, "hill_climb", budget=900, seed=0, checkpoint=tmp_path / "run").f < 1e-20
    setup.update(change)
    with pytest.raises(MetanetError, match="other values"):
        minimize(problem, "hill_climb", budget=1000, checkpoint=tmp_path / "run")


def test_other_validation_is_refused(tmp_path):
    def run(budget, offset):
        problem = metanet.SimulatedProblem((1, 1), lambda net: net([1])[0], validate=lambda net: net([offset])[0])
        return minimize(problem, "de", budget=budget, seed=0, checkpoint=tmp_path / "run")

    assert run(50, 2).f <= run(60, 2).f
    with pytest.raises(MetanetError, match="other values"):
        run(70, 3)


def test_a_noisy_function_resumes_unless_it_has_clearly_changed(tmp_path):
    rng = np.random.default_rng(0)

    def run(budget, level):
        problem = FunctionProblem(lambda x: level + x @ x + 0.1 * rng.normal(), 2)
        return minimize(problem, "de", budget=budget, seed=0, checkpoint=tmp_path / "run")

    assert run(500, 0).f >= run(600, 0).f
    with pytest.raises(MetanetError, match="other values"):
        run(700, 50)


def test_a_second_run_on_one_checkpoint_is_refused_before_it_spends(tmp_path):
    calls, refusals = [], []

    def rival(_):
        with pytest.raises(MetanetError, match="Another run is using") as refusal:
            minimize(FunctionProblem(calls.append, 2), "pso", budget=50, checkpoint=tmp_path / "run")
        refusals.append(refusal)

    first = minimize("sphere", "de", budget=50, checkpoint=tmp_path / "run", callback=rival)
    assert refusals and not calls
    assert minimize("sphere", "de", budget=50, checkpoint=tmp_path / "run").f == first.f
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


def test_an_edited_constraint_is_refused_even_where_it_is_kept(tmp_path):
    def run(limit, objectives):
        problem = FunctionProblem(
            lambda x: (x[0], 1 - x[0] + x[1])[:objectives],
            2,
            (0, 1),
            objectives=objectives,
            constraints=lambda x: x[0] - limit,
        )
        return minimize(problem, budget=400, seed=0, checkpoint=tmp_path / f"{objectives}")

    for objectives in (1, 2):
        assert run(0.9, objectives).x.tolist() == run(0.9, objectives).x.tolist()
        with pytest.raises(MetanetError, match="other values"):
            run(0.6, objectives)


@dataclass
class Steps(metanet.AskTell):
    size: Callable | None = None

    def ask(self):
        return self.rng.normal(self.best.x, self.size(), (20, self.problem.dim))

    def tell(self, x, f):
        pass


def constant(size):
    return lambda: size


@pytest.mark.parametrize(
    ("before", "after"),
    [(lambda: 0.1, lambda: 0.3), (constant(0.1), constant(0.3)), (lambda: min(1, 2), lambda: max(1, 2))],
)
@pytest.mark.parametrize("wrap", [lambda search: search, lambda search: metanet.chain("de", search)])
def test_an_edited_function_in_a_setting_is_refused(before, after, wrap, tmp_path):
    run = {"problem": "sphere", "seed": 0, "checkpoint": tmp_path / "run"}
    minimize(algorithm=wrap(Steps(before)), budget=100, **run)
    assert minimize(algorithm=wrap(Steps(before)), budget=200, **run).evaluations == 200
    with pytest.raises(MetanetError, match="its function size"):
        minimize(algorithm=wrap(Steps(after)), budget=300, **run)


def test_a_function_in_a_setting_may_keep_a_log(tmp_path):
    log = []
    for budget in (100, 200):
        search = Steps(lambda: log.append(1) or 0.1)
        assert minimize("sphere", search, budget=budget, seed=0, checkpoint=tmp_path / "run").evaluations == budget
        log.append(2)


def test_a_piece_may_rename_or_add_an_attribute_with_no_migration(tmp_path, monkeypatch):
    class Renamed(Budget):
        spent = property(lambda self: self.used, lambda self, count: setattr(self, "used", count))
        saved = SavedState("added", spent="used")
        added = 0

    run = {"problem": "sphere", "algorithm": "de", "seed": 0}
    minimize(**run, budget=100, checkpoint=tmp_path / "run")
    monkeypatch.setattr("metanet.core.evaluation.pipeline.Budget", Renamed)
    assert minimize(**run, budget=300, checkpoint=tmp_path / "run").f == minimize(**run, budget=300).f
