"""Holding Ctrl-C back until a run reaches a point where its state is whole."""

import _thread
import signal
import threading

from metanet.core.support.jit import compiling

_GRACE_SECONDS = 0.5


class DeferredInterrupt:
    """Inside it, Ctrl-C only sets `pressed`. It raises after all if the run has not stopped within half a second.

    Without `wanted`, off the main thread, or where the program has its own handler, it does nothing.
    """

    def __init__(self, wanted: bool) -> None:
        on_main_thread = threading.current_thread() is threading.main_thread()
        self._active = wanted and on_main_thread and signal.getsignal(signal.SIGINT) is signal.default_int_handler
        self._timer: threading.Timer | None = None
        self.pressed = False

    def __enter__(self) -> "DeferredInterrupt":
        if self._active:
            signal.signal(signal.SIGINT, self._note)
        return self

    def __exit__(self, *_: object) -> None:
        if self._timer is not None:
            self._timer.cancel()
        if self._active:
            signal.signal(signal.SIGINT, signal.default_int_handler)

    def _note(self, *_: object) -> None:
        # The compiler takes seconds, and swallows an exception raised in its callbacks: hence both.
        at_once, self.pressed = self.pressed or compiling(), True
        if at_once:
            raise KeyboardInterrupt
        self._timer = threading.Timer(_GRACE_SECONDS, _thread.interrupt_main)
        self._timer.start()
