"""A pymoo problem as one of ours. It is known by its attributes, so pymoo is never imported."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from metanet.core.problems.arrays import Points, Values, as_points
from metanet.core.problems.problem import Problem
from metanet.core.problems.space import Choice, Integer, Real, Space, Variable
from metanet.core.support.errors import MetanetError

#: How far from 0 an equality may be, as in pymoo.
_EQUALITY_TOLERANCE = 1e-4


def convert_pymoo(thing: Any) -> Any:
    """A `Problem` for a pymoo problem. Anything else is returned as it is."""
    is_pymoo = any(kind.__module__ == "pymoo.core.problem" for kind in type(thing).__mro__)
    return FromPymoo(thing) if is_pymoo else thing


class FromPymoo(Problem):
    """Keeps its variables, objectives and constraints. One call to pymoo gives a batch's values and constraints."""

    def __init__(self, original: Any) -> None:
        self.original, self.objectives, self.name = original, int(original.n_obj), str(original.name())
        self.kind_of_x = _dtype_of(original.vtype)
        variables = getattr(original, "vars", None)
        if variables:
            self.space = space = Space({name: _variable(name, each) for name, each in variables.items()})
            self.choices = np.array(space.indices(Choice), np.intp)
            ends = [variable.ends for variable in space.variables.values()]
            super().__init__(len(ends), ends, integers=space.indices(Integer | Choice))
        else:
            bounds = (0, 1) if self.kind_of_x.kind == "b" else (original.xl, original.xu)
            integers = None if self.kind_of_x.kind == "f" else range(original.n_var)
            super().__init__(original.n_var, None if all(end is None for end in bounds) else bounds, integers=integers)
        counts = {"F": original.n_obj, "G": original.n_ieq_constr, "H": original.n_eq_constr}
        self._outputs = [name for name, count in counts.items() if count]
        if self._outputs == ["F"]:
            self.withdraw(FromPymoo.constraints)

    def evaluate(self, candidates: ArrayLike) -> Values:
        return self.assess(as_points(candidates, self.dim))[0]

    def constraints(self, candidates: Points) -> Points:
        return self.assess(as_points(candidates, self.dim))[1]

    def assess(self, candidates: Points, **options: Any) -> tuple[Any, Any]:
        x = np.array([*map(self.space.decode, candidates)]) if self.space else candidates.astype(self.kind_of_x)
        # pymoo's wrappers expect all three to be asked for, and remove those that they have used up.
        outputs = self.original.evaluate(x, return_values_of=["F", "G", "H"], return_as_dictionary=True)
        values = outputs["F"] if self.objectives > 1 else outputs["F"][:, 0]
        if "H" in self._outputs:
            outputs["H"] = abs(outputs["H"]) - _EQUALITY_TOLERANCE
        constraints = [outputs[name] for name in self._outputs[1:]]
        return values, np.column_stack(constraints) if constraints else None


def _dtype_of(vtype: Any) -> np.dtype:
    """pymoo's `vtype` may be a Python type, a NumPy one, or anything else, which it ignores."""
    try:
        dtype = np.dtype(vtype)
    except TypeError:
        return np.dtype(float)
    return dtype if dtype.kind in "iub" else np.dtype(float)


def _variable(name: str, variable: Any) -> Variable:
    kinds = {kind.__name__ for kind in type(variable).__mro__}
    if kinds & {"Binary", "Choice"}:
        return Choice([False, True] if "Binary" in kinds else variable.options)
    if not kinds & {"Integer", "Real"}:
        raise MetanetError(f"The variable {name!r} must be pymoo's Real, Integer, Binary or Choice.")
    return (Integer if "Integer" in kinds else Real)(*variable.bounds)
