"""Stopping on Ctrl-C, SIGTERM or SIGHUP without losing work."""

import _thread
import os
import select
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from metanet.core.support.jit import compiling

_GRACE_SECONDS = 0.5
_TERMINATIONS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


@dataclass
class _Signals:
    """What the handlers share. Like them, it belongs to the whole process."""

    termination: int | None = None
    deferral: "DeferredInterrupt | None" = None


_signals = _Signals()


def on_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


@contextmanager
def termination_as_interrupt() -> Iterator[None]:
    """Inside it, SIGTERM and SIGHUP act as Ctrl-C does, so that work is saved. On leaving, they end the process.

    It leaves alone a signal that the program handles or ignores, and does nothing off the main thread. Blocks may nest.
    """
    taken = [number for number in _TERMINATIONS if on_main_thread() and signal.getsignal(number) is signal.SIG_DFL]
    for number in taken:
        signal.signal(number, _terminate)
    try:
        yield
    finally:
        if taken:
            _restore_defaults()
            if _signals.termination is not None:
                signal.raise_signal(_signals.termination)
                # The first process of a container is deaf to a signal that has no handler.
                raise SystemExit(take_exit_code())


def take_exit_code() -> int:
    """128 plus the number of the signal behind an interrupt. The caller then has to end the process itself."""
    number, _signals.termination = _signals.termination or signal.SIGINT, None
    return 128 + number


class DeferredInterrupt:
    """Inside it, an interrupt only sets `pressed`. It raises after all if the run has not stopped within half a second.

    Without `wanted`, off the main thread, or where the program has its own handler, it does nothing.
    """

    def __init__(self, wanted: bool) -> None:
        self._active = wanted and on_main_thread()
        self._holds_ctrl_c = self._active and signal.getsignal(signal.SIGINT) is signal.default_int_handler
        self._timer: threading.Timer | None = None
        self._noted = self.overdue = False

    @property
    def pressed(self) -> bool:
        # A termination counts even if it came earlier, and other code swallowed its exception.
        return self._noted or _signals.termination is not None

    def __enter__(self) -> "DeferredInterrupt":
        if self._active and _signals.deferral is None:
            _signals.deferral = self
        if self._holds_ctrl_c:
            signal.signal(signal.SIGINT, self.note)
        return self

    def __exit__(self, *_: object) -> None:
        if self._timer is not None:
            self._timer.cancel()
        if self._holds_ctrl_c:
            signal.signal(signal.SIGINT, signal.default_int_handler)
        if _signals.deferral is self:
            _signals.deferral = None

    def note(self, number: int, _: object = None) -> None:
        # The compiler takes seconds, and swallows an exception raised in its callbacks: hence both.
        at_once, self._noted = self._noted or compiling(), True
        if at_once:
            raise KeyboardInterrupt
        self._timer = threading.Timer(_GRACE_SECONDS, self._insist, [number])
        self._timer.start()

    def _insist(self, number: int) -> None:
        self.overdue = True
        _thread.interrupt_main(signal.Signals(number))


def _terminate(number: int, _: object) -> None:
    deferral = _signals.deferral
    if _signals.termination is None:
        _signals.termination = number
        _silence_closed_output()
    elif deferral is None or not deferral.overdue:
        return  # Shells and `timeout` send the signal twice, and the second must not break off the saving.
    if deferral is None:
        raise KeyboardInterrupt
    deferral.note(number)


def _silence_closed_output() -> None:
    """Printing to a terminal or pipe that has gone would raise an error, perhaps before the work is saved."""
    if not hasattr(select, "poll"):
        return
    time.sleep(0.05)  # for a reader such as `tee`, which has had the same signal, to end
    outputs = select.poll()
    for descriptor in (1, 2):
        outputs.register(descriptor, select.POLLHUP)
    with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        for descriptor, _ in outputs.poll(0):
            os.dup2(nowhere.fileno(), descriptor)


def _restore_defaults() -> None:
    for number in _TERMINATIONS:
        if signal.getsignal(number) is _terminate:
            signal.signal(number, signal.SIG_DFL)


if hasattr(os, "register_at_fork"):  # A forked child has nothing to save, and its parent must be able to end it.
    os.register_at_fork(after_in_child=_restore_defaults)
