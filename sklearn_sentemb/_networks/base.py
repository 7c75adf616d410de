"""What the estimators on PyTorch share."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from .._base.embedder import TextEmbedder
from .._base.estimator import parameters
from .._utils.arrays import Seed
from .._utils.errors import warn
from .._utils.extras import require_runtime
from .._utils.params import POSITIVE, auto, options
from ..exceptions import TruncatedTextWarning

if TYPE_CHECKING:
    from .._torch.objectives import Objective


def warn_if_cut(n_cut: int, n_texts: int, max_length: int) -> None:
    if n_cut:
        warn(
            f"{n_cut} of {n_texts} texts are longer than max_length={max_length} tokens, and were "
            'cut. With long_texts="chunk", they are read whole.',
            TruncatedTextWarning,
        )


@parameters
class NeuralEmbedder(TextEmbedder):
    """Holds the settings of the training loop."""

    _rules = {"learning_rate": POSITIVE, "long_texts": options("chunk", "cut")}
    _extra: ClassVar[tuple[str, str]] = "torch", "neural"
    _auto_steps: ClassVar[tuple[int, int]] = 2500, 20  # Steps to aim for, and the most epochs.
    _clip: ClassVar[float] = 5.0

    _: KW_ONLY
    epochs: int | str = "auto"
    batch_size: int = 64
    learning_rate: float | str = 2e-3
    long_texts: str = "chunk"
    early_stopping: bool = False
    validation_fraction: float = 0.1
    normalize: bool = False
    memory: Any = None
    device: str = "auto"
    n_jobs: int | None = None
    random_state: Seed = None
    verbose: bool = False

    @contextmanager
    def _running(self) -> Iterator[Any]:
        """Set PyTorch's threads for a block, and yield the device."""
        require_runtime(*self._extra)
        from .._torch.runtime import choose_device, threads

        with threads(self.n_jobs):
            yield choose_device(self.device)

    def _train(
        self,
        objectives: Sequence["Objective"],
        device: Any,
        rng: np.random.Generator,
        rate: float,
        fewest_steps: int = 1,
        *,
        epochs: int | None = None,
        batch_size: int | None = None,
    ) -> None:
        """`epochs` and `batch_size`, if given, override the estimator's parameters."""
        from .._torch import training

        def count_epochs(per_epoch: int) -> int:
            steps, most = self._auto_steps
            fewest = math.ceil(fewest_steps / per_epoch)
            return int(
                epochs or auto(self.epochs, max(min(round(steps / per_epoch), most), fewest))
            )

        schedule = training.TrainingSettings(
            count_epochs,
            int(batch_size or self.batch_size),
            rate,
            self._clip,
            self.validation_fraction if self.early_stopping else None,
            bool(self.verbose),
        )
        history = training.train(objectives, schedule, device, rng)
        self.epochs_, self.loss_curve_ = history.epochs, history.losses
        self.validation_loss_curve_ = history.validation_losses
