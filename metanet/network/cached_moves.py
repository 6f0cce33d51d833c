"""The network's `Moves`: a plugin's search loop, compiled around the one-weight kernels."""

from typing import Any

import numpy as np

from metanet.core.optimizers.moves import Loop, Moves
from metanet.core.optimizers.tracker import Tracker
from metanet.core.problems.arrays import Points, Values
from metanet.core.support.errors import MetanetError
from metanet.core.support.held_signals import HeldSignals
from metanet.core.support.loops import LoopCompiler, misuse_of
from metanet.network.kernels import one_weight
from metanet.network.kernels.layout import CStruct, Layout, slots

_LOOPS = LoopCompiler(one_weight.trial, one_weight.accept, one_weight.reset)


class CachedMoves(Moves):
    """Keeps every member's records, so that a move recomputes only what its weight reaches.

    A checkpoint holds each member as last rebuilt and the moves since, which give the records back exactly.
    """

    transient = ("table", "_cache", "_best_x", "_signals")

    def __init__(self, tracker: Tracker, x: Points, f: Values, table: Layout) -> None:
        super().__init__(tracker, x, f)
        self.table, self._signals = table, HeldSignals()
        self.wear = np.full(len(f), np.inf)
        self.built_x, self.built_f = np.zeros_like(x), np.zeros_like(f)
        self.journal = np.zeros((len(f), one_weight.WEAR_LIMIT, 2))
        self.journal_size = np.zeros(len(f), np.int64)
        self._cache: CStruct | None = None

    def changed(self, member: int) -> None:
        self.wear[member] = np.inf

    def run(self, loop: Loop, n: int, *state: Any) -> None:
        block, tracker = self._cache or self._resume(), self.tracker
        one_weight.tidy(block.address)
        best_before = np.inf if tracker.best is None else tracker.best.f
        fields = block.fields
        fields["spent"], fields["best_f"] = 0, best_before
        _LOOPS.run(loop, block.address, n, state, self._signals)
        one_weight.tidy(block.address)
        spent, best = int(fields["spent"]), float(fields["best_f"])
        if fields["misused"]:
            raise misuse_of(loop)
        tracker.record_moves(spent, self._best_x, best if best < best_before else np.nan)
        tracker.budget.cached_moves += spent

    def _resume(self) -> CStruct:
        """Makes the records, by rebuilding each member as it last was and making its moves again."""
        block = self._allocate()
        worn = np.flatnonzero(self.wear < one_weight.WEAR_LIMIT)
        journals = [self.journal[member, : self.journal_size[member]].tolist() for member in worn]
        self.x[worn], self.wear[:] = self.built_x[worn], np.inf
        one_weight.tidy(block.address)
        for member, journal in zip(worn, journals, strict=True):
            for index, value in journal:
                one_weight.trial(block.address, member, int(index), value)
                one_weight.accept(block.address)
        self._cache = block
        return block

    def _allocate(self) -> CStruct:
        (members, dim), table = self.x.shape, self.table
        self._check_state()
        self._best_x = np.empty(dim)
        ones = slots(1)
        ones[:] = 1
        shared = ("x", "f", "low", "high", "grid", "wear", "built_x", "built_f", "journal", "journal_size")
        return CStruct(
            one_weight.CACHE,
            **{name: getattr(self, name) for name in shared},
            table=table.address,
            members=members,
            weights=np.zeros((members, dim), np.float32),
            records=slots(members, table.rows.count, table.record_slots),
            tallies=np.zeros((members + 1, table.tally_size), np.int64),
            spare=slots(table.record_slots),
            notes=slots(3, table.rows.count),
            ones=ones,
            best_x=self._best_x,
            best_f=-np.inf,
            member=-1,
            best_member=-1,
        )

    def _check_state(self) -> None:
        """The kernels trust these arrays, and they may have come from a plugin or a checkpoint."""
        members, dim, limit = len(self.f), self.tracker.dim, one_weight.WEAR_LIMIT
        shapes = {"x": (members, dim), "built_x": (members, dim), "journal": (members, limit, 2)}
        for name in ("x", "f", "wear", "built_x", "built_f", "journal", "journal_size"):
            array, kind = getattr(self, name), np.int64 if name == "journal_size" else np.float64
            if array.shape != shapes.get(name, (members,)) or array.dtype != kind or not array.flags.c_contiguous:
                raise MetanetError(
                    f"One-weight moves need {name} as a contiguous {kind.__name__} array of the right shape."
                )
