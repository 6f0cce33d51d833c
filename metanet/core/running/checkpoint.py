"""Saving a run at intervals, and refusing to resume the wrong one."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from metanet.core.optimizers.judge import Finding
from metanet.core.optimizers.tracker import Tracker
from metanet.core.problems.arrays import Point, Points, Values
from metanet.core.problems.function_problem import FunctionProblem
from metanet.core.problems.rescoring import scores_alike
from metanet.core.running import migration
from metanet.core.running.snapshot import Restorer, Snapshot
from metanet.core.support.archive import load_archive, save_archive
from metanet.core.support.errors import MetanetError
from metanet.core.support.files import PathLike, local_path, require_writable
from metanet.core.support.fingerprints import digest

FORMAT_VERSION = 2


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
                raise self.refusal(label + (f" ({self.saved.get(key)}, not {identity[key]})" if key == label else ""))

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


class Checkpoint(CheckpointFile):
    """The checkpoint of one `minimize` run."""

    def attach(self, search: Any, identity: dict[str, Any]) -> None:
        """Resumes a freshly started search, if there is anything to resume."""
        tracker, monitor, problem, other = (
            search.tracker,
            search.monitor,
            search.tracker.source,
            "problem, or other data",
        )
        labels = {"algorithm": "algorithm", "seed": "seed", "shape": "problem", "x0": "warm start"}
        shape = digest(problem.dim, problem.bounds, problem.init_range, *problem.declarations().items())
        # Format 1 hashed code, except for a named function or a network's own loss. There, rescoring alone decides.
        if self.version > 1 or (problem.name if isinstance(problem, FunctionProblem) else problem.is_compiled):
            labels["problem"] = other
        self.claim(identity | {"shape": shape, "problem": problem.fingerprint()}, labels)
        self._fresh = Snapshot(search)
        if not self.saved:
            return
        try:
            if self.version == 1:
                migration.from_format_1(self.state, self.arrays)
            restorer = Restorer(self.state, self.arrays, self._fresh.classes)
            restorer.restore(self.state, search)
            for optimizer, population in restorer.changed:
                optimizer.carry_on(population)
            found = [each._replace(x=each.x.reshape(tracker.dim)) for each in (tracker.finding, monitor.first) if each]
            columns = _columns(tracker, found)
            chosen = [Point(x.reshape(tracker.dim), float(f)) for x, f in filter(None, [monitor.chosen])]
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError) as error:
            raise MetanetError(
                f"{self.path} does not fit this version of {identity['algorithm']}: {error!r}."
            ) from error
        columns.append((chosen, lambda x: tracker.validate(x)[0]))
        if not all(scores_alike(problem, *column) for column in columns):
            raise self.refusal(f"{other}: its points now have other values")

    def save(self, search: Any) -> None:
        def encode() -> tuple[Any, dict[str, np.ndarray]]:
            snapshot = Snapshot(search, self._fresh)
            return snapshot.tree, snapshot.arrays

        self.write(encode)


def _columns(tracker: Tracker, found: list[Finding]) -> list[tuple[list[Point], Any]]:
    """Stored values, each with the function that should give it again: every objective, and the violation."""
    if (judge := tracker.judge) is None:
        return [([Point(each.x, float(each.values[0])) for each in found], None)]

    def rescore(key: int, column: int, x: Points) -> Values:
        return judge.table(x, key)[:, column]

    return [
        ([Point(each.x, min(np.inf, float(stored)))], partial(rescore, int(each.key), column))
        for each in found
        for column, stored in enumerate([*tracker.source.signs * each.values, each.violation])
        if column < tracker.source.objectives or tracker.source.has_constraints
    ]
