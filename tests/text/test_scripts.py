"""Tokens in every script, and the spellings by which they find a table's words."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from sklearn_sentemb import MeanEmbedder, Tokenizer, Word2VecVectorizer, WordVectors
from sklearn_sentemb._text.lookups.words import WordLookup
from sklearn_sentemb._text.tokenizer import Batch
from sklearn_sentemb._text.vocabulary import Vocabulary, distinct
from tests.text.test_tokenizer import first_rules

pytestmark = pytest.mark.filterwarnings("ignore::sklearn_sentemb.exceptions.UnknownTokensWarning")
HEART, RED_HEART = "❤", "❤\ufe0f"
BARE, MARKED, COMPOSED_AT_ONCEED = "كتب", "كَتَبَ", "كـــتب"


def found(words, text, tokenizer=None):
    ids = WordLookup(Vocabulary.of(words)).match([text], tokenizer or Tokenizer()).corpus.ids
    return " ".join(words[i] if i >= 0 else "?" for i in ids)


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        (f"{HEART} {RED_HEART} ☺\ufe0e 葛\U000e0100", f"{HEART} {HEART} ☺ 葛"),
        ("Kindle™ Acme℠ Acme® №5", "kindle ™ acme ℠ acme ® № 5"),
        ("3½ 10² 2₃ ①② ²3 1⁰", "3 ½ 10 ² 2 ₃ ① ② ² 3 1 ⁰"),
        ("CO₂ 5km² x²³ proof²", "co2 5km2 x23 proof ²"),
        ("don´t don`t don‘t donʼt don′t don｀t", "don't " * 6),
        ("`code` ´a", "` code ` ´ a"),
        ("ฉันชอบ ๑๒", "ฉั น ช อ บ ๑๒"),
        ("ມາ ខ្ញុំ", "ມາ ខ្ ញុំ"),
        ("İstanbul " + "İSTANBUL".lower(), "istanbul istanbul"),
        (f"{COMPOSED_AT_ONCEED} ـــ {MARKED}", f"{BARE} {MARKED}"),
        ("घर\u200d \u200cघर\u200c\u200d \u200d می\u200cروم a\u2060b", "घर घर می\u200cروم ab"),
        (f"👩\u200d👩\u200d👧{RED_HEART}\u200d🔥", f"👩\u200d👩\u200d👧 {HEART}\u200d🔥"),
        ("Maße MASSE", "maße masse"),
    ],
)
def test_tokens(text, tokens):
    assert Tokenizer()(text) == tokens.split()
    assert Batch([text] * 100, Tokenizer()).tokens().strings() == tokens.split() * 100


@pytest.mark.parametrize(
    ("words", "text", "expected"),
    [
        ("e-mail e mail -", "E-mail, e - mail", "e-mail ? e - mail"),
        ("e mail", "e-mail", "e ? mail"),
        ("u.s. u.s U.S._Army 's", "U.S. u.s. army U.S.'s", "u.s. U.S._Army u.s. 's"),
        ("3.5 c++ c + 1,000 #1 's", "3.5 13.5 C++ c+ 1,000 #1", "3.5 ? ? ? c++ c + 1,000 #1"),
        (
            "New_York new york 's",
            "New York's new\nyork new, york",
            "New_York 's New_York new ? york",
        ),
        ("New_York new_york", "New York new york new york", "New_York new_york new_york"),
        ("New_York New_York_Times a", "New York Times New York a", "New_York_Times New_York a"),
        ("a_b_c a b", "a b a b c", "a b a_b_c"),
        ("rock_'n'_roll", "rock ’n’ roll", "rock_'n'_roll"),
        ("卡拉OK T恤 北_京", "卡拉ok的T恤北京 北 京", "卡拉OK ? T恤 北_京 北_京"),
        (HEART, RED_HEART, HEART),
        (RED_HEART, HEART, RED_HEART),
        ("kindle", "Kindle™", "kindle ?"),
        ("102 31", "10² 3½", "? ? ? ?"),
        ("kırmızı", "KIRMIZI Kırmızı", "kırmızı kırmızı"),
        ("DİYARBAKIR", "diyarbakır", "DİYARBAKIR"),
        ("do n't", "don´t don`t", "do n't do n't"),
        ("ฉัน ชอบ แมว น้ำ", "ฉันชอบแมวน้ำ", "ฉัน ชอบ แมว น้ำ"),
        ("ខ្ញុំ ចូលចិត្ត ຂ້ອຍ ມັກ", "ខ្ញុំចូលចិត្ត ຂ້ອຍມັກ", "ខ្ញុំ ចូលចិត្ត ຂ້ອຍ ມັກ"),
        ("i\u0307stanbul", "İstanbul", "i\u0307stanbul"),
        ("İstanbul", "i\u0307stanbul", "İstanbul"),
        ("straße οδός", "STRASSE ΟΔΟΣ", "straße οδός"),
        ("strasse", "Straße", "strasse"),
        ("Maße Masse", "maße masse MASSE", "Maße Masse Masse"),
        (BARE, f"{MARKED} {COMPOSED_AT_ONCEED}", f"{BARE} {BARE}"),
        (f"{BARE} {MARKED}", "كَتَـبَ", MARKED),
        ("שלום замок", "שָׁלוֹם за\u0301мок", "שלום замок"),
        ("میروم घर", "می\u200cروم घर\u200d \u200dघर", "میروم घर घर"),
        ("می\u200cروم", "میروم", "می\u200cروم"),
    ],
)
def test_finds_the_table_s_words(words, text, expected):
    assert found(words.split(), text) == expected


def test_a_word_exactly_as_written_keeps_its_row():
    words = [
        HEART,
        RED_HEART,
        BARE,
        MARKED,
        COMPOSED_AT_ONCEED,
        "don't",
        "don´t",
        "don`t",
        "घर",
        "घर\u200d",
    ]
    words += ["istanbul", "i\u0307stanbul", "İstanbul", "10²", "102", "Kindle™", "kindle", "3½"]
    words += ["میروم", "می\u200cروم", "maße", "masse", "sık", "sik", "\ufe0f", "New York"]
    assert [found(words, word) for word in words] == words


def test_without_lower_casing_only_the_case_must_match():
    cased = Tokenizer(lowercase=False)
    assert found(["straße", "New_York", HEART], "STRASSE new york", cased) == "? ? ?"
    assert found(["New_York", HEART], f"New York {RED_HEART}", cased) == f"New_York {HEART}"


def test_unknown_spellings_of_one_word_share_their_hash():
    model = MeanEmbedder({"a": [1, 2]}, unknown="hash")
    assert_array_equal(
        *model.fit_transform([f"{HEART} {BARE}", f"{RED_HEART} {COMPOSED_AT_ONCEED}"])
    )


ODD = st.text("aAiİIıß.-_' `´²1™\u0307\u200c\u200d\ufe0f❤ـكَกเา้猫Σ", max_size=20)


@given(ODD, st.booleans())
def test_a_text_finds_the_very_words_that_training_made_of_it(text, lowercase):
    tokenizer = Tokenizer(lowercase)
    vocabulary = distinct(Batch([text], tokenizer).tokens())[0]
    ids = WordLookup(vocabulary, "none").match([text], tokenizer).corpus.ids
    assert [vocabulary.words()[i] for i in ids] == tokenizer(text)


@given(st.lists(st.text("ab.- ", min_size=1, max_size=6)), st.text("ab.- ", max_size=20))
def test_the_filter_of_joints_hides_no_compound(words, text):
    words = list(dict.fromkeys("_".join(word.split()) for word in words))
    tokens, expected = Batch([text], Tokenizer()).tokens().spans.tolist(), []
    while tokens:
        spelt = ["_".join(text[tokens[0][0] : end].split()) for _, end in tokens]
        last = max((i for i, word in enumerate(spelt) if word in words), default=0)
        expected.append(spelt[last] if spelt[last] in words else "?")
        tokens = tokens[last + 1 :]
    assert found(words, text) == " ".join(expected)


def test_compounds_stay_inside_their_text_and_out_of_lists_of_tokens():
    model = MeanEmbedder({"a": [1], "b": [3], "a_b": [9], "a-b": [7]}, normalize=False).fit(["a"])
    assert model.transform(["a", "b", "a-", "b", "a b"]).ravel().tolist() == [1, 3, 1, 3, 9]
    assert model.transform([["a", "b"]]) == 2


def test_learnt_words_are_not_joined_where_training_did_not_join_them():
    model = Word2VecVectorizer(4, epochs=1, normalize=False).fit(["n jobs", "n_jobs"])
    table = model.word_vectors_
    assert np.allclose(model.transform(["n jobs"]), (table["n"] + table["jobs"]) / 2)


@pytest.mark.parametrize(
    ("stop_words", "text", "tokens"),
    [
        (["但是", "我们"], "但是我们喜欢我", "喜 欢 我"),
        (["e.g.", "'tis"], "E.g. ’tis e tis.", "e tis ."),
        (["of course", "ฉัน", HEART], f"Of course of ฉันมา{RED_HEART}", "of มา"),
        ([], "a b", "a b"),
    ],
)
def test_stop_words_go_as_wholes(stop_words, text, tokens):
    assert Tokenizer(stop_words=stop_words)(text) == tokens.split()


def test_stop_words_against_a_table():
    tokenizer = Tokenizer(stop_words=["of", "don't", "我们", "e.g."])
    words = ["do", "n't", "Bank_of_America", "of", "我", "们", "e.g", "."]
    assert (
        found(words, "don't do of Bank of America 我们我 e.g.", tokenizer)
        == "do Bank_of_America 我"
    )


@pytest.mark.parametrize("segmenter", [None, "jieba"])
def test_simplify_chinese(segmenter):
    tokenizer = Tokenizer(stop_words=["我們"], segmenter=segmenter, simplify_chinese=True)
    assert tokenizer("我們喜歡電影\0OK") == tokenizer("我们喜欢电影 ok")
    assert "".join(pickle.loads(pickle.dumps(tokenizer))("我們喜歡")) == "喜欢"
    assert found(["喜歡", "电影"], "喜欢電影", tokenizer) == "喜歡 电影"
    assert found(["喜歡", "电影"], "喜欢電影") == "? ? ? ?"


def test_the_first_rules_stay_as_they_were():
    old = first_rules()
    assert old(f"Kindle™ 10² don`t ฉันชอบ {RED_HEART}") == [
        *["kindletm", "102", "don", "`", "t", "ฉันชอบ"],
        RED_HEART,
    ]
    assert found(
        ["e-mail", "straße", "a_b", HEART], f"e-mail STRASSE a b {RED_HEART}", old
    ) == " ".join("?" * 7)


def test_a_native_file_opens_with_its_spellings_ready(tmp_path, monkeypatch):
    WordVectors(["New_York", "straße"], [[1], [3]]).save(tmp_path / "table")
    monkeypatch.delattr("sklearn_sentemb._text.spelling.Spelling.variants")
    assert (
        MeanEmbedder(tmp_path / "table", normalize=False).fit_transform(["new york STRASSE"]) == 2
    )
