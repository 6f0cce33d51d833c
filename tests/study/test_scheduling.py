import gc
import os
import signal
import subprocess
import sys
import time
import weakref

import numpy as np
import pandas as pd
import psutil
import pytest

import metanet
from metanet.study import load_study, scheduling
from metanet.study.folder import StudyFolder

pytestmark = pytest.mark.usefixtures("no_report")

STUDY = {"data": ["iris", "rastrigin(dim=3)"], "algorithms": ["uabc", "chain(de, lm)"], "runs": 4, "budget": 1500}


def timeless(folder):
    return pd.read_csv(folder / "runs.csv", dtype=str).drop(columns="seconds").to_csv()


@pytest.fixture
def serial(tmp_path):
    assert metanet.compare(**STUDY, jobs=1, folder=tmp_path / "serial").failures.empty
    return timeless(tmp_path / "serial")


def test_two_jobs_give_the_same_runs(serial, tmp_path):
    metanet.compare(**STUDY, jobs=2, folder=tmp_path / "pool")
    assert timeless(tmp_path / "pool") == serial


def test_a_run_that_kills_its_process_fails_alone():
    fatal = metanet.FunctionProblem(lambda x: os._exit(9), 2, (0, 1))
    study = metanet.compare([fatal, "sphere", "ackley", "rastrigin"], "de", runs=1, budget=50, jobs=2)
    assert list(study.runs.error.str.contains("died")) == [True, False, False, False]


def test_finished_runs_do_not_pile_up(monkeypatch):
    alive, counts = weakref.WeakSet(), []

    class Hoarder(metanet.AskTell):
        def setup(self):
            self.hoard, self.cycle = np.ones(5_000_000), self.ask
            alive.add(self)
            counts.append(len(alive))

        def ask(self):
            return self.best.x[None]

        def tell(self, x, f):
            pass

    monkeypatch.setattr("metanet.core.support.garbage._collect_at", 0)
    gc.disable()
    try:
        assert metanet.compare("sphere", Hoarder(), runs=24, budget=1, jobs=1).failures.empty
    finally:
        gc.enable()
    assert len(counts) > 24 and max(counts) < 20


def local_cluster(**size):
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None, "silence_logs": 50}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    return pytest.importorskip("distributed").LocalCluster(**size, **options)


def test_a_cluster_gives_the_same_runs_although_a_worker_is_killed(serial, tmp_path, monkeypatch):
    append, killed = StudyFolder.append, []
    with local_cluster(n_workers=2, threads_per_worker=2) as cluster:

        def append_and_kill(*arguments):
            append(*arguments)
            if not killed:
                killed.append(psutil.Process(cluster.workers[0].pid))
                killed[0].kill()

        monkeypatch.setattr(StudyFolder, "append", append_and_kill)
        metanet.compare(**STUDY, scheduler=cluster.scheduler_address, folder=tmp_path / "cluster")
    assert killed and timeless(tmp_path / "cluster") == serial


def test_timed_runs_do_not_share_a_worker(monkeypatch, capsys):
    perform, spans = scheduling.perform, []

    def watched(*arguments):
        began, outcome = time.monotonic(), perform(*arguments)
        spans.append((began, time.monotonic()))
        return outcome

    monkeypatch.setattr(scheduling, "perform", watched)
    with local_cluster(n_workers=1, threads_per_worker=3, processes=False, protocol="tcp") as cluster:
        metanet.compare("sphere", "random", runs=3, seconds=0.2, scheduler=cluster.scheduler_address, progress=True)
    moments = np.ravel(sorted(spans))
    assert len(spans) == 3 and (np.diff(moments) >= 0).all()
    assert "one timed run at a time" in capsys.readouterr().err


def test_an_address_that_is_none_is_refused():
    pytest.importorskip("distributed")
    with pytest.raises(metanet.MetanetError, match="Cannot reach a Dask scheduler"):
        metanet.compare("sphere", "de", budget=5, scheduler="pigeon://127.0.0.1")


@pytest.mark.skipif(os.name != "posix", reason="needs process groups")
@pytest.mark.parametrize("how", ["ctrl-c", "kill"])
def test_a_stopped_command_leaves_no_process_and_resumes_to_the_same_runs(how, tmp_path):
    command = [sys.executable, "-m", "metanet", "compare", "sphere", "-a", "abc", "--budget", "300", "--runs", "5000"]
    journal = tmp_path / "journal.jsonl"
    # A shell's background job inherits an ignored SIGINT.
    listening = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), "start_new_session": True}
    with psutil.Popen([*command, "--jobs", "2", "-o", tmp_path], stderr=subprocess.PIPE, **listening) as run:
        while not (journal.exists() and journal.read_bytes().count(b"\n") >= 3):
            assert run.poll() is None
            time.sleep(0.01)
        workers = run.children()
        os.killpg(run.pid, signal.SIGINT) if how == "ctrl-c" else run.kill()
        notices = run.communicate(timeout=60)[1].decode()  # the pipe closes only when every worker has ended too
    assert workers
    stored = load_study(tmp_path).runs
    assert 3 <= len(stored) < 5000
    if how == "ctrl-c":
        assert run.returncode == 130 and "Traceback" not in notices
        assert len(pd.read_csv(tmp_path / "runs.csv")) >= len(stored)

    same = {"data": "sphere", "algorithms": "abc", "budget": 300, "runs": int(stored.run.max()) + 3, "jobs": 1}
    resumed = metanet.compare(**same, folder=tmp_path)
    assert np.isin(stored.seconds, resumed.runs.seconds).all()
    metanet.compare(**same, folder=tmp_path / "unbroken")
    assert timeless(tmp_path) == timeless(tmp_path / "unbroken")
