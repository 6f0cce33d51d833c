"""Formats that are not read, told by name so that none is mistaken for text."""

import re

from metanet.core.support.errors import MetanetError

_EXTENSIONS = {
    "a MATLAB": ".mat",
    "a NumPy (npy or npz)": ".npy .npz",
    "a LIBSVM": ".libsvm .svm .svmlight",
    "a JSON": ".json .jsonl .ndjson",
    "an HDF5": ".h5 .hdf .hdf5",
    "a NetCDF": ".nc",
    "a pickle": ".pkl .pickle .joblib",
    "an R data": ".rds .rda .rdata",
    "an SPSS": ".sav .zsav",
    "a Stata": ".dta",
    "a SAS": ".sas7bdat .xpt",
    "a Feather": ".feather .arrow",
    "an ORC": ".orc",
    "an Avro": ".avro",
    "an SQLite": ".sqlite .sqlite3",
    "an XML or HTML": ".xml .html .htm",
    "a PDF": ".pdf",
    "a Word": ".doc .docx",
    "an Apple Numbers": ".numbers",
    "a model": ".safetensors .onnx .pt",
    "a tar, 7z or RAR": ".tar .tgz .7z .rar",
}
_SIGNATURES = {
    b"MATLAB 5.0 MAT": "a MATLAB",
    b"MATLAB 7.3 MAT": "a MATLAB",
    b"\x93NUMPY": "a NumPy (npy or npz)",
    b"\x89HDF": "an HDF5",
    b"ARROW1": "a Feather",
    b"SQLite format 3": "an SQLite",
    b"<?xml": "an XML or HTML",
    b"%PDF-": "a PDF",
}
# These are read, but only under their own extensions.
_MISNAMED = {
    b"PK\x03\x04": "a zip archive or a workbook. End its name in .zip, .xlsx or .ods",
    b"\xd0\xcf\x11\xe0": "an Excel workbook. End its name in .xls",
    b"PAR1\x15": "a Parquet file. End its name in .parquet",
    b"\x1f\x8b": "compressed with gzip. End its name in .gz",
}
_LIBSVM_ROW = re.compile(r"[-+\d.,eE]*(\s+qid:\d+)?(\s+\d+:[-+\d.eE]+)*+\s*(#.*)?")
_NO_CLOCK = re.compile(r"\s\d+:(?!\d\d(\s|$))")


def refuse_by_extension(extension: str) -> None:
    for kind, extensions in _EXTENSIONS.items():
        if extension in extensions.split():
            raise _refusal(kind)


def refuse_by_signature(start: bytes) -> None:
    """`start` is the first bytes of a file that would be read as text."""
    for signature, kind in _SIGNATURES.items():
        if start.startswith(signature):
            raise _refusal(kind)
    for signature, advice in _MISNAMED.items():
        if start.startswith(signature):
            raise MetanetError(f"it is {advice}.")


def refuse_by_text(head: list[str]) -> None:
    """LIBSVM files seldom have an extension. Their `3:0.5` must not be confused with a time of day."""
    lines = [line.rstrip() for line in head if not line.startswith("#")]
    if all(map(_LIBSVM_ROW.fullmatch, lines)) and any(map(_NO_CLOCK.search, lines)):
        raise _refusal("a LIBSVM")
    if re.match(r'\s*(\[\s*)?\{\s*"[^"]*"\s*:', "".join(head[:3])):
        raise _refusal("a JSON")


def _refusal(kind: str) -> MetanetError:
    return MetanetError(f"it is {kind} file, which metanet does not read. Save the table as CSV or Parquet.")
