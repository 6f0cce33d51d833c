"""A study's folder: `study.json` holds the design, and `journal.jsonl` every run that ever finished there.

The journal only grows, one line and one checksum a run. A crash or a full disk can tear its last line and no other;
a damaged line is skipped, so its run is done again.
"""

import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import filelock
import msgspec

from metanet.core.support import limits
from metanet.core.support.errors import MetanetError
from metanet.core.support.files import PathLike, local_path, replacing
from metanet.study.measures import METRICS
from metanet.study.records import ONE_SPLIT, Records, RunRecord, StudyDesign

FORMAT_VERSION = 2
#: Where a design in format 1 is kept when a command replaces it. No present command could recreate it.
OLD_DESIGN = "study-format-1.json"
OLD_SPLITS = (
    "For the same splits, add --no-resample to its command, and for a file or a frame --shuffle too "
    "(in Python, resample=False and shuffle=True)."
)
_OUTPUTS = ("report.html", "runs.csv", "table.csv", "figures", "tables")
_UNREADABLE = (msgspec.DecodeError, UnicodeError, RecursionError)


class _Header(msgspec.Struct):
    format: str
    version: int
    design: msgspec.Raw


class _Line(msgspec.Struct):
    crc32: int
    run: msgspec.Raw


class StudyFolder:
    """Reads and writes a study's files. Reading needs no lock; write only inside `with folder.claimed(...)`."""

    def __init__(self, path: PathLike, design: str = "study.json") -> None:
        if path == "":
            raise MetanetError("The study's folder needs a name.")
        self.path = local_path(path)
        self._design, self._journal = self.path / design, self.path / "journal.jsonl"

    @contextmanager
    def claimed(self, notify: Callable[[str], None]) -> Iterator[None]:
        """Creates the folder if need be, and waits until no other command is using it."""
        if self.path.exists() and not self.path.is_dir():
            raise MetanetError(f"Cannot keep a study in {self.path}: it is not a folder.")
        self._refuse_other_peoples_files()
        lock = filelock.FileLock(self.path / ".lock")
        with self._writing():
            self.path.mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire(timeout=0)
            except filelock.Timeout:
                notify(f"Waiting for another command that is using {self.path}.")
                lock.acquire()
        try:
            with self._writing():
                self._journal.touch()
            yield
        finally:
            lock.release()

    def read_design(self) -> StudyDesign:
        if not self._design.is_file():
            raise MetanetError(f"There is no study in {self.path}.")
        try:
            header = self._read_header()
            design = msgspec.json.decode(header.design, type=StudyDesign)
        except _UNREADABLE as error:
            raise MetanetError(f"{self._design} is damaged: {error}. Run the study's command again.") from error
        runs = sum(len(cell.seeds) for cell in design.cells)
        if runs > limits.STUDY_RUNS or any(cell.dataset not in design.subjects for cell in design.cells):
            raise MetanetError(f"{self._design} is damaged: it lists too many runs, or an undescribed data set.")
        if any(subject.metric not in METRICS for subject in design.subjects.values()):
            raise MetanetError(f"{self._design} is damaged: it names an unknown metric.")
        return _from_format_1(design) if header.version == 1 else design

    def keep_old_design(self) -> bool:
        """Copies a design in format 1 to `OLD_DESIGN`, and says whether there was one."""
        with suppress(FileNotFoundError, *_UNREADABLE):
            if self._read_header().version == 1:
                with replacing(self.path / OLD_DESIGN) as draft:
                    draft.write_bytes(self._design.read_bytes())
                return True
        return False

    def write_design(self, design: StudyDesign) -> None:
        header = _Header("metanet-study", FORMAT_VERSION, msgspec.Raw(msgspec.json.encode(design)))
        with replacing(self._design) as draft:
            draft.write_bytes(msgspec.json.encode(header) + b"\n")

    def read_records(self) -> Records:
        """The journal's runs. Of several undamaged lines for one run, the last counts."""
        records: Records = {}
        if not self._journal.is_file():
            return records
        with self._journal.open("rb") as journal:
            while text := journal.readline(limits.METADATA_BYTES):
                try:
                    line = msgspec.json.decode(text, type=_Line)
                    if zlib.crc32(line.run) == line.crc32:
                        identity, seed, record = msgspec.json.decode(line.run, type=tuple[str, int, RunRecord])
                        records[identity, seed] = record
                except _UNREADABLE:
                    continue
        return records

    def append(self, identity: str, seed: int, record: RunRecord) -> None:
        run = msgspec.json.encode((identity, seed, record))
        line = msgspec.json.encode(_Line(zlib.crc32(run), msgspec.Raw(run))) + b"\n"
        with self._writing(), self._journal.open("a+b") as journal:
            journal.seek(max(0, journal.tell() - 1))
            last_line_is_torn = journal.read(1) not in (b"", b"\n")
            journal.write(b"\n" + line if last_line_is_torn else line)
            journal.flush()
            os.fsync(journal.fileno())

    def _read_header(self) -> _Header:
        if self._design.stat().st_size > limits.METADATA_BYTES:
            raise MetanetError(f"{self._design} is larger than the limit of {limits.METADATA_BYTES:,} bytes.")
        header = msgspec.json.decode(self._design.read_bytes(), type=_Header)
        if header.format != "metanet-study":
            raise MetanetError(f"{self._design} is not a metanet study.")
        if header.version > FORMAT_VERSION:
            raise MetanetError(
                f"{self.path} has study format {header.version}; this metanet reads up to {FORMAT_VERSION}. Upgrade it."
            )
        return header

    def _refuse_other_peoples_files(self) -> None:
        taken = [name for name in (self._design.name, *_OUTPUTS) if (self.path / name).exists()]
        if taken and not self._journal.exists():
            raise MetanetError(f"{self.path} holds {taken[0]} but is not a study's folder. Name another folder.")
        # A damaged design is simply written again; a newer format must be left alone.
        with suppress(FileNotFoundError, *_UNREADABLE):
            self._read_header()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise MetanetError(
                f"Cannot write to {self.path}: {error.strerror or error}. Any runs stored there before are safe."
            ) from error


def _from_format_1(design: StudyDesign) -> StudyDesign:
    """Adds what format 1 left unsaid: all runs on a table had the same split, which is not the default."""
    tables = [subject for subject in design.subjects.values() if subject.is_table]
    for subject in tables:
        subject.splitting = ONE_SPLIT
    if tables and not design.command.startswith("metanet reproduce"):
        design.note = f"This study was stored in format 1. {OLD_SPLITS}"
    return design
