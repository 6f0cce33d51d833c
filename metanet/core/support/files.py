"""Writing files so that a crash or a full disk never damages what was there."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from metanet.core.support.errors import MetanetError

PathLike = str | os.PathLike[str]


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
    """Fails now, before any work is spent, if `path` cannot be written or is one of `others` under any name."""
    with _draft(path) as (_, target):
        for other in map(local_path, others):
            if target == other.resolve() or (target.exists() and other.exists() and target.samefile(other)):
                raise MetanetError(f"Writing {path} would overwrite {other}. Choose another name.")


@contextmanager
def _draft(path: PathLike) -> Iterator[tuple[Path, Path]]:
    target = local_path(path).resolve()
    if str(path).endswith(("/", os.sep)):
        raise MetanetError(f"Cannot write {path}: it names a folder, not a file.")
    if target.exists() and not target.is_file():
        raise MetanetError(f"Cannot write {path}: it is {'a folder' if target.is_dir() else 'not a regular file'}.")
    # The suffix stays last because writers choose their format by it.
    draft = target.with_name(f".{secrets.token_hex(6)}.draft{target.suffix}")
    try:
        draft.touch()
        try:
            yield draft, target
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise MetanetError(f"Cannot write {path}: {error.strerror or error}.") from error
