"""The laws. Each function's docstring states its law."""

import itertools
import logging
import math
import random
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from metanet.core.naming.hybrids import chain
from metanet.core.optimizers import specs
from metanet.core.optimizers.driver import spend
from metanet.core.optimizers.hybrid import Hybrid
from metanet.core.optimizers.optimizer import Optimizer
from metanet.core.optimizers.tracker import Tracker
from metanet.core.problems.arrays import Population, Vector
from metanet.core.problems.problem import Problem
from metanet.core.running.minimize import minimize
from metanet.core.running.result import Progress, Result
from metanet.core.support import settings
from metanet.core.support.errors import MetanetError
from metanet.testing import resuming
from metanet.testing.probes import CutsOff, Noisy, Probe, TwoBowls, Valley, network, outcome
from metanet.testing.verdicts import Law, Violation, require

BUDGET = 403
LAWS: list[Law] = []


def law(likely_cause: str) -> Callable[[Callable[[Optimizer], None]], None]:
    return lambda trial: LAWS.append(Law(len(LAWS) + 1, trial.__doc__ or trial.__name__, likely_cause, trial))


@law("It evaluates through `problem.source`, or `advance(n)` does not spend exactly n. Use `self.problem.evaluate`.")
def exact_budget(optimizer: Optimizer) -> None:
    """The budget is spent exactly, also when it is smaller than the population."""
    for budget in (1, 3, 1003):
        counted = _run(probe := Probe(), optimizer, budget).evaluations
        calls = len(probe.values)
        require(counted == calls == budget, f"A budget of {budget} made {calls} calls and reported {counted}.")
    counted = _run(network(), optimizer).evaluations
    require(counted == BUDGET, f"On a network, a budget of {BUDGET} reported {counted} evaluations.")


@law("It draws from a generator of its own, or keeps state on its class. Draw everything from `self.rng`.")
def seeded(optimizer: Optimizer) -> None:
    """The same seed gives the same result. Without one, a seed is drawn and recorded."""
    for problem, seed in ((Valley(), 0), (Valley(), None), (network(), 0)):
        first = _run(problem, optimizer, seed=seed)
        again = _run(problem, optimizer, seed=first.seed)
        require(outcome(first) == outcome(again), f"Two runs with seed {first.seed} differ.")
    _run(one := Probe(), optimizer, seed=1)
    _run(other := Probe(), optimizer, seed=2)
    require(not np.array_equal(one.points, other.points), "Seeds 1 and 2 evaluate the very same points.")


@law("It calls `random.*` or `np.random.*`, or a library that does. Use `self.rng`, or `metanet.PrivateGenerators`.")
def leaves_global_generators(optimizer: Optimizer) -> None:
    """The global `random` and NumPy generators are neither read nor changed."""
    outcomes = []
    for seed in (1, 2):
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        outcomes.append(outcome(_run(Valley(), optimizer)))
        require(random.getstate() == random.Random(seed).getstate(), "The run changed the state of `random`.")
        untouched = np.random.random() == np.random.RandomState(seed).random()  # noqa: NPY002
        require(untouched, "The run changed the state of `np.random`.")
    require(outcomes[0] == outcomes[1], "Runs with one seed differ when the global generators are seeded differently.")


@law("NaN reaches it as +inf, which its arithmetic cannot take. Compare or rank values; do not average them.")
def nan_ranks_worst(optimizer: Optimizer) -> None:
    """NaN ranks worst and is never the best. If every value is NaN, an error says so."""
    probe = Probe(lambda value, x, calls: math.nan if calls % 3 == 0 or x[0] > 4 else value)
    result = _run(probe, optimizer)
    require(result.f == np.nanmin(probe.values), f"With some values NaN, it reported {result.f}, not the lowest.")
    message = _refusal(lambda: _run(Probe(lambda *_: math.nan), optimizer))
    require("NaN" in message, f"With every value NaN, no error said so. {message}")


@law("inf − inf or inf / inf put NaN into its state, or it needs a finite best to move at all.")
def recovers_from_infinity(optimizer: Optimizer) -> None:
    """A first population that is all infinite recovers."""
    probe = Probe(lambda value, x, calls: math.inf if calls < 150 else value, bounds=None, init_range=(-5, 5))
    _require_progress(_run(probe, optimizer, 1003), probe, "After 150 infinite values")


@law("It takes values for weights or probabilities, as in 1 / f, or starts its best at 0. Use ranks.")
def negative_values(optimizer: Optimizer) -> None:
    """Negative values work."""
    for shift in (40, 1000):
        probe = Probe(lambda value, x, calls, shift=shift: value - shift)  # type: ignore[misc]
        _require_progress(_run(probe, optimizer), probe, f"With {shift} taken off every value")


@law("It divides by the spread of the values, or by their sum.")
def constant_function(optimizer: Optimizer) -> None:
    """A constant function works."""
    for level in (0.0, 7.0):
        probe = Probe(lambda *_, level=level: level, bounds=None)  # type: ignore[misc]
        result = _run(probe, optimizer)
        require(result.f == level, f"On a function that is always {level}, it reported {result.f}.")
        require(np.isfinite(probe.points).all(), f"On a function that is always {level}, its points became NaN or inf.")


@law("It catches exceptions around an evaluation. Let them pass.")
def survives_exceptions(optimizer: Optimizer) -> None:
    """An exception or Ctrl-C leaves the best point so far within reach."""
    for error in (RuntimeError("The function failed."), KeyboardInterrupt("A test of Ctrl-C.")):
        unraised: list[BaseException] = [error]

        def fail_once(value: float, x: Vector, calls: int, unraised: list[BaseException] = unraised) -> float:
            if calls == 137 and unraised:
                raise unraised.pop()
            return value

        probe, name = Probe(fail_once), type(error).__name__
        try:
            _run(probe, optimizer)
        except BaseException as caught:
            if caught is not error:
                raise
            result = getattr(caught, "result", None)
            require(result is not None and result.f == min(probe.values), f"The {name} did not carry the best point.")
        else:
            raise Violation(f"A {name} from the function never reached the caller.")


@law("Some state is not plain data in its attributes, or its search depends on how `advance` calls are cut.")
def resumes(optimizer: Optimizer) -> None:
    """A run resumed from its checkpoint, in a new process, equals the unbroken run. A finished run can be extended."""
    for problem in (Valley(), network()):
        _require_same_in_pieces(problem, optimizer)
    if any(part.refuses_checkpoints for part in resuming.parts(optimizer)):
        probe = Probe()
        refused = _refusal(lambda: _run(probe, optimizer, checkpoint="refused.ckpt"))
        require(refused and not probe.values, "It sets refuses_checkpoints, but did not refuse one before it started.")
        return

    def part_way(seen: Progress) -> bool:
        return seen.evaluations > BUDGET // 3

    packed = resuming.pack(optimizer)
    _run(Valley(), optimizer, checkpoint="cut.ckpt", callback=part_way)
    resumed, _, twice = resuming.resume_elsewhere(packed, "cut.ckpt", [BUDGET, BUDGET + 57, BUDGET + 200])
    unbroken, once = (_run(Valley(), optimizer, total, checkpoint="whole.ckpt") for total in (BUDGET, BUDGET + 200))
    require(resumed == outcome(unbroken), "A run resumed in a new process differs from the unbroken run.")
    require(twice == outcome(once), "A run extended twice differs from one extended once to the same budget.")

    _run(network(), optimizer, checkpoint="network.ckpt", callback=part_way)
    same = outcome(_run(network(), optimizer, checkpoint="network.ckpt")) == outcome(_run(network(), optimizer))
    require(same, "On a network, a resumed run differs from the unbroken run.")


@law("It offers the tracker a point or value of its own making, or changes `problem.best.x` in place.")
def reports_the_best(optimizer: Optimizer) -> None:
    """The reported value is the lowest evaluated, and rescoring the reported point gives it."""
    result = _run(probe := Valley(), optimizer)
    require(result.f == min(probe.values), f"It reported {result.f}; the lowest evaluated was {min(probe.values)}.")
    for problem, found, tolerance in ((probe, result, 0.0), (network(), _run(network(), optimizer), 1e-4)):
        rescored = float(problem.evaluate(found.x[None])[0])
        require(
            math.isclose(rescored, found.f, rel_tol=tolerance), f"It reported {found.f}; rescored, it is {rescored}."
        )


@law("It reads `problem.bounds`, which may be None or infinite (use `problem.search_range()`), or evaluates past it.")
def respects_bounds(optimizer: Optimizer) -> None:
    """Unbounded problems work, and bounds are never crossed."""
    probe = Probe(bounds=None)
    _require_progress(_run(probe, optimizer), probe, "Without bounds")
    # The minimum lies outside each of these, so the search presses against them.
    for dim, low, high in ((5, -0.5, 0.25), (5, 4.0, math.inf), (1, 2.0, 3.0)):
        _run(probe := Probe(dim=dim, bounds=(low, high)), optimizer, 203)
        points = np.array(probe.points)
        require(((low <= points) & (points <= high)).all(), f"It evaluated a point outside the bounds {low, high}.")


@law("Its `__post_init__` skips `super().__post_init__()`.")
def refuses_bad_settings(optimizer: Optimizer) -> None:
    """An unknown or out-of-range setting is refused by name, with the nearest valid one."""
    mistakes: list[tuple[str, Any, str]] = [("no_such_setting", 1, "no_such_setting")]
    for field in settings.fields(optimizer):
        mistakes.append((field.name + "x", 1, repr(field.name)))
        for rule, beyond in (("low", -1), ("above", 0), ("high", 1)):
            if (limit := field.metadata.get(rule)) is not None:
                mistakes.append((field.name, limit + beyond, str(limit)))
    for name, value, hint in mistakes:
        message = _refusal(lambda name=name, value=value: optimizer.replace(**{name: value}))  # type: ignore[misc]
        require(message, f"It accepted {name}={value}.")
        require(name in message and hint in message, f"Its refusal of {name}={value} does not name {hint}: {message}")


@law("`receive` drops what it is given, or `population` forgets the best point once the search has moved on.")
def keeps_what_it_receives(optimizer: Optimizer) -> None:
    """A warm start or a hybrid stage never ends worse than what it received."""
    probe = Probe(bounds=None)  # Its minimum lies outside every default range.
    gift = Population(probe.centre[None], np.zeros(1))
    for before in ([], [33]):
        held = _drive(probe, optimizer, [*before, gift, 200]).f.min(initial=math.inf)
        require(held == 0, f"Given the minimum after {sum(before)} evaluations, it hands on {held} at best.")
    for algorithm in (optimizer, chain(optimizer, optimizer)):
        ended = _run(probe, algorithm, 203, x0=probe.centre).f
        require(ended == 0, f"Started from the minimum, {algorithm} ended at {ended}.")


@law("It maximizes, ignores what it is told, takes steps of the wrong size, or is drawn to the origin.")
def beats_random_search(optimizer: Optimizer) -> None:
    """It beats random search on a sphere whose minimum is off centre."""
    if all(part.name == "random" or isinstance(part, Hybrid) for part in resuming.parts(optimizer)):
        return
    budget, probe = 3000, Probe(dim=8)
    draws = np.random.default_rng(0).uniform(-5, 5, (25, budget, probe.dim))
    # Random search itself gets below this, in two runs of three, about once in fifty tries.
    bar = 0.6 * np.median(((draws - probe.centre) ** 2).sum(axis=2).min(axis=1))
    runs = (_run(probe, optimizer, budget, seed=seed, target=bar).f for seed in range(3))
    wins = itertools.islice((f for f in runs if f <= bar), 2)
    require(len(list(wins)) == 2, f"In {budget} evaluations it did not get below {bar:.3g}, in two runs of three.")


@law("It, or a library that it wraps, writes a log or calls `logging.basicConfig`. Leave both to the program.")
def leaves_no_trace(optimizer: Optimizer) -> None:
    """It writes no file and leaves logging alone."""
    root = logging.getLogger()
    root.handlers.clear()  # basicConfig does nothing where there is a handler already.
    before = root.level, root.manager.disable
    _run(Probe(), optimizer)
    written = [path.name for path in Path().iterdir()]
    require(not written, f"It wrote {', '.join(written)} in the working folder.")
    require(not root.handlers and (root.level, root.manager.disable) == before, "It configured the root logger.")


@law("It needs `tell` to get the very points that it asked for, or cannot take a coordinate in which all points agree.")
def whole_numbers(optimizer: Optimizer) -> None:
    """With integers, only whole numbers are evaluated there, and the search goes on."""
    for integers in ([0, 3], range(5)):
        result = _run(probe := Probe(integers=integers), optimizer)
        points = np.array(probe.points)
        require(not (points[:, integers] % 1).any(), "It evaluated a fraction where a whole number was declared.")
        require(result.f == min(probe.values), f"With integers, it reported {result.f}, not the lowest value.")
        require(np.isfinite(result.population.x).all(), "With integers, its points became NaN or inf.")
    _require_same_in_pieces(Probe(integers=[0, 3]), optimizer)


@law("It reads values through `problem.source`, or offers the tracker values of its own making.")
def keeps_constraints(optimizer: Optimizer) -> None:
    """With constraints, it reports the best feasible point that it met, and holds it above any infeasible one."""
    result = _run(probe := Probe(constraints=lambda x: x[1:3] * [-1, 1]), optimizer, x0=[0, 1, -1, 0, 0])
    lowest = min(value for x, value in zip(probe.points, probe.values, strict=True) if x[1] >= 0 >= x[2])
    require(result.feasible and result.f == lowest, f"It reported {result.f}; the best feasible value was {lowest}.")
    first = result.population.x[0]
    require(first[1] >= 0 >= first[2], "Its population ranks an infeasible point above a feasible one.")


@law("It needs a best value that never rises. Under noise, `best` and the members' values are renewed.")
def bears_noise(optimizer: Optimizer) -> None:
    """Under noise, the budget is exact, and the reported value is the mean of fresh values of the reported point."""
    result = _run(probe := Noisy(), optimizer, x0=probe.centre)
    require(len(probe.values) == BUDGET, f"Under noise, a budget of {BUDGET} made {len(probe.values)} calls.")
    fresh = len([*itertools.takewhile(lambda x: np.array_equal(x, result.x), reversed(probe.points))])
    means = (np.mean(probe.values[-count:]) for count in range(2, fresh + 1))
    require(any(math.isclose(result.f, mean) for mean in means), f"{result.f} is no mean of the last values.")
    _require_same_in_pieces(Noisy(), optimizer)


@law("It sets `several_objectives` but learns from one of them, or from none. Subclass `ParetoSearch`.")
def several_objectives(optimizer: Optimizer) -> None:
    """With several objectives, it refuses before spending, or else its front beats random search's."""
    problem, budget = TwoBowls(), 3000
    try:
        front = _run(problem, optimizer, budget).front
    except MetanetError as error:
        require(not problem.calls and "objective" in str(error), f"With two objectives, it failed: {error}")
        return
    assert front is not None
    beaten = any(np.any((front.f >= f).all(axis=1) & (front.f != f).any(axis=1)) for f in problem.feasible)
    require(not beaten, "A point of its front is dominated by another that it evaluated.")
    draws = np.random.default_rng(0).uniform(-5, 5, (budget, problem.dim))
    by_chance = _run(TwoBowls(), optimizer, budget, x0=np.column_stack([draws[:, :4], draws[:, 4].round()])).front
    ours, bar = (each.hypervolume([25, 25]) if each else 0.0 for each in (front, by_chance))
    require(ours > 1.15 * bar, f"Its front has a hypervolume of {ours:.3g}, and random search's has {bar:.3g}.")
    _require_same_in_pieces(TwoBowls(), optimizer)


@law("It sets `changes_keys`, or replaces `AskTell.advance`, but never calls `self.problem.change_key()`.")
def changes_the_key(optimizer: Optimizer) -> None:
    """Under noise, the key changes as the search goes on, so that it does not fit one set of conditions."""
    budget = 6000
    _run(probe := Noisy(), optimizer, budget)
    _, uses = Counter(probe.keys).most_common(1)[0]
    # Generous, since a large population has its first members and a whole generation on one key.
    require(uses <= budget // 3, f"{uses} of {budget} evaluations had one key.")


@law("It returns a `cutoff`, and then learns from the values of points that lost. Leave `cutoff` out.")
def ignores_what_it_cuts_off(optimizer: Optimizer) -> None:
    """The search is the same whether or not the problem gives +inf for values above its cutoff."""
    exact, cut = Valley(), CutsOff()
    for probe in (exact, cut):
        _run(probe, optimizer, 1003)
    require(np.array_equal(exact.points, cut.points), "It evaluates other points once the losers' values are +inf.")


def _require_same_in_pieces(problem: Problem, optimizer: Optimizer) -> None:
    whole, pieces = (_drive(problem, optimizer, cuts) for cuts in ([300], [1, 2, 7, 40] * 6))
    same = all(map(np.array_equal, whole, pieces))
    require(same, "One call of advance(300) leaves another population than 24 calls that add up to 300.")


def _run(problem: Problem, optimizer: Optimizer, budget: int = BUDGET, seed: int | None = 0, **options: Any) -> Result:
    return minimize(problem, optimizer, budget=budget, seed=seed, **options)


def _drive(problem: Problem, blueprint: Optimizer, script: list[Any]) -> Population:
    """The population after a script of evaluations to spend and populations to receive, with no `minimize` to help."""
    optimizer, tracker = specs.get(blueprint), Tracker(problem, blueprint.name)
    optimizer.start(tracker, np.random.default_rng(0), 300)
    for step in script:
        if isinstance(step, Population):
            optimizer.receive(step.best())
        else:
            spend(optimizer, tracker, step)
    return optimizer.population


def _refusal(attempt: Callable[[], object]) -> str:
    """The message of the MetanetError that an attempt raises, or nothing."""
    try:
        attempt()
    except MetanetError as error:
        return str(error)
    return ""


def _require_progress(result: Result, probe: Probe, setting: str) -> None:
    finite = [value for value in probe.values if math.isfinite(value)]
    require(finite, f"{setting}, it never found a finite value.")
    require(result.f == min(finite), f"{setting}, it reported {result.f}, not the lowest value, {min(finite)}.")
    require(result.f < max(finite[:10]), f"{setting}, it never improved on its first values.")
