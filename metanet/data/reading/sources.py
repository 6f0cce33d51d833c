"""Reading a table from whatever holds it."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from metanet.core.support.errors import MetanetError
from metanet.data.reading.frames import table_of_frame
from metanet.data.reading.table import Expected, Table


def read_table(source: Any, expected: Expected | None = None, encoding: str | None = None) -> Table:
    """Reads a path, frame, array or records. `encoding` is that of a text file; by default UTF-8."""
    if isinstance(source, Table):
        return source
    if isinstance(source, str | os.PathLike):
        from metanet.data.reading.formats import read_file

        return read_file(source, expected or Expected(), encoding)
    try:
        frame = _frame(source)
    except (TypeError, ValueError) as error:
        raise MetanetError(f"Cannot read a table from this {type(source).__name__}: {error}") from error
    if isinstance(source, pd.DataFrame):
        table, levels = table_of_frame(frame, expected or Expected())
        # As inputs they would be needed in predicting, and a frame's values, records and single rows lack them.
        return replace(table, unused=tuple(table.names[:levels]))
    from_array = isinstance(frame.columns, pd.RangeIndex) and not isinstance(source, pd.Series)
    return Table.of(frame, None if from_array else frame.columns)


def _frame(source: Any) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        return source
    if isinstance(source, pd.Series):
        return source.to_frame().T.infer_objects()
    if isinstance(source, Mapping):
        return pd.DataFrame(source if any(np.ndim(value) for value in source.values()) else [source])
    if hasattr(source, "to_pandas"):  # Polars and Arrow
        return source.to_pandas()
    if hasattr(source, "toarray"):  # SciPy's sparse matrices
        source = source.toarray()
    if isinstance(source, list | tuple) and source and isinstance(source[0], Mapping):
        return pd.DataFrame(list(source))
    array = np.array(source, dtype=object) if isinstance(source, list | tuple) else np.asarray(source)
    if array.dtype.names:
        return pd.DataFrame(array)
    if array.ndim != 2:
        hint = " Write one row as [[1, 2, 3]], and one column as [[1], [2], [3]]." if array.ndim == 1 else ""
        raise ValueError(f"it must have rows and columns, but its shape is {array.shape}.{hint}")
    frame = pd.DataFrame(array, copy=False)
    return frame.infer_objects() if array.dtype == object else frame
