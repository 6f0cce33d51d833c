"""What an optimizer minimizes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from metanet.core.problems.arrays import Box, Points, Values, Vector, as_box, as_numbers
from metanet.core.problems.space import Space
from metanet.core.support import limits, settings
from metanet.core.support.costs import Costs
from metanet.core.support.errors import MetanetError
from metanet.core.support.fingerprints import digest
from metanet.core.support.signatures import call_with_accepted, has_parameter

#: The methods that may take the noise key.
KEYED_METHODS = "evaluate", "constraints", "gradient", "residuals", "normal_equations"
# For each optional method, the cached attribute that says whether it exists.
_CACHED_AS = {
    "constraints": "has_constraints",
    "gradient": "gradient_cost",
    "residuals": "has_residuals",
    "normal_equations": "normal_equations_cost",
    "validate": "has_validation",
}


class Problem(ABC):
    """A function of a vector, to be minimized. A subclass needs only `evaluate`; each other method it defines is used.

    A method with a parameter `workers` is given the run's threads. On a noisy problem, `evaluate`, `constraints` and
    the derivatives are given the generation's key if they have a parameter `key`.

    Args:
        dim: The length of the vector.
        bounds: Hard limits, (low, high), each a number or one a coordinate. Nothing is evaluated outside them.
        init_range: Where to start looking, in the same form. By default the bounds.
        integers: The indices of the coordinates that are whole numbers.
    """

    #: Whether higher values are better, in `evaluate` and `validate`. With several objectives, it may list one each.
    maximize: bool | Sequence[bool] = False
    #: Whether one point gets different values from call to call, or from key to key.
    noisy = False
    #: How many numbers `evaluate` gives each point.
    objectives = 1
    #: The indices of the coordinates that are whole numbers, and of those among them whose order means nothing.
    integers: NDArray[np.intp] = np.arange(0)
    choices: NDArray[np.intp] = np.arange(0)
    #: The names and kinds of the coordinates, if they have any.
    space: Space | None = None
    #: What `minimize` runs when it is given no algorithm, in place of the general default.
    default_algorithm: Any = None
    #: Tells this problem from others of its class and shape.
    name: str | None = None
    #: The relative difference that rounding may make between two values of one point.
    tolerance = 1e-9
    #: The spacing of each coordinate's grid, where values between its points make no difference.
    grid: Vector | None = None
    #: Each coordinate's L1 coefficient, for methods that can set it to exactly zero.
    l1_weights: Vector | None = None
    #: Whether the coordinates are a network's weights, for which the algorithms' published ranges hold.
    is_network = False
    #: Whether evaluation is compiled code, which Ctrl-C must not break into.
    is_compiled = False
    #: Whether the run's count and best point may be read while `evaluate` waits, as in a `Session`.
    is_interactive = False
    _withdrawn: tuple[str, ...] = ()

    def __init__(self, dim: int, bounds: Any = None, init_range: Any = None, *, integers: Any = None) -> None:
        settings.check("dim", dim, "int", low=1)
        limits.require_memory(64.0 * dim, f"A problem of {dim:,} dimensions")
        self.dim = int(dim)
        self.bounds: Box | None = None if bounds is None else as_box(bounds, dim, "bounds")
        self.init_range: Box | None = None if init_range is None else as_box(init_range, dim, "init_range")
        start = self.init_range
        if start and not np.isfinite(start).all():
            raise MetanetError(f"init_range must be finite; got {init_range!r}.")
        if start and self.bounds and ((start[0] > self.bounds[1]) | (start[1] < self.bounds[0])).any():
            raise MetanetError("init_range lies outside the bounds.")
        if integers is not None:
            self._make_whole(integers)

    def _make_whole(self, integers: Any) -> None:
        try:
            marked = np.asarray(list(integers))
            self.integers = np.unique(np.arange(self.dim)[marked]) if len(marked) else self.integers
        except (TypeError, ValueError, IndexError):
            wanted = f"indices below {self.dim}, or True or False for each coordinate"
            raise MetanetError(f"integers must list {wanted}; got {integers!r:.80}.") from None
        if marked.dtype != bool and len(self.integers) < marked.size:
            raise MetanetError(f"integers={integers!r:.80} repeats an index. For a mask, use True and False.")
        whole = np.isin(np.arange(self.dim), self.integers)
        if self.bounds:
            low, high = self.bounds
            self.bounds = np.where(whole, np.ceil(low) + 0.0, low), np.where(whole, np.floor(high), high)
            is_empty = self.bounds[0] > self.bounds[1]
            if is_empty.any():
                index = is_empty.argmax()
                raise MetanetError(f"Coordinate {index} has no whole number from {low[index]} to {high[index]}.")
            whole &= self.bounds[0] < self.bounds[1]
        self.grid = whole.astype(np.float64) if whole.any() else None

    @abstractmethod
    def evaluate(self, candidates: ArrayLike) -> Values:
        """The value of each row, (n, dim) -> (n,). With a parameter `cutoff`, it may give +inf for values above it."""

    def evaluate_one(self, x: Vector) -> float:
        """The value of one point, which is left unchanged. Override it where that can skip the cost of a batch."""
        return as_numbers(self.evaluate(x[None].copy()), 1, "evaluate").item()

    def constraints(self, candidates: Points) -> Points:
        """A row of numbers for each candidate, (n, dim) -> (n, k). It is feasible if they are all 0 or less."""
        raise MetanetError(f"{type(self).__name__} has no constraints.")

    def assess(self, candidates: Points, **options: Any) -> tuple[Any, Any]:
        """What `evaluate` and `constraints` return. Override it where one computation gives both."""
        values = call_with_accepted(self.evaluate, candidates.copy(), **options)
        return values, call_with_accepted(self.constraints, candidates, **options) if self.has_constraints else None

    def assess_derivative(self, method: str, x: Vector, options: dict[str, Any], key: int) -> tuple[Any, Any]:
        """What a method such as "gradient" returns, and then what `constraints` returns for the same point."""
        returned = getattr(self, method)(x.copy(), **options)
        keyed = {"key": key} if self.noisy else {}
        return returned, call_with_accepted(self.constraints, x[None], **keyed)

    def gradient(self, x: Vector) -> tuple[float, Vector]:
        """The value at `x` and its gradient."""
        raise MetanetError(f"{type(self).__name__} has no gradient.")

    def residuals(self, x: Vector) -> tuple[float, Vector]:
        """The value at `x` and the residuals whose squares add up to it."""
        raise MetanetError(f"{type(self).__name__} has no residuals.")

    def normal_equations(self, x: Vector) -> tuple[float, Points, Vector]:
        """The value at `x`, then JᵀJ and Jᵀr for its residuals r and their Jacobian J."""
        raise MetanetError(f"{type(self).__name__} has no Jacobian.")

    def validate(self, points: Points) -> tuple[Values, Values]:
        """Each point's error on held-out data, and a smoother loss there that breaks ties."""
        raise MetanetError(f"{type(self).__name__} has no validation data.")

    def point_function(self) -> Callable[..., Any] | None:
        """A function that a run may call on each point in place of `evaluate`, or None.

        It may keep or change its argument, and gets `key=` if the problem takes one. With constraints, it returns the
        pair of `as_value` and `as_constraints`. A batch that an error cuts short then keeps its finished calls.
        """
        return None

    def residual_function(self) -> Callable[[Vector], ArrayLike] | None:
        """A function that gives the residuals more cheaply than `residuals`, since it leaves out the value, or None."""
        return None

    def agrees_with_evaluate(self, method: str) -> bool:
        """Whether a method such as "gradient" is sure to give `evaluate`'s value. If not, a run checks its answer."""
        return self.inherits(Problem, method)

    def compiled_moves(self, tracker: Any, x: Points, f: Values) -> Any:
        """A faster `Moves` over these members, which reports to this `Tracker`, or None."""
        return None

    def compiled_address(self) -> int | None:
        """Where compiled code can call it for one point's value, as `compiled_function` describes, or None."""
        return None

    def model(self, x: Vector) -> Any:
        """What `result.model` is for the chosen point."""
        raise MetanetError(f"{type(self).__name__} has no model; the best point is result.x.")

    def conclude(self, x: Vector) -> None:  # noqa: B027
        """Called with the chosen point when a run ends, however it ends."""

    def fingerprint(self) -> str:
        """A hash of what is declared, never of code. Whether the values are the same is checked by rescoring."""
        return digest(self.dim, self.bounds, self.init_range, self.name)

    def declarations(self) -> dict[str, Any]:
        """What it declares beyond a plain function to minimize."""
        declared = {
            "maximize": self.signs.tolist() if self.signs.min() < 0 else None,
            "noisy": bool(self.noisy),
            "objectives": self.objectives if self.objectives > 1 else None,
            "constraints": self.has_constraints,
            "integers": self.integers.tolist(),
            "space": self.space and digest(self.space.facts()),
        }
        return {name: value for name, value in declared.items() if value}

    def defines(self, method: str) -> bool:
        """Whether this problem has its own version of an optional method, such as "gradient"."""
        function = getattr(getattr(self, method), "__func__", getattr(self, method))
        return function is not getattr(Problem, method) and getattr(function, "__qualname__", "") not in self._withdrawn

    def withdraw(self, method: Callable[..., Any]) -> None:
        """Says that a method of its class, as in `Mine.gradient`, cannot work for this instance. An override counts."""
        self._withdrawn += (method.__qualname__,)
        if method.__name__ in _CACHED_AS:
            vars(self).pop(_CACHED_AS[method.__name__], None)

    def inherits(self, owner: type, *methods: str) -> bool:
        """Whether these methods are still those of `owner`, and not replaced by a subclass or on the instance."""
        return all(getattr(getattr(self, name), "__func__", None) is getattr(owner, name) for name in methods)

    def assess_is_outdated(self) -> bool:
        """Whether a subclass replaced `evaluate` or `constraints`, and inherits an `assess` that may not call them."""
        for owner in (self, *type(self).__mro__):
            if "assess" in vars(owner):
                return False
            if "evaluate" in vars(owner) or "constraints" in vars(owner):
                return True
        return False

    def takes(self, method: str, parameter: str) -> bool:
        """Whether a method has this optional parameter."""
        return has_parameter(getattr(self, method), parameter)

    @property
    def box(self) -> Box:
        """The bounds, infinite where there are none."""
        return self.bounds or (np.full(self.dim, -np.inf), np.full(self.dim, np.inf))

    @property
    def is_plain(self) -> bool:
        """Whether one number says all about a point: there is one objective, and no constraints or noise."""
        return self.objectives == 1 and not self.has_constraints and not self.noisy

    @property
    def leaves_points_alone(self) -> bool:
        """Whether its methods are known not to change their arguments, so that they need no copies."""
        return self.is_compiled

    @property
    def signs(self) -> Vector:
        """For each objective, the factor that makes lower better. Reading it checks what the problem declares."""
        settings.check("objectives", self.objectives, int, low=1, high=limits.OBJECTIVES)
        settings.check("noisy", self.noisy, bool)
        settings.check("maximize", self.maximize, bool | Sequence[bool])
        if np.ndim(self.maximize) and np.size(self.maximize) != self.objectives:
            raise MetanetError(f"maximize must be True or False, or list one for each of {self.objectives} objectives.")
        if self.noisy and self.objectives > 1:
            raise MetanetError("A noisy problem can have only one objective: a front would hold the luckiest points.")
        return np.where(self.maximize, -1.0, np.ones(self.objectives))

    @cached_property
    def has_constraints(self) -> bool:
        """Whether it defines `constraints`."""
        return self.defines("constraints")

    @property
    def takes_key(self) -> bool:
        """Whether it is given a key for each generation."""
        return self.noisy and any(self.takes(method, "key") for method in KEYED_METHODS)

    @cached_property
    def gradient_cost(self) -> int | None:
        """Evaluations charged for `gradient`: 1 unless it is set, and None without a gradient."""
        return 1 if self.defines("gradient") else None

    @cached_property
    def normal_equations_cost(self) -> int | None:
        """Evaluations charged for `normal_equations`: `dim` unless it is set, and None without them."""
        return self.dim if self.defines("normal_equations") and self.signs.item(0) > 0 else None

    @cached_property
    def has_residuals(self) -> bool:
        """Whether it defines `residuals`. They are of no use where higher is better."""
        return self.defines("residuals") and self.signs.item(0) > 0

    @cached_property
    def has_validation(self) -> bool:
        """Whether it defines `validate`."""
        return self.defines("validate")

    @cached_property
    def costs(self) -> Costs | None:
        """Unless it is set, validating a point is taken to cost as much as evaluating it."""
        return Costs(1e3, 1e3, 1e3) if self.has_validation else None
