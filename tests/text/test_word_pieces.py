"""The cached, compiled path gives exactly the ids of the `tokenizers` library."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest
import tokenizers
from hypothesis import example, given
from hypothesis import strategies as st
from tokenizers import AddedToken, Tokenizer, models, normalizers, pre_tokenizers

from sklearn_sentemb._text import word_pieces as chunk_cache
from sklearn_sentemb._text.word_pieces import WordPieces
from sklearn_sentemb._utils.hub import download

MODELS = {
    "WordPiece": "sentence-transformers/all-MiniLM-L6-v2",
    "Unigram": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "BPE": "FacebookAI/roberta-base",
}
ODD = [
    *" \t\n\r\x00\x0b\x0c\x1c\x85\xa0\xad\u200b\u200c\u200d\ufeff\u3000\u0301\ufe0f\u0e33\u0600",
    *"aZ9.,'-_[]<>#▁中文䷀㐀鿿，。ｱﾞΣİßﷺ😀🏽한",
    *["[CLS]", "<mask>", "<s>", "New York", "c++", "unbelievable", "xunbelievable", "x" * 101],
]
ODD_TEXT = st.lists(st.sampled_from(ODD) | st.characters(codec="utf-8"), max_size=25).map("".join)


def published(kind):
    """`make quick` is offline, so it has only the files that an earlier run downloaded."""
    try:
        return download(MODELS[kind], None, "tokenizer.json") / "tokenizer.json"
    except ConnectionError:
        if os.environ.get("HF_HUB_OFFLINE"):
            pytest.skip("This needs a tokenizer from the hub, which `make test` downloads.")
        raise


def encoder(library):
    """What encodes without padding or truncation, before and since tokenizers 1.0."""
    plain = json.loads(library.to_str()) | {"padding": None, "truncation": None}
    library = Tokenizer.from_str(json.dumps(plain))
    return library.compile() if hasattr(library, "compile") else library


@cache
def both(kind, added=None):
    path = published(kind)
    library = Tokenizer.from_file(str(path))
    if added:
        library.add_tokens([AddedToken(added, single_word=added == "z")])
    ours = WordPieces(library.to_str().encode() if added else path.read_bytes())
    return ours, encoder(library)


def assert_same_ids(ours, library, texts):
    ids, offsets = ours.prepare(texts)()
    expected = [library.encode(text, add_special_tokens=False).ids for text in texts]
    assert [part.tolist() for part in np.split(ids, offsets[1:-1])] == expected


@pytest.mark.parametrize(
    ("kind", "added"),
    [
        *((kind, None) for kind in MODELS),
        *(("WordPiece", added) for added in ("New York", "c++", "中文", "z", "a≠b")),
    ],
)
@given(texts=st.lists(ODD_TEXT, min_size=1, max_size=4))
@example(texts=["a \u200d\u0301b", "ﷺ" * 9, "in New York, c++ 中文 _z_ a=b a≠b"])
@example(texts=["ﷺ" * 9])
def test_ids_on_odd_unicode(kind, added, texts):
    assert_same_ids(*both(kind, added), texts)


@pytest.mark.parametrize("kind", ["WordPiece", "Unigram"])
def test_the_library_is_asked_only_about_new_chunks(kind, monkeypatch):
    ours, asked = both(kind)[0], []
    ours.prepare(["the cat 猫"])()
    ask = ours._ask
    monkeypatch.setattr(ours, "_ask", lambda texts: asked.extend(texts) or ask(texts))
    ours.prepare(["猫 cat the", "the piñatas"])()
    assert asked == ["piñatas"]


def test_plain_words_need_no_library(monkeypatch):
    shared, library = both("WordPiece")
    ours = WordPieces(shared.definition)
    monkeypatch.delattr(ours, "_ask")
    assert_same_ids(ours, library, ["The QUOKKAS of 1987x", "", "antidisestablishmentarianism"])


@given(
    pieces=st.sets(st.from_regex("(##)?[abB1#]{0,3}", fullmatch=True), max_size=25),
    texts=st.lists(st.text("aAbB1 #é", max_size=40), min_size=1, max_size=3),
    lowercase=st.booleans(),
    prefix=st.sampled_from(["##", "", "a"]),
    longest=st.sampled_from([3, 32, 100]),
    added=st.sampled_from([[], [], ["ab"], ["Áb"], ["a#"]]),
)
def test_plain_words_in_any_vocabulary(pieces, texts, lowercase, prefix, longest, added):
    vocabulary = {piece: i for i, piece in enumerate(["[UNK]", *sorted(pieces)])}
    settings = {"continuing_subword_prefix": prefix, "max_input_chars_per_word": longest}
    library = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]", **settings))
    library.normalizer = normalizers.BertNormalizer(lowercase=lowercase)
    library.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    library.add_tokens(added)
    assert_same_ids(WordPieces(library.to_str().encode()), encoder(library), texts)


def test_chinese_sentences_need_no_library(monkeypatch):
    ours, library = both("Unigram")
    monkeypatch.setattr(ours, "_ask", None)
    assert_same_ids(ours, library, ["今天的天气很好，我们2点去WiFi公园！ 好吗？", "", "猫" * 5000])


@given(
    scores=st.dictionaries(st.text("▁猫狗a<", min_size=1, max_size=3), st.integers(-3, -1)),
    singles=st.sampled_from(["", "▁猫狗a<", "▁猫狗a<", "猫狗a"]),
    texts=st.lists(st.text("猫狗a< ▁", max_size=12), min_size=1, max_size=3),
    added=st.sampled_from([[], ["a"], ["<a"]]),
)
def test_chinese_in_any_unigram_vocabulary(scores, singles, texts, added):
    """Whole scores make ties, which must go the library's way."""
    vocabulary = {"<unk>": 0} | dict.fromkeys(singles, -2) | scores
    model = {"type": "Unigram", "vocab": list(vocabulary.items()), "unk_id": 0}
    # As a file has them, since tokenizers 1.0 has no class for the second.
    steps = [{"type": "WhitespaceSplit"}, {"type": "Metaspace", "replacement": "▁"}]
    settings = {"model": model, "pre_tokenizer": {"type": "Sequence", "pretokenizers": steps}}
    library = Tokenizer.from_str(json.dumps({"version": "1.0"} | settings))
    library.add_tokens(added)
    assert_same_ids(WordPieces(library.to_str().encode()), encoder(library), texts)


@pytest.mark.parametrize("kind", ["WordPiece", "Unigram"])
def test_real_english_and_chinese(kind, data):
    import pandas as pd

    for name in ("sms_spam", "zh_waimai_10k"):
        rows = pd.read_csv(data / f"classification/{name}.tsv.gz", sep="\t", quoting=3, nrows=1500)
        assert_same_ids(*both(kind), list(rows.text))


def test_threads_share_a_cache_that_keeps_overflowing(monkeypatch):
    monkeypatch.setattr(chunk_cache, "RECORD_ROOM", 4096)
    shared, library = both("WordPiece")
    ours = WordPieces(shared.definition)
    numbers = np.random.default_rng(0).zipf(1.1, (40, 5, 30)) % 10**12
    batches = [[" ".join(map("é{}".format, text)) for text in batch] for batch in numbers]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda texts: assert_same_ids(ours, library, texts), batches))


def test_lone_surrogates_count_as_replacement_characters():
    ours = both("WordPiece")[0]
    assert ours.prepare(["a \ud83d b"])().ids.tolist() == ours.prepare(["a b"])().ids.tolist()


def test_other_pipelines_go_to_the_library_whole():
    settings = json.loads(both("WordPiece")[0].definition)
    settings["pre_tokenizer"] = {"type": "Metaspace", "replacement": "a", "prepend_scheme": "first"}
    library = encoder(Tokenizer.from_str(json.dumps(settings)))
    assert_same_ids(WordPieces(json.dumps(settings).encode()), library, ["b  c d "])


def test_a_release_that_cannot_work_is_not_taken_for_a_damaged_file(monkeypatch):
    definition = both("WordPiece")[0].definition + b" "  # One that no test has opened.
    monkeypatch.setattr(tokenizers, "Tokenizer", object)
    with pytest.raises(ImportError, match=f"cannot work with tokenizers {tokenizers.__version__}"):
        WordPieces(definition)


def test_a_file_from_a_later_release_is_said_to_need_one():
    settings = json.loads(both("WordPiece")[0].definition) | {"version": "9.0"}
    with pytest.raises(ValueError, match="needs another release of tokenizers"):
        WordPieces(json.dumps(settings).encode())
