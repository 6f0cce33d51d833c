"""Running experiments into a study: only what is missing, and each run stored as it ends."""

import platform
import shlex
import sys
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from importlib import import_module
from importlib.metadata import version
from typing import Any, Self

from msgspec import structs

from metanet.core.naming import registry
from metanet.core.running.progress import new_bar
from metanet.core.support import limits, settings
from metanet.core.support.errors import MetanetError
from metanet.core.support.files import PathLike
from metanet.study.experiment import Experiment
from metanet.study.folder import StudyFolder
from metanet.study.records import Cell, Design, Outcomes
from metanet.study.report import Report
from metanet.study.results import Study
from metanet.study.scheduling import perform_all
from metanet.study.wording import counted, printable

_PACKAGES = ("metanet-opt", "numpy", "scipy", "numba")


class Lab:
    """Runs a study's experiments. A study plugin is given one, and may call `run` once for each of its stages.

    It holds its folder until its `with` block ends. An exception there carries the study so far as `.result`.
    """

    def __init__(
        self,
        command: str = "",
        *,
        folder: PathLike | None = None,
        seed: int = 0,
        jobs: int | None = None,
        scheduler: str | None = None,
        progress: bool = False,
    ) -> None:
        settings.check("seed", seed, "int", low=0, high=2**62)
        settings.check("jobs", None if jobs == -1 else jobs, "int | None", low=1, high=limits.THREADS)
        settings.check("scheduler", scheduler, "str | None")
        if jobs is not None and scheduler is not None:
            raise MetanetError("Give jobs or a scheduler, not both: a cluster's workers decide how many runs it does.")
        self.seed, self.jobs, self.scheduler = int(seed), None if jobs == -1 else jobs, scheduler
        self.progress = progress
        versions = {"Python": platform.python_version()} | {name: version(name) for name in _PACKAGES}
        self.design = Design(printable(command), self.seed, versions)
        self.folder = None if folder is None else StudyFolder(folder)
        self._outcomes: Outcomes = {}
        self._holding = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: Any, _traceback: object) -> None:
        with self._holding:
            if error is None or not self.design.cells:
                return
            error.result = study = self.study
            if self.folder is not None and isinstance(error, KeyboardInterrupt):
                with suppress(MetanetError):
                    study.save_runs(self.folder.path / "runs.csv")
                self.notify(f"{counted(len(study.runs), 'finished run')} saved. The same command does the rest.")

    @property
    def study(self) -> Study:
        """Everything that has been asked of this lab so far."""
        return Study(self.design, self._outcomes)

    def notify(self, notice: str) -> None:
        """Tells a user who is watching the progress."""
        if self.progress:
            print(notice, file=sys.stderr)

    def run(self, experiments: Sequence[Experiment]) -> Study:
        """Performs the runs that are not stored yet, or that failed, and returns the study of these experiments."""
        runs = sum(experiment.runs for experiment in experiments) + sum(len(cell.seeds) for cell in self.design.cells)
        if runs > limits.STUDY_RUNS:
            raise MetanetError(f"A study can have at most {limits.STUDY_RUNS:,} runs; this asks for {runs:,}.")
        for experiment in experiments:
            experiment.check()
        cells = [experiment.cell(self.seed) for experiment in experiments]
        # Only now, so that a mistake leaves no folder behind.
        if self.folder is not None and not self.design.cells:
            self._holding.enter_context(self.folder.claimed(self.notify))
            self._outcomes = self.folder.read_outcomes()
        self.design.subjects |= {experiment.dataset: experiment.subject() for experiment in experiments}
        self.design.cells += cells
        if self.folder is not None:
            self.folder.write_design(self.design)
        self._perform_missing(experiments, cells)
        return Study(structs.replace(self.design, cells=cells), self._outcomes)

    def publish(self, report: Report) -> None:
        """Writes the report, its tables and figures, and `runs.csv`, if there is a folder."""
        if self.folder is not None:
            study = self.study
            study.save_runs(self.folder.path / "runs.csv")
            report.save(self.folder.path, study)
            self.notify(f"Report: {self.folder.path / 'report.html'}")

    def _load_report(self) -> None:
        """The report's libraries take two seconds to import, which need not come after the runs."""
        if self.folder is not None:
            for module in ("metanet.study.comparison_report", "matplotlib.backends.backend_pdf"):
                import_module(module)

    def _perform_missing(self, experiments: Sequence[Experiment], cells: list[Cell]) -> None:
        # First runs first: an interrupted study is then balanced, and the time left is soon a fair estimate.
        places = sorted((run, index, seed) for index, cell in enumerate(cells) for run, seed in enumerate(cell.seeds))
        wanted = {(cells[index].identity, seed): (index, seed) for _, index, seed in places}
        tasks = [task for key, task in wanted.items() if key not in self._outcomes or self._outcomes[key].error]
        if stored := len(wanted) - len(tasks):
            self.notify(f"{counted(stored, 'run')} of {len(wanted):,} already stored.")
        if not tasks:
            return
        with (
            closing(
                perform_all(experiments, tasks, self.jobs, self.scheduler, self.notify, self._load_report)
            ) as finished,
            new_bar(total=len(tasks), unit="run", smoothing=0, dynamic_ncols=True, disable=not self.progress) as bar,
        ):
            for (index, seed), outcome in finished:
                self._outcomes[cells[index].identity, seed] = outcome
                if self.folder is not None:
                    self.folder.append(cells[index].identity, seed, outcome)
                bar.update()


def reproduce(
    name: str,
    *,
    full: bool = False,
    folder: PathLike | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
) -> tuple[Report, Study]:
    """Runs a registered study, and returns its report and its runs. The other arguments are those of `compare`."""
    settings.check("A study's name", name, "str")
    conduct = registry.studies().factory(name)
    command = shlex.join(["metanet", "reproduce", name, *["--full"] * bool(full), "--seed", str(seed), "-o", "study"])
    lab = Lab(command, folder=folder, seed=seed, jobs=jobs, scheduler=scheduler, progress=progress)
    with lab:
        report = conduct(lab, full)
        lab.publish(report)
    return report, lab.study
