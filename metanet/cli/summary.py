"""What `metanet train` prints about the model that it made."""

from typing import Any

import pandas as pd

from metanet.data.dataset import Dataset
from metanet.network.model import Model
from metanet.network.objective import SMOOTH

_LARGEST_CONFUSION = 30
_NAMES = {"error_pct": "error", "rmse": "RMSE", "f1": "F1", "balanced_error": "balanced error", "cost": "cost per row"}


def summary(model: Model, dataset: Dataset) -> str:
    report = model.report
    bits = f" of {report['bits']} bits" if report["bits"] else ""
    lines = [
        *_test_score(report, dataset.in_time_order),
        *report["advice"],
        "",
        f"Model: {_shape(model)}, {report['weights']:,} weights{bits}",
        *_flash_size(model),
        f"{report['algorithm']}, seed {report['seed']}: {report['evaluations']:,} evaluations "
        f"in {report['seconds']:.1f} s (stopped: {report['stopped']})",
        *report.get("notes", ()),
        "",
        _score_table(report),
    ]
    if dataset.encoding.classes and len(dataset.test) and dataset.outputs <= _LARGEST_CONFUSION:
        lines += ["", "Confusion matrix, test rows:", model.confusion(dataset.test).to_string()]
    return "\n".join(lines)


def _test_score(report: dict[str, Any], is_series: bool) -> list[str]:
    score = report["score"]
    if score is None:
        return ["There are no test rows, so nothing here tells how the model does on new ones."]

    def figure(value: float) -> str:
        if score["name"] == "error_pct":
            return f"{value:.3g}%"
        return f"{value:,.0f}" if 1000 <= value < 1e12 else f"{value:.3g}"

    interval = "" if score["interval"] is None else " (95% interval {} to {})".format(*map(figure, score["interval"]))
    r2 = f", R² {report['test']['r2']:.3g}" if report["test"].get("r2") is not None else ""
    constant = {"rmse": "the mean", "error_pct": "the commonest class"}.get(score["name"], "the best single class")
    lines = [
        f"Test {_NAMES[score['name']]}: {figure(score['test'])}{interval}{r2}, on {report['test']['rows']:,} rows",
        f"Baseline, always {constant}: {figure(score['baseline'])}",
    ]
    if "previous" in score:
        lines.append(f"Baseline, the previous value: {figure(score['previous'])}")
    if is_series:
        lines.append("A series gets no interval: a later period can differ from this one by any amount.")
    return lines


def _shape(model: Model) -> str:
    shapes = sorted((network.architecture for network in model.networks), key=lambda shape: shape.dim)
    sizes = " to ".join(dict.fromkeys((str(shapes[0]), str(shapes[-1]))))
    units = " and ".join(dict.fromkeys(shape.activation for shape in shapes if len(shape.sizes) > 2)) or "linear"
    return f"{sizes}, {units}" if len(shapes) == 1 else f"the average of {len(shapes)} networks ({sizes}, {units})"


def _flash_size(model: Model) -> list[str]:
    if model.flash is None:
        return []
    read = f"{model.networks[0].architecture.sizes[0]:,} of {model.encoding.inputs:,} inputs"
    return [f"It is all whole numbers, reads {read}, and takes {model.flash:,} bytes of flash when exported as C."]


def _score_table(report: dict[str, Any]) -> str:
    splits = {name: report[name] for name in ("train", "validation", "test")}
    if "converted" in report:
        splits["test, before the search"] = report["converted"]
    table = pd.DataFrame.from_dict({name: row for name, row in splits.items() if row["rows"]}, orient="index")
    table = table.astype(dict.fromkeys(table.columns[1:], float))
    loss = report["loss"]
    if loss in SMOOTH:
        table["loss"] /= table["rows"]
    elif loss == "f1":
        table["loss"] = 1 - table["loss"]
    elif loss == "error":
        del table["loss"]
    heading = f"{loss} per row" if loss in SMOOTH else _NAMES.get(loss, "loss")
    return table.rename(columns={"loss": heading, "error_pct": "error %"}).to_string(
        na_rep="", float_format="{:.4g}".format
    )
