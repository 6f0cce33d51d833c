"""What the user asked `train` for."""

from dataclasses import dataclass

from metanet.core.running.stopping import whole
from metanet.core.support import limits, settings
from metanet.core.support.errors import unknown_name
from metanet.core.support.files import PathLike
from metanet.data.dataset import Dataset
from metanet.network.architecture import ACTIVATIONS, Hidden, hidden_sizes
from metanet.network.grid import check_bits
from metanet.network.objective import Loss


@dataclass
class Request:
    """None leaves a choice to the algorithm."""

    data: Dataset
    hidden: Hidden
    activation: str | None
    loss: Loss | None
    bits: int | None
    budget: int | None
    seconds: float | None
    seed: int
    checkpoint: PathLike | None
    threads: int
    progress: bool

    def __post_init__(self) -> None:
        self.hidden = None if self.hidden is None else hidden_sizes(self.hidden)
        self.budget = whole("budget", self.budget)
        settings.check("seconds", self.seconds, "float | None", above=0)
        settings.check("threads", self.threads, "int", low=1, high=limits.THREADS)
        check_bits(self.bits)
        if self.activation is not None and self.activation not in list(ACTIVATIONS):
            raise unknown_name("activation", self.activation, ACTIVATIONS)
