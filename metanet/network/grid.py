"""Weights of a few bits: whole multiples of a scale."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from metanet.core.support import settings
from metanet.core.support.errors import MetanetError
from metanet.network.architecture import Architecture, Array

_DEFAULT_REACH = 4.0


@dataclass(frozen=True, eq=False)
class Grid:
    """Each weight is its own `steps` entry times a signed `bits`-bit number, from −2^(bits−1) to 2^(bits−1) − 1."""

    bits: int
    steps: Array

    @classmethod
    def read(cls, architecture: Architecture, bits: int, scales: Any = None) -> "Grid":
        """`scales` is one number, one a weight, or a list with one entry a layer: a number, or one a unit."""
        check_bits(bits)
        steps = np.empty(architecture.dim)
        try:
            if isinstance(scales, list | tuple) and len(scales) == len(architecture.layer_slices):
                for layer, scale in zip(architecture.layers(steps), scales, strict=True):
                    layer[:] = np.reshape(scale, (-1, 1))
            else:
                steps[:] = _DEFAULT_REACH / 2 ** (bits - 1) if scales is None else scales
        except (TypeError, ValueError) as error:
            raise MetanetError(
                f"scales must be a number, or a list with a number or one a unit for each layer: {error}"
            ) from error
        if not ((steps > 1e-12) & (steps < 1e12)).all():
            raise MetanetError("scales must be positive, from 1e-12 to 1e12.")
        # With 16 significant bits, each multiple is exact in float32: the weights scored are the weights saved.
        return cls(bits, _significant_bits(steps, 16))

    @classmethod
    def fitted(cls, architecture: Architecture, bits: int, weights: Array) -> "Grid":
        """The grid nearest to `weights`, with a scale for each unit's weights and one for each layer's biases."""
        steps = np.empty(architecture.dim)
        for layer, scales in zip(architecture.layers(weights), architecture.layers(steps), strict=True):
            scales[:, :-1] = [[_best_step(unit, bits)] for unit in layer[:, :-1]]
            scales[:, -1] = _best_step(layer[:, -1], bits)
        return cls(bits, steps)

    @property
    def bounds(self) -> tuple[Array, Array]:
        return -(2 ** (self.bits - 1)) * self.steps, (2 ** (self.bits - 1) - 1) * self.steps

    def snap(self, weights: Array) -> Array:
        return np.clip(np.floor(weights / self.steps + 0.5) * self.steps, *self.bounds)


def check_bits(bits: int | None) -> None:
    settings.check("bits", bits, "int | None", low=2, high=8)


def _best_step(weights: Array, bits: int) -> float:
    # Short scales keep sums of 0/1 inputs exact, so a step unit at its threshold falls alike in every runtime.
    steps = _significant_bits(max(np.abs(weights).max(), 1e-6) / 2 ** (bits - 1) * np.geomspace(0.25, 2, 49), 5)
    errors = ((Grid(bits, steps[:, None]).snap(weights) - weights) ** 2).sum(axis=1)
    return float(steps[errors.argmin()])


def _significant_bits(numbers: Array, count: int) -> Array:
    fractions, exponents = np.frexp(numbers)
    return np.ldexp(np.round(fractions * 2**count), exponents - count)
