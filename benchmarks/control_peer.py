"""evosax with gymnax, written for speed: whole generations under `jit`, no automatic reset, and an early exit."""

from functools import partial
from typing import Any

import gymnax
import jax
import jax.numpy as jnp
import numpy as np
import optax
from evosax import algorithms
from evosax.core.optimizer import clipup

#: "rows" is the usual pair of vmaps. "columns" has episodes on the last axis, and "flat" candidates and episodes.
#: A number is how many candidates run together and stop together.
LAYOUTS = [("rows", None), ("columns", None), ("flat", None), ("columns", 16), ("flat", 16), ("columns", 1)]


def _outputs(layout: str, layers: list[Any], signal: Any) -> Any:
    """(candidates, episodes, inputs) to (candidates, episodes, outputs)."""
    shape = signal.shape[:2]
    signal = {"rows": signal, "columns": signal.transpose(0, 2, 1), "flat": signal.reshape(-1, signal.shape[2]).T}[
        layout
    ]
    for depth, layer in enumerate(layers):
        signal = jnp.tanh(signal) if depth else signal
        if layout == "rows":
            signal = jnp.einsum("cui,cei->ceu", layer[:, :, :-1], signal) + layer[:, None, :, -1]
        elif layout == "columns":
            signal = sum((layer[:, :, i, None] * signal[:, None, i] for i in range(signal.shape[1])), layer[:, :, -1:])
        else:
            signal = sum((layer[:, i] * signal[i] for i in range(len(signal))), layer[:, -1])
    return (
        signal
        if layout == "rows"
        else signal.transpose(0, 2, 1)
        if layout == "columns"
        else signal.T.reshape(*shape, -1)
    )


def _play(name: str, problem: Any, layout: str, episodes: int, key: Any, points: Any) -> tuple[Any, Any]:
    """Each candidate's mean reward and live steps, with the policy and scaling of `problem`."""
    (env, params), shape, interface = gymnax.make(name), problem.architecture, problem.task.interface
    centre, scale = problem.scaling
    layers = [
        points[:, span].reshape(len(points), n, -1) for span, n in zip(shape.layer_slices, shape.sizes[1:], strict=True)
    ]
    if layout == "flat":
        layers = [jnp.repeat(layer.transpose(1, 2, 0), episodes, axis=2) for layer in layers]
    start = jax.vmap(env.reset_env, (0, None))(jax.random.split(key, episodes), params)
    seen, state = jax.tree.map(lambda x: jnp.broadcast_to(x, (len(points), *x.shape)), start)
    step = jax.vmap(jax.vmap(lambda state, action: env.step_env(key, state, action, params)))

    def advance(carry: Any) -> Any:
        time, seen, state, alive, total, steps = carry
        sums = _outputs(layout, layers, (seen - centre) * (1 / scale))
        action = sums.argmax(axis=-1) if interface.choices else interface.middle_and_reach[1] * jnp.tanh(sums)
        seen, after, reward, done, *_ = step(state, action)
        after = jax.tree.map(lambda new, old: new.reshape(old.shape).astype(old.dtype), after, state)
        total += jnp.where(alive, reward.reshape(alive.shape), 0)
        return time + 1, seen.reshape(*alive.shape, -1), after, alive & ~done.reshape(alive.shape), total, steps + alive

    zeros = jnp.zeros((len(points), episodes))
    first = 0, seen, state, zeros == 0, zeros, zeros.astype(jnp.int32)
    *_, total, steps = jax.lax.while_loop(lambda now: (now[0] < problem.task.steps) & now[3].any(), advance, first)
    return total.mean(axis=1), steps.sum(axis=1)


def searcher(
    name: str, problem: Any, algorithm: str, size: int, layout: tuple[str, int | None], generations: int
) -> Any:
    """`start(seed)` gives a state, and `run(state)` the state some generations on, its mean, and their live steps."""
    sigma = 0.1 * float(np.mean(problem.init_range[1] - problem.init_range[0]))
    speed = 0.25 * sigma * problem.dim**0.5
    options: dict[str, Any] = {
        "PGPE": {"optimizer": clipup(speed / 2, speed)},
        "Open_ES": {"optimizer": optax.adam(0.05), "std_schedule": optax.constant_schedule(2 * sigma)},
    }.get(algorithm, {})
    strategy = getattr(algorithms, algorithm)(size, jnp.zeros(problem.dim), **options)
    params = strategy.default_params
    params = params.replace(std_init=sigma * (1 if options else 2.5)) if hasattr(params, "std_init") else params

    def generation(carry: Any, _: Any) -> Any:
        key, asking, playing, telling = jax.random.split(carry[0], 4)
        points, state = strategy.ask(asking, carry[1], params)
        play = partial(_play, name, problem, layout[0], problem.episodes, playing)
        rewards, steps = jax.lax.map(play, points.reshape(-1, layout[1] or size, problem.dim))
        return (key, strategy.tell(telling, points, -rewards.reshape(-1), state, params)[0]), steps.sum()

    def start(seed: int) -> Any:
        mean = jnp.asarray(np.random.default_rng(seed).uniform(*problem.init_range), jnp.float32)
        return jax.random.key(seed), strategy.init(jax.random.key(seed), mean, params)

    @jax.jit
    def run(carry: Any) -> Any:
        carry, steps = jax.lax.scan(generation, carry, length=generations)
        return carry, carry[1].mean, steps

    return start, run.lower(start(0)).compile()
