"""How a note names the option that overrules a guess."""

import shlex


def option(name: str, value: str | bool) -> str:
    """In Python and on the command line: keep='age' (--keep age)."""
    return f"{name}={value!r} (--{name}{'' if value is True else ' ' + shlex.quote(str(value))})"
