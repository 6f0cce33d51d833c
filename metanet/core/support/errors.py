"""The error that users are meant to read."""

import difflib
from collections.abc import Iterable


class MetanetError(ValueError):
    """A mistake in what was asked for. The command line prints it without a traceback and exits 2."""


def unknown_name(kind: str, name: object, known: Iterable[str]) -> MetanetError:
    """An error for a name that does not exist, offering the nearest that does."""
    by_lower_case = {str(option).casefold(): option for option in known}
    nearest = difflib.get_close_matches(str(name)[:100].casefold(), by_lower_case, n=1, cutoff=0.5)
    hint = f" Did you mean {by_lower_case[nearest[0]]!r}?" if nearest else ""
    options = [str(option) for option in by_lower_case.values()]
    listing = ", ".join(options[:30]) + (", ..." if len(options) > 30 else "")
    choices = f" Choose from: {listing}." if options else ""
    return MetanetError(f"Unknown {kind} {name!r}.{hint}{choices}")
