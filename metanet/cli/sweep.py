"""`metanet sweep`."""

from typing import Any

import click

import metanet
from metanet.cli.study_options import comparing_options, show


@click.command()
@click.option(
    "-a", "--algorithm", "algorithms", multiple=True, required=True, metavar="SPEC", help="The algorithm to vary."
)
@click.option(
    "--vary",
    multiple=True,
    required=True,
    metavar="NAME=V1,V2,...",
    help="A setting of the algorithm, or hidden, activation, loss, bits or flash. Repeat it for a grid.",
)
@comparing_options
def sweep(data: tuple[str, ...], vary: tuple[str, ...], **options: Any) -> None:
    """Compare the values of a setting, with statistics and a report.

    Each DATA is a named data set, a file, or a problem such as "rastrigin(dim=30)".
    """
    grid = dict(map(_setting, vary))
    if len(grid) < len(vary):
        raise click.BadParameter("a setting is given twice.", param_hint="--vary")
    study = metanet.sweep(list(data), vary=grid, progress=True, **options)
    show(study.report(), study)


def _setting(text: str) -> tuple[str, list[Any]]:
    from metanet.core.optimizers.specs import parse

    name, _, listed = text.partition("=")
    try:
        _, values, keywords = parse(f"values({listed})")
    except metanet.MetanetError:
        values, keywords = [], {}
    if keywords or not values or not name.strip().isidentifier():
        raise click.BadParameter(f"{text!r} is not NAME=V1,V2,..., such as colony=10,30,90.", param_hint="--vary")
    return name.strip(), values
