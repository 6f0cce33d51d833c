"""Choosing among candidates by cross-validation, and choosing which to average."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from metanet.core.running.result import HistoryRow
from metanet.data.encoding.split import Split
from metanet.data.splitting.dealing import Positions
from metanet.network.architecture import Array, Network
from metanet.network.metrics import Predictions
from metanet.network.model import Model
from metanet.training.fitting import Candidate, Fitter, Rows
from metanet.training.report import row_losses

_LEVELS = range(-10, 7)
_SURE_PICKS = 3


@dataclass(eq=False)
class Trial:
    """A candidate's network for each fold, its outputs on the held-out rows, and their mean loss."""

    candidate: Candidate
    networks: list[Network]
    outputs: Array
    loss: float


class CrossValidation:
    """`folds` gives the rows to learn from and those held out. `trials` keeps what has been tried."""

    def __init__(self, fitter: Fitter, rows: Rows, folds: list[tuple[Positions, Positions]]) -> None:
        split, self.fitter, self.encoding = rows.data.train, fitter, rows.data.encoding
        self.folds = [
            (Rows(fold, rows.data, split.take(known)), split.take(held)) for fold, (known, held) in enumerate(folds)
        ]
        self.held_out: Split = split.take(np.concatenate([held for _, held in folds]))
        self.trials: dict[Candidate, Trial] = {}
        self.history: list[HistoryRow] = []

    @property
    def ranked(self) -> list[Trial]:
        return sorted(self.trials.values(), key=lambda trial: trial.loss)

    def cost(self, candidate: Candidate) -> tuple[float, int]:
        return self.fitter.cost(candidate, len(self.folds[0][0]), len(self.folds))

    def attempt(self, candidate: Candidate, share: float) -> float:
        """A candidate's held-out loss, or +inf if trying it would take the run past `share` of its allowance."""
        ledger = self.fitter.ledger
        if candidate not in self.trials:
            if candidate.level not in _LEVELS or not ledger.affords(*self.cost(candidate), share):
                return np.inf
            networks = [self.fitter.fit(candidate, rows) for rows, _ in self.folds]
            outputs = np.concatenate(
                [Model([net], self.encoding).outputs(out.x) for net, (_, out) in zip(networks, self.folds, strict=True)]
            )
            loss = self.fitter.held_out_loss(
                candidate, networks, [out for _, out in self.folds], outputs, self.held_out
            )
            self.trials[candidate] = Trial(candidate, networks, outputs, float(np.fmin(loss, np.inf)))
            best = self.ranked[0]
            self.history.append(
                (ledger.evaluations, ledger.seconds, best.loss, self.error(best.outputs), str(best.candidate))
            )
            if ledger.bar is not None:
                ledger.bar.note(*self.history[-1][2:4])
        return self.trials[candidate].loss

    def tune_penalty(self, candidate: Candidate, share: float) -> None:
        """Steps the penalty down, or else up, for as long as that helps."""
        lowest = self.attempt(candidate, share)
        for direction in (-1, 1):
            moved = False
            while lowest < np.inf and (
                loss := self.attempt(step := replace(candidate, level=candidate.level + direction), share)
            ) < lowest - 0.002 * abs(lowest):
                candidate, lowest, moved = step, loss, True
            if moved:
                return

    def error(self, outputs: Array) -> float:
        """The percentage of held-out rows that are wrong, or their RMSE in the target's units."""
        predicted = outputs.argmax(axis=1) if self.encoding.classes else outputs
        return float(Predictions.on(self.held_out, predicted, self.encoding).error())

    def picks(self) -> Iterator[Trial]:
        """Members for an ensemble, without end: the best few, then whichever most improves the average so far.

        This is Caruana's ensemble selection, on squared error. A trial that is picked twice is fitted twice.
        """
        trials, total, count = self.ranked, np.zeros_like(self.ranked[0].outputs), 0
        while True:
            if count < min(_SURE_PICKS, len(trials)) and trials[count].loss <= 1.1 * trials[0].loss:
                trial = trials[count]
            else:
                trial = min(
                    trials,
                    key=lambda trial: row_losses((total + trial.outputs) / (count + 1), self.held_out, "sse").sum(),
                )
            total, count = total + trial.outputs, count + 1
            yield trial
