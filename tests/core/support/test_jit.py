"""Compiled code follows what it reads, in one process and through the disk cache."""

import subprocess
import sys
from collections import namedtuple
from types import ModuleType

import cloudpickle
import numba
import numpy as np
import pytest

import metanet

SCALE, TABLE, PAIR, ACTIVATION = 2.0, np.array([1.0, 2.0]), namedtuple("Pair", "low high")(0, 1), np.floor
config = ModuleType("config")
config.OFFSET = 0.0


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.core.config, "CACHE_DIR", str(tmp_path))


def plain(x, depth):
    return SCALE * x if depth == 0 else plain(x, depth - 1)


@numba.njit("float32(float32)")
def narrow(x):
    return x + config.OFFSET


def test_a_kernel_follows_its_globals_helpers_and_closure(monkeypatch):
    bias = 0.0

    def function(x):
        return plain(x, 2) + narrow(x) + TABLE[1] + PAIR.high + ACTIVATION(x) + bias

    def agree():
        narrowed = float(np.float32(float(np.float32(0.1)) + config.OFFSET))
        return kernel(0.1) == SCALE * 0.1 + narrowed + TABLE[1] + PAIR.high + ACTIVATION(0.1) + bias

    kernel = metanet.compiled(function)
    assert agree() and kernel.current() is kernel.current()
    for name, value in {"SCALE": 3.0, "PAIR": PAIR._replace(high=5), "ACTIVATION": np.ceil}.items():
        monkeypatch.setitem(globals(), name, value)
        assert agree(), name
    monkeypatch.setattr(config, "OFFSET", 4.0)
    assert agree()
    TABLE[1] += 1
    assert agree()
    bias = 7.0
    assert agree()


def test_a_kernel_can_be_sent_to_another_process():
    assert cloudpickle.loads(cloudpickle.dumps(metanet.uniform_pair))(1, 2) == metanet.uniform_pair(1, 2)


SCRIPT = """
import sys, metanet, numba.extending, steps
steps.SIZE = float(sys.argv[1])

@numba.extending.register_jitable
def registered(): return steps.SIZE

kernel, opaque = metanet.compiled(lambda: steps.step()), metanet.compiled(lambda: registered())
print(kernel(), opaque(), len(kernel.current().stats.cache_hits))
"""


def test_the_disk_cache_is_used_for_the_same_values_only(tmp_path):
    (tmp_path / "steps.py").write_text("import numba\n@numba.njit(cache=True)\ndef step(): return SIZE")
    (tmp_path / "run.py").write_text(SCRIPT)
    runs = [subprocess.check_output([sys.executable, tmp_path / "run.py", size], text=True) for size in "121"]
    assert [run.strip() for run in runs] == ["1.0 1.0 0", "2.0 2.0 0", "1.0 1.0 1"]


def shift(trial, accept, reset, cache, n, x):
    for _ in range(n):
        trial(cache, 0, 0, plain(1.0, 0))
        accept(cache)


def test_a_search_loop_follows_its_globals(make_data, monkeypatch):
    tracker = metanet.Tracker(metanet.NeuralNetProblem(make_data()), "test")
    tracker.allow(10)
    x = np.zeros((1, tracker.dim))
    moves = metanet.Moves.over(tracker, x, tracker.evaluate(x))
    for scale in (2.0, 0.5):
        monkeypatch.setitem(globals(), "SCALE", scale)
        moves.run(shift, 1, x)
        assert x[0, 0] == scale


def test_defining_a_kernel_does_not_import_numba():
    code = "import sys, metanet; metanet.compiled(lambda: 0), metanet.uniform_pair; print(*sys.modules)"
    assert "numba" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()
