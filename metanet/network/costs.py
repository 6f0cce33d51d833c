"""How long work on a network takes, in nominal microseconds on one core.

These come from sizes, never from a clock, so that runs repeat exactly. They space out validation and steer the choices
of `auto`, so changing one changes seeded results. The core's own overheads are in `core/support/costs.py`.
"""

from itertools import pairwise
from typing import Any

from metanet.network.architecture import Architecture

SECOND = 1e6
#: One multiplication and addition for one row, in the kernels.
_PRODUCT = 1e-5
#: The least work that pays for claiming a task, and for a second thread.
WORTH_A_TASK, WORTH_A_THREAD = 4.0, 20.0
#: Reading one cell of a file.
READING_A_CELL = 0.03


def products(count: Any, rows: int = 1) -> Any:
    return rows * count * _PRODUCT


def evaluation(architecture: Architecture, rows: int) -> float:
    """An activation takes about as long as eight products."""
    return products(architecture.dim + 8 * _units(architecture), rows) + 0.3


def validation(architecture: Architecture, rows: int) -> float:
    return products(architecture.dim + 8 * _units(architecture) + 30, rows) + 0.1


def cached_move(architecture: Architecture, rows: int) -> float:
    sizes = architecture.sizes
    return products(12 * (1 + sizes[-1]) + sum(a * b + 8 * a for a, b in pairwise(sizes[2:])), rows) + 0.1


def sparse_row(architecture: Architecture, unused_inputs: Any) -> Any:
    """Scoring a row of a tile in which so many inputs are all zero."""
    return products(architecture.dim + 10 * _units(architecture) - unused_inputs * architecture.sizes[1])


def lbfgs_iteration(architecture: Architecture, rows: int) -> float:
    """The weights of inputs past the first thousand cost more, since a tile no longer fits the processor's cache."""
    uncached = 0.75 * max(0, architecture.sizes[0] - 1_000) * architecture.sizes[1]
    return 15 + 8e-3 * architecture.dim + 1.8 * products(architecture.dim + uncached + 16 * _units(architecture), rows)


def search_step(move: float) -> float:
    """One step of a one-weight search: its trial, and at times an accept."""
    return 0.1 + 2 * move


def python_loss(architecture: Architecture, rows: int) -> float:
    """One call of the user's own loss function."""
    return 30 + 0.02 * rows * architecture.sizes[-1]


def prediction(architecture: Architecture) -> float:
    """One row through a saved model, which runs in NumPy."""
    return 3e-5 * architecture.dim + (5e-4 if architecture.activation == "relu" else 1.5e-3) * _units(architecture)


def _units(architecture: Architecture) -> int:
    return sum(architecture.sizes[1:])
