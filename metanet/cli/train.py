"""`metanet train`."""

import json
from typing import TYPE_CHECKING, Any

import click

from metanet.cli import single_run
from metanet.cli.options import column_options, network_options
from metanet.core.support.errors import MetanetError
from metanet.core.support.files import local_path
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
@single_run.budget_option(default="grows with the number of weights")
@single_run.seconds_option
@single_run.seed_option("For the split and the search.")
@single_run.cores_option("--threads")
@single_run.output_options("model", plotted="the training and validation curves", refused=(".onnx", ".c", ".h"))
def train(data: str, plot: str | None, output: str | None, as_json: bool, **options: Any) -> None:
    """Train a network on DATA, a file or the name of a data set."""
    import metanet
    from metanet.core.optimizers.specs import is_auto
    from metanet.training.train import seed_of_run

    reading = {name: options.pop(name) for name in (*COLUMN_OPTIONS, "validation", "test")}
    inputs = _distinct_files(data, reading["validation"], reading["test"])
    single_run.check_outputs("model", output, options["checkpoint"], plot, inputs)
    if not is_auto(options["algorithm"]):
        metanet.get(options["algorithm"])
    options["seed"] = seed_of_run(options["seed"], options["checkpoint"])
    dataset = metanet.load_dataset(data, seed=options["seed"], **reading).with_splitter(None)
    if output is None:
        click.echo("The model will not be saved: add -o model.safetensors to keep it.", err=True)
    click.echo(dataset.describe(), err=True)

    def finish(model: "Model") -> None:
        single_run.save_and_report("model", model, output, lambda: _report(model, dataset, as_json))

    try:
        model = metanet.train(dataset, progress=True, **options)
    except BaseException as error:
        so_far = getattr(error, "model", None)
        if so_far is not None:
            finish(so_far)
        elif isinstance(error, KeyboardInterrupt):
            click.echo("No network had been scored yet, so there is no model.", err=True)
        raise
    finish(model)
    if plot is not None:
        from metanet.core.running.curves import plot_history

        plot_history(model.history, f"{model.report['algorithm']} on {dataset.name}", plot)


def _distinct_files(*sources: Any) -> list[str]:
    """The sources that are files, as opposed to names of data sets or shares. Fails if two are the same file."""
    files = [source for source in sources if isinstance(source, str) and local_path(source).is_file()]
    if len({local_path(file).resolve() for file in files}) < len(files):
        raise MetanetError("The training, validation and test files must differ, or the scores would mean nothing.")
    return files


def _report(model: "Model", dataset: "Dataset", as_json: bool) -> str:
    from metanet.cli.summary import summary

    return json.dumps(model.report) if as_json else summary(model, dataset)
