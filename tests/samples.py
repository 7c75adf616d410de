"""Synthetic texts with a known answer: each text keeps to one topic's words."""

import atexit
import functools
import os
import shutil
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sklearn_sentemb import WordVectors

HAS_TORCH = not os.environ.get("SENTEMB_QUICK") and find_spec("torch") is not None
TOPICS = {
    "pets": ["cat", "dog", "kitten", "puppy", "paw", "fur", "猫", "狗"],
    "money": ["bank", "loan", "tax", "cash", "debt", "coin", "钱", "税"],
    "sky": ["rain", "cloud", "wind", "storm", "sun", "snow", "雨", "风"],
}
FILLERS = ["the", "a", "of", "and", "is"]
WORDS = [*FILLERS, *(word for words in TOPICS.values() for word in words)]


def topic_texts(n=60, seed=0):
    rng = np.random.default_rng(seed)
    labels = [list(TOPICS)[i % len(TOPICS)] for i in range(n)]
    texts = []
    for label in labels:
        words = [*rng.choice(TOPICS[label], rng.integers(3, 8)), *rng.choice(FILLERS, 2)]
        texts.append(" ".join(rng.permutation(words)))
    return texts, labels


def topic_pairs(n=120, seed=0):
    """Pairs, and whether their topic is the same."""
    texts, labels = topic_texts(n, seed)
    rng = np.random.default_rng(seed)
    partners = (np.arange(n) + 3 * rng.integers(1, n // 3, n) + rng.choice([0, 0, 1, 2], n)) % n
    pairs = [(texts[i], texts[j]) for i, j in enumerate(partners)]
    return pairs, [int(labels[i] == labels[j]) for i, j in enumerate(partners)]


def tickets(n=800, seed=0):
    """A frame whose label depends on its subject, body, channel and amount."""
    rng = np.random.default_rng(seed)
    texts, topics = topic_texts(2 * n, seed)
    subjects, bodies = rng.permutation(2 * n).reshape(2, n)
    frame = pd.DataFrame(
        {
            "subject": [" ".join(texts[row].split()[:4]) for row in subjects],
            "body": [texts[row] for row in bodies],
            "channel": rng.choice(["mail", "chat", "phone call"], n),
            "amount": rng.uniform(0, 100, n).round(2),
            "vip": rng.random(n) < 0.5,
            "sent": pd.Timestamp("2026-01-01") + pd.to_timedelta(rng.integers(10**4, size=n), "h"),
            "ticket": [f"T-{seed}{number:04}" for number in range(n)],
        }
    )
    score = (np.array(topics)[subjects] == "pets") * 1.0 + (np.array(topics)[bodies] == "sky")
    return frame, np.asarray(score + (frame.channel == "chat") + frame.amount / 50 > 2, int)


def table(size=11, seed=0, counts=None):
    return WordVectors(WORDS, np.random.default_rng(seed).normal(size=(len(WORDS), size)), counts)


def same_topic_share(rows, labels):
    """How often a row's nearest neighbour has its label."""
    unit = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    cosines = unit @ unit.T - 9 * np.eye(len(rows))
    return np.mean(np.array(labels)[cosines.argmax(axis=1)] == labels)


WITHOUT_PYTORCH = """
import pickle, sys
class Absent:
    @staticmethod
    def find_spec(name, *_):
        if name in ("torch", "transformers", "sentence_transformers"):
            raise ModuleNotFoundError(name, name=name)
sys.meta_path.insert(0, Absent)
import importlib.util
find_spec = importlib.util.find_spec
importlib.util.find_spec = lambda name: None if name == "sentence_transformers" else find_spec(name)
sys.stderr = sys.stdout
from sklearn_sentemb import *
"""


def run_python(code, *args, env=None):
    """Run code in a fresh process; return what it prints."""
    command = [sys.executable, "-c", code, *map(str, args)]
    root = Path(__file__).parents[1]
    done = subprocess.run(command, capture_output=True, text=True, env=env, cwd=root)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def stories(n_documents=40, n_sentences=6, seed=0):
    """Rows of running text: each document keeps to one topic, and an empty row ends it."""
    texts, _ = topic_texts(n_documents * n_sentences, seed)
    return [
        row
        for start in range(n_documents)
        for row in [*of_one_topic(texts, start, n_sentences), ""]
    ]


def of_one_topic(texts, start, count):
    return [texts[(start % 3 + 3 * (start // 3 * count + i)) % len(texts)] for i in range(count)]


@functools.cache
def tiny_bert(seed=0, letters=""):
    """The folder of a real BERT with random weights. It knows the words above, and any letters."""
    torch = pytest.importorskip("torch")
    from transformers import BertConfig, BertModel, BertTokenizer

    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "!", *WORDS, "good", "bad", "film"]
    words += [start + one for one in letters for start in ("", "##") if start + one not in words]
    sizes = {"hidden_size": 16, "intermediate_size": 32, "max_position_embeddings": 64}
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        model = BertModel(
            BertConfig(vocab_size=len(words), num_hidden_layers=1, num_attention_heads=2, **sizes)
        )
    model.save_pretrained(folder)
    BertTokenizer({word: i for i, word in enumerate(words)}).save_pretrained(folder)
    return folder


def tensor(values):
    return pytest.importorskip("torch").tensor(values)
