"""A Gymnasium environment as a task for a policy."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from metanet.control.interface import Interface
from metanet.control.tasks import Actor, Step
from metanet.core.support.errors import MetanetError

try:
    import gymnasium
    from gymnasium import spaces
except ImportError as error:
    raise MetanetError("A Gymnasium environment needs that package: pip install gymnasium") from error

# For an environment that states no time limit: a guess that sets the default budget, and where an episode is cut.
_USUAL_STEPS, _MOST_STEPS = 1_000, 100_000


def maker(name: str) -> Callable[[], Any]:
    """What makes the environment of this id. It also works in a process where the id is not registered."""
    try:
        spec: Any = gymnasium.spec(name) if name in gymnasium.registry else gymnasium.make(name).spec
    except (gymnasium.error.Error, ImportError) as error:
        raise MetanetError(f"Gymnasium cannot make {name!r}: {error}") from error
    return lambda: gymnasium.make(spec, disable_env_checker=True)


class GymnasiumEnvironment:
    def __init__(self, make: Callable[[], Any]) -> None:
        try:
            self.env = env = make()
        except gymnasium.error.Error as error:
            raise MetanetError(f"Gymnasium cannot make the environment: {error}") from error
        if not isinstance(env, gymnasium.Env):
            raise MetanetError(f"The task's function must return one gymnasium.Env, not {type(env).__name__}.")
        self.name = env.spec.id if env.spec else type(env.unwrapped).__name__
        self.steps = (env.spec and env.spec.max_episode_steps) or _USUAL_STEPS
        self.interface = Interface(**self._observations(env.observation_space), **self._actions(env.action_space))

    def episode(self, act: Actor, seed: int) -> Iterator[Step]:
        env, interface, kind = self.env, self.interface, self.env.action_space.dtype
        observation, _ = env.reset(seed=seed)
        for _ in range(max(self.steps, _MOST_STEPS)):
            inputs = interface.inputs(observation)
            if not math.isfinite(inputs.dot(inputs)):
                yield inputs, np.full(interface.shape, math.nan), math.nan
                return
            action = act(inputs)
            given = action if interface.choices else action.astype(kind).reshape(interface.shape)
            observation, reward, terminated, truncated, _ = env.step(given)
            yield inputs, action, float(reward) if math.isfinite(reward) else math.nan
            if terminated or truncated:
                return

    def _observations(self, space: Any) -> dict[str, Any]:
        if isinstance(space, spaces.Discrete):
            return {"observations": int(space.n), "first_state": int(space.start)}
        if isinstance(space, spaces.Box | spaces.MultiBinary | spaces.MultiDiscrete):
            return {"observations": math.prod(space.shape)}
        raise MetanetError(
            f"{self.name} has a {type(space).__name__} observation space; a policy takes Box, Discrete, MultiBinary or "
            "MultiDiscrete. For Dict and Tuple, give a function that wraps it in gymnasium.wrappers.FlattenObservation."
        )

    def _actions(self, space: Any) -> dict[str, Any]:
        if isinstance(space, spaces.Discrete):
            return {"choices": int(space.n), "first_choice": int(space.start)}
        if isinstance(space, spaces.Box) and space.is_bounded() and space.dtype.kind == "f":
            low, high = (tuple(side.reshape(-1).tolist()) for side in (space.low, space.high))
            return {"low": low, "high": high, "shape": space.shape, "action_type": space.dtype.name}
        raise MetanetError(
            f"{self.name} has the action space {space}; a policy gives Discrete, or a bounded Box of floats. "
            "Give a function that wraps it in gymnasium.wrappers.TransformAction."
        )
