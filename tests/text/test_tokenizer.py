import pickle
import re
import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone

from sklearn_sentemb import MeanEmbedder, Tokenizer, Word2VecVectorizer, WordVectors
from sklearn_sentemb._text.characters import simple_forms
from sklearn_sentemb._text.lookups.words import WordLookup
from sklearn_sentemb._text.spelling import PlainSpelling, Spelling
from sklearn_sentemb._text.tokenizer import Batch
from sklearn_sentemb._text.tokens import Tokens, pack
from sklearn_sentemb._text.vocabulary import Vocabulary, VocabularyBuilder

IDEOGRAPH = re.compile(
    "[\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff々〆〇ぁ-ゖゝ-ゟァ-ヺー-ヿㇰ-ㇿ]"
)
MODIFIER = re.compile("[\u200c\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f\U000e0100-\U000e01ef]")
TOKEN = re.compile("L(?:[LMJ]|'(?=L))*|I[MJ]*|FF?[MJ]*|[S'MJ](?:[MJ]|(?<=J)[S'])*")


def kind(char):
    category = unicodedata.category(char) if char < "\U00020000" else "Cn"
    for name, applies in [
        ("'", char == "'"),
        ("J", char == "\u200d"),
        ("I", IDEOGRAPH.match(char)),
        ("F", "\U0001f1e6" <= char <= "\U0001f1ff"),
        ("M", category[0] == "M" or MODIFIER.match(char)),
        ("L", category[0] in "LN" or char == "_"),
        (" ", category[0] == "Z" or category in ("Cc", "Cf")),
    ]:
        if applies:
            return name
    return "S"


def first_rules(**settings):
    tokenizer = Tokenizer(**settings)
    tokenizer.rule_set = "plain"
    return tokenizer


def plain_tokens(text):
    """The first rules' twin: a regular expression over the characters' kinds."""
    text = unicodedata.normalize("NFKC", text.replace("’", "'").replace("\xad", ""))
    tokens = [text[slice(*found.span())] for found in TOKEN.finditer("".join(map(kind, text)))]
    tokens = [re.sub("(?<=.)Σ$", "ς", token) for token in tokens]
    return ["".join(char.lower()[0] for char in token) for token in tokens]


AWKWARD = "aN t'’İıΣσé\u0301\u0308\x00\ud800\udfff\ufeff\xad\u200d\ufe0fＡ１，猫のｶﾞ😀👩🏽🇩🇪ß\n_"
ANY_TEXT = st.text(st.sampled_from(AWKWARD) | st.characters(exclude_categories=[]), max_size=25)


@given(st.lists(ANY_TEXT, min_size=1, max_size=4))
def test_equals_the_plain_tokenizer_on_any_text(texts):
    tokens = Batch(texts, first_rules()).tokens()
    expected = [plain_tokens(text) for text in texts]
    assert tokens.strings() == [token for text in expected for token in text]
    assert np.diff(tokens.offsets).tolist() == list(map(len, expected))


@given(ANY_TEXT)
def test_composed_and_decomposed_forms_agree(text):
    nfc, nfd = (unicodedata.normalize(form, text) for form in ("NFC", "NFD"))
    assert Tokenizer()(nfc) == Tokenizer()(nfd)


def look_up(words, text, **settings):
    return WordLookup(Vocabulary.of(words)).match([text], Tokenizer(**settings)).corpus.ids


@given(ANY_TEXT, st.lists(ANY_TEXT))
def test_matching_any_table_loses_no_character(text, words):
    vocabulary = Vocabulary.of([*words, *plain_tokens(text)[::2], "n't"])
    for tokenizer in (first_rules(), Tokenizer()):
        match = WordLookup(vocabulary).prepare([text], tokenizer)()
        spelt = "".join(match.tokens.keys().strings())
        assert "".join(spelt.split()) == "".join(tokenizer(text))
        assert (match.corpus.ids < len(vocabulary)).all()


@given(st.lists(ANY_TEXT), st.lists(ANY_TEXT))
def test_look_up_equals_a_dict(words, others):
    numbers = {word: i for i, word in enumerate(dict.fromkeys(words))}
    ids = look_up(words, words + others)
    assert np.maximum(ids, -1).tolist() == [numbers.get(word, -1) for word in words + others]


def test_tokens_with_one_hash_stay_apart():
    words = [f"w{i}" for i in range(200_000)]
    hashes = look_up([], words)
    order = np.argsort(hashes)
    first = np.flatnonzero(np.diff(hashes[order]) == 0)[0]
    assert words[order[first]] not in WordVectors([words[order[first + 1]]], [[1]])


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("I don’t, A!", ["i", "don't", ",", "a", "!"]),
        ("'quoted'", ["'", "quoted", "'"]),
        ("我 不 喜欢", list("我不喜欢")),
        ("我不喜欢iPhone。", [*"我不喜欢", "iphone", "。"]),
        ("すしが好き", list("すしが好き")),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("ＦＵＬＬ　ｗｉｄｔｈ", ["full", "width"]),
        ("İstanbul ΟΔΟΣ", ["istanbul", "οδος"]),
        ("ok👍🏽👩‍👩‍👧🇩🇪🇫🇷", ["ok", "👍🏽", "👩‍👩‍👧", "🇩🇪", "🇫🇷"]),
        ("\ufeffa\x00b co\xadop", ["a", "b", "coop"]),
    ],
)
def test_default_rules(text, tokens):
    assert Tokenizer()(text) == tokens


@pytest.mark.parametrize("unit", ["a", "猫", "a'"])
@pytest.mark.filterwarnings("ignore::sklearn_sentemb.exceptions.UnknownTokensWarning")
def test_ten_megabytes_without_a_space(unit):
    text = unit * (10**7 // len(unit.encode()) // (20 if unit == "a'" else 1))
    assert "".join(Tokenizer()(text)) == text
    assert (
        MeanEmbedder({"cat": [1], "猫猫": [1]}, normalize=False).fit_transform([f"{text} cat"]) == 1
    )


@pytest.mark.parametrize(
    ("settings", "text", "tokens"),
    [
        ({"lowercase": False}, "The US", ["The", "US"]),
        ({"stop_words": "english"}, "It is not the best", ["not", "best"]),
        ({"stop_words": {"The", "的"}}, "the 我的", ["我"]),
        ({"segmenter": "whitespace"}, "Good film! 喜欢", ["good", "film!", "喜欢"]),
        ({"segmenter": "jieba"}, "我不喜欢北京, don't", ["我", "不", "喜欢", "北京", ",", "don't"]),
        ({"segmenter": lambda text: text.split("/")}, "A-1/b", ["a-1", "b"]),
    ],
)
def test_settings(settings, text, tokens):
    assert clone(Tokenizer(**settings))(text) == tokens


def test_jieba_clones_and_pickles():
    model = clone(Word2VecVectorizer(tokenizer="jieba")).fit(["我喜欢北京"])
    assert set(model.word_vectors_) == {"我", "喜欢", "北京"}
    assert pickle.loads(pickle.dumps(model)).transform(["喜欢"]).any()


@pytest.mark.parametrize("name", ["lowercase", "stop_words", "segmenter", "simplify_chinese"])
def test_bad_settings_are_named(name):
    with pytest.raises(ValueError, match=name):
        Word2VecVectorizer(tokenizer=Tokenizer(**{name: "french"})).fit(["a"])


def test_a_callable_must_return_tokens():
    with pytest.raises(ValueError, match="list of strings"):
        Word2VecVectorizer(tokenizer=str.lower).fit(["a b"])


@pytest.mark.parametrize(
    ("words", "text", "found", "settings"),
    [
        ("us US", "US us Us", "US us us", {}),
        ("PARIS Paris", "paris Paris", "PARIS Paris", {}),
        ("Paris", "paris Paris", "? Paris", {"lowercase": False}),
        ("do don n't 't", "Don't", "do n't", {}),
        ("don't do n't", "don’t", "don't", {}),
        ("don’t", "don't", "don’t", {}),
        ("don t", "don't", "don ? t", {}),
        ("john 's", "John's", "john 's", {}),
        ("北 北京 北京大学 学生 生", "北京大学生在", "北京大学 生 ?", {}),
        ("北京 大学", "北京 大 学", "北京 ? ?", {}),
        ("北京 大学", "北京大学", "北京 大学", {"segmenter": "jieba"}),
        ("北京 大学", "北京大学", "?", {"segmenter": "whitespace"}),
        ("， cafe\u0301", "，café", "， cafe\u0301", {}),
        ("我们 的 猫", "我们的猫", "我们 猫", {"stop_words": ["的"]}),
    ],
)
def test_matches_the_table(words, text, found, settings):
    ids = look_up(words.split(), text, **settings)
    assert [words.split()[i] if i >= 0 else "?" for i in ids] == found.split()


def test_token_lists_are_used_as_they_are():
    model = Word2VecVectorizer().fit([["New York", "new york", "A!"]])
    assert set(model.word_vectors_) == {"New York", "new york", "A!"}


TRICKY = (
    "e\u0301\u0323é，ｶﾞ\u1100\u1161\u11a8가\u0b47\u0b3e\u0f73ﬁ’\xad\x00Å\u212b\U0002f800´™²₂½1\u2060"
)


@given(st.lists(st.text(st.sampled_from(TRICKY) | st.characters(), max_size=5), max_size=20))
def test_normalising_by_table_equals_unicodedata(texts):
    texts += ["plain"] * 100
    for spelling in (PlainSpelling(), Spelling()):
        expected = pack([spelling.normalise(text) for text in texts])
        for ours, theirs in zip(spelling.pack(texts), expected, strict=True):
            assert ours.tolist() == theirs.tolist()


@given(st.text(st.sampled_from(TRICKY + "\u1ffd km\n\u3000。"), max_size=12), st.integers(188, 200))
def test_a_long_text_is_normalised_as_a_short_one_is(text, n_spaces):
    for spelling in (PlainSpelling(), Spelling()):
        assert spelling.normalise(" " * n_spaces + text) == " " * n_spaces + spelling.normalise(
            text
        )


@pytest.mark.parametrize("spelling", [PlainSpelling(), Spelling()])
def test_every_simple_form_is_final_beside_its_neighbours(spelling):
    forms = simple_forms()
    simple = np.flatnonzero(forms)
    for before in ("a", "\u1100", "가", "\u0b47", "\u09c7", "か"):
        text = "".join(before + chr(code) for code in simple)
        assert spelling.normalise(text) == "".join(before + chr(form) for form in forms[simple])


SHORT_WORDS = st.text("ab\x00\x01\x7f\x80áA", min_size=1, max_size=11)
# The memo packs these more tightly, so they differ only at its edges.
LONG_WORDS = st.from_regex("[@Aa\x7f\x81][`a\x7f\x81]?a{7,10}[`Aa\x7f\x81]", fullmatch=True)


@given(st.lists(SHORT_WORDS | LONG_WORDS, max_size=40))
def test_remembered_numbers_equal_a_dictionary(words):
    numbers = {word: number for number, word in enumerate(dict.fromkeys(words))}
    for copies in (1, 10_000 // max(len(words), 1) + 1):  # Only so many tokens get a memo.
        builder, tokens = VocabularyBuilder(), Tokens.listed([words * copies])
        for _ in range(2):
            assert builder.add(tokens).tolist() == [numbers[word] for word in words] * copies


def test_a_crowded_memo_never_confuses_words():
    words, rows = [f"w{i}" for i in range(150_000)], np.arange(150_000)[:, None]
    model = MeanEmbedder(WordVectors(words, rows), normalize=False).fit(["w1"])
    for _ in range(2):
        assert model.transform(words).tolist() == rows.tolist()


def test_tokenizers_that_share_a_table_keep_their_own_cuts():
    table = WordVectors(["do", "n't", "it"], [[1], [2], [6]])
    for tokenizer, expected in [("whitespace", 6), (None, 3)] * 2:
        assert (
            MeanEmbedder(table, tokenizer=tokenizer, normalize=False).fit_transform(["don't it"])
            == expected
        )
