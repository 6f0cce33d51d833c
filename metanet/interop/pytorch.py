"""Any `torch.nn.Module` and loss as a problem. torch is imported only when one is made."""

import copy
import math
import threading
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from metanet.core.problems.arrays import Points, Values, Vector, as_points
from metanet.core.problems.problem import Problem
from metanet.core.support import settings
from metanet.core.support.costs import Costs
from metanet.core.support.errors import MetanetError, unknown_name
from metanet.core.support.fingerprints import digest
from metanet.core.support.workers import Workers

Tensor = Any
Rows = tuple[Tensor, Tensor]
Score = Callable[[Tensor, Tensor], Any]

# Up to this many activations, a call on the CPU costs mostly overhead, so more candidates ride along cheaply.
_CPU_ACTIVATIONS = 2**19
_LARGEST_GROUP = {"cpu": 20, "accelerator": 100}
_lock = threading.RLock()  # functional_call swaps a module's parameters while it runs.


class TorchProblem(Problem):
    """Minimizes `loss(module(inputs), targets)` over the module's parameters, on the device that it is on.

    The module is scored in evaluation mode. When a run ends, the chosen weights are written into it. To start from the
    weights that it has now, pass `x0=problem.weights()` to `minimize`.

    Args:
        module: Takes a tensor of rows and returns a tensor with one entry for each row.
        loss: Takes outputs and targets, for all rows at once, and returns one number. It need not be differentiable.
        inputs: A tensor or array, rows first.
        targets: The same.
        validation: Held-out (inputs, targets). The weights that do best there are the chosen ones.
        error: Takes outputs and targets, and judges validation. By default `loss` does.
        parameters: The names of the parameters or submodules to search. By default, all that require a gradient.
        group: How many candidates `torch.func.vmap` evaluates at once. By default it follows from the sizes.
        memory: Roughly the most bytes of activations to hold at once. Rows go through in chunks that fit.
        bounds: Hard limits on the weights, (low, high).
        init_range: Where the weights start, in the same form.
    """

    is_network = True
    tolerance = 1e-4

    def __init__(
        self,
        module: Any,
        loss: Score,
        inputs: ArrayLike,
        targets: ArrayLike,
        *,
        validation: tuple[ArrayLike, ArrayLike] | None = None,
        error: Score | None = None,
        parameters: str | Sequence[str] | None = None,
        group: int | None = None,
        memory: float = 2**28,
        bounds: Any = None,
        init_range: Any = None,
    ) -> None:
        try:
            import torch
        except ImportError as missing:
            raise MetanetError("TorchProblem needs PyTorch: pip install torch") from missing
        if not isinstance(module, torch.nn.Module) or not callable(loss):
            raise MetanetError("TorchProblem needs a torch.nn.Module, then a loss function of outputs and targets.")
        settings.check("group", group, "int | None", low=1)
        settings.check("memory", memory, "float", above=0)
        self.module, self.loss, self.error = module, loss, error or loss
        self.searched = _choose(module, parameters)
        super().__init__(sum(parameter.numel() for parameter in self.searched.values()), bounds, init_range)
        self._twin = copy.deepcopy(module).eval().requires_grad_(False)
        self._like = next(iter(self.searched.values())).detach()
        self.training = self._rows((inputs, targets), "The training data")
        self.validation = None if validation is None else self._rows(validation, "validation")
        outputs = self._twin(self.training[0][:2])
        self.loss, self.error = (_aligned(score, outputs, self.training[1]) for score in (self.loss, self.error))
        self._plan(group, memory)
        self._loss(self.training, self._tensor(self.weights()))  # A loss that does not fit fails here, not mid-run.
        with suppress(RuntimeError):  # A loss that leaves torch raises this, and has no gradient.
            if self._loss(self.training, self._tensor(self.weights()).requires_grad_()).requires_grad:
                self.gradient_cost = 3
        if "gradient_cost" not in vars(self):
            self.withdraw(TorchProblem.gradient)
        if self.validation is None:
            self.withdraw(TorchProblem.validate)
        else:
            work, held_out = (200 + 1e-4 * self.dim * len(rows[0]) for rows in (self.training, self.validation))
            self.costs = Costs(work, work, held_out)

    def weights(self) -> Vector:
        """The searched parameters as they are now, as one vector, in the module's order."""
        return np.concatenate([_array(parameter).reshape(-1) for parameter in self.searched.values()])

    def evaluate(self, candidates: ArrayLike, cutoff: object = None, workers: Workers | None = None) -> Values:
        """`workers` goes unused, since torch has threads of its own."""
        return self._score(as_points(candidates, self.dim), self.training, (self.loss,))[0]

    def gradient(self, x: Vector) -> tuple[float, Vector]:
        if self.gradient_cost is None:
            return super().gradient(x)
        weights = self._tensor(x).requires_grad_()
        with _lock:
            value = self._loss(self.training, weights)
            value.backward()
        return value.item(), _array(weights.grad)

    def agrees_with_evaluate(self, method: str) -> bool:
        return self.inherits(TorchProblem, "evaluate", method)

    def validate(self, points: Points) -> tuple[Values, Values]:
        if self.validation is None:
            return super().validate(points)
        errors, losses = self._score(points, self.validation, (self.error, self.loss))
        return errors, losses

    def conclude(self, x: Vector) -> None:
        self._write(self.module, x)

    def model(self, x: Vector) -> Any:
        """A copy of the module with these weights."""
        return self._write(copy.deepcopy(self.module), x)

    def fingerprint(self) -> str:
        fixed = [tensor for name, tensor in self._twin.state_dict().items() if name not in self.searched]
        tensors = [*self.training, *(self.validation or ()), *fixed]
        layout = repr(self._twin), list(self.searched), self.group, self._chunk, self.bounds, self.init_range
        return digest(layout, [digest(_array(tensor)) for tensor in tensors])

    def _rows(self, pair: Any, label: str) -> Rows:
        import torch

        try:
            tensors = [torch.as_tensor(part, device=self._like.device).detach() for part in pair]
            inputs, targets = (part.to(self._like.dtype) if part.is_floating_point() else part for part in tensors)
            if not len(inputs) == len(targets) > 0:
                raise ValueError(f"there are {len(inputs)} rows of inputs and {len(targets)} of targets")
        except (TypeError, ValueError, RuntimeError) as cause:
            raise MetanetError(f"{label} must be inputs and targets with the same rows: {cause}.") from cause
        return inputs, targets

    def _plan(self, group: int | None, memory: float) -> None:
        """Sets the group of candidates and the chunk of rows from sizes alone, so that every run agrees."""
        rows, on_cpu = len(self.training[0]), self._like.device.type == "cpu"
        per_row = _activations(self._twin, self.training[0][:2])
        room = memory / (2 * self._like.element_size())  # Operations that are not modules hold about as much again.
        fitting = (min(room, _CPU_ACTIVATIONS) if on_cpu else room) // (rows * per_row + self.dim)
        self.group = group or int(max(1, min(fitting, _LARGEST_GROUP["cpu" if on_cpu else "accelerator"])))
        self._chunk = int(max(1, room // (self.group * per_row)))
        pair = self._tensor(np.stack([self.weights()] * 2))
        if self.group > 1 and not _works_under_vmap(partial(self._outputs, self.training[0][:2]), pair):
            self.group = 1
        self._loss_vmaps = self.group > 1 and _works_under_vmap(partial(self._loss, self.training), pair)

    def _score(self, points: Points, rows: Rows, scores: tuple[Score, ...]) -> Points:
        """Each score of each point, (scores, n)."""
        import torch

        values = np.empty((len(scores), len(points)))
        with _lock, torch.no_grad():
            for first in range(0, len(points), self.group):
                some = points[first : first + self.group]
                if self.group == 1:
                    outputs = self._outputs(rows[0], self._tensor(some[0]))[None]
                else:
                    # A short group is padded, because the last bit of a value depends on the group's size.
                    padded = self._tensor(np.resize(some, (self.group, self.dim)))
                    outputs = torch.func.vmap(partial(self._outputs, rows[0]))(padded)
                for score, row in zip(scores, values[:, first : first + self.group], strict=True):
                    if self._loss_vmaps and score is self.loss:
                        row[:] = _array(torch.func.vmap(score, (0, None))(outputs, rows[1])).reshape(-1)[: len(some)]
                    else:
                        row[:] = [float(score(each, rows[1])) for each in outputs[: len(some)]]
        return values

    def _loss(self, rows: Rows, weights: Tensor) -> Tensor:
        import torch

        with torch.set_grad_enabled(weights.requires_grad):
            value = torch.as_tensor(self.loss(self._outputs(rows[0], weights), rows[1]))
        if value.numel() != 1:
            raise MetanetError(f"The loss must return one number, not a tensor of shape {tuple(value.shape)}.")
        return value

    def _outputs(self, inputs: Tensor, weights: Tensor) -> Tensor:
        import torch
        from torch.utils.checkpoint import checkpoint

        def forward(weights: Tensor, chunk: Tensor) -> Tensor:
            return torch.func.functional_call(self._twin, self._named(weights), chunk)

        if len(inputs) <= self._chunk:
            return forward(weights, inputs)
        # For a gradient, each chunk's activations are computed again when needed, not kept.
        run = partial(checkpoint, forward, use_reentrant=False) if weights.requires_grad else forward
        return torch.cat([run(weights, chunk) for chunk in inputs.split(self._chunk)])

    def _named(self, weights: Tensor) -> dict[str, Tensor]:
        pieces = weights.split([parameter.numel() for parameter in self.searched.values()])
        return {name: piece.view(old.shape) for (name, old), piece in zip(self.searched.items(), pieces, strict=True)}

    def _tensor(self, x: ArrayLike) -> Tensor:
        return self._like.new_tensor(np.asarray(x))

    def _write(self, module: Any, x: Vector) -> Any:
        for name, piece in self._named(self._tensor(x)).items():
            module.get_parameter(name).detach().copy_(piece)
        return module


def _choose(module: Any, wanted: str | Sequence[str] | None) -> dict[str, Tensor]:
    named = dict(module.named_parameters())
    if wanted is None:
        names = {name for name, parameter in named.items() if parameter.requires_grad}
    else:
        names = set()
        for prefix in [wanted] if isinstance(wanted, str) else wanted:
            matches = {name for name in named if f"{name}.".startswith(f"{prefix}.")}
            if not matches:
                raise unknown_name("parameter", prefix, named)
            names |= matches
    if not names:
        raise MetanetError("The module has no parameters to search. Name some with parameters=.")
    return {name: parameter for name, parameter in named.items() if name in names}


def _aligned(score: Score, outputs: Any, targets: Tensor) -> Score:
    """`score`, given its targets in the outputs' shape if it would otherwise compare every row with every other.

    That happens with (n,) against (n, 1), and it shows: perfect outputs then score the same in any order of the rows.
    """
    row = tuple(getattr(outputs, "shape", ())[1:])
    if {row, tuple(targets.shape[1:])} != {(), (1,)}:
        return score
    values = targets.reshape(-1).sort().values
    some = values[np.linspace(0, len(values) - 1, min(len(values), 64)).astype(int)]

    def ignores_order(shape: tuple[int, ...]) -> bool:
        perfect = some.to(outputs.dtype).reshape(-1, *row)
        return math.isclose(
            *(float(score(perfect, each.reshape(-1, *shape))) for each in (some, some.flip(0))), rel_tol=1e-4
        )

    with warnings.catch_warnings(), suppress(RuntimeError, ValueError, IndexError):  # It takes only the real rows.
        warnings.simplefilter("ignore")
        if ignores_order(targets.shape[1:]) and not ignores_order(row):
            return partial(_with_reshaped_targets, score)
    return score


def _with_reshaped_targets(score: Score, outputs: Tensor, targets: Tensor) -> Any:
    return score(outputs, targets.reshape(outputs.shape))


def _activations(module: Any, sample: Tensor) -> int:
    """How many numbers the module's layers put out for one row."""
    import torch

    counts: list[int] = []

    def count(layer: Any, inputs: Any, outputs: Any) -> None:
        counts.extend(x.numel() for x in (outputs if isinstance(outputs, tuple) else [outputs]) if torch.is_tensor(x))

    hooks = [layer.register_forward_hook(count) for layer in module.modules()]
    outputs = module(sample)
    for hook in hooks:
        hook.remove()
    if not torch.is_tensor(outputs) or outputs.shape[:1] != sample.shape[:1]:
        raise MetanetError("The module must return one tensor, with an entry for each row. Wrap it in one that does.")
    return max(1, sum(counts) // len(sample))


def _works_under_vmap(function: Callable[[Tensor], Tensor], weights: Tensor) -> bool:
    """torch's recurrent layers do not, nor does code that branches on a value or leaves torch."""
    import torch

    with warnings.catch_warnings():
        warnings.filterwarnings("error", "There is a performance drop")
        try:
            torch.func.vmap(function)(weights)
        except (RuntimeError, UserWarning):
            return False
    return True


def _array(tensor: Tensor) -> Any:
    return tensor.detach().cpu().double().numpy()
