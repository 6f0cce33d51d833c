"""`metanet check`."""

import click


@click.command()
@click.argument("spec")
def check(spec: str) -> None:
    """Test an algorithm against the laws that every optimizer must keep.

    SPEC is a name or a spec, such as "chain(cuckoo, lbfgs)". Exits 1 if a law is broken. It also measures centre bias,
    which flatters an algorithm on test functions but breaks no law.
    """
    from metanet import testing
    from metanet.testing import bias

    broken = 0
    for verdict in testing.check(spec):
        click.echo(str(verdict))
        broken += not verdict.passed
    click.echo(bias.describe(spec))
    laws = len(testing.LAWS)
    click.echo(f"{spec} breaks {broken} of the {laws} laws." if broken else f"{spec} keeps all {laws} laws.")
    if broken:
        raise click.exceptions.Exit(1)
