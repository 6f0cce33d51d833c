"""Opening a file, unpacking it, and choosing its reader."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path, PurePath
from typing import IO, Any

import pandas as pd
import pyarrow as pa

from metanet.core.support import limits
from metanet.core.support.errors import MetanetError
from metanet.core.support.files import PathLike, local_path
from metanet.data.reading import foreign
from metanet.data.reading.arff import is_arff, read_arff
from metanet.data.reading.delimited import read_delimited
from metanet.data.reading.frames import table_of_frame
from metanet.data.reading.layout import SAMPLE_ROWS
from metanet.data.reading.proben1 import parse_proben1
from metanet.data.reading.table import Expected, Table

_DECOMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda file: io.BufferedReader(pa.CompressedInputStream(file, "zstd")),
    ".lz4": lambda file: io.BufferedReader(pa.CompressedInputStream(file, "lz4")),
}
_DAMAGE = (OSError, ValueError, EOFError, pa.ArrowException, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_NO_TABLE = re.compile(r"(^|/)(\.|__macosx/|(readme|licen[cs]e)[^/]*$)|(/|\.names|\.md|\.pdf)$", re.IGNORECASE)


def read_file(file: PathLike, expected: Expected, encoding: str | None) -> Table:
    """Reads a spreadsheet, Parquet, ARFF, KEEL or PROBEN1 file; any other is taken as delimited text."""
    path = local_path(file)
    if not path.exists() or path.is_dir():
        raise MetanetError(f"Cannot read {file}: {'it is a folder' if path.exists() else 'there is no such file'}.")
    codec = _codec(encoding)
    try:
        with ExitStack() as opened:
            extension, stream = _unpacked(path, opened)
            return _read(stream, extension, expected, codec)
    except UnicodeError as error:
        raise MetanetError(
            f"Cannot read {file}: it is not {encoding or 'UTF-8'} text. Name its encoding with encoding= or "
            '--encoding: often cp1252 for a file from Windows, or utf-16 for "Unicode text" from Excel.'
        ) from error
    except _DAMAGE as error:
        raise MetanetError(f"Cannot read {file}: {error}") from error


def _codec(encoding: str | None) -> str:
    try:
        name = io.TextIOWrapper(io.BytesIO(), encoding or "utf-8").encoding
    except (LookupError, TypeError, ValueError) as error:
        raise MetanetError(
            f"encoding= (--encoding) must name a text encoding, such as cp1252 or utf-16; got {encoding!r}."
        ) from error
    return "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name


def _unpacked(path: Path, opened: ExitStack) -> tuple[str, Any]:
    """The table's own extension, and its bytes."""
    stream: IO[bytes] = opened.enter_context(path.open("rb"))
    extension = path.suffix.lower()
    if extension == ".zip":
        archive = opened.enter_context(zipfile.ZipFile(stream))
        member = _only_table(archive)
        limits.require_memory(member.file_size, "Its table")
        try:
            name, stream = member.filename, opened.enter_context(archive.open(member))
        except RuntimeError as error:
            raise MetanetError("it has a password, or an unusual compression. Unpack it first.") from error
    elif extension in _DECOMPRESSORS:
        name, stream = path.stem, opened.enter_context(_DECOMPRESSORS[extension](stream))
    else:
        return extension, stream
    extension = PurePath(name).suffix.lower()
    if extension in (".dt", ".zip", *_DECOMPRESSORS):
        raise MetanetError(f"it holds {name}. Unpack it first.")
    return extension, stream


def _only_table(archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    tables = [member for member in archive.infolist() if not _NO_TABLE.search(member.filename)]
    if len(tables) != 1:
        names = ", ".join(member.filename for member in tables[:10]) + ", ..." * (len(tables) > 10)
        advice = f"{len(tables):,} files ({names}). Unpack the one that you want" if tables else "none"
        raise MetanetError(f"a zip must hold one table, but it has {advice}.")
    return tables[0]


def _read(stream: Any, extension: str, expected: Expected, codec: str) -> Table:
    foreign.refuse_by_extension(extension)
    if extension in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"):
        from metanet.data.reading.spreadsheets import read_spreadsheet

        return read_spreadsheet(stream, expected)
    if extension in (".parquet", ".pq"):
        return table_of_frame(pd.read_parquet(pa.BufferReader(stream.read())), expected)[0]
    foreign.refuse_by_signature(stream.peek(16))
    with io.TextIOWrapper(stream, codec) as text:
        if extension == ".dt":
            return Table.of(pd.DataFrame(parse_proben1(text.read()).inputs), None)
        head = list(islice(text, SAMPLE_ROWS))
        if head and "\0" in head[0]:  # binary, or two bytes to a letter
            raise UnicodeError
        if extension == ".arff" or is_arff(head):
            return read_arff(chain(head, text), expected)
        foreign.refuse_by_text(head)
        return read_delimited(head, text, expected)
