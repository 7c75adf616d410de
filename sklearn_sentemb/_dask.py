"""Embed a Dask collection, partition by partition."""

import uuid
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import config_context

from ._utils.arrays import Array
from ._utils.errors import require


def _embed(model: Any, texts: Any, template: Array) -> Array:
    texts = texts if hasattr(texts, "__len__") else list(texts)
    if not len(texts):
        return template
    with config_context(transform_output="default"):
        return np.asarray(model.transform(texts), template.dtype)


def _embed_as_frame(model: Any, texts: Any, template: Any) -> Any:
    index = texts.index if hasattr(texts, "iloc") else None
    return type(template)(_embed(model, texts, template.to_numpy()), index, template.columns)


def embed_dask(model: Any, texts: Any, *, as_frame: bool = False) -> Any:
    """Embed a Dask Series or Bag lazily. The model reaches each worker once.

    It needs the ``dask`` extra.

    Parameters
    ----------
    model : fitted transformer of texts
        Any embedder, or a ``Pipeline`` with dense output.
    texts : dask Series or Bag
    as_frame : bool, default=False
        Return a Dask DataFrame, whose ``to_parquet`` writes the rows. It keeps a Series's index.

    Returns
    -------
    dask Array or DataFrame
        One row for each text, in order.

    Examples
    --------
    >>> import dask.bag
    >>> from sklearn_sentemb import MeanEmbedder
    >>> model = MeanEmbedder({"good": [1], "bad": [-1]}, normalize=False).fit(["good"])
    >>> embed_dask(model, dask.bag.from_sequence(["good", "bad"])).compute(scheduler="threads")
    array([[ 1.],
           [-1.]], dtype=float32)
    """
    dask, arrays = require("dask", "dask"), require("dask.array", "dask")
    if not hasattr(texts, "to_delayed"):
        raise ValueError(
            f"texts must be a Dask Series or Bag, not {type(texts).__name__}. For texts in "
            "memory, use model.transform."
        )
    with config_context(transform_output="default"):
        row = model.transform([""])
    if sparse.issparse(row):
        raise ValueError("model gives sparse rows, but embed_dask needs dense ones.")
    template = np.asarray(row)[:0]
    if hasattr(texts, "optimize"):  # It may fuse partitions, and so change their divisions.
        texts = texts.optimize()
    # As one node of the graph, the model is copied between workers, and restored if one dies.
    shared = dask.delayed(model, name=f"model-{uuid.uuid4().hex}", traverse=False)
    if not as_frame:
        parts = [dask.delayed(_embed)(shared, part, template) for part in texts.to_delayed()]
        shape = np.nan, template.shape[1]
        return arrays.concatenate(
            [arrays.from_delayed(part, shape, meta=template) for part in parts]
        )
    frames = require("dask.dataframe", "dask")
    index = frames.utils.make_meta(texts).index if hasattr(texts, "index") else None
    frame = require("pandas", "dask").DataFrame(template, index, model.get_feature_names_out())
    parts = [dask.delayed(_embed_as_frame)(shared, part, frame) for part in texts.to_delayed()]
    return frames.from_delayed(parts, frame, getattr(texts, "divisions", None))
