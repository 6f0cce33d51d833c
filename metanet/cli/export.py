"""`metanet export`."""

from pathlib import Path

import click


@click.command()
@click.argument("model_file", metavar="MODEL", type=click.Path(path_type=Path))
@click.option("-o", "--output", metavar="FILE.onnx", required=True, help="Write here.")
def export(model_file: Path, output: str) -> None:
    """Write a saved model, with its encoding, or a saved policy as ONNX."""
    from metanet.core.support.files import require_extension, require_writable
    from metanet.opening import load_model

    require_writable(output, model_file)
    require_extension(output, ".onnx", "ONNX")
    load_model(model_file).export(output)
    click.echo(f"Wrote {output}.", err=True)
