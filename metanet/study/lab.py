"""`Lab`: performs those runs of a study that are not stored yet, and stores each as it ends."""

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
from metanet.core.support.fingerprints import digest
from metanet.core.support.interrupts import termination_as_interrupt
from metanet.study import stored_runs
from metanet.study.experiment import Experiment
from metanet.study.folder import OLD_DESIGN, OLD_SPLITS, StudyFolder
from metanet.study.formats import counted, printable
from metanet.study.records import Cell, Records, RunPlan, RunRecord, StudyDesign
from metanet.study.report import Report
from metanet.study.scheduling import Finished, Task, perform_all
from metanet.study.study import Study

_PACKAGES = ("metanet-opt", "numpy", "scipy", "numba")


class Lab:
    """Runs a study's experiments. A study plugin is given one, and may call `run` once for each of its stages.

    It locks its folder until its `with` block ends. An exception there carries the study so far as `.result`.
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
        self.design = StudyDesign(printable(command), self.seed, versions)
        self.folder = None if folder is None else StudyFolder(folder)
        self._records: Records = {}
        self._by_settings: dict[str, list[Experiment]] = {}
        self._identities: dict[str, str] = {}
        self._is_claimed = False
        self._exit_stack = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: Any, _traceback: object) -> None:
        with self._exit_stack:
            if error is None or not self.design.cells:
                return
            error.result = study = self.study
            if self.folder is not None and isinstance(error, KeyboardInterrupt):
                with suppress(MetanetError):
                    study.save_runs(self.folder.path / "runs.csv")
                self.notify(f"{counted(len(study.runs), 'finished run')} saved. The same command does the rest.")

    @property
    def study(self) -> Study:
        """The study of all the experiments that `run` has been given so far."""
        return Study(self.design, self._records)

    def notify(self, notice: str) -> None:
        """Prints a notice to stderr, if `progress` is on."""
        if self.progress:
            print(notice, file=sys.stderr)

    def run(self, experiments: Sequence[Experiment]) -> Study:
        """Performs the runs that are not stored yet, or that failed, and returns the study of these experiments."""
        runs = sum(len(each.splits) for each in experiments) + sum(len(cell.seeds) for cell in self.design.cells)
        if runs > limits.STUDY_RUNS:
            raise MetanetError(f"A study can have at most {limits.STUDY_RUNS:,} runs; this asks for {runs:,}.")
        for experiment in experiments:
            experiment.check()
        cells = [experiment.cell(self.seed) for experiment in experiments]
        by_dataset = {cell.dataset: (experiment, cell) for experiment, cell in zip(experiments, cells, strict=True)}
        subjects = {name: experiment.subject(cell) for name, (experiment, cell) in by_dataset.items()}
        self._claim_folder()  # only now, so that a mistake leaves no folder behind
        self._assign_identities(experiments, cells)
        self.design.subjects |= subjects
        self.design.cells += cells
        if self.folder is not None:
            self.folder.write_design(self.design)
        self._perform_missing(experiments, cells)
        return Study(structs.replace(self.design, cells=cells), self._records)

    def publish(self, report: Report) -> None:
        """Writes the report, its tables and figures, and `runs.csv`, if there is a folder."""
        if self.folder is not None:
            study = self.study
            study.save_runs(self.folder.path / "runs.csv")
            report.save(self.folder.path, study)
            self.notify(f"Report: {self.folder.path / 'report.html'}")

    def _claim_folder(self) -> None:
        if self.folder is None or self._is_claimed:
            return
        self._exit_stack.enter_context(termination_as_interrupt())
        self._exit_stack.enter_context(self.folder.claimed(self.notify))
        self._records, self._is_claimed = self.folder.read_records(), True
        if self.folder.keep_old_design():
            kept = self.folder.path / OLD_DESIGN
            self.notify(f"The study here is in format 1, so its runs are not reused. It opens as {kept}. {OLD_SPLITS}")

    def _assign_identities(self, experiments: Sequence[Experiment], cells: list[Cell]) -> None:
        """Gives each cell the identity of stored runs that can be reused, or else a new one."""
        keys = [self._key(experiment, cell) for experiment, cell in zip(experiments, cells, strict=True)]
        taken = stored_runs.identities_by_key(self._records)
        # For each key that this lab has not met yet, the index of one experiment that has it.
        new_keys = {key: index for index, key in enumerate(keys) if key not in self._identities}
        stored = {
            index: stored_runs.StoredRuns(experiments[index], cells[index].plans(), taken[key], self._records)
            for key, index in new_keys.items()
        }
        repeated = self._repeat_for_checking(experiments, stored)
        for key, index in new_keys.items():
            identity = stored[index].reusable_identity(repeated[index])
            if identity is None:
                identity = stored_runs.new_identity(key, taken[key])
                for plan, record in repeated[index].items():
                    self._store(identity, plan, record)
                if stored[index]:
                    self.notify(stored[index].why_not_reused())
            self._identities[key] = identity
        for cell, key in zip(cells, keys, strict=True):
            cell.identity = self._identities[key]

    def _repeat_for_checking(
        self, experiments: Sequence[Experiment], stored: dict[int, stored_runs.StoredRuns]
    ) -> dict[int, dict[RunPlan, RunRecord]]:
        """Performs some stored runs again. Both `stored` and the result are by the index of the experiment."""
        repeated: dict[int, dict[RunPlan, RunRecord]] = {index: {} for index in stored}
        tasks = [(index, plan) for index, runs in stored.items() for plan in runs.to_repeat()]
        if tasks:
            self.notify(f"Checking the stored runs, by doing {len(tasks):,} of them again.")
            for (index, plan), record in self._perform(experiments, tasks):
                repeated[index][plan] = record
        return repeated

    def _key(self, experiment: Experiment, cell: Cell) -> str:
        """A hash of the settings. Experiments with equal settings but different code objects get different keys."""
        alike = self._by_settings.setdefault(cell.identity, [])
        matches = (n for n, other in enumerate(alike) if stored_runs.have_the_same_code(other, experiment))
        number = next(matches, len(alike))
        if number == len(alike):
            alike.append(experiment)
        behaviour = None if self.folder is None else stored_runs.behaviour_hash(experiment)
        return digest(cell.identity, number, behaviour)[:24]

    def _perform_missing(self, experiments: Sequence[Experiment], cells: list[Cell]) -> None:
        # Every experiment's first run, then every second run: an interrupted study is then balanced, and the time
        # left is soon a fair estimate.
        in_order = sorted((n, index, plan) for index, cell in enumerate(cells) for n, plan in enumerate(cell.plans()))
        wanted = {(cells[index].identity, plan.seed): (index, plan) for _, index, plan in in_order}
        tasks = [task for key, task in wanted.items() if key not in self._records or self._records[key].error]
        if len(tasks) < len(wanted):
            self.notify(f"{counted(len(wanted) - len(tasks), 'run')} of {len(wanted):,} already stored.")
        if tasks:
            with closing(self._perform(experiments, tasks)) as finished:
                for (index, plan), record in finished:
                    self._store(cells[index].identity, plan, record)

    def _perform(self, experiments: Sequence[Experiment], tasks: list[Task]) -> Finished:
        work = perform_all(experiments, tasks, self.jobs, self.scheduler, self.notify, self._import_matplotlib)
        with (
            closing(work) as finished,
            new_bar(total=len(tasks), unit="run", smoothing=0, dynamic_ncols=True, disable=not self.progress) as bar,
        ):
            for each in finished:
                yield each
                bar.update()

    def _store(self, identity: str, plan: RunPlan, record: RunRecord) -> None:
        self._records[identity, plan.seed] = record
        if self.folder is not None:
            self.folder.append(identity, plan.seed, record)

    def _import_matplotlib(self) -> None:
        """Imports matplotlib while the workers run, which saves a second when the report is written."""
        if self.folder is not None:
            for module in ("metanet.study.comparison_report", "matplotlib.backends.backend_pdf"):
                import_module(module)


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
    run_study = registry.studies().factory(name)
    flags = ["--full"] if full else []
    command = shlex.join(["metanet", "reproduce", name, *flags, "--seed", str(seed), "-o", "study"])
    lab = Lab(command, folder=folder, seed=seed, jobs=jobs, scheduler=scheduler, progress=progress)
    with lab:
        report = run_study(lab, full)
        lab.publish(report)
    return report, lab.study
