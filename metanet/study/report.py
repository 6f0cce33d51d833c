"""A report: its parts, and how they are written as one HTML file, and as CSV, LaTeX, SVG and PDF."""

import base64
import io
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from metanet.core.support.errors import MetanetError
from metanet.core.support.files import PathLike, local_path, replacing
from metanet.data.writing import write_csv
from metanet.study.formats import counted, slug
from metanet.study.results import Results
from metanet.study.tables import ReportTable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LINKED_FILE = re.compile(r'href="((?:figures|tables)/[a-z0-9-]+\.(?:svg|pdf|csv|tex))"')


@dataclass(eq=False)
class Picture:
    """A figure, which is drawn only when the report is saved. `name` names its files."""

    name: str
    caption: str
    draw: Callable[[], "Figure"]


@dataclass(eq=False)
class Section:
    """A titled part of a report. It shows its paragraphs first, then its tables, then its pictures."""

    title: str
    parts: Sequence[str | ReportTable | Picture]


@dataclass(eq=False)
class Report:
    """What a study found. Printing it gives the title, the set-up, the first table and the verdict.

    Attributes:
        verdict: Its first paragraphs.
        table: If given, written as `table.csv`.
        setup: What was run, as short facts by their headings.
    """

    title: str
    verdict: Sequence[str]
    sections: Sequence[Section]
    table: pd.DataFrame | None = None
    setup: Mapping[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        tables = [part for section in self.sections for part in section.parts if isinstance(part, ReportTable)]
        width = max(map(len, self.setup), default=0) + 1
        facts = [f"  {name + ':':{width}} {fact}" for name, fact in self.setup.items()]
        blocks = ["\n".join([self.title, *facts])]
        if tables:
            blocks += [tables[0].caption, str(tables[0])]
        return "\n\n".join([*blocks, "\n".join(self.verdict)])

    def save(self, folder: PathLike, study: Results) -> None:
        """Writes `report.html`, with the command, failures and data of `study`, and the files it links to."""
        import jinja2

        files = _Files(local_path(folder))
        loader = jinja2.PackageLoader("metanet.study", ".")
        environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
        sections = [
            {
                "title": section.title,
                "paragraphs": [part for part in section.parts if isinstance(part, str)],
                "tables": [(part, files.add_table(part)) for part in section.parts if isinstance(part, ReportTable)],
                "pictures": [(part, *files.add_picture(part)) for part in section.parts if isinstance(part, Picture)],
            }
            for section in (*self.sections, *_failures(study))
        ]
        page = environment.get_template("report.html.jinja").render(
            report=self, sections=sections, design=study.design, alerts=alerts(study)
        )
        if self.table is not None:
            write_csv(self.table, files.folder / "table.csv")
        files.replace_page(page)


def alerts(study: Results) -> list[str]:
    """A warning if any runs failed, and another if any have not finished."""
    planned, failures = sum(len(cell.seeds) for cell in study.design.cells), study.failures
    found = []
    if len(failures):
        first = failures.iloc[0]
        found.append(
            f"{len(failures):,} of {counted(planned, 'run')} failed, and the statistics leave them out. "
            f"The first, {first.algorithm} on {first.dataset}: {first.error}"
        )
    if planned > len(study.runs):
        found.append(f"Only {len(study.runs):,} of {counted(planned, 'run')} have finished.")
    return found


def _failures(study: Results) -> list[Section]:
    counts = study.failures.groupby(["dataset", "algorithm", "error"], sort=False).size().reset_index(name="runs")
    table = ReportTable("failures", "Failed runs. The same command tries them again.", counts)
    return [Section("Failures", [table])] if len(counts) else []


class _Files:
    """Writes a report's page, tables and figures, under file names that are unique and safe on any system."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._stems: set[str] = set()
        try:
            for kind in ("tables", "figures"):
                (folder / kind).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise MetanetError(f"Cannot write a report in {folder}: {error.strerror or error}.") from error

    def add_table(self, table: ReportTable) -> str:
        stem = self._stem("tables", table.name)
        write_csv(table.frame if table.numbers is None else table.numbers, self.folder / f"{stem}.csv")
        self._write(f"{stem}.tex", table.latex(Path(stem).name).encode())
        return stem

    def add_picture(self, picture: Picture) -> tuple[str, str]:
        """Writes it as SVG and PDF. Returns their path without the suffix, and the SVG in base 64 for the page."""
        import matplotlib

        stem, svg, pdf = self._stem("figures", picture.name), io.BytesIO(), io.BytesIO()
        style: Any = {"svg.fonttype": "none", "svg.hashsalt": "metanet", "pdf.fonttype": 42, "text.usetex": False}
        # The warnings are of glyphs that the PDF's font lacks; a browser finds them elsewhere.
        with matplotlib.rc_context(style), warnings.catch_warnings(action="ignore"):
            figure = picture.draw()
            figure.savefig(svg, format="svg", metadata={"Date": None})
            figure.set_layout_engine(None)  # laying it out again would cost as much as drawing it
            figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        self._write(f"{stem}.svg", svg.getvalue())
        self._write(f"{stem}.pdf", pdf.getvalue())
        return stem, base64.b64encode(svg.getvalue()).decode()

    def replace_page(self, page: str) -> None:
        """Also deletes the files that only the old page linked to, since they would pass for this study's results."""
        path = self.folder / "report.html"
        earlier = path.read_text("utf-8", errors="replace") if path.is_file() else ""
        self._write(path.name, page.encode())
        for name in set(_LINKED_FILE.findall(earlier)) - set(_LINKED_FILE.findall(page)):
            (self.folder / name).unlink(missing_ok=True)

    def _stem(self, kind: str, name: str) -> str:
        stem = plain = f"{kind}/{slug(name)}"
        while stem in self._stems:
            stem = f"{plain}-{len(self._stems)}" if stem == plain else f"{stem}-2"
        self._stems.add(stem)
        return stem

    def _write(self, name: str, content: bytes) -> None:
        with replacing(self.folder / name) as draft:
            draft.write_bytes(content)
