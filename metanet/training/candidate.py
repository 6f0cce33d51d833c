"""The hyperparameters that `auto` chooses among."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Candidate:
    """One choice of hyperparameters: a network's shape, and how to fit it.

    Its repr seeds each fit and names it in a checkpoint. Renaming the class or a field would change seeded results.

    Attributes:
        penalty: "l1" or "l2".
        level: The penalty's strength is 10^(level/2).
        iterations: Of L-BFGS.
        scaling: "numbers" standardises all inputs but binary ones, "all" those too, and "none" only centres them.
        cap: A bound on the output weights. It drives hidden units to saturate, with a wide margin.
        sweeps: The length of any hill climb that follows L-BFGS, in moves per weight.
    """

    hidden: tuple[int, ...]
    activation: str
    penalty: str
    level: int = 0
    iterations: int = 200
    scaling: str = "numbers"
    cap: float | None = None
    sweeps: float = 0

    @property
    def strength(self) -> float:
        return 10 ** (self.level / 2)

    @property
    def penalties(self) -> dict[str, Any]:
        """The penalty as an argument of `NeuralNetProblem`."""
        return {self.penalty: self.strength}

    def __str__(self) -> str:
        shape = f"{'+'.join(map(str, self.hidden))} {self.activation} units" if self.hidden else "no hidden layer"
        cap = "" if self.cap is None else f", output weights within ±{self.cap:g}"
        return f"{shape}, {self.penalty.upper()} {self.strength:.2g}{cap}"
