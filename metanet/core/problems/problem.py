"""What an optimizer minimizes."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from metanet.core.problems.arrays import Box, Points, Values, Vector, as_box
from metanet.core.support import limits, settings
from metanet.core.support.errors import MetanetError
from metanet.core.support.fingerprints import digest, traits
from metanet.core.support.workers import Workers

if TYPE_CHECKING:
    from metanet.core.optimizers.moves import Moves
    from metanet.core.optimizers.tracker import Tracker


class Costs(NamedTuple):
    """Nominal microseconds for one evaluation, one-weight move and validation score.

    They space validation out. They come from sizes, never from a clock, so that runs repeat exactly.
    """

    evaluation: float
    move: float
    validation: float


class Problem(ABC):
    """A function of a vector, to be minimized. A subclass needs only `evaluate`.

    Args:
        dim: The length of the vector.
        bounds: Hard limits, (low, high), each a number or one a coordinate. Nothing is evaluated outside them.
        init_range: Where to start looking, in the same form. By default the bounds.
    """

    #: Evaluations charged for `gradient`, or None without one.
    gradient_cost: int | None = None
    #: Evaluations charged for `normal_equations`, or None without them.
    normal_equations_cost: int | None = None
    has_residuals = False
    #: Whether `evaluate` takes `cutoff=`.
    uses_cutoff = False
    #: Whether `validate` works. `costs` must then be set too.
    has_validation = False
    costs: Costs | None = None
    #: The spacing of each coordinate's grid, where values between its points make no difference.
    grid: Vector | None = None
    #: Whether evaluation is compiled code, which Ctrl-C must not break into.
    is_compiled = False
    #: Whether the fingerprint covers code, so that a harmless edit changes it.
    may_be_edited = False

    def __init__(self, dim: int, bounds: Any = None, init_range: Any = None) -> None:
        settings.check("dim", dim, "int", low=1)
        limits.require_memory(64.0 * dim, f"A problem of {dim:,} dimensions")
        self.dim = int(dim)
        self.bounds: Box | None = None if bounds is None else as_box(bounds, dim, "bounds")
        self.init_range: Box | None = None if init_range is None else as_box(init_range, dim, "init_range")
        if self.init_range is not None and not np.isfinite(self.init_range).all():
            raise MetanetError(f"init_range must be finite; got {init_range!r}.")
        if (
            self.bounds
            and self.init_range
            and ((self.init_range[0] > self.bounds[1]) | (self.init_range[1] < self.bounds[0])).any()
        ):
            raise MetanetError("init_range lies outside the bounds.")

    @abstractmethod
    def evaluate(self, candidates: ArrayLike, cutoff: ArrayLike | None = None) -> Values:
        """The value of each row of `candidates`, (n, dim) -> (n,).

        A problem with `uses_cutoff` may give +inf for a candidate whose value exceeds its `cutoff`.
        """

    def evaluate_one(self, x: Vector) -> float:
        """The value of one point, which is left unchanged. Override it where that can skip the cost of a batch."""
        return float(np.asarray(self.evaluate(x[None])).item())

    def evaluate_in_parallel(self, points: Points, cutoff: ArrayLike | None, workers: Workers) -> Values:
        """The same values as `evaluate`, one task a candidate."""
        return collect((values[0] for values in workers.map(self.evaluate, points[:, None])), len(points))

    def gradient(self, x: Vector) -> tuple[float, Vector]:
        """The value at `x` and its gradient."""
        raise MetanetError(f"{type(self).__name__} has no gradient.")

    def gradient_in_parallel(self, x: Vector, workers: Workers) -> tuple[float, Vector]:
        """The same as `gradient`, on several threads where that helps."""
        return self.gradient(x)

    def residuals(self, x: Vector) -> tuple[float, Vector]:
        """The value at `x` and the residuals whose squares add up to it."""
        raise MetanetError(f"{type(self).__name__} has no residuals.")

    def normal_equations(self, x: Vector) -> tuple[float, Points, Vector]:
        """The value at `x`, then JᵀJ and Jᵀr for its residuals r and their Jacobian J."""
        raise MetanetError(f"{type(self).__name__} has no Jacobian.")

    def validate(self, points: Points) -> tuple[Values, Values]:
        """Each point's error on held-out data, and a smoother loss there that breaks ties."""
        raise MetanetError(f"{type(self).__name__} has no validation data.")

    def validate_in_parallel(self, points: Points, workers: Workers) -> tuple[Values, Values]:
        """The same as `validate`, on several threads where that helps."""
        return self.validate(points)

    def compiled_moves(self, tracker: "Tracker", x: Points, f: Values) -> "Moves | None":
        """A faster way to change one coordinate of these members at a time, if the problem has one."""
        return None

    def model(self, x: Vector) -> Any:
        """What `result.model` is for the chosen point."""
        raise MetanetError(f"{type(self).__name__} has no model; the best point is result.x.")

    def conclude(self, x: Vector) -> None:  # noqa: B027
        """Called with the chosen point when a run ends, however it ends."""

    def fingerprint(self) -> str:
        """Tells this problem from others, so that a checkpoint or stored run is never used for the wrong one."""
        return digest(type(self).__qualname__, self.dim, self.bounds, self.init_range, traits(self.evaluate))


def collect(values: Iterable[Any], count: int) -> Values:
    """Gathers values as they are computed. If one raises, those before it ride on the exception, and are not lost."""
    gathered = np.empty(count)
    done = 0
    try:
        for value in values:
            gathered[done] = value
            done += 1
    except BaseException as error:
        error.values_so_far = gathered[:done]  # type: ignore[attr-defined]
        raise
    return gathered
