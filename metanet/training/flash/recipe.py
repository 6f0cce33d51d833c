"""The choices of `auto` with `flash`: which kinds of network to cross-validate, and how the last one is made."""

from dataclasses import replace
from typing import Any

import numpy as np

from metanet.network import costs
from metanet.network.architecture import Architecture, hidden_sizes
from metanet.network.packing import least_flash, require_room
from metanet.network.problem import NeuralNetProblem
from metanet.training.auto import Recipe
from metanet.training.fitting import Candidate, Rows
from metanet.training.flash.fitting import FlashCandidate, FlashFitter
from metanet.training.flash.search import Climb
from metanet.training.selection import CrossValidation

# The share of the allowance by which the last start must end. The search has the rest.
_RESTART = 0.93
_STARTS, _WIDEST = 8, 128
_SEARCH_TRIALS = 30_000


class FlashRecipe(Recipe):
    fitter: FlashFitter
    candidates, explore_by, refine_by = 24, 0.5, 0.82

    @staticmethod
    def allowance(cells: int) -> float:
        return costs.SECOND * min(30, 6 + cells * 1e-3)

    def _finish(self, validation: CrossValidation | None, first: Candidate) -> None:
        if validation is not None:
            best: Any = validation.ranked[0].candidate
            self.estimate = validation.error(validation.ranked[0].outputs)
        else:
            best = self._without_a_choice(first)
        rows = self._affordable_rows(best)
        self._search(best, self._best_start(best, rows), rows)

    def _fitter(self, asked: NeuralNetProblem) -> FlashFitter:
        fitter = FlashFitter(self.ledger, asked, self.loss)
        require_room(fitter.flash, hidden_sizes(self.request.hidden), asked.data.outputs, fitter.classifies)
        return fitter

    def _kinds(self) -> list[Candidate]:
        room = max(0, self.fitter.room((1, 1, self.pool.data.outputs)))
        wide = (int(np.clip(0.55 * np.sqrt(room), 12, 64)),)
        kinds = [
            FlashCandidate(wide, penalty="l1", focus=0.75),
            FlashCandidate(wide, penalty="l2"),
            FlashCandidate(wide, penalty="l2", focus=1.0),
            FlashCandidate((), penalty="l2"),
            FlashCandidate((), penalty="l1", focus=0.5),
        ]
        if self.request.hidden is not None:
            return list(dict.fromkeys(replace(kind, hidden=hidden_sizes(self.request.hidden)) for kind in kinds))
        return [kind for kind in kinds if self._can_fit(kind)]

    def _can_fit(self, candidate: Candidate) -> bool:
        sizes = 1, *(2 for _ in candidate.hidden), self.pool.data.outputs
        return self.request.hidden is not None or least_flash(sizes, self.fitter.classifies) <= self.fitter.flash

    def _refine(self, validation: CrossValidation, share: float) -> None:
        """Changes one thing at a time in the leader, whichever that is by then, until nothing helps."""
        tried = 0
        while tried < (tried := len(validation.trials)):
            for change in range(len(self._variations(validation.ranked[0].candidate))):
                if self._can_fit(variation := self._variations(validation.ranked[0].candidate)[change]):
                    validation.attempt(variation, share)
            validation.tune_penalty(validation.ranked[0].candidate, share)

    def _variations(self, leader: Any) -> list[Candidate]:
        shapes = [leader.hidden] * 3
        if self.request.hidden is None and leader.hidden:
            width, *later = leader.hidden
            shapes = [(max(2, width // 2), *later), (min(2 * width, _WIDEST), *later), (width, min(width, 16))]
        return [
            replace(leader, bits_each=min(leader.bits_each + 1, 9.5)),
            replace(leader, bits_each=max(leader.bits_each - 1, 1.5)),
            replace(leader, focus=max(leader.focus - 0.25, 0.0)),
            replace(leader, focus=min(leader.focus + 0.25, 1.0)),
            replace(leader, iterations=min(3 * leader.iterations, 540)),
            *(replace(leader, hidden=hidden) for hidden in shapes),
        ]

    def _without_a_choice(self, candidate: Candidate) -> Candidate:
        """There are too few rows for a choice, or the limits leave no room for one."""
        if self.has_few_rows:
            candidate = replace(candidate, level=-4)
        if (budget := self.request.budget) is not None:
            share = min(1.0, 0.8 * budget / self.fitter.cost(candidate, len(self.pool))[1])
            candidate = replace(candidate, iterations=max(1, int(share * candidate.iterations)))
        return candidate

    def _affordable_rows(self, candidate: Candidate) -> Rows:
        """The pool or, if the limits leave no room to fit on it, a sample."""
        size = len(self.pool)
        while size > 10_000 and not self.ledger.affords(
            self.fitter.cost(candidate, size)[0], 0, self.ledger.overrun(1.25)
        ):
            size = size * 3 // 4
        return self.pool.sample(size, self.ledger.generator("last rows"))

    def _best_start(self, candidate: FlashCandidate, rows: Rows) -> Climb:
        """One network must run alone, so the best of several starts is kept, by the training objective."""
        best = None
        for repeat in range(_STARTS if candidate.hidden else 1):
            if best is not None and not self.ledger.affords(*self.fitter.cost(candidate, len(rows)), _RESTART):
                break
            climb = self.fitter.rounded(candidate, rows, repeat)
            if best is None or climb.value < best.value:
                best, self.members = climb, [(candidate, climb.network)]
        assert best is not None
        return best

    def _search(self, candidate: Candidate, climb: Climb, rows: Rows) -> None:
        rounded, shape = climb.network, climb.start.architecture
        work = _trial_work(shape, len(rows))
        try:
            for trial, _ in enumerate(climb.moves()):
                if trial == _SEARCH_TRIALS or not self.ledger.affords(work, 1, self.ledger.overrun(1.4)):
                    break
                self.ledger.count(1, work)
            self.fitter.tune_biases(climb, rows.data.train)
        finally:
            self.members = [(candidate, climb.network)]
            self.fitter.converted[self.members[0][1]] = rounded


def _trial_work(shape: Architecture, rows: int) -> float:
    return 40 + rows * (0.01 + 0.003 * sum(shape.sizes[2:]))
