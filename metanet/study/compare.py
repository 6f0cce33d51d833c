"""`compare` and `sweep`: check the user's arguments, turn them into experiments, and run those in a `Lab`."""

import inspect
import itertools
import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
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
from metanet.study.formats import printable, series
from metanet.study.lab import Lab
from metanet.study.sources import load_sources, unused_name
from metanet.study.study import Study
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
    shared = {
        "runs": runs if runs is not None else _DEFAULT_RUNS if folds is None else 1,
        "folds": folds,
        "resample": resample,
        "metric": metric,
        "budget": positive_count("budget", budget),
        "seconds": seconds,
    }
    return _run_study(lab, data, algorithms, grid, shared, control, options)


def sweep(data: Any, algorithms: Algorithms, vary: Mapping[str, Iterable[Any]], **arguments: Any) -> Study:
    """Compares the values of a setting, judging them on validation. The other arguments are those of `compare`.

    Args:
        vary: A setting of the algorithm or of the network, and its values, such as `{"colony": [10, 30, 90]}`.
            With several settings every combination runs, and the curves are drawn against the first.
    """
    return compare(data, algorithms, vary=_grid(vary), **arguments)


@dataclass
class _Variant:
    """An algorithm with its settings and its network, to be run on every data set.

    The attributes are those of `Experiment`.
    """

    algorithm: specs.Algorithm
    network: dict[str, Any]
    replica: int
    series: str = ""
    value: float | str | None = None


def _run_study(
    lab: Lab,
    data: Any,
    algorithms: Any,
    vary: dict[str, list[Any]],
    shared: dict[str, Any],
    control: str | None,
    options: dict[str, Any],
) -> Study:
    """`shared` holds the arguments of `Experiment` that are the same for all."""
    _check_option_names(options)
    options = {name: value for name, value in options.items() if value is not None}
    network = {name: options[name] for name in _NETWORK_SETTINGS if name in options}
    columns = {name: options[name] for name in COLUMN_OPTIONS if name in options}
    if both := network.keys() & vary.keys():
        raise MetanetError(f"{both.pop()} cannot be both set and varied.")
    sources = load_sources(data, lab.seed, columns)
    _check_settings_apply(sources.values(), network.keys() | vary.keys(), shared)
    if "loss" in vary and shared["metric"] in ("cost", "loss"):
        raise MetanetError("Each loss would be judged on a scale of its own. Choose another metric to vary the loss.")

    has_flash = "flash" in network or "flash" in vary
    if algorithms is None:
        algorithms = ["auto"] if has_flash else _default_algorithms(sources.values(), network)
    if not isinstance(algorithms, Mapping):
        algorithms = list(algorithms) if isinstance(algorithms, list | tuple) else [algorithms]
    variants = _variants(algorithms, network, vary)
    for variant in variants.values():
        _check_flash(variant, sources.values())

    experiments = []
    for name, source in sources.items():
        arguments = dict(shared)
        if "loss" in vary:
            arguments["metric"] = shared["metric"] or "error"
        # With flash, only auto runs, and it plans its own work as it does in `train`.
        if shared["budget"] is None and shared["seconds"] is None and not has_flash:
            arguments["budget"] = _default_budget(as_problem(source, network))
        experiments += [_experiment(name, source, label, variant, arguments) for label, variant in variants.items()]

    design = lab.design
    design.control = "" if control is None else _control_label(control, variants)
    design.varied, *design.also_varied = list(vary) or [""]
    settings = {"vary": vary or None, **options, **shared, "control": design.control or None, "seed": lab.seed}
    design.command = printable(repeating_command(data, algorithms, settings))
    with lab:
        study = lab.run(experiments)
        if lab.folder is not None:
            lab.publish(study.report())
    return study


def _experiment(
    name: str, source: Dataset | Problem, label: str, variant: _Variant, arguments: dict[str, Any]
) -> Experiment:
    return Experiment(
        name,
        source,
        variant.algorithm,
        label=label,
        network={} if isinstance(source, Problem) else variant.network,
        replica=variant.replica,
        series=variant.series,
        value=variant.value,
        **arguments,
    )


def _default_algorithms(sources: Iterable[Dataset | Problem], network: dict[str, Any]) -> list[str]:
    all_have_gradients = all(as_problem(source, network).gradient_cost for source in sources)
    return [*_DEFAULT_ALGORITHMS, "lbfgs"] if all_have_gradients else [*_DEFAULT_ALGORITHMS]


def _default_budget(problem: Problem) -> int:
    return min(max(1000 * problem.dim, 10_000), 1_000_000)


def _check_option_names(options: dict[str, Any]) -> None:
    known = [*_NETWORK_SETTINGS, *COLUMN_OPTIONS]
    for name in options:
        if name not in known:
            parameters = [each for each in inspect.signature(compare).parameters if each != "options"]
            raise unknown_name("argument", name, [*parameters, *known])


def _check_settings_apply(
    sources: Collection[Dataset | Problem], set_or_varied: Collection[str], shared: dict[str, Any]
) -> None:
    """Refuses a setting that needs a data set, if the study has only problems."""
    if all(isinstance(source, Problem) for source in sources):
        for name in _NETWORK_SETTINGS:
            if name in set_or_varied:
                raise MetanetError(f"{name} shapes a network, so it needs a data set and not a problem.")
        if shared["folds"] is not None:
            raise MetanetError("folds splits a table, so it needs a data set and not a problem.")
    if shared["metric"] is not None and not any(isinstance(source, Dataset | NeuralNetProblem) for source in sources):
        raise MetanetError("metric scores a model on rows, so it needs a data set and not a problem.")


def _check_flash(variant: _Variant, sources: Iterable[Dataset | Problem]) -> None:
    flash, hidden = variant.network.get("flash"), hidden_sizes(variant.network.get("hidden"))
    check_flash(flash, variant.network.get("activation"), specs.is_auto(variant.algorithm))
    for source in sources:
        if flash is not None and isinstance(source, Dataset):
            require_room(flash, hidden, source.outputs, bool(source.encoding.classes))


def _control_label(control: Any, variants: dict[str, _Variant]) -> str:
    """The label of the variant that `control` names, by that label or by any spelling of its spec."""
    if isinstance(control, str) and control.strip() in variants:
        return control.strip()
    with suppress(MetanetError):
        wanted = _spec(control)
        labels = [label for label, variant in variants.items() if _spec(variant.algorithm) == wanted]
        if len(labels) == 1:
            return labels[0]
    raise unknown_name("control", control, variants)


def _spec(algorithm: specs.Algorithm) -> str:
    return "auto" if specs.is_auto(algorithm) else repr(specs.get(algorithm))


def _variants(algorithms: Any, network: dict[str, Any], vary: dict[str, list[Any]]) -> dict[str, _Variant]:
    """Each algorithm at each point of the grid, by label. An algorithm given twice runs twice, on different seeds."""
    named = list(algorithms.items()) if isinstance(algorithms, Mapping) else [(None, each) for each in algorithms]
    if not named:
        raise MetanetError("Name at least one algorithm.")
    variants: dict[str, _Variant] = {}
    times_given: Counter[str] = Counter()
    for given_name, algorithm in named:
        if specs.is_auto(algorithm) and vary.keys() - set(_NETWORK_SETTINGS):
            raise MetanetError(f"auto has no settings to sweep but its network's: {series(_NETWORK_SETTINGS)}.")
        spec = _spec(algorithm)
        name = printable(given_name or (algorithm.strip() if isinstance(algorithm, str) else spec))
        for values in itertools.product(*vary.values()):
            point = dict(zip(vary, values, strict=True))
            variant = _variant_at(point, name, algorithm, network, replica=times_given[spec])
            variants[unused_name(_label(name, point), variants)] = variant
        times_given[spec] += 1
    return variants


def _variant_at(
    point: dict[str, Any], name: str, algorithm: specs.Algorithm, network: dict[str, Any], replica: int
) -> _Variant:
    """`point` holds a value for each varied setting, and is empty outside a sweep."""
    of_network = {setting: value for setting, value in point.items() if setting in _NETWORK_SETTINGS}
    of_algorithm = {setting: value for setting, value in point.items() if setting not in _NETWORK_SETTINGS}
    if of_algorithm:
        algorithm = specs.get(algorithm, **of_algorithm)
    variant = _Variant(algorithm, network | of_network, replica)
    if point:
        # The first setting is the figures' x axis. Each combination of the others is a curve.
        (_, first_value), *others = point.items()
        variant.value = _axis_value(first_value)
        variant.series = _label(name, dict(others)) + (f" #{replica + 1}" if replica else "")
    return variant


def _label(name: str, point: dict[str, Any]) -> str:
    """Such as "uabc [colony=30]"."""
    return printable(f"{name} [{spell_call('', (), point)[1:-1]}]") if point else name


def _axis_value(value: Any) -> float | str:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    return float(value) if is_number else printable(value)


def _grid(vary: Any) -> dict[str, list[Any]]:
    """Checks `vary`, and lists each setting's values as plain Python objects."""
    if not isinstance(vary, Mapping) or not vary:
        raise MetanetError(f'vary must map a setting to its values, as in {{"colony": [10, 30]}}; got {vary!r}.')
    grid: dict[str, list[Any]] = {}
    for name, values in vary.items():
        grid[name] = []
        if isinstance(name, str) and isinstance(values, Iterable) and not isinstance(values, str):
            grid[name] = [value.item() if isinstance(value, np.generic) else value for value in values]
        has_repeats = len(set(map(_axis_value, grid[name]))) < len(grid[name])
        if not grid[name] or has_repeats:
            raise MetanetError(f"{name} needs a list of different values to vary over; got {values!r}.")
    if math.prod(map(len, grid.values())) > limits.STUDY_RUNS:
        raise MetanetError(f"A study can have at most {limits.STUDY_RUNS:,} runs; vary asks for more.")
    return grid
