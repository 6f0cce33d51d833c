"""One split of a data set, one architecture and one loss, laid out for the kernels."""

import math
from itertools import pairwise
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from metanet.data.dataset import Split
from metanet.network.architecture import Architecture
from metanet.network.kernels import functions
from metanet.network.kernels.lanes import SLOT, WIDTH, view_as
from metanet.network.kernels.products import BLOCK
from metanet.network.kernels.row_order import row_order
from metanet.network.objective import SIGMOID_SQUARES, Objective

# A tile's *record* holds these slots: for each hidden layer its sums, then its activations; then the outputs' sums;
# then each row's loss; then each row's predicted class.
LAYER = np.dtype([(name, np.int64) for name in ("inputs", "units", "first_weight", "first_slot")])

TABLE = np.dtype(
    [
        (name, np.int64)
        for name in (
            *("dim", "tiles", "depth", "activation", "loss", "outputs", "output_slot", "record_bytes"),
            "layers",  # LAYER (depth,)
            "x",  # slots (tiles, inputs)
            "x_bytes",
            "targets",  # int64: each tile's slots of row weights, of classes, and for squares one an output
            "inputs_in",  # int32, the inputs that are not all zero in each tile; tile t's start at inputs_in_start[t]
            "inputs_in_start",
            "tiles_with",  # int32, the same relation by input
            "tiles_with_start",
            "counting_up",  # int32: 0, 1, 2, ...
            "zeros",  # float32: biases for a sum that has none
            "grid",  # float64 (dim,), or 0
            "exact_sums",  # a move works its sums out afresh, and does not add to them
            "penalised",  # float32 (dim,), or 0
            "tally_size",  # 0 where classes are not counted
            "perfect_tally",  # int64: a tally if every row were right
            "costs",  # float64 (true, predicted), or 0 for F1
            "cost_only_grows",  # no mistake is cheaper than being right
        )
    ]
    + [(name, np.float64) for name in ("l1", "l2", "sum_share", "count_share", "per_unit")]
)
as_table, as_layer = view_as(numba.from_dtype(TABLE)), view_as(numba.from_dtype(LAYER))

_PIECE = 512 * WIDTH


def slots(*shape: int) -> NDArray[np.float32]:
    """Zeroed slots, aligned to cache lines, with room after them for `cross_sums` to read."""
    size = math.prod(shape) * WIDTH
    buffer = np.zeros(size + (BLOCK + 1) * WIDTH, dtype=np.float32)
    start = -buffer.ctypes.data % SLOT // 4
    return buffer[start : start + size].reshape(*shape, WIDTH)


class CStruct:
    """A C struct whose pointer fields are given as arrays, which it keeps alive."""

    def __init__(self, kind: np.dtype[Any], **fields: Any) -> None:
        self.fields = np.zeros((), kind)
        self.address = self.fields.ctypes.data
        self._arrays = fields
        for name, value in fields.items():
            self.fields[name] = value.ctypes.data if isinstance(value, np.ndarray) else value or 0


class Tiles:
    """A split's rows in tiles. `order[i]` is the row at place i; the last tile is filled with rows of weight 0."""

    def __init__(self, split: Split, signs: int) -> None:
        self.order = row_order(split)
        self.count = -(-len(split) // WIDTH)
        self.weight = np.ones(len(split), np.float32) if split.weight is None else split.weight
        self.x = self._pack(split.x)
        if split.y.ndim == 1:  # An output's error is 1 / (1 + 2^(sum · factor)), so its own class has the other sign.
            factor = np.float32(functions.LOG2_E)
            columns = [self.weight, split.y, np.where(split.y[:, None] == np.arange(signs), factor, -factor)]
        else:
            columns = [self.weight, np.zeros(len(split), np.int8), split.y]
        self.targets = self._pack(np.column_stack([column.astype(np.float32) for column in columns]))
        # Tiles of one class have equal targets. Reading the same copy keeps it in the cache.
        repeats = np.append(False, (self.targets[1:] == self.targets[:-1]).all(axis=(1, 2)))
        originals = np.maximum.accumulate(np.where(repeats, 0, np.arange(self.count)))
        self.target_addresses = self.targets.ctypes.data + originals * self.targets.strides[0]
        self.used = used = np.asarray(self.x.any(axis=2))
        self.inputs_in, self.inputs_in_start = sparse_rows(used)
        self.tiles_with, self.tiles_with_start = sparse_rows(used.T)

    def _pack(self, rows: NDArray[Any]) -> NDArray[np.float32]:
        packed = slots(self.count, rows.shape[1])
        for start in range(0, len(rows), _PIECE):
            piece = rows[self.order[start : start + _PIECE]]
            piece = np.concatenate([piece, np.zeros((-len(piece) % WIDTH, rows.shape[1]), piece.dtype)])
            piece[np.abs(piece) < 1e-15] = 0  # their products would be subnormal
            packed[start // WIDTH :][: len(piece) // WIDTH] = piece.reshape(-1, WIDTH, rows.shape[1]).transpose(0, 2, 1)
        return packed


def record_slots(architecture: Architecture) -> int:
    """An odd number, so that one slot of every record falls on all of the cache's sets and not on a few."""
    return (2 * sum(architecture.sizes[1:-1]) + architecture.sizes[-1] + 2) | 1


class Layout(CStruct):
    """What a kernel needs to score weights. A value is count_share · counted + sum_share · sum + penalty."""

    def __init__(self, split: Split, architecture: Architecture, objective: Objective, grid: Any = None) -> None:
        self.architecture = architecture
        sizes, outputs = architecture.sizes, architecture.sizes[-1]
        self.rows = tiles = Tiles(split, outputs if objective.row_loss == SIGMOID_SQUARES else 0)
        self.layers = np.zeros(len(sizes) - 1, LAYER)
        for index, (inputs, units) in enumerate(pairwise(sizes)):
            self.layers[index] = inputs, units, architecture.layer_slices[index].start, 2 * sum(sizes[1 : index + 1])
        self.record_slots = record_slots(architecture)
        self.tally_size = 2 * outputs + 1 if objective.counts else 0
        #: The tiles in the order to visit them. It changes how soon a loser is dropped, and never a value.
        self.visits = np.arange(tiles.count, dtype=np.int32)
        super().__init__(
            TABLE,
            dim=architecture.dim,
            tiles=tiles.count,
            depth=len(self.layers),
            activation=functions.CODES[architecture.activation],
            loss=objective.row_loss,
            outputs=outputs,
            output_slot=self.layers["first_slot"][-1],
            record_bytes=self.record_slots * SLOT,
            layers=self.layers,
            x=tiles.x,
            x_bytes=sizes[0] * SLOT,
            targets=tiles.target_addresses,
            inputs_in=tiles.inputs_in,
            inputs_in_start=tiles.inputs_in_start,
            tiles_with=tiles.tiles_with,
            tiles_with_start=tiles.tiles_with_start,
            counting_up=np.arange(max(*sizes, tiles.count), dtype=np.int32),
            zeros=np.zeros(max(*sizes, architecture.layer_slices[0].stop), np.float32),
            grid=grid,
            # On a grid, sums often tie with a threshold or each other, and a rounding error left in one would decide.
            exact_sums=grid is not None and (architecture.activation == "step" or objective.counts),
            penalised=architecture.connections.astype(np.float32) if objective.l1 or objective.l2 else 0,
            l1=objective.l1,
            l2=objective.l2,
            tally_size=self.tally_size,
            **(_counting(split.y, tiles.weight, outputs, objective) if objective.counts else {"sum_share": 1.0}),
        )


def _counting(y: NDArray[Any], weight: NDArray[np.float32], classes: int, objective: Objective) -> dict[str, Any]:
    """A tally holds each class's count of predictions, then of right predictions, and last the total cost.

    It counts in whole multiples of a tiny unit, so no order of addition, thread count or run length can change it.
    """
    totals = np.bincount(y, weight, classes).astype(np.float64)
    per_unit = 2.0 ** (52 - math.ceil(math.log2(totals.sum())))
    amounts = weight.astype(np.float64) * per_unit
    rows = np.zeros(classes, np.int64)
    np.add.at(rows, y, amounts.astype(np.int64))
    costs, percent = objective.mistake_costs(totals), 100.0 if objective.as_percent else 1.0
    # The tie-break, at most 1 a row, must add up to less than the cheapest single mistake.
    least_step = float(weight[weight > 0].min()) / totals.sum()
    fields = {"per_unit": per_unit, "count_share": percent, "perfect_tally": np.concatenate([rows, rows, [0]])}
    if costs is None:
        return fields | {"sum_share": 0.25 * least_step / classes / totals.sum()}
    steps, relative = np.diff(np.sort(costs)), costs / costs.max()
    fields["perfect_tally"][-1] = (amounts * relative.diagonal()[y]).astype(np.int64).sum()  # type: ignore[index]
    return fields | {
        "costs": relative,
        "cost_only_grows": bool((costs >= costs.diagonal()[:, None]).all()),
        "count_share": percent * costs.max() / totals.sum(),
        "sum_share": 0.25 * least_step * steps[steps > 0].min() / totals.sum(),
    }


def sparse_rows(used: NDArray[np.bool_]) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """A boolean matrix in CSR form: the columns that are set, row after row, and the index at which each row starts."""
    return used.nonzero()[1].astype(np.int32), np.concatenate([[0], used.sum(axis=1).cumsum()])
