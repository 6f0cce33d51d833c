"""Opening what was saved, whichever kind it is."""

from typing import Any

from metanet.control.policy import load_policy
from metanet.core.support.archive import is_archive
from metanet.core.support.files import PathLike, local_path
from metanet.network import model


def load_model(path: PathLike) -> Any:
    """Opens the `Model` or `Policy` that `save` wrote. Nothing in the file is executed."""
    if local_path(path).is_file():
        with local_path(path).open("rb") as file:
            if is_archive("policy", file):
                return load_policy(path)
    return model.load_model(path)
