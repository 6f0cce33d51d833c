"""A model as C: an integer network in whole numbers, and any other in floats."""

import warnings
from collections.abc import Sequence
from typing import Any

from metanet.core.support.files import PathLike
from metanet.data.cells.text import listing
from metanet.data.encoding.encoding import Encoding
from metanet.data.encoding.features import Category, Date
from metanet.interop.c.inputs import inputs_of
from metanet.interop.c.writing import write_pair
from metanet.network.architecture import Network
from metanet.network.integer import BIAS_INPUT, IntegerNetwork
from metanet.network.packing import flash_bytes, packed

#: The most stack that the functions need beside their arrays, on a Cortex-M0 or an AVR.
INTEGER_FRAMES, FLOAT_FRAMES = 96, 256


def write_model(networks: Sequence[Network], encoding: Encoding, path: PathLike) -> None:
    network = networks[0]
    inputs = inputs_of(encoding, network.inputs if isinstance(network, IntegerNetwork) else None)
    columns = {each.feature.name: each.feature for each in inputs}
    too_fine = list(dict.fromkeys(each.feature.name for each in inputs if each.needs_double))
    if too_fine:
        warnings.warn(
            f"An AVR's 32-bit double cannot tell apart the values of {listing(map(repr, too_fine))}, so there the "
            "functions that take raw values are left out. To have them, subtract the column's usual value and retrain.",
            stacklevel=4,
        )
    values: dict[str, Any] = {
        "encoding": encoding,
        "inputs": inputs,
        "kinds": {each.kind for each in inputs},
        "columns": {name: place for place, name in enumerate(columns)},
        "levels": {name: feature.levels for name, feature in columns.items() if isinstance(feature, Category)},
        "dates": {name for name, feature in columns.items() if isinstance(feature, Date)},
        "too_fine": too_fine,
        "networks": networks,
        "flash": flash_bytes(network) if isinstance(network, IntegerNetwork) else None,
        "returns": bool(encoding.classes) or encoding.outputs == 1,
    }
    if isinstance(network, IntegerNetwork):
        values |= {"input_type": "int16_t", "output_type": "int32_t", "step": network.step}
        values |= {"stream": packed(network), "bias_input": BIAS_INPUT}
        values["ram"] = INTEGER_FRAMES + 2 * sum(network.architecture.sizes[1:-1])
        write_pair(path, "integer.c", "model.h", **values)
    else:
        widest = max(max(each.architecture.sizes[1:]) for each in networks)
        values |= {"input_type": "float", "output_type": "float", "step": 1.0, "widest": widest}
        values["ram"] = FLOAT_FRAMES + 4 * (2 * widest + encoding.outputs)
        write_pair(path, "float.c", "model.h", **values)
