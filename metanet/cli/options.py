"""The options that several commands share. One that is not given is None."""

import json
from collections.abc import Callable
from pathlib import PurePath
from typing import Any

import click

Decorator = Callable[[Any], Any]

BINARY_TABLES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".parquet")
TABLES = (*BINARY_TABLES, ".csv", ".tsv", ".txt", ".data", ".arff", ".dt")


def all_of(*options: Decorator) -> Decorator:
    """Several options as one decorator, in this order in the help."""

    def decorate(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _columns(name: str, meaning: str) -> Decorator:
    return click.option(name, multiple=True, metavar="COL", callback=lambda _, __, names: names or None, help=meaning)


def parse_widths(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> int | list[int] | None:
    """Reads `--hidden`, which may be repeated and may hold a list such as 20,10."""
    if not texts:
        return None
    try:
        sizes = [int(part) for text in texts for part in text.strip("()[], ").replace(",", " ").split()]
    except ValueError:
        sizes = []
    if not sizes:
        raise click.BadParameter(f"{','.join(texts)!r} is not a width such as 6, or widths such as 20,10.")
    return 0 if sizes == [0] else sizes


def _loss(_: click.Context, __: click.Parameter, text: str | None) -> Any:
    try:
        return json.loads(text) if text is not None and text.lstrip().startswith("[") else text
    except (ValueError, RecursionError):
        raise click.BadParameter("a cost matrix is written as [[0,1],[5,0]].") from None


encoding_option = click.option("--encoding", metavar="NAME", help="Of a text file, such as cp1252.  [default: UTF-8]")

#: One option for each of `COLUMN_OPTIONS`.
column_options = all_of(
    _columns("--target", "The column to predict; repeat for several.  [default: the last]"),
    _columns("--drop", "A column to leave out; repeat for several."),
    _columns("--keep", "A column to take as it is, although it looks like an id or misspelt; repeat for several."),
    click.option(
        "--task", type=click.Choice(["classification", "regression"], case_sensitive=False), help="Overrides the guess."
    ),
    click.option("--positive", metavar="LABEL", help="Of two classes, the one that F1 and sensitivity speak of."),
    click.option("--group", metavar="COL", help="Keep each value's rows on one side.  [default: an id that repeats]"),
    click.option("--time", metavar="COL", help="Test on the latest rows.  [default: a date that is in order]"),
    click.option("--shuffle/--no-shuffle", default=None, help="Split at random, copies too; or test on the last rows."),
    encoding_option,
)

#: `hidden`, `activation`, `loss`, `bits` and `flash`, as `train` takes them.
network_options = all_of(
    click.option(
        "--hidden",
        multiple=True,
        metavar="N[,N...]",
        callback=parse_widths,
        help="Units in each hidden layer; 0 for none.",
    ),
    click.option("--activation", metavar="NAME", help="sigmoid, tanh, relu or step."),
    click.option(
        "--loss",
        metavar="NAME",
        callback=_loss,
        help="sse, cross_entropy, error, balanced_error, f1, or costs such as [[0,1],[5,0]].",
    ),
    click.option("--bits", type=int, metavar="N", help="Keep the weights on a grid of 2 to 8 bits."),
    click.option(
        "--flash", type=int, metavar="BYTES", help="Make an integer network that fits this much of a microcontroller."
    ),
)


def refuse_suffixes(*suffixes: str, written: str) -> Callable[[click.Context, click.Parameter, Any], Any]:
    """A callback that refuses an output name with any of these suffixes. `written` describes the true format."""

    def check(_: click.Context, __: click.Parameter, path: Any) -> Any:
        suffix = None if path is None else PurePath(path).suffix.lower()
        if suffix in suffixes:
            raise click.BadParameter(f"this writes {written}, not a {suffix} file. Choose another name.")
        return path

    return check
