"""The command's model files in Python, under the user's own names for the columns."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from .._stored.state import stamp, upgrade
from .._text.containers import as_rows, plain_columns
from .._utils.arrays import State
from .._utils.errors import warn
from .._utils.files import PathLike
from ..exceptions import MissingTextWarning
from .inputs import TextColumns, input_rows, model_input
from .model_file import ModelFile, load_model
from .sheets.reader import Wanted, sheet_of

_TAKE_ROWS = {"fit", "partial_fit", "fit_transform", "transform", "explain", "score"}
_TAKE_ROWS |= {
    "predict",
    "predict_proba",
    "predict_log_proba",
    "decision_function",
    "score_samples",
}


class SavedModel:
    """What :func:`load` returns: an estimator that finds its columns in the rows that it gets.

    It has the methods and attributes of the estimator in it. They take a data frame, a list of
    dicts or a dict of columns, with the columns of the file that the model was fitted on. Other
    columns are ignored. A model that reads only texts also takes a list of them.

    Parameters
    ----------
    file : private type
        What ``load`` has read.

    Attributes
    ----------
    estimator : estimator
        The model itself.
    columns : list of str
        The columns that it reads.
    classes_ : ndarray
        A classifier's labels, which are strings, or a multi-label model's tags.
    """

    __module__ = "sklearn_sentemb"  # As pickles name it.
    file: ModelFile

    def __init__(self, file: ModelFile) -> None:
        vars(self)["file"] = file

    @property
    def estimator(self) -> Any:
        return self.file.estimator

    @property
    def _columns(self) -> TextColumns:
        file = self.file
        return TextColumns(file.text_columns, list(file.joined_columns), file.feature_columns)

    @property
    def columns(self) -> list[str]:
        return self._columns.all_names

    def read_rows(self, X: Any) -> Any:
        """Return the rows as ``estimator`` takes them."""
        if hasattr(X, "columns"):
            given = {str(name): as_rows(X[name]) for name in X.columns}
        elif not (given := plain_columns(X, self.columns)):
            return X
        columns = self._columns
        wanted = Wanted([*columns.names, *columns.joined], list(columns.features))
        try:
            sheet = sheet_of(list(given.items()), wanted)
        except ValueError as error:
            raise ValueError(f"Cannot read {self.columns} from X: {error}") from None
        rows = input_rows(sheet, columns)
        if not columns.features and "" in rows.X:
            warn(
                f"Some rows have no text in {self.columns}, and count as empty.", MissingTextWarning
            )
        return model_input(rows, columns, self.file)

    def __getattr__(self, name: str) -> Any:
        if name == "classes_" and self.file.tags:
            return np.array(self.file.tags)
        found = getattr(self.estimator, name)
        if name in _TAKE_ROWS:
            return self._wrapped(
                found, lambda X, *rest, **more: found(self.read_rows(X), *rest, **more)
            )
        return self._wrapped(found, found) if name in ("set_params", "shrink") else found

    def _wrapped(
        self, original: Callable[..., Any], call: Callable[..., Any]
    ) -> Callable[..., Any]:
        @wraps(original)
        def method(*arguments: Any, **settings: Any) -> Any:
            result = call(*arguments, **settings)
            if result is self.estimator:
                return self
            return self._around(result) if type(result) is type(self.estimator) else result

        return method

    def _around(self, estimator: Any) -> Self:
        return type(self)(replace(self.file, estimator=estimator))

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self.estimator, name, value)

    def __delattr__(self, name: str) -> None:
        delattr(self.estimator, name)

    def __sklearn_clone__(self) -> Self:
        return self._around(clone(self.estimator))

    def __getstate__(self) -> State:
        return stamp(dict(vars(self.file)))

    def __setstate__(self, state: State) -> None:
        vars(self)["file"] = ModelFile(**upgrade("ModelFile", state))

    def __repr__(self) -> str:
        return f"SavedModel({type(self.estimator).__name__}, columns={self.columns})"


def load(path: PathLike, *, trust_pickle: bool = False) -> Any:
    """Open a model that the ``sentemb`` command has saved. This needs the ``cli`` extra.

    Parameters
    ----------
    path : path
        A file from ``--save``, or any estimator in skops's format.
    trust_pickle : bool, default=False
        Also open a pickle, a joblib file, or a skops file with types that this library does not
        know. These can run any code.

    Returns
    -------
    SavedModel, or for a file that the command has not written, its estimator
    """
    file = load_model(os.fspath(path), trust_pickle)
    return SavedModel(file) if file.text_columns else file.estimator
