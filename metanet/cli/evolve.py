"""`metanet evolve`."""

import runpy
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from metanet.cli import single_run
from metanet.cli.options import parse_widths
from metanet.core.support.errors import MetanetError, unknown_name
from metanet.core.support.files import local_path

if TYPE_CHECKING:
    from metanet import Policy


@click.command()
@click.argument("task")
@click.option("-a", "--algorithm", metavar="SPEC", help="A name or a spec. [default: a race between runs of CMA-ES]")
@click.option(
    "--hidden",
    multiple=True,
    metavar="N[,N...]",
    callback=parse_widths,
    help="Units in each layer; 0 for none. [default: 16]",
)
@click.option("--recurrent", is_flag=True, help="Give the policy a memory.")
@click.option("--episodes", type=int, metavar="N", help="For each evaluation. [default: 1 to 32, by their cost]")
@single_run.budget_option(default="up to 100,000 if compiled, else 20,000")
@click.option("--compiled/--no-compiled", default=True, help="Run a simulator as SIMD code, or as plain Python.")
@single_run.seconds_option
@click.option("--target", type=float, metavar="R", help="Stop at this mean reward on the validation episodes.")
@single_run.seed_option("Repeats a run.")
@single_run.cores_option("--jobs")
@single_run.output_options("policy", plotted="the learning curve and one episode", refused=(".onnx", ".py", ".c"))
def evolve(task: str, output: str | None, as_json: bool, **options: Any) -> None:
    """Evolve a controller for TASK: a built-in name, a Gymnasium id, or file.py:Name for your own simulator."""
    import metanet

    single_run.check_outputs("policy", output, options["checkpoint"], options["plot"])
    given = {name: value for name, value in options.items() if value is not None}

    def finish(policy: "Policy") -> None:
        describe = _json if as_json else _summary
        single_run.save_and_report("policy", policy, output, lambda: describe(policy))

    try:
        policy = metanet.evolve(_load(task), progress=True, **given)
    except BaseException as error:
        so_far = getattr(error, "policy", None)
        if so_far is not None:
            finish(so_far)
        raise
    finish(policy)


def _load(task: str) -> Any:
    """The simulator, its class or the function that "file.py:Name" names. Any other text is returned as it is."""
    file, _, name = task.rpartition(":")
    if task.endswith(".py"):
        raise MetanetError(f"Name the simulator in that file, as in {task}:Cart.")
    if not file.endswith(".py"):
        return task
    path = local_path(file)
    if not path.is_file():
        raise MetanetError(f"There is no file {file}.")
    sys.path.insert(0, str(path.resolve().parent))  # As when Python runs the file, it can import its neighbours.
    defined = runpy.run_path(str(path), run_name=f"metanet_task_{Path(file).stem}")
    if name not in defined:
        raise unknown_name(f"name in {file}:", name, (key for key in defined if not key.startswith("_")))
    return defined[name]


def _json(policy: "Policy") -> str:
    import msgspec

    return msgspec.json.encode(policy.report).decode()


def _summary(policy: "Policy") -> str:
    report = policy.report
    recurrent = ", recurrent" if len(policy.memory) else ""
    lines = [
        "{task}, seed {seed}: {evaluations:,} evaluations, {steps:,} steps in {seconds:.1f} s (stopped: {stopped})",
        f"Policy: {policy.architecture}{recurrent}, {len(policy.weights):,} weights",
    ]
    if report["test_episodes"]:
        lines.append(
            "Reward on {test_episodes:,} unseen episodes: {reward:.5g} ± {reward_sd:.3g} (sd), "
            "from {reward_min:.5g} to {reward_max:.5g}"
        )
    return "\n".join(lines).format(**report)
