"""Tasks in plain Python: one way to play episodes of a `Simulator` or of a Gymnasium environment."""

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

#: The network's inputs, the action and the reward.
Step = tuple[Array, Any, float]
#: Maps the network's inputs to an action, as `Policy.act` does.
Actor = Callable[[Array], Any]


class Environment(Protocol):
    """Plays one episode at a time."""

    name: str
    interface: Interface
    #: The length of the longest episode, or a guess at it.
    steps: int

    def episode(self, act: Actor, seed: int) -> Iterator[Step]:
        """Yields each step of one episode. An overflow ends the episode with a reward of NaN."""


class SimulatorEnvironment:
    """A `Simulator` as an `Environment`. It checks what the simulator declares and returns."""

    def __init__(self, simulator: Simulator) -> None:
        self.simulator, self.name = copy.deepcopy(simulator), type(simulator).__name__
        for attribute in ("steps", "actions"):
            if not hasattr(simulator, attribute):
                raise MetanetError(f"{self.name} must set `{attribute}`, as in: steps = 200; actions = [(-1.0, 1.0)].")
        settings.check(f"{self.name}.steps", simulator.steps, "int", low=1, high=limits.EPISODE_STEPS)
        self.steps = int(simulator.steps)
        state = self.simulator.reset(Random(0))
        observation = self.simulator.observe(state)
        observed = numbers_in(observation)
        if not observed or not all(isinstance(number, Real | np.bool_) for number in observed + numbers_in(state)):
            raise MetanetError(
                f"{self.name}.reset and observe must return numbers, or tuples of them; got {state!r:.80}."
            )
        settings.check(f"{self.name}.action_type", simulator.action_type, "str", choices=("float32", "float64"))
        names = tuple(map(str, observation)) if isinstance(observation, dict) else ()
        interface = _interface(self.name, len(observed), simulator.actions)
        self.interface = replace(interface, names=names, action_type=simulator.action_type)  # type: ignore[arg-type]
        #: The state after the latest step.
        self.state = state

    def episode(self, act: Actor, seed: int) -> Iterator[Step]:
        simulator, interface = self.simulator, self.interface
        state = simulator.reset(Random(seed))
        for time in range(1, self.steps + 1):
            inputs = interface.inputs(simulator.observe(state))
            action = act(inputs)
            given = action if interface.choices else tuple(action)
            try:
                state, reward, done = checked_step(simulator, state, given, Random(seed, time))
            except (OverflowError, ZeroDivisionError):  # Python's floats raise where NumPy's give infinity
                reward = math.nan
            if not isinstance(reward, Real | np.bool_ | np.ndarray) or getattr(reward, "shape", ()) != ():
                raise MetanetError(
                    f"{self.name}.step must return (state, reward, done); its reward was {reward!r:.80}."
                )
            self.state = state
            # One sum checks them all: it is finite only if each term is.
            is_finite = math.isfinite(sum(numbers_in(state), inputs.sum() + reward))
            yield inputs, action, float(reward) if is_finite else math.nan
            if not is_finite or done:
                return


def _interface(name: str, observations: int, actions: Any) -> Interface:
    """Reads `Simulator.actions`."""
    if isinstance(actions, int | np.integer) and actions > 1:
        return Interface(observations, choices=int(actions))
    try:
        ranges = [(float(low), float(high)) for low, high in actions]
        low, high = zip(*ranges, strict=True)
    except (TypeError, ValueError):
        raise MetanetError(
            f"{name}.actions must be a number of choices, 2 or more, or a list of ranges such as [(-1.0, 1.0)]; "
            f"got {actions!r:.80}."
        ) from None
    return Interface(observations, low=low, high=high, shape=(len(low),))


class Task:
    """A pool of identical environments, so that threads and processes can play episodes at the same time."""

    def __init__(self, make: Callable[[], Environment]) -> None:
        first = make()
        self.name, self.interface, self.steps = first.name, first.interface, first.steps
        self._make = make
        self._idle = [first]
        self._id = uuid4().hex

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle_task, (self._id, cloudpickle.dumps(self._make))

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
def _unpickle_task(task_id: str, make: bytes) -> Task:
    """A worker process is sent the task with every batch. The cache lets it make the environment only once."""
    return Task(cloudpickle.loads(make))
