"""`metanet export`."""

from pathlib import Path

import click


@click.command()
@click.argument("model_file", metavar="MODEL", type=click.Path(path_type=Path))
@click.option(
    "-o", "--output", metavar="FILE", required=True, help="NAME.onnx; or NAME.c, which gets NAME.h beside it."
)
def export(model_file: Path, output: str) -> None:
    """Write a saved model or policy as ONNX, or as C for a microcontroller."""
    import metanet
    from metanet.core.support.files import require_writable

    require_writable(output, model_file)
    metanet.load_model(model_file).export(output)
    header = f" and {Path(output).with_suffix('.h')}" if output.lower().endswith(".c") else ""
    click.echo(f"Wrote {output}{header}.", err=True)
