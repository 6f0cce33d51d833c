"""One safetensors file holding arrays, JSON, a format version and a checksum. Opening it runs no code."""

import json
from typing import Any, BinaryIO

import numpy as np
import safetensors
import safetensors.numpy

from metanet.core.support import limits
from metanet.core.support.errors import MetanetError
from metanet.core.support.files import PathLike, local_path, replacing, require_same_kind
from metanet.core.support.fingerprints import digest


def save_archive(path: PathLike, kind: str, version: int, content: Any, arrays: dict[str, np.ndarray]) -> None:
    """Writes atomically: a failure leaves the old file whole."""
    text = json.dumps(content)
    if len(text) > limits.METADATA_BYTES // 2:  # quoting it inside the header can double it
        raise MetanetError(f"This {kind} holds too much that is not an array: {len(text):,} bytes.")
    header = {
        "format": f"metanet-{kind}",
        "version": str(version),
        "content": text,
        "checksum": _checksum(text, arrays),
    }
    with replacing(path) as draft:
        draft.write_bytes(safetensors.numpy.save(arrays, header))


def is_archive(kind: str, file: BinaryIO) -> bool:
    """Whether the file begins as an archive of this kind does."""
    header_size = int.from_bytes(file.read(8), "little")
    if header_size > limits.METADATA_BYTES:
        return False
    return f'"format":"metanet-{kind}"'.encode() in file.read(header_size)


def require_replaceable(path: PathLike, kind: str) -> None:
    """Fails if writing to `path` would destroy anything but an archive of this kind, which may be truncated."""
    require_same_kind(path, f"a metanet {kind}", lambda file: is_archive(kind, file))


def load_archive(path: PathLike, kind: str, newest: int) -> tuple[int, Any, dict[str, np.ndarray]]:
    """The format version, the JSON content and the arrays. A version above `newest` is refused."""
    if not local_path(path).is_file():
        raise MetanetError(f"There is no {kind} file at {path}.")
    try:
        with safetensors.safe_open(local_path(path), framework="numpy") as file:
            header = file.metadata() or {}
            if header.get("format") != f"metanet-{kind}":
                raise MetanetError(f"{path} is not a metanet {kind}.")
            version = int(header["version"])
            if version > newest:
                raise MetanetError(
                    f"{path} has {kind} format {version}; this metanet reads up to {newest}. Upgrade it."
                )
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if version < 1 or header["checksum"] != _checksum(header["content"], arrays):
            raise ValueError("its checksum does not match")
        return version, json.loads(header["content"]), arrays
    except MetanetError:
        raise
    except (safetensors.SafetensorError, KeyError, ValueError, TypeError, AttributeError, RecursionError) as error:
        raise MetanetError(f"{path} is damaged, or is not a metanet {kind}: {error}.") from error


def _checksum(text: str, arrays: dict[str, np.ndarray]) -> str:
    return digest(text, [(name, arrays[name]) for name in sorted(arrays)])
