"""What a study stores: its design, and a record of each run. A number that is not finite is stored as None."""

from typing import Annotated, NamedTuple

import msgspec

Number = float | None
Count = Annotated[int, msgspec.Meta(ge=0, le=2**62)]
ONE_SPLIT = "One split for every run, so the tests speak of that split alone."


class RunRecord(msgspec.Struct, omit_defaults=True):
    """One finished run. Scores are in the user's sign, not negated for minimizing. If it failed, `error` says why."""

    evaluations: Count | None = None
    seconds: Number = None
    train_loss: Number = None
    validation_error: Number = None
    test_error: Number = None
    #: The best training loss and validation score so far, as (evaluations, seconds, loss, validation).
    curve: list[tuple[Count, float, Number, Number]] = []
    #: What the experiment's watcher measured.
    measures: dict[str, Number | list[Number]] = {}
    error: str = ""
    weights: Count | None = None
    #: Further columns of `Study.runs`, such as "test_f1".
    scores: dict[str, Number] = {}
    #: What the baseline scores on this run's split, by the name of the column.
    baseline: dict[str, Number] = {}
    #: The best point, if the user's own code scored it. Scoring it again shows whether that code has changed.
    point: list[float] = []
    #: With several objectives, those of the run's front, signed so that lower is better.
    front: list[list[float]] = []


class RunPlan(NamedTuple):
    """One run's number, seed and split of the data. `split` and `fold` are arguments of `Dataset.resample`."""

    run: int
    seed: int
    split: int | None = None
    fold: int | None = None


class Cell(msgspec.Struct, omit_defaults=True):
    """The stored form of an `Experiment`: one cell of the study's grid of algorithms by data sets.

    Its runs are stored under its `identity` and their seeds; `stored_runs.py` explains identities.
    """

    dataset: str
    algorithm: str
    spec: str
    identity: str
    seeds: list[Count]
    budget: Count | None = None
    seconds: Number = None
    stage: str = ""
    series: str = ""
    value: float | str | None = None
    #: The seed of each repeat's split. Empty if every run has the data's own split.
    splits: list[Count] = []
    folds: Annotated[int, msgspec.Meta(ge=2)] | None = None
    network: str = ""
    loss: str = ""

    def plans(self) -> list[RunPlan]:
        if not self.splits:
            return [RunPlan(run, seed) for run, seed in enumerate(self.seeds)]
        folds = range(self.folds) if self.folds else [None]
        places = ((run, split, fold) for run, split in enumerate(self.splits) for fold in folds)
        return [RunPlan(run, seed, split, fold) for seed, (run, split, fold) in zip(self.seeds, places, strict=False)]


class Subject(msgspec.Struct, omit_defaults=True):
    """What is stored about a data set or a problem that the algorithms ran on."""

    description: str
    #: Of its error: "%", "RMSE", or empty for a problem.
    unit: str = ""
    credit: str = ""
    metric: str = "error"
    #: Whether a problem's value is a score to maximize.
    maximize: bool = False
    objectives: Annotated[int, msgspec.Meta(ge=1)] = 1
    #: How the rows were split, in words.
    splitting: str = ""
    #: The test rows divided by all other rows, for the corrected t-test. None if every run has the same split.
    test_ratio: Annotated[float, msgspec.Meta(ge=0)] | None = None
    in_time_order: bool = False
    #: The positive class, if there are two.
    positive: str = ""

    @property
    def is_table(self) -> bool:
        """Whether it is a data set or a network's problem, and not a plain function."""
        return bool(self.unit)


class StudyDesign(msgspec.Struct):
    """The runs that the latest command asked for. A sweep's curves are drawn against `varied`."""

    command: str
    seed: Count
    versions: dict[str, str]
    varied: str = ""
    subjects: dict[str, Subject] = {}
    cells: list[Cell] = []
    also_varied: list[str] = []
    control: str = ""
    #: A caveat about `command`, printed below it.
    note: str = ""


#: The stored runs, by their cell's identity and their seed.
Records = dict[tuple[str, int], RunRecord]
