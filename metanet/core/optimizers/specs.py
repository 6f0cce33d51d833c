"""Specs: Python call syntax with literals and registered names. They are parsed, never evaluated."""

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
        return _build(name, args, keywords | settings, 0)
    if isinstance(algorithm, Optimizer):
        return algorithm.replace(**settings) if settings else copy.deepcopy(algorithm)
    if isinstance(algorithm, type) and issubclass(algorithm, Optimizer):
        return algorithm(**settings)
    is_pymoo = any(kind.__module__.startswith("pymoo.") for kind in type(algorithm).__mro__)
    hint = " Wrap one of pymoo's in metanet.interop.pymoo.PymooAlgorithm." * is_pymoo
    raise MetanetError(f"An algorithm is a name, a spec or an Optimizer, not {type(algorithm).__name__}.{hint}")


def is_auto(algorithm: object) -> bool:
    """Whether this names the recipe that `train` takes in place of an optimizer."""
    return isinstance(algorithm, str) and algorithm.strip() == "auto"


def get_problem(spec: str, /, **settings: Any) -> Problem:
    """A registered problem from its name or a spec such as "rastrigin(dim=30)"."""
    name, args, keywords = parse(spec)
    return _call(name, registry.problems().factory(name), args, keywords | settings)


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
    return _parts(tree, 0)


def _parts(node: ast.expr, depth: int) -> tuple[str, list[Any], dict[str, Any]]:
    match node:
        case ast.Name(name):
            return name, [], {}
        case ast.Call(ast.Name(name), args, keywords) if all(keyword.arg for keyword in keywords):
            settings = {str(keyword.arg): _value(keyword.value, depth + 1) for keyword in keywords}
            if len(settings) < len(keywords):
                raise MetanetError(f"A setting of {name} is given twice.")
            return name, [_value(arg, depth + 1) for arg in args], settings
    raise MetanetError('A spec holds only names, calls and plain values, as in "chain(cuckoo, pso(particles=40))".')


def _value(node: ast.expr, depth: int) -> Any:
    if depth > limits.SPEC_DEPTH:
        raise MetanetError(f"A spec can nest at most {limits.SPEC_DEPTH} levels deep.")
    match node:
        case ast.Constant(None | int() | float() | str() as value):
            return value
        case ast.UnaryOp(ast.USub() | ast.UAdd(), ast.Constant(int() | float())):
            return ast.literal_eval(node)
        case ast.List(items):
            return [_value(item, depth + 1) for item in items]
        case ast.Tuple(items):
            return tuple(_value(item, depth + 1) for item in items)
    _parts(node, depth)
    return ast.unparse(node)


def _build(name: str, args: list[Any], settings: dict[str, Any], depth: int) -> Optimizer:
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
    optimizer = _call(name, factory, args, settings)
    if not isinstance(optimizer, Optimizer):
        raise MetanetError(f"The algorithm {name!r} is registered as something that is not a metanet.Optimizer.")
    if registry.algorithms().name_of(type(optimizer)) is None:
        optimizer._built_from = spell_call(name, args, settings)
    return optimizer


def _call(name: str, factory: Callable[..., Any], args: list[Any], settings: dict[str, Any]) -> Any:
    signature = inspect.signature(factory.__init__.__get__(factory) if isinstance(factory, type) else factory)  # type: ignore[misc]
    kinds = {key: parameter.kind for key, parameter in signature.parameters.items()}
    if inspect.Parameter.VAR_KEYWORD not in kinds.values():
        refuse_unknown_settings(
            name, settings, [key for key in kinds if kinds[key] != inspect.Parameter.VAR_POSITIONAL]
        )
    try:
        signature.bind(*args, **settings)
    except TypeError as error:
        raise MetanetError(f"Cannot build {name}: {error}.") from None
    return factory(*args, **settings)
