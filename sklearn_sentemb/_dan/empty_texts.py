"""Let a frame's empty text count as unknown, and not as a very short one.

A column's texts add something to the scores on average. Where one is empty, an offset stands in.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from .._features.frames import Frame
from .._text.containers import joined
from .._utils.arrays import Array
from .branch import Targets

_SAMPLE = 500  # Of the rows with a text, and of those without.
# The rows whose text is taken away count as so many. So if the training rows have more empty
# texts than that, those say what an empty text means.
_EMPTIED_ROWS = 20
_PENALTY = 0.02  # It keeps the offset finite for a class that the sample lacks.


def fit_offset(
    frame: Frame,
    column: int,
    targets: Targets,
    score: Callable[[Frame], Array],
    rng: np.random.Generator,
) -> Array:
    """What to add to the scores of rows without a text in this column, to fit their targets."""
    is_empty = np.array([not joined(text).strip() for text in frame.texts[column]])
    empty, filled = (rng.permutation(np.flatnonzero(is_empty == one)) for one in (True, False))
    rows = np.append(empty[:_SAMPLE], filled[:_SAMPLE])
    sample, targets = frame[rows], targets.select(rows)
    texts = list(sample.texts)
    texts[column] = [""] * len(rows)
    scores, truth = score(replace(sample, texts=texts)), targets.matrix.toarray()
    weights = targets.weights / (targets.weights.mean() or 1)
    weights[~is_empty[rows]] *= _EMPTIED_ROWS / max(min(len(filled), _SAMPLE), _EMPTIED_ROWS)

    def objective(offset: Array) -> tuple[float, Array]:
        losses, gradients = targets.task.measure(scores + offset, truth)
        penalty = _PENALTY * offset
        return float(weights @ losses + penalty @ offset / 2), weights @ gradients + penalty

    return np.asarray(minimize(objective, np.zeros(truth.shape[1]), jac=True, method="L-BFGS-B").x)
