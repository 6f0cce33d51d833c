"""What `compare` returns: the results, with their verdict and report."""

from pathlib import Path

from metanet.core.support.files import PathLike, local_path
from metanet.study.folder import StudyFolder
from metanet.study.report import Report
from metanet.study.results import Results
from metanet.study.verdicts import verdict


class Study(Results):
    """The outcome of `compare` or `sweep`. Printing it gives its set-up, the main table and the verdict."""

    def __repr__(self) -> str:
        return f"<Study: {len(self.runs):,} runs of {', '.join(self.algorithms)} on {', '.join(self.datasets)}>"

    def __str__(self) -> str:
        return str(self.report())

    @property
    def verdict(self) -> str:
        """What the statistics show, in words."""
        return "\n".join(verdict(self))

    def report(self) -> Report:
        """The verdict, tables and figures."""
        from metanet.study.comparison_report import comparison_report  # it loads matplotlib, which is slow

        return comparison_report(self)

    def save_report(self, folder: PathLike) -> None:
        """Writes `report.html`, `runs.csv`, and the tables and figures as files."""
        self.report().save(folder, self)
        self.save_runs(Path(folder) / "runs.csv")


def load_study(folder: PathLike) -> Study:
    """The study that was last run in a folder, finished or not. Nothing is run, and no code is read from it.

    `folder` may also be the path of a design file in a study's folder, such as `study-format-1.json`.
    """
    path = local_path(folder)
    stored = StudyFolder(path.parent, path.name) if path.is_file() else StudyFolder(folder)
    return Study(stored.read_design(), stored.read_records())
