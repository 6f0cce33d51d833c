"""Losses computed from a model's outputs, for the models that no `NeuralNetProblem` can run: ensembles and integers."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from metanet.data.dataset import Dataset
from metanet.data.encoding.split import Split
from metanet.network.architecture import Array
from metanet.network.objective import Objective


def row_losses(outputs: np.ndarray, split: Split, loss: str, floor: float = 1e-300) -> np.ndarray:
    """Each row's weighted loss, "cross_entropy" or "sse". A regression always gets "sse".

    In cross-entropy, a probability counts as at least `floor`.
    """
    if split.y.ndim > 1:
        losses = ((outputs - split.y) ** 2).sum(axis=1)
    else:
        of_true_class = outputs[np.arange(len(split)), split.y]
        if loss == "sse":
            # The squared distance to a one-hot row, without building one.
            losses = np.einsum("ij,ij->i", outputs, outputs) + 1 - 2 * of_true_class
        else:
            losses = -np.log(np.maximum(of_true_class, floor))
    return losses if split.weight is None else losses * split.weight


def loss_of_sums(sums: Array, split: Split, data: Dataset, objective: Objective) -> Callable[[Any], float]:
    """Returns `loss(offsets)`: the loss on `split` of a network whose output layer's sums are `sums + offsets`."""
    from metanet.network.problem import NeuralNetProblem

    if split.weight is not None and not split.weight.any():
        return lambda offsets: np.nan
    # The kernels know every loss. So the sums become the inputs of an identity network, whose biases are the offsets.
    rows, outputs = replace(split, x=sums.astype(np.float32, order="C")), sums.shape[1]
    empty = rows.take(slice(0, 0))
    loss = objective.function or (objective.name if objective.costs is None else objective.costs)
    problem = NeuralNetProblem(replace(data, train=rows, validation=empty, test=empty), 0, loss=loss)

    def loss_with(offsets: Any) -> float:
        layer = np.column_stack([np.eye(outputs), np.zeros(outputs) + offsets])
        return problem.loss_on(rows, layer.ravel())

    return loss_with
