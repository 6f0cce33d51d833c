"""Ranks candidates by cross-validation, and selects the members of an ensemble."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from metanet.core.running.result import HistoryRow
from metanet.data.columns.kinds import Positions
from metanet.data.encoding.split import Split
from metanet.network.architecture import Array, Network
from metanet.network.metrics import Predictions
from metanet.network.model import Model
from metanet.training.candidate import Candidate
from metanet.training.fitter import Fitter
from metanet.training.losses import row_losses
from metanet.training.rows import Rows

_PENALTY_LEVELS = range(-10, 7)
# A step of the penalty must lower the loss by this share.
_LEAST_GAIN = 0.002
# An ensemble starts with up to this many of the best trials, if their loss is within this factor of the lowest.
_FIRST_MEMBERS, _NEAR_BEST = 3, 1.1


@dataclass(eq=False)
class Trial:
    """A cross-validated candidate: its network for each fold, their outputs on the held-out rows, and the mean loss."""

    candidate: Candidate
    networks: list[Network]
    outputs: Array
    loss: float


class CrossValidation:
    """Tries candidates on fixed folds, which are given as the positions of their training and held-out rows.

    Where a method takes a `share`, it starts no trial that would take the run past that share of its budget.
    """

    def __init__(self, fitter: Fitter, rows: Rows, folds: list[tuple[Positions, Positions]]) -> None:
        self.fitter, self.encoding = fitter, rows.data.encoding
        split = rows.data.train
        self.folds = [
            (Rows(number, rows.data, split.take(training)), split.take(held_out))
            for number, (training, held_out) in enumerate(folds)
        ]
        self.held_out: Split = split.take(np.concatenate([held_out for _, held_out in folds]))
        self.trials: dict[Candidate, Trial] = {}
        self.history: list[HistoryRow] = []

    @property
    def ranked(self) -> list[Trial]:
        """The trials, best first."""
        return sorted(self.trials.values(), key=lambda trial: trial.loss)

    @property
    def best(self) -> Trial:
        return self.ranked[0]

    @property
    def training_rows(self) -> int:
        """How many rows the first fold trains on."""
        return len(self.folds[0][0])

    def attempt(self, candidate: Candidate, share: float) -> float:
        """Cross-validates a candidate, if it is new, and returns its held-out loss; +inf if it cannot be tried."""
        if candidate not in self.trials:
            if candidate.level not in _PENALTY_LEVELS:
                return np.inf
            cost = self.fitter.cost(candidate, self.training_rows, len(self.folds))
            if not self.fitter.budget.affords(cost, share):
                return np.inf
            self.trials[candidate] = self._run_trial(candidate)
            self._record_progress()
        return self.trials[candidate].loss

    def tune_penalty(self, candidate: Candidate, share: float) -> None:
        """Lowers the penalty a level at a time while that helps. If the first step does not, raises it instead."""
        lowest = self.attempt(candidate, share)
        if lowest == np.inf:
            return
        first_level = candidate.level
        for direction in (-1, 1):
            while True:
                neighbour = replace(candidate, level=candidate.level + direction)
                loss = self.attempt(neighbour, share)
                if not loss < lowest - _LEAST_GAIN * abs(lowest):
                    break
                candidate, lowest = neighbour, loss
            if candidate.level != first_level:
                return

    def error(self, outputs: Array) -> float:
        """The percentage of held-out rows that are wrong, or their RMSE in the target's units."""
        predicted = outputs.argmax(axis=1) if self.encoding.classes else outputs
        return float(Predictions.on(self.held_out, predicted, self.encoding).error())

    def ensemble_members(self) -> Iterator[Trial]:
        """Yields trials without end: the best few, then whichever most improves the average of those so far.

        This is Caruana's ensemble selection, on squared error and with replacement.
        """
        trials = self.ranked
        total, count = np.zeros_like(trials[0].outputs), 0

        def loss_with(trial: Trial) -> float:
            return row_losses((total + trial.outputs) / (count + 1), self.held_out, "sse").sum()

        while True:
            if count < min(_FIRST_MEMBERS, len(trials)) and trials[count].loss <= _NEAR_BEST * trials[0].loss:
                member = trials[count]
            else:
                member = min(trials, key=loss_with)
            total, count = total + member.outputs, count + 1
            yield member

    def _run_trial(self, candidate: Candidate) -> Trial:
        networks = [self.fitter.fit(candidate, rows) for rows, _ in self.folds]
        splits = [held_out for _, held_out in self.folds]
        models = [Model([network], self.encoding) for network in networks]
        outputs = np.concatenate([model.outputs(split.x) for model, split in zip(models, splits, strict=True)])
        loss = self.fitter.held_out_loss(candidate, networks, splits, outputs, self.held_out)
        return Trial(candidate, networks, outputs, np.inf if np.isnan(loss) else loss)

    def _record_progress(self) -> None:
        budget, best = self.fitter.budget, self.best
        error = self.error(best.outputs)
        self.history.append((budget.evaluations, budget.seconds, best.loss, error, str(best.candidate)))
        if budget.bar is not None:
            budget.bar.note(best.loss, error)
