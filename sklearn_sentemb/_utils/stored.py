"""The format version of everything that users store."""

from typing import Any

from sklearn.base import BaseEstimator

FORMAT_VERSION = 1


def stamp(state: dict[str, Any]) -> dict[str, Any]:
    return {**state, "_format_version": FORMAT_VERSION}


def unstamp(state: dict[str, Any]) -> dict[str, Any]:
    """Check a stored state's version. A later format's migrations belong here."""
    state = dict(state)
    version = state.pop("_format_version", None)
    if version != FORMAT_VERSION:
        raise ValueError(
            f"This was stored in format {version}, but the installed sklearn-sentemb reads "
            f"formats up to {FORMAT_VERSION}. Upgrade sklearn-sentemb."
        )
    return state


class StoredEstimator(BaseEstimator):
    """Pickles with a format version, which scikit-learn gives only its own classes."""

    def __getstate__(self) -> dict[str, Any]:
        return stamp(super().__getstate__())

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(unstamp(state))
