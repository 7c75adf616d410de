"""What the default rule for duplicates joins, and what the default transformer scores abroad."""

import random
import string

import numpy as np
from common import pairs, show

from sklearn_sentemb import NearestTexts, NgramVectorizer, PairSimilarity, SentenceBERTEmbedder

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
rng = random.Random(0)


def share_joined(text_pairs):
    texts = [text for pair in text_pairs for text in pair]
    groups = NearestTexts(NgramVectorizer()).fit(texts).duplicates()
    return 100 * np.mean(groups[::2] == groups[1::2])


def with_typo(text):
    """Drop, add, replace or swap a letter in a word of seven letters or more."""
    word = rng.choice([word for word in text.split() if len(word) > 6])
    at, letter = rng.randrange(len(word) - 1), rng.choice(string.ascii_lowercase)
    this, following = word[at : at + 2]
    edits = following, this + letter + following, letter + following, following + this
    return text.replace(word, word[:at] + rng.choice(edits) + word[at + 2 :], 1)


COPIES = {
    "case": lambda text: rng.choice([str.upper, str.lower, str.title])(text),
    "spacing": lambda text: f" {text.replace(' ', '  ', 2)}\t",
    "punctuation": lambda text: text.replace(" ", ", ", 1) + rng.choice(".!?"),
    "a typo": with_typo,
}

sick = [
    row
    for part in ("train", "trial", "test")
    for row in zip(*pairs(f"sick_{part}", "label"), strict=True)
]
sentences = sorted({text for pair, _ in sick for text in pair})
sentences = [text for text in sentences if max(map(len, text.split())) > 6]
joined = {
    name: share_joined([(text, copy(text)) for text in sentences]) for name, copy in COPIES.items()
}
joined["contradictions"] = share_joined(
    [pair for pair, label in sick if label.lower() == "contradiction"]
)
show({"joined": joined}, 2)

for name in ("stsb_zh_mt_test", "stsb_de_test"):
    X, y = pairs(name)
    models = {"default": SentenceBERTEmbedder(), "multilingual": SentenceBERTEmbedder(MULTILINGUAL)}
    show(
        {name: {key: 100 * PairSimilarity(one).fit(X).score(X, y) for key, one in models.items()}},
        2,
    )
