"""Ask and tell: any algorithm or hybrid, driven by the user's own loop."""

import threading
import weakref
from collections.abc import Iterator
from queue import SimpleQueue
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from metanet.core.optimizers import specs
from metanet.core.optimizers.tracker import Tracker
from metanet.core.problems.arrays import Points, Population, Values, as_numbers, as_points
from metanet.core.problems.problem import Problem
from metanet.core.running.monitor import Monitor
from metanet.core.running.result import Result
from metanet.core.running.run import Run, Search, warm_start
from metanet.core.running.stopping import StopRules
from metanet.core.support import settings
from metanet.core.support.errors import MetanetError
from metanet.core.support.jit import clock


class _Closed(BaseException):
    """Unwinds the search of a session that was closed early."""


class _Relay(Problem):
    """Runs on the search's thread. It hands each batch to the user's, and waits for the values."""

    def __init__(self, dim: int, bounds: Any, init_range: Any) -> None:
        super().__init__(dim, bounds, init_range)
        self.questions: SimpleQueue[Points | BaseException | None] = SimpleQueue()
        self.answers: SimpleQueue[Values | None] = SimpleQueue()

    def evaluate(self, candidates: ArrayLike) -> Values:
        self.questions.put(as_points(candidates, self.dim))
        values = self.answers.get()
        if values is None:
            raise _Closed
        return values

    def serve(self, search: Search, budget: int) -> None:
        try:
            search.advance(budget)
            self.questions.put(None)
        except BaseException as error:
            self.questions.put(error)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.dim, self.bounds, self.init_range)  # A Result holds its problem, and may be pickled.


class Session:
    """An ask/tell loop, for when your own code has to do the evaluating.

        session = Session("pso", dim=5, bounds=(-5, 5), budget=2_000, seed=0)
        for points in session:
            session.tell([f(x) for x in points])
        session.result.x

    A batch is as large as the algorithm makes it: a generation for a swarm, one point for one-weight moves. The search
    is the one that `minimize` would make, and the arguments mean the same. To stop early, leave the loop.
    """

    def __init__(
        self,
        algorithm: specs.Algorithm,
        dim: int,
        bounds: Any = None,
        *,
        init_range: Any = None,
        budget: int | None = None,
        seed: int | None = None,
        x0: ArrayLike | None = None,
    ) -> None:
        seed = settings.choose_seed(seed)
        relay, optimizer, rules = _Relay(dim, bounds, init_range), specs.get(algorithm), StopRules(budget)
        self.budget = rules.budget or optimizer.default_budget(relay)
        search = Search(Tracker(relay, optimizer.name), optimizer, Monitor(), warm_start(x0, relay))
        optimizer.start(search.tracker, np.random.default_rng(seed), max(1, self.budget - len(search.starts)))
        self._relay, self._run, self._began = relay, Run(search, rules, repr(optimizer), seed, None, None), clock()
        self._batch: Points | None = None
        self._waiting, self._stopped = True, "interrupted"
        # An optimizer calls its problem, so it needs a stack of its own to pause on. Only one thread runs at a time.
        threading.Thread(target=relay.serve, args=(search, self.budget), name="metanet-session", daemon=True).start()
        self._release = weakref.finalize(self, relay.answers.put, None)
        self._release.atexit = False
        self._catch_up()

    @property
    def done(self) -> bool:
        """Whether the budget is spent or the session closed."""
        self._catch_up()
        return self._batch is None

    def ask(self) -> Points:
        """The points to evaluate, (n, dim). They stay the same until `tell`."""
        return self._open_batch().copy()

    def tell(self, values: ArrayLike) -> None:
        """Takes one value for each point that `ask` gave, in order. NaN ranks worst."""
        count = len(self._open_batch())
        try:
            numbers = as_numbers(values, count, "tell")
        except MetanetError:
            raise MetanetError(
                f"tell needs one number for each of the {count} points asked; got {values!r:.80}."
            ) from None
        self._batch, self._waiting = None, True
        self._relay.answers.put(numbers)
        self._catch_up()

    @property
    def result(self) -> Result:
        """The result so far. Until the budget is spent, its `stopped` is "interrupted"."""
        self._catch_up()
        result = self._run.result(self._stopped)
        if result is None:
            raise MetanetError("There is no best point yet: no value but NaN has been told.")
        return result

    def close(self) -> None:
        """Ends the search. Dropping the session does so too."""
        self._catch_up()
        if self._batch is not None:
            self._batch, self._waiting = None, True
            self._release()
            self._catch_up()

    def __iter__(self) -> Iterator[Points]:
        while not self.done:
            told = self._run.search.tracker.evaluations
            yield self.ask()
            if not self.done and self._run.search.tracker.evaluations == told:
                raise MetanetError("Call tell with the values of each batch before taking the next.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _open_batch(self) -> Points:
        self._catch_up()
        if self._batch is None:
            raise MetanetError("This session is over; read its result.")
        return self._batch

    def _catch_up(self) -> None:
        """Waits until the search has asked or ended. If Ctrl-C breaks the wait, the next call takes it up."""
        if not self._waiting:
            return
        news, search = self._relay.questions.get(), self._run.search
        self._waiting, search.seconds = False, clock() - self._began
        if search.tracker.evaluations >= search.monitor.next_look:
            search.monitor.look(search.tracker, Population.empty(self._relay.dim), search.seconds)
        if isinstance(news, np.ndarray):
            self._batch = news
        elif news is None:
            self._stopped = "budget"
        elif not isinstance(news, _Closed):
            self._stopped = "error"
            raise news
