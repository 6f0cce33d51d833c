"""Named data sets: all of PROBEN1, and five from the UCI Machine Learning Repository."""

from functools import partial
from typing import TYPE_CHECKING, Any

import metanet
from metanet_datasets.catalogue import PROBEN1, UCI

if TYPE_CHECKING:
    from numpy.typing import NDArray

__all__ = ["raw_table", "register_datasets"]


@metanet.hookimpl
def register_datasets(register: metanet.Register) -> None:
    for family, entry in PROBEN1.items():
        for permutation in (1, 2, 3):
            name = f"{family}{permutation}"
            register(name, partial(_load, name), summary=f"PROBEN1: {entry.summary}")
    for name, entry in UCI.items():
        register(name, partial(_load, name), summary=f"UCI: {entry.summary}")


def raw_table(name: str) -> tuple["NDArray[Any]", "NDArray[Any]"]:
    """All rows of iris, wine, glass or ionosphere as (X, y), unscaled. Glass comes without its id."""
    from metanet_datasets import loaders

    return loaders.raw_table(name)


def _load(name: str, seed: int = 0) -> "metanet.Dataset":
    # Imported late, so that listing the names needs neither pandas nor pooch.
    from metanet_datasets import loaders

    return loaders.load(name, seed)
