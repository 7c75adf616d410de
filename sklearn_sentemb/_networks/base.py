"""What the estimators on PyTorch share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from .._base.embedder import TextEmbedder
from .._base.estimator import parameters
from .._utils.extras import require
from .._utils.params import POSITIVE, auto, generator
from .._utils.typing import Seed
from .._utils.warn import warn
from ..exceptions import TruncatedTextWarning

if TYPE_CHECKING:
    from .nets.objectives.base import Objective


def warn_if_cut(n_cut: int, n_texts: int, max_length: int) -> None:
    if n_cut:
        warn(
            f"{n_cut} of {n_texts} texts are longer than max_length={max_length} tokens, and were "
            "cut. Raise max_length if the model allows, or split the texts.",
            TruncatedTextWarning,
        )


@parameters
class NeuralEmbedder(TextEmbedder):
    """Holds the settings of the training loop."""

    _rules = {"learning_rate": POSITIVE}
    _extra: ClassVar[tuple[str, str]] = "torch", "neural"
    _auto_steps: ClassVar[tuple[int, int]] = 2500, 20  # Steps to aim for, and the most epochs.
    _clip: ClassVar[float] = 5.0

    _: KW_ONLY
    epochs: int | str = "auto"
    batch_size: int = 64
    learning_rate: float = 2e-3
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
        """Yield the device."""
        require(*self._extra)
        from .nets import runtime

        with runtime.threads(self.n_jobs):
            yield runtime.choose_device(self.device)

    @contextmanager
    def _training(self) -> Iterator[tuple[Any, np.random.Generator]]:
        """Yield the device and a generator, with PyTorch's own seeded from it."""
        with self._running() as device:
            from .nets import runtime

            rng = generator(self.random_state)
            with runtime.seeded(int(rng.integers(2**63)), device):
                yield device, rng

    def _train(
        self, objectives: Sequence["Objective"], device: Any, rng: np.random.Generator
    ) -> None:
        from .nets import training

        steps, most_epochs = self._auto_steps
        schedule = training.Schedule(
            lambda per_epoch: auto(self.epochs, min(max(round(steps / per_epoch), 1), most_epochs)),
            int(self.batch_size),
            float(self.learning_rate),
            self._clip,
            self.validation_fraction if self.early_stopping else None,
            bool(self.verbose),
        )
        history = training.train(objectives, schedule, device, rng)
        self.epochs_, self.loss_curve_ = history.epochs, history.losses
        self.validation_loss_curve_ = history.validation_losses
