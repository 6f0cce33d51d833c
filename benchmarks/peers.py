"""Other libraries' algorithms on the same networks, each with the fastest fitness found for it.

Each function returns contenders for a problem: `run(n)` spends about n evaluations and returns how many.
"""

import math
import random
from collections.abc import Callable
from typing import Any

import numpy as np

import metanet

Run = Callable[[int], int]
#: The default size of `gwo`, `woa`, `hho` and `ssa`.
SWARM = 30


def _feature_major(problem: metanet.NeuralNetProblem) -> tuple[Any, Any]:
    """Halved inputs with a row for the bias, and targets; for classes, as the ±1 that tanh should give."""
    train = problem.data.train
    targets = 2 * np.eye(problem.data.outputs)[train.y] - 1 if train.y.ndim == 1 else train.y
    x = np.vstack([train.x.T, np.ones(len(train))]) / 2
    return np.ascontiguousarray(x, dtype=np.float32), np.ascontiguousarray(targets.T, dtype=np.float32)


def numpy_fitness(problem: Any) -> Callable[[Any], float]:
    """float32, feature-major, no allocation, biases inside the products, and the sigmoid folded around tanh."""
    if isinstance(problem, metanet.FunctionProblem):
        return problem.function
    (x, targets), is_class = _feature_major(problem), problem.data.task == "classification"
    weights = np.empty(problem.dim, np.float32)
    *hidden, last = problem.architecture.layers(weights)
    later, shrink = weights[hidden[0].size :], np.full(problem.dim - hidden[0].size, 0.25, np.float32)
    shrink[-last.size :] = 0.25 if is_class else 0.5
    # Each layer holds 1 + tanh, which is twice its sigmoid, above a row of 2s for the bias.
    signals = [x, *(np.full((len(layer) + 1, x.shape[1]), 2, np.float32) for layer in hidden)]
    steps = [(layer, signals[index], signals[index + 1][:-1]) for index, layer in enumerate(hidden)]
    out, one, top, scale = np.empty_like(targets), np.float32(1), signals[-1], 0.25 if is_class else 1.0
    flat = out.reshape(-1)

    def fitness(point: Any) -> float:
        weights[:] = point
        np.multiply(later, shrink, later)
        for layer, below, units in steps:
            np.add(np.tanh(np.dot(layer, below, units), units), one, units)
        np.dot(last, top, out)
        np.subtract(np.tanh(out, out) if is_class else out, targets, out)
        return scale * float(flat.dot(flat))

    _require_same_loss(problem, fitness)
    return fitness


def _require_same_loss(problem: metanet.NeuralNetProblem, fitness: Callable[[Any], Any]) -> None:
    point = np.random.default_rng(0).uniform(-1, 1, problem.dim)
    np.testing.assert_allclose(fitness(point), problem.evaluate(point)[0], rtol=1e-4)


def _pygmo(problem: metanet.NeuralNetProblem, make: Callable[[int], Any], size: int, per_generation: int) -> Run:
    import pygmo

    fitness, dim = numpy_fitness(problem), problem.dim

    class Network:
        def fitness(self, x: Any) -> tuple[float]:
            return (fitness(x),)

        def get_bounds(self) -> tuple[list[int], list[int]]:
            return [-2] * dim, [2] * dim

    def run(n: int) -> int:
        population = pygmo.population(pygmo.problem(Network()), size, seed=0)
        return pygmo.algorithm(make(max(1, n // per_generation))).evolve(population).problem.get_fevals()

    return run


def pygmo_abc(problem: metanet.NeuralNetProblem) -> list[Run]:
    import pygmo

    return [_pygmo(problem, lambda cycles: pygmo.bee_colony(cycles, limit=1000, seed=0), 15, 30)]


def pygmo_pso(problem: metanet.NeuralNetProblem) -> list[Run]:
    import pygmo

    return [_pygmo(problem, lambda generations: pygmo.pso(generations, neighb_type=1, seed=0), 20, 20)]


def pygmo_de(problem: metanet.NeuralNetProblem) -> list[Run]:
    import pygmo

    return [_pygmo(problem, lambda generations: pygmo.de(generations, 0.5, 0.9, 7, 0, 0, seed=0), 40, 40)]


def _evosax(problem: metanet.NeuralNetProblem, kind: Any, size: int, generators: list[str]) -> list[Run]:
    """Whole runs inside one jitted scan, with the population mapped over in two ways."""
    import jax
    import jax.numpy as jnp

    x, targets = map(jnp.asarray, _feature_major(problem))

    def fitness(weights: Any) -> Any:
        first, *later = problem.architecture.layers(weights)
        halves = first @ x
        for layer in later:
            halves = (layer[:, :-1] / 4) @ jnp.tanh(halves) + (
                layer[:, :-1].sum(axis=1, keepdims=True) / 4 + layer[:, -1:] / 2
            )
        if problem.data.task == "regression":
            return jnp.square(2 * halves - targets).sum()
        return 0.25 * jnp.square(jnp.tanh(halves) - targets).sum()

    _require_same_loss(problem, lambda point: fitness(jnp.asarray(point, dtype=jnp.float32)))
    algorithm, generations = kind(size, jnp.zeros(problem.dim)), 25 if problem.rows < 50_000 else 1

    def contender(score: Any, generator: str) -> Run:
        def step(state: Any, key: Any) -> Any:
            population, state = algorithm.ask(key, state, algorithm.default_params)
            return algorithm.tell(key, population, score(population), state, algorithm.default_params)[0], None

        scan = jax.jit(lambda state, key: jax.lax.scan(step, state, jax.random.split(key, generations))[0])
        key = jax.random.key(0, impl=generator)
        first = jax.random.uniform(key, (size, problem.dim), minval=-1, maxval=1)
        given = (first[0],) if hasattr(algorithm, "get_mean") else (first, score(first))
        start = algorithm.init(key, *given, algorithm.default_params)

        def run(n: int) -> int:
            state, scans = start, max(1, n // (size * generations))
            for _ in range(scans):
                state = scan(state, key)
            jax.block_until_ready(state)
            return scans * size * generations

        return run

    scores = jax.vmap(fitness), lambda population: jax.lax.map(fitness, population)
    return [contender(score, generator) for score in scores for generator in generators]


def fastest_pso(problem: Any) -> list[Run]:
    from evosax.algorithms import PSO

    if isinstance(problem, metanet.FunctionProblem):
        return pygmo_pso(problem)
    return _evosax(problem, PSO, 20, ["threefry2x32"])


def fastest_de(problem: Any) -> list[Run]:
    from evosax.algorithms import DifferentialEvolution

    if isinstance(problem, metanet.FunctionProblem):
        return pygmo_de(problem)
    return _evosax(problem, DifferentialEvolution, 40, ["threefry2x32", "rbg"]) + pygmo_de(problem)


def evosax_pgpe(problem: metanet.NeuralNetProblem) -> list[Run]:
    """With as many samples in a generation as ours."""
    from evosax.algorithms import PGPE

    return _evosax(problem, PGPE, 2 * (8 + math.isqrt(problem.dim)), ["threefry2x32", "rbg"])


def _niapy(problem: metanet.NeuralNetProblem, name: str, per_generation: int = 0, **settings: Any) -> Run:
    """`per_generation` is for an algorithm whose schedule counts generations."""
    from niapy.algorithms import basic
    from niapy.problems import Problem
    from niapy.task import Task

    class Network(Problem):
        _evaluate = staticmethod(numpy_fitness(problem))

    def run(n: int) -> int:
        limit = {"max_iters": max(1, n // per_generation)} if per_generation else {"max_evals": n}
        task = Task(Network(problem.dim, -1, 1), **limit)
        getattr(basic, name)(seed=0, **settings).run(task)
        return task.evals

    return run


def _mealpy(problem: metanet.NeuralNetProblem, kind: Any) -> Run:
    from mealpy import FloatVar

    task = {"obj_func": numpy_fitness(problem), "bounds": FloatVar([-1] * problem.dim, [1] * problem.dim)}

    def run(n: int) -> int:
        swarm = kind(epoch=max(1, n // SWARM), pop_size=SWARM)
        swarm.solve(task | {"log_to": None}, seed=0)
        return swarm.nfe_counter

    return run


def niapy_cuckoo(problem: metanet.NeuralNetProblem) -> list[Run]:
    return [_niapy(problem, "CuckooSearch")]


def fastest_gwo(problem: metanet.NeuralNetProblem) -> list[Run]:
    import pygmo
    from mealpy import GWO

    return [
        _pygmo(problem, lambda generations: pygmo.gwo(generations, seed=0), SWARM, SWARM),
        _niapy(problem, "GreyWolfOptimizer", population_size=SWARM),
        _mealpy(problem, GWO.OriginalGWO),
    ]


def mealpy_woa(problem: metanet.NeuralNetProblem) -> list[Run]:
    from mealpy import WOA

    return [_mealpy(problem, WOA.OriginalWOA)]


def fastest_hho(problem: metanet.NeuralNetProblem) -> list[Run]:
    from mealpy import HHO

    return [_niapy(problem, "HarrisHawksOptimization", SWARM, population_size=SWARM), _mealpy(problem, HHO.OriginalHHO)]


def mealpy_ssa(problem: metanet.NeuralNetProblem) -> list[Run]:
    """mealpy calls the salp swarm SSO. Its SSA is the sparrow search."""
    from mealpy import SSO

    return [_mealpy(problem, SSO.OriginalSSO)]


def deap_ga(problem: metanet.NeuralNetProblem) -> list[Run]:
    """eaSimple with two-point crossover, Gaussian mutation and tournaments, on arrays with a cheap clone."""
    import array

    from deap import algorithms, base, tools

    fitness = numpy_fitness(problem)

    class Loss(base.Fitness):
        weights = (-1.0,)

    class Individual(array.array):  # type: ignore[type-arg]
        fitness: Any

    def individual(genes: Any, values: tuple[float, ...] = ()) -> Individual:
        made = Individual("d", genes)
        made.fitness = Loss(values)
        return made

    toolbox = base.Toolbox()
    toolbox.register("clone", lambda parent: individual(parent, parent.fitness.values))
    toolbox.register("evaluate", lambda genes: (fitness(np.frombuffer(genes)),))
    toolbox.register("mate", tools.cxTwoPoint)
    toolbox.register("mutate", tools.mutGaussian, mu=0, sigma=0.3, indpb=0.05)
    toolbox.register("select", tools.selTournament, tournsize=3)

    def run(n: int) -> int:
        random.seed(0)
        population = [individual(row.tobytes()) for row in np.random.default_rng(0).uniform(-1, 1, (50, problem.dim))]
        return sum(
            algorithms.eaSimple(population, toolbox, 0.5, 0.2, max(1, n // 30), verbose=False)[1].select("nevals")
        )

    return [run]
