"""The progress bar."""

import sys
from typing import Any

from tqdm import auto

from metanet.core.running.result import Progress


def new_bar(**options: Any) -> Any:
    """A tqdm bar. It is seldom redrawn in a log file, where every redraw stays."""
    return auto.tqdm(mininterval=0.1 if sys.stderr.isatty() or "ipykernel" in sys.modules else 10, **options)


class ProgressBar:
    """Counts evaluations on stderr, with a note on how the search is doing."""

    def __init__(self, label: str, budget: int | None, done: int = 0, is_score: bool = False) -> None:
        self._words = ("best", "validation") if is_score else ("best loss", "validation error")
        self._bar = new_bar(desc=label, total=budget, initial=done, unit="eval", unit_scale=True, miniters=0)

    def show(self, evaluations: int, progress: Progress | None) -> None:
        if progress is not None:
            self.note(progress.f, progress.validation)
        self._bar.update(evaluations - self._bar.n)

    def note(self, loss: float, error: float | None) -> None:
        validation = "" if error is None else f", {self._words[1]} {error:.4g}"
        self._bar.set_postfix_str(f"{self._words[0]} {loss:.5g}{validation}", refresh=False)

    def close(self) -> None:
        self._bar.close()
