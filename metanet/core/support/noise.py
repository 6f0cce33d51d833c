"""Random numbers for compiled loops. Each depends on a key and a counter alone, so that loops vectorise."""

from functools import partial

import numpy as np

from metanet.core.support.jit import compiled

_LOW_24 = np.uint64(2**24 - 1)


@partial(compiled, forceinline=True)
def uniform_pair(key: int, counter: int) -> tuple[np.float32, np.float32]:
    """Two independent draws from (0, 1): the SplitMix64 stream that starts at `key`, at position `counter`.

    Draw a new key from the optimizer's `rng` for each call of your kernel.
    """
    bits = np.uint64(key) + np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    bits ^= bits >> np.uint64(31)
    # The top 24 bits and the bottom 24, each made odd so that it is never 0.
    first = np.int32((bits >> np.uint64(40)) | np.uint64(1))
    second = np.int32((bits & _LOW_24) | np.uint64(1))
    return np.float32(first) * np.float32(2.0**-24), np.float32(second) * np.float32(2.0**-24)
