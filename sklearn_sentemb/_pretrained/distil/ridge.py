"""Least squares that draw a table towards the teacher's vectors, but keep it near its start."""

from typing import Any

import numpy as np

from ..._utils.typing import Array

_MAP_PENALTY = 3.0
_ROW_PENALTY = 1.0
_STEPS = 15


def shared_map(vectors: Array, targets: Array) -> Array:
    """The matrix M near the identity for which `vectors @ M` is near the targets."""
    pull = _MAP_PENALTY * np.eye(vectors.shape[1])
    return np.linalg.solve(vectors.T @ vectors + pull, vectors.T @ targets + pull).astype(
        np.float32
    )


def ridge(counts: Any, targets: Array, start: Array) -> Array:
    """Minimise |counts @ W - targets|² + penalty |W - start|², by conjugate gradients."""
    transposed, rows = counts.T.tocsr(), start.copy()
    # Dividing by the diagonal lets rare and frequent tokens converge together.
    diagonal = (transposed * transposed).sum(axis=1)[:, None] + np.float32(_ROW_PENALTY)
    residual = transposed @ (targets - counts @ rows)
    direction = residual / diagonal
    size = np.vdot(residual, direction)
    for _ in range(_STEPS):
        if size < 1e-12:
            break
        image = transposed @ (counts @ direction) + _ROW_PENALTY * direction
        step = size / np.vdot(direction, image)
        rows += step * direction
        residual -= step * image
        scaled = residual / diagonal
        last_size, size = size, np.vdot(residual, scaled)
        direction = scaled + (size / last_size) * direction
    return rows
