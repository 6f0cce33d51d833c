"""Weka's ARFF, dense or sparse, and KEEL's variant of it, which also names the inputs and outputs."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from metanet.core.support import limits
from metanet.core.support.errors import MetanetError
from metanet.data.cells.labels import positions_among
from metanet.data.cells.numerals import read_numbers
from metanet.data.cells.text import distinct_texts, tidy
from metanet.data.reading.columns import as_measurements, text_columns
from metanet.data.reading.table import Expected, Table

Lines = Iterator[tuple[int, str]]
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_BEFORE_COMMENT = re.compile(rf"(?:(?<!\w)(?:{_QUOTED})|[^%])*+")
_ATTRIBUTE = re.compile(rf"({_QUOTED}|[^\s{{]+)\s*(\{{.*\}}|[a-zA-Z]+).*")
_UP_TO_COMMA = re.compile(rf"(?:^|,)((?:(?<!\w)(?:{_QUOTED})|[^,])*+)")
_UP_TO_SPACE = re.compile(rf"{_QUOTED}|[^\s,]+")
_WHOLLY_QUOTED = re.compile(_QUOTED)
_WEIGHT = re.compile(r"(?<=.)\{\s*[\d.eE+-]+\s*\}$")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_NUMERIC = ("numeric", "real", "integer")


@dataclass(frozen=True)
class _Attribute:
    name: str
    numeric: bool = False
    levels: list[str] | None = None

    @property
    def omitted(self) -> str:
        """The value of a cell that a sparse row leaves out."""
        return "0" if self.numeric else self.levels[0] if self.levels else ""


def is_arff(head: list[str]) -> bool:
    """Whether a file with these first lines is ARFF or KEEL, whatever its name."""
    first = next((line for _, line in _content(head) if not line.startswith("#")), "")
    return bool(re.match(r"@(relation|attribute)(\s|$)", first, re.IGNORECASE))


def read_arff(text: Iterable[str], expected: Expected) -> Table:
    lines = _content(text)
    attributes, inputs, outputs = _read_header(lines)
    body = _Body(attributes)
    columns = text_columns(body.rows(lines), len(attributes))
    table = Table.of(pd.DataFrame(columns=range(len(attributes))), [attribute.name for attribute in attributes])
    verbatim = set(map(table.find, expected.verbatim))
    frame = {
        name: _typed(cells, attribute, body.numbers, name in verbatim)
        for name, cells, attribute in zip(table.names, columns, attributes, strict=True)
    }
    targets = tuple(table.require(name, "attribute in @outputs") for name in outputs)
    used = {*targets, *(table.require(name, "attribute in @inputs") for name in inputs)}
    # Without @outputs, the attribute that @inputs leaves out is the target.
    unused = tuple(name for name in table.names if name not in used) if inputs else ()
    targets, unused = (targets, unused) if targets else (unused[-1:], unused[:-1])
    notes = ("The rows' weights in the file are not used; sample_weight= takes weights.",) if body.weighted else ()
    return replace(table, frame=pd.DataFrame(frame, copy=False), targets=targets, unused=unused, notes=notes)


def _content(text: Iterable[str]) -> Lines:
    """Each line's number and its text, without comments and blank lines."""
    for number, line in enumerate(text, 1):
        if content := (_BEFORE_COMMENT.findall(line)[0] if "%" in line else line).strip():
            yield number, content


def _invalid(number: int, reason: str) -> MetanetError:
    return MetanetError(f"it is not valid ARFF: line {number} {reason}.")


def _read_header(lines: Lines) -> tuple[list[_Attribute], list[str], list[str]]:
    """The attributes, and the names after @inputs and @outputs."""
    attributes: list[_Attribute] = []
    inputs: list[str] = []
    outputs: list[str] = []
    for number, line in lines:
        if line.startswith("#"):  # Below @data, it could be a value.
            continue
        keyword, rest = re.findall(r"(@?\w*)\s*(.*)", line)[0]
        match keyword.lower():
            case "@relation":
                pass
            case "@attribute":
                attributes.append(_attribute(rest, number))
            case "@inputs" | "@input":
                inputs += filter(None, _values(rest))
            case "@outputs" | "@output":
                outputs += filter(None, _values(rest))
            case "@data" if attributes:
                return attributes, inputs, outputs
            case _:
                raise _invalid(number, "should declare an @attribute, or start the @data below them")
    raise MetanetError("it is not valid ARFF: it has no @data line.")


def _attribute(declaration: str, number: int) -> _Attribute:
    match = _ATTRIBUTE.fullmatch(declaration)
    name, kind = (_unquoted(match[1]), match[2]) if match else ("", "")
    if kind.startswith("{"):
        levels = _values(kind[1:-1])
        return _Attribute(name, levels=levels if len(levels) > 1 else levels + _words(kind[1:-1]))
    if kind.lower() not in (*_NUMERIC, "string", "date"):
        raise _invalid(number, "needs a name and one of the types that are read: numeric, string, date or {a, b}")
    return _Attribute(name, numeric=kind.lower() in _NUMERIC)


def _pieces(text: str) -> list[str]:
    return _UP_TO_COMMA.findall(text) if "'" in text or '"' in text else text.split(",")


def _values(text: str) -> list[str]:
    return [_unquoted(piece.strip()) for piece in _pieces(text)]


def _words(text: str) -> list[str]:
    """Weka also takes spaces and tabs for commas."""
    return [_unquoted(word) for word in _UP_TO_SPACE.findall(text)]


def _unquoted(text: str) -> str:
    if text[:1] in "'\"" and _WHOLLY_QUOTED.fullmatch(text):
        return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), text[1:-1])
    return "" if text in ("?", "<null>") else text


@dataclass
class _Body:
    """Reads the lines below @data, and remembers each row's line number."""

    attributes: list[_Attribute]
    numbers: list[int] = field(default_factory=list)
    weighted: bool = False

    def rows(self, lines: Lines) -> Iterator[list[str]]:
        omitted = [attribute.omitted for attribute in self.attributes]
        for number, line in lines:
            self.numbers.append(number)
            if len(self.numbers) % 1000 == 0:  # A small sparse file can stand for a huge table.
                limits.require_memory(16 * len(self.numbers) * len(omitted), "The table")
            if line.endswith("}") and (weight := _WEIGHT.search(line)):
                line, self.weighted = line[: weight.start()].rstrip(", \t"), True
            yield _sparse_row(line, omitted, number) if line.startswith("{") else _dense_row(line, len(omitted), number)


def _dense_row(line: str, width: int, number: int) -> list[str]:
    row = _values(line)
    if len(row) != width and len(words := _words(line)) == width:
        return words
    if len(row) != width:
        raise _invalid(number, f"has {len(row)} values for {width} attributes")
    return row


def _sparse_row(line: str, omitted: list[str], number: int) -> list[str]:
    row = omitted.copy()
    for piece in filter(str.strip, _pieces(line[1:-1])):
        match = re.fullmatch(r"(\d{1,9})\s+(.+)", piece.strip())
        if match is None or int(match[1]) >= len(row):
            raise _invalid(number, f"has {piece.strip()[:60]!r} where an attribute's index and its value belong")
        row[int(match[1])] = _unquoted(match[2])
    if not line.endswith("}"):
        raise _invalid(number, "lacks its closing brace")
    return row


def _typed(cells: pa.ChunkedArray, attribute: _Attribute, numbers: list[int], verbatim: bool) -> pd.Series:
    """The column in its declared type. Dates stay text, and are read as any other file's are."""
    quick = as_measurements(cells, ".") if attribute.numeric and not verbatim else cells
    column = pd.Series(pd.arrays.ArrowExtensionArray(quick), name=attribute.name)
    if attribute.numeric:
        values, wrong = read_numbers(column, ".")
        typed = column if verbatim else pd.Series(values)
    else:
        typed = column.astype(object).where(column != "", None)
        if attribute.levels is None:
            return typed
        codes, texts = distinct_texts(typed)
        wrong = (positions_among(["", *map(tidy, attribute.levels)], texts) < 0)[codes]
        typed = typed.astype("category")
    if wrong.any():
        row = int(np.argmax(wrong))
        raise _invalid(numbers[row], f"has {cells[row].as_py()[:60]!r}, which is no value of {attribute.name!r}")
    return typed
