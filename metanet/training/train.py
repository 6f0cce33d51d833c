"""From data to a model, with a report on how it does."""

from inspect import signature
from typing import Any

from metanet.core.optimizers.specs import Algorithm, is_auto
from metanet.core.running.checkpoints.file import OtherRun, saved_seed
from metanet.core.running.minimize import minimize
from metanet.core.support import settings
from metanet.core.support.errors import unknown_name
from metanet.core.support.files import PathLike
from metanet.data.columns.options import option
from metanet.data.loading import Columns, load_dataset
from metanet.network.architecture import Hidden, default_hidden
from metanet.network.model import Model
from metanet.network.objective import Loss
from metanet.training.report import Outcome, model_with_report
from metanet.training.request import Request, check_flash


def train(
    data: Any,
    algorithm: Algorithm = "auto",
    *,
    target: Columns = None,
    hidden: Hidden = None,
    activation: str | None = None,
    loss: Loss | None = None,
    bits: int | None = None,
    flash: int | None = None,
    budget: int | None = None,
    seconds: float | None = None,
    seed: int | None = None,
    checkpoint: PathLike | None = None,
    threads: int = 1,
    progress: bool = False,
    **reading: Any,
) -> Model:
    """Trains a model. `model.report` says what was chosen and how it scores on each split.

    An exception that ends training, Ctrl-C included, carries the best model so far as `.model`, or None.

    Args:
        data: A `Dataset`, or anything that `load_dataset` takes.
        algorithm: "auto" chooses whatever is left as None, by cross-validation. Any other algorithm trains one network,
            by default on "sse" with 6 sigmoid units (or one for each output, if those are more).
        target: The column or columns to predict.
        hidden: The width of the hidden layer, a list of widths, or 0 for none.
        activation: "sigmoid", "tanh", "relu" or "step".
        loss: As for `NeuralNetProblem`.
        bits: Keeps the weights on a grid of 2 to 8 bits.
        flash: Makes one integer network that takes at most this many bytes on a microcontroller, code included.
        budget: Evaluations, over all the fits that are made.
        seconds: A time limit.
        seed: Repeats a run. Without it, one is drawn and recorded in the report.
        checkpoint: A file to save progress in, and to resume from if it exists.
        threads: Spread the work over this many threads. The result does not depend on it.
        progress: Show a progress bar.
        **reading: The other arguments of `load_dataset`, such as `drop`, `group`, `time` and `shuffle`.
    """
    seed = seed_of_run(seed, checkpoint)
    _check_reading_options(reading)
    check_flash(flash, activation, is_auto(algorithm))
    data = load_dataset(data, target=target, seed=seed, **reading).with_splitter(None)
    request = Request(data, hidden, activation, loss, bits, flash, budget, seconds, seed, checkpoint, threads, progress)
    try:
        outcome = _run_auto(request) if is_auto(algorithm) else _run_algorithm(request, algorithm)
        return model_with_report(outcome, request)
    except BaseException as error:
        has_groups_or_times = data.train.groups is not None or data.train.times is not None
        if isinstance(error, OtherRun) and has_groups_or_times:
            error.args = (f"{error} A run whose rows were split at random resumes with {option('shuffle', True)}.",)
        so_far = vars(error).pop("outcome", None)
        error.model = None if so_far is None else model_with_report(so_far, request)  # type: ignore[attr-defined]
        raise


def seed_of_run(seed: int | None, checkpoint: PathLike | None) -> int:
    """The seed given, or else the checkpoint's, or else a new one. It splits the data, so it is needed first."""
    if seed is None and checkpoint is not None:
        seed = saved_seed(checkpoint)
    return settings.choose_seed(seed)


def _check_reading_options(reading: dict[str, Any]) -> None:
    known = [*signature(train).parameters, *signature(load_dataset).parameters]
    for name in reading:
        if name not in known:
            raise unknown_name("argument", name, (each for each in known if each not in ("reading", "source")))


def _run_auto(request: Request) -> Outcome:
    from metanet.training.auto import Recipe, run_auto
    from metanet.training.flash.recipe import FlashRecipe

    return run_auto(request, Recipe if request.flash is None else FlashRecipe)


def _run_algorithm(request: Request, algorithm: Algorithm) -> Outcome:
    """Trains one network by one `minimize`. An exception carries the best outcome so far as `.outcome`, if any."""
    from metanet.network.problem import NeuralNetProblem

    problem = NeuralNetProblem(
        request.data,
        default_hidden(request.data.outputs) if request.hidden is None else request.hidden,
        activation=request.activation or "sigmoid",
        loss="sse" if request.loss is None else request.loss,
        bits=request.bits,
    )
    names = ("budget", "seconds", "seed", "checkpoint", "threads", "progress")
    options = {name: getattr(request, name) for name in names}
    try:
        return Outcome.of(minimize(problem, algorithm, **options), problem)
    except BaseException as error:
        if getattr(error, "result", None) is not None:
            error.outcome = Outcome.of(error.result, problem)  # type: ignore[attr-defined]
        raise
