"""The default model follows the texts' language."""

import pickle

import pandas as pd
import pytest

from sklearn_sentemb import DANClassifier, SentenceBERTEmbedder, StaticEmbedder
from sklearn_sentemb._text import language
from sklearn_sentemb._text.language import needs_multilingual
from tests.samples import tiny_bert, topic_texts


@pytest.mark.parametrize(
    ("text", "is_needed"),
    [
        ("The café near my house is closed, and I do not know what to do with the card", False),
        ("José Müller and Zoë Ångström met François in São Paulo", False),
        ("Red cotton shirt, size 42", False),
        ("WHERE IS MY CARD", False),
        ("电影很棒", True),
        ("очень хорошо", True),
        ("Der Film ist nicht gut", True),
        ("Het eten was niet lekker", True),
        ("La comida es muy buena", True),
        ("Je voudrais savoir quand arrive ma nouvelle carte bancaire", True),
    ],
)
def test_short_texts(text, is_needed):
    assert needs_multilingual([text] * 2) == needs_multilingual([text.split()] * 2) == is_needed


@pytest.mark.parametrize("case", [str, str.title, str.upper, str.lower])
@pytest.mark.parametrize(
    ("lines", "times", "is_needed"),
    [
        ("Comment changer mon code|Service client excellent|Le train est en retard", 2, True),
        ("Kündigung Vertrag|Rechnung Januar|Neue Adresse|Defekte Waschmaschine", 1, True),
        ("Problema con la tarjeta|Cambio de dirección|Factura de enero", 50, True),
        ("Reklamacja towaru|Zmiana adresu|Faktura za styczeń", 50, True),
        ("Cancel my contract|Invoice for January|New address|Broken Miele washer", 50, False),
        ("Sony Bravia television stand|Pour over coffee maker|Logitech mouse, black", 50, False),
    ],
)
def test_subject_lines_in_any_case(lines, times, is_needed, case):
    assert needs_multilingual(case(lines).split("|") * times) == is_needed


def texts_of(path):
    rows = pd.read_csv(path, sep="\t", quoting=3, keep_default_na=False, nrows=3000)
    return list(rows[rows.astype(str).map(len).mean().idxmax()])


def test_real_data(data):
    folders = "classification", "sts", "pairs", "multilabel", "duplicates"
    for path in (path for folder in folders for path in (data / folder).iterdir()):
        assert needs_multilingual(texts_of(path)) == ("zh_" in path.name or "_de_" in path.name), (
            path
        )
    english, german = (texts_of(data / f"sts/stsb_{one}.tsv.gz") for one in ("test", "de_test"))
    assert needs_multilingual(english[:800] + german[:200])
    assert not needs_multilingual(list(pd.read_table(data / "tables/wine_reviews.tsv.gz").title))


@pytest.mark.parametrize("kind", [SentenceBERTEmbedder, StaticEmbedder])
def test_fit_chooses_unless_a_model_is_named(kind, monkeypatch):
    english, multilingual = tiny_bert(), tiny_bert(seed=1)
    monkeypatch.setattr(language, "ENGLISH", english)
    monkeypatch.setattr(language, "MULTILINGUAL", multilingual)
    assert kind().fit(["the cat is good", "a bad film"]).model_ == english
    assert kind().fit(["猫狗 雨风", "钱税"]).model_ == multilingual
    assert kind(english).fit(["猫狗 雨风", "钱税"]).model_ == english


def test_a_fitted_model_is_stored_without_its_corpus():
    static = StaticEmbedder(tiny_bert(), corpus=["the secret of the good cat"], epochs=1)
    assert b"secret" in pickle.dumps(static)  # A worker that is to fit it needs the corpus.
    for model in (DANClassifier(static), static):
        assert b"secret" not in pickle.dumps(model.fit(*topic_texts()))
    assert static.corpus == ["the secret of the good cat"]
