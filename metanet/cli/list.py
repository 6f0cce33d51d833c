"""`metanet list`."""

import click


@click.command("list")
def list() -> None:
    """Show the algorithms, data sets, problems and studies that plugins have registered."""
    from metanet.core.naming.registry import installed

    registry = installed()
    sections = {
        "Algorithms": registry.algorithms,
        "Data sets": registry.datasets,
        "Problems": registry.problems,
        "Studies": registry.studies,
    }
    formatter = click.HelpFormatter(max_width=120)
    for title, catalog in sections.items():
        if catalog:
            with formatter.section(title):
                formatter.write_dl([*catalog.items()])
    click.echo(formatter.getvalue(), nl=False)
