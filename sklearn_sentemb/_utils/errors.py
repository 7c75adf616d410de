"""Errors that the library itself tells apart. To users, each is a ValueError."""


class NothingToLearn(ValueError):
    """The rows have no token, or no weight. `fit` fails, and `partial_fit` skips the batch."""


class OutOfMemory(ValueError, MemoryError):
    """An allocation failed, although the estimate of the work's size was within the limit."""
