"""A report's table, and how it is spelt as plain text and as LaTeX."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from metanet.study.wording import MISSING, number, printable, slug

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
        formats: How the numbers of a column are spelt.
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
        spellings = [self.formats.get(name, _spelled) for name in self.frame.columns]
        cells = self.frame.astype(object).to_numpy()
        return [[printable(spell(cell)) for spell, cell in zip(spellings, row, strict=True)] for row in cells]

    def numeric(self) -> list[bool]:
        """Which columns are set to the right."""
        rows = self.rows()
        return [all(_NUMERIC.fullmatch(row[column]) for row in rows) for column in range(self.frame.shape[1])]

    def latex(self, label: str = "") -> str:
        """A `table` for the booktabs and graphicx packages, labelled "tab:" and `label`, or else its name."""

        def line(row: int, cells: list[str]) -> str:
            texts = enumerate(cell.translate(_LATEX) for cell in cells)
            return " & ".join(rf"\textbf{{{text}}}" if (row, at) in self.bold else text for at, text in texts) + r" \\"

        caption = printable(self.caption).translate(_LATEX)
        columns = "".join(map(_latex_column, self.numeric(), zip(self.header(), *self.rows(), strict=True)))
        opening = [r"\begin{table}", r"\centering", rf"\caption{{{caption}}}"]
        opening += [rf"\label{{tab:{slug(label or self.name)}}}", _SHRINK_TO_FIT, rf"\begin{{tabular}}{{{columns}}}"]
        body = [r"\toprule", line(-1, self.header()), r"\midrule", *(line(*row) for row in enumerate(self.rows()))]
        return "\n".join([*opening, *body, r"\bottomrule", r"\end{tabular}}", r"\end{table}", ""])


#: What study plugins import from `metanet.study`, where no other table could be meant.
Table = ReportTable


def _latex_column(numeric: bool, cells: tuple[str, ...]) -> str:
    """Sentences are wrapped, or the table would have to shrink too far."""
    return "r" if numeric else r"p{0.55\linewidth}" if max(map(len, cells)) > 40 else "l"


def _spelled(cell: Any) -> str:
    if cell is None or cell is pd.NA:
        return MISSING
    return number(cell) if isinstance(cell, float) else f"{cell:,}" if type(cell) is int else str(cell)
