"""`metanet evolve`."""

import runpy
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from metanet.cli.options import TABLES, refusing, widths
from metanet.core.support.errors import MetanetError, unknown_name
from metanet.core.support.files import local_path, require_writable

if TYPE_CHECKING:
    from metanet import Policy


@click.command()
@click.argument("task")
@click.option("-a", "--algorithm", metavar="SPEC", help="A name or a spec. [default: a race between runs of CMA-ES]")
@click.option(
    "--hidden",
    multiple=True,
    metavar="N[,N...]",
    callback=widths,
    help="Units in each layer; 0 for none. [default: 16]",
)
@click.option("--recurrent", is_flag=True, help="Give the policy a memory.")
@click.option("--episodes", type=int, metavar="N", help="For each evaluation. [default: 1 to 32, by their cost]")
@click.option(
    "--budget", type=float, metavar="N", help="Evaluations. [default: up to 100,000 if compiled, else 20,000]"
)
@click.option("--compiled/--no-compiled", default=True, help="Run a simulator as SIMD code, or as plain Python.")
@click.option("--seconds", type=float, metavar="S", help="A time limit.")
@click.option("--target", type=float, metavar="R", help="Stop at this mean reward on the validation episodes.")
@click.option("--seed", type=int, metavar="N", help="Repeats a run. [default: drawn, and reported]")
@click.option("--jobs", type=int, default=1, metavar="N", help="Cores to use; the result does not depend on it.")
@click.option("--checkpoint", metavar="FILE", help="Save progress here, and resume from it.")
@click.option("--plot", metavar="FILE", help="Draw the learning curve and one episode.")
@click.option(
    "-o",
    "--output",
    metavar="POLICY",
    callback=refusing(*TABLES, ".onnx", ".py", ".c", written="a safetensors policy"),
    help="Save the policy, as safetensors.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the report as one JSON object.")
def evolve(task: str, output: str | None, as_json: bool, **options: Any) -> None:
    """Evolve a controller for TASK: a built-in name, a Gymnasium id, or file.py:Name for your own simulator."""
    import metanet
    from metanet.core.support.archive import require_replaceable

    taken: list[str] = []
    for path in filter(None, (output, options["checkpoint"], options["plot"])):
        require_writable(path, *taken)
        taken.append(path)
    if output is not None:
        require_replaceable(output, "policy")
    given = {name: value for name, value in options.items() if value is not None}
    try:
        policy = metanet.evolve(_load(task), progress=True, **given)
    except BaseException as error:
        if (rescued := getattr(error, "policy", None)) is not None:
            _deliver(rescued, output, as_json)
        raise
    _deliver(policy, output, as_json)


def _load(task: str) -> Any:
    """The simulator, its class or the function that "file.py:Name" names. Any other text stands for itself."""
    file, _, name = task.rpartition(":")
    if task.endswith(".py"):
        raise MetanetError(f"Name the simulator in that file, as in {task}:Cart.")
    if not file.endswith(".py"):
        return task
    if not local_path(file).is_file():
        raise MetanetError(f"There is no file {file}.")
    sys.path.insert(
        0, str(local_path(file).resolve().parent)
    )  # as when Python runs it, so it can import its neighbours
    defined = runpy.run_path(str(local_path(file)), run_name=f"metanet_task_{Path(file).stem}")
    if name not in defined:
        raise unknown_name(f"name in {file}:", name, (key for key in defined if not key.startswith("_")))
    return defined[name]


def _deliver(policy: "Policy", output: str | None, as_json: bool) -> None:
    import msgspec

    try:
        if output is not None:
            policy.save(output)
            click.echo(f"Saved the policy to {output}.", err=True)
    finally:
        click.echo(msgspec.json.encode(policy.report).decode() if as_json else _summary(policy))


def _summary(policy: "Policy") -> str:
    report = policy.report
    lines = [
        "{task}, seed {seed}: {evaluations:,} evaluations, {steps:,} steps in {seconds:.1f} s (stopped: {stopped})",
        f"Policy: {policy.architecture}{', recurrent' * bool(len(policy.memory))}, {len(policy.weights):,} weights",
    ]
    if report["test_episodes"]:
        lines.append(
            "Reward on {test_episodes:,} unseen episodes: {reward:.5g} ± {reward_sd:.3g} (sd), "
            "from {reward_min:.5g} to {reward_max:.5g}"
        )
    return "\n".join(lines).format(**report)
