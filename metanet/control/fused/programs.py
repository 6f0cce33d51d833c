"""The two programs of an episode: its start, and one step of the network and the simulator together."""

import copy
import traceback
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import cloudpickle
import numpy as np

from metanet.control.fused.tracing import Instruction, Program, Symbol, Untraceable, kind_of, users_line, where
from metanet.control.policy import Design
from metanet.control.simulator import Random, Simulator, checked_step, numbers_in, shaped_like

# The first slots. After them come the centres and factors of the observations, the weights, the state and the units.
ALIVE, STARTING, SEED, TIME, LAST_STEP, TOTAL, SCALING = range(7)
_MOST_PARTS = 4


@dataclass(frozen=True, eq=False)
class Programs:
    """`start` begins an episode in the lanes marked `STARTING`, and `step` advances those that are `ALIVE`."""

    start: tuple[Instruction, ...]
    step: tuple[Instruction, ...]
    slots: int

    @property
    def operations(self) -> int:
        """How many a step makes, with each loop's counted for every round."""
        count = start = 0
        for place, (name, *operands) in enumerate(self.step):
            start = place if name == "repeat" else start
            count += (place - start) * (operands[0] - 1) if name == "until" else 1
        return count


def trace(simulator: Simulator, design: Design) -> tuple[Programs | None, str]:
    """The programs if there can be any, and what slows the simulator if anything does."""
    tracer = _Tracer(copy.deepcopy(simulator), design)
    try:
        programs = tracer.programs()
    except (Exception, Untraceable) as error:  # A true mistake is raised again when the simulator runs as plain Python.
        # NumPy answers a refusal to be a float or an index with an error of its own.
        cause = error if isinstance(error, Untraceable) else tracer.latest.refusal or error
        advice = (
            str(cause) if isinstance(cause, Untraceable) else f"{cause!r}. Use NumPy's functions on single numbers."
        )
        frames = traceback.extract_tb(error.__traceback__)
        line = users_line(frames) or next(iter(tracer.branches), "")
        return None, f"runs as plain Python, thousands of times slower than compiled. {line}{'. ' * bool(line)}{advice}"
    if tracer.branches:
        return programs, (
            f"is slowed by branches on changing numbers, since all their sides are run: {'; '.join(tracer.branches)}. "
            "Write np.where(condition, a, b) for `if`, & and | for `and` and `or`, and np.minimum, np.maximum or "
            "np.clip on single numbers for min and max."
        )
    return programs, ""


class _Tracer:
    def __init__(self, simulator: Simulator, design: Design) -> None:
        self.simulator, self.design, self.architecture = simulator, design, design.architecture
        self.weights = SCALING + 2 * design.interface.observations
        self.memory = self.weights + self.architecture.dim
        self.state = self.memory + sum(self.architecture.sizes[1:])
        self.branches: dict[str, None] = {}
        # The state's shape, and which of its numbers are truth values.
        self.template: Any = None
        self.truths: list[bool] = []
        self.latest = Program()

    def programs(self) -> Programs:
        fields = cloudpickle.dumps(vars(self.simulator))
        start, step = self._start(), self._step()
        if fields != cloudpickle.dumps(vars(self.simulator)):
            raise Untraceable("It changes its own attributes. Keep all that changes in the state, and draw from `rng`.")
        if (start, step) != (self._start(), self._step()):
            raise Untraceable("It computes something else each time. Draw random numbers from `rng` alone.")
        return Programs(start, step, self.state + len(self.truths))

    def _program(self) -> Program:
        program = self.latest = Program()
        program.branches = self.branches
        return program

    def _start(self) -> tuple[Instruction, ...]:
        program = self._program()
        starting, seed = program.load(STARTING) != 0, program.load(SEED).bits()

        def reset() -> list[Any]:
            state = self.simulator.reset(Random(seed))
            self.template = state if self.template is None else self.template
            return numbers_in(state, self.template)

        state = program.every_path(reset)
        self.truths = list(map(_is_truth, state))
        zeroed = [TIME, TOTAL, *range(self.memory, self.memory + self.design.memory)]
        for slot, value in [(ALIVE, 1.0), *((slot, 0.0) for slot in zeroed), *enumerate(state, self.state)]:
            program.store(slot, where(starting, value, program.load(slot)))
        return tuple(program.instructions)

    def _step(self) -> tuple[Instruction, ...]:
        program, simulator = self._program(), self.simulator
        numbers = [program.load(self.state + place) for place in range(len(self.truths))]
        numbers = [number != 0 if is_truth else number for number, is_truth in zip(numbers, self.truths, strict=True)]
        time, seed = program.load(TIME) + 1, program.load(SEED).bits()
        count = Symbol(program, program.operand(time, "bits"), "bits")

        seen = program.every_path(
            lambda: self.design.interface.flat(simulator.observe(shaped_like(self.template, iter(numbers))))
        )
        action = self._action(program, self._network(program, seen))

        def step() -> list[Any]:
            state = shaped_like(self.template, iter(numbers))
            state, reward, done = checked_step(simulator, state, action, Random(seed, count))
            return [*numbers_in(reward), *numbers_in(done), *numbers_in(state, self.template)]

        reward, done, *state = program.every_path(step)
        if len(state) != len(numbers):
            raise Untraceable(f"reset gives a state of {len(numbers)} numbers, and step one of {len(state)}.")
        for slot, (value, was_truth) in enumerate(zip(state, self.truths, strict=True), self.state):
            if was_truth and not _is_truth(value):
                raise Untraceable("A part of the state starts as True or False and becomes a number. Start it as 0.0.")
            program.store(slot, value)

        alive, total = program.load(ALIVE) != 0, program.load(TOTAL)
        # Zero, or NaN once anything has overflowed.
        fault = sum([*state, *seen], total + reward) * 0.0
        program.store(TOTAL, where(alive, total + reward + fault, total))
        program.store(TIME, where(alive, time, time - 1))
        program.store(ALIVE, alive & np.logical_not(done) & (time < program.load(LAST_STEP)) & (fault == 0))
        return tuple(program.instructions)

    def _network(self, program: Program, seen: list[Any]) -> list[Any]:
        """The output units' sums. The first layer's slots are a recurrent network's memory."""
        signal = [(x - program.load(SCALING + 2 * i)) * program.load(SCALING + 2 * i + 1) for i, x in enumerate(seen)]
        signal += [program.load(self.memory + unit) for unit in range(self.design.memory)]
        sizes, out = self.architecture.sizes, self.memory
        for depth, (inputs, units) in enumerate(pairwise(sizes)):
            first = self.weights + self.architecture.layer_slices[depth].start
            with program.repeat(units):
                *weights, bias = (program.load(first + source, inputs + 1) for source in range(inputs + 1))
                total = _weighted_sum(signal, weights, bias)
                program.store(out, total if depth == len(sizes) - 2 else np.tanh(total), 1)
            signal, out = [program.load(out + unit) for unit in range(units)], out + units
        return signal

    def _action(self, program: Program, sums: list[Any]) -> Any:
        interface = self.design.interface
        if not interface.choices:
            middles, reaches = interface.middle_and_reach
            return tuple(np.tanh(z).fma(reach, middle) for z, middle, reach in zip(sums, middles, reaches, strict=True))
        choice, top = sums[0] * 0.0, sums[0]
        for number, z in enumerate(sums[1:], 1):
            choice, top = where(z > top, number, choice), where(z > top, z, top)
        return Symbol(program, choice.place, "number", interface.choices)


def _weighted_sum(signal: list[Any], weights: list[Any], bias: Any) -> Any:
    """A long sum is made in parts, so that each addition need not wait for the one before."""
    count = min(_MOST_PARTS, 1 + len(signal) // 6)
    parts = [bias, *(value * weight for value, weight in zip(signal[: count - 1], weights, strict=False))]
    for source in range(count - 1, len(signal)):
        parts[source % count] = signal[source].fma(weights[source], parts[source % count])
    return sum(parts[1:], parts[0])


def _is_truth(value: Any) -> bool:
    return kind_of(value) == "truth"
