"""A report's table, and its formatting as plain text and as LaTeX."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from metanet.study.formats import MISSING, number, printable, slug

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}", "–": "--", "±": r"$\pm$"}
    | {"²": r"\textsuperscript{2}", "†": r"\dag{}"}
)
_SHRINK_TO_FIT = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
_NUMERIC = re.compile(rf"[-+\d.,e()† {MISSING}]*")


@dataclass(eq=False)
class ReportTable:
    """A table in a report.

    Attributes:
        name: Names its files, and its label in LaTeX.
        bold: (row, column) positions.
        formats: By column, a function that turns a value into text.
        folded: Collapsed on the HTML page until it is clicked.
        numbers: Goes into the CSV file in place of `frame`, if that holds text such as "1.87 (0.14)".
    """

    name: str
    caption: str
    frame: pd.DataFrame
    bold: Collection[tuple[int, int]] = ()
    formats: Mapping[str, Callable[[Any], str]] = field(default_factory=dict)
    folded: bool = False
    numbers: pd.DataFrame | None = None

    def __str__(self) -> str:
        rows = [self.header(), *self.rows()]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        pads = [str.rjust if numeric else str.ljust for numeric in self.numeric()]
        lines = (
            "  ".join(pad(cell, width) for pad, cell, width in zip(pads, row, widths, strict=True)).rstrip()
            for row in rows
        )
        return "\n".join(lines)

    def header(self) -> list[str]:
        return [*map(printable, self.frame.columns)]

    def rows(self) -> list[list[str]]:
        """The cells as they are shown."""
        formats = [self.formats.get(name, _default_format) for name in self.frame.columns]
        cells = self.frame.astype(object).to_numpy()
        return [[printable(as_text(cell)) for as_text, cell in zip(formats, row, strict=True)] for row in cells]

    def numeric(self) -> list[bool]:
        """For each column, whether it holds only numbers, and so is aligned to the right."""
        rows = self.rows()
        return [all(_NUMERIC.fullmatch(row[column]) for row in rows) for column in range(self.frame.shape[1])]

    def latex(self, label: str = "") -> str:
        """A `table` for the booktabs and graphicx packages, labelled "tab:" and `label`, or else its name."""

        def line(row: int, cells: list[str]) -> str:
            escaped = [cell.translate(_LATEX) for cell in cells]
            texts = [rf"\textbf{{{text}}}" if (row, at) in self.bold else text for at, text in enumerate(escaped)]
            return " & ".join(texts) + r" \\"

        header, rows = self.header(), self.rows()
        columns = "".join(map(_latex_column, self.numeric(), zip(header, *rows, strict=True)))
        lines = [
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{printable(self.caption).translate(_LATEX)}}}",
            rf"\label{{tab:{slug(label or self.name)}}}",
            _SHRINK_TO_FIT,
            rf"\begin{{tabular}}{{{columns}}}",
            r"\toprule",
            line(-1, header),
            r"\midrule",
            *(line(row, cells) for row, cells in enumerate(rows)),
            r"\bottomrule",
            r"\end{tabular}}",
            r"\end{table}",
        ]
        return "\n".join(lines) + "\n"


#: The name under which study plugins import it from `metanet.study`.
Table = ReportTable


def _latex_column(numeric: bool, cells: tuple[str, ...]) -> str:
    """A column's alignment. Long text is wrapped, or the table would have to shrink too far."""
    if numeric:
        return "r"
    return r"p{0.55\linewidth}" if max(map(len, cells)) > 40 else "l"


def _default_format(cell: Any) -> str:
    if cell is None or cell is pd.NA:
        return MISSING
    if isinstance(cell, float):
        return number(cell)
    return f"{cell:,}" if type(cell) is int else str(cell)
