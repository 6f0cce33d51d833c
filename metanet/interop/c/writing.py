"""Filling the templates of a source file and its header, and spelling Python's values in C."""

import re
import textwrap
from collections.abc import Iterable
from typing import Any

import jinja2
import numpy as np

from metanet.core.support.errors import MetanetError
from metanet.core.support.files import PathLike, local_path, replacing, require_same_kind, require_writable

_FIRST_WORDS = "/* Written by metanet"
# The first could end a string or start a trigraph, and the second open or close a comment.
_STRING_SYNTAX, _COMMENT_SYNTAX = re.compile(r'["\\]|(?<=\?)\?'), re.compile(r"\*(?=/)|(?<=/)\*")
_LARGEST_FLOAT = float(np.finfo(np.float32).max)


def write_pair(path: PathLike, source_template: str, header_template: str, **values: Any) -> None:
    """Writes `path` and the header beside it. It replaces only files that it wrote, and neither unless it can both."""
    source = local_path(path)
    header = source.with_suffix(".h")
    if not re.fullmatch(r"[\w .+-]+", source.stem):
        raise MetanetError(f"Cannot write {path}: C includes it by name, so use only letters, digits, - and _ in that.")
    for file in (source, header):
        require_writable(file)
        require_same_kind(file, "C that metanet wrote", lambda text: text.read(99).startswith(_FIRST_WORDS.encode()))
    name = re.sub(r"\W", "_", source.stem, flags=re.ASCII)
    name = name if name[0].isalpha() else f"model_{name}"
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("metanet.interop.c"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"text": text, "single": single, "wrapped": wrapped}
    environment.globals |= values | {"name": name, "NAME": name.upper(), "header": header.name}
    with replacing(source) as source_draft, replacing(header) as header_draft:
        for draft, template in ((source_draft, source_template), (header_draft, header_template)):
            content = environment.get_template(f"{template}.jinja").render()
            draft.write_text(f"{_FIRST_WORDS}, which replaces it at the next export. */\n{content}", encoding="utf-8")


def text(value: Any) -> str:
    """A string literal that is also safe inside a comment."""

    def octal(character: str) -> str:
        return "".join(f"\\{byte:03o}" for byte in character.encode(errors="surrogatepass"))

    plain = _COMMENT_SYNTAX.sub(lambda match: octal(match[0]), _STRING_SYNTAX.sub(r"\\\g<0>", str(value)))
    return '"' + "".join(character if character.isprintable() else octal(character) for character in plain) + '"'


def single(value: float) -> str:
    """A `float` literal."""
    if not abs(value) <= _LARGEST_FLOAT:
        raise MetanetError(f"The weight {value:g} is too large for a float in C.")
    return f"{np.float32(value)!s}f"


def wrapped(items: Iterable[Any]) -> str:
    """The numbers of an array's initializer."""
    line = ", ".join(map(str, items))
    return textwrap.fill(line, 116, initial_indent="    ", subsequent_indent="    ", break_on_hyphens=False)
