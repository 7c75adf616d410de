"""Synthetic texts with a known answer: each text keeps to one topic's words."""

import subprocess
import sys
from pathlib import Path

import numpy as np

from sklearn_sentemb import WordVectors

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


def table(size=11, seed=0, counts=None):
    return WordVectors(WORDS, np.random.default_rng(seed).normal(size=(len(WORDS), size)), counts)


def same_topic_share(rows, labels):
    """How often a row's nearest neighbour has its label."""
    unit = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    cosines = unit @ unit.T - 9 * np.eye(len(rows))
    return np.mean(np.array(labels)[cosines.argmax(axis=1)] == labels)


def run_python(code, *args, env=None):
    """Run code in a fresh process; return what it prints."""
    command = [sys.executable, "-c", code, *map(str, args)]
    root = Path(__file__).parents[1]
    done = subprocess.run(command, capture_output=True, text=True, env=env, cwd=root, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
