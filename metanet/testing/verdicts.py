"""Putting an optimizer to one law, away from the caller's files and global state."""

import contextlib
import logging
import random
import tempfile
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from metanet.core.optimizers import specs
from metanet.core.optimizers.optimizer import Optimizer
from metanet.core.support.errors import MetanetError


class Violation(Exception):
    """What a law saw that it does not allow."""


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise Violation(otherwise)


@dataclass(frozen=True)
class Law:
    number: int
    statement: str
    likely_cause: str = field(repr=False)
    trial: Callable[[Optimizer], None] = field(repr=False)

    def judge(self, algorithm: specs.Algorithm) -> "Verdict":
        optimizer = specs.get(algorithm)
        with _sandbox():
            try:
                self.trial(optimizer)
            except Exception as error:
                return Verdict(self, error)
        return Verdict(self, None)

    def enforce(self, algorithm: specs.Algorithm) -> None:
        """Raises an AssertionError if the algorithm breaks this law."""
        verdict = self.judge(algorithm)
        if not verdict.passed:
            raise AssertionError(str(verdict)) from verdict.error


@dataclass(frozen=True)
class Verdict:
    law: Law
    error: Exception | None

    @property
    def passed(self) -> bool:
        return self.error is None

    def __str__(self) -> str:
        heading = f"{'ok  ' if self.passed else 'FAIL'}  Law {self.law.number:2}: {self.law.statement}"
        if self.error is None:
            return heading
        return f"{heading}\n      Seen: {_describe(self.error)}\n      Likely cause: {self.law.likely_cause}"


def _describe(error: Exception) -> str:
    if isinstance(error, Violation | MetanetError):
        return str(error)
    libraries = Path(__file__).parents[1], Path(np.__file__).parent
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if frame.filename.endswith(".py") and Path(frame.filename).is_absolute()]
    own = [frame for frame in own if not any(map(Path(frame.filename).is_relative_to, libraries))]
    place = (own or frames)[-1]
    return f"{type(error).__name__}: {error} ({Path(place.filename).name}, line {place.lineno}, in {place.name})"


@contextlib.contextmanager
def _sandbox() -> Iterator[None]:
    """An empty working folder. Logging and the global generators are put back afterwards."""
    root = logging.getLogger()
    handlers, level, disabled = root.handlers[:], root.level, root.manager.disable
    generators = random.getstate(), np.random.get_state(legacy=False)  # noqa: NPY002
    try:
        with tempfile.TemporaryDirectory(prefix="metanet-check-") as folder, contextlib.chdir(folder):
            yield
    finally:
        root.handlers[:] = handlers
        root.setLevel(level)
        logging.disable(disabled)
        random.setstate(generators[0])
        np.random.set_state(generators[1])  # noqa: NPY002
