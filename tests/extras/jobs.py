"""The main job of each extra, which `install_each.sh` runs where only that extra is installed.

This is a plain script, since the packages that pytest needs could hide a missing requirement.
"""

import importlib.metadata
import importlib.util
import lzma
import os
import pickle
import re
import subprocess
import sys
import tomllib
import warnings
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose

ROOT = Path(__file__).resolve().parents[2]
TOPICS = {
    "money": ["bank", "loan", "tax", "cash", "debt", "coin"],
    "pets": ["cat", "dog", "kitten", "puppy", "paw", "fur"],
}
LABELS = list(TOPICS) * 30
TEXTS = [" ".join(np.random.default_rng(i).choice(TOPICS[y], 5)) for i, y in enumerate(LABELS)]


def assert_finds_topics(vectors):
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    nearest = (unit @ unit.T - 9 * np.eye(len(unit))).argmax(axis=1)
    assert np.mean(np.take(LABELS, nearest) == LABELS) > 0.9


def core():
    from sklearn_sentemb import DANClassifier, NearestTexts, Word2VecVectorizer

    model = pickle.loads(pickle.dumps(DANClassifier(random_state=0).fit(TEXTS, LABELS).shrink(2)))
    assert model.predict(["a kitten"]).tolist() == ["pets"]
    assert_finds_topics(Word2VecVectorizer(random_state=0).fit_transform(TEXTS))
    index = NearestTexts().fit(["the payment was refused", "the paymnet was refused", "my cards"])
    assert index.search(["card"], n_neighbors=1)[1].tolist() == [[2]]
    assert len(index.duplicates()) == 3


def static():
    """Models that were trained with all extras predict, and a table goes through its folder."""
    from sklearn_sentemb import StaticEmbedder
    from sklearn_sentemb._utils.hub import download

    stored = ROOT / "tests/stored/format_3"
    expected = np.load(stored / "expected.npz")
    few_shot, table = (
        pickle.loads(lzma.decompress((stored / f"{name}-0.pickle.xz").read_bytes()))
        for name in ("FewShotClassifier", "StaticEmbedder")
    )
    found = few_shot.predict_proba(expected["probes"])
    assert_allclose(found, expected["FewShotClassifier-0"][:, -found.shape[1] :], atol=1e-4)
    table.save_pretrained("table")
    for model in (table, StaticEmbedder("table").fit(TEXTS)):
        assert_allclose(
            model.transform(expected["probes"]), expected["StaticEmbedder-0"], atol=1e-4
        )
    assert download("sentence-transformers/all-MiniLM-L6-v2", None, "tokenizer.json").is_dir()


def zh():
    from sklearn_sentemb import Tokenizer

    assert Tokenizer(segmenter="jieba", simplify_chinese=True)("我愛北京") == ["我", "爱", "北京"]


def approximate():
    from sklearn_sentemb import HashingEmbedder, NearestTexts

    texts = [f"ticket {number} about item {number * 7 % 991}" for number in range(20_000)]
    index = NearestTexts(HashingEmbedder(64), algorithm="approximate").fit(texts)
    assert np.mean(index.kneighbors(texts[:100], 1)[1].ravel() == range(100)) > 0.9


def dask():
    import dask.dataframe
    import distributed
    import pandas as pd
    from dask_ml.model_selection import GridSearchCV
    from dask_ml.wrappers import ParallelPostFit

    from sklearn_sentemb import DANClassifier, HashingEmbedder, embed_dask

    pd.DataFrame({"text": TEXTS}).to_parquet("reviews.parquet")
    with distributed.Client(n_workers=1, host="127.0.0.1", dashboard_address=None):
        reviews = dask.dataframe.read_parquet("reviews.parquet").repartition(npartitions=2)
        embedder = HashingEmbedder(64).fit(TEXTS)
        assert_finds_topics(embed_dask(embedder, reviews["text"]).compute())
        embed_dask(embedder, reviews["text"], as_frame=True).to_parquet("vectors")
        search = GridSearchCV(DANClassifier(random_state=0), {"epochs": [5, 10]}, cv=2)
        model = search.fit(TEXTS, LABELS).best_estimator_
        wrapper = ParallelPostFit(model, predict_meta=model.classes_)
        assert wrapper.predict(reviews[["text"]]).compute().tolist() == LABELS


def cli():
    """The files go through each reader and writer."""
    rows = [
        f"{text} 账单 我的 银行 猫狗,{label}" for text, label in zip(TEXTS, LABELS, strict=True)
    ]
    Path("in.csv").write_text("\n".join(["text,label", *rows]), "gb18030")
    for command in (
        "compare in.csv --text text --label label --method dan --method tfidf "
        "--save model.skops --plot methods.png",
        "predict model.skops in.csv --probabilities --explain -o out.xlsx",
        "dedupe out.xlsx --text text -o out.parquet",
        "search out.parquet --text text --keep prediction --save saved.index",
        "search --index saved.index --query kitten -o found.csv",
    ):
        subprocess.run([Path(sys.executable).with_name("sentemb"), *command.split()], check=True)
    assert "pets" in Path("found.csv").read_text("utf-8")


def neural():
    from sklearn_sentemb import SelfAttentiveClassifier

    model = pickle.loads(pickle.dumps(SelfAttentiveClassifier(random_state=0).fit(TEXTS, LABELS)))
    assert model.score(TEXTS, LABELS) > 0.9


def sbert():
    from sklearn_sentemb import SentenceBERTClassifier, SentenceBERTEmbedder

    assert_finds_topics(SentenceBERTEmbedder(backend="torch").fit_transform(TEXTS))
    tuned = SentenceBERTClassifier(epochs=1, random_state=0).fit(TEXTS, LABELS)
    assert pickle.loads(pickle.dumps(tuned)).score(TEXTS, LABELS) > 0.9


def onnx():
    """All that does not tune a transformer works without PyTorch."""
    from sklearn_sentemb import HybridClassifier, SentenceBERTEmbedder, StaticEmbedder, to_onnx

    assert importlib.util.find_spec("torch") is None
    hybrid = HybridClassifier(random_state=0).fit(TEXTS, LABELS)
    assert hybrid.predict(["a hamster", "a mortgage"]).tolist() == ["pets", "money"]
    assert_finds_topics(StaticEmbedder(random_state=0).fit_transform(TEXTS))
    stored = ROOT / "tests/stored/format_3/SentenceBERTClassifier-0.pickle.xz"
    assert len(pickle.loads(lzma.decompress(stored.read_bytes())).predict(TEXTS)) == len(TEXTS)
    assert_finds_topics(SentenceBERTEmbedder().fit_transform(TEXTS))
    to_onnx(hybrid.set_params(embedder__backend="onnx").fit(TEXTS, LABELS), "portable")
    np.save("expected.npy", hybrid.predict_proba(TEXTS).max(axis=1))


def portable():
    """The recipe that runs an exported folder, without this library."""
    page = (ROOT / "docs/deploying.md").read_text("utf-8")
    blocks, names = re.findall("```python\n(.*?)```", page, re.DOTALL), {}
    exec(next(block for block in blocks if "InferenceSession" in block), names)
    labels, probabilities = zip(*names["classify"](TEXTS), strict=True)
    assert list(labels) == LABELS
    assert_allclose(probabilities, np.load("expected.npy"), atol=1e-4)


def release(version):
    """Equal for 1.2, 1.2.0 and 1.2.0+cpu."""
    return re.sub(r"(\.0)*(\+.*)?$", "", version)


def check_lower_bounds_are_installed(extra):
    """The resolver passes over a bound that it cannot install, and says nothing."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    lists = {"core": project["dependencies"], "portable": [], **project["optional-dependencies"]}
    for name, bound in re.findall(r"([\w-]+)(?:\[\S*\])?>=([\d.]+)", " ".join(lists[extra])):
        installed = importlib.metadata.version(name)
        assert release(installed) == release(bound), f"{name} is {installed}, not {bound}"


if __name__ == "__main__":
    job, end, folder = sys.argv[1:]
    if end == "lowest":
        check_lower_bounds_are_installed(job)
    os.chdir(folder)
    # The next release of a library may drop what it warns of.
    for category in (DeprecationWarning, FutureWarning):
        warnings.filterwarnings("error", category=category, module="sklearn_sentemb")
    globals()[job]()
