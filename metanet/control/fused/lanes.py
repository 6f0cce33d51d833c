"""Playing many episodes in the lanes of a compiled program. A lane whose episode has ended is given the next."""

from functools import lru_cache
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic
from numpy.typing import NDArray

from metanet.control.fused.machine_code import LANES, compile_program
from metanet.control.fused.programs import ALIVE, LAST_STEP, SCALING, SEED, STARTING, TIME, TOTAL, Programs
from metanet.core.problems.arrays import Points
from metanet.core.support.jit import jit
from metanet.network.kernels.lanes import WIDTH, spread
from metanet.network.kernels.layout import slots

# Starting episodes costs about a step, so it waits for this many idle lanes.
_IDLE = LANES // 8


@intrinsic
def _call(_: Any, function: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(args[0].type, [args[1].type])
        return builder.call(builder.inttoptr(args[0], kind.as_pointer()), [args[1]])

    return numba.int64(numba.int64, numba.int64), emit


def _play(start: int, step: int, memory: Any, first_weight: int, points: Points, seeds: Any, totals: Any) -> int:
    """Job j is candidate j // episodes on episode j % episodes. `memory` is (slots, LANES). Returns the steps taken."""
    address, episodes, dim = np.int64(memory.ctypes.data), len(seeds), points.shape[1]
    jobs, owners = np.full(LANES, -1), np.full(LANES, -1, np.int32)
    seed_bits, given, steps = memory[SEED].view(np.uint32), 0, 0
    candidate = episode = 0
    while True:
        first, before = candidate, given
        for lane in range(LANES):
            memory[STARTING, lane], owners[lane] = 0, -1
            if memory[ALIVE, lane] == 0:
                if jobs[lane] >= 0:
                    totals[jobs[lane]], jobs[lane] = memory[TOTAL, lane], -1
                    steps += int(memory[TIME, lane])
                if given < len(totals):
                    jobs[lane], owners[lane] = given, candidate
                    memory[STARTING, lane], seed_bits[lane] = 1, seeds[episode]
                    given, episode = given + 1, episode + 1
                    if episode == episodes:
                        candidate, episode = candidate + 1, 0
        if given == before:
            return steps
        for owner in range(first, candidate + (episode > 0)):
            for index in range(dim):
                slot = address + 4 * LANES * (first_weight + index)
                _set_lanes(slot, owners.ctypes.data, owner, points[owner, index])
        _call(start, address)
        busy = LANES - _IDLE if given < len(totals) else 0
        while _call(step, address) > busy:
            pass


@intrinsic
def _set_lanes(_: Any, slot: Any, owners: Any, owner: Any, value: Any) -> Any:
    """Puts `value` in those lanes of a slot that have this owner."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        owner, value = (spread(builder, number, LANES) for number in args[2:])
        slot = builder.inttoptr(args[0], value.type.as_pointer())
        owners = builder.load(builder.inttoptr(args[1], owner.type.as_pointer()), align=4)
        owned = builder.icmp_signed("==", owners, owner)
        builder.store(builder.select(owned, value, builder.load(slot, align=64)), slot, align=64)

    return numba.void(numba.int64, numba.int64, numba.int32, numba.float32), emit


_play_compiled = jit(_play, key=str(LANES))


def play(
    programs: Programs, scaling: NDArray[Any], steps: int, points: Points, seeds: NDArray[np.uint32]
) -> tuple[Points, int]:
    """Each candidate's total reward in each episode, and the steps taken. Threads can call it at once."""
    size = programs.slots * LANES
    memory = slots(-(-size // WIDTH)).reshape(-1)[:size].reshape(-1, LANES)
    first_weight, totals = SCALING + len(scaling), np.empty((len(points), len(seeds)))
    memory[LAST_STEP], memory[SCALING:first_weight] = steps, scaling
    start, step = _addresses(programs)
    return totals, _play_compiled(start, step, memory, first_weight, points, seeds, totals.reshape(-1))


@lru_cache(maxsize=64)  # by identity, which is quick; `compile_program` goes by content
def _addresses(programs: Programs) -> tuple[int, int]:
    return compile_program(programs.start), compile_program(programs.step)
