"""Public data sets, downloaded on first use, and one that needs no download.

Every fetcher takes ``data_home`` (by default scikit-learn's), ``download_if_missing`` and
``return_X_y``. It returns a ``Bunch`` with ``data``, ``target`` and ``DESCR``. Class labels are
numbers into its ``target_names``, and pairs are tuples. Rows keep their source's order, which is
often by label.
"""

from ._docstrings import load_docstrings
from ._loaders import fetch_mr, fetch_sick, fetch_snli, fetch_sst2, fetch_stsb, fetch_trec

__all__ = [
    "fetch_mr",
    "fetch_sick",
    "fetch_snli",
    "fetch_sst2",
    "fetch_stsb",
    "fetch_trec",
    "load_docstrings",
]
