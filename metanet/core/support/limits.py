"""Every limit on size and nesting. Each is set well above real use; past it, metanet refuses at once."""

from metanet.core.support.errors import MetanetError

SPEC_CHARACTERS = 10_000
SPEC_DEPTH = 16
# The JSON inside a model, checkpoint or study.
METADATA_BYTES = 100_000_000
TABLE_COLUMNS = 100_000
CLASSES = 1_000
OBJECTIVES = 30
HIDDEN_LAYERS = 100
STUDY_RUNS = 1_000_000
EPISODES = 100_000
EPISODE_STEPS = 1_000_000
THREADS = 1_024
# A larger one-weight cache is not refused: the search takes the whole-vector path instead.
MOVE_CACHE_BYTES = 2**30


def require_memory(size: float, purpose: str) -> None:
    """Refuses a request for `size` bytes that this machine cannot hold."""
    if size < 2**27:
        return
    import psutil

    total = psutil.virtual_memory().total
    if size > total:
        raise MetanetError(
            f"{purpose} would need {size / 1e9:,.1f} GB of memory; this machine has {total / 1e9:.1f} GB."
        )
