"""A task played one step at a time in plain Python. A `Simulator` is one, and so is a Gymnasium environment."""

import copy
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache
from numbers import Real
from typing import Any, Protocol
from uuid import uuid4

import cloudpickle
import numpy as np

from metanet.control.interface import Interface
from metanet.control.simulator import Random, Simulator, checked_step, numbers_in
from metanet.core.support import limits, settings
from metanet.core.support.errors import MetanetError
from metanet.network.architecture import Array

#: What the policy saw, what it did, and the reward.
Step = tuple[Array, Any, float]
Actor = Callable[[Array], Any]


class Environment(Protocol):
    name: str
    interface: Interface
    #: The length of the longest episode, or a guess at it.
    steps: int

    def episode(self, act: Actor, seed: int) -> Iterator[Step]:
        """`act` is `Policy.act`. An overflow ends the episode with a reward of NaN."""


class SimulatorEnvironment:
    def __init__(self, simulator: Simulator) -> None:
        self.simulator, self.name = copy.deepcopy(simulator), type(simulator).__name__
        for attribute in ("steps", "actions"):
            if not hasattr(simulator, attribute):
                raise MetanetError(f"{self.name} must set `{attribute}`, as in: steps = 200; actions = [(-1.0, 1.0)].")
        settings.check(f"{self.name}.steps", simulator.steps, "int", low=1, high=limits.EPISODE_STEPS)
        self.steps = int(simulator.steps)
        state = self.simulator.reset(Random(0))
        observation = self.simulator.observe(state)
        seen = numbers_in(observation)
        if not seen or not all(isinstance(number, Real | np.bool_) for number in [*seen, *numbers_in(state)]):
            raise MetanetError(
                f"{self.name}.reset and observe must return numbers, or tuples of them; got {state!r:.80}."
            )
        settings.check(f"{self.name}.action_type", simulator.action_type, "str", choices=("float32", "float64"))
        names = tuple(map(str, observation)) if isinstance(observation, dict) else ()
        interface = _interface(self.name, len(seen), simulator.actions)
        self.interface = replace(interface, names=names, action_type=simulator.action_type)  # type: ignore[arg-type]
        #: The state after the latest step.
        self.state = state

    def episode(self, act: Actor, seed: int) -> Iterator[Step]:
        simulator, interface = self.simulator, self.interface
        state = simulator.reset(Random(seed))
        for time in range(1, self.steps + 1):
            inputs = interface.inputs(simulator.observe(state))
            action = act(inputs)
            try:
                state, reward, done = checked_step(
                    simulator, state, action if interface.choices else tuple(action), Random(seed, time)
                )
            except (OverflowError, ZeroDivisionError):  # Python's floats raise where NumPy's give infinity
                reward = math.nan
            if not isinstance(reward, Real | np.bool_ | np.ndarray) or getattr(reward, "shape", ()) != ():
                raise MetanetError(
                    f"{self.name}.step must return (state, reward, done); its reward was {reward!r:.80}."
                )
            self.state = state
            is_finite = math.isfinite(sum(numbers_in(state), inputs.sum() + reward))
            yield inputs, action, float(reward) if is_finite else math.nan
            if not is_finite or done:
                return


def _interface(name: str, observations: int, actions: Any) -> Interface:
    if isinstance(actions, int | np.integer) and actions > 1:
        return Interface(observations, choices=int(actions))
    try:
        low, high = zip(*((float(low), float(high)) for low, high in actions), strict=True)
    except (TypeError, ValueError):
        raise MetanetError(
            f"{name}.actions must be a number of choices, 2 or more, or a list of ranges such as [(-1.0, 1.0)]; "
            f"got {actions!r:.80}."
        ) from None
    return Interface(observations, low=low, high=high, shape=(len(low),))


class Task:
    """Environments of one kind, made as threads and processes need them, and kept."""

    def __init__(self, make: Callable[[], Environment]) -> None:
        self._make, self._idle, self._token = make, [make()], uuid4().hex
        self.name, self.interface, self.steps = (getattr(self._idle[0], key) for key in ("name", "interface", "steps"))

    def __reduce__(self) -> tuple[Any, ...]:
        return _received, (self._token, cloudpickle.dumps(self._make))

    def episode(self, act: Actor, seed: int) -> Iterator[Step]:
        try:
            environment = self._idle.pop()
        except IndexError:
            environment = self._make()
        try:
            with np.errstate(all="ignore"):
                yield from environment.episode(act, int(seed))
        finally:
            self._idle.append(environment)


@lru_cache(maxsize=16)
def _received(token: str, make: bytes) -> Task:
    """A worker process is sent the task with each batch, and makes its environment once."""
    return Task(cloudpickle.loads(make))
