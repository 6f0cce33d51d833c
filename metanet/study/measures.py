"""What a study can be judged on, and how each such value is named and ordered.

A new kind of judged value needs a column in `RunRecord.scores`, a `Measure`, and a place in `candidate_columns`.
"""

from dataclasses import dataclass

from metanet.study.records import Subject
from metanet.study.wording import number


@dataclass(frozen=True)
class Metric:
    """A score of a model on rows. `is_share` if it runs from 0 to 1, so that it means the same on any data set.

    With two classes, one that goes `by_class` needs rows of both, and one that is `of_positive` speaks of the second.
    """

    title: str
    needs: str
    maximize: bool = False
    is_share: bool = False
    by_class: bool = False
    of_positive: bool = False


ANY_TABLE, CLASSES, TWO_CLASSES, NUMBERS = "a table", "classes", "two classes", "a regression"
COSTS, FUNCTION = "a cost matrix as the loss", "a function as the loss"

METRICS = {
    "error": Metric("error", ANY_TABLE),
    "accuracy": Metric("accuracy", CLASSES, maximize=True, is_share=True),
    "balanced_error": Metric("balanced error", CLASSES, is_share=True, by_class=True),
    "f1": Metric("F1", CLASSES, maximize=True, is_share=True, by_class=True, of_positive=True),
    "auc": Metric("AUC", CLASSES, maximize=True, is_share=True, by_class=True),
    "sensitivity": Metric("sensitivity", TWO_CLASSES, maximize=True, is_share=True, by_class=True, of_positive=True),
    "specificity": Metric("specificity", TWO_CLASSES, maximize=True, is_share=True, by_class=True, of_positive=True),
    "cost": Metric("cost", COSTS),
    "loss": Metric("loss", FUNCTION),
    "mae": Metric("MAE", NUMBERS),
    "rmse": Metric("RMSE", NUMBERS),
    "r2": Metric("R²", NUMBERS, maximize=True),
}


@dataclass(frozen=True)
class Measure:
    """A column of `Study.runs` on one data set."""

    column: str
    name: str
    maximize: bool = False
    percent: bool = False
    is_share: bool = False

    @property
    def label(self) -> str:
        """For an axis or a heading, such as "test error (%)"."""
        return self.name + " (%)" * self.percent

    @property
    def sign(self) -> int:
        """The factor that makes lower better."""
        return -1 if self.maximize else 1

    def spell(self, value: float) -> str:
        return f"{value:.3f}" if self.is_share else number(value) + "%" * self.percent


def candidate_columns(subject: Subject, is_sweep: bool) -> list[str]:
    """The first of these that has values is judged. A sweep leads to a choice, so test rows never judge it."""
    if subject.objectives > 1:
        return ["hypervolume"]
    held_out = [f"{rows}_{subject.metric}" for rows in ("test", "validation")[is_sweep:]]
    return ["penalised", *held_out, "train_loss"]


def measure_of(subject: Subject, column: str) -> Measure:
    rows, _, name = column.partition("_")
    if column == "hypervolume":
        return Measure(column, column, maximize=True, is_share=True)
    if not subject.unit:
        noun = "score" if subject.maximize else "value"
        return Measure(column, f"{'best' if rows == 'train' else rows} {noun}", subject.maximize)
    if rows == "train":
        return Measure(column, "training loss")
    if name == "error":
        percent = subject.unit == "%"
        return Measure(column, f"{rows} {'error' if percent else 'RMSE'}", percent=percent)
    metric = METRICS[name]
    return Measure(column, f"{rows} {metric.title}", metric.maximize, is_share=metric.is_share)
