"""Keywords as people type them, and a score that means the same for every query."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from sklearn_sentemb import MeanEmbedder, NearestTexts

OTHERS = ["a late parcel", "the invoice is wrong", "退款很慢"]


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("user name", "crash in getUserName after login"),
        ("getUserName", "the user name is empty"),
        ("parser", "XMLParser fails"),
        ("retry count", "set max_retry_count in the config"),
        ("final report", "report_2024_final.pdf is missing"),
        ("email", "cannot send e-mail"),
        ("wi-fi", "wifi keeps dropping"),
        ("signin", "sign-in page is blank"),
        ("iphone", "iPhone15 case"),
        ("PSLX350H", "Sony PS-LX350H/B turntable"),
        ("ps-lx350h", "Sony PSLX350H turntable"),
        ("배송", "배송이 너무 늦어요"),
        ("환불은", "환불을 원합니다"),
        ("ipad", "ipad를 샀어요"),
        ("strasse", "Straße gesperrt"),
        ("soren", "Søren's order"),
        ("lodz", "Łódź office"),
        ("hotel", "l'hôtel est fermé"),
        ("ＵＳＢ", "一根USB-C线"),
    ],
)
def test_a_spelling_finds_the_other(query, text):
    assert NearestTexts().fit([*OTHERS, text]).search([query], 2)[1].tolist() == [[3, -1]]


@pytest.mark.parametrize(
    ("query", "wrong", "right"),
    [
        ("IT support", ["HR support hours", "it has support"], "IT support hours"),
        ("WHO guidelines", ["EU guidelines"], "WHO guidelines"),
        ("May invoice", ["June invoice"], "May invoice"),
        ("vitamin A", ["vitamin C"], "vitamin A"),
        ("1.2.3", ["fixed in 3.2.1", "fixed in 12.3", "fixed in 123"], "fixed in 1.2.3"),
        ("10.0.1.2", ["host 10.0.2.1"], "host 10.0.1.2"),
        ("C#", ["C developer", "vitamin C", "C++ developer"], "C# developer wanted"),
        ("c++", ["C developer", "C# developer"], "C++ developer wanted"),
        ("배송", ["송배 문의"], "배송이 늦어요"),
    ],
)
def test_the_exact_spelling_is_first(query, wrong, right):
    scores, rows = NearestTexts().fit([*wrong, right]).search([query], 2)
    assert rows[0, 0] == len(wrong)
    assert scores[0, 0] > scores[0, 1]


@pytest.mark.parametrize("query", ["A mortgage", "I'm a mortgage", "what's The mortgage", "log-in"])
def test_a_function_word_finds_nothing_beside_other_words(query):
    index = NearestTexts().fit(["A card", "I'm in", "The what"])
    assert (index.search([query])[1] == -1).all()


@given(st.lists(st.text("aB1-.+#'_ 가中é", max_size=12), min_size=1, max_size=5))
def test_a_text_has_the_same_terms_in_any_batch(texts):
    index, grown = NearestTexts().fit(texts), NearestTexts()
    for text in texts:
        grown.partial_fit([text])
    scores = index.search(texts)[0]
    assert_allclose(scores, np.vstack([grown.search([text])[0] for text in texts]), rtol=1e-5)
    assert (scores <= 1).all()


@pytest.fixture
def index():
    table = {"phone": [1, 0, 0], "handset": [1, 0.1, 0], "gone": [0, 1, 0], "nicked": [0.1, 1, 0]}
    embedder = MeanEmbedder(table | {"fee": [0, 0, 1], "error": [1, 1, 1]}, normalize=True)
    fees = [f"fee {'x' * length}" for length in range(2, 300)]
    return NearestTexts(embedder).fit(
        ["phone is gone", "fee yesterday", "fee error E1234", "error E1235", *fees]
    )


def test_a_stray_word_loses_to_a_paraphrase_and_a_code_wins(index):
    queries = ["somebody nicked my handset yesterday evening", "error E1234 again today"]
    assert index.search(queries, 1)[1].ravel().tolist() == [0, 2]


def test_a_least_score_leaves_out_the_weaker_texts(index):
    queries = ["nicked handset", "the weather yesterday evening"]
    scores, rows, cosines = index.search(queries, 3, min_score=0.45, return_cosines=True)
    assert rows.tolist() == [[0, -1, -1], [-1, -1, -1]]
    assert (np.isneginf(scores) == (rows < 0)).all()
    assert (np.isnan(cosines) == (rows < 0)).all()
    with pytest.raises(ValueError, match="min_score must be"):
        index.search(queries, min_score="high")


def test_function_words_alone_score_under_a_question():
    index = NearestTexts().fit(
        ["Where is my parcel?", "Can I get a refund?", "What are the hours?"]
    )
    question, *others = index.search(["Where is my parcel?", "can I", "what are the"], 1)[0][:, 0]
    assert 0 < min(others) <= max(others) < question / 1.5


def test_a_country_is_no_pronoun_and_a_sign_is_no_word():
    index = NearestTexts().fit(["Contact us", "Shipping to the US", "F# guide", "C# guide"])
    assert index.search(["US", "C#"], 2)[1].tolist() == [[1, 0], [3, -1]]


@pytest.mark.parametrize("method", ["search", "match"])
def test_a_percentage_is_no_min_score(method):
    with pytest.raises(ValueError, match=r"min_score must be .*a score up to 1"):
        getattr(NearestTexts().fit(["a cat", "a dog"]), method)(["cat"], min_score=45)
