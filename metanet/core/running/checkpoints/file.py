"""A checkpoint's file: locking it, telling whose it is, and writing it at intervals."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from metanet.core.support.archive import load_archive, save_archive
from metanet.core.support.errors import MetanetError
from metanet.core.support.files import PathLike, local_path, require_writable
from metanet.core.support.fingerprints import digest

FORMAT_VERSION = 3


class OtherRun(MetanetError):
    """The checkpoint holds a different run."""


class CheckpointFile:
    """A file that one run holds until `close`. `saved` describes the run that was in it; it is empty for a new one."""

    def __init__(self, path: PathLike, every: float) -> None:
        import filelock

        self.path, self.every, self._due = path, every, 0.0
        self.identity: dict[str, Any] = {}
        require_writable(path)
        file = local_path(path).resolve()
        self._lock = filelock.FileLock(file.with_name(f".{digest(file.name)[:12]}.lock"))
        try:
            self._lock.acquire(timeout=0)
        except filelock.Timeout:
            raise MetanetError(f"Another run is using the checkpoint {path}. Name another file.") from None
        try:
            self.version, self.saved, self.state, self.arrays = _read(path)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        with suppress(OSError):  # Windows cannot remove an open file; there, releasing it does.
            Path(self._lock.lock_file).unlink()
        self._lock.release()

    def claim(self, identity: dict[str, Any], labels: dict[str, str]) -> None:
        """Takes the file for a run, unless it holds one that differs in any key of `labels`."""
        self.identity = identity
        for key, label in labels.items():
            if self.saved and self.saved.get(key) != identity[key]:
                is_readable = key == label  # The others are hashes.
                raise self.refusal(f"{label} ({self.saved.get(key)}, not {identity[key]})" if is_readable else label)

    def refusal(self, what: str) -> OtherRun:
        return OtherRun(f"The checkpoint {self.path} is from another {what}. It is untouched; name another file.")

    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def write(self, encode: Callable[[], tuple[Any, dict[str, np.ndarray]]]) -> None:
        began = time.monotonic()
        state, arrays = encode()
        save_archive(self.path, "checkpoint", FORMAT_VERSION, {"run": self.identity, "state": state}, arrays)
        ended = time.monotonic()
        # A large state is saved less often, so that saving takes at most a twentieth of the run.
        self._due = ended + (max(self.every, 20 * (ended - began)) if self.every else 0)


def _read(path: PathLike) -> tuple[int, dict[str, Any], Any, dict[str, np.ndarray]]:
    if not (local_path(path).is_file() and local_path(path).stat().st_size):
        return FORMAT_VERSION, {}, None, {}
    match load_archive(path, "checkpoint", FORMAT_VERSION):
        case version, {"run": {"seed": int(seed)} as run, "state": state}, arrays if seed >= 0:
            return version, run, state, arrays
    raise MetanetError(f"{path} is damaged: it does not describe a run.")


def saved_seed(path: PathLike) -> int | None:
    return _read(path)[1].get("seed")
