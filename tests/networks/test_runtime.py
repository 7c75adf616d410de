"""PyTorch's threads, devices and settings, and the windows of long texts."""

import os
from functools import partial

import numpy as np
import pytest
import torch

from sklearn_sentemb._text.tokens import Corpus
from sklearn_sentemb._torch import runtime
from sklearn_sentemb._torch.objectives import Objective
from sklearn_sentemb._torch.words import WordSentences
from sklearn_sentemb._utils import threads
from sklearn_sentemb._utils.extras import require_runtime


@pytest.mark.parametrize("n_jobs", [None, 4, -1])
@pytest.mark.parametrize("limit", ["quota", "OMP_NUM_THREADS", "MKL_NUM_THREADS"])
def test_threads_stay_within_the_limits(n_jobs, limit, monkeypatch):
    monkeypatch.setattr(threads, "_LIMITS", ["OMP_NUM_THREADS"])
    monkeypatch.setattr(threads, "_usable_cores", lambda: 1 if limit == "quota" else 8)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setenv(limit, "1")
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        with runtime.threads(n_jobs):
            assert torch.get_num_threads() == 1
    finally:
        torch.set_num_threads(before)


def test_libraries_load_with_short_spins_and_no_telemetry_unless_the_user_chose(monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    require_runtime("torch", "neural")
    assert os.environ.items() >= {("OMP_WAIT_POLICY", "PASSIVE"), ("ORT_DISABLE_TELEMETRY", "1")}
    chosen = {"OMP_WAIT_POLICY": "ACTIVE", "ORT_DISABLE_TELEMETRY": "0"}
    monkeypatch.setattr(os, "environ", dict(chosen))
    require_runtime("torch", "neural")
    assert os.environ == chosen


def test_auto_leaves_out_a_device_that_does_not_work(monkeypatch, caplog):
    broken = torch.device("meta")
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: broken)
    assert runtime.choose_device("auto").type == "cpu"
    assert "meta does not work" in caplog.text


def test_windows_that_are_computed_again_get_the_same_dropout():
    encoder = torch.nn.Sequential(torch.nn.Linear(3, 50, bias=False), torch.nn.Dropout())
    one = runtime.Windows(np.array([0, 1]), np.array([3, 2]), partial(torch.ones, 2, 3))
    total = runtime._mean_of_windows(encoder, [one] * 20).sum()
    total.backward()
    # The total is linear in the weights, so its gradient gives it back.
    weights = encoder[0].weight
    assert (weights * weights.grad).sum().item() == pytest.approx(total.item(), abs=1e-4)


def test_early_stopping_keeps_copies_together():
    texts = np.tile(np.arange(50, dtype=np.int32), 2)
    sentences = WordSentences(Corpus(texts, np.arange(101)), texts[:50], None, 9, True, "cpu")
    objective = Objective(torch.nn.Identity(), sentences, np.arange(100)[:, None])
    held = objective.hold_out(0.2, np.random.default_rng(0))
    assert (held.sum(), held[:50].tolist()) == (20, held[50:].tolist())
