from collections.abc import Callable, Sequence
from dataclasses import dataclass, make_dataclass
from pathlib import Path
from typing import Any, Literal, Optional

import numpy as np
import pytest

import metanet
from metanet import MetanetError


class Sampler(metanet.PopulationSearch):
    def ask(self):
        return self.x

    def tell(self, x, f):
        pass


@pytest.mark.parametrize(
    ("kind", "good", "bad"),
    [
        (Literal["near", "far"], "far", "naer"),
        (Literal[1, 2], 2, True),
        ("Literal['near'] | None", None, "far"),
        (Optional[int], np.int64(3), 2.5),  # noqa: UP045
        (float, 3, 10**400),
        (list[float], (1, 2.5), [1, "2"]),
        (tuple[int, str], [1, "a"], (1, "a", 2)),
        (float | Sequence[float], np.ones(2), "12"),
        (Callable[[float], float], abs, "abs"),
        (Path, Path(), 3),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_setting_is_checked_by_its_type(kind, good, bad):
    search = make_dataclass("Search", [("mine", kind), ("free", Any, 0), ("odd", "Unknown", 0)], bases=(Sampler,))
    search.__module__ = __name__
    assert search(mine=good, free="x", odd="x").mine is good
    with pytest.raises(MetanetError, match="mine must be"):
        search(mine=bad)


@pytest.mark.parametrize("name", ["horizon", "problem", "rng", "best", "told", "f", "low", "population", "name"])
def test_a_name_that_the_framework_uses_is_refused(name):
    with pytest.raises(MetanetError, match=f"cannot have a setting '{name}'"):
        make_dataclass("Search", [(name, int, 5)], bases=(Sampler,))()


def test_settings_outside_fields_are_refused():
    class Hidden(Sampler):
        def __init__(self, step=0.1):
            self.step = step

    with pytest.raises(MetanetError, match="must be dataclass fields"):
        Hidden(0.5)


def test_a_hybrids_settings_are_like_any_others():
    @dataclass
    class Clashing(metanet.Hybrid):
        turn: int = 3

        def plan(self):
            return 0, 1

    with pytest.raises(MetanetError, match="cannot have a setting 'turn'"):
        Clashing("de")
    with pytest.raises(MetanetError, match="Did you mean 'migrants'"):
        metanet.get("islands(de, de, migrant=2)")
    assert str(metanet.get(metanet.get("memetic(de, local=lbfgs)"), steps=5)) == "memetic(de, lbfgs, steps=5)"
