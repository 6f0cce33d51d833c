"""scikit-learn estimators over `metanet.train`."""

from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from msgspec import structs
from numpy.typing import ArrayLike, NDArray
from sklearn import base
from sklearn.utils import Tags, check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

import metanet
from metanet.data.loading import Columns, join_pair, named_columns
from metanet.data.preparing import Preparation, checked_weights
from metanet.network.architecture import Hidden


class _MetaMLP(base.BaseEstimator):
    def __init__(
        self,
        algorithm: Any = "auto",
        *,
        hidden: Hidden = None,
        activation: str | None = None,
        loss: str | None = None,
        bits: int | None = None,
        flash: int | None = None,
        budget: int | None = None,
        seconds: float | None = None,
        threads: int = 1,
        drop: Columns = None,
        keep: Columns = None,
        group: str | int | None = None,
        time: str | int | None = None,
        shuffle: bool | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.algorithm = algorithm
        self.hidden = hidden
        self.activation = activation
        self.loss = loss
        self.bits = bits
        self.flash = flash
        self.budget = budget
        self.seconds = seconds
        self.threads = threads
        self.drop = drop
        self.keep = keep
        self.group = group
        self.time = time
        self.shuffle = shuffle
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _checked(self, X: Any, y: Any = "no_validation", *, reset: bool) -> Any:
        """A DataFrame keeps its text and dates. Anything else must be numbers."""
        rows = X
        if not isinstance(X, pd.DataFrame):
            limits = {"ensure_all_finite": "allow-nan", "ensure_min_samples": 2 if reset else 1}
            rows = check_array(X, accept_sparse="csr", estimator=self, input_name="X", **limits)
        validate_data(self, X if hasattr(X, "columns") else rows, y, reset=reset, skip_check_array=True)
        return rows

    def _train(self, rows: Any, y: Any, task: str, sample_weight: ArrayLike | None) -> None:
        check_consistent_length(rows, y)
        table, targets = join_pair((rows, y))
        settings = self.get_params(deep=False)
        settings.pop("class_weight", None)
        splitting = {name: settings.pop(name) for name in ("group", "time", "shuffle")}
        drop, keep = (named_columns(table, settings.pop(name), f"column to {name}") for name in ("drop", "keep"))
        if not isinstance(rows, pd.DataFrame):
            # Every column of a bare array was chosen as an input, unless it is the group.
            group = None if self.group is None else table.find(self.group)
            keep = [name for name in table.names if name not in (*targets, *drop, group)]
        data = Preparation(
            "X", table, targets, drop=drop, keep=keep, task=task, sample_weight=sample_weight, **splitting
        ).dataset(0)
        seed = settings.pop("random_state")
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        self.model_ = metanet.train(data, **settings, seed=int(seed))

    def _encoded(self, X: Any) -> NDArray[np.float32]:
        check_is_fitted(self, "model_")
        return self.model_.encode(self._checked(X, reset=False))


class MetaMLPClassifier(base.ClassifierMixin, _MetaMLP):
    """A neural network classifier, trained by `algorithm`: "auto", a spec such as "uabc", or an optimizer.

    The other settings are those of `metanet.train`. It encodes its own inputs, so X may hold missing values and,
    as a DataFrame, text and dates. After `fit`, `model_` is the trained `Model`.
    `class_weight` is "balanced", or a dict from labels to the weights of their rows.
    """

    def __init__(
        self,
        algorithm: Any = "auto",
        *,
        hidden: Hidden = None,
        activation: str | None = None,
        loss: str | None = None,
        bits: int | None = None,
        flash: int | None = None,
        budget: int | None = None,
        seconds: float | None = None,
        threads: int = 1,
        drop: Columns = None,
        keep: Columns = None,
        group: str | int | None = None,
        time: str | int | None = None,
        shuffle: bool | None = None,
        class_weight: str | dict[Any, float] | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        # scikit-learn reads an estimator's parameters from its signature, so it cannot be **settings.
        super().__init__(
            algorithm,
            hidden=hidden,
            activation=activation,
            loss=loss,
            bits=bits,
            flash=flash,
            budget=budget,
            seconds=seconds,
            threads=threads,
            drop=drop,
            keep=keep,
            group=group,
            time=time,
            shuffle=shuffle,
            random_state=random_state,
        )
        self.class_weight = class_weight

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Trains on every row."""
        rows = self._checked(X, y, reset=True)
        y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
        check_classification_targets(y)
        # As indices: scikit-learn's labels are exact, where a table's "Yes" and "yes" would be merged.
        self.classes_, indices = np.unique(y, return_inverse=True)
        if self.class_weight is not None:
            weight = checked_weights(sample_weight, len(indices))
            by_class = compute_class_weight(self.class_weight, classes=self.classes_, y=y)
            if self.class_weight == "balanced" and weight is not None:
                totals = np.bincount(indices, weight)
                by_class = np.divide(totals.mean(), totals, out=np.zeros_like(totals), where=totals > 0)
            sample_weight = by_class[indices] * (1 if weight is None else weight)
        self._train(rows, indices, "classification", sample_weight)
        # Rows of no weight are left out, and with them perhaps a class.
        self._trained = self.model_.classes
        labels = tuple(label if isinstance(label, int | float) else str(label) for label in self.classes_.tolist())
        self.model_.encoding = structs.replace(
            self.model_.encoding, classes=tuple(labels[index] for index in self._trained)
        )
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """The most probable class of each row."""
        inputs = self._encoded(X)
        return self.classes_[self._trained[self.model_.winners(inputs)]]

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Probabilities (rows, classes), in the order of `classes_`."""
        inputs = self._encoded(X)
        probabilities = np.zeros((len(inputs), len(self.classes_)))
        probabilities[:, self._trained] = self.model_.outputs(inputs)
        return probabilities


class MetaMLPRegressor(base.RegressorMixin, _MetaMLP):
    """As `MetaMLPClassifier`, for one numeric target or several. It scales the targets itself."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Trains on every row."""
        rows = self._checked(X, y, reset=True)
        values = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
        self._train(rows, values, "regression", sample_weight)
        return self

    def predict(self, X: Any) -> NDArray[np.float64]:
        """One value for each row, or (rows, targets) for several targets."""
        inputs = self._encoded(X)
        return self.model_.decide(inputs)
