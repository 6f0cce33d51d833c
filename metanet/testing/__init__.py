"""The conformance kit: the laws that every optimizer must keep. `metanet check` runs them too.

import metanet.testing

@metanet.testing.parametrize_with_laws("my_algorithm")
def test_law(algorithm, law):
    law.enforce(algorithm)
"""

from collections.abc import Iterator
from typing import Any

from metanet.core.optimizers import specs
from metanet.core.optimizers.specs import Algorithm
from metanet.testing.bias import centre_bias
from metanet.testing.laws import LAWS
from metanet.testing.verdicts import Law, Verdict

__all__ = ["LAWS", "Law", "Verdict", "assert_conforms", "centre_bias", "check", "parametrize_with_laws"]


def check(algorithm: Algorithm) -> Iterator[Verdict]:
    """The verdict of each law in turn on a name, a spec, a class or a configured optimizer."""
    optimizer = specs.get(algorithm)
    return (law.judge(optimizer) for law in LAWS)


def assert_conforms(algorithm: Algorithm) -> None:
    """Raises an AssertionError that names each broken law and its likely cause."""
    if broken := [str(verdict) for verdict in check(algorithm) if not verdict.passed]:
        raise AssertionError("\n".join(broken))


def parametrize_with_laws(*algorithms: Algorithm) -> Any:
    """A pytest decorator that calls `test(algorithm, law)` for each of these algorithms and each law."""
    import pytest

    cases = [
        pytest.param(algorithm, law, id=f"{getattr(algorithm, '__name__', algorithm)}-law{law.number}")
        for algorithm in algorithms
        for law in LAWS
    ]
    return pytest.mark.parametrize(("algorithm", "law"), cases)
