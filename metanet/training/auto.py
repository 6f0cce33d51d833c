"""`auto`: cross-validate kinds of network and their penalties, then refit the best on all rows and average them.

It sees the training and validation rows as one pool, and never the data set's name or its test rows.
"""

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
from metanet.data.splitting.dealing import fold_rows
from metanet.network import costs
from metanet.network.architecture import Network, hidden_sizes
from metanet.network.problem import GRADIENT_COST, NeuralNetProblem
from metanet.training.discrete import DiscreteFitter
from metanet.training.fitting import Candidate, Fitter, Rows
from metanet.training.ledger import Ledger, Spent
from metanet.training.report import Outcome
from metanet.training.request import Request
from metanet.training.selection import CrossValidation

_MEMBERS = 12
_WIDE, _NARROW = 36, 9
_FIFTHS = 5
# With fewer rows than this, those held out say nothing of the rest; on a truth table such as XOR, they mislead.
_FEWEST_ROWS = 20


def run_auto(request: Request, kind: "type[Recipe]") -> Outcome:
    pool = Rows("all", request.data, _pooled(request))
    size = len(pool) * (request.data.inputs + request.data.outputs)
    allowance = kind.allowance(size)
    with serial_blas(), Ledger(request, allowance) as ledger:
        recipe = kind(request, ledger, pool)
        try:
            with suppress(Spent):
                recipe.cook()
            ledger.raise_if_interrupted()
        except BaseException as error:
            ledger.stopped = "interrupted" if isinstance(error, KeyboardInterrupt) else "error"
            error.outcome = recipe.outcome()  # type: ignore[attr-defined]
            raise
        outcome = recipe.outcome()
        assert outcome is not None
        return outcome


def _pooled(request: Request) -> Split:
    pool = Split.join([request.data.train, request.data.validation])
    if (weight := pool.weight) is None:
        return pool
    if not weight.any():
        raise MetanetError("Every training row has the weight 0.")
    # The penalties' range, and the losses that compare them, assume that a row weighs about 1.
    return replace(pool, weight=weight / weight[weight > 0].mean()).take(weight > 0)


class Recipe:
    #: The folds leave room for about so many candidates.
    candidates = 40
    #: The shares of the allowance by which trying kinds of network, and then variations on the best, must end.
    explore_by, refine_by = 0.45, 0.75

    @staticmethod
    def allowance(cells: int) -> float:
        """The work to plan for a table of this size."""
        return costs.SECOND * min(18, 0.3 + cells * (5e-4 if cells < 2000 else 1e-3))

    def __init__(self, request: Request, ledger: Ledger, pool: Rows) -> None:
        self.request, self.ledger, self.pool = request, ledger, pool
        self.loss: Any = (
            request.loss if request.loss is not None else "cross_entropy" if pool.data.encoding.classes else "sse"
        )
        # Built first, so that a wrong loss or an impossible size is refused before any work.
        hidden = _WIDE if request.hidden is None else request.hidden
        asked = NeuralNetProblem(
            pool.data, hidden, activation=request.activation or "relu", loss=self.loss, bits=request.bits
        )
        self.fitter = self._fitter(asked)
        self.discrete = self.fitter if isinstance(self.fitter, DiscreteFitter) else None
        self.has_few_rows = len(pool) < _FEWEST_ROWS
        self.validation: CrossValidation | None = None
        self.members: list[tuple[Candidate, Network]] = []
        self.estimate: float | None = None

    def cook(self) -> None:
        kinds = self._kinds()
        validation = self.validation = self._plan(kinds[0])
        if validation is not None:
            self._explore(validation, kinds, self.explore_by)
            self._refine(validation, self.refine_by)
        self._finish(validation if validation is not None and validation.trials else None, kinds[0])

    def _finish(self, validation: CrossValidation | None, first: Candidate) -> None:
        """Makes the model from the best trials or, without any, from the first kind."""
        if validation is None:
            self._fit_once(first)
        elif self.discrete is not None:
            self._restart(validation, self.discrete)
        else:
            self._refit(validation)

    def _fitter(self, asked: NeuralNetProblem) -> Fitter:
        if asked.gradient_cost:
            return Fitter(self.ledger, asked.data, asked.objective.name)
        return DiscreteFitter(self.ledger, asked, self.loss)

    def _kinds(self) -> list[Candidate]:
        """Kinds of network, the most often useful first, with whatever the user fixed."""
        hidden, activation = self.request.hidden, self.request.activation
        wide = max(_WIDE, 6 * (self.pool.data.outputs // 4))
        kinds = [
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
            kinds = [replace(kind, activation=activation.replace("step", "sigmoid")) for kind in kinds]
        if hidden is not None:
            kinds = [replace(kind, hidden=hidden_sizes(hidden)) for kind in kinds]
        return list(dict.fromkeys(self.fitter.adapt(kinds)))

    def _plan(self, first: Candidate) -> CrossValidation | None:
        """As many folds as leave room for the candidates; on a large table, of a sample of the rows."""
        rows, rng = self.pool, np.random.default_rng(self.request.seed)
        if self.has_few_rows:
            return None
        # Past a few thousand held-out rows, more folds tell little more.
        folds = min(_FIFTHS, -(-20_000 // len(rows)))
        while folds > 1 and not self.ledger.affords(*self.fitter.cost(first, len(rows), self.candidates * folds)):
            folds -= 1
        count = len(rows)
        while count > 5_000 and not self.ledger.affords(self.fitter.cost(first, count, 30)[0], 0):
            count = count * 3 // 4
        rows = rows.sample(count, rng)
        split = rows.data.train
        dealt = fold_rows(split.y, _FIFTHS, rng, split.groups, split.times)
        # In time, the latest periods are most like the future.
        dealt = (dealt if split.times is None else dealt[::-1])[:folds]
        return CrossValidation(self.fitter, rows, dealt) if dealt else None

    def _explore(self, validation: CrossValidation, kinds: list[Candidate], share: float) -> None:
        for kind in kinds:
            ranked = validation.ranked
            alike = [trial for trial in ranked if trial.candidate.penalty == kind.penalty] or ranked
            validation.tune_penalty(replace(kind, level=alike[0].candidate.level) if alike else kind, share)

    def _refine(self, validation: CrossValidation, share: float) -> None:
        """Trains the leaders longer, deeper and wider, and goes on from any that takes the lead."""
        varied: set[Candidate] = set()
        while leaders := [trial.candidate for trial in validation.ranked if trial.candidate.hidden][:1]:
            if (leader := leaders[0]) in varied:
                return
            varied.add(leader)
            variations = [replace(leader, iterations=min(3 * leader.iterations, 5_400))]
            if self.request.hidden is None:
                width = leader.hidden[0]
                if self.request.activation != "step":
                    variations.append(
                        replace(leader, hidden=(width, min(width, _WIDE)), iterations=max(400, leader.iterations))
                    )
                variations.append(replace(leader, hidden=(min(3 * width, 324), *leader.hidden[1:])))
            for variation in variations + self.fitter.variations(leader):
                validation.attempt(variation, share)
            validation.tune_penalty(validation.ranked[0].candidate, share)

    def _refit(self, validation: CrossValidation) -> None:
        on_sample = len(validation.folds[0][0]) < len(self.pool) // 2
        picked, effort = [], 0.0
        for repeat, trial in enumerate(islice(validation.picks(), _MEMBERS)):
            candidate, start = trial.candidate, None
            if not self.ledger.affords(*self.fitter.cost(candidate, len(self.pool))):
                if self.members:
                    break
                # Too costly from scratch: go on from the fold's network for as long as the limits allow.
                start, shortest = trial.networks[0], replace(candidate, iterations=50)
                if self.request.hidden is None and not self.ledger.affords(*self.fitter.cost(shortest, len(self.pool))):
                    # Even a short fit is too costly, so the units that the penalty has switched off go first.
                    start = self.pool.pruned(start)
                    candidate = replace(candidate, hidden=start.architecture.sizes[1:-1])
                while candidate.iterations > 20 and not self.ledger.affords(
                    *self.fitter.cost(candidate, len(self.pool))
                ):
                    candidate = replace(candidate, iterations=candidate.iterations * 3 // 4)
            elif on_sample and trial not in picked:
                start = trial.networks[0]
            network = self.fitter.fit(candidate, self.pool, repeat, start)
            if self.ledger.stopped != "finished" and start is None:
                break
            network = self.pool.pruned(network) if self.request.hidden is None else network
            effort += costs.prediction(network.architecture)
            # An ensemble stops growing when predicting a row would take longer than reading it.
            if self.members and effort > costs.READING_A_CELL * max(20, self.pool.data.inputs):
                break
            self.members.append((candidate, network))
            picked.append(trial)
        if picked:
            self.estimate = validation.error(np.mean([trial.outputs for trial in picked], axis=0))

    def _restart(self, validation: CrossValidation, fitter: DiscreteFitter) -> None:
        """One network must run alone, so the best of several starts is kept, by the training objective."""
        best = validation.ranked[0]
        self.estimate = validation.error(best.outputs)
        for repeat in range(_MEMBERS):
            if not self.ledger.affords(*fitter.cost(best.candidate, len(self.pool)), 1.0 if self.members else 1.5):
                return
            network = fitter.fit(best.candidate, self.pool, repeat)
            if not self.members or fitter.objectives[network] < fitter.objectives[self.members[0][1]]:
                self.members = [(best.candidate, network)]

    def _fit_once(self, candidate: Candidate) -> None:
        """There are too few rows for a choice, or the limits leave no room for one."""
        if self.has_few_rows:
            candidate = replace(candidate, level=-4)
        if (budget := self.request.budget) is not None:
            smooth = budget // (4 if self.discrete else 1)
            sweeps = min(candidate.sweeps, budget / self.fitter.architecture(candidate).dim)
            candidate = replace(candidate, iterations=max(1, min(600, smooth // GRADIENT_COST)), sweeps=sweeps)
        self.members = [(candidate, self.fitter.fit(candidate, self.pool))]

    def outcome(self) -> Outcome | None:
        """The finished model or, if the run was cut short, the best that it has."""
        trials = [] if self.validation is None else self.validation.ranked
        members, stages = self.members or [(trial.candidate, net) for trial in trials[:1] for net in trial.networks], {}
        if self.discrete is not None and members:
            members, last = members[:1], members[0][1]
            stages = {"converted": self.discrete.converted.get(last, last)}
        elif not members and self.fitter.latest is not None:
            members = [self.fitter.latest]
        if not members:
            return None
        ledger, networks = self.ledger, [network for _, network in members]
        rows = [*(self.validation.history if self.validation else [])] or [(0, 0.0, np.nan, np.nan, str(members[0][0]))]
        history = pd.DataFrame([*rows, (ledger.evaluations, ledger.seconds, *rows[-1][2:])], columns=HISTORY_COLUMNS)
        shape = networks[0].architecture
        problem = NeuralNetProblem(self.pool.data, shape.sizes[1:-1], activation=shape.activation, loss=self.loss)
        details = {
            "members": dict(Counter(str(candidate) for candidate, _ in members).most_common()),
            "notes": self._notes(),
            "held_out_error": self.estimate,
        }
        spent = ledger.evaluations, ledger.seconds, ledger.stopped
        return Outcome(
            networks,
            problem,
            "auto",
            *spent,
            history.query("evaluations > 0").drop_duplicates("evaluations"),
            details,
            stages,
        )

    def _notes(self) -> list[str]:
        validation, classes = self.validation, self.pool.data.encoding.classes
        if validation is None or not validation.trials:
            cause = "There are too few rows" if self.has_few_rows else "The limits left no room"
            notes = [f"{cause} to compare candidates."]
        else:
            tried = f"{len(validation.trials)} candidate{'s' * (len(validation.trials) > 1)}"
            notes = [f"It tried {tried} on {len(validation.held_out):,} held-out rows."]
        if self.discrete is not None:
            notes.append(self.discrete.method)
        if self.estimate is not None:
            figure = f"error was {self.estimate:.3g}%" if classes else f"RMSE was {self.estimate:.4g}"
            notes.append(f"Its held-out {figure}, which is a little hopeful, since those rows chose it.")
        if len(self.request.data.validation):
            notes.append(
                "It learnt from the validation rows as well as the training rows, so judge it by the test rows."
            )
        return notes
