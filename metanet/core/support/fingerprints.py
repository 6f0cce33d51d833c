"""A stable hash, for checksums and for the declared facts that tell one run from another."""

import hashlib
import math
from types import CodeType
from typing import Any

import numpy as np


def digest(*parts: Any) -> str:
    """A hash of arrays, of values with a stable repr, and of lists of them."""
    hasher = hashlib.sha256()
    for part in parts:
        if hasattr(part, "dtype") and not isinstance(part, np.generic | type) and not np.dtype(part.dtype).hasobject:
            hasher.update(f"{part.dtype}{part.shape}".encode())
            # A slice at a time, since it may stand for an array that is too large to spell out.
            rows = max(1, 2**22 // max(1, math.prod(part.shape[1:])))
            for piece in (part[at : at + rows] for at in range(0, part.shape[0], rows)) if part.shape else [part]:
                hasher.update(np.ascontiguousarray(piece).reshape(-1).view(np.uint8).data)
        else:
            hasher.update((digest(*part) if isinstance(part, list | tuple) else repr(part)).encode() + b"\0")
    return hasher.hexdigest()


def code_objects(code: CodeType) -> list[CodeType]:
    """`code`, and that of every function and comprehension nested in it."""
    found = [code]
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            found += code_objects(constant)
    return found
