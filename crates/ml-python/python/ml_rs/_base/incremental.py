"""Estimators whose learning can go on, batch after batch."""

from typing import Any, Self

import numpy as np
from sklearn.utils import check_consistent_length
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d

from .. import _data, _native
from .._data import Array, Data, MatrixLike, Numbers
from .declaration import Fitted
from .estimator import Weighted
from .supervised import Classifier


class Incremental(Weighted):
    """It keeps a checkpoint beside its model, also after `fit`."""

    _checkpoint = Fitted[_native.Checkpoint]()

    def _learn(self, native: Data, data: Data) -> _native.Model:
        return self._advance(native, data, is_whole=True)

    def _advance(self, native: Data, data: Data, is_whole: bool) -> _native.Model:
        earlier = getattr(self, "_checkpoint", None)
        model, self._checkpoint, labels = self._learner(data).learn_more(
            native, earlier, is_whole, self._threads
        )
        self._take_labels(labels)
        return model

    def _take_labels(self, labels: Any) -> None:
        """Keeps the clusters of the last batch."""

    def _batch_rows(self, X: MatrixLike, y: Any) -> Any:
        if hasattr(self, "_checkpoint"):
            return self._checked(X)
        if hasattr(self, "_model"):
            raise ValueError("a member of an ensemble cannot go on learning; clone it")
        rows = self._check_rows(self._learn_columns(X, y))
        self._learn_width(rows)
        return rows

    def _learn_batch(
        self, rows: Any, y: Array | None, sample_weight: Any, is_whole: bool = False
    ) -> Self:
        check_consistent_length(rows, y)
        weights = _data.row_weights(sample_weight, rows.shape[0])
        if weights is not None and self.weight_kind != "counts":
            raise ValueError(
                f"weight_kind is {self.weight_kind!r}, but must be 'counts' to go on "
                "learning, since the mean weight of all batches is not known"
            )
        data = Data(rows, y, weights, [], len(getattr(self, "classes_", ())))
        model = self._advance(data.native(self._threads), data, is_whole)
        self.weight_kind_ = "counts"
        return self._finish(model, data)

    def _batch_target(self, y: Any, dtype: Any) -> Array:
        y = check_array(y, ensure_2d=False, dtype=dtype, input_name="y", estimator=self)
        return np.require(column_or_1d(y, warn=True), None, "A")


class IncrementalClassifier(Incremental, Classifier):
    """A classifier whose batches may each lack any class."""

    def _learn(self, native: Data, data: Data) -> _native.Model:
        if np.count_nonzero(np.bincount(np.asarray(data.y), data.weights)) < 2:
            raise ValueError("only one class has weight, but classification needs two")
        return super()._learn(native, data)

    def partial_fit(
        self,
        X: MatrixLike,
        y: Any,
        classes: Any = None,
        sample_weight: Numbers | None = None,
    ) -> Self:
        """Learns from one more batch. The first call needs all `classes` that may come."""
        rows = self._batch_rows(X, y)
        if hasattr(self, "classes_"):
            if classes is not None and not np.array_equal(
                np.unique(classes), self.classes_
            ):
                raise ValueError(
                    f"classes is {classes!r}, but was {self.classes_!r} before"
                )
        elif classes is None:
            raise ValueError("classes must be passed on the first call to partial_fit")
        else:
            check_classification_targets(np.unique(classes))
            self._target(np.unique(classes))
        return self._learn_batch(rows, self._class_indices(y), sample_weight)

    def _class_indices(self, y: Any) -> Array:
        labels, places = np.unique(self._batch_target(y, None), return_inverse=True)
        known = {label: index for index, label in enumerate(self.classes_.tolist())}
        if unknown := [label for label in labels.tolist() if label not in known]:
            raise ValueError(f"y has {unknown}, but the classes are {list(known)}")
        return np.array([known[label] for label in labels.tolist()], np.int64)[places]
