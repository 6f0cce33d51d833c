"""M. T. Hagan and M. B. Menhaj, "Training feedforward networks with the Marquardt algorithm" (1994)."""

import math
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

import metanet
from metanet import MetanetError, Points, Problem, Vector, require_memory, setting
from metanet_gradient.descent import Descent

MOST_WEIGHTS = 5_000  # Each step solves a dim × dim system: at this size, 10¹¹ operations.
DIFFERENCE = 1.5e-8  # The square root of float64's precision.
TOLERANCE, PATIENCE = 1e-10, 20


@dataclass
class LevenbergMarquardt(Descent):
    """Levenberg-Marquardt: few, costly steps on a sum of squares with up to 5,000 weights.

    Source: Hagan and Menhaj (1994). A step solves (JᵀJ + μI)·δ = −Jᵀr for the residuals r and their Jacobian J. μ
    starts at `damping`. It is divided by `factor` when the step lowers the loss; otherwise it is multiplied, and the
    step is tried again. It starts in ±`init_range`: by default the problem's range, or else ±1.

    Left open by the source: a network supplies JᵀJ itself. On a function with `residuals=`, J comes from forward
    differences, at one evaluation a coordinate. Steps are projected onto the bounds, and a coordinate that presses on
    one is held there. It restarts from a random point after 20 trials without gain.

    Attributes:
        damping: The first μ.
        factor: Divides μ after a good step, and multiplies it after a bad one.
    """

    damping: float = setting(0.01, above=0)
    factor: float = setting(10.0, above=1)

    def require_derivatives(self, source: Problem) -> None:
        if source.normal_equations_cost is None and not source.has_residuals:
            raise MetanetError(
                f"{self.name} needs the gradient of a sum of squares: a smooth network with loss='sse', "
                "or a FunctionProblem with residuals=. This problem is neither."
            )
        require_memory(5 * 8.0 * source.dim**2, f"{self.name} on {source.dim:,} weights")
        if source.dim > MOST_WEIGHTS:
            raise MetanetError(
                f"{self.name} takes at most {MOST_WEIGHTS:,} weights, since a step's time grows with their cube; "
                f"this problem has {source.dim:,}. Use lbfgs."
            )

    def begin(self) -> None:
        self.mu = float(self.damping)
        self.equations: tuple[Points, Vector] | None = None
        self.columns: list[Vector] = []
        if self.problem.source.normal_equations_cost:
            self._linearise()
        else:
            self.f, self.residuals = self._score(self.x)
            require_memory(16.0 * self.residuals.size * len(self.x), f"The Jacobian in {self.name}")
        if not math.isfinite(self.f):
            self.restart()

    def step(self) -> None:
        if self.equations is None:
            self._linearise()
            return
        trial = self.x + self._solve(*self.equations)
        f, residuals = self._score(trial)
        if f < self.f:
            self.x, self.f, self.residuals, self.equations = trial, f, residuals, None
            self.mu = max(self.mu / self.factor, 1e-20)
        else:
            self.mu *= self.factor
        if self.stalled(TOLERANCE, PATIENCE):
            self.restart()

    def _score(self, x: Vector) -> tuple[float, Vector]:
        if self.problem.source.normal_equations_cost:
            f, residuals = float(self.problem.evaluate(x)[0]), np.empty(0)
        else:
            f, residuals = self.problem.residuals(x)
        return f, residuals

    def _linearise(self) -> None:
        """Finds JᵀJ and Jᵀr at `x`, or one more column of J."""
        if cost := self.problem.source.normal_equations_cost:
            with metanet.serial_blas():
                self.f, curvature, slopes = self.problem.normal_equations(self.x)
            self.owe(cost)
            self.equations = curvature, slopes
            return
        index, probe = len(self.columns), self.x.copy()
        inward = 1 if self.high[index] - probe[index] >= min(probe[index] - self.low[index], 1) else -1
        probe[index] += inward * DIFFERENCE * max(1, abs(probe[index]))
        _, residuals = self._score(probe)
        with np.errstate(all="ignore"):
            self.columns.append((residuals - self.residuals) / (probe[index] - self.x[index]))
            if len(self.columns) == len(self.x):
                transposed, self.columns = np.array(self.columns), []
                transposed[~np.isfinite(transposed)] = 0.0
                with metanet.serial_blas():
                    self.equations = transposed @ transposed.T, transposed @ self.residuals

    def _solve(self, curvature: Points, slopes: Vector) -> Vector:
        free = ~(((self.x <= self.low) & (slopes > 0)) | ((self.x >= self.high) & (slopes < 0)))
        damped = curvature[np.ix_(free, free)].astype(np.float64, copy=False)
        damped[np.diag_indices(len(damped))] += self.mu
        delta = np.zeros(len(slopes))
        # A step of zero fails like any other, and the larger μ that follows mends a singular system.
        with metanet.serial_blas(), suppress(np.linalg.LinAlgError):
            delta[free] = np.linalg.solve(damped, -slopes[free])
        return np.where(np.isfinite(delta), delta, 0.0)
