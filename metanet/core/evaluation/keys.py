"""Noise keys: points that are evaluated with one key meet the same random conditions."""

import sys
from typing import Any

from metanet.core.support.fingerprints import digest
from metanet.core.support.state import SavedState


class Keys:
    """For a problem that takes no key. `arguments` are the keyword arguments that pass the present one on."""

    saved = SavedState()
    key = 0
    #: The evaluations after which the framework changes the key, for an optimizer that does not.
    lifetime = sys.maxsize

    def __init__(self) -> None:
        self.arguments: dict[str, Any] = {}

    def change(self) -> None:
        """Changes the conditions that the next points meet."""


class NoiseKeys(Keys):
    """Whole numbers below 2³¹ that follow from `seed`. They draw nothing from the optimizer's generator."""

    saved = SavedState("count")

    def __init__(self, seed: str, dim: int) -> None:
        self.seed, self.count = seed, 1
        self.lifetime = max(100, 4 * dim)  # enough for a few gradients by finite differences

    @property
    def count(self) -> int:
        """How many keys there have been."""
        return self._count

    @count.setter
    def count(self, count: int) -> None:
        self._count = count
        self.key = int(digest(f"{self.seed} {count}")[:8], 16) >> 1
        self.arguments = {"key": self.key}

    def change(self) -> None:
        self.count += 1
