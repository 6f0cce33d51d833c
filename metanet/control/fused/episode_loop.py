"""The loop that plays many episodes with the compiled programs. A lane whose episode has ended is given the next."""

import math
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

# Starting episodes costs about as much as a step, so the loop waits until this many lanes are idle.
_REFILL_AT = LANES // 8


@intrinsic
def _call(_: Any, function: Any, address: Any) -> Any:
    """Runs the compiled program at `function` on the slots at `address`. Returns how many lanes are still playing."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(args[0].type, [args[1].type])
        return builder.call(builder.inttoptr(args[0], kind.as_pointer()), [args[1]])

    return numba.int64(numba.int64, numba.int64), emit


def _play(start: int, step: int, memory: Any, first_weight: int, points: Points, seeds: Any, totals: Any) -> int:
    """Plays every candidate on every seed, and returns the number of steps taken.

    `start` and `step` are the programs' addresses, and `memory` is (slots, LANES). Job j is candidate j // len(seeds)
    on seed j % len(seeds), and its total reward goes into `totals[j]`.
    """
    address = np.int64(memory.ctypes.data)
    seed_slot = memory[SEED].view(np.uint32)
    episodes, dim = len(seeds), points.shape[1]
    jobs = np.full(LANES, -1)  # each lane's job, or -1
    owners = np.full(LANES, -1, np.int32)  # for each lane that is about to start, its candidate; otherwise -1
    next_job = candidate = episode = 0
    steps = 0
    while True:
        # Collect the episodes that have ended, and give their lanes new jobs.
        first_job, first_candidate = next_job, candidate
        for lane in range(LANES):
            memory[STARTING, lane] = 0
            owners[lane] = -1
            if memory[ALIVE, lane] != 0:
                continue
            if jobs[lane] >= 0:
                totals[jobs[lane]] = memory[TOTAL, lane]
                steps += int(memory[TIME, lane])
                jobs[lane] = -1
            if next_job < len(totals):
                jobs[lane] = next_job
                owners[lane] = candidate
                memory[STARTING, lane] = 1
                seed_slot[lane] = seeds[episode]
                next_job += 1
                episode += 1
                if episode == episodes:
                    candidate, episode = candidate + 1, 0
        if next_job == first_job:
            return steps

        # Copy the candidates' weights into the lanes that are about to start.
        end_candidate = candidate + 1 if episode > 0 else candidate
        for owner in range(first_candidate, end_candidate):
            for index in range(dim):
                slot = address + 4 * LANES * (first_weight + index)
                _set_lanes(slot, owners.ctypes.data, owner, points[owner, index])

        # Step until enough lanes are idle, or all of them if no job is waiting.
        _call(start, address)
        still_playing = LANES - _REFILL_AT if next_job < len(totals) else 0
        while _call(step, address) > still_playing:
            pass


@intrinsic
def _set_lanes(_: Any, slot: Any, owners: Any, owner: Any, value: Any) -> Any:
    """Writes `value` into a slot, in each lane whose entry in `owners` equals `owner`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        owner, value = (spread(builder, number, LANES) for number in args[2:])
        slot = builder.inttoptr(args[0], value.type.as_pointer())
        owners = builder.load(builder.inttoptr(args[1], owner.type.as_pointer()), align=4)
        owned = builder.icmp_signed("==", owners, owner)
        builder.store(builder.select(owned, value, builder.load(slot, align=64)), slot, align=64)

    return numba.void(numba.int64, numba.int64, numba.int32, numba.float32), emit


_play_compiled = jit(_play, key=str(LANES))


def play(
    programs: Programs, scaling: NDArray[Any], max_steps: int, points: Points, seeds: NDArray[np.uint32]
) -> tuple[Points, int]:
    """Each candidate's total reward in each episode, and the steps taken. Several threads can call it at once."""
    size = programs.slots * LANES
    # `slots` gives aligned memory, but in the network kernels' slots of WIDTH floats.
    memory = slots(math.ceil(size / WIDTH)).reshape(-1)[:size].reshape(-1, LANES)
    first_weight = SCALING + len(scaling)
    memory[LAST_STEP] = max_steps
    memory[SCALING:first_weight] = scaling
    totals = np.empty((len(points), len(seeds)))
    start, step = _addresses(programs)
    steps = _play_compiled(start, step, memory, first_weight, points, seeds, totals.reshape(-1))
    return totals, steps


@lru_cache(maxsize=64)  # `compile_program` has a cache too, but it must hash every instruction at each call.
def _addresses(programs: Programs) -> tuple[int, int]:
    return compile_program(programs.start), compile_program(programs.step)
