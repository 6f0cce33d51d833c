import os
import signal
import subprocess
import sys

import pytest

import metanet

pytestmark = pytest.mark.skipif(not hasattr(signal, "SIGHUP"), reason="needs POSIX signals")

WORK = """
import pathlib, signal, sys, time
from metanet.core.support.interrupts import DeferredInterrupt, termination_as_interrupt
{setup}
with termination_as_interrupt(), termination_as_interrupt():
    try:
        with DeferredInterrupt(True) as interrupt:
            print("ready", flush=True)
            while not ({stop}):
                time.sleep(0.01)
    finally:
        signal.raise_signal(int(sys.argv[1]))
        print("saving", flush=True)
        pathlib.Path("saved").touch()
"""


def start(folder, number, setup="", stop="interrupt.pressed", stdout=subprocess.PIPE):
    command = [sys.executable, "-c", WORK.format(setup=setup, stop=stop), str(int(number))]
    return subprocess.Popen(command, cwd=folder, stdout=stdout)


@pytest.mark.parametrize("stop", ["interrupt.pressed", "False"], ids=["in time", "stuck"])
def test_work_is_saved_and_then_the_signal_ends_the_process(tmp_path, stop):
    # A shell starts its background jobs deaf to Ctrl-C.
    with start(tmp_path, signal.SIGTERM, "signal.signal(signal.SIGINT, signal.SIG_IGN)", stop) as process:
        process.stdout.readline()
        process.terminate()
        assert process.communicate(timeout=20)[0] == b"saving\n"
    assert process.returncode == -signal.SIGTERM
    assert (tmp_path / "saved").exists()


@pytest.mark.parametrize("connect", ["openpty", "pipe"])
def test_closed_output_does_not_stop_the_saving(tmp_path, connect):
    ours, theirs = getattr(os, connect)()
    with start(tmp_path, signal.SIGHUP, "signal.signal(signal.SIGHUP, signal.SIG_DFL)", stdout=theirs) as process:
        os.close(theirs)
        with os.fdopen(ours, "rb") as output:
            output.readline()
        process.send_signal(signal.SIGHUP)
    assert process.returncode == -signal.SIGHUP
    assert (tmp_path / "saved").exists()


def test_a_programs_own_handler_stays(tmp_path):
    setup = "heard = []; signal.signal(signal.SIGTERM, lambda *_: heard.append(1))"
    with start(tmp_path, signal.SIGTERM, setup, stop="heard") as process:
        process.stdout.readline()
        process.terminate()
        process.communicate(timeout=20)
    assert process.returncode == 0


def test_the_train_command_saves_its_model(tmp_path):
    (tmp_path / "t.csv").write_text("x,y\n" + "".join(f"{n * n % 37}.5,{n % 2}\n" for n in range(60)))
    command = [sys.executable, "-m", "metanet", "train", "t.csv", "-a", "pso", "--budget", "1e12", "-o", "m"]
    with subprocess.Popen([*command, "--checkpoint", "c"], cwd=tmp_path, stderr=subprocess.DEVNULL) as process:
        while not (tmp_path / "c").exists():
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.05)
        process.terminate()
    assert process.returncode == 143
    assert metanet.load_model(tmp_path / "m").report["stopped"] == "interrupted"
