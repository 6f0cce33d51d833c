"""The workers of both kinds of pool leave Ctrl-C to their parent, and do not outlive it."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs process groups")

SCRIPT = """
import signal, sys, time
from metanet.core.support.processes import map_unordered, process_executor

def slowly(number):
    time.sleep(0.2)
    return -number

def wait_for_the_test():
    print("started", flush=True)
    sys.stdin.readline()

signal.signal(signal.SIGINT, lambda *_: None)
if sys.argv[1] == "executor":
    with process_executor(2) as pool:
        wait_for_the_test()
        print(sorted(pool.map(slowly, range(3))))
else:
    with map_unordered(slowly, range(3), 2, len, b"") as results:
        wait_for_the_test()
        print(sorted(results))
"""


@pytest.fixture(params=["executor", "map"])
def parent(request):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with psutil.Popen([sys.executable, "-c", SCRIPT, request.param], text=True, start_new_session=True, **pipes) as run:
        assert run.stdout.readline() == "started\n" and len(run.children()) >= 2
        yield run


def test_ctrl_c_does_not_stop_workers_that_are_still_starting(parent):
    os.killpg(parent.pid, signal.SIGINT)
    assert parent.communicate("\n", timeout=60) == ("[-2, -1, 0]\n", "")


def test_workers_end_with_a_killed_parent(parent):
    parent.kill()
    parent.communicate(timeout=20)  # The pipes close only when every worker has ended too.
