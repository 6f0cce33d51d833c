"""The set-up that heads a comparison's report, and the short names that the report gives to long specs."""

import itertools
import string
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping

from metanet.study.formats import counted, series
from metanet.study.measures import METRICS
from metanet.study.records import Cell, Subject
from metanet.study.results import Results

_LONGEST_SPEC = 28


def short_names(study: Results) -> dict[str, str]:
    """A name such as "chain A" for each long spec."""
    specs = dict.fromkeys(map(_spec_of, study.algorithms))
    suffixes = _letters()
    short: dict[str, str] = {}
    for spec in specs:
        algorithm, bracket, _ = spec.partition("(")
        if len(spec) > _LONGEST_SPEC and bracket and algorithm.isidentifier():
            names = (f"{algorithm} {suffix}" for suffix in suffixes)
            short[spec] = next(name for name in names if name not in specs)
    return short


def shortened(label: str, short: Mapping[str, str]) -> str:
    """The label with its spec replaced by the short name. Any values that a sweep added in brackets stay."""
    spec = _spec_of(label)
    return short.get(spec, spec) + label[len(spec) :]


def _letters() -> Iterator[str]:
    """A to Z, then AA, AB and so on."""
    for length in itertools.count(1):
        yield from map("".join, itertools.product(string.ascii_uppercase, repeat=length))


def _spec_of(label: str) -> str:
    spec, bracket, _ = label.partition(") [")
    return f"{spec})" if bracket else label


def setup_facts(study: Results, short: Mapping[str, str]) -> dict[str, str]:
    """Each fact by its heading. Those that do not apply are left out."""
    design = study.design
    facts = {
        "Network": _by_dataset(study, lambda cell: cell.network),
        "Loss": _by_dataset(study, lambda cell: cell.loss),
        "Positive class": _by_dataset(study, lambda cell: _positive(design.subjects[cell.dataset])),
        "Budget": _by_dataset(study, _budget),
        "Runs": _by_dataset(study, lambda cell: f"{len(cell.seeds):,} of each algorithm"),
        "Splits": _by_dataset(study, lambda cell: design.subjects[cell.dataset].splitting),
        "Control": shortened(design.control, short),
        **{name: spec for spec, name in short.items()},
        "Command": design.command,
        "Note": design.note,
    }
    return {name: fact for name, fact in facts.items() if fact}


def _positive(subject: Subject) -> str:
    is_named = subject.positive and METRICS[subject.metric].uses_positive_class
    return f"{subject.positive}, the second of the two unless --positive names the other" if is_named else ""


def _budget(cell: Cell) -> str:
    limits = []
    if cell.budget:
        limits.append(counted(cell.budget, "evaluation"))
    if cell.seconds:
        limits.append(f"{cell.seconds:g} s")
    return f"{' or '.join(limits)} a run" if limits else "what auto plans for the table"


def _by_dataset(study: Results, fact_of: Callable[[Cell], str]) -> str:
    """Each distinct fact, followed by the data sets that it is true of, unless that is all of them."""
    datasets_by_fact: dict[str, dict[str, None]] = defaultdict(dict)
    for cell in study.design.cells:
        if fact := fact_of(cell):
            datasets_by_fact[fact.removesuffix(".")][cell.dataset] = None
    total = len(study.datasets)
    return "; ".join(
        fact if len(datasets) == total else f"{fact} ({series(datasets)})"
        for fact, datasets in datasets_by_fact.items()
    )
