"""`Simulator`, the class that users write; its random generator; and its state as a flat list of numbers."""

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
    """The dynamics and rewards of a task, written with NumPy's functions on single numbers.

    The state is a number or a tuple, list, dict, dataclass or array of them. Keep all that changes in it,
    and draw random numbers from `rng` alone.
    """

    #: The length of the longest episode.
    steps: int
    #: A (low, high) range for each action, or a whole number of choices.
    actions: int | Sequence[tuple[float, float]]
    #: The type of the array that a finished policy gives. Gymnasium's spaces ask for "float32".
    action_type = "float64"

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

    It is counter-based: a draw is a hash of the episode's seed, the step, and the number of draws so far in that step.
    So compiled and plain code get the same numbers, and so do all the candidates of a generation.
    """

    def __init__(self, seed: Any, step: Any = 0) -> None:
        self._seed, self._step, self._draw_count = seed, step, 0

    def random(self, size: Any = None) -> Any:
        """Between 0 and 1."""
        return self.uniform(size=size)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        return low + np.subtract(high, low) * _sample(self._draw, size, low, high)

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None, *, mean: Any = None, sd: Any = None) -> Any:
        """`mean` and `sd` are other names for `loc` and `scale`."""
        loc = loc if mean is None else mean
        scale = scale if sd is None else sd
        return loc + scale * _sample(self._draw_normal, size, loc, scale)

    def standard_normal(self, size: Any = None) -> Any:
        return self.normal(size=size)

    def exponential(self, scale: Any = 1.0, size: Any = None) -> Any:
        return -scale * np.log(_sample(self._draw, size, scale))

    def integers(self, low: int, high: int | None = None, size: Any = None) -> Any:
        """From `low` up to but excluding `high`; or, without `high`, from 0 up to `low`."""
        if high is None:
            low, high = 0, low
        drawn = low + np.floor(self.uniform(0, high - low, size))
        is_plain = getattr(drawn, "dtype", None) == np.float64  # Compiled code keeps whole numbers as floats.
        return drawn.astype(np.int64) if is_plain else drawn

    def choice(self, options: int | Sequence[float], *, p: Sequence[float] | None = None) -> Any:
        """One of `options`, or of `range(options)` if it is an int. `p` gives their probabilities; by default equal."""
        count = options if isinstance(options, int) else len(options)
        if p is None:
            picked = self.integers(count)
        else:
            drawn = self._draw()
            picked = sum(drawn > edge for edge in np.cumsum(np.array(p))[:-1])
        if isinstance(options, int):
            return picked
        # Not options[picked]: a changing number cannot be an index in compiled code.
        return sum((picked == index) * option for index, option in enumerate(options))

    def __getattr__(self, name: str) -> Any:
        known = ", ".join(method for method in vars(Random) if not method.startswith("_"))
        # Python and NumPy probe for special names, and expect an AttributeError.
        error = AttributeError if name.startswith("_") else MetanetError
        raise error(f"A simulator's rng has no {name}. It has {known}.")

    def _draw(self) -> Any:
        self._draw_count += 1
        bits = hash32(self._seed)
        bits = hash32(bits + self._step * 0x9E3779B9)
        bits = hash32(bits + (self._draw_count * 0x85EBCA6B & _32_BITS))
        # The top 23 bits plus 0.5 are exact in float32, and the result is never 0 or 1.
        return ((bits >> 9) + 0.5) * np.float64(2.0**-23)

    def _draw_normal(self) -> Any:
        """By the Box-Muller transform."""
        return np.sqrt(-2 * np.log(self._draw())) * np.cos(math.tau * self._draw())


def hash32(bits: Any) -> Any:
    """A one-to-one hash of 32-bit numbers, with the constants of Chris Wellons's lowbias32."""
    bits = bits & _32_BITS
    bits = (bits ^ bits >> 16) * 0x7FEB352D & _32_BITS
    bits = (bits ^ bits >> 15) * 0x846CA68B & _32_BITS
    return bits ^ bits >> 16


def _sample(draw: Callable[[], Any], size: Any, *parameters: Any) -> Any:
    """One draw, or an array of them. As in NumPy, its shape is `size`, or else that of the parameters."""
    if size is None and not any(isinstance(item, list | tuple | np.ndarray) for item in parameters):
        return draw()
    shape = np.broadcast_shapes(*map(np.shape, parameters)) if size is None else size
    return np.array([draw() for _ in range(int(np.prod(shape)))]).reshape(shape)


def numbers_in(value: Any, like: Any = None) -> list[Any]:
    """Flattens a state or an observation into a list of its numbers.

    `like` is another value of the same structure. If it is given, each dict is read in the order of its keys in `like`.
    """
    if isinstance(value, np.ndarray):
        return list(value.flat)
    if dataclasses.is_dataclass(value):
        return numbers_in(_fields(value), _fields(like) if dataclasses.is_dataclass(like) else None)
    if isinstance(value, dict):
        if not isinstance(like, dict) or like.keys() != value.keys():
            like = dict.fromkeys(value)
        return [number for name in like for number in numbers_in(value[name], like[name])]
    if not isinstance(value, tuple | list):
        return [value]
    if isinstance(like, tuple | list) and len(like) == len(value):
        return [number for pair in zip(value, like, strict=True) for number in numbers_in(*pair)]
    numbers = []
    for item in value:
        if isinstance(item, float):  # The usual case, at every step of a plain episode, needs no call.
            numbers.append(item)
        else:
            numbers += numbers_in(item)
    return numbers


def _fields(instance: Any) -> dict[str, Any]:
    return {field.name: getattr(instance, field.name) for field in dataclasses.fields(instance)}


def shaped_like(template: Any, numbers: Iterator[Any]) -> Any:
    """The inverse of `numbers_in`: a value with the structure of `template`, filled from `numbers`."""
    if isinstance(template, np.ndarray):
        return np.array([next(numbers) for _ in range(template.size)]).reshape(template.shape)
    if dataclasses.is_dataclass(template):
        shaped = copy.copy(template)
        for name, value in shaped_like(_fields(template), numbers).items():
            object.__setattr__(shaped, name, value)  # it may be frozen
        return shaped
    if isinstance(template, dict):
        return {name: shaped_like(item, numbers) for name, item in template.items()}
    if isinstance(template, tuple | list):
        build = getattr(template, "_make", type(template))  # A named tuple is built by `_make`.
        return build([shaped_like(item, numbers) for item in template])
    return next(numbers)


def checked_step(simulator: Simulator, state: Any, action: Any, rng: Random) -> tuple[Any, Any, Any]:
    """Calls `simulator.step`, and fails clearly unless it returns three values."""
    outcome = simulator.step(state, action, rng)
    if not isinstance(outcome, tuple | list) or len(outcome) != 3:
        raise MetanetError(f"{type(simulator).__name__}.step must return (state, reward, done), not {outcome!r:.80}.")
    return outcome[0], outcome[1], outcome[2]
