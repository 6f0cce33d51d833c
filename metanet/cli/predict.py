"""`metanet predict`."""

from pathlib import Path
from typing import Any

import click

from metanet.cli.options import BINARY_TABLES, encoding_option, refuse_suffixes


@click.command()
@click.argument("model_file", metavar="MODEL", type=click.Path(path_type=Path))
@click.argument("data", type=click.Path(path_type=Path))
@click.option(
    "-o",
    "--output",
    metavar="CSV",
    callback=refuse_suffixes(*BINARY_TABLES, ".safetensors", ".onnx", written="CSV"),
    help="Write here, not to stdout.",
)
@click.option("--probabilities", is_flag=True, help="Add a column for each class's probability.")
@click.option(
    "--with", "with_columns", multiple=True, metavar="COL", help="Copy this column into the output; repeat for several."
)
@encoding_option
def predict(model_file: Path, data: Path, output: str | None, **options: Any) -> None:
    """Predict each row of a table with a saved model."""
    from metanet.core.support.files import require_writable
    from metanet.data.writing import write_csv
    from metanet.network.model import load_model

    output = None if output == "-" else output
    if output:
        require_writable(output, model_file, data)
    predictions = load_model(model_file).predict_table(data, **options)
    if output:
        write_csv(predictions, output)
        click.echo(f"Wrote {len(predictions):,} predictions to {output}.", err=True)
    else:
        with click.open_file("-", "w", encoding="utf-8") as stdout:
            write_csv(predictions, stdout)
