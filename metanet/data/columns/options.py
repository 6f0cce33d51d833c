"""The options that overrule a guess about a table, and how a note names one."""

import shlex

#: The arguments of `load_dataset` that `train`, `compare` and `sweep` all take.
COLUMN_OPTIONS = ("target", "drop", "keep", "task", "positive", "group", "time", "shuffle", "encoding")


def option(name: str, value: str | bool) -> str:
    """In Python and on the command line: keep='age' (--keep age)."""
    return f"{name}={value!r} (--{name}{'' if value is True else ' ' + shlex.quote(str(value))})"
