"""Speed beside the peers. Run these on a machine that does nothing else."""

import pickle
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import sklearn_sentemb as sentemb
from sklearn_sentemb import DANClassifier, NearestTexts
from sklearn_sentemb.evaluation import word_analogies

from . import data, peers
from .measure import peak_bytes, race, seeds, show, speed_up, timed, transposed, warm_race

N_THREADS = 2
N_LARGE, N_MATCHED = 1_000_000, 100_000
WORD2VEC_MODES = {
    "skip-gram": {},
    "CBOW": {"architecture": "cbow"},
    "skip-gram, hierarchical": {"loss": "hierarchical"},
    "CBOW, hierarchical": {"architecture": "cbow", "loss": "hierarchical"},
    "skip-gram, subwords": {"char_ngram_range": (3, 6), "epochs": 1},
    "CBOW, subwords": {"architecture": "cbow", "char_ngram_range": (3, 6), "epochs": 1},
}


def one_by_one(function, inputs):
    return lambda: [function(one) for one in inputs]


def beside_fasttext(texts, labels, test_texts):
    words = peers.FastText().fit(texts, labels).compiled_
    spelt = peers.FastText((2, 5)).fit(texts, labels).compiled_
    lines, dan = peers.FastText.lines(test_texts), DANClassifier(random_state=0).fit(texts, labels)
    unused = [pickle.loads(pickle.dumps(dan)) for _ in [*seeds(), "the first call"]]
    functions = {
        "peer": lambda: words.multilinePredict(lines, 1, 0.0, "strict"),
        "batch": lambda: dan.predict(test_texts),
        "first batch": lambda: unused.pop().predict(test_texts),
        "peer alone": one_by_one(lambda line: spelt.predict(line, 1, 0.0, "strict"), lines),
        "one text": one_by_one(dan.predict, [[text] for text in test_texts]),
    }
    times = warm_race(functions)
    rivals = {"batch": "peer", "first batch": "peer", "one text": "peer alone"}
    return {name: speed_up(times[peer], times[name]) for name, peer in rivals.items()}


def classifier_speed():
    rows, has_fasttext = {}, peers.is_installed("fasttext")
    for name in ("MR", "Banking77"):
        texts, labels, test_texts, _ = data.labelled(name)
        models = peers.tfidf(), DANClassifier(random_state=0)
        times = warm_race({model: partial(model.fit, texts, labels) for model in models})
        rows[name] = {"seconds to fit": np.median(times[models[1]])}
        rows[name]["`fit`"] = speed_up(*times.values())
        if has_fasttext:
            rows[name] |= beside_fasttext(texts, labels, test_texts)
    show("", rows)


def pooling_encoders(texts):
    """The word2vec model has every word that recurs, since a skipped word would cost nothing."""
    from model2vec import StaticModel

    folder = peers.model2vec_folder()
    word2vec = sentemb.Word2VecVectorizer(256, epochs=1, min_count=2, n_jobs=N_THREADS)
    vectors = word2vec.fit(texts).word_vectors_
    embedders = {
        "static": sentemb.StaticEmbedder(folder, dtype="float32"),
        "static, int8": sentemb.StaticEmbedder(folder, dtype="int8"),
        "mean": sentemb.MeanEmbedder(vectors),
        "SIF": sentemb.SIFSentenceEmbedder(vectors),
        "uSIF": sentemb.SIFSentenceEmbedder(vectors, weighting="usif"),
    }
    # In the float16 of its files, model2vec is slower.
    return {"model2vec": StaticModel.from_pretrained(folder, quantize_to="float32").encode} | {
        name: embedder.set_params(n_jobs=N_THREADS).fit(texts[:10_000]).transform
        for name, embedder in embedders.items()
    }


def pooling_speed():
    if not peers.is_installed("model2vec"):
        return

    columns = {}
    for language, corpus in {"English": "enwiki_part1", "Chinese": "zhwiki"}.items():
        texts = data.sentences(corpus, 200_000)
        encoders = pooling_encoders(texts)
        times = warm_race({name: partial(encode, texts) for name, encode in encoders.items()})
        peer = times.pop("model2vec")
        columns[language] = {name: speed_up(peer, own) for name, own in times.items()}
    show("speed-up", transposed(columns))


def gensim_word2vec(ours, **corpus):
    """gensim's model, trained with the settings of one of ours."""
    from gensim.models import FastText, Word2Vec

    is_hierarchical = ours.loss == "hierarchical"
    return (FastText if ours.char_ngram_range else Word2Vec)(
        vector_size=ours.vector_size,
        sg=ours.architecture == "skipgram",
        hs=is_hierarchical,
        negative=0 if is_hierarchical else ours.negative,
        window=ours.window,
        min_count=ours.min_count,
        sample=ours.subsample,
        alpha=ours.learning_rate,
        epochs=ours.epochs,
        workers=ours.n_jobs,
        **corpus,
    )


def beside_gensim(settings, tokens, path):
    def model(n_jobs):
        ours = sentemb.Word2VecVectorizer(100, n_jobs=n_jobs, random_state=0)
        ours.set_params(architecture="skipgram", window=5, min_count=5, epochs=3, negative=5)
        return ours.set_params(subsample=1e-3, learning_rate=0.025, **settings)

    def analogies(vectors):
        return 100 * word_analogies(vectors, questions).accuracy["all"]

    texts, questions = list(map(" ".join, tokens)), data.FOLDER / "words/questions-words.txt.gz"
    ours = model(N_THREADS).fit(texts[:500])  # Compiles.
    ways = [partial(gensim_word2vec, ours, sentences=tokens)]
    ways.append(partial(gensim_word2vec, ours, corpus_file=path))
    functions = {
        "gensim": min(ways, key=lambda way: timed(way)[0]),
        "ours": partial(ours.fit, texts),
    }
    if not ours.char_ngram_range:
        functions["one thread"] = partial(model(1).fit, texts)
    times, fitted = race(functions)
    theirs, alone = fitted["gensim"].wv, times.get("one thread")
    return {
        "speed-up": speed_up(times["gensim"], times["ours"]),
        "second thread": speed_up(alone, times["ours"]) if alone else "",
        "our analogies": analogies(ours),
        "gensim's": analogies(sentemb.WordVectors(theirs.index_to_key, theirs.vectors)),
    }


def word2vec_speed():
    if not peers.is_installed("gensim"):
        return
    tokens = [re.findall(r"\w+", text.lower()) for text in data.sentences("enwiki_part1")]
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        file.write("\n".join(map(" ".join, tokens)))
        file.flush()
        rows = {name: beside_gensim(one, tokens, file.name) for name, one in WORD2VEC_MODES.items()}
    show("", rows)


def doc2vec_speed():
    if not peers.is_installed("gensim"):
        return
    from gensim.models.doc2vec import Doc2Vec, TaggedDocument

    texts, labels, test_texts, test_labels = data.labelled("BBC")
    tokens, n_train = list(map(peers.tokens, texts + test_texts)), len(texts)
    strings = list(map(" ".join, tokens))
    tagged = [TaggedDocument(words, [row]) for row, words in enumerate(tokens[:n_train])]
    settings = {"vector_size": 100, "window": 5, "negative": 5, "min_count": 2, "epochs": 20}

    def accuracy(rows):
        model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=300))
        return 100 * model.fit(rows[:n_train], labels).score(rows[n_train:], test_labels)

    def infer(model):
        with ThreadPoolExecutor(N_THREADS) as pool:
            return np.array(list(pool.map(model.infer_vector, tokens)))

    rows = {}
    for title, architecture in {"PV-DBOW": "dbow", "PV-DM": "dm"}.items():
        ours = sentemb.Doc2VecTransformer(architecture=architecture, n_jobs=N_THREADS, **settings)
        ours.set_params(subsample=1e-3, learning_rate=0.025, train_words=False, random_state=0)
        ours.set_params(tokenizer="whitespace").fit_transform(strings[:9])  # Compiles.
        theirs = partial(Doc2Vec, tagged, dm=architecture == "dm", workers=N_THREADS, **settings)
        training, models = race({"gensim": theirs, "ours": partial(ours.fit, strings[:n_train])})
        inference, found = race(
            {"gensim": partial(infer, models["gensim"]), "ours": partial(ours.transform, strings)}
        )
        rows[title] = {
            "training": speed_up(*training.values()),
            "inference": speed_up(*inference.values()),
            "our accuracy": accuracy(found["ours"]),
            "gensim's": accuracy(found["gensim"]),
        }
    show("", rows)


def search_next(indexes, queries):
    return next(indexes).search(queries, 10)


def search_speed():
    if not peers.is_installed("bm25s"):
        return
    sentences = data.sentences("enwiki_part1", 200_000)
    collections = {
        "SciFact": data.collection("scifact", "_train")[:2],
        "200,000 sentences": (sentences, sentences[::200]),
    }
    rows = {}
    for name, (texts, queries) in collections.items():
        indexes = peers.BM25s(), NearestTexts()
        fits = warm_race({index: partial(index.fit, texts) for index in indexes})
        peer, again = (partial(index.search, queries, 10) for index in indexes)
        unused = iter([NearestTexts().fit(texts) for _ in [*seeds(), "the first call"]])
        first = partial(search_next, unused, queries)
        searches = warm_race({"peer": peer, "first queries": first, "the same again": again})
        theirs = searches.pop("peer")
        rows[name] = {"to index": speed_up(*fits.values())}
        rows[name] |= {title: speed_up(theirs, own) for title, own in searches.items()}
    show("speed-up", rows)


def many_sentences(count):
    """Wikipedia and novels. Beyond those, each joins one sentence's start to another's end."""
    texts = list(dict.fromkeys(data.sentences("enwiki_part1") + data.sentences("novels_en")))
    rng = np.random.default_rng(0)
    for first, second in rng.integers(len(texts), size=(max(count - len(texts), 0), 2)):
        start, end = texts[first].split(), texts[second].split()
        texts.append(" ".join(start[: len(start) // 2 + 1] + end[len(end) // 2 :]))
    return [texts[row] for row in rng.permutation(len(texts))[:count]]


def wide_frame(n_rows):
    """Two text columns, nine of categories, eight of numbers and one of ids; and its labels."""
    texts, labels, *_ = data.labelled("MR")
    titles, rng = data.labelled("TREC")[0], np.random.default_rng(0)
    rows, columns = rng.integers(len(texts), size=n_rows), {"id": np.arange(n_rows)}
    columns["body"] = [f"{texts[row]} {number}" for number, row in enumerate(rows)]
    columns["title"] = rng.choice(np.array(titles, object), n_rows)
    for number in range(9):
        names = np.array([f"c{one}" for one in range(3 ** (number + 1))], object)
        columns[f"category {number}"] = rng.choice(names, n_rows)
    frame = pd.DataFrame(columns | {f"number {one}": rng.normal(size=n_rows) for one in range(8)})
    return frame, (labels[rows] == labels[0]) + frame["number 0"] > 0.5


def in_own_process(code, folder):
    script = f"import os; os.chdir({folder!r})\n{code}\nprint(open('/proc/self/status').read())"
    seconds, output = timed(subprocess.check_output, [sys.executable, "-c", script])
    return {"seconds": f"{seconds:.0f}", "peak GB": peak_bytes(output.decode()) / 1e9}


COMMAND = """
import sys; from sklearn_sentemb._cli.main import main
sys.argv[1:] = {!r}.split(); assert main() == 0
"""
DEDUPE = COMMAND.format("dedupe texts.csv --text text -o groups.csv --quiet")
FIT_FRAME = """
import pandas, sklearn_sentemb
sklearn_sentemb.DANClassifier(n_jobs=2, random_state=0).fit(*pandas.read_pickle("frame.pickle"))
"""
FIT_CHINESE = """
import pandas, sklearn_sentemb
sklearn_sentemb.HybridClassifier(random_state=0).fit(*pandas.read_pickle("chinese.pickle"))
"""
MATCH = COMMAND.format("match a.csv b.csv --text text --one-to-one -o pairs.csv")


def matching_at_scale():
    texts = data.sentences("enwiki_part1", N_MATCHED)
    with tempfile.TemporaryDirectory() as folder:
        for name, side in {"a": data.with_typos(texts, 0), "b": texts}.items():
            pd.DataFrame({"text": side}).to_csv(f"{folder}/{name}.csv", index=False)
        figures, pairs = in_own_process(MATCH, folder), pd.read_csv(f"{folder}/pairs.csv")
    share = 100 * np.mean(pairs.match_text == pd.Series(texts))
    show("", {"`sentemb match --one-to-one`": figures | {"% right": share}})


def large_inputs():
    with tempfile.TemporaryDirectory() as folder:
        pd.DataFrame({"text": many_sentences(N_LARGE)}).to_csv(f"{folder}/texts.csv", index=False)
        Path(folder, "frame.pickle").write_bytes(pickle.dumps(wide_frame(N_LARGE)))
        Path(folder, "chinese.pickle").write_bytes(pickle.dumps(data.labelled("THUCNews")[:2]))
        jobs = {
            "`sentemb dedupe`, a million rows": DEDUPE,
            "`DANClassifier.fit`, a million rows of 20 columns": FIT_FRAME,
            "`HybridClassifier.fit`, 10,000 Chinese titles": FIT_CHINESE,
        }
        show("", {name: in_own_process(code, folder) for name, code in jobs.items()})


SECTIONS = [
    classifier_speed,
    pooling_speed,
    word2vec_speed,
    doc2vec_speed,
    search_speed,
    matching_at_scale,
    large_inputs,
]
