"""Every built-in keeps the laws, and each law catches an optimizer that was broken on purpose."""

import contextlib
import logging
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import metanet
from metanet import AskTell, setting
from metanet.core.naming import registry
from metanet.testing import LAWS, assert_conforms

NEED_PARTS = ("chain", "islands", "memetic", "portfolio")
THREE_LEVELS = "chain(cuckoo, islands(gcpso, memetic(de, lbfgs, interval=30), interval=40), uabc)"


@pytest.mark.parametrize("spec", [*(name for name in metanet.algorithms() if name not in NEED_PARTS), THREE_LEVELS])
def test_built_ins_keep_every_law(spec):
    assert_conforms(spec)


@dataclass
class Sound(AskTell):
    offspring: int = setting(10, low=1)

    def ask(self):
        return self.rng.normal(self.centre(), self.step(), (self.offspring, self.problem.dim))

    def tell(self, x, f):
        pass

    def centre(self):
        return self.best.x

    def step(self):
        return 0.3


class Peeks(Sound):
    def tell(self, x, f):
        self.problem.source.evaluate(x[:1])


class OwnGenerator(Sound):
    def setup(self):
        self.rng = np.random.default_rng()


class FixedSeed(Sound):
    def start(self, problem, rng, budget):
        super().start(problem, np.random.default_rng(42), budget)


class SeedsNumpy(Sound):
    def setup(self):
        np.random.seed(self.rng.integers(1000))  # noqa: NPY002


class Roulette(Sound):
    def tell(self, x, f):
        self.rng.choice(len(f), p=(1 / f) / (1 / f).sum())


class Standardises(Sound):
    """Moves along a gradient estimated from values that are scaled by their spread."""

    def setup(self):
        self.mean = self.best.x.copy()

    def centre(self):
        return self.mean

    def tell(self, x, f):
        with np.errstate(all="ignore"):
            self.mean -= (f - f.mean()) / f.std() @ (x - self.mean) / len(f)


class CallsNanBest(Sound):
    def tell(self, x, f):
        self.problem.offer(x[0], np.nan_to_num(f, posinf=0).min())


class Swallows(Sound):
    def advance(self, n):
        end = self.problem.spent + n
        while self.problem.spent < end:
            with contextlib.suppress(RuntimeError):
                super().advance(end - self.problem.spent)


class HidesState(Sound):
    transient = ("size",)

    def setup(self):
        self.size = 1.0

    def step(self):
        self.size *= 0.95
        return self.size


class DependsOnTheProcess(Sound):
    def step(self):
        return 0.3 + 1e-12 * os.getpid()


class DependsOnTheCuts(Sound):
    def advance(self, n):
        self.rng.random()
        super().advance(n)


class SpoilsTheBest(Sound):
    def tell(self, x, f):
        self.problem.best.x[0] += 0.01


class NeedsBounds(Sound):
    def step(self):
        low, high = self.problem.bounds
        return (high - low) / 30


class LiftsTheBounds(Sound):
    def setup(self):
        self.problem.domain.rules.clear()


class SkipsTheChecks(Sound):
    def __post_init__(self):
        pass


class Ungrateful(Sound):
    def receive(self, population):
        pass


class Blind(Sound):
    def ask(self):
        return self.rng.uniform(*self.problem.search_range(), (self.offspring, self.problem.dim))


class KeepsALog(Sound):
    def setup(self):
        Path("search.log").write_text("started")


class ConfiguresLogging(Sound):
    def setup(self):
        logging.basicConfig()


class NeedsItsOwnPoints(Sound):
    def ask(self):
        self.asked = super().ask()
        return self.asked.copy()

    def tell(self, x, f):
        self.asked.tolist().index(np.where(abs(x[0]) < 5, x[0], self.asked[0]).tolist())


class IgnoresConstraints(Sound):
    def tell(self, x, f):
        self.problem.offer(x[0], self.problem.source.sphere(x[0]))


class NeedsAFallingBest(Sound):
    lowest = np.inf

    def ask(self):
        assert self.best.f <= self.lowest
        self.lowest = self.best.f
        return super().ask()


class FollowsOneObjective(metanet.ParetoSearch):
    def ask(self):
        return self.rng.normal(self.best.x, 0.01, (10, self.problem.dim))

    def tell(self, x, f, violation):
        pass


class KeepsOneKey(Sound):
    def advance(self, n):
        self.problem.evaluate(self.rng.normal(size=(n, self.problem.dim)))


class LearnsFromLosers(Sound):
    def setup(self):
        self.mean = self.best.x.copy()

    def centre(self):
        return self.mean

    def cutoff(self):
        return self.best.f

    def tell(self, x, f):
        self.mean = x[np.argsort(f)[:3]].mean(axis=0)


BROKEN = [
    (1, Peeks, "made 1103 calls"),
    (2, OwnGenerator, "seed 0 differ"),
    (2, FixedSeed, "very same points"),
    (3, SeedsNumpy, "changed the state of `np.random`"),
    (4, CallsNanBest, "reported 0.0"),
    (5, Standardises, "never found a finite value"),
    (6, Roulette, r"non-negative \(test_laws.py, line \d+, in tell\)"),
    (7, Standardises, "became NaN"),
    (8, Swallows, "never reached the caller"),
    (9, HidesState, "resumed in a new process differs"),
    (9, DependsOnTheProcess, "resumed in a new process differs"),
    (9, DependsOnTheCuts, "One call of advance"),
    (10, SpoilsTheBest, "rescored"),
    (11, NeedsBounds, "NoneType"),
    (11, LiftsTheBounds, "outside the bounds"),
    (12, SkipsTheChecks, "accepted offspring=0"),
    (13, Ungrateful, "Given the minimum"),
    (14, Blind, "did not get below"),
    (15, KeepsALog, "wrote search.log"),
    (15, ConfiguresLogging, "root logger"),
    (16, NeedsItsOwnPoints, "not in list"),
    (17, IgnoresConstraints, "ranks an infeasible point above"),
    (18, NeedsAFallingBest, "AssertionError"),
    (19, FollowsOneObjective, "hypervolume"),
    (20, KeepsOneKey, "had one key"),
    (21, LearnsFromLosers, "other points"),
]


def test_each_law_has_an_optimizer_that_breaks_it():
    assert {number for number, *_ in BROKEN} == {law.number for law in LAWS} == set(range(1, 22))


@pytest.mark.parametrize(("number", "broken", "evidence"), BROKEN)
def test_a_broken_optimizer_is_caught(number, broken, evidence, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    handlers = logging.getLogger().handlers[:]
    with pytest.raises(AssertionError, match=rf"(?s)Law +{number}:.*{evidence}.*Likely cause"):
        LAWS[number - 1].enforce(broken)
    assert not list(tmp_path.iterdir())
    assert logging.getLogger().handlers == handlers


@metanet.testing.parametrize_with_laws(Sound)
def test_the_optimizer_that_they_spoil_keeps_the_law(algorithm, law):
    law.enforce(algorithm)


def test_a_name_registered_in_this_process_reaches_the_new_one(monkeypatch):
    monkeypatch.setattr(metanet.algorithms(), "_entries", dict(registry.algorithms()._entries))
    metanet.register_algorithm("sound", Sound)
    LAWS[8].enforce("islands(sound, random)")


def test_a_class_from_a_script_resumes_in_a_new_process(tmp_path):
    script = """
import metanet, metanet.testing

class Drift(metanet.AskTell):
    def ask(self):
        return self.rng.normal(self.best.x, 0.3, (7, self.problem.dim))

    def tell(self, x, f):
        pass

print(metanet.testing.LAWS[8].judge(Drift))
"""
    (tmp_path / "script.py").write_text(script)
    printed = subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path, text=True)
    assert printed.startswith("ok") and printed.count("Law") == 1
