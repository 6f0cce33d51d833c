"""Specs: text such as "chain(cuckoo, pso(particles=40))" that describes an algorithm or a problem.

A spec is in Python's call syntax, with literals and registered names only. It is parsed, never evaluated.
"""

import ast
import copy
import inspect
from collections.abc import Callable
from typing import Any

from metanet.core.naming import registry
from metanet.core.optimizers.optimizer import Optimizer, refuse_unknown_settings, spell_call
from metanet.core.problems.problem import Problem
from metanet.core.support import limits
from metanet.core.support.errors import MetanetError

Algorithm = str | Optimizer | type[Optimizer]


def get(algorithm: Algorithm, /, **settings: Any) -> Optimizer:
    """A fresh optimizer from a name, a spec, a class or a configured optimizer, with any `settings` changed."""
    if isinstance(algorithm, str):
        name, args, keywords = parse(algorithm)
        return _build(name, args, keywords | settings, depth=0)
    if isinstance(algorithm, Optimizer):
        return algorithm.replace(**settings) if settings else copy.deepcopy(algorithm)
    if isinstance(algorithm, type) and issubclass(algorithm, Optimizer):
        return algorithm(**settings)
    is_pymoo = any(kind.__module__.startswith("pymoo.") for kind in type(algorithm).__mro__)
    hint = " Wrap one of pymoo's in metanet.interop.pymoo.PymooAlgorithm." if is_pymoo else ""
    raise MetanetError(f"An algorithm is a name, a spec or an Optimizer, not {type(algorithm).__name__}.{hint}")


def is_auto(algorithm: object) -> bool:
    """Whether this is "auto", which `train` takes in place of an optimizer to choose the network and search itself."""
    return isinstance(algorithm, str) and algorithm.strip() == "auto"


def get_problem(spec: str, /, **settings: Any) -> Problem:
    """A registered problem from its name or a spec such as "rastrigin(dim=30)"."""
    name, args, keywords = parse(spec)
    return _checked_call(name, registry.problems().factory(name), args, keywords | settings)


def parse(spec: str) -> tuple[str, list[Any], dict[str, Any]]:
    """A spec's outer name, arguments and settings. Inner algorithms stay as text, to be built by their hybrid."""
    if not isinstance(spec, str):
        raise MetanetError(f"A spec is text, not {type(spec).__name__}.")
    if len(spec) > limits.SPEC_CHARACTERS:
        raise MetanetError(f"A spec can have at most {limits.SPEC_CHARACTERS:,} characters; this has {len(spec):,}.")
    try:
        tree = ast.parse(spec.strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        cause = error.msg if isinstance(error, SyntaxError) else "it is not a call"
        raise MetanetError(f'Cannot read the spec {spec[:200]!r}: {cause}. One example: "pso(particles=40)".') from None
    return _parse_call(tree, depth=0)


def _parse_call(node: ast.expr, depth: int) -> tuple[str, list[Any], dict[str, Any]]:
    match node:
        case ast.Name(name):
            return name, [], {}
        case ast.Call(ast.Name(name), args, keywords) if all(keyword.arg for keyword in keywords):
            settings = {str(keyword.arg): _parse_value(keyword.value, depth + 1) for keyword in keywords}
            if len(settings) < len(keywords):
                raise MetanetError(f"A setting of {name} is given twice.")
            return name, [_parse_value(arg, depth + 1) for arg in args], settings
    raise MetanetError('A spec holds only names, calls and plain values, as in "chain(cuckoo, pso(particles=40))".')


def _parse_value(node: ast.expr, depth: int) -> Any:
    if depth > limits.SPEC_DEPTH:
        raise MetanetError(f"A spec can nest at most {limits.SPEC_DEPTH} levels deep.")
    match node:
        case ast.Constant(None | int() | float() | str() as value):
            return value
        case ast.UnaryOp(ast.USub() | ast.UAdd(), ast.Constant(int() | float())):
            return ast.literal_eval(node)
        case ast.List(items):
            return [_parse_value(item, depth + 1) for item in items]
        case ast.Tuple(items):
            return tuple(_parse_value(item, depth + 1) for item in items)
    _parse_call(node, depth)  # Anything else must be an inner spec, which is checked and kept as text.
    return ast.unparse(node)


def _build(name: str, args: list[Any], settings: dict[str, Any], depth: int) -> Optimizer:
    """The optimizer registered as `name`. `depth` counts the names so far that were registered as other specs."""
    if name == "auto" and name not in registry.algorithms():
        raise MetanetError("'auto' is a recipe, not an optimizer: give it alone to train, compare or an estimator.")
    if depth > limits.SPEC_DEPTH:
        raise MetanetError(f"The algorithm {name!r} is registered as a spec that leads back to itself.")
    factory = registry.algorithms().factory(name)
    if isinstance(factory, str):
        inner, inner_args, inner_settings = parse(factory)
        return _build(inner, inner_args + args, inner_settings | settings, depth + 1)
    if isinstance(factory, Optimizer):
        factory = factory.replace
    optimizer = _checked_call(name, factory, args, settings)
    if not isinstance(optimizer, Optimizer):
        raise MetanetError(f"The algorithm {name!r} is registered as something that is not a metanet.Optimizer.")
    if registry.algorithms().name_of(type(optimizer)) is None:
        # Its class has no name of its own to be printed under, so it remembers the spec.
        optimizer._built_from = spell_call(name, args, settings)
    return optimizer


def _checked_call(name: str, factory: Callable[..., Any], args: list[Any], settings: dict[str, Any]) -> Any:
    """Calls `factory`. Arguments that do not fit its signature give a `MetanetError`, not a `TypeError`."""
    # For a class, `__init__` is asked directly, with `self` bound: `__new__` may have another signature.
    function = factory.__init__.__get__(factory) if isinstance(factory, type) else factory  # type: ignore[misc]
    signature = inspect.signature(function)
    parameters = signature.parameters.values()
    takes_any_setting = any(parameter.kind == parameter.VAR_KEYWORD for parameter in parameters)
    if not takes_any_setting:
        known = [parameter.name for parameter in parameters if parameter.kind != parameter.VAR_POSITIONAL]
        refuse_unknown_settings(name, settings, known)
    try:
        signature.bind(*args, **settings)
    except TypeError as error:
        raise MetanetError(f"Cannot build {name}: {error}.") from None
    return factory(*args, **settings)
