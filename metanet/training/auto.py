"""`auto`: cross-validates networks and their penalties, then refits the best on all rows and averages them.

It pools the training and validation rows, and never sees the data set's name or its test rows.
"""

import math
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from metanet.core.running.result import HISTORY_COLUMNS
from metanet.core.support.blas import serial_blas
from metanet.core.support.errors import MetanetError
from metanet.data.encoding.split import Split
from metanet.data.splitting.partition import fold_rows
from metanet.network import costs
from metanet.network.architecture import Network, hidden_sizes
from metanet.network.problem import GRADIENT_COST, NeuralNetProblem
from metanet.training.budget import Cost, OutOfBudget, TrainingBudget
from metanet.training.candidate import Candidate
from metanet.training.cross_validation import CrossValidation, Trial
from metanet.training.discrete import DiscreteFitter
from metanet.training.fitter import Fitter
from metanet.training.report import Outcome
from metanet.training.request import Request
from metanet.training.rows import Rows

_MOST_MEMBERS = _MOST_STARTS = 12
_WIDE, _NARROW = 36, 9
_FOLDS = 5
# With fewer rows than this, those held out say nothing of the rest; on a truth table such as XOR, they mislead.
_FEWEST_ROWS = 20


def run_auto(request: Request, recipe_class: "type[Recipe]") -> Outcome:
    """An exception that ends the run carries the best outcome so far as `.outcome`, or None."""
    pool = Rows("all", request.data, _pooled(request))
    table_cells = len(pool) * (request.data.inputs + request.data.outputs)
    with serial_blas(), TrainingBudget(request, recipe_class.default_work(table_cells)) as budget:
        recipe = recipe_class(request, budget, pool)
        try:
            with suppress(OutOfBudget):
                recipe.run()
            budget.raise_if_interrupted()
        except BaseException as error:
            budget.stopped = "interrupted" if isinstance(error, KeyboardInterrupt) else "error"
            error.outcome = recipe.outcome()  # type: ignore[attr-defined]
            raise
        outcome = recipe.outcome()
        assert outcome is not None
        return outcome


def _pooled(request: Request) -> Split:
    """The training and validation rows together, without those that weigh 0."""
    pool = Split.join([request.data.train, request.data.validation])
    weight = pool.weight
    if weight is None:
        return pool
    if not weight.any():
        raise MetanetError("Every training row has the weight 0.")
    # The penalties' range, and the losses that compare them, assume that a row weighs about 1.
    return replace(pool, weight=weight / weight[weight > 0].mean()).take(weight > 0)


class Recipe:
    """The steps of `auto`, which `run` lists in order."""

    #: There are only as many folds as leave room in the budget for about this many trials.
    planned_trials = 40
    #: The shares of the budget by which `_explore` and `_refine` must end.
    explore_share, refine_share = 0.45, 0.75

    @staticmethod
    def default_work(table_cells: int) -> float:
        """The nominal microseconds to spend on a table of this size, if the user sets no limit."""
        seconds_per_cell = 5e-4 if table_cells < 2000 else 1e-3
        return costs.SECOND * min(18, 0.3 + table_cells * seconds_per_cell)

    def __init__(self, request: Request, budget: TrainingBudget, pool: Rows) -> None:
        self.request, self.budget, self.pool = request, budget, pool
        default_loss = "cross_entropy" if pool.data.encoding.classes else "sse"
        self.loss: Any = default_loss if request.loss is None else request.loss
        # Built first, so that a wrong loss or an impossible size is refused before any work.
        hidden = _WIDE if request.hidden is None else request.hidden
        requested = NeuralNetProblem(
            pool.data, hidden, activation=request.activation or "relu", loss=self.loss, bits=request.bits
        )
        self.fitter = self._make_fitter(requested)
        self.discrete_fitter = self.fitter if isinstance(self.fitter, DiscreteFitter) else None
        self.has_few_rows = len(pool) < _FEWEST_ROWS
        self.validation: CrossValidation | None = None
        #: The networks of the final model, each with the candidate that it was fitted from.
        self.members: list[tuple[Candidate, Network]] = []
        self.held_out_error: float | None = None

    def run(self) -> None:
        candidates = self._first_candidates()
        validation = self.validation = self._plan_folds(candidates[0])
        if validation is not None:
            self._explore(validation, candidates)
            self._refine(validation)
        if validation is not None and validation.trials:
            self._fit_best(validation)
        else:
            self._fit_without_validation(candidates[0])

    def outcome(self) -> Outcome | None:
        """The finished model or, if the run was cut short, the best so far. None if nothing was fitted."""
        members = self.members or self._best_trial_members()
        stages = {}
        if members and self.discrete_fitter is not None:
            _, network = members[0]
            stages["converted"] = self.discrete_fitter.before_climb.get(network, network)
        if not members:
            if self.fitter.latest is None:
                return None
            members = [self.fitter.latest]
        networks = [network for _, network in members]
        shape = networks[0].architecture
        return Outcome(
            networks,
            NeuralNetProblem(self.pool.data, shape.sizes[1:-1], activation=shape.activation, loss=self.loss),
            algorithm="auto",
            evaluations=self.budget.evaluations,
            seconds=self.budget.seconds,
            stopped=self.budget.stopped,
            history=self._history(members[0][0]),
            details={
                "members": dict(Counter(str(candidate) for candidate, _ in members).most_common()),
                "notes": self._notes(),
                "held_out_error": self.held_out_error,
            },
            stages=stages,
        )

    def _make_fitter(self, requested: NeuralNetProblem) -> Fitter:
        if requested.gradient_cost:
            return Fitter(self.budget, requested.data, requested.objective.name)
        return DiscreteFitter(self.budget, requested, self.loss)

    def _first_candidates(self) -> list[Candidate]:
        """The candidates to explore, the most often useful first. Any shape or activation of the user's overrides."""
        hidden, activation = self.request.hidden, self.request.activation
        wide = max(_WIDE, 6 * (self.pool.data.outputs // 4))
        candidates = [
            Candidate((wide,), "relu", "l2"),
            Candidate((wide,), "tanh", "l1"),
            Candidate((_NARROW,), "relu", "l1"),
            Candidate((), "relu", "l2"),
            Candidate((_NARROW,), "sigmoid", "l1", cap=1.5, iterations=400),
            Candidate((wide,), "tanh", "l2", scaling="all"),
            Candidate((wide,), "relu", "l1"),
            Candidate((), "relu", "l1"),
            Candidate((_NARROW,), "tanh", "l2"),
        ]
        if activation is not None:
            smooth_activation = "sigmoid" if activation == "step" else activation
            candidates = [replace(candidate, activation=smooth_activation) for candidate in candidates]
        if hidden is not None:
            candidates = [replace(candidate, hidden=hidden_sizes(hidden)) for candidate in candidates]
        return list(dict.fromkeys(self.fitter.adapt(candidates)))

    def _plan_folds(self, typical: Candidate) -> CrossValidation | None:
        """Uses as many of the five folds as the budget allows, and on a large table only a sample of the rows."""
        if self.has_few_rows:
            return None
        # Past a few thousand held-out rows, more folds tell little more.
        fold_count = min(_FOLDS, math.ceil(20_000 / len(self.pool)))
        while fold_count > 1 and not self._affords(typical, fits=self.planned_trials * fold_count):
            fold_count -= 1
        size = len(self.pool)
        # Fewer rows take less work, but as many evaluations.
        while size > 5_000 and not self.budget.affords(Cost(work=self.fitter.cost(typical, size, fits=30).work)):
            size = size * 3 // 4
        rng = np.random.default_rng(self.request.seed)
        rows = self.pool.sample(size, rng)
        split = rows.data.train
        folds = fold_rows(split.y, _FOLDS, rng, split.groups, split.times)
        if split.times is not None:
            folds = folds[::-1]  # The latest periods are most like the future.
        return CrossValidation(self.fitter, rows, folds[:fold_count]) if folds else None

    def _explore(self, validation: CrossValidation, candidates: list[Candidate]) -> None:
        """Tunes each candidate's penalty, starting from the level of the best trial with that kind of penalty."""
        for candidate in candidates:
            ranked = [trial.candidate for trial in validation.ranked]
            guides = [other for other in ranked if other.penalty == candidate.penalty] or ranked
            level = guides[0].level if guides else candidate.level
            validation.tune_penalty(replace(candidate, level=level), self.explore_share)

    def _refine(self, validation: CrossValidation) -> None:
        """Tries variations of the best candidate with a hidden layer, and repeats whenever another takes its place."""
        varied: set[Candidate] = set()
        while True:
            leader = next((trial.candidate for trial in validation.ranked if trial.candidate.hidden), None)
            if leader is None or leader in varied:
                return
            varied.add(leader)
            for variation in self._variations(leader):
                validation.attempt(variation, self.refine_share)
            validation.tune_penalty(validation.best.candidate, self.refine_share)

    def _variations(self, leader: Candidate) -> list[Candidate]:
        """The leader trained longer, made deeper and made wider, and then the fitter's own variations."""
        variations = [replace(leader, iterations=min(3 * leader.iterations, 5_400))]
        if self.request.hidden is None:
            width, *later_widths = leader.hidden
            if self.request.activation != "step":
                two_layers = width, min(width, _WIDE)
                variations.append(replace(leader, hidden=two_layers, iterations=max(400, leader.iterations)))
            variations.append(replace(leader, hidden=(min(3 * width, 324), *later_widths)))
        return variations + self.fitter.variations(leader)

    def _fit_best(self, validation: CrossValidation) -> None:
        """Fits the final model on all rows."""
        if self.discrete_fitter is None:
            self._fit_ensemble(validation)
        else:
            # A discrete network is meant to run alone, so it is not averaged with others.
            self._fit_best_of_starts(validation, self.discrete_fitter)

    def _fit_ensemble(self, validation: CrossValidation) -> None:
        folds_used_a_sample = validation.training_rows < len(self.pool) // 2
        chosen: list[Trial] = []
        prediction_work = 0.0
        for repeat, trial in enumerate(islice(validation.ensemble_members(), _MOST_MEMBERS)):
            candidate, start = trial.candidate, None
            if not self._affords(candidate):
                if self.members:
                    break
                candidate, start = self._short_warm_start(trial)
            elif folds_used_a_sample and trial not in chosen:
                start = trial.networks[0]
            network = self.fitter.fit(candidate, self.pool, repeat, start)
            if self.budget.stopped != "finished" and start is None:
                break  # A fit from random weights that was cut short would only spoil the average.
            if self.request.hidden is None:
                network = self.pool.pruned(network)
            prediction_work += costs.prediction(network.architecture)
            # An ensemble stops growing when predicting a row would take longer than reading it.
            if self.members and prediction_work > costs.READING_A_CELL * max(20, self.pool.data.inputs):
                break
            self.members.append((candidate, network))
            chosen.append(trial)
        if chosen:
            self.held_out_error = validation.error(np.mean([trial.outputs for trial in chosen], axis=0))

    def _short_warm_start(self, trial: Trial) -> tuple[Candidate, Network]:
        """For when a whole fit costs too much: a fold's network to start from, and a candidate cut to the budget."""
        candidate, start = trial.candidate, trial.networks[0]
        if self.request.hidden is None and not self._affords(replace(candidate, iterations=50)):
            # Even a short fit costs too much, so first drop the units that the penalty has switched off.
            start = self.pool.pruned(start)
            candidate = replace(candidate, hidden=start.architecture.sizes[1:-1])
        while candidate.iterations > 20 and not self._affords(candidate):
            candidate = replace(candidate, iterations=candidate.iterations * 3 // 4)
        return candidate, start

    def _fit_best_of_starts(self, validation: CrossValidation, fitter: DiscreteFitter) -> None:
        """Fits the best candidate from several random starts, and keeps the network that does best in training."""
        candidate = validation.best.candidate
        self.held_out_error = validation.error(validation.best.outputs)
        lowest = math.inf
        for repeat in range(_MOST_STARTS):
            if not self._affords(candidate, share=1.0 if self.members else 1.5):
                return
            network = fitter.fit(candidate, self.pool, repeat)
            if not self.members or fitter.training_values[network] < lowest:
                self.members, lowest = [(candidate, network)], fitter.training_values[network]

    def _fit_without_validation(self, candidate: Candidate) -> None:
        """Fits one network, for when there are too few rows to cross-validate, or too small a budget."""
        if self.has_few_rows:
            candidate = replace(candidate, level=-4)
        evaluations = self.request.budget
        if evaluations is not None:
            for_lbfgs = evaluations if self.discrete_fitter is None else evaluations // 4
            iterations = max(1, min(600, for_lbfgs // GRADIENT_COST))
            sweeps = min(candidate.sweeps, evaluations / self.fitter.architecture(candidate).dim)
            candidate = replace(candidate, iterations=iterations, sweeps=sweeps)
        self.members = [(candidate, self.fitter.fit(candidate, self.pool))]

    def _affords(self, candidate: Candidate, fits: int = 1, share: float = 1.0) -> bool:
        """Whether this many fits on all rows would stay within `share` of the budget."""
        return self.budget.affords(self.fitter.cost(candidate, len(self.pool), fits), share)

    def _best_trial_members(self) -> list[tuple[Candidate, Network]]:
        """For a run that ended before its final fit: the networks of its best trial, if it has one."""
        if self.validation is None or not self.validation.trials:
            return []
        best = self.validation.best
        networks = best.networks if self.discrete_fitter is None else best.networks[:1]
        return [(best.candidate, network) for network in networks]

    def _history(self, final: Candidate) -> pd.DataFrame:
        """A row for each trial, and a last one with the run's total evaluations and seconds."""
        rows = [] if self.validation is None else self.validation.history
        rows = rows or [(0, 0.0, np.nan, np.nan, str(final))]
        last_row = self.budget.evaluations, self.budget.seconds, *rows[-1][2:]
        history = pd.DataFrame([*rows, last_row], columns=HISTORY_COLUMNS)
        return history.query("evaluations > 0").drop_duplicates("evaluations")

    def _notes(self) -> list[str]:
        """Sentences for the report on how the model was chosen."""
        validation, error = self.validation, self.held_out_error
        if validation is None or not validation.trials:
            cause = "There are too few rows" if self.has_few_rows else "The limits left no room"
            notes = [f"{cause} to compare candidates."]
        else:
            count = len(validation.trials)
            noun = "candidate" if count == 1 else "candidates"
            notes = [f"It tried {count} {noun} on {len(validation.held_out):,} held-out rows."]
        if self.discrete_fitter is not None:
            notes.append(self.discrete_fitter.method)
        if error is not None:
            figure = f"error was {error:.3g}%" if self.pool.data.encoding.classes else f"RMSE was {error:.4g}"
            notes.append(f"Its held-out {figure}, which is a little hopeful, since those rows chose it.")
        if len(self.request.data.validation):
            notes.append(
                "It learnt from the validation rows as well as the training rows, so judge it by the test rows."
            )
        return notes
