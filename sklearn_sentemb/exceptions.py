"""Warnings that the library gives, so that each kind can be filtered on its own."""


class SentembWarning(UserWarning):
    """Base class of every warning here."""


class MissingTextWarning(SentembWarning):
    """Missing values were read as empty texts."""


class ColumnWarning(SentembWarning):
    """A frame's column is suddenly empty or far out of range, or has cells that do not fit it."""


class UnknownTokensWarning(SentembWarning):
    """Most tokens are not in the model's vocabulary."""


class TruncatedTextWarning(SentembWarning):
    """A network cut texts at ``max_length``."""


class RefittedWarning(SentembWarning):
    """A fitted estimator was given to another, which fitted a copy of it anew."""


class RowOrderWarning(SentembWarning):
    """The order of the rows was taken to be the order of a running text."""


class UnusedRowsWarning(SentembWarning):
    """The training objective has no use for some of the rows."""


class SmallSampleWarning(SentembWarning):
    """There are too few texts for what was asked of them."""


class CopiedTextsWarning(SentembWarning):
    """A comparison tests on copies of texts that it trained on."""


class MethodFailedWarning(SentembWarning):
    """One method of a comparison failed; the others have their results."""


class VectorFileWarning(SentembWarning):
    """A vector file is usable but has a defect."""


class CacheWarning(SentembWarning):
    """A cache cannot be used. That costs time, and changes no result."""
