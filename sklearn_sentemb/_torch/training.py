"""The one training loop: AdamW with warm-up and linear decay, clipping and early stopping."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn
from tqdm.auto import tqdm

from .._base.held_out import should_stop
from .._utils.arrays import Array
from .._utils.errors import LARGEST_WEIGHT, diverged, in_words, log
from .objectives import Objective
from .runtime import seeded

_WARM_UP = 0.1
_WEIGHT_DECAY = 0.01
_STEPS_TIMED, _SILENT_SECONDS = 20, 60


@dataclass
class TrainingSettings:
    epochs: Callable[[int], int]  # From the number of steps in one epoch.
    batch_size: int
    learning_rate: float
    clip: float
    validation_fraction: float | None
    verbose: bool


@dataclass
class History:
    epochs: int
    losses: list[float]
    validation_losses: list[float]


def _optimiser(objectives: Sequence[Objective], rate: float) -> torch.optim.Optimizer:
    """Each group of weights has its "peak" rate. Biases and scales do not decay."""
    factors = {weights: one.head_rate for one in objectives for weights in one.parameters()}
    factors |= {weights: 1 for one in objectives for weights in one.encoder.parameters()}
    kinds = defaultdict(list)
    for weights, factor in factors.items():
        kinds[factor * rate, _WEIGHT_DECAY * (weights.ndim > 1)].append(weights)
    groups = [
        {"params": members, "peak": peak, "weight_decay": decay}
        for (peak, decay), members in kinds.items()
    ]
    can_fuse = next(iter(factors)).device.type in ("cpu", "cuda")
    return torch.optim.AdamW(groups, rate, fused=can_fuse)


def _rate_share(step: int, n_steps: int) -> float:
    rise = (step + 1) / (_WARM_UP * n_steps)
    fall = (1 - step / n_steps) / (1 - _WARM_UP)
    return min(rise, fall, 1)


@torch.no_grad()
def _mean_loss(batches: list[tuple[Objective, Array]]) -> float:
    losses = [float(objective(rows)) for objective, rows in batches]
    return float(np.average(losses, weights=[len(rows) for _, rows in batches]))


def train(
    objectives: Sequence[Objective],
    schedule: TrainingSettings,
    device: torch.device,
    rng: np.random.Generator,
) -> History:
    """Train on all the objectives' batches in random order."""

    def batches(chosen: list[Array]) -> list[tuple[Objective, Array]]:
        return [
            (objective, rows)
            for objective, is_chosen in zip(objectives, chosen, strict=True)
            for rows in objective.batches(np.flatnonzero(is_chosen), schedule.batch_size, rng)
        ]

    model, fraction = nn.ModuleList(objectives).to(device), schedule.validation_fraction
    held = [
        o.hold_out(fraction, rng) if fraction else np.zeros(len(o.columns), bool)
        for o in objectives
    ]
    kept, validation = [~rows for rows in held], batches(held)
    steps_per_epoch = len(batches(kept))
    history, best = History(schedule.epochs(steps_per_epoch), [], []), None
    n_steps, step, rate = history.epochs * steps_per_epoch, 0, schedule.learning_rate
    optimiser, start = _optimiser(objectives, rate), time.perf_counter()
    with (
        tqdm(total=n_steps, desc="training", unit="batch", disable=not schedule.verbose) as bar,
        torch.enable_grad(),
    ):
        for _ in range(history.epochs):
            model.train()
            epoch, losses = batches(kept), []
            for objective, rows in (epoch[i] for i in rng.permutation(len(epoch))):
                for group in optimiser.param_groups:
                    group["lr"] = group["peak"] * _rate_share(step, n_steps)
                optimiser.zero_grad()
                with seeded(rng, device):  # Only the forward pass draws random numbers.
                    loss = objective(rows)
                losses.append(loss.item())
                if not math.isfinite(losses[-1]):
                    raise diverged(rate)
                loss.backward()
                nn.utils.clip_grad_norm_(model.parameters(), schedule.clip)
                optimiser.step()
                step += 1
                bar.update()
                if step == _STEPS_TIMED and not schedule.verbose:
                    seconds = (time.perf_counter() - start) / step * n_steps
                    if seconds > _SILENT_SECONDS:
                        log(f"sklearn_sentemb expects to train for about {in_words(seconds)}.")
            history.losses.append(float(np.mean(losses)))
            bar.set_postfix(loss=history.losses[-1])
            model.eval()
            if validation:
                history.validation_losses.append(_mean_loss(validation))
                if history.validation_losses[-1] == min(history.validation_losses):
                    best = deepcopy(model.state_dict())
                if should_stop(history.validation_losses):
                    break
    if best is not None:
        model.load_state_dict(best)
    if not all(weights.abs().max() < LARGEST_WEIGHT for weights in model.parameters()):
        raise diverged(rate)
    return history
