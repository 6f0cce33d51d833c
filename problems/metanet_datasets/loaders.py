"""Turning each named data set's files into a Dataset."""

from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd
from numpy.typing import NDArray

import metanet
from metanet.data import read_proben1
from metanet_datasets.catalogue import COLUMNS, PROBEN1, PROBEN1_CREDIT, UCI, UCI_CREDIT

_TABLES = ("glass", "ionosphere", "iris", "wine")


def load(name: str, seed: int) -> metanet.Dataset:
    """The named set. Only the small UCI tables, which have no split of their own, use the seed."""
    if name in _TABLES:
        table, target = _table(name)
        table.columns = COLUMNS[name]
        data = metanet.load_dataset(table, target=COLUMNS[name][target], task="classification", shuffle=True, seed=seed)
    elif name == "digits":
        data = _digits()
    else:
        data = read_proben1(_fetch(f"proben1/{name}.dt"))
        if name.startswith("gene"):
            # With the file's -1 read as 0, networks reach the published errors.
            data = _recoded(data, low=0.0)
    entry, source = (UCI[name], UCI_CREDIT) if name in UCI else (PROBEN1[name[:-1]], PROBEN1_CREDIT)
    return data.renamed(name, f"{entry.creators}. {source}")


def raw_table(name: str) -> tuple[NDArray[Any], NDArray[Any]]:
    if name not in _TABLES:
        raise metanet.MetanetError(f"There is no raw table {name!r}. Choose from: {', '.join(_TABLES)}.")
    table, target = _table(name)
    left_out = [0, target] if name == "glass" else [target]  # Glass is sorted by class, so its id gives that away.
    return table.drop(columns=left_out).to_numpy(dtype=np.float64), table[target].to_numpy()


def _table(name: str) -> tuple[pd.DataFrame, int]:
    """A table laid out as UCI's file is, and the position of its target."""
    if name == "iris":
        table = _scikit_learn_copy("iris.csv")
        table[4] = np.array(["setosa", "versicolor", "virginica"])[table[4]]
    elif name == "wine":
        table = _scikit_learn_copy("wine_data.csv")
        table.insert(0, "cultivar", table.pop(13) + 1)
        return table.set_axis(range(14), axis=1), 0
    else:
        table = pd.read_csv(_fetch(f"uci/{name}.data"), header=None)
    return table, table.shape[1] - 1


def _scikit_learn_copy(file: str) -> pd.DataFrame:
    # Found without importing scikit-learn, which takes longer than training on these tables.
    package = find_spec("sklearn")
    assert package and package.origin
    return pd.read_csv(Path(package.origin).parent / "datasets" / "data" / file, header=None, skiprows=1)


def _digits() -> metanet.Dataset:
    training, test = (np.loadtxt(_fetch(f"uci/optdigits.{end}"), delimiter=",", dtype=int) for end in ("tra", "tes"))
    pairs = [(rows[:, :-1], rows[:, -1]) for rows in (training[:3058], training[3058:], test)]
    data = metanet.Dataset.from_arrays(
        *pairs[0], validation=pairs[1], test=pairs[2], task="classification", shuffle=True
    )
    return _recoded(data, scale=16.0)


def _recoded(data: metanet.Dataset, **change: float) -> metanet.Dataset:
    """Changes how every input is encoded, in the encoding too, so that a model still takes the file's own values."""
    features = tuple(msgspec.structs.replace(feature, **change) for feature in data.encoding.features)
    encoding = msgspec.structs.replace(data.encoding, features=features)
    train, validation, test = (
        replace(split, x=encoding.encode(split.x)) for split in (data.train, data.validation, data.test)
    )
    return replace(data, train=train, validation=validation, test=test, encoding=encoding)


def _fetch(file: str) -> Path:
    # Imported late: iris and wine need no pooch.
    from metanet_datasets.downloads import fetch

    return fetch(file)
