"""By default, duplicates are safe to delete."""

import pickle
import random

import numpy as np
import pandas as pd
import pytest

from sklearn_sentemb import DANClassifier, MeanEmbedder, NearestTexts, NgramVectorizer
from sklearn_sentemb._similarity.copies import number_duplicates

NOTICE = "Your order of {} has {}been shipped, and will arrive within three working days from today"


@pytest.mark.parametrize(
    "texts",
    [
        ("Where is my card?", "where is my card", " WHERE  IS\tMY CARD!!", "Where is my card ?"),
        ("I can't log in", "I cant login", "i can’t log-in."),
        ("I can not pay", "I cannot pay"),
        ("It costs $1,000.50.", "it costs $ 1,000.50"),
        ("Straße café", "STRASSE cafe\u0301"),
        ("我的卡丢了。", "我的卡 丢了!"),
        ("The parcel was recieved", "The parcel was received", "the parcel was receivd."),
        ("a delivery is late", "a deilvery is late", "a dellivery is late", "a delivary is late"),
        (
            "Die Lieferung ist verspätet",
            "Die Lieferung ist verspätet!",
            "die Lieferung ist vesrpätet",
        ),
        ("👍", " 👍"),
    ],
)
def test_texts_that_say_the_same(texts):
    assert not number_duplicates(texts).any()


@pytest.mark.parametrize(
    "texts",
    [
        ("Transfer 500 from Alice to Bob", "Transfer 500 from Bob to Alice"),
        (NOTICE.format(20, ""), NOTICE.format(2000, ""), NOTICE.format(20, "not ")),
        ("pay 1.5", "pay 15", "pay 1 5", "pay -15", "pay .15", "pay 15%", "pay $15", "pay €15"),
        ("10²", "102"),
        ("ticket AB123456", "ticket AB123465"),
        ("Call Kristen today", "Call Kirsten today", "Call Kristenn today"),
        ("Johnson called", "Johnsen called"),
        ("write to @michael", "write to @micheal"),
        ("he is not able", "he is notable", "he is unable", "he is able"),
        ("it is nowhere", "it is now here"),
        ("a man is slicing", "a man is sliding"),
        ("it was typical", "it was atypical"),
        ("ich will verkaufen", "ich will verlaufen"),
        ("la directora llega hoy mismo", "la director llega hoy mismo"),
        ("I love C", "I love C#", "I love C++"),
        ("fine :)", "fine :(", "fine 👍", "fine 👎"),
        ("a != b", "a = b"),
        ("blood type A-", "blood type A+", "blood type A"),
        ("?", "!", ""),
        ("दिन", "दान", "दीन"),
        ("我喜欢", "我不喜欢"),
    ],
)
def test_texts_that_differ(texts):
    assert number_duplicates(texts).tolist() == list(range(len(texts)))


def test_a_typo_is_no_bridge_between_two_words():
    groups = number_duplicates(["he is plaing", "he is playing", "he is placing"])
    assert groups[1] != groups[2]


def test_an_index_is_stored_with_its_duplicates_but_without_its_texts():
    texts = ["the secret parcel", "The secret parcle!", "the parcel secret"]
    content = pickle.dumps(NearestTexts(NgramVectorizer()).fit(texts))
    assert b"secret" not in content
    assert pickle.loads(content).duplicates().tolist() == [0, 0, 1]


@pytest.mark.filterwarnings("ignore::sklearn_sentemb.exceptions.UnknownTokensWarning")
@pytest.mark.parametrize("threshold", [None, "auto", 0.9, 1])
def test_equal_texts_share_a_group_even_without_a_vector(threshold):
    texts = ["👍", "cat", "👍", "👎", "cat tax " * 12_000, "cat tax " * 12_000]
    index = NearestTexts(MeanEmbedder({"cat": [0.3, 0.1], "tax": [-0.7, 0.9]})).fit(texts)
    assert index.duplicates(threshold).tolist() == [0, 1, 0, 2, 3, 3]


def read(data, name):
    return pd.read_csv(data / f"{name}.tsv.gz", sep="\t", quoting=3, keep_default_na=False)


def test_the_automatic_threshold_suits_an_embedder_that_draws_classes_together(data):
    rows = read(data, "classification/banking77_train").sample(1000, random_state=0)
    index = NearestTexts(DANClassifier(random_state=0)).fit(rows.text, rows.label)
    assert index.duplicates(0.9).max() < 800 < 950 < index.duplicates("auto").max()


def test_on_sick_copies_are_found_and_contradictions_are_not(data):
    rows = read(data, "sts/sick_train")
    pairs = rows[rows.label.str.lower() == "contradiction"].iloc[:, :2].to_numpy()
    groups = number_duplicates(pairs.ravel())
    assert np.mean(groups[::2] == groups[1::2]) < 0.005

    rng, texts = random.Random(0), list(rows.iloc[:, 0].unique())
    texts = [text for text in texts if max(map(len, text.split())) > 6]

    def with_typo(text):
        word = max(text.split(), key=len)
        at = rng.randrange(1, len(word) - 1)
        edit = rng.choice([word[at + 1], word[at + 1] + word[at], word[at] + word[at : at + 2]])
        return text.replace(word, word[:at] + edit + word[at + 2 :], 1)

    groups = number_duplicates([*texts, *map(with_typo, texts)]).reshape(2, -1)
    assert np.mean(groups[0] == groups[1]) > 0.95
