"""Writing a model or a policy in the format that a file's name asks for. Each format loads only when it is used."""

from typing import Any

from metanet.control.interface import Interface
from metanet.core.support.errors import MetanetError
from metanet.core.support.files import PathLike, local_path
from metanet.network.architecture import Network


def export_model(model: Any, path: PathLike) -> None:
    if _is_c(path):
        from metanet.interop.c.models import write_model

        write_model(model.networks, model.encoding, path)
    else:
        from metanet.interop.onnx import export_onnx

        export_onnx(model, path)


def export_policy(network: Network, interface: Interface | None, path: PathLike) -> None:
    if _is_c(path):
        from metanet.interop.c.policies import write_policy

        write_policy(network, interface, path)
    else:
        from metanet.interop import onnx_policy

        onnx_policy.export_policy(network, interface, path)


def _is_c(path: PathLike) -> bool:
    if (suffix := local_path(path).suffix.lower()) not in ("", ".onnx", ".c"):
        raise MetanetError(
            f"Cannot write {path}: this writes ONNX or C, not a {suffix} file. End the name in .onnx or .c."
        )
    return suffix == ".c"
