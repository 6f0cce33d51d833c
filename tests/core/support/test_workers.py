"""The choice between one thread and all, on a simulated clock."""

import threading

import pytest

from metanet.core.support import workers as module
from metanet.core.support.workers import Workers


def simulate(monkeypatch, speed_up, cores_used, pace=5e-5, evaluations=40_000):
    """The time that two threads take, over that of one. `speed_up` and `cores_used` depend on the share done."""
    workers, wall, cpu, done = Workers(2), 0.0, 0.0, 0
    monkeypatch.setattr(module, "clock", lambda: wall)
    monkeypatch.setattr(module.time, "process_time", lambda: cpu)
    while done < evaluations:
        count, threaded = max(2, int(0.004 / pace)), workers.threads > 1
        seconds = count * pace / (speed_up(done / evaluations) if threaded else 1)
        wall, cpu = wall + seconds, cpu + seconds * (cores_used(done / evaluations) if threaded else 1)
        done += count
        workers.adapt(done)
    return wall / (done * pace)


def test_threads_that_slow_a_run_are_left_out(monkeypatch):
    assert simulate(monkeypatch, lambda _: 1 / 2.2, lambda _: 1.0) < 1.05


def test_threads_with_a_core_each_are_never_interrupted(monkeypatch):
    assert simulate(monkeypatch, lambda _: 1.8, lambda _: 2.0) == pytest.approx(1 / 1.8)


@pytest.mark.parametrize("pace", [1e-3, 1.0])
def test_threads_that_help_by_waiting_are_kept(monkeypatch, pace):
    assert simulate(monkeypatch, lambda _: 2.0, lambda _: 0.01, pace, 4000) < 0.52


def test_threads_come_back_when_the_machine_is_free(monkeypatch):
    speed_up, cores = (lambda done: 0.5 if done < 0.5 else 2.0), (lambda done: 1.0 if done < 0.5 else 2.0)
    assert simulate(monkeypatch, speed_up, cores, evaluations=400_000) < 0.78


@pytest.mark.parametrize("threads", [1, 2])
def test_each_shared_task_runs_once(threads):
    workers, seen = Workers(2), []
    workers.threads = threads
    workers.share(lambda index: seen.append((index, threading.get_ident())), 7)
    workers.close()
    assert sorted(index for index, _ in seen) == list(range(7))
    assert threads > 1 or {ident for _, ident in seen} == {threading.get_ident()}
