"""The manual's examples that need Dask or a hub model run as they are written."""

import re
from pathlib import Path

import pandas as pd

from sklearn_sentemb import StaticEmbedder
from sklearn_sentemb._text.language import ENGLISH
from tests.mock_hub import mock_hub
from tests.samples import run_python, tiny_bert, topic_texts

ROOT = Path(__file__).parents[1]
NEEDS_MORE = re.compile("dask|StaticEmbedder|SentenceBERT|Cascade|FewShot|hf://")
# What the pages take for granted.
PRELUDE = """
import os, sys, warnings
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn_sentemb import *
from sklearn_sentemb import datasets
from tests.samples import topic_pairs, topic_texts

warnings.simplefilter("ignore")
(texts, labels), (pairs, scores) = topic_texts(90), topic_pairs()
frame = datasets.load_docstrings(as_frame=True).frame[:200]
train, test = frame[:150], frame[150:]
os.chdir(sys.argv[1])
given = dict(globals())
"""


def examples(pattern):
    """The blocks of each page that has a matching one, which may build on those before it."""
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]:
        blocks = re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
        blocks = [block for block in blocks if "fetch_" not in block and "glove" not in block]
        if any(map(pattern.search, blocks)):
            yield page.name, "\n".join(blocks)


def test_the_examples_run(tmp_path):
    texts, labels = topic_texts(120)
    StaticEmbedder(tiny_bert(), epochs=0).fit(texts).save_pretrained(tmp_path / "static")
    for folder in ("corpus", "reviews"):
        (tmp_path / folder).mkdir()
    (tmp_path / "corpus/texts.txt").write_text("\n".join(texts), encoding="utf-8")
    reviews = pd.DataFrame({"text": texts, "label": labels})
    for part in range(4):
        reviews[30 * part : 30 * part + 30].to_parquet(tmp_path / f"reviews/{part}.parquet")
    pages = dict(examples(NEEDS_MORE))
    assert {"README.md", "scale.md", "sbert.md", "static.md", "tutorial.md"} <= set(pages)
    runs = (
        f"exec(compile({code!r}, {name!r}, 'exec'), dict(given))" for name, code in pages.items()
    )
    models = {ENGLISH: tiny_bert(), "minishlab/potion-base-8M": tmp_path / "static"}
    with mock_hub(models, tmp_path / "home") as env:
        run_python(PRELUDE + "\n".join(runs), tmp_path, env=env)
    assert len(pd.read_parquet(tmp_path / "vectors")) == 120
    predicted = pd.read_parquet(tmp_path / "predictions")
    assert (predicted.prediction == predicted.label).mean() > 0.9
    assert (tmp_path / "tuned/model.safetensors").is_file()
