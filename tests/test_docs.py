"""The manual's examples that need Dask or a hub model run as they are written."""

import re
import shlex
import warnings
from pathlib import Path

import pandas as pd

from sklearn_sentemb import StaticEmbedder
from sklearn_sentemb._cli.main import main
from sklearn_sentemb._text import language
from tests.mock_hub import mock_hub
from tests.samples import run_python, tiny_bert, topic_texts

ROOT = Path(__file__).parents[1]
NEEDS_MORE = re.compile("dask|StaticEmbedder|SentenceBERT|Cascade|FewShot|hf://")
NOT_RUN_HERE = re.compile("fetch_|glove|FastAPI|mlflow")  # `test_deploying` runs the last two.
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
        blocks = [block for block in blocks if not NOT_RUN_HERE.search(block)]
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
    models = dict.fromkeys([language.ENGLISH, language.MULTILINGUAL], tiny_bert())
    models["minishlab/potion-base-8M"] = tmp_path / "static"
    with mock_hub(models, tmp_path / "home") as env:
        run_python(PRELUDE + "\n".join(runs), tmp_path, env=env)
    assert len(pd.read_parquet(tmp_path / "vectors")) == 120
    predicted = pd.read_parquet(tmp_path / "predictions")
    assert (predicted.prediction == predicted.label).mean() > 0.9
    assert (tmp_path / "portable/model.onnx").is_file()
    assert (tmp_path / "tuned/model.safetensors").is_file()


def test_three_rounds_of_labelling(tmp_path, monkeypatch):
    """Between the commands, this labels the rows that the page says to."""
    page = (ROOT / "docs/few_labels.md").read_text(encoding="utf-8")
    script = "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL)).replace("\\\n", "")
    texts, labels = topic_texts(300)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(language, "ENGLISH", tiny_bert())
    monkeypatch.setattr(language, "MULTILINGUAL", tiny_bert())
    pd.DataFrame({"body": texts}).to_csv("tickets.csv", index=False)
    for line in script.splitlines():
        command = shlex.split(line)[1:]
        with warnings.catch_warnings(action="ignore"):
            assert main(command) == 0
        if command[0] == "label":
            sheet = pd.read_excel(path := command[command.index("-o") + 1], dtype={"label": object})
            sheet["label"] = sheet.label.mask(sheet["rank"] <= 24, pd.Series(labels))
            sheet.to_excel(path, index=False)
    assert sheet.label.count() == 48
    assert (pd.read_excel("labelled.xlsx").best_guess == labels).mean() > 0.9
