"""What `train` and `evolve` share: the options of one run, and saving the model or policy that it makes."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

import click

from metanet.cli.options import TABLES, Decorator, all_of, refuse_suffixes
from metanet.core.support.files import require_writable

if TYPE_CHECKING:
    from metanet import Model, Policy

seconds_option = click.option("--seconds", type=float, metavar="S", help="A time limit.")


def budget_option(default: str) -> Decorator:
    return click.option("--budget", type=float, metavar="N", help=f"Evaluations. [default: {default}]")


def seed_option(meaning: str) -> Decorator:
    return click.option("--seed", type=int, metavar="N", help=f"{meaning} [default: drawn, and reported]")


def cores_option(name: str) -> Decorator:
    return click.option(name, type=int, default=1, metavar="N", help="Cores to use; the result does not depend on it.")


def output_options(kind: str, plotted: str, refused: tuple[str, ...]) -> Decorator:
    """`checkpoint`, `plot`, `output` and `as_json`.

    Args:
        kind: What the run makes, "model" or "policy".
        plotted: What `--plot` draws, for the help.
        refused: The suffixes that `--output` must not have, besides those of tables.
    """
    check_suffix = refuse_suffixes(*TABLES, *refused, written=f"a safetensors {kind}")
    return all_of(
        click.option("--checkpoint", metavar="FILE", help="Save progress here, and resume from it."),
        click.option("--plot", metavar="FILE", help=f"Draw {plotted}."),
        click.option(
            "-o", "--output", metavar=kind.upper(), callback=check_suffix, help=f"Save the {kind}, as safetensors."
        ),
        click.option("--json", "as_json", is_flag=True, help="Print the report as one JSON object."),
    )


def check_outputs(
    kind: str, output: str | None, checkpoint: str | None, plot: str | None, inputs: Iterable[str] = ()
) -> None:
    """Fails before the run starts if a file cannot be written, or would overwrite an input or another output."""
    from metanet.core.support.archive import require_replaceable

    taken = list(inputs)
    for path in (output, checkpoint, plot):
        if path is not None:
            require_writable(path, *taken)
            taken.append(path)
    if plot is not None:
        from metanet.core.running.curves import figure_format

        figure_format(plot)
    if output is not None:
        require_replaceable(output, kind)


def save_and_report(kind: str, model: "Model | Policy", output: str | None, report: Callable[[], str]) -> None:
    """Saves the model if there is an `output`, and prints the report even if saving fails."""
    try:
        if output is not None:
            model.save(output)
            click.echo(f"Saved the {kind} to {output}.", err=True)
    finally:
        click.echo(report())
