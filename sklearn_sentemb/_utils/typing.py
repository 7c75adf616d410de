"""Type aliases shared by the whole package."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Seed = int | np.random.RandomState | np.random.Generator | None
Undo = list[Callable[[], object]]  # Functions that revert changes, in the order of the changes.
