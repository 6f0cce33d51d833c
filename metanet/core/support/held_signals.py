"""Keeping signal handlers from running while numba reads a compiled function's arguments.

To read a random generator or a function pointer, numba runs Python code and does not check it for errors. A handler
that raised there, as Ctrl-C's does, would crash the process.

It uses `_signal`, which `signal` wraps: turning each handler into an enum takes as long as ten cheap evaluations.
"""

import _signal  # type: ignore[import-not-found,unused-ignore]
from typing import Any

from metanet.core.support.interrupts import on_main_thread


class HeldSignals:
    """Covers the signals that have a Python handler when it is made. Those run on the main thread only."""

    def __init__(self) -> None:
        self._numbers = [number for number in _signal.valid_signals() if callable(_signal.getsignal(number))]
        self._handlers: dict[int, Any] = {}
        self._arrived: list[tuple[Any, int, Any]] = []

    def hold(self) -> None:
        """From now on, signals are only noted. Call `release` in a `finally`."""
        if not on_main_thread():
            return
        for number in self._numbers:
            handler = _signal.getsignal(number)
            if callable(handler):
                self._handlers[number] = handler
                _signal.signal(number, self._note)

    def release(self) -> None:
        """Puts the handlers back, and runs them for the signals that came. It may be called again if one raises."""
        for number, handler in list(self._handlers.items()):
            _signal.signal(number, handler)
            del self._handlers[number]
        while self._arrived:
            handler, number, frame = self._arrived.pop(0)
            handler(number, frame)

    def _note(self, number: int, frame: Any) -> None:
        self._arrived.append((self._handlers[number], number, frame))
