"""Loads a study's sources: the data sets and problems that its algorithms run on."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from metanet.core.naming import registry
from metanet.core.optimizers import specs
from metanet.core.optimizers.optimizer import spell_call
from metanet.core.problems.from_pymoo import convert_pymoo
from metanet.core.problems.problem import Problem
from metanet.core.support.errors import MetanetError, unknown_name
from metanet.data.dataset import Dataset
from metanet.data.loading import load_dataset
from metanet.study.formats import printable


def load_sources(data: Any, seed: int, columns: dict[str, Any]) -> dict[str, Dataset | Problem]:
    """Each source under a name of its own. `columns` are arguments of `load_dataset`, for the tables among them."""
    named = list(data.items()) if isinstance(data, Mapping) else [(None, source) for source in _listed(data)]
    if not named:
        raise MetanetError("Name at least one data set or problem.")
    # `columns` are for the raw tables. If there are none, they go to every source, so that `load_dataset` refuses them.
    has_raw_table = not all(_is_prepared(source) for _, source in named)
    loaded: dict[str, Dataset | Problem] = {}
    for given_name, source in named:
        name, made = _load(source, seed, {} if has_raw_table and _is_prepared(source) else columns)
        name = printable(name if given_name is None else given_name)
        if name in loaded and _is_repeated(loaded[name], made, source):
            raise MetanetError(f"{name} is given twice, which would count it twice in the statistics.")
        loaded[unused_name(name, loaded)] = made
    if columns and all(isinstance(made, Problem) for made in loaded.values()):
        raise MetanetError(f"{' and '.join(columns)} can only be set for a table, not for a problem.")
    return loaded


def unused_name(name: str, taken: Mapping[str, Any]) -> str:
    """`name`, or if that is taken, "name #2", "name #3" and so on."""
    unused, number = name, 1
    while unused in taken:
        number += 1
        unused = f"{name} #{number}"
    return unused


def _is_repeated(earlier: Dataset | Problem, made: Dataset | Problem, source: Any) -> bool:
    """Whether two sources with the same name are the same source. `made` was loaded from `source`."""
    if isinstance(earlier, Dataset) and isinstance(made, Dataset):
        return earlier.fingerprint() == made.fingerprint()
    return earlier is made or _is_problem_spec(source)


def _listed(data: Any) -> list[Any]:
    """The sources in `data`. A tuple of arrays is a single source, (X, y)."""
    several = isinstance(data, tuple) and all(isinstance(each, str | os.PathLike | Dataset | Problem) for each in data)
    return list(data) if several or isinstance(data, list) else [data]


def _is_problem_spec(source: Any) -> bool:
    return isinstance(source, str) and source.partition("(")[0].strip() in registry.problems() and not _is_file(source)


def _is_file(source: str) -> bool:
    return os.path.exists(source)  # noqa: PTH110  (Path.exists raises for a name that is too long)


def _is_prepared(source: Any) -> bool:
    """Whether it is a problem, or a data set whose columns are already decided."""
    if isinstance(source, str | os.PathLike):
        return source in registry.datasets() or _is_problem_spec(source) or Path(source).suffix.lower() == ".dt"
    return isinstance(convert_pymoo(source), Dataset | Problem)


def _load(source: Any, seed: int, columns: dict[str, Any]) -> tuple[str, Dataset | Problem]:
    if _is_problem_spec(source):
        return spell_call(*specs.parse(source)), specs.get_problem(source)
    source = convert_pymoo(source)
    if isinstance(source, Problem):
        return _name_of(source), source
    if callable(source):
        raise MetanetError("A function must be given as a problem: metanet.FunctionProblem(function, dim, bounds).")
    if isinstance(source, str) and not _is_prepared(source) and not _is_file(source):
        name = source.partition("(")[0]
        if name.isidentifier() and (source == name or source.endswith(")")):
            raise unknown_name("data set, problem or file", name, [*registry.problems(), *registry.datasets()])
    data = load_dataset(source, seed=seed, **columns)
    return data.name, data


def _name_of(problem: Problem) -> str:
    """The name of its data set, or its own, or else that of its function or class."""
    owner = getattr(problem, "data", problem)
    name = getattr(owner, "name", None)
    if name:
        return name
    function = getattr(problem, "function", type(problem))
    return getattr(function, "__name__", "problem").replace("<lambda>", "function")
