"""The other libraries' models that ours are set beside, at the settings that suit them."""

import re
import tempfile
from functools import cache, partial
from importlib.util import find_spec

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC
from Stemmer import Stemmer

from sklearn_sentemb._text import language

from .measure import memory


def is_installed(name):
    """Whether a peer is there. If it is not, the output says so in place of its figures."""
    if not (spec := find_spec(name)):
        print(f"Skipped: {name} is not installed.\n")
    return spec is not None


def tokens(text):
    """Lower-cased words, punctuation marks and single Chinese characters."""
    return re.findall(r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]+|\S", text.lower())


def tfidf(head=None):
    """Words, bigrams and character n-grams, by default in a linear SVM."""
    vectorizer = partial(TfidfVectorizer, sublinear_tf=True)
    words = vectorizer(tokenizer=tokens, token_pattern=None, ngram_range=(1, 2))
    characters = vectorizer(analyzer="char_wb", ngram_range=(3, 5), min_df=2)
    return make_pipeline(make_union(words, characters), head or LinearSVC(random_state=0))


class FastText(ClassifierMixin, BaseEstimator):
    """Tuned fastText on one thread. ``compiled_`` predicts without its Python wrapper."""

    def __init__(self, char_ngram_range=(0, 0)):
        self.char_ngram_range = char_ngram_range

    @staticmethod
    def lines(texts):
        return [" ".join(tokens(text)) + "\n" for text in texts]

    def fit(self, texts, labels):
        from fasttext import train_supervised

        self.classes_, numbers = np.unique(labels, return_inverse=True)
        lines, (minn, maxn) = self.lines(texts), self.char_ngram_range
        settings = {"epoch": 25, "lr": 0.5, "wordNgrams": 2, "thread": 1, "verbose": 0}
        with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
            for row in np.random.default_rng(0).permutation(len(lines)):
                file.write(f"__label__{numbers[row]} {lines[row]}")
            file.flush()
            self.compiled_ = train_supervised(file.name, minn=minn, maxn=maxn, **settings).f
        return self

    def predict(self, texts):
        found, _ = self.compiled_.multilinePredict(self.lines(texts), 1, 0.0, "strict")
        return self.classes_[[int(best[0].removeprefix("__label__")) for best in found]]


class BM25s:
    """bm25s with stop words, stemming and its fastest back end, called as `NearestTexts` is."""

    def __init__(self, **tokenizing):
        import bm25s

        self.index = bm25s.BM25(backend="numba")
        self.tokenize = partial(
            bm25s.tokenize,
            stopwords="en",
            stemmer=Stemmer("english"),
            show_progress=False,
            **tokenizing,
        )

    def fit(self, texts, _=None):
        self.index.index(self.tokenize(texts), show_progress=False)
        return self

    def search(self, queries, count=5):
        try:
            rows, scores = self.index.retrieve(self.tokenize(queries), k=count, show_progress=False)
        except ValueError:
            if len(queries) > 1:
                raise
            return None, None  # It refuses a lone query that has no word.
        return scores, rows


@cache
def model2vec_folder():
    """What model2vec's own `distill` makes of our default transformer."""
    from model2vec.distill import distill

    folder = f"{memory()}/model2vec"
    distill(language.ENGLISH, pca_dims=256).save_pretrained(folder)
    return folder


def sentence_transformer(name=None):
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(name or language.ENGLISH, device="cpu")


def fastembed_encoder():
    """Its int8 export of our default transformer. Sorted batches of 32 suit it best."""
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    source, file = ModelSource(hf="Xenova/all-MiniLM-L6-v2"), "onnx/model_quantized.onnx"
    TextEmbedding.add_custom_model("minilm", PoolingType.MEAN, True, source, 384, file)
    model = TextEmbedding("minilm", cache_dir=memory(), threads=2)
    return lambda texts: list(model.embed(sorted(texts, key=len), batch_size=32))
