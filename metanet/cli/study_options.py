"""What `compare`, `sweep` and `reproduce` share."""

from typing import Any

import click

from metanet.cli.options import all_of, column_options, network_options

running_options = all_of(
    click.option("--seed", type=int, default=0, show_default=True, help="Decides the splits and each run's seed."),
    click.option("--jobs", type=int, help="Runs to do at once.  [default: one for each core]"),
    click.option("--scheduler", metavar="ADDRESS", help="Run on the cluster of this Dask scheduler."),
    click.option(
        "-o",
        "--output",
        "folder",
        metavar="DIR",
        required=True,
        help="The study's folder. Runs already there are kept.",
    ),
)

comparing_options = all_of(
    click.argument("data", nargs=-1, required=True),
    click.option(
        "--runs",
        type=int,
        help="Runs of each algorithm, each on a split of its own; with --folds, rounds.  [default: 10, or 1 round]",
    ),
    click.option("--folds", type=int, metavar="K", help="Cross-validate with K folds."),
    click.option(
        "--resample/--no-resample", default=True, help="A split for each run, or one for all.  [default: each]"
    ),
    click.option(
        "--metric",
        metavar="NAME",
        help="What is selected on and judged: error, accuracy, balanced_error, f1, auc, sensitivity, specificity, "
        "cost, mae, rmse or r2.  [default: a counted loss, or else error]",
    ),
    click.option("--control", metavar="SPEC", help="Test only this algorithm against the others."),
    click.option(
        "--budget",
        type=float,
        metavar="N",
        help="Evaluations for each run.  [default: 1,000 a weight, 10,000 to 1,000,000]",
    ),
    click.option("--seconds", type=float, help="A time limit for each run."),
    column_options,
    network_options,
    running_options,
)


def show(report: Any, study: Any) -> None:
    """Prints the result, and exits 1 if any run failed."""
    from metanet.study.report import alerts

    click.echo(str(report))
    for alert in alerts(study):
        click.echo(alert, err=True)
    if len(study.failures):
        click.get_current_context().exit(1)
