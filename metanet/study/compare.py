"""`compare` and `sweep`: from what a user asks for to the experiments that answer it."""

import inspect
import itertools
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from metanet.core.optimizers import specs
from metanet.core.optimizers.optimizer import spell_call
from metanet.core.problems.problem import Problem
from metanet.core.running.stopping import positive_count
from metanet.core.support import limits
from metanet.core.support.errors import MetanetError, unknown_name
from metanet.core.support.files import PathLike
from metanet.data.columns.options import COLUMN_OPTIONS
from metanet.data.dataset import Dataset
from metanet.network.architecture import hidden_sizes
from metanet.network.packing import require_room
from metanet.network.problem import NeuralNetProblem
from metanet.study.command import repeating_command
from metanet.study.experiment import Experiment, as_problem
from metanet.study.lab import Lab
from metanet.study.sources import load_sources, unused_name
from metanet.study.study import Study
from metanet.study.wording import printable, series
from metanet.training.request import check_flash

Algorithms = specs.Algorithm | Sequence[specs.Algorithm] | Mapping[str, specs.Algorithm]

_DEFAULT_ALGORITHMS = ("uabc", "gcpso", "cuckoo", "de")
_NETWORK_SETTINGS = ("hidden", "activation", "loss", "bits", "flash")
_DEFAULT_RUNS = 10


def compare(
    data: Any,
    algorithms: Algorithms | None = None,
    *,
    vary: Mapping[str, Iterable[Any]] | None = None,
    runs: int | None = None,
    folds: int | None = None,
    resample: bool = True,
    metric: str | None = None,
    control: str | None = None,
    budget: int | None = None,
    seconds: float | None = None,
    seed: int = 0,
    folder: PathLike | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
    **options: Any,
) -> Study:
    """Runs each algorithm several times on each data set, with the same budget and the same splits.

    An exception that ends the study, Ctrl-C included, carries the finished runs as `.result`.

    Args:
        data: Anything that `load_dataset` takes, a `Problem` or a problem's spec; a list of those; or a dict by name.
        algorithms: Specs, optimizers or "auto"; a list of them; or a dict by name. By default uabc, gcpso, cuckoo
            and de, and lbfgs too if every problem has a gradient.
        vary: Makes this a `sweep`.
        runs: The runs of each algorithm on each data set, 10 by default. Run i has split i, whatever the algorithm.
            With `folds`, the rounds of cross-validation, 1 by default.
        folds: Cross-validates with this many folds. A data set with a split of its own keeps it.
        resample: False gives every run the same split.
        metric: What weights are selected and judged on: "error", "accuracy", "balanced_error", "f1", "auc",
            "sensitivity", "specificity", "cost", "loss", "mae", "rmse" or "r2". By default the error, or a loss that
            is counted or is your own function.
        control: An algorithm's name or spec. Only it is tested against the others, which takes fewer runs.
        budget: Evaluations for each run. Without this or `seconds`, 1,000 a weight, from 10,000 to 1,000,000.
        seconds: A time limit for each run.
        seed: Decides the splits and each run's seed.
        folder: Where to store each run as it ends, and the report. Runs already there are not done again.
        jobs: How many runs to do at once; by default one for each core.
        scheduler: The address of a Dask scheduler, to run on its cluster.
        progress: Show a progress bar and notices.
        **options: `hidden`, `activation`, `loss`, `bits` and `flash` for the networks; `target`, `drop`, `keep`,
            `task`, `positive`, `group`, `time`, `shuffle` and `encoding` for tables.
    """
    lab = Lab(folder=folder, seed=seed, jobs=jobs, scheduler=scheduler, progress=progress)
    grid = {} if vary is None else _grid(vary)
    protocol = {
        "runs": runs if runs is not None else _DEFAULT_RUNS if folds is None else 1,
        "folds": folds,
        "resample": resample,
        "metric": metric,
        "budget": positive_count("budget", budget),
        "seconds": seconds,
    }
    return _conduct(lab, data, algorithms, grid, protocol, control, options)


def sweep(data: Any, algorithms: Algorithms, vary: Mapping[str, Iterable[Any]], **arguments: Any) -> Study:
    """Compares the values of a setting, judging them on validation. The other arguments are those of `compare`.

    Args:
        vary: A setting of the algorithm or of the network, and its values, such as `{"colony": [10, 30, 90]}`.
            With several settings every combination runs, and the curves are drawn against the first.
    """
    return compare(data, algorithms, vary=_grid(vary), **arguments)


@dataclass
class _Entrant:
    """An algorithm and a network, to be run on every data set. `place` is where it stands in a sweep."""

    algorithm: specs.Algorithm
    network: dict[str, Any]
    replica: int
    place: dict[str, Any] = field(default_factory=dict)


def _conduct(
    lab: Lab,
    data: Any,
    algorithms: Any,
    vary: dict[str, list[Any]],
    protocol: dict[str, Any],
    control: str | None,
    options: dict[str, Any],
) -> Study:
    """`protocol` holds the arguments that all the experiments share."""
    for name in options.keys() - {*_NETWORK_SETTINGS, *COLUMN_OPTIONS}:
        raise unknown_name(
            "argument", name, [*list(inspect.signature(compare).parameters)[:-1], *_NETWORK_SETTINGS, *COLUMN_OPTIONS]
        )
    options = {name: value for name, value in options.items() if value is not None}
    network = {name: options[name] for name in _NETWORK_SETTINGS if name in options}
    if both := network.keys() & vary.keys():
        raise MetanetError(f"{both.pop()} cannot be both set and varied.")
    sources = load_sources(data, lab.seed, {name: options[name] for name in COLUMN_OPTIONS if name in options})
    if all(isinstance(source, Problem) for source in sources.values()):
        for name in (name for name in _NETWORK_SETTINGS if name in network or name in vary):
            raise MetanetError(f"{name} shapes a network, so it needs a data set and not a problem.")
        if protocol["folds"] is not None:
            raise MetanetError("folds splits a table, so it needs a data set and not a problem.")
    if protocol["metric"] is not None and not any(map(_has_rows, sources.values())):
        raise MetanetError("metric scores a model on rows, so it needs a data set and not a problem.")
    if "loss" in vary and protocol["metric"] in ("cost", "loss"):
        raise MetanetError("Each loss would be judged on a scale of its own. Choose another metric to vary the loss.")
    is_for_chips = "flash" in network or "flash" in vary
    if algorithms is None and is_for_chips:
        algorithms = ["auto"]
    elif algorithms is None:
        has_gradients = all(as_problem(source, network).gradient_cost for source in sources.values())
        algorithms = [*_DEFAULT_ALGORITHMS, *["lbfgs"] * has_gradients]
    if not isinstance(algorithms, Mapping):
        algorithms = list(algorithms) if isinstance(algorithms, list | tuple) else [algorithms]
    entrants = _entrants(algorithms, network, vary)
    for entrant in entrants.values():
        _check_flash(entrant, sources.values())

    experiments = []
    for name, source in sources.items():
        own = dict(protocol)
        if "loss" in vary:
            own["metric"] = own["metric"] or "error"
        # With flash, only auto runs, and it plans its own work as it does in `train`.
        if own["budget"] is None and own["seconds"] is None and not is_for_chips:
            own["budget"] = min(max(1000 * as_problem(source, network).dim, 10_000), 1_000_000)
        experiments += [
            Experiment(
                name,
                source,
                each.algorithm,
                label=label,
                network={} if isinstance(source, Problem) else each.network,
                replica=each.replica,
                **own,
                **each.place,
            )
            for label, each in entrants.items()
        ]
    lab.design.control = "" if control is None else _find_control(control, entrants)
    lab.design.varied, *lab.design.also_varied = list(vary) or [""]
    settings = {"vary": vary or None} | options | protocol | {"control": lab.design.control or None, "seed": lab.seed}
    lab.design.command = printable(repeating_command(data, algorithms, settings))
    with lab:
        study = lab.run(experiments)
        if lab.folder is not None:
            lab.publish(study.report())
    return study


def _check_flash(entrant: _Entrant, sources: Iterable[Dataset | Problem]) -> None:
    flash, hidden = entrant.network.get("flash"), hidden_sizes(entrant.network.get("hidden"))
    check_flash(flash, entrant.network.get("activation"), specs.is_auto(entrant.algorithm))
    for source in sources:
        if flash is not None and isinstance(source, Dataset):
            require_room(flash, hidden, source.outputs, bool(source.encoding.classes))


def _has_rows(source: Dataset | Problem) -> bool:
    return isinstance(source, Dataset | NeuralNetProblem)


def _find_control(control: Any, entrants: dict[str, _Entrant]) -> str:
    """Its label. A spec may be spelt in another way than it was given."""
    if isinstance(control, str) and control.strip() in entrants:
        return control.strip()
    with suppress(MetanetError):
        wanted = _spec(control)
        if len(found := [label for label, each in entrants.items() if _spec(each.algorithm) == wanted]) == 1:
            return found[0]
    raise unknown_name("control", control, entrants)


def _spec(algorithm: specs.Algorithm) -> str:
    return "auto" if specs.is_auto(algorithm) else repr(specs.get(algorithm))


def _entrants(algorithms: Any, network: dict[str, Any], vary: dict[str, list[Any]]) -> dict[str, _Entrant]:
    """By label. An algorithm that is given twice runs twice, on other seeds."""
    named = list(algorithms.items()) if isinstance(algorithms, Mapping) else [(None, each) for each in algorithms]
    if not named:
        raise MetanetError("Name at least one algorithm.")
    entrants: dict[str, _Entrant] = {}
    seen: Counter[str] = Counter()
    for given_name, algorithm in named:
        if specs.is_auto(algorithm) and vary.keys() - set(_NETWORK_SETTINGS):
            raise MetanetError(f"auto has no settings to sweep but its network's: {series(_NETWORK_SETTINGS)}.")
        spec = _spec(algorithm)
        name = printable(given_name or (algorithm.strip() if isinstance(algorithm, str) else spec))
        for values in itertools.product(*vary.values()):
            point = dict(zip(vary, values, strict=True))
            changes = {key: value for key, value in point.items() if key not in _NETWORK_SETTINGS}
            entrant = _Entrant(
                specs.get(algorithm, **changes) if changes else algorithm,
                network | {key: value for key, value in point.items() if key in _NETWORK_SETTINGS},
                seen[spec],
            )
            if point:
                rest = dict(list(point.items())[1:])
                entrant.place = {
                    "series": _label(name, rest) + f" #{seen[spec] + 1}" * bool(seen[spec]),
                    "value": _place(values[0]),
                }
            entrants[unused_name(_label(name, point), entrants)] = entrant
        seen[spec] += 1
    return entrants


def _label(name: str, point: dict[str, Any]) -> str:
    return printable(f"{name} [{spell_call('', (), point)[1:-1]}]") if point else name


def _place(value: Any) -> float | str:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    return float(value) if is_number else printable(value)


def _grid(vary: Any) -> dict[str, list[Any]]:
    if not isinstance(vary, Mapping) or not vary:
        raise MetanetError(f'vary must map a setting to its values, as in {{"colony": [10, 30]}}; got {vary!r}.')
    grid = {}
    for name, values in vary.items():
        listed = isinstance(name, str) and isinstance(values, Iterable) and not isinstance(values, str)
        grid[name] = [value.item() if isinstance(value, np.generic) else value for value in values] if listed else []
        if not grid[name] or len(set(map(_place, grid[name]))) < len(grid[name]):
            raise MetanetError(f"{name} needs a list of different values to vary over; got {values!r}.")
    if math.prod(map(len, grid.values())) > limits.STUDY_RUNS:
        raise MetanetError(f"A study can have at most {limits.STUDY_RUNS:,} runs; vary asks for more.")
    return grid
