"""`metanet new-plugin`."""

import click


@click.command("new-plugin")
@click.argument("name")
@click.option("--hybrid", is_flag=True, help="Write a hybrid, which runs other algorithms as its parts.")
def new_plugin(name: str, hybrid: bool) -> None:
    """Write the package ./metanet-NAME, with a working algorithm NAME and its test."""
    from metanet.testing.scaffold import write_plugin

    folder = write_plugin(name, hybrid=hybrid)
    click.echo(f"Wrote {folder}. The algorithm is in {folder / f'metanet_{name}' / '__init__.py'}. Next:")
    click.echo(f"  pip install -e ./{folder}\n  metanet check {name}\n  metanet train iris -a {name}")
