"""A trained network, or several averaged, with the encoding that connects it to a user's rows."""

import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from metanet.core.support.blas import serial_blas
from metanet.core.support.errors import MetanetError
from metanet.core.support.files import PathLike
from metanet.core.support.workers import usable_cores
from metanet.data.encoding.encoding import Encoding
from metanet.data.encoding.inputs import SparseInputs, features_of
from metanet.data.encoding.split import Split
from metanet.network.architecture import OUTPUTS, Array, Network
from metanet.network.integer import IntegerNetwork
from metanet.network.metrics import Predictions
from metanet.network.model_file import read_model, write_model
from metanet.network.packing import flash_bytes

# Few enough rows that a layer's activations stay in the processor's cache.
_BLOCK, _BLOCK_CELLS = 2048, 2**19
# The fewest blocks that are worth sharing among threads.
_WORTH_THREADS = 32
_OTHER_ENCODING = (
    "These rows were encoded for another model or another split, whose scales differ. Predict from the raw rows, or "
    "give a split of the data set that this model was trained on. To score other rows, load them as its test=."
)


class Model:
    """Predicts in the user's own labels and units.

    Several networks are an ensemble: their class probabilities, or their regression outputs, are averaged.
    `report` is plain data about the training and is saved with the model; `history` is not saved.
    """

    def __init__(
        self,
        networks: Sequence[Network],
        encoding: Encoding,
        report: dict[str, Any] | None = None,
        *,
        history: pd.DataFrame | None = None,
    ) -> None:
        self.networks = tuple(networks)
        self.encoding = encoding
        self.report = dict(report or {})
        self.history = history
        if not self.networks:
            raise MetanetError("A model needs at least one network.")
        for network in self.networks:
            architecture, is_integer = network.architecture, isinstance(network, IntegerNetwork)
            if is_integer and len(self.networks) > 1:
                raise MetanetError("An integer network cannot be averaged with others.")
            inputs = network.inputs.width if isinstance(network, IntegerNetwork) else architecture.sizes[0]
            if (inputs, architecture.sizes[-1]) != (encoding.inputs, encoding.outputs):
                raise MetanetError(
                    f"A {architecture} network does not fit {encoding.inputs} inputs and {encoding.outputs} outputs."
                )

    def __repr__(self) -> str:
        shapes = ", ".join(dict.fromkeys(str(network.architecture) for network in self.networks))
        noun = "network" if len(self.networks) == 1 else "networks"
        return f"<Model: {self.task}, {len(self.networks)} {noun} of {shapes}>"

    @property
    def task(self) -> str:
        """Either "classification" or "regression"."""
        return self.encoding.task

    @property
    def classes(self) -> NDArray[Any]:
        """The labels, in the order of `predict_proba`'s columns. Empty for regression."""
        labels = self.encoding.classes
        return np.array(labels, dtype=object if any(isinstance(label, str) for label in labels) else None)

    @property
    def flash(self) -> int | None:
        """The bytes that an integer model's `predict` takes on a Cortex-M0, with its weights. None for other models."""
        network = self.networks[0]
        return flash_bytes(network) if isinstance(network, IntegerNetwork) else None

    def integer_inputs(self, rows: Any, *, encoding: str | None = None) -> NDArray[np.int16]:
        """What an integer model's `predict` in C takes for each of these rows: (rows, inputs that it reads)."""
        network = self.networks[0]
        if not isinstance(network, IntegerNetwork):
            raise MetanetError("Only a model trained with flash has integer inputs. This one takes those of `encode`.")
        x = self._inputs(rows, encoding)
        return self._in_blocks(network.inputs, x, len(network.inputs.places)).astype(np.int16)

    def predict(self, rows: Any, *, encoding: str | None = None) -> NDArray[Any]:
        """One label or number for each row of a frame, array, file or list of dicts; (rows, targets) for several.

        `rows` may also be a split of the data set that the model was trained on. `encoding` is that of a text file;
        by default UTF-8.
        """
        return self.decide(self._inputs(rows, encoding))

    def predict_proba(self, rows: Any, *, encoding: str | None = None) -> Array:
        """Probabilities (rows, classes), in the order of `classes`."""
        self._require_classes("predict_proba")
        return self.outputs(self._inputs(rows, encoding))

    def predict_table(
        self,
        rows: Any,
        *,
        probabilities: bool = False,
        with_columns: str | Sequence[str] = (),
        encoding: str | None = None,
    ) -> pd.DataFrame:
        """The predictions under the targets' names, and if asked, a column "P(label)" for each class.

        `with_columns` are copied from `rows` to stand in front. Beside its own target, a prediction is "predicted ...".
        """
        if probabilities:
            self._require_classes("A probability")
        wanted = [with_columns] if isinstance(with_columns, str | int) else list(with_columns)
        if wanted and self._is_encoded(rows):
            raise MetanetError("Encoded rows have no columns to copy. Give the table that they came from.")
        given, targets = self.encoding.read(rows, encoding, wanted) if wanted else rows, self.encoding.targets
        copied = list(dict.fromkeys(given.require(name, "column to copy") for name in wanted))
        inputs = self._inputs(given, encoding)
        has_own_name = self.encoding.named if len(targets) == 1 else not self.encoding.classes
        table = pd.DataFrame(self.decide(inputs), columns=list(targets) if has_own_name else ["prediction"])
        if probabilities:
            table = table.join(pd.DataFrame(self.outputs(inputs), columns=[f"P({label})" for label in self.classes]))
        table = table.rename(columns={name: f"predicted {name}" for name in copied})
        return pd.concat([*(given[name].reset_index(drop=True) for name in copied), table], axis=1)

    def decide(self, x: ArrayLike) -> NDArray[Any]:
        """As `predict`, for encoded inputs."""
        if self.encoding.classes:
            return self.classes[self.winners(x)]
        values = self.outputs(x) * self.encoding.target_scale + self.encoding.target_mean
        return values[:, 0] if values.shape[1] == 1 else values

    def outputs(self, x: ArrayLike) -> Array:
        """Class probabilities, or standardised regression outputs, for encoded inputs (rows, inputs)."""
        member = _probabilities if self.encoding.classes else Network.__call__

        def mean_output(block: Array) -> Any:
            return sum(member(network, block) for network in self.networks) / len(self.networks)

        return self._in_blocks(mean_output, x)

    def evaluate(self, split: Split) -> dict[str, float]:
        """`error_pct`, or `rmse` and `r2` in the user's units, on an encoded split. NaN if it has no rows.

        With several targets, `rmse` pools their squared errors and `r2` is the mean of theirs.
        """
        self._require_own_split(split)
        predicted = self.winners(split.x) if self.encoding.classes else self.outputs(split.x)
        return Predictions.on(split, predicted, self.encoding).summary()

    def confusion(self, split: Split) -> pd.DataFrame:
        """Counts of an encoded split's rows, with the true classes down and the predicted ones across."""
        self._require_classes("A confusion matrix")
        self._require_own_split(split)
        size = self.encoding.outputs
        counts = np.bincount(split.y * size + self.winners(split.x), minlength=size * size).reshape(size, size)
        return pd.DataFrame(counts, pd.Index(self.classes, name="true"), pd.Index(self.classes, name="predicted"))

    def save(self, path: PathLike) -> None:
        """Writes one safetensors file. If that fails, any file that was there stays whole."""
        write_model(path, self.networks, self.encoding, self.report)

    def export(self, path: PathLike) -> None:
        """Writes the model with its encoding: as C, with a header beside it, if `path` ends in .c; or as ONNX."""
        from metanet.interop.exporting import export_model

        export_model(self, path)

    def encode(self, rows: Any) -> NDArray[np.float32]:
        """The networks' inputs for these rows. Cells that cannot be used, such as a new category, raise a warning."""
        # Column by column, as they are written and as the networks read them.
        return self.encoding.encode(rows, lambda notice: warnings.warn(notice, stacklevel=8), "F")

    def winners(self, x: ArrayLike) -> NDArray[np.intp]:
        """The index of each encoded row's class. The first wins a tie."""
        return (self.sums(x) if len(self.networks) == 1 else self.outputs(x)).argmax(axis=1)

    def sums(self, x: ArrayLike) -> Array:
        """The first network's output sums, for encoded inputs."""
        return self._in_blocks(self.networks[0].sums, x)

    def _inputs(self, rows: Any, encoding: str | None) -> Any:
        if self._is_encoded(rows):
            return rows.x if isinstance(rows, Split) else rows
        return self.encode(self.encoding.read(rows, encoding))

    def _is_encoded(self, rows: Any) -> bool:
        if isinstance(rows, Split):
            self._require_own_split(rows)
            return True
        features = features_of(rows)
        if features is None or self.encoding.has_features(features):
            return features is not None
        if self.encoding.named:
            raise MetanetError(_OTHER_ENCODING)
        return False  # One data set's inputs are the raw rows of a model that was trained on them as a bare array.

    def _require_own_split(self, split: object) -> None:
        if not isinstance(split, Split):
            raise MetanetError(
                f"This needs one split of a data set, such as data.test, not a {type(split).__name__}. "
                "To score other rows, give them to load_dataset as test=."
            )
        features = features_of(split.x)
        if features is not None and not self.encoding.has_features(features):
            raise MetanetError(_OTHER_ENCODING)

    def _in_blocks(self, function: Callable[[Array], Any], x: Any, width: int | None = None) -> Array:
        """Applies `function` to blocks of rows, in float64. It gives `width` columns, by default the outputs."""
        x = x if isinstance(x, SparseInputs) else np.asarray(x)
        if x.ndim != 2 or x.shape[1] != self.encoding.inputs:
            raise MetanetError(f"Encoded inputs must have the shape (rows, {self.encoding.inputs}); got {x.shape}.")
        results = np.empty((len(x), width or self.encoding.outputs))
        step = min(_BLOCK, max(16, _BLOCK_CELLS // x.shape[1]))

        def fill(start: int) -> None:
            results[start : start + step] = function(x[start : start + step].astype(np.float64, order="F"))

        starts = range(0, len(x), step)
        if len(starts) < _WORTH_THREADS:
            list(map(fill, starts))
        else:  # Threads over blocks gain far more than BLAS's own do on products this small.
            with serial_blas(), ThreadPoolExecutor(min(4, usable_cores())) as pool:
                list(pool.map(fill, starts))
        return results

    def _require_classes(self, purpose: str) -> None:
        if not self.encoding.classes:
            raise MetanetError(f"{purpose} needs a classifier, but this is a regression model.")


def load_model(path: PathLike) -> Model:
    """Opens a model that `Model.save` wrote. Nothing in the file is executed."""
    return read_model(path, Model)


def _probabilities(network: Network, x: Array) -> Array:
    sums = network.sums(x)
    if network.architecture.output == "sigmoid":
        # Each sigmoid over their total, through logarithms: all of them may underflow to zero.
        sums = np.minimum(sums, 0) - np.log1p(np.exp(-np.abs(sums)))
    return OUTPUTS["softmax"](sums)
