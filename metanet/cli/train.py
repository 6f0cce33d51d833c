"""`metanet train`."""

import json
from typing import TYPE_CHECKING, Any

import click

from metanet.cli.options import TABLES, column_options, network_options, refusing
from metanet.core.support.errors import MetanetError
from metanet.core.support.files import local_path, require_writable
from metanet.data.columns.options import COLUMN_OPTIONS

if TYPE_CHECKING:
    from metanet import Dataset, Model


def _one_algorithm(_: click.Context, __: click.Parameter, specs: tuple[str, ...]) -> str:
    if len(specs) > 1:
        raise click.BadParameter('train takes one. To combine them write "chain(a, b)"; to compare them, use compare.')
    return specs[0] if specs else "auto"


def _file_or_share(_: click.Context, __: click.Parameter, text: str | None) -> str | float | None:
    return float(text) if text is not None and text.replace(".", "", 1).isdecimal() else text


@click.command()
@click.argument("data")
@column_options
@click.option(
    "--validation", metavar="FILE", callback=_file_or_share, help="Your own validation rows, or a share such as 0.2."
)
@click.option("--test", metavar="FILE", callback=_file_or_share, help="Your own test rows, or a share; 0 for none.")
@click.option(
    "-a",
    "--algorithm",
    multiple=True,
    callback=_one_algorithm,
    metavar="SPEC",
    help='A name, or a spec such as "chain(uabc, lbfgs)". [default: auto]',
)
@network_options
@click.option("--budget", type=float, metavar="N", help="Evaluations. [default: grows with the number of weights]")
@click.option("--seconds", type=float, metavar="S", help="A time limit.")
@click.option("--seed", type=int, metavar="N", help="For the split and the search. [default: drawn, and reported]")
@click.option("--threads", type=int, default=1, metavar="N", help="Cores to use; the result does not depend on it.")
@click.option("--checkpoint", metavar="FILE", help="Save progress here, and resume from it.")
@click.option("--plot", metavar="FILE", help="Draw the training and validation curves.")
@click.option(
    "-o",
    "--output",
    metavar="MODEL",
    callback=refusing(*TABLES, ".onnx", ".c", ".h", written="a safetensors model"),
    help="Save the model, as safetensors.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the report as one JSON object.")
def train(data: str, plot: str | None, output: str | None, as_json: bool, **options: Any) -> None:
    """Train a network on DATA, a file or the name of a data set."""
    import metanet
    from metanet.core.optimizers.specs import is_auto
    from metanet.core.support.archive import require_replaceable
    from metanet.training.train import seed_of_run

    reading = {name: options.pop(name) for name in (*COLUMN_OPTIONS, "validation", "test")}
    _check_files([data, reading["validation"], reading["test"]], [output, options["checkpoint"]], plot)
    if output is not None:
        require_replaceable(output, "model")
    if not is_auto(options["algorithm"]):
        metanet.get(options["algorithm"])
    options["seed"] = seed_of_run(options["seed"], options["checkpoint"])
    dataset = metanet.load_dataset(data, seed=options["seed"], **reading).with_splitter(None)
    if output is None:
        click.echo("The model will not be saved: add -o model.safetensors to keep it.", err=True)
    click.echo(dataset.describe(), err=True)
    try:
        model = metanet.train(dataset, progress=True, **options)
    except BaseException as error:
        if (rescued := getattr(error, "model", None)) is not None:
            _deliver(rescued, dataset, output, None, as_json)
        elif isinstance(error, KeyboardInterrupt):
            click.echo("No network had been scored yet, so there is no model.", err=True)
        raise
    _deliver(model, dataset, output, plot, as_json)


def _check_files(inputs: list[Any], outputs: list[str | None], plot: str | None) -> None:
    taken = [path for path in inputs if isinstance(path, str) and local_path(path).is_file()]
    if len({local_path(path).resolve() for path in taken}) < len(taken):
        raise MetanetError("The training, validation and test files must differ, or the scores would mean nothing.")
    for path in (*outputs, plot):
        if path is not None:
            require_writable(path, *taken)
            taken.append(path)
    if plot is not None:
        from metanet.core.running.curves import figure_format

        figure_format(plot)


def _deliver(model: "Model", dataset: "Dataset", output: str | None, plot: str | None, as_json: bool) -> None:
    from metanet.cli.summary import summary

    try:
        if output is not None:
            model.save(output)
            click.echo(f"Saved the model to {output}.", err=True)
    finally:
        click.echo(json.dumps(model.report) if as_json else summary(model, dataset))
    if plot is not None:
        from metanet.core.running.curves import plot_history

        plot_history(model.history, f"{model.report['algorithm']} on {dataset.name}", plot)
