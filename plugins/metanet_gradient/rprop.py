"""M. Riedmiller and H. Braun, "A direct adaptive method for faster backpropagation learning" (1993)."""

import math
from dataclasses import dataclass

import numpy as np

from metanet import setting
from metanet_gradient.descent import Descent

TOLERANCE, PATIENCE = 1e-10, 100


@dataclass
class Rprop(Descent):
    """Resilient backpropagation: each weight has its own step size, and only the gradient's sign is used.

    Source: Riedmiller and Braun (1993). A weight's step starts at `first_step`, is multiplied by `grow` while its
    slope keeps its sign and by `shrink` when the sign flips, and stays between `min_step` and `max_step`. It starts in
    ±`init_range`: by default the problem's range, or else ±1.

    Of the published variants this is the one without backtracking, iRprop− in Igel and Hüsken's terms: a weight whose
    slope has flipped rests for one iteration. It restarts from a random point after 100 iterations without gain.

    Attributes:
        first_step: Each weight's first step size.
        grow: Multiplies a step while its slope keeps its sign.
        shrink: Multiplies a step when its slope changes sign.
        min_step: The smallest step size.
        max_step: The largest step size.
    """

    first_step: float = setting(0.1, above=0)
    grow: float = setting(1.2, low=1)
    shrink: float = setting(0.5, above=0, high=1)
    min_step: float = setting(1e-6, low=0)
    max_step: float = setting(50.0, above=0)

    def begin(self) -> None:
        self.sizes, self.signs = np.full(len(self.x), float(self.first_step)), np.zeros(len(self.x))
        self.step()

    def step(self) -> None:
        self.x = self.x - self.signs * self.sizes
        self.f, gradient = self.gradient(self.x)
        signs = np.sign(gradient)
        if not math.isfinite(self.f + signs.sum()) or not np.count_nonzero(signs) or self.stalled(TOLERANCE, PATIENCE):
            self.restart()
            return
        agreement = signs * self.signs
        self.sizes *= np.where(agreement > 0, self.grow, np.where(agreement < 0, self.shrink, 1.0))
        np.minimum(np.maximum(self.sizes, self.min_step), self.max_step, out=self.sizes)
        self.signs = np.where(agreement < 0, 0.0, signs)
