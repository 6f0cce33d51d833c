"""Writes algorithms.md from the registry. Run it after changing an algorithm's settings or docstring."""

import dataclasses
import inspect
import re
from pathlib import Path
from typing import Any

import metanet
from metanet.core.support.settings import fields as settings_of

PAGE = Path(__file__).with_name("algorithms.md")
INTRODUCTION = """\
# Algorithms

<!-- Written by make_algorithms.py from the docstrings. Edit those, then run it. -->

Give an algorithm by name, or as a spec with settings, such as `"pso(particles=40)"`. `metanet list` also shows those of
your own [plugins](plugins.md), and any of them can be part of a [hybrid](hybrids.md).

{overview}

## What an evaluation is

A budget counts evaluations of the loss. Other work is charged in the same unit, so that methods can be compared.

| Work | On a `FunctionProblem` | On a network |
|---|---|---|
| A value, even one that is cut short, or a one-weight move | 1 | 1 |
| A value with its gradient | 1 | 3 |
| JᵀJ, for `lm` | 1 for each dimension | weights × outputs / 2, and at least 3 |
| An epoch of online `backprop`, with its score | | 4 |
| Validation | | 0 |

A gradient method refuses a problem without a gradient before it spends anything.
"""


def built_in() -> dict[str, Any]:
    """The registered algorithms whose code is in this repository's packages."""
    packages = {"metanet", *(folder.name for folder in (PAGE.parents[1] / "plugins").iterdir())}
    factories = {name: metanet.algorithms().factory(name) for name in metanet.algorithms()}
    return {name: kind for name, kind in factories.items() if kind.__module__.partition(".")[0] in packages}


def shown(limit: float | None) -> bool:
    return limit is not None and limit < 1e12  # A larger one only guards against overflow.


def allowed(field: dataclasses.Field[Any]) -> str:
    rules = field.metadata
    if rules.get("choices"):
        return ", ".join(f"`{choice!r}`" for choice in rules["choices"])
    kind = field.type.__name__ if isinstance(field.type, type) else str(field.type)
    kind = re.sub(r"[\w.]*Sequence\[.*\]", "list", kind).replace(" | ", " or ")
    signs = {"above": ">", "low": "≥", "high": "≤"}
    return ", ".join([kind, *(f"{sign} {rules[rule]:g}" for rule, sign in signs.items() if shown(rules.get(rule)))])


def split_docstring(kind: type) -> tuple[str, dict[str, str]]:
    """A class's own description, and the entries of its `Attributes:` section."""
    text = inspect.cleandoc(vars(kind).get("__doc__") or "")
    found = re.search(r"^Attributes:\n((?: {4}.*\n?)+)", text, re.M)
    if found is None:
        return text, {}
    entries = re.findall(r"^ {4}(\w+): (.*(?:\n {8}.*)*)", found[1], re.M)
    return text.replace(found[0], "").strip(), {name: " ".join(meaning.split()) for name, meaning in entries}


def meanings(kind: type) -> dict[str, str]:
    """Each setting's meaning, from the nearest class that gives one."""
    return {name: meaning for base in reversed(kind.__mro__) for name, meaning in split_docstring(base)[1].items()}


def section(name: str, kind: Any) -> str:
    meant = {setting: meaning.replace("|", "&#124;") for setting, meaning in meanings(kind).items()}
    rows = [
        f"| `{field.name}` | {meant.get(field.name, '')} | `{field.default!r}` | {allowed(field)} |"
        for field in settings_of(kind)
    ]
    table = "\n".join(["| Setting | Meaning | Default | Allowed |", "|---|---|---|---|", *rows])
    return f"## {name}\n\n{split_docstring(kind)[0]}\n\n{table if rows else 'It has no settings.'}\n"


def page() -> str:
    kinds = built_in()
    rows = [f"| [`{name}`](#{name}) | {metanet.algorithms()[name]} |" for name in kinds]
    overview = "\n".join(["| Name | What it is |", "|---|---|", *rows])
    return "\n".join([INTRODUCTION.format(overview=overview), *(section(name, kind) for name, kind in kinds.items())])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
