"""What a comparison ran, as a few short facts, and the short names that its report uses."""

import itertools
import string
from collections import defaultdict
from collections.abc import Iterable, Mapping

from metanet.study.measures import METRICS
from metanet.study.records import Cell, Subject
from metanet.study.results import Results
from metanet.study.wording import counted, series

_LONGEST_SPEC = 28


def short_names(study: Results) -> dict[str, str]:
    """A name such as "chain A" for each long spec."""
    letters = (
        "".join(each) for n in itertools.count(1) for each in itertools.product(string.ascii_uppercase, repeat=n)
    )
    taken = {_algorithm_of(label) for label in study.algorithms}
    short: dict[str, str] = {}
    for spec in dict.fromkeys(map(_algorithm_of, study.algorithms)):
        head, call, _ = spec.partition("(")
        if len(spec) > _LONGEST_SPEC and call and head.isidentifier():
            short[spec] = next(name for letter in letters if (name := f"{head} {letter}") not in taken)
    return short


def shortened(label: str, short: Mapping[str, str]) -> str:
    """The values that a sweep adds in brackets stay."""
    spec = _algorithm_of(label)
    return short.get(spec, spec) + label[len(spec) :]


def _algorithm_of(label: str) -> str:
    spec, bracket, _ = label.partition(") [")
    return f"{spec})" if bracket else label


def setup_facts(study: Results, short: Mapping[str, str]) -> dict[str, str]:
    design = study.design
    facts = {
        "Network": _by_dataset(study, [(cell, cell.network) for cell in design.cells]),
        "Loss": _by_dataset(study, [(cell, cell.loss) for cell in design.cells]),
        "Positive class": _by_dataset(
            study, [(cell, _positive(design.subjects[cell.dataset])) for cell in design.cells]
        ),
        "Budget": _by_dataset(study, [(cell, _budget(cell)) for cell in design.cells]),
        "Runs": _by_dataset(study, [(cell, f"{len(cell.seeds):,} of each algorithm") for cell in design.cells]),
        "Splits": _by_dataset(study, [(cell, design.subjects[cell.dataset].splitting) for cell in design.cells]),
        "Control": shortened(design.control, short),
        **{name: spec for spec, name in short.items()},
        "Command": design.command,
        "Note": design.note,
    }
    return {name: fact for name, fact in facts.items() if fact}


def _positive(subject: Subject) -> str:
    is_named = subject.positive and METRICS[subject.metric].of_positive
    return f"{subject.positive}, the second of the two unless --positive names the other" if is_named else ""


def _budget(cell: Cell) -> str:
    ends = [counted(cell.budget, "evaluation") if cell.budget else "", f"{cell.seconds:g} s" if cell.seconds else ""]
    return " or ".join(filter(None, ends)) + " a run" if any(ends) else "what auto plans for the table"


def _by_dataset(study: Results, facts: Iterable[tuple[Cell, str]]) -> str:
    """Each fact once, with the data sets that it is true of, unless that is all of them."""
    datasets: dict[str, dict[str, None]] = defaultdict(dict)
    for cell, fact in facts:
        if fact:
            datasets[fact.removesuffix(".")][cell.dataset] = None
    everywhere = len(study.datasets)
    return "; ".join(fact + f" ({series(names)})" * (len(names) < everywhere) for fact, names in datasets.items())
