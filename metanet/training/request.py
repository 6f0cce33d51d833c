"""What the user asked `train` for."""

from dataclasses import dataclass

from metanet.core.running.stopping import positive_count
from metanet.core.support import limits, settings
from metanet.core.support.errors import MetanetError, unknown_name
from metanet.core.support.files import PathLike
from metanet.data.dataset import Dataset
from metanet.network.architecture import ACTIVATIONS, Hidden, hidden_sizes
from metanet.network.grid import check_bits
from metanet.network.objective import Loss


@dataclass
class Request:
    """The checked arguments of `train`. None leaves a choice to the algorithm."""

    data: Dataset
    hidden: Hidden
    activation: str | None
    loss: Loss | None
    bits: int | None
    flash: int | None
    budget: int | None
    seconds: float | None
    seed: int
    checkpoint: PathLike | None
    threads: int
    progress: bool

    def __post_init__(self) -> None:
        self.hidden = None if self.hidden is None else hidden_sizes(self.hidden)
        self.budget = positive_count("budget", self.budget)
        settings.check("seconds", self.seconds, "float | None", above=0)
        settings.check("threads", self.threads, "int", low=1, high=limits.THREADS)
        check_bits(self.bits)
        if self.activation is not None and self.activation not in list(ACTIVATIONS):
            raise unknown_name("activation", self.activation, ACTIVATIONS)
        self.flash = None if self.flash is None else int(self.flash)


def check_flash(flash: int | None, activation: str | None = None, is_auto: bool = True) -> None:
    settings.check("flash", flash, "int | None", low=1, high=2**32)
    if flash is not None and not is_auto:
        raise MetanetError("flash chooses a network as well as its weights, so it needs the algorithm auto.")
    if flash is not None and activation not in (None, "relu"):
        raise MetanetError(f"With flash, the hidden units are relu; they cannot be {activation}.")
