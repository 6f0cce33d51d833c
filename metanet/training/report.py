"""The report of a finished model, with its scores on each split. Training reads the test rows only from here."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from metanet.core.running.result import Result
from metanet.data.dataset import Dataset
from metanet.data.encoding.split import Split
from metanet.network.architecture import Network
from metanet.network.metrics import Predictions, baseline
from metanet.network.model import Model
from metanet.training.advice import advice
from metanet.training.losses import loss_of_sums, row_losses
from metanet.training.request import Request
from metanet.training.score import Score

if TYPE_CHECKING:
    from metanet.network.problem import NeuralNetProblem


@dataclass
class Outcome:
    """What training produced. The report gives the loss of `problem`, and `details` are added to it unchanged."""

    networks: list[Network]
    problem: "NeuralNetProblem"
    algorithm: str
    evaluations: int
    seconds: float
    stopped: str
    history: pd.DataFrame
    details: dict[str, Any] = field(default_factory=dict)
    #: Earlier forms of the model, by name. The report gives their test scores too.
    stages: dict[str, Network] = field(default_factory=dict)

    @classmethod
    def of(cls, result: Result, problem: "NeuralNetProblem") -> "Outcome":
        """The outcome of one `minimize`."""
        networks = [problem.network(result.chosen)]
        return cls(
            networks, problem, result.algorithm, result.evaluations, result.seconds, result.stopped, result.history
        )


def model_with_report(outcome: Outcome, request: Request) -> Model:
    data = request.data
    model = Model(outcome.networks, data.encoding, history=outcome.history)
    score = Score(outcome.problem.objective, data)
    predicted: np.ndarray
    if data.encoding.classes:
        predicted = model.winners(data.test.x if len(data.test) else data.train.x)
    else:
        predicted = model.outputs(data.test.x)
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
    loss = _loss(model, problem, split) if len(split) else np.nan
    return _finite({"rows": len(split), "loss": loss} | model.evaluate(split))


def _loss(model: Model, problem: "NeuralNetProblem", split: Split) -> float:
    network, objective = model.networks[0], problem.objective
    is_integer = model.flash is not None
    if is_integer and not objective.is_smooth:
        return loss_of_sums(model.sums(split.x), split, problem.data, objective)(0)
    if not is_integer and len(model.networks) == 1 and network.architecture == problem.architecture:
        return problem.loss_on(split, network.weights)
    return float(row_losses(model.outputs(split.x), split, objective.name).sum())


def _test_metrics(predicted: np.ndarray, data: Dataset) -> dict[str, float | None]:
    return _finite(Predictions.on(data.test, predicted, data.encoding).summary())


def _finite(scores: dict[str, Any]) -> dict[str, Any]:
    """Replaces NaN and infinity by None, since JSON has neither."""
    return {name: value if np.isfinite(value) else None for name, value in scores.items()}
