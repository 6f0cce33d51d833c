"""How an integer network's weights are packed into bits, and how much flash it takes with the C that unpacks them.

A weight is written as in Exp-Golomb coding, so the many small ones are cheap: 0 takes 1 bit, ±1 take 3, ±2 and ±3
take 5. First 0, 1, −1, 2, ... are numbered 1, 2, 3, 4, ... Then each binary digit after the number's leading 1 is
written behind a 1, and a 0 ends the code.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from metanet.core.support.errors import MetanetError
from metanet.network.integer import IntegerNetwork

# Bytes of Cortex-M0 code for interop/c/templates/integer.c.jinja: the most that gcc 12 made over many shapes, and
# four to spare. `benchmarks/chips.py sizes` checks them.
_ONE_VALUE, _SEVERAL_VALUES, _WINNER = 132, 148, 160
_FIRST_HIDDEN, _LATER_HIDDEN, _SPILL = 44, 40, 4
# A number above 255 takes more than one instruction, and so does an offset in a large stack frame.
_LARGE_NUMBER, _LARGE_FRAME, _SMALL_FRAME_UNITS = 4, 12, 230


def code_lengths(weights: Any) -> Any:
    """The bits that each whole number takes."""
    return 2 * np.frexp(weights)[1] + 1


def packed(network: IntegerNetwork) -> bytes:
    """Unit by unit, each bias and then its weights. Bytes fill from their lowest bit."""
    bits = []
    for weight in np.concatenate([np.roll(layer, 1, axis=1) for layer in network.layers], axis=None).astype(int):
        number = 2 * abs(weight) + (weight <= 0)
        for digit in f"{number:b}"[1:]:
            bits += [1, int(digit)]
        bits.append(0)
    return np.packbits(bits, bitorder="little").tobytes()


def program_bytes(sizes: Sequence[int], classifies: bool) -> int:
    """At least the size of the code that runs layers of these sizes, inputs first."""
    hidden = sizes[1:-1]
    ending = _WINNER if classifies else _ONE_VALUE if sizes[-1] == 1 else _SEVERAL_VALUES
    layers = _FIRST_HIDDEN + _LATER_HIDDEN * (len(hidden) - 1) if hidden else 0
    # Registers run short beside a pointer to the outputs, and in a long function.
    spills = _SPILL * (len(hidden) // 3 + (bool(hidden) and ending == _SEVERAL_VALUES))
    frame = _LARGE_FRAME + _LARGE_NUMBER * len(hidden) if sum(hidden) > _SMALL_FRAME_UNITS else 0
    return ending + layers + spills + frame + _LARGE_NUMBER * sum(size > 255 for size in sizes)


def flash_bytes(network: IntegerNetwork) -> int:
    """The code and the weights. The linker rounds the weights up to whole words."""
    words = -(-int(code_lengths(network.weights).sum()) // 32)
    return program_bytes(network.architecture.sizes, network.architecture.output != "linear") + 4 * words


def least_flash(sizes: Sequence[int], classifies: bool) -> int:
    """The bytes that let every weight of these layers be −1, 0 or 1."""
    bits = code_lengths(1) * sum((inputs + 1) * units for inputs, units in pairwise(sizes))
    return program_bytes(sizes, classifies) + 4 * -(-int(bits) // 32)


def require_room(flash: int, hidden: Sequence[int], outputs: int, classifies: bool) -> None:
    """Refuses too few bytes for a network that reads one input."""
    if flash < (least := least_flash((1, *hidden, outputs), classifies)):
        fixed = f" with {'+'.join(map(str, hidden))} hidden units" * bool(hidden)
        raise MetanetError(
            f"{flash:,} bytes of flash cannot hold a model of this data{fixed}. It needs at least {least}."
        )


def bits_within(flash: int, sizes: Sequence[int], classifies: bool) -> int:
    """What `flash` bytes leave for the weights."""
    return (flash - program_bytes(sizes, classifies)) // 4 * 32
