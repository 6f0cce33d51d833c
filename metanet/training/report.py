"""Scoring a finished model on each split. This is the only place where training reads the test rows."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from metanet.core.running.result import Result
from metanet.data.dataset import Dataset
from metanet.data.encoding.split import Split
from metanet.network.architecture import Array, Network
from metanet.network.metrics import Predictions, baseline
from metanet.network.model import Model
from metanet.network.objective import Objective
from metanet.training.advice import advice
from metanet.training.request import Request
from metanet.training.score import Score

if TYPE_CHECKING:
    from metanet.network.problem import NeuralNetProblem


@dataclass
class Outcome:
    """What training produced. `problem` says which loss the report gives, and `details` go into it as they are."""

    networks: list[Network]
    problem: "NeuralNetProblem"
    algorithm: str
    evaluations: int
    seconds: float
    stopped: str
    history: pd.DataFrame
    details: dict[str, Any] = field(default_factory=dict)
    #: Earlier forms of the model, whose test scores the report sets beside its own.
    stages: dict[str, Network] = field(default_factory=dict)

    @classmethod
    def of(cls, result: Result, problem: "NeuralNetProblem") -> "Outcome":
        spent = result.evaluations, result.seconds, result.stopped
        return cls([problem.network(result.chosen)], problem, result.algorithm, *spent, result.history)


def reported(outcome: Outcome, request: Request) -> Model:
    """The model, with its report."""
    data = request.data
    model = Model(outcome.networks, data.encoding, history=outcome.history)
    score = Score(outcome.problem.objective, data)
    judged = data.test if len(data.test) else data.train
    predicted = model.winners(judged.x) if data.encoding.classes else model.outputs(data.test.x)
    model.report = {
        "algorithm": outcome.algorithm,
        "seed": request.seed,
        "task": data.task,
        "rows": data.rows,
        "split": data.splitting,
        "inputs": data.inputs,
        "weights": sum(network.architecture.dim for network in model.networks),
        "networks": [f"{network.architecture} {network.architecture.activation}" for network in model.networks],
        "loss": outcome.problem.objective.name,
        "bits": request.bits,
        "flash": model.flash,
        "evaluations": outcome.evaluations,
        "seconds": outcome.seconds,
        "stopped": outcome.stopped,
        **{name: _scores(model, outcome.problem, getattr(data, name)) for name in ("train", "validation", "test")},
        "score": score.report(predicted) if len(data.test) else None,
        "baseline": _test_metrics(baseline(data.train, len(data.test), len(data.encoding.classes)), data),
    }
    if data.previous is not None:
        model.report["previous"] = _test_metrics(data.previous, data)
    for name, network in outcome.stages.items():
        model.report[name] = _scores(Model([network], data.encoding), outcome.problem, data.test)
    model.report |= outcome.details
    model.report["advice"] = list(advice(model.report, data, predicted))
    return model


def _scores(model: Model, problem: "NeuralNetProblem", split: Split) -> dict[str, float | None]:
    network, objective = model.networks[0], problem.objective
    if model.flash is not None and not objective.is_smooth:
        loss = loss_of_sums(model.sums(split.x), split, problem.data, objective)(0) if len(split) else np.nan
    elif model.flash is None and len(model.networks) == 1 and network.architecture == problem.architecture:
        loss = problem.loss_on(split, network.weights)
    else:
        loss = float(row_losses(model.outputs(split.x), split, problem.objective.name).sum()) if len(split) else np.nan
    return _finite({"rows": len(split), "loss": loss} | model.evaluate(split))


def loss_of_sums(sums: Array, split: Split, data: Dataset, objective: Objective) -> Callable[[Any], float]:
    """The loss of any network that gives these output `sums`, as a function of an amount added to each output."""
    from metanet.network.problem import NeuralNetProblem

    # The kernels know every loss, so the sums go through them as inputs that a network passes on unchanged.
    rows, outputs = replace(split, x=sums.astype(np.float32, order="C")), sums.shape[1]
    loss = objective.function or (objective.name if objective.costs is None else objective.costs)
    nothing = rows.take(slice(0, 0))
    if split.weight is not None and not split.weight.any():
        return lambda added: np.nan
    problem = NeuralNetProblem(replace(data, train=rows, validation=nothing, test=nothing), 0, loss=loss)
    return lambda added: problem.loss_on(rows, np.column_stack([np.eye(outputs), np.zeros(outputs) + added]).ravel())


def row_losses(outputs: np.ndarray, split: Split, loss: str, floor: float = 1e-300) -> np.ndarray:
    """Each row's weighted "cross_entropy" or "sse", from a model's outputs. Regression always takes the second."""
    if split.y.ndim == 1:
        own = outputs[np.arange(len(split)), split.y]
        losses = (
            np.einsum("ij,ij->i", outputs, outputs) + 1 - 2 * own if loss == "sse" else -np.log(np.maximum(own, floor))
        )
    else:
        losses = ((outputs - split.y) ** 2).sum(axis=1)
    return losses if split.weight is None else losses * split.weight


def _test_metrics(predicted: np.ndarray, data: Dataset) -> dict[str, float | None]:
    return _finite(Predictions.on(data.test, predicted, data.encoding).summary())


def _finite(scores: dict[str, Any]) -> dict[str, Any]:
    """JSON has no NaN."""
    return {name: value if np.isfinite(value) else None for name, value in scores.items()}
