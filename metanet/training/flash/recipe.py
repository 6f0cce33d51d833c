"""The steps of `auto` that differ with `flash`: the candidates to cross-validate, and how the final model is made."""

from dataclasses import replace
from typing import Any

import numpy as np

from metanet.network import costs
from metanet.network.architecture import Architecture, hidden_sizes
from metanet.network.packing import least_flash, require_room
from metanet.network.problem import NeuralNetProblem
from metanet.training.auto import Recipe
from metanet.training.budget import Cost
from metanet.training.candidate import Candidate
from metanet.training.cross_validation import CrossValidation
from metanet.training.flash.climb import Climb
from metanet.training.flash.fitter import FlashCandidate, FlashFitter
from metanet.training.rows import Rows

# The share of the budget by which the last start must end. The hill climb has the rest.
_STARTS_SHARE = 0.93
_MOST_STARTS = 8
_MOST_MOVES = 30_000
_WIDEST = 128


class FlashRecipe(Recipe):
    """Makes one integer network that fits in `request.flash` bytes."""

    fitter: FlashFitter
    planned_trials = 24
    explore_share, refine_share = 0.5, 0.82

    @staticmethod
    def default_work(table_cells: int) -> float:
        return costs.SECOND * min(30, 6 + table_cells * 1e-3)

    def _make_fitter(self, requested: NeuralNetProblem) -> FlashFitter:
        fitter = FlashFitter(self.budget, requested, self.loss)
        require_room(fitter.flash, hidden_sizes(self.request.hidden), requested.data.outputs, fitter.classifies)
        return fitter

    def _first_candidates(self) -> list[Candidate]:
        bits = max(0, self.fitter.bits_for_weights((1, 1, self.pool.data.outputs)))
        wide = (int(np.clip(0.55 * np.sqrt(bits), 12, 64)),)
        candidates = [
            FlashCandidate(wide, penalty="l1", focus=0.75),
            FlashCandidate(wide, penalty="l2"),
            FlashCandidate(wide, penalty="l2", focus=1.0),
            FlashCandidate((), penalty="l2"),
            FlashCandidate((), penalty="l1", focus=0.5),
        ]
        if self.request.hidden is not None:
            hidden = hidden_sizes(self.request.hidden)
            return list(dict.fromkeys(replace(candidate, hidden=hidden) for candidate in candidates))
        return [candidate for candidate in candidates if self._can_fit_in_flash(candidate)]

    def _can_fit_in_flash(self, candidate: Candidate) -> bool:
        """Whether it would fit once shrunk to one input and two units a layer. The user's own shape is known to."""
        smallest = 1, *(2 for _ in candidate.hidden), self.pool.data.outputs
        return self.request.hidden is not None or least_flash(smallest, self.fitter.classifies) <= self.fitter.flash

    def _refine(self, validation: CrossValidation) -> None:
        """Changes one hyperparameter at a time in the best candidate so far, until a whole pass tries nothing new."""
        trials_before = 0
        while len(validation.trials) > trials_before:
            trials_before = len(validation.trials)
            for index in range(len(self._variations(validation.best.candidate))):
                # Listed anew each time, since the last attempt may have changed which candidate is best.
                variation = self._variations(validation.best.candidate)[index]
                if self._can_fit_in_flash(variation):
                    validation.attempt(variation, self.refine_share)
            validation.tune_penalty(validation.best.candidate, self.refine_share)

    def _variations(self, leader: Any) -> list[Candidate]:
        """The same changes in the same order for any leader. One that does not apply gives the leader itself."""
        narrower = wider = deeper = leader.hidden
        if self.request.hidden is None and leader.hidden:
            width, *later_widths = leader.hidden
            narrower = max(2, width // 2), *later_widths
            wider = min(2 * width, _WIDEST), *later_widths
            deeper = width, min(width, 16)
        return [
            replace(leader, bits_each=min(leader.bits_each + 1, 9.5)),
            replace(leader, bits_each=max(leader.bits_each - 1, 1.5)),
            replace(leader, focus=max(leader.focus - 0.25, 0.0)),
            replace(leader, focus=min(leader.focus + 0.25, 1.0)),
            replace(leader, iterations=min(3 * leader.iterations, 540)),
            replace(leader, hidden=narrower),
            replace(leader, hidden=wider),
            replace(leader, hidden=deeper),
        ]

    def _fit_best(self, validation: CrossValidation) -> None:
        self.held_out_error = validation.error(validation.best.outputs)
        self._fit_and_climb(validation.best.candidate)

    def _fit_without_validation(self, candidate: Candidate) -> None:
        if self.has_few_rows:
            candidate = replace(candidate, level=-4)
        if self.request.budget is not None:
            needed = self.fitter.cost(candidate, len(self.pool)).evaluations
            share = min(1.0, 0.8 * self.request.budget / needed)
            candidate = replace(candidate, iterations=max(1, int(share * candidate.iterations)))
        self._fit_and_climb(candidate)

    def _fit_and_climb(self, candidate: Any) -> None:
        rows = self._affordable_rows(candidate)
        climb = self._best_of_starts(candidate, rows)
        self._climb(candidate, climb, rows)

    def _affordable_rows(self, candidate: Candidate) -> Rows:
        """All rows or, if a fit on them would cost too much, a sample."""
        size, share = len(self.pool), self.budget.overrun(1.25)
        while size > 10_000 and not self.budget.affords(Cost(work=self.fitter.cost(candidate, size).work), share):
            size = size * 3 // 4
        return self.pool.sample(size, self.budget.generator("last rows"))

    def _best_of_starts(self, candidate: FlashCandidate, rows: Rows) -> Climb:
        """Fits from several random starts, and keeps the network that does best in training."""
        best = None
        for repeat in range(_MOST_STARTS if candidate.hidden else 1):
            if best is not None and not self.budget.affords(self.fitter.cost(candidate, len(rows)), _STARTS_SHARE):
                break
            climb = self.fitter.fit_for_climb(candidate, rows, repeat)
            if best is None or climb.value < best.value:
                best = climb
                self.members = [(candidate, climb.network)]
        assert best is not None
        return best

    def _climb(self, candidate: Candidate, climb: Climb, rows: Rows) -> None:
        before = climb.network
        cost, share = _move_cost(climb.start.architecture, len(rows)), self.budget.overrun(1.4)
        try:
            for moves_made, _ in enumerate(climb.moves()):
                if moves_made == _MOST_MOVES or not self.budget.affords(cost, share):
                    break
                self.budget.spend(cost)
            self.fitter.tune_biases(climb, rows.data.train)
        finally:
            network = climb.network
            self.members = [(candidate, network)]
            self.fitter.before_climb[network] = before


def _move_cost(shape: Architecture, rows: int) -> Cost:
    return Cost(work=40 + rows * (0.01 + 0.003 * sum(shape.sizes[2:])), evaluations=1)
