"""What a study stores: its design, and a record of each run. A number that is not finite is stored as None."""

from typing import Annotated, NamedTuple

import msgspec

Number = float | None
Count = Annotated[int, msgspec.Meta(ge=0, le=2**62)]
ONE_SPLIT = "One split for every run, so the tests speak of that split alone."


class RunRecord(msgspec.Struct, omit_defaults=True):
    """One finished run, with every score in its own sign. If it failed, `error` says why."""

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
    #: What the baseline scores on this run's split, in the judged columns.
    baseline: dict[str, Number] = {}
    #: The point whose value is `train_loss`, where the user's own code gave that value.
    point: list[float] = []
    #: With several objectives, those of the run's front, signed so that lower is better.
    front: list[list[float]] = []


class RunPlan(NamedTuple):
    """What tells one run of an experiment from the others. `split` and `fold` are arguments of `Dataset.resample`."""

    run: int
    seed: int
    split: int | None = None
    fold: int | None = None


class Cell(msgspec.Struct, omit_defaults=True):
    """The runs of one algorithm on one data set. `identity` and a seed name a stored run."""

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
    """A data set or a problem. `unit` is that of its error: "%", "RMSE", or empty for a problem."""

    description: str
    unit: str = ""
    credit: str = ""
    metric: str = "error"
    #: Whether a problem's value is a score to maximize.
    maximize: bool = False
    objectives: Annotated[int, msgspec.Meta(ge=1)] = 1
    #: How the rows were split, in words.
    splitting: str = ""
    #: Test rows for each row learnt from, where the runs have splits of their own.
    test_ratio: Annotated[float, msgspec.Meta(ge=0)] | None = None
    in_time_order: bool = False
    #: Of two classes, the one that F1 and sensitivity speak of.
    positive: str = ""


class Design(msgspec.Struct):
    """The runs that the latest command asked for. A sweep's curves are drawn against `varied`."""

    command: str
    seed: Count
    versions: dict[str, str]
    varied: str = ""
    subjects: dict[str, Subject] = {}
    cells: list[Cell] = []
    also_varied: list[str] = []
    control: str = ""
    #: What a reader must know to use `command`.
    note: str = ""


#: By a cell's identity and the run's seed.
Records = dict[tuple[str, int], RunRecord]
