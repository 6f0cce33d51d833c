"""What the author of a simulator writes, and the random numbers that it is given."""

import copy
import dataclasses
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from metanet.core.support.errors import MetanetError

_32_BITS = 2**32 - 1


class Simulator(ABC):
    """One episode, written with NumPy's functions on single numbers.

    The state is a number or a tuple, list, dict, dataclass or array of them. Keep all that changes in it,
    and draw random numbers from `rng` alone.
    """

    #: The length of the longest episode.
    steps: int
    #: A (low, high) range for each action, or a whole number of choices.
    actions: int | Sequence[tuple[float, float]]

    @abstractmethod
    def reset(self, rng: "Random") -> Any:
        """The state that an episode starts in."""

    def observe(self, state: Any) -> Any:
        """The numbers that the policy sees. By default, the state."""
        return state

    @abstractmethod
    def step(self, state: Any, action: Any, rng: "Random") -> tuple[Any, Any, Any]:
        """The next state, the reward, and whether the episode has ended.

        `action` is a tuple with a number in each range, or the number of the choice, from 0.
        """


class Random:
    """The `rng` of a simulator, with the arguments of NumPy's `Generator`.

    A draw depends only on the episode's seed, the step, and how many came before it in that step. So compiled and plain
    code meet the same numbers, and so do all the candidates of a generation.
    """

    def __init__(self, seed: Any, step: Any = 0) -> None:
        self._seed, self._step, self._draws = seed, step, 0

    def random(self, size: Any = None) -> Any:
        """Between 0 and 1."""
        return self.uniform(size=size)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        return low + np.subtract(high, low) * _filled(self._draw, size, low, high)

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None, *, mean: Any = None, sd: Any = None) -> Any:
        """`mean` and `sd` are other names for `loc` and `scale`."""
        loc, scale = loc if mean is None else mean, scale if sd is None else sd
        return loc + scale * _filled(self._draw_normal, size, loc, scale)

    def standard_normal(self, size: Any = None) -> Any:
        return self.normal(size=size)

    def exponential(self, scale: Any = 1.0, size: Any = None) -> Any:
        return -scale * np.log(_filled(self._draw, size, scale))

    def integers(self, low: int, high: int | None = None, size: Any = None) -> Any:
        """From `low` up to but excluding `high`; or, without `high`, from 0 up to `low`."""
        low, high = (0, low) if high is None else (low, high)
        drawn = low + np.floor(self.uniform(0, high - low, size))
        return drawn.astype(np.int64) if getattr(drawn, "dtype", None) == np.float64 else drawn

    def choice(self, options: int | Sequence[float]) -> Any:
        """One of these numbers, all equally likely."""
        if isinstance(options, int):
            return self.integers(options)
        picked = self.integers(len(options))
        return sum((picked == place) * option for place, option in enumerate(options))

    def _draw(self) -> Any:
        self._draws += 1
        bits = mixed(mixed(mixed(self._seed) + self._step * 0x9E3779B9) + (self._draws * 0x85EBCA6B & _32_BITS))
        # 23 bits and a half are exact in float32, and never 0 or 1.
        return ((bits >> 9) + 0.5) * np.float64(2.0**-23)

    def _draw_normal(self) -> Any:
        return np.sqrt(-2 * np.log(self._draw())) * np.cos(math.tau * self._draw())


def mixed(bits: Any) -> Any:
    """A permutation of 32-bit numbers, with the constants of Chris Wellons's lowbias32."""
    bits = bits & _32_BITS
    bits = (bits ^ bits >> 16) * 0x7FEB352D & _32_BITS
    bits = (bits ^ bits >> 15) * 0x846CA68B & _32_BITS
    return bits ^ bits >> 16


def _filled(draw: Callable[[], Any], size: Any, *parameters: Any) -> Any:
    if size is None and not any(isinstance(item, list | tuple | np.ndarray) for item in parameters):
        return draw()
    shape = np.broadcast_shapes(*map(np.shape, parameters)) if size is None else size
    return np.array([draw() for _ in range(int(np.prod(shape)))]).reshape(shape)


def numbers_in(value: Any) -> list[Any]:
    """The numbers of a state or an observation, in order."""
    if isinstance(value, np.ndarray):
        return list(value.flat)
    if dataclasses.is_dataclass(value):
        return numbers_in(vars(value))
    if isinstance(value, dict):
        return numbers_in([value[name] for name in sorted(value)])
    if isinstance(value, tuple | list):
        return [number for item in value for number in ((item,) if isinstance(item, float) else numbers_in(item))]
    return [value]


def shaped_like(template: Any, numbers: Iterator[Any]) -> Any:
    """The inverse of `numbers_in`."""
    if isinstance(template, np.ndarray):
        return np.array([next(numbers) for _ in range(template.size)]).reshape(template.shape)
    if dataclasses.is_dataclass(template):
        shaped = copy.copy(template)
        vars(shaped).update(shaped_like(vars(template), numbers))
        return shaped
    if isinstance(template, dict):
        filled = {name: shaped_like(template[name], numbers) for name in sorted(template)}
        return {name: filled[name] for name in template}
    if isinstance(template, tuple | list):
        return getattr(template, "_make", type(template))([shaped_like(item, numbers) for item in template])
    return next(numbers)


def checked_step(simulator: Simulator, state: Any, action: Any, rng: Random) -> tuple[Any, Any, Any]:
    outcome = simulator.step(state, action, rng)
    if not isinstance(outcome, tuple | list) or len(outcome) != 3:
        raise MetanetError(f"{type(simulator).__name__}.step must return (state, reward, done), not {outcome!r:.80}.")
    return outcome[0], outcome[1], outcome[2]
