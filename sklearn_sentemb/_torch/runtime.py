"""Devices, threads, seeds, batches and stored weights, leaving PyTorch's global state as it was."""

import math
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from .._transformer.checkpoint import lock
from .._utils.arrays import Array
from .._utils.errors import log_once
from .._utils.threads import allowed_by, thread_count

Module = TypeVar("Module", bound=nn.Module)

_FIRST_PROCESS = os.getpid()

_BATCHES_SORTED = 30
_FEWEST_ROWS = 64
_BATCHES_KEPT = 4  # Further batches of windows use gradient checkpointing.


def _fault_of(device: str | torch.device) -> str | None:
    """A GPU may be available, and yet this build of PyTorch has no kernels for it."""
    try:
        torch.ones(1, device=device).add(1).cpu()
    except (AssertionError, ImportError, RuntimeError) as error:
        return str(error).partition("\n")[0][:120]
    return None


def choose_device(name: str) -> torch.device:
    if name != "auto":
        if (fault := _fault_of(name)) is not None:
            raise ValueError(
                f'device={name!r} is not available ({fault}). Use device="auto" or "cpu".'
            )
        return torch.device(name)
    found = torch.accelerator.current_accelerator(check_available=True)
    if found and (fault := _fault_of(found)) is not None:
        log_once(f"sklearn_sentemb uses the CPU, since {found} does not work ({fault}).")
        found = None
    return found or torch.device("cpu")


@cache
def has_fast_bfloat16(device: torch.device) -> bool:
    """Without instructions for it, PyTorch would emulate it slowly."""
    if device.type == "cuda":
        with torch.cuda.device(device):
            return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    features: Any = getattr(torch.cpu, "get_capabilities", dict)()  # Older releases lack it.
    return device.type == "cpu" and bool(features.get("avx512_bf16") or features.get("amx_bf16"))


@contextmanager
def threads(n_jobs: int | None) -> Iterator[None]:
    """Set PyTorch's threads for a block."""
    before = torch.get_num_threads()
    # PyTorch's own number overlooks a container's quota.
    wanted = min(thread_count(before if n_jobs is None else n_jobs), allowed_by("MKL_NUM_THREADS"))
    if os.getpid() != _FIRST_PROCESS:
        wanted = 1  # OpenMP's threads do not survive a fork, and waiting for them never ends.
    if wanted == before:
        yield
        return
    torch.set_num_threads(wanted)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def seeded(rng: np.random.Generator, device: torch.device) -> Iterator[None]:
    """Seed PyTorch's generator for a block. A process has only one, so other threads wait."""
    seed, accelerated = int(rng.integers(2**63)), device.type != "cpu"
    devices = []
    if accelerated:
        devices = [
            torch.accelerator.current_device_index() if device.index is None else device.index
        ]
    with lock, torch.random.fork_rng(devices, device_type=device.type if accelerated else "cuda"):
        torch.default_generator.manual_seed(seed)
        if accelerated:
            state = torch.Generator(device).manual_seed(seed).get_state()
            torch.get_device_module(device).set_rng_state(state, devices[0])
        yield


def count_weights(build: Callable[[], nn.Module]) -> int:
    """The number of a module's weights, without allocating them."""
    with torch.device("meta"):
        return sum(weights.numel() for weights in build().parameters())


def to_arrays(module: nn.Module) -> dict[str, Array]:
    return {name: value.cpu().numpy().copy() for name, value in module.state_dict().items()}


def from_arrays(
    build: Callable[[], Module], arrays: dict[str, Array], device: torch.device
) -> Module:
    """Rebuild a module around stored weights, without initialising or copying them."""
    with torch.device("meta"):
        module = build()
    state = {
        name: torch.from_numpy(np.require(array, None, ["C", "W", "E"]))
        for name, array in arrays.items()
    }
    module.load_state_dict(state, assign=True)
    return module.to(device).eval()


class Windows(NamedTuple):
    """A batch of windows of long texts."""

    owners: Array  # The place of each one's text.
    sizes: Array
    build: Callable[[], Any]  # It gives the encoder's input.


class Sentences(Protocol):
    """Texts in the form that an encoder reads. `lengths` and `take` cut them at one window."""

    lengths: Array
    in_windows: Array  # Marks the long texts, if those are read whole.

    def take(self, rows: Array) -> Any: ...

    def windows(self, rows: Array) -> Iterator[Windows]: ...

    def originals(self) -> Array:
        """For each text, the number of its first copy."""


def chunks(rows: Array, size: int) -> list[Array]:
    """Split into chunks of about equal size, and at most `size`."""
    return np.array_split(rows, math.ceil(len(rows) / size)) if len(rows) else []


def bucketed(rows: Array, lengths: Array, size: int, rng: np.random.Generator) -> list[Array]:
    """Random batches whose rows have similar lengths."""
    pools = chunks(rng.permutation(rows), size * _BATCHES_SORTED)
    pools = [pool[np.argsort(lengths[pool], kind="stable")] for pool in pools]
    return [batch for pool in pools for batch in chunks(pool, size)]


def by_length(
    function: Callable[[Array], Tensor], lengths: Array, fewest: int = _FEWEST_ROWS
) -> Tensor:
    """Apply a function of positions to a few groups of similar length; restore the order."""
    order = np.argsort(lengths, kind="stable")
    n_groups = min(max(len(order) // fewest, 1), 4)
    return _unsorted([function(group) for group in np.array_split(order, n_groups)], order)


def _unsorted(parts: list[Tensor], order: Array) -> Tensor:
    """Concatenate results that were computed in `order`, and undo that permutation."""
    return torch.cat(parts)[torch.as_tensor(np.argsort(order), device=parts[0].device)]


def encode(
    encoder: nn.Module, sentences: Sentences, rows: Array, fewest: int = _FEWEST_ROWS
) -> Tensor:
    """Some texts' vectors. A long text has the mean of its windows', weighted by their sizes."""
    is_long = sentences.in_windows[rows]
    short, parts = rows[~is_long], []
    if len(short):
        lengths = sentences.lengths[short]
        parts.append(by_length(lambda some: encoder(sentences.take(short[some])), lengths, fewest))
    if is_long.any():
        parts.append(_mean_of_windows(encoder, list(sentences.windows(rows[is_long]))))
    return _unsorted(parts, np.argsort(is_long, kind="stable"))


def _mean_of_windows(encoder: nn.Module, batches: list[Windows]) -> Tensor:
    owners, sizes = (np.concatenate([batch[field] for batch in batches]) for field in (0, 1))
    parts: list[Tensor] = []
    for batch in batches:
        if torch.is_grad_enabled() and len(parts) >= _BATCHES_KEPT:
            again = partial(
                _repeatable, encoder, batch, parts[0].device, int(torch.randint(2**31, ()))
            )
            parts.append(checkpoint(again, use_reentrant=False, preserve_rng_state=False))
        else:
            parts.append(encoder(batch.build()))
    vectors, totals = torch.cat(parts), np.bincount(owners, sizes)
    shares = vectors.new_tensor(sizes / totals[owners])[:, None]
    means = vectors.new_zeros(len(totals), vectors.shape[1])
    return means.index_add(0, torch.as_tensor(owners, device=means.device), shares * vectors)


def _repeatable(encoder: nn.Module, batch: Windows, device: torch.device, seed: int) -> Any:
    """The backward pass must get the same dropout, without disturbing other threads' numbers."""
    with seeded(np.random.default_rng(seed), device):
        return encoder(batch.build())


def inference_batches(lengths: Array, most_tokens: int = 2**13) -> Iterator[Array]:
    """From the longest texts down, batches of a bounded number of padded tokens."""
    order, start = np.argsort(-lengths, kind="stable"), 0
    while start < len(order):
        size = max(most_tokens // int(lengths[order[start]]), 1)
        yield order[start : start + size]
        start += size


@torch.no_grad()
def encode_all(encoder: nn.Module, sentences: Sentences, rows: Array) -> Tensor:
    """Any number of texts' vectors, not for training."""
    batches = list(inference_batches(sentences.lengths[rows], most_tokens=2**10))
    if not batches:
        return torch.empty(0)
    parts = [encode(encoder, sentences, rows[batch], len(batch)) for batch in batches]
    return _unsorted(parts, np.concatenate(batches))
