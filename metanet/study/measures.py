"""The values that a study can compare algorithms on: their names, formats and directions.

To add one, store it in `RunRecord.scores`, describe it in `measure_of`, and list it in `candidate_columns`.
"""

from dataclasses import dataclass

from metanet.study.formats import number
from metanet.study.records import Subject


@dataclass(frozen=True)
class Metric:
    """What a study knows about a metric. `scores.py` computes it.

    Attributes:
        needs: The kind of data or loss that it applies to, in the words of an error message.
        is_share: It runs from 0 to 1, so it can be compared across data sets.
        needs_both_classes: With two classes, it is undefined on rows that are all of one.
        uses_positive_class: With two classes, it depends on which is the positive one.
    """

    title: str
    needs: str
    maximize: bool = False
    is_share: bool = False
    needs_both_classes: bool = False
    uses_positive_class: bool = False


ANY_TABLE, CLASSES, TWO_CLASSES, NUMBERS = "a table", "classes", "two classes", "a regression"
COSTS, FUNCTION = "a cost matrix as the loss", "a function as the loss"

METRICS = {
    "error": Metric("error", ANY_TABLE),
    "accuracy": Metric("accuracy", CLASSES, maximize=True, is_share=True),
    "balanced_error": Metric("balanced error", CLASSES, is_share=True, needs_both_classes=True),
    "f1": Metric("F1", CLASSES, maximize=True, is_share=True, needs_both_classes=True, uses_positive_class=True),
    "auc": Metric("AUC", CLASSES, maximize=True, is_share=True, needs_both_classes=True),
    "sensitivity": Metric(
        "sensitivity", TWO_CLASSES, maximize=True, is_share=True, needs_both_classes=True, uses_positive_class=True
    ),
    "specificity": Metric(
        "specificity", TWO_CLASSES, maximize=True, is_share=True, needs_both_classes=True, uses_positive_class=True
    ),
    "cost": Metric("cost", COSTS),
    "loss": Metric("loss", FUNCTION),
    "mae": Metric("MAE", NUMBERS),
    "rmse": Metric("RMSE", NUMBERS),
    "r2": Metric("R²", NUMBERS, maximize=True),
}


@dataclass(frozen=True)
class Measure:
    """How a column of `Study.runs` is named, formatted and ranked on one data set."""

    column: str
    name: str
    maximize: bool = False
    percent: bool = False
    is_share: bool = False

    @property
    def label(self) -> str:
        """For an axis or a heading, such as "test error (%)"."""
        return f"{self.name} (%)" if self.percent else self.name

    @property
    def sign(self) -> int:
        """The factor that makes lower better."""
        return -1 if self.maximize else 1

    def format(self, value: float) -> str:
        if self.is_share:
            return f"{value:.3f}"
        return f"{number(value)}%" if self.percent else number(value)


def candidate_columns(subject: Subject, is_sweep: bool) -> list[str]:
    """The columns to compare algorithms on, in order of preference. The first that has values is used."""
    if subject.objectives > 1:
        return ["hypervolume"]
    # A sweep chooses a setting, and a choice made on the test rows would bias their score.
    held_out = ["validation"] if is_sweep else ["test", "validation"]
    return ["penalised", *(f"{rows}_{subject.metric}" for rows in held_out), "train_loss"]


def measure_of(subject: Subject, column: str) -> Measure:
    rows, _, name = column.partition("_")
    if column == "hypervolume":
        return Measure(column, column, maximize=True, is_share=True)
    if not subject.is_table:
        noun = "score" if subject.maximize else "value"
        return Measure(column, f"{'best' if rows == 'train' else rows} {noun}", subject.maximize)
    if rows == "train":
        return Measure(column, "training loss")
    if name == "error":
        percent = subject.unit == "%"
        return Measure(column, f"{rows} {'error' if percent else 'RMSE'}", percent=percent)
    metric = METRICS[name]
    return Measure(column, f"{rows} {metric.title}", metric.maximize, is_share=metric.is_share)
