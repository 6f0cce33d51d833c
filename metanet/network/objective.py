"""What a network is trained to minimize: its loss and its penalties."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from metanet.core.support import settings
from metanet.core.support.errors import MetanetError, unknown_name
from metanet.network.architecture import Array

Loss = str | ArrayLike | Callable[[Any, Any], float]

# What the kernels sum over rows. `MARGIN` is the smooth stand-in that breaks ties on a counted loss's plateaus.
SIGMOID_SQUARES, SQUARES, CROSS_ENTROPY, MARGIN = range(4)

SMOOTH = ("sse", "cross_entropy")
COUNTED = ("error", "balanced_error", "f1")


@dataclass(frozen=True, eq=False)
class Objective:
    """A loss by `name`, which is "cost" with a matrix of `costs`, and "function" with the user's own `function`.

    `as_percent` makes a smooth loss count the percentage of wrong rows as well, for validation.
    """

    name: str
    classes: int
    l1: float = 0.0
    l2: float = 0.0
    costs: Array | None = None
    function: Callable[[Any, Any], float] | None = None
    as_percent: bool = False

    @classmethod
    def read(cls, loss: Loss, classes: int, l1: float = 0.0, l2: float = 0.0) -> "Objective":
        """Checks the user's `loss=`. `classes` is 0 for regression."""
        settings.check("l1", l1, "float", low=0)
        settings.check("l2", l2, "float", low=0)
        if callable(loss):
            return cls("function", classes, l1, l2, function=loss)
        name = loss.lower().replace("-", "_") if isinstance(loss, str) else "cost"
        if isinstance(loss, str) and name not in SMOOTH + COUNTED:
            raise unknown_name("loss", loss, SMOOTH + COUNTED)
        if not classes and name != "sse":
            raise MetanetError(f"The loss {name!r} is for classification, but this is a regression. Use 'sse'.")
        return cls(name, classes, l1, l2, costs=None if isinstance(loss, str) else _cost_matrix(loss, classes))

    @property
    def is_smooth(self) -> bool:
        return self.name in SMOOTH

    @property
    def counts(self) -> bool:
        """Whether the kernels must count predicted classes."""
        return self.as_percent or self.name in (*COUNTED, "cost")

    @property
    def output(self) -> str:
        """The activation of the output layer."""
        return "linear" if not self.classes else "sigmoid" if self.name == "sse" else "softmax"

    @property
    def row_loss(self) -> int:
        if not self.classes:
            return SQUARES
        return {"sse": SIGMOID_SQUARES, "cross_entropy": CROSS_ENTROPY}.get(self.name, MARGIN)

    def mistake_costs(self, totals: Array) -> Array | None:
        """What predicting each class costs for a row of each class, given each class's total weight. None for F1."""
        if self.name == "f1":
            return None
        if self.costs is not None:
            return self.costs
        costs = 1 - np.eye(self.classes)
        if self.name == "balanced_error":
            costs *= np.divide(
                totals.sum() / np.count_nonzero(totals), totals, np.zeros_like(totals), where=totals > 0
            )[:, None]
        return costs


def _cost_matrix(loss: Any, classes: int) -> Array:
    wanted = f"A cost matrix must be {classes} by {classes} numbers, true classes down and predicted ones across"
    try:
        costs = np.array(loss, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise MetanetError(f"{wanted}; got {loss!r:.80}.") from error
    if costs.shape != (classes, classes):
        raise MetanetError(f"{wanted}; got the shape {costs.shape}.")
    if not (np.isfinite(costs).all() and costs.min() >= 0 and np.ptp(costs, axis=1).any()):
        raise MetanetError("Costs must be finite and not negative, and some prediction must cost more than another.")
    return costs
