"""The scores of similarity, search and duplicates."""

import random
import string

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import roc_auc_score

import sklearn_sentemb as sentemb
from sklearn_sentemb import NearestTexts, PairSimilarity

from . import data, peers
from .classification import WITHOUT_DOWNLOAD, distilled
from .measure import score, show, transposed

STS = {"STS-B": "stsb", "Chinese STS-B": "stsb_zh_mt"}


def sts(name):
    return *data.pairs(f"{STS[name]}_train"), *data.pairs(f"{STS[name]}_test")


def sentence_similarity():
    embedders = {"character TF-IDF": sentemb.NgramVectorizer(ngram_range=None)}
    embedders |= {method: kind(random_state=0) for method, kind in WITHOUT_DOWNLOAD.items()}
    rows = {
        method: {name: score(PairSimilarity(embedder), *sts(name)) for name in STS}
        for method, embedder in embedders.items()
    }
    show("Spearman", rows)


def similarity_with_a_transformer():
    columns = {}
    for name in STS:
        split = sts(name)
        static = distilled(data.flat(split[0]))
        models = {
            "cosine of `SentenceBERTEmbedder`": PairSimilarity(sentemb.SentenceBERTEmbedder()),
            "cosine of `StaticEmbedder`": PairSimilarity(static),
        }
        if name == "STS-B":
            word2vec = sentemb.Word2VecVectorizer(vectors=static, random_state=0)
            models["word2vec that starts from it"] = PairSimilarity(word2vec)
            models["`PairRegressor` on it"] = sentemb.PairRegressor(static)
            aligning = sentemb.PairRegressor(sentemb.SentenceBERTEmbedder())
            models["`PairRegressor` on `SentenceBERTEmbedder`"] = aligning
        columns[name] = {title: score(model, *split) for title, model in models.items()}
    show("Spearman", transposed(columns))


def ndcg(rows, is_relevant):
    """Of the ten rows that were found for each query. A row of -1 is no result."""
    discounts = 1 / np.log2(np.arange(2, 12))
    gains = (np.take_along_axis(is_relevant, rows, 1) & (rows >= 0)) @ discounts
    return 100 * np.mean(gains / discounts.cumsum()[is_relevant.sum(1).clip(max=10) - 1])


def search():
    rows, has_bm25s = {}, peers.is_installed("bm25s")
    for name in ("SciFact", "CISI"):
        documents, queries, is_relevant = data.collection(name.lower())
        both = NearestTexts(distilled(documents)).fit(documents)
        finders = {"bm25s": peers.BM25s().fit(documents).search} if has_bm25s else {}
        finders["our BM25"] = NearestTexts().fit(documents).search
        finders |= {"`StaticEmbedder`": both.kneighbors, "`search` with both": both.search}
        rows[name] = {key: ndcg(find(queries, 10)[1], is_relevant) for key, find in finders.items()}
    show("nDCG@10", rows)


def questions_and_answers():
    faq = data.frame("banking77_train").groupby("label").sample(3, random_state=0)
    asked = data.frame("banking77_test")
    asked = asked.sample(min(400, len(asked)), random_state=0)
    queries = [*asked.text, *data.frame("trec_test").text[:100]]
    index, rows = NearestTexts(sentemb.SentenceBERTEmbedder()).fit(faq.text), {}
    for title, weight in {"BM25": 1, "cosine": 0, "`search`": index.keyword_weight}.items():
        scores, found = index.set_params(keyword_weight=weight).search(queries, 1)
        answers = np.append(faq.label, None)[found[: len(asked), 0]]
        has_answer = np.arange(len(queries)) < len(asked)
        rows[title] = {
            "right answer first": 100 * np.mean(answers == asked.label),
            'AUROC for "no answer"': 100 * roc_auc_score(has_answer, scores[:, 0].clip(0)),
        }
    show("", rows)


def matching():
    products = data.frame("abt_buy").assign(text=lambda rows: rows["name"] + " " + rows.description)
    abt, buy = (products[products.shop == shop] for shop in ("abt", "buy"))
    index = NearestTexts().fit(buy.text)
    tfidf = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5), sublinear_tf=True)
    cosines = (tfidf.fit(products.text).transform(abt.text) @ tfidf.transform(buy.text).T).toarray()
    assigned, (ours, theirs) = np.full(len(abt), -1), linear_sum_assignment(cosines, maximize=True)
    assigned[ours] = theirs

    def figures(*found):
        shares = (100 * np.mean(np.append(buy.group, None)[rows] == abt.group) for rows in found)
        return dict(zip(["best partner", "one to one"], shares, strict=True))

    rows = {
        "scikit-learn and SciPy": figures(cosines.argmax(axis=1), assigned),
        "`match`": figures(*(index.match(abt.text, one_to_one=one)[1] for one in (False, True))),
    }
    show("% right", rows)


def duplicates():
    rng = random.Random(0)

    def with_typo(text):
        word = rng.choice([word for word in text.split() if len(word) > 6])
        at, letter = rng.randrange(len(word) - 1), rng.choice(string.ascii_lowercase)
        this, following = word[at : at + 2]
        edits = following, this + letter + following, letter + following, following + this
        return text.replace(word, word[:at] + rng.choice(edits) + word[at + 2 :], 1)

    def share_joined(text_pairs):
        groups = NearestTexts(sentemb.NgramVectorizer()).fit(data.flat(text_pairs)).duplicates()
        return 100 * np.mean(groups[::2] == groups[1::2])

    changes = {
        "case": lambda text: rng.choice([str.upper, str.lower, str.title])(text),
        "spacing": lambda text: f" {text.replace(' ', '  ', 2)}\t",
        "a final mark": lambda text: text + rng.choice(".!?"),
        "a comma": lambda text: text.replace(" ", ", ", 1),
        "a typo": with_typo,
    }
    parts = [data.pairs(f"sick_{part}", "label") for part in ("train", "trial", "test")]
    sick = [row for part in parts for row in zip(*part, strict=True)]
    texts = sorted(set(data.flat(pair for pair, _ in sick)))
    texts = [text for text in texts if max(map(len, text.split())) > 6]
    joined = {
        name: share_joined([(text, change(text)) for text in texts])
        for name, change in changes.items()
    }
    opposed = [pair for pair, label in sick if label == "contradiction"]
    show("", {"% joined": joined | {"contradictions": share_joined(opposed)}})


SECTIONS = [
    sentence_similarity,
    similarity_with_a_transformer,
    search,
    questions_and_answers,
    matching,
    duplicates,
]
