"""Warnings that the library gives, so that each kind can be filtered on its own."""

__all__ = [
    "MissingTextWarning",
    "SentembWarning",
    "SmallSampleWarning",
    "UnknownTokensWarning",
    "VectorFileWarning",
]


class SentembWarning(UserWarning):
    """Base class of every warning here."""


class MissingTextWarning(SentembWarning):
    """Missing values were read as empty texts."""


class UnknownTokensWarning(SentembWarning):
    """Most tokens are not in the model's vocabulary."""


class SmallSampleWarning(SentembWarning):
    """There are too few texts for what was asked of them."""


class VectorFileWarning(SentembWarning):
    """A vector file is usable but has a defect."""
