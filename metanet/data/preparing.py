"""From a user's tables to a data set: split the rows, fit the encoding on the training rows, and encode."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metanet.core.support import settings
from metanet.core.support.errors import MetanetError
from metanet.data.cells.text import distinct_texts, first_cell, listing
from metanet.data.cells.units import main_unit, unit_key
from metanet.data.columns.kinds import Positions
from metanet.data.columns.options import option
from metanet.data.columns.survey import survey
from metanet.data.columns.targets import Label, class_indices, has_target, one_hot_block, read_targets, target_values
from metanet.data.columns.times import times_in, times_of
from metanet.data.dataset import Dataset
from metanet.data.encoding.arrays import with_stretches
from metanet.data.encoding.encoding import Encoding, Notify
from metanet.data.encoding.fitting import fit_encoding
from metanet.data.encoding.giveaways import giveaways
from metanet.data.encoding.scales import tame_range
from metanet.data.encoding.split import Split
from metanet.data.reading.table import Table
from metanet.data.splitting.copies import find_copies
from metanet.data.splitting.dependence import find_dependence
from metanet.data.splitting.partition import fold_rows, split_rows

_ROLES = ("training", "validation", "test")


class Preparation:
    """A table whose targets have been read and whose rows' dependence is known, ready to be split by any seed.

    `validation` and `test` are each a table of their own, or a share of `table`.
    """

    def __init__(
        self,
        name: str,
        table: Table,
        targets: Sequence[str],
        *,
        drop: Sequence[str] = (),
        keep: Sequence[str] = (),
        task: str | None = None,
        positive: Label | None = None,
        group: str | int | None = None,
        time: str | int | None = None,
        shuffle: bool | None = None,
        validation: Table | float = 0.0,
        test: Table | float = 0.0,
        sample_weight: Any = None,
    ) -> None:
        settings.check("shuffle", shuffle, "bool | None")
        group, time = (_split_column(table, name, role, targets) for name, role in ((group, "group"), (time, "time")))
        if shuffle and time is not None:
            raise MetanetError("A table cannot be both shuffled and tested on its future. Give shuffle or time.")
        self.name, self.targets, self.keep = name, list(targets), set(keep)
        self.own = [part if isinstance(part, Table) else None for part in (None, validation, test)]
        self.validation_share, self.test_share = (0 if isinstance(part, Table) else part for part in (validation, test))
        self.notes = list(table.notes)
        self.weight = checked_weights(sample_weight, len(table))
        if self.weight is not None:
            table = self._only(table, self.weight > 0, "a weight of zero")
        read = read_targets([table[each] for each in targets], task, table.decimal, table.untyped, targets[0] in keep)
        read = read if positive is None else read.with_positive(positive)
        labelled = has_target(read.y)
        self.notes += read.notes
        self.table, self.y, self.classes = self._only(table, labelled, "no target"), read.y[labelled], read.classes
        if not len(self.table):
            raise MetanetError(f"No row has a value for the target {listing(targets)}.")
        if self.weight is not None:
            self.weight = self.weight[self.table[targets[0]].index]
        shuffle = None if shuffle is None else bool(shuffle)
        index = [name for name in table.unused if name not in (*targets, *drop, *keep)]
        self.markers, inputs = survey(
            self.table, self.y, self.targets, drop=[*drop, *index], keep=keep, group=group, time=time, shuffle=shuffle
        )
        self.dependence = find_dependence(inputs, self.y, self.markers, shuffle)
        # A frame's index can split the rows, but is no column of the rows that will be predicted.
        self.table = replace(self.table, frame=self.table.frame.drop(columns=index)) if index else self.table
        self.notes += self._target_notes()

    def dataset(self, seed: int, fold: tuple[int, int] | None = None) -> Dataset:
        """The split of this seed; or with `fold`, which is (number, count), one fold of its cross-validation."""
        rows, notes = self._in_order(self._partition(seed, fold)), list(self.notes)
        y, weight = (self.y, self.weight) if self.classes else self._without_wild_values(rows, notes)
        training, validating = (part if weight is None else part[weight[part] > 0] for part in rows[:2])
        encoding, guesses = fit_encoding(
            self.table, y, self.targets, self.classes, self.markers.roles, training=training, validation=validating
        )
        notes += guesses
        encoded = y if self.classes else encoding.standardise(y)
        sparse = encoding.is_sparse(len(y))
        splits: list[Split] = []
        for role, part, own in zip(_ROLES, rows, self.own, strict=True):
            with _in_rows(role, notes) as notify:
                if own is not None:
                    splits.append(self._own_split(encoding, own, notify, sparse, splits))
                    continue
                x = encoding.encode(
                    replace(self.table.take(part), named=True, notes=()), notify, sparse=sparse, held_out=True
                )
                groups, times = _at(self.dependence.groups, part), _at(self.dependence.times, part)
                splits.append(Split(x, encoded[part], _at(weight, part), groups, times))
        notes += self._split_notes(splits, encoding)
        previous = (
            None if self.dependence.previous is None or not len(rows[2]) else encoded[self.dependence.previous[rows[2]]]
        )
        given = [role for role, own in zip(_ROLES, self.own, strict=True) if own is not None]
        splitting = f"the {' and '.join(given)} rows are as given; the others " * bool(given) + self.dependence.reason
        train, validation, test = splits
        data = Dataset(
            self.name, train, validation, test, encoding, notes=tuple(notes), splitting=splitting, previous=previous
        )
        return data.with_splitter(None if given else self.dataset)

    def _only(self, table: Table, kept: NDArray[np.bool_], reason: str) -> Table:
        if kept.all():
            return table
        self.notes.append(f"Left out {np.sum(~kept):,} of {len(kept):,} rows with {reason}.")
        return table.take(np.flatnonzero(kept))

    def _partition(self, seed: int, fold: tuple[int, int] | None) -> list[Positions]:
        groups, times = self.dependence.groups, self.dependence.times
        strata = self.y if self.classes else np.zeros(len(self.y), dtype=np.int64)
        if fold is None:
            rows = split_rows(strata, self.validation_share, self.test_share, seed, groups, times)
            if self.test_share and not len(rows[2]) and (groups is not None or times is not None):
                raise MetanetError(
                    f"The table has too few groups or times to hold any out. It is split {self.dependence.reason}"
                )
            return rows
        folds = fold_rows(self.y, fold[1], np.random.default_rng(seed), groups, times)
        if len(folds) < fold[1]:
            raise MetanetError(f"{self.name} has rows, groups or times enough for only {len(folds)} folds.")
        known, test = folds[fold[0]]
        share = self.validation_share / (1 - self.test_share)
        train, validation, _ = split_rows(
            strata[known], share, 0, seed + fold[0], _at(groups, known), _at(times, known)
        )
        return [known[train], known[validation], np.sort(test)]

    def _in_order(self, parts: list[Positions]) -> list[Positions]:
        """A series' rows oldest first, which a user's own loss may rely on."""
        if self.markers.time is None or self.dependence.times is None:
            return parts
        times = times_of(self.markers.time)
        return [rows[np.argsort(times[rows], kind="stable")] for rows in parts]

    def _own_split(self, encoding: Encoding, table: Table, notify: Notify, sparse: bool, earlier: list[Split]) -> Split:
        """The user's own validation or test rows. They depend on each other as the training rows do."""
        is_series, clock, ids = self.dependence.times is not None, self.markers.time, self.markers.ids
        if is_series and clock is not None and (times := times_in(table, clock)) is not None:
            table = table.take(np.argsort(times, kind="stable"))
        if not self.classes:
            self._require_same_units(encoding.align(table, with_targets=True))
        split, usable = _encode_own(encoding, table, notify, sparse)
        if is_series:
            latest = max(each.times.max(initial=0) for each in earlier if each.times is not None)
            return replace(split, times=latest + 1 + np.arange(len(split)))
        if self.dependence.has_stretches:
            split = with_stretches(split) or split
        elif ids is not None and (name := table.find(ids.name)) is not None and len(earlier) == 2:
            split = replace(split, groups=distinct_texts(table[name])[0][usable].astype(np.int64))
        # Numbered apart from the training rows' groups.
        return split if split.groups is None else replace(split, groups=split.groups + 2 * len(self.y))

    def _require_same_units(self, own: Table) -> None:
        for name in self.targets:
            ours, theirs = main_unit(self.table[name]), main_unit(own[name])
            if ours and theirs and unit_key(ours) != unit_key(theirs):
                raise MetanetError(f"The target {name!r} is in {theirs}, but the training rows have it in {ours}.")

    def _without_wild_values(self, rows: list[Positions], notes: list[str]) -> tuple[Any, Any]:
        """The targets and weights, with no weight on a wild value that training would meet. Test rows stay."""
        y, weight, known = self.y.copy(), self.weight, np.concatenate(rows[:2])
        for place, name in enumerate(self.targets):
            low, high = (-np.inf, np.inf) if name in self.keep else tame_range(y[known, place])
            wild = (y[:, place] < low) | (y[:, place] > high)
            tested = wild & np.isin(np.arange(len(y)), rows[2]) if wild.any() else wild
            if tested.any():
                example = first_cell(self.table[name], tested)
                notes.append(f"In the test rows: {name!r} holds a wild value, {example}, which sways the score.")
            if (wild := wild & ~tested).any():
                notes.append(
                    f"{name!r} holds wild values, which training ignores: {wild.sum():,}, such as "
                    f"{first_cell(self.table[name], wild)}. If they are real, use {option('keep', name)}."
                )
                y[wild, place] = (low + high) / 2
                weight = np.where(wild, 0, 1 if weight is None else weight).astype(np.float32)
        return y, weight

    def _target_notes(self) -> Iterator[str]:
        if not self.classes:
            return
        if rare := [label for label, count in zip(self.classes, np.bincount(self.y), strict=False) if count < 5]:
            yield f"Classes with under 5 rows, too few to learn or test well: {listing(rare)}."
        block = one_hot_block(self.table, self.targets[0]) if len(self.targets) == 1 and len(self.classes) == 2 else []
        if len(block) > 2 and set(block) <= {*self.markers.roles, *self.targets}:
            others = listing(repr(name) for name in block if name not in self.targets)
            yield f"{others} are one-hot with the target, and so give it away. Drop them, or make them targets too."

    def _split_notes(self, splits: list[Split], encoding: Encoding) -> Iterator[str]:
        train, _, test = splits
        for name in giveaways(train, encoding)[:5]:
            yield f"{name!r} alone gives the target away. If new rows will not have it, use {option('drop', name)}."
        if self.classes and (unseen := np.setdiff1d(test.y, train.y)).size:
            yield f"Classes in the test rows but no training row: {listing(self.classes[each] for each in unseen)}."
        own, ids = self.own[2], None if self.markers.ids is None else self.markers.ids.name
        if own is not None and ids in self.table.names and (theirs := own.find(ids)) is not None:
            known = set(distinct_texts(self.table[str(ids)])[1]) - {""}
            if shared := known.intersection(distinct_texts(own[theirs])[1]):
                yield f"{len(shared):,} values of {ids!r} are in your test rows too, which flatters the score."
        if own is not None and isinstance(train.x, np.ndarray):
            copies = find_copies(list(np.concatenate([train.x, test.x]).T), np.concatenate([train.y, test.y]))
            if copies is not None and (count := np.count_nonzero(copies[len(train) :] < len(train))):
                yield f"{count:,} of your {len(test):,} test rows copy training rows, which flatters the score."


def _at(values: NDArray[Any] | None, rows: Positions) -> NDArray[Any] | None:
    return None if values is None else values[rows]


def _split_column(table: Table, name: object, role: str, targets: Sequence[str]) -> str | None:
    if name is None:
        return None
    settings.check(role, name, "str | int")
    found = table.require(name, f"{role} column")
    if found in targets:
        raise MetanetError(f"The target {found!r} cannot also be the {role} column.")
    return found


def checked_weights(sample_weight: Any, rows: int) -> NDArray[np.float32] | None:
    if sample_weight is None:
        return None
    try:
        weight = np.asarray(sample_weight, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise MetanetError(f"sample_weight must hold numbers: {error}") from error
    if weight.shape != (rows,):
        raise MetanetError(
            f"sample_weight needs one number for each of the {rows:,} rows; its shape is {weight.shape}."
        )
    if not ((weight >= 0) & (weight < 1e38)).all() or not weight.astype(np.float32).any():
        raise MetanetError("Each sample_weight must be finite and not negative, and the weights cannot all be zero.")
    return weight.astype(np.float32)


@contextmanager
def _in_rows(role: str, notes: list[str]) -> Iterator[Notify]:
    """Says which rows a notice or an error is about."""
    try:
        yield lambda notice: notes.append(f"In the {role} rows: {notice}")
    except MetanetError as error:
        raise MetanetError(f"In the {role} rows: {error}") from error


def _encode_own(encoding: Encoding, table: Table, notify: Notify, sparse: bool) -> tuple[Split, NDArray[np.bool_]]:
    """Encodes those rows of the user's own validation or test table that have a usable target, and marks them."""
    table = encoding.align(table, with_targets=True)
    columns, decimal = [table[target] for target in encoding.targets], table.decimal or encoding.decimal
    if encoding.classes:
        y: NDArray[Any] = class_indices(columns, encoding.classes, decimal)
    else:
        y = encoding.standardise(target_values(columns, decimal))
    usable = has_target(y)
    if not usable.all():
        example = first_cell(columns[0], ~usable)
        if not usable.any():
            raise MetanetError(f"Every target is missing or unseen in training, such as {example}.")
        notify(f"Left out {np.sum(~usable):,} whose target is missing or unseen in training, such as {example}.")
        table = table.take(np.flatnonzero(usable))
    return Split(encoding.encode(table, notify, sparse=sparse or None), y[usable]), usable
