"""The two programs of an episode: its start, and one step of the network and the simulator together."""

import copy
import traceback
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import cloudpickle
import numpy as np

from metanet.control.fused.symbols import Instruction, Program, Symbol, Untraceable, kind_of, users_line, where
from metanet.control.policy import PolicyShape
from metanet.control.simulator import Random, Simulator, checked_step, numbers_in, shaped_like

# The first slots of memory. `_Tracer` lays out the rest.
ALIVE = 0  # 1 while the lane's episode goes on
STARTING = 1  # 1 if `start` is to begin an episode in the lane
SEED = 2  # the episode's seed, as the bits of a uint32
TIME = 3  # steps taken
LAST_STEP = 4  # the step limit
TOTAL = 5  # the total reward so far
SCALING = 6  # from here, two slots for each observation: its centre, and 1 / its scale

_MAX_PARTIAL_SUMS = 4


@dataclass(frozen=True, eq=False)
class Programs:
    """`start` begins an episode in the lanes marked `STARTING`, and `step` advances those that are `ALIVE`."""

    start: tuple[Instruction, ...]
    step: tuple[Instruction, ...]
    #: The size of the memory that they use.
    slots: int

    @property
    def operations(self) -> int:
        """How many instructions one step executes, counting a loop's body once for each iteration."""
        count = loop_start = 0
        for index, (name, *operands) in enumerate(self.step):
            if name == "repeat":
                loop_start = index
            if name == "until":
                further_iterations = operands[0] - 1
                count += (index - loop_start) * further_iterations
            else:
                count += 1
        return count


def trace(simulator: Simulator, shape: PolicyShape) -> tuple[Programs | None, str]:
    """The programs, or None if the simulator cannot be traced; and a warning if it will be slow, or else "".

    The warning is a sentence that lacks its subject, the simulator's name.
    """
    tracer = _Tracer(copy.deepcopy(simulator), shape)
    try:
        programs = tracer.programs()
    except (Exception, Untraceable) as error:  # A real bug is raised again when the simulator runs as plain Python.
        return None, f"runs as plain Python, thousands of times slower than compiled. {tracer.explain(error)}"
    if tracer.branches:
        return programs, (
            f"is slowed by branches on changing numbers, since all their sides are run: {'; '.join(tracer.branches)}. "
            "Write np.where(condition, a, b) for `if`, & and | for `and` and `or`, and np.minimum, np.maximum or "
            "np.clip on single numbers for min and max."
        )
    return programs, ""


class _Tracer:
    """Records the two programs, by calling a simulator's methods on symbols."""

    def __init__(self, simulator: Simulator, shape: PolicyShape) -> None:
        self.simulator, self.shape, self.architecture = simulator, shape, shape.architecture
        # After the scaling come the slots of the weights, then those of the network's units, then the state's.
        self.first_weight = SCALING + 2 * shape.interface.observations
        self.first_unit = self.first_weight + self.architecture.dim
        self.first_state = self.first_unit + sum(self.architecture.sizes[1:])
        #: The user's lines that branch on a symbol, in either program.
        self.branches: dict[str, None] = {}
        #: The first state that `reset` returned. Every later one has its structure.
        self.template: Any = None
        #: For each number of the state, whether it is a boolean.
        self.is_bool: list[bool] = []
        self.latest_program = Program()

    def programs(self) -> Programs:
        attributes = cloudpickle.dumps(vars(self.simulator))
        start, step = self._trace_start(), self._trace_step()
        if attributes != cloudpickle.dumps(vars(self.simulator)):
            raise Untraceable("It changes its own attributes. Keep all that changes in the state, and draw from `rng`.")
        if (start, step) != (self._trace_start(), self._trace_step()):
            raise Untraceable("It computes something else each time. Draw random numbers from `rng` alone.")
        return Programs(start, step, slots=self.first_state + len(self.is_bool))

    def explain(self, error: BaseException) -> str:
        """The user's line at which tracing failed, and what to write instead."""
        if isinstance(error, Untraceable):
            advice = str(error)
        elif self.latest_program.conversion_error is not None:
            advice = str(self.latest_program.conversion_error)
        else:
            advice = f"{error!r}. Use NumPy's functions on single numbers."
        first_branch = next(iter(self.branches), "")
        line = users_line(traceback.extract_tb(error.__traceback__)) or first_branch
        return f"{line}. {advice}" if line else advice

    def _new_program(self) -> Program:
        program = self.latest_program = Program()
        program.branches = self.branches
        return program

    def _trace_start(self) -> tuple[Instruction, ...]:
        program = self._new_program()
        starting = program.load(STARTING) != 0
        seed = program.load(SEED).bits()

        def reset() -> list[Any]:
            state = self.simulator.reset(Random(seed))
            if self.template is None:
                self.template = state
            return numbers_in(state, self.template)

        state = program.every_path(reset)
        self.is_bool = [kind_of(value) == "bool" for value in state]

        initial: dict[int, Any] = {ALIVE: 1.0, TIME: 0.0, TOTAL: 0.0}
        initial |= {self.first_unit + unit: 0.0 for unit in range(self.shape.memory_size)}
        initial |= dict(enumerate(state, self.first_state))
        for slot, value in initial.items():
            program.store(slot, where(starting, value, program.load(slot)))
        return tuple(program.instructions)

    def _trace_step(self) -> tuple[Instruction, ...]:
        program = self._new_program()
        numbers = self._load_state(program)
        time = program.load(TIME) + 1
        seed = program.load(SEED).bits()
        time_as_integer = Symbol(program, program.operand(time, "bits"), "bits")

        # Each path gets a state of its own, since the simulator may change it in place.
        def observe() -> list[Any]:
            state = shaped_like(self.template, iter(numbers))
            return self.shape.interface.flat(self.simulator.observe(state))

        observation = program.every_path(observe)
        action = self._action(program, self._network(program, observation))

        def step() -> list[Any]:
            state = shaped_like(self.template, iter(numbers))
            state, reward, done = checked_step(self.simulator, state, action, Random(seed, time_as_integer))
            return [*numbers_in(reward), *numbers_in(done), *numbers_in(state, self.template)]

        reward, done, *state = program.every_path(step)
        self._store_state(program, state)

        alive = program.load(ALIVE) != 0
        total = program.load(TOTAL)
        # 0, or NaN if anything has overflowed. Adding it makes the total NaN too.
        overflow = sum([*state, *observation], total + reward) * 0.0
        program.store(TOTAL, where(alive, total + reward + overflow, total))
        program.store(TIME, where(alive, time, time - 1))
        program.store(ALIVE, alive & np.logical_not(done) & (time < program.load(LAST_STEP)) & (overflow == 0))
        return tuple(program.instructions)

    def _load_state(self, program: Program) -> list[Any]:
        numbers = [program.load(self.first_state + index) for index in range(len(self.is_bool))]
        return [number != 0 if is_bool else number for number, is_bool in zip(numbers, self.is_bool, strict=True)]

    def _store_state(self, program: Program, state: list[Any]) -> None:
        if len(state) != len(self.is_bool):
            raise Untraceable(f"reset gives a state of {len(self.is_bool)} numbers, and step one of {len(state)}.")
        for index, value in enumerate(state):
            if self.is_bool[index] and kind_of(value) != "bool":
                raise Untraceable("A part of the state starts as True or False and becomes a number. Start it as 0.0.")
            program.store(self.first_state + index, value)

    def _network(self, program: Program, observation: list[Any]) -> list[Any]:
        """Records the forward pass, and returns the output units' weighted sums."""
        signal = []
        for index, number in enumerate(observation):
            centred = number - program.load(SCALING + 2 * index)
            signal.append(centred * program.load(SCALING + 2 * index + 1))
        # The first hidden layer's slots still hold the previous step's activations, which are the memory.
        signal += [program.load(self.first_unit + unit) for unit in range(self.shape.memory_size)]

        sizes, unit_slot = self.architecture.sizes, self.first_unit
        for depth, (inputs, units) in enumerate(pairwise(sizes)):
            weight_slot = self.first_weight + self.architecture.layer_slices[depth].start
            is_output = depth == len(sizes) - 2
            with program.repeat(units):
                *weights, bias = (program.load(weight_slot + source, stride=inputs + 1) for source in range(inputs + 1))
                total = _weighted_sum(signal, weights, bias)
                program.store(unit_slot, total if is_output else np.tanh(total), stride=1)
            signal = [program.load(unit_slot + unit) for unit in range(units)]
            unit_slot += units
        return signal

    def _action(self, program: Program, sums: list[Any]) -> Any:
        """`Interface.action`, on symbols."""
        interface = self.shape.interface
        if not interface.choices:
            middles, reaches = interface.middle_and_reach
            return tuple(np.tanh(z).fma(reach, middle) for z, middle, reach in zip(sums, middles, reaches, strict=True))
        choice, largest = sums[0] * 0.0, sums[0]
        for number, z in enumerate(sums[1:], 1):
            is_larger = z > largest
            choice = where(is_larger, number, choice)
            largest = where(is_larger, z, largest)
        return Symbol(program, choice.index, "number", interface.choices)


def _weighted_sum(signal: list[Any], weights: list[Any], bias: Any) -> Any:
    """A long sum is split into partial sums, so that each addition need not wait for the one before."""
    count = min(_MAX_PARTIAL_SUMS, 1 + len(signal) // 6)
    partial_sums = [bias] + [signal[source] * weights[source] for source in range(count - 1)]
    for source in range(count - 1, len(signal)):
        part = source % count
        partial_sums[part] = signal[source].fma(weights[source], partial_sums[part])
    return sum(partial_sums[1:], partial_sums[0])
