"""What typos in Banking77's test texts cost mean word2vec vectors, with and without subwords."""

import random
import re

from common import classification, probe, show

from sklearn_sentemb import Word2VecVectorizer


def misspelt(texts, seed=0):
    """30% of the words of four letters or more have one letter dropped, swapped or doubled."""
    rng = random.Random(seed)

    def spoil(match):
        word = match[0]
        if rng.random() >= 0.3:
            return word
        at = rng.randrange(len(word) - 1)
        first, second = word[at : at + 2]
        return word[:at] + rng.choice([second, second + first, first * 2 + second]) + word[at + 2 :]

    return [re.sub("[A-Za-z]{4,}", spoil, text) for text in texts]


def main():
    texts, labels, test_texts, test_labels = classification("banking77")
    rows = {}
    for name, lengths in {"words": None, "subwords": (3, 6)}.items():
        model = probe(Word2VecVectorizer(char_ngram_range=lengths, random_state=0))
        model.fit(texts, labels)
        clean, typos = (
            100 * model.score(X, test_labels) for X in (test_texts, misspelt(test_texts))
        )
        rows[name] = {"clean": clean, "typos": typos, "loss": clean - typos}
    show(rows)


if __name__ == "__main__":
    main()
