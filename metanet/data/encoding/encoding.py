"""Everything needed to turn a user's rows into a network's inputs, and its outputs into the user's terms."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, Literal

import msgspec
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from metanet.core.support import limits
from metanet.core.support.errors import MetanetError
from metanet.data.cells.text import first_cell, listing
from metanet.data.columns.names import names_rows
from metanet.data.columns.targets import Label
from metanet.data.encoding.features import Category, Feature, Positive
from metanet.data.encoding.inputs import EncodedInputs, Inputs, SparseInputs, is_worth_sparse
from metanet.data.reading.sources import read_table
from metanet.data.reading.table import Expected, Table, counts_from

Notify = Callable[[str], None]


class Encoding(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Plain data, fitted on training rows alone.

    `columns` is the training table's layout; each is in `features`, `targets` or `ignored`, which gives the reason.
    Several targets that have classes are one-hot.
    """

    columns: tuple[str, ...]
    features: tuple[Feature, ...]
    targets: tuple[str, ...]
    classes: tuple[Label, ...] = ()
    means: tuple[float, ...] = ()
    scales: tuple[Positive, ...] = ()
    ignored: dict[str, str] = {}
    named: bool = False
    decimal: Literal[".", ","] | None = "."

    def __post_init__(self) -> None:
        roles = [*(feature.name for feature in self.features), *self.targets, *self.ignored]
        if sorted(roles) != sorted(set(self.columns)) or len(roles) != len(self.columns):
            raise MetanetError("Each column must have exactly one role.")
        scaled = 0 if self.classes else len(self.targets)
        if not self.targets or (len(self.means), len(self.scales)) != (scaled, scaled):
            raise MetanetError("The targets must have either classes, or a mean and a scale each.")

    @property
    def task(self) -> str:
        return "classification" if self.classes else "regression"

    @property
    def inputs(self) -> int:
        return sum(feature.width for feature in self.features)

    @property
    def outputs(self) -> int:
        return len(self.classes or self.targets)

    @property
    def target_mean(self) -> NDArray[np.float64]:
        """A regression's outputs are `y * target_scale + target_mean` in the user's units."""
        return np.array(self.means or [0.0] * self.outputs)

    @property
    def target_scale(self) -> NDArray[np.float64]:
        return np.array(self.scales or [1.0] * self.outputs)

    def standardise(self, targets: NDArray[np.float64]) -> NDArray[np.float32]:
        """Regression targets in the user's units, as a network should output them."""
        return ((targets - self.target_mean) / self.target_scale).astype(np.float32)

    def to_json(self) -> str:
        return msgspec.json.encode(self).decode()

    @classmethod
    def from_json(cls, text: str) -> "Encoding":
        try:
            return msgspec.json.decode(text, type=cls)
        except msgspec.DecodeError as error:
            raise MetanetError(f"Not a valid encoding: {error}") from error

    def read(self, rows: Any, encoding: str | None = None, verbatim: Sequence[str] = ()) -> Table:
        """A frame, array, file or records to predict, as a table with every one of its rows."""
        categories = [level for feature in self.features if isinstance(feature, Category) for level in feature.levels]
        expected = Expected(self.columns if self.named else (), categories, every_row=True, verbatim=verbatim)
        return read_table(rows, expected, encoding)

    def encode(
        self,
        rows: Any,
        notify: Notify = lambda notice: None,
        order: Literal["C", "F"] = "C",
        sparse: bool | None = None,
        held_out: bool = False,
    ) -> NDArray[np.float32]:
        """Inputs (rows, inputs) for anything that `read` takes. `notify` hears of cells that were not fully usable.

        Whether they are held `sparse` goes by their size, unless it is given. Values beyond training's range need no
        notice in `held_out` rows, whose score shows what they cost.
        """
        table = self.align(self.read(rows))
        for note in table.notes:
            notify(note)
        columns = ((feature, self._values(feature, table, notify, held_out)) for feature in self.features)
        if self.is_sparse(len(table)) if sparse is None else sparse:
            return self._sparse_inputs(columns, len(table))
        limits.require_memory(4 * len(table) * self.inputs, "The encoded table")
        inputs = EncodedInputs((len(table), self.inputs), np.float32, order=order)
        inputs.features = self.features
        inputs.fill(0)
        start = 0
        for feature, values in columns:
            feature.write(values, inputs[:, start : start + feature.width])
            start += feature.width
        return inputs

    def has_features(self, features: tuple[Feature, ...]) -> bool:
        """Whether these are its features, but for the last digits, which another machine may round otherwise."""

        def rounded(some: tuple[Feature, ...]) -> Any:
            return json.loads(msgspec.json.encode(some), parse_float=lambda text: f"{float(text):.9g}")

        return features == self.features or rounded(features) == rounded(self.features)

    def is_sparse(self, rows: int) -> bool:
        """Whether so many rows would be huge as an array, and mostly the zeros of their categories."""
        return is_worth_sparse(rows, self.inputs, self._filled)

    @property
    def _filled(self) -> int:
        return sum(1 if isinstance(feature, Category) else feature.width for feature in self.features)

    def _sparse_inputs(self, columns: Iterable[tuple[Feature, NDArray[np.float64]]], rows: int) -> Inputs:
        limits.require_memory(8 * rows * self._filled, "The encoded table")
        places, filled = np.zeros((rows, self._filled), np.int32), np.zeros((rows, self._filled), np.float32)
        start = slot = 0
        for feature, values in columns:
            if isinstance(feature, Category):
                is_level = (values >= 0) & (values < feature.width)
                places[:, slot], filled[:, slot] = start + values * is_level, is_level
                slot += 1
            else:
                places[:, slot : slot + feature.width] = start + np.arange(feature.width)
                feature.write(values, filled[:, slot : slot + feature.width])
                slot += feature.width
            start += feature.width
        return SparseInputs(places, filled, self.inputs, features=self.features)

    def _values(self, feature: Feature, table: Table, notify: Notify, held_out: bool) -> NDArray[np.float64]:
        column = table[feature.name]

        def cells(where: NDArray[np.bool_]) -> str:
            return f"{where.sum():,} of {len(table):,} cells, such as {first_cell(column, where)}"

        values, unusable = feature.read(column, table.decimal or self.decimal)
        if unusable.any():
            if isinstance(feature, Category):
                notify(f"Column {feature.name!r}: a category unseen in training adds nothing ({cells(unusable)}).")
            elif unusable.mean() > 0.5:
                raise MetanetError(
                    f"Column {feature.name!r} must hold {_kind(feature)}s, but {cells(unusable)}, do not."
                )
            else:
                notify(
                    f"Column {feature.name!r}: text that is no {_kind(feature)} counts as missing ({cells(unusable)})."
                )
        elif len(table) >= 10 and feature.is_blank(values):
            notify(f"Column {feature.name!r} is empty in every row.")
        for what, where in ({} if held_out else feature.outlying(values)).items():
            if where.any():
                notify(f"Column {feature.name!r}: {what}, in {cells(where)}.")
        return values

    def align(self, table: Table, with_targets: bool = False) -> Table:
        """The columns that are needed, under their names in training: by name if both tables have names."""
        needed = [feature.name for feature in self.features] + list(self.targets if with_targets else ())
        # The 0, 1, 2, ... that pandas gives an array's columns are names only if they were in training too.
        named = table.named and not (counts_from(0, table.names) and "0" not in self.columns)
        found = {name: table.find(name) for name in needed} if named else {}
        missing = [name for name in needed if found.get(name) is None]
        if missing and named and self.named:
            raise MetanetError(
                f"Missing column{'s' * (len(missing) > 1)}: {listing(missing)}. The table has: {listing(table.names)}."
            )
        if missing:
            given = self._without_index(table)
            found = dict(zip(self._layout(len(given), needed), given, strict=True))
        if all(found[name] == name for name in needed):
            return replace(table, named=True)
        return replace(table, frame=table.frame[[found[name] for name in needed]].set_axis(needed, axis=1), named=True)

    def _without_index(self, table: Table) -> list[str]:
        """The columns to match by position. A saved index in front would shift every input by one."""
        names, first = table.names, table.names[0] if table.names else ""
        if self.columns[0] in self.ignored or len(names) <= len(self.features):
            return names
        # An empty header cell is named by its position.
        if table.named and (names_rows(first) or (first == "1" and not counts_from(0, names))):
            return names[1:]
        numbers = pd.to_numeric(table[first].head(1000), errors="coerce").to_numpy(dtype=float, na_value=np.nan)
        if (
            len(numbers) > 4
            and numbers[0] in (0, 1)
            and (np.diff(numbers) == 1).all()
            and self.columns[0] not in self.targets
        ):
            raise MetanetError(
                "The first column counts the rows, and the columns have no names to match. If it is an index, "
                "remove it; if it is an input, leave out the target's column."
            )
        return names

    def _layout(self, width: int, needed: list[str]) -> list[str]:
        """The training columns that a table without names stands for, told by their number."""
        left_out = ((), self.targets, self.ignored, (*self.targets, *self.ignored))
        layouts = [[name for name in self.columns if name not in absent] for absent in map(set, left_out)]
        layouts = [layout for layout in layouts if set(needed) <= set(layout)]
        for layout in layouts:
            if len(layout) == width:
                return layout
        widths = " or ".join(map(str, sorted({len(layout) for layout in layouts})))
        raise MetanetError(
            f"The table has {width} columns; without matching names it needs {widths}, in training order."
        )


def _kind(feature: Feature) -> str:
    return type(feature).__name__.lower()
