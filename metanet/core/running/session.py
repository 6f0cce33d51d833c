"""Ask and tell: any algorithm or hybrid, driven by the user's own loop."""

import threading
import weakref
from collections.abc import Iterator, Sequence
from queue import SimpleQueue
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from metanet.core.optimizers import specs
from metanet.core.problems.arrays import Points, as_constraints, as_points, as_rows
from metanet.core.problems.function_problem import FunctionProblem
from metanet.core.running.result import Result
from metanet.core.running.run import Run
from metanet.core.running.search import Search, optimizer_for, warm_start
from metanet.core.running.stopping import StopRules
from metanet.core.support import settings
from metanet.core.support.errors import MetanetError
from metanet.core.support.jit import clock


class _Closed(BaseException):
    """Unwinds the search of a session that was closed early."""


def _in_the_users_loop(*args: Any, **keywords: Any) -> None:
    raise MetanetError("A session's function is in the user's own loop.")


class _Relay(FunctionProblem):
    """Runs on the search's thread. It hands each batch to the user's, and waits for the values."""

    is_interactive = True

    def __init__(self, dim: int | None, bounds: Any, constraints: Any, **options: Any) -> None:
        self.is_told_constraints = constraints is True
        constraints = _in_the_users_loop if self.is_told_constraints else constraints
        super().__init__(_in_the_users_loop, dim, bounds, constraints=constraints, **options)
        self.questions: SimpleQueue[Points | BaseException | None] = SimpleQueue()
        self.answers: SimpleQueue[tuple[Points, Points | None] | None] = SimpleQueue()

    def evaluate(self, candidates: ArrayLike) -> Points:  # type: ignore[override]
        return self._relay(candidates)[0]

    def assess(self, candidates: Points, **options: Any) -> tuple[Any, Any]:
        if self.is_told_constraints:
            return self._relay(candidates)
        return self.evaluate(candidates), self.constraints(candidates, **options)

    def _relay(self, candidates: ArrayLike) -> tuple[Points, Points | None]:
        self.questions.put(as_points(candidates, self.dim))
        answer = self.answers.get()
        if answer is None:
            raise _Closed
        return answer

    def serve(self, search: Search, budget: int) -> None:
        try:
            search.advance(budget)
            self.questions.put(None)
        except BaseException as error:
            self.questions.put(error)

    def __getstate__(self) -> dict[str, Any]:
        # A Result holds its problem, and may be pickled.
        return {name: value for name, value in vars(self).items() if not isinstance(value, SimpleQueue)}


class Session:
    """An ask/tell loop, for when your own code has to do the evaluating.

        session = Session("pso", dim=5, bounds=(-5, 5), budget=2_000, seed=0)
        for points in session:
            session.tell([f(x) for x in points])
        session.result.x

    A batch is as large as the algorithm makes it: a generation for a swarm, one point for one-weight moves. The search
    is the one that `minimize` would make, and the arguments mean the same as there and in `FunctionProblem`. With
    `constraints=True`, `tell` takes the constraints' numbers too. To stop early, leave the loop.
    """

    def __init__(
        self,
        algorithm: specs.Algorithm | None = None,
        dim: int | None = None,
        bounds: Any = None,
        *,
        init_range: Any = None,
        integers: Any = None,
        space: Any = None,
        constraints: Any = None,
        maximize: bool | Sequence[bool] = False,
        noisy: bool = False,
        objectives: int = 1,
        vectorized: bool = False,
        name: str | None = None,
        budget: int | None = None,
        seed: int | None = None,
        x0: Any = None,
    ) -> None:
        variables = {"init_range": init_range, "integers": integers, "space": space}
        values = {"maximize": maximize, "noisy": noisy, "objectives": objectives, "vectorized": vectorized}
        relay = _Relay(dim, bounds, constraints, name=name, **variables, **values)
        seed, optimizer, rules = settings.choose_seed(seed), optimizer_for(relay, algorithm), StopRules(budget)
        self.budget = rules.budget or optimizer.default_budget(relay)
        search = Search(relay, optimizer, warm_start(x0, relay), seed, self.budget)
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

    def ask(self) -> Any:
        """The points to evaluate, (n, dim), or with a `space` a list of dicts. They stay the same until `tell`."""
        batch, space = self._open_batch(), self._relay.space
        return batch.copy() if space is None else [*map(space.decode, batch)]

    def tell(self, values: ArrayLike, constraints: ArrayLike | None = None) -> None:
        """Takes a value, or a row of objectives, for each point that `ask` gave, in order. NaN ranks worst."""
        count, width = len(self._open_batch()), self._relay.objectives
        if (constraints is None) == self._relay.is_told_constraints:
            raise MetanetError("tell takes the constraints' numbers if, and only if, the session has constraints=True.")
        try:
            numbers = as_rows(values, count, width, "tell").copy()
        except MetanetError:
            each = "one number" if width == 1 else f"{width} numbers"
            raise MetanetError(f"tell needs {each} for each of the {count} points asked; got {values!r:.80}.") from None
        rows = None if constraints is None else as_constraints(constraints, count)
        self._batch, self._waiting = None, True
        self._relay.answers.put((numbers, rows))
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

    def __iter__(self) -> Iterator[Any]:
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
        if search.tracker.evaluations >= search.monitor.next_check:
            search.monitor.check(search.tracker, search.solution, None, search.seconds)
        if isinstance(news, np.ndarray):
            self._batch = news
        elif news is None:
            self._stopped = "budget"
        elif not isinstance(news, _Closed):
            self._stopped = "error"
            raise news
