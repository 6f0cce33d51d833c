import json
import shutil
from collections import defaultdict, deque, namedtuple
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from enum import Enum
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import metanet
from metanet import FunctionProblem, MetanetError, NeuralNetProblem, minimize
from metanet.core.running.checkpoints.checkpoint import Checkpoint
from metanet.core.running.checkpoints.file import FORMAT_VERSION
from metanet.core.running.search import Search
from metanet.core.support.archive import load_archive, save_archive
from metanet.core.support.fingerprints import digest

FIXTURES = Path(__file__).parents[3] / "fixtures"
EVERYTHING = (
    "islands(abc, uabc, pso, gcpso, de, cuckoo, cuckoo_yang, annealing, hill_climb, random, cma_es, deap_ga, deap_pso, "
    "rprop, lm, backprop, chain(random, memetic(de, lbfgs)))"
)


def bowl(centre):
    return FunctionProblem(lambda x: float(((x - centre) ** 2).sum()), 3)


def tiny_network():
    x, y = np.array([[0.0], [0.25], [0.75], [1.0]]), [0, 0, 1, 1]
    return NeuralNetProblem(metanet.Dataset.from_arrays(x, y, task="classification", validation=(x, y)), 0)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"problem": bowl(2.0)}, "another problem"),
        ({"problem": "sphere"}, "another problem"),
        ({"algorithm": "pso(particles=5)"}, r"another algorithm \(pso, not pso\(particles=5\)\)"),
        ({"seed": 1}, "another seed"),
        ({"x0": [0, 0, 0]}, "another warm start"),
        ({"budget": 50}, "more than the budget"),
    ],
)
def test_another_runs_checkpoint_is_refused_and_left_alone(tmp_path, change, message):
    run = {"problem": bowl(1.0), "algorithm": "pso", "budget": 100, "seed": 0, "checkpoint": tmp_path / "run"}
    minimize(**run)
    before = (tmp_path / "run").read_bytes()
    with pytest.raises(MetanetError, match=message):
        minimize(**run | change)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_other_training_rows_are_refused_and_other_test_rows_are_not(make_data, tmp_path):
    data, other = make_data(), make_data(seed=1)
    minimize(NeuralNetProblem(data), "abc", budget=100, checkpoint=tmp_path / "run")
    minimize(NeuralNetProblem(replace(data, test=other.test)), "abc", budget=200, checkpoint=tmp_path / "run")
    with pytest.raises(MetanetError, match="other data"):
        minimize(NeuralNetProblem(replace(data, train=other.train)), "abc", budget=300, checkpoint=tmp_path / "run")


def test_a_run_resumes_after_the_bug_that_stopped_it_is_fixed(tmp_path):
    calls = []

    def buggy(x):
        calls.append(x)
        return float(((x - 1.0) ** 2).sum()) + 0 / (300 - len(calls))

    with pytest.raises(ZeroDivisionError) as caught:
        minimize(FunctionProblem(buggy, 3), "de", budget=500, checkpoint=tmp_path / "run", checkpoint_every=0)
    resumed = minimize(bowl(1.0), "de", budget=500, checkpoint=tmp_path / "run")
    assert resumed.f == minimize(bowl(1.0), "de", budget=500, seed=caught.value.result.seed).f


def test_a_full_disk_keeps_the_last_checkpoint_and_the_result(tmp_path, monkeypatch):
    minimize("sphere", "de", budget=100, checkpoint=tmp_path / "run")
    before = (tmp_path / "run").read_bytes()

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(MetanetError, match="No space left") as caught:
        minimize("sphere", "de", budget=200, checkpoint=tmp_path / "run")
    assert caught.value.result.evaluations > 100
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_state_that_cannot_be_saved_is_named_before_anything_is_spent(tmp_path):
    @dataclass
    class Lazy(metanet.AskTell):
        def setup(self):
            self.stream = (self.rng.random((1, 10)) for _ in range(99))

        def ask(self):
            return next(self.stream)

        def tell(self, x, f):
            pass

    with pytest.raises(MetanetError, match=r"optimizer\.stream, a generator"):
        minimize("sphere", Lazy(), budget=10, checkpoint=tmp_path / "run")


@pytest.mark.parametrize("content", [b"my notes", b"\x80\x04cos\nsystem\n."])
def test_a_file_that_is_no_checkpoint_is_left_alone(tmp_path, content):
    (tmp_path / "run").write_bytes(content)
    with pytest.raises(MetanetError, match="not a metanet checkpoint"):
        minimize("sphere", "de", budget=10, checkpoint=tmp_path / "run")
    assert (tmp_path / "run").read_bytes() == content


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    save_archive(tmp_path / "run", "checkpoint", FORMAT_VERSION + 1, {}, {})
    with pytest.raises(MetanetError, match=rf"format {FORMAT_VERSION + 1}.*Upgrade"):
        minimize("sphere", "de", budget=10, checkpoint=tmp_path / "run")


def test_a_checkpoint_of_format_1_resumes(tmp_path):
    """Every built-in's state is in it, so renaming any needs a migration."""
    shutil.copy(FIXTURES / "checkpoint_v1.ckpt", tmp_path / "run")
    saved = minimize(tiny_network(), EVERYTHING, budget=3000, checkpoint=tmp_path / "run")
    extended = minimize(tiny_network(), EVERYTHING, budget=6000, checkpoint=tmp_path / "run")
    assert (saved.seed, extended.evaluations) == (2027, 6000)
    assert extended.f <= saved.f == pytest.approx(tiny_network().evaluate(saved.x)[0], rel=1e-4)


@pytest.fixture(scope="module")
def saved_run(tmp_path_factory):
    path = tmp_path_factory.mktemp("fuzz") / "run"
    minimize(tiny_network(), "chain(pso, abc)", budget=300, seed=0, checkpoint=path)
    shutil.copy(path, path.with_name("original"))
    return path


@settings(max_examples=150)
@given(place=st.floats(0, 1, exclude_max=True), flip=st.integers(1, 255), cut=st.booleans())
def test_damage_anywhere_is_refused_or_harmless(saved_run, place, flip, cut):
    path, content = saved_run, saved_run.with_name("original").read_bytes()
    at = 1 + int(place**3 * (len(content) - 1))
    path.write_bytes(content[:at] if cut else content[:at] + bytes([content[at] ^ flip]) + content[at + 1 :])
    with suppress(MetanetError):
        resumed = minimize(tiny_network(), "chain(pso, abc)", budget=300, checkpoint=path)
        assert resumed.f == minimize(tiny_network(), "chain(pso, abc)", budget=300, seed=0).f


@settings(max_examples=200)
@given(
    data=st.data(),
    junk=st.sampled_from([None, -1, 10**30, 0.5, "os.system", [], {}, {"same": 0}, {"array": "0"}, {"kept": 1}]),
)
def test_altered_state_with_a_valid_checksum_opens_or_is_refused(saved_run, data, junk):
    path, content = saved_run, saved_run.with_name("original").read_bytes()
    path.write_bytes(content)
    _, tree, arrays = load_archive(path, "checkpoint", FORMAT_VERSION)
    node = tree
    while True:
        key = data.draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
        if not (isinstance(node[key], dict | list) and node[key] and data.draw(st.integers(0, 5))):
            break
        node = node[key]
    node[key] = json.loads(json.dumps(junk))
    save_archive(path, "checkpoint", FORMAT_VERSION, tree, arrays)
    optimizer, problem = metanet.get("chain(pso, abc)"), tiny_network()
    search = Search(problem, optimizer, np.empty((0, problem.dim)), 0, 300)
    with suppress(MetanetError), closing(Checkpoint(path, 0)) as file:
        file.attach(search, {"algorithm": str(optimizer), "seed": 0, "x0": digest(search.starts)})


class Phase(Enum):
    WIDE = 1
    NARROW = 2


class Cooling:
    heat = 1.0

    def __call__(self):
        self.heat *= 0.9
        return self.heat


Pair = namedtuple("Pair", "low high")


@dataclass
class Hoarder(metanet.AskTell):
    """Every odd kind of plain state steers it."""

    step: float = 0.1

    def setup(self):
        self.phase, self.cooling, self.visits = Phase.WIDE, Cooling(), defaultdict(int)
        self.pair, self.recent, self.warming_up = Pair(1, 2), deque(maxlen=3), True

    def ask(self):
        if not hasattr(self, "late"):
            self.late = np.random.Generator(np.random.Philox(self.rng.integers(99)))
        self.choice = self.rng.choice(["a", "b"])
        self.visits[self.choice] += 1
        size = self.step * self.cooling() * self.phase.value * self.pair.high * (1 + hasattr(self, "warming_up"))
        size *= (1 + self.visits["a"] % 2) * (1 + len(self.recent)) * self.late.random()
        return self.rng.spawn(1)[0].normal(self.best.x, size, (5, self.problem.dim))

    def tell(self, x, f):
        self.phase, self.pair = Phase.NARROW, Pair(1, 3)
        self.recent.append(b"\xff")
        vars(self).pop("warming_up", None)


def test_odd_but_plain_state_resumes_exactly(tmp_path):
    for budget in (33, 90):
        resumed = minimize("sphere", Hoarder(0.5), budget=budget, seed=0, checkpoint=tmp_path / "run")
    assert (resumed.f, resumed.algorithm) == (
        minimize("sphere", Hoarder(0.5), budget=90, seed=0).f,
        "Hoarder(step=0.5)",
    )
    assert Phase.WIDE.value == 1
    with pytest.raises(MetanetError, match="another algorithm"):
        minimize("sphere", Hoarder(0.2), budget=99, checkpoint=tmp_path / "run")


def test_a_switched_function_is_refused_and_not_silently_switched_back(tmp_path):
    class Fickle(Hoarder):
        def setup(self):
            super().setup()
            self.pick = min

        def tell(self, x, f):
            self.pick = max

    with pytest.raises(MetanetError, match="pick, a function that setup did not put there"):
        minimize("sphere", Fickle(), budget=99, checkpoint=tmp_path / "run")
