"""Devices, threads, seeds and stored weights, leaving PyTorch's global state as it was."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import numpy as np
import torch
from torch import nn

from ..._utils.threads import ForkSafeLock, thread_count
from ..._utils.typing import Array

Module = TypeVar("Module", bound=nn.Module)

_FIRST_PROCESS = os.getpid()
# For what threads share: PyTorch's generator, and the loaded transformers with their tokenizers.
lock = ForkSafeLock()


def choose_device(name: str) -> torch.device:
    if name == "auto":
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        torch.zeros(1, device=name).cpu()
    except (AssertionError, ImportError, RuntimeError) as error:
        reason = str(error).partition("\n")[0][:120]
        raise ValueError(
            f'device={name!r} is not available ({reason}). Use device="auto" or "cpu".'
        ) from None
    return torch.device(name)


@contextmanager
def threads(n_jobs: int | None) -> Iterator[None]:
    before = torch.get_num_threads()
    wanted = before if n_jobs is None else thread_count(n_jobs)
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
    """Borrow PyTorch's generator. There is one in a process, so other threads wait meanwhile."""
    seed, accelerated = int(rng.integers(2**63)), device.type != "cpu"
    devices = [device.index or 0] if accelerated else []
    with lock, torch.random.fork_rng(devices, device_type=device.type if accelerated else "cuda"):
        torch.default_generator.manual_seed(seed)
        if accelerated:
            state = torch.Generator(device).manual_seed(seed).get_state()
            torch.get_device_module(device).set_rng_state(state, devices[0])
        yield


def count_weights(build: Callable[[], nn.Module]) -> int:
    """Without allocating them."""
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
