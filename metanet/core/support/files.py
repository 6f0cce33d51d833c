"""Writing files so that a crash or a full disk never damages what was there."""

import os
import re
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from metanet.core.support.errors import MetanetError

PathLike = str | os.PathLike[str]
_LOCK_NAME = re.compile(r"\.metanet-[0-9a-f]{12}\.lock")


def local_path(path: PathLike) -> Path:
    """A user's path, with a leading ~ for a home folder expanded. A name like ~draft.csv stays as it is."""
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise MetanetError(f"A file name must be text or a path, not {path!r:.80}.")
    return Path(os.path.expanduser(path))  # noqa: PTH111


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yields a draft path to write to, which replaces `path` in one step if the block succeeds."""
    with _draft(path) as (draft, target):
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)


def require_writable(path: PathLike, *others: PathLike) -> None:
    """Fails now, before any work is spent, if `path` cannot be written or is the same file as one of `others`."""
    with _draft(path) as (_, target):
        for other in map(local_path, others):
            is_link_to_it = target.exists() and other.exists() and target.samefile(other)
            if target == other.resolve() or is_link_to_it:
                raise MetanetError(f"Writing {path} would overwrite {other}. Choose another name.")


def require_same_kind(path: PathLike, kind: str, recognises: Callable[[BinaryIO], bool]) -> None:
    """Refuses to replace a file that holds anything but this `kind` of content: its name was probably a typo."""
    target = local_path(path)
    with _explain_write_errors(path):
        if not target.is_file() or target.stat().st_size == 0:
            return
        with target.open("rb") as file:
            if not recognises(file):
                raise MetanetError(
                    f"Cannot write {path}: it exists and is not {kind}. Choose another name, or delete it first."
                )


@contextmanager
def _draft(path: PathLike) -> Iterator[tuple[Path, Path]]:
    """Yields an empty temporary file beside the target, and the target. The temporary file is removed afterwards."""
    target = local_path(path).resolve()
    if str(path).endswith(("/", os.sep)):
        raise MetanetError(f"Cannot write {path}: it names a folder, not a file.")
    if target.exists() and not target.is_file():
        raise MetanetError(f"Cannot write {path}: it is {'a folder' if target.is_dir() else 'not a regular file'}.")
    lock = target.with_name(f".metanet-{secrets.token_hex(6)}.lock")
    # The suffix stays last because writers choose their format by it.
    draft = lock.with_suffix(f".draft{target.suffix}")
    with _explain_write_errors(path):
        _remove_abandoned_drafts(target.parent)
        lock.touch()
        try:
            with _try_locking(lock):
                draft.touch()
                try:
                    yield draft, target
                finally:
                    draft.unlink(missing_ok=True)
        finally:
            lock.unlink(missing_ok=True)


def _remove_abandoned_drafts(folder: Path) -> None:
    """Deletes what killed writers left behind.

    A writer holds a lock for as long as its draft exists, so a draft whose lock can be taken has been abandoned.
    """
    names = []
    with suppress(OSError):
        names = [name for name in os.listdir(folder) if name.startswith(".metanet-")]  # noqa: PTH208
    for lock_name in filter(_LOCK_NAME.fullmatch, names):
        lock = folder / lock_name
        drafts = [folder / name for name in names if name.startswith(f"{lock.stem}.draft")]
        with suppress(OSError):
            if not drafts and time.time() - lock.stat().st_mtime <= 3600:
                continue  # Its writer may be just about to lock it.
            with _try_locking(lock) as is_abandoned:
                if is_abandoned:
                    for file in (*drafts, lock):
                        file.unlink(missing_ok=True)


@contextmanager
def _try_locking(path: Path) -> Iterator[bool]:
    """Yields whether it got the lock: False if someone else holds it, or if the file system has no locks."""
    import filelock

    lock = filelock.FileLock(path)
    with suppress(OSError, NotImplementedError):
        lock.acquire(timeout=0)
    try:
        yield lock.is_locked
    finally:
        lock.release()


@contextmanager
def _explain_write_errors(path: PathLike) -> Iterator[None]:
    """Turns an `OSError` into a `MetanetError` that names the file."""
    try:
        yield
    except OSError as error:
        raise MetanetError(f"Cannot write {path}: {error.strerror or error}.") from error
