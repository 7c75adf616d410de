"""The manual's examples run as they are written. Those with a prompt are doctests."""

import doctest
import re
import shlex
import shutil
import string
import warnings
from pathlib import Path

import pandas as pd
import pytest

import sklearn_sentemb
from sklearn_sentemb import DANClassifier, StaticEmbedder, to_onnx
from sklearn_sentemb._cli.main import main
from sklearn_sentemb._cli.model_file import ModelFile
from sklearn_sentemb._text import language
from tests.mock_hub import mock_hub
from tests.samples import run_python, tiny_bert, topic_texts

ROOT = Path(__file__).parents[1]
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


@pytest.fixture
def _tiny_default_models(monkeypatch):
    monkeypatch.setattr(language, "ENGLISH", tiny_bert())
    monkeypatch.setattr(language, "MULTILINGUAL", tiny_bert())


def examples():
    """The blocks of each page, which may build on those before them."""
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]:
        blocks = re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
        blocks = [block for block in blocks if not NOT_RUN_HERE.search(block)]
        if blocks:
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
    model = DANClassifier(tokenizer="wordpiece").fit(texts, labels)
    ModelFile(model, ["text"]).save(str(tmp_path / "model.skops"))
    to_onnx(model, tmp_path / "portable")
    pages = dict(examples())
    assert {"deploying.md", "pretrained.md", "tutorial.md", "word_vectors.md"} <= set(pages)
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
    assert (tmp_path / "small/model.onnx").is_file()
    assert (tmp_path / "tuned/model.safetensors").is_file()


@pytest.mark.usefixtures("_tiny_default_models")
def test_three_rounds_of_labelling(tmp_path, monkeypatch):
    """Between the commands, this labels the rows that the page says to."""
    page = (ROOT / "docs/few_labels.md").read_text(encoding="utf-8")
    script = "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL)).replace("\\\n", "")
    texts, labels = topic_texts(300)
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"body": texts}).to_csv("messages.csv", index=False)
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


def type_labels(path, truth):
    """Fill in a sheet as the labelling tutorial says to."""
    sheet = pd.read_excel(path, dtype={"label": object, "cluster_name": object})
    if "rank" in sheet:
        sheet["label"] = sheet.label.mask(sheet["rank"] <= 150, truth)
    else:
        is_pure = truth[sheet.typical.notna()].groupby(sheet.cluster).transform("nunique") == 1
        sheet["cluster_name"] = truth[is_pure.index[is_pure]]
    sheet.to_excel(path, index=False)


@pytest.mark.usefixtures("_tiny_default_models")
@pytest.mark.filterwarnings("ignore::sklearn_sentemb.exceptions.UnknownTokensWarning")
def test_from_a_pile_to_its_second_month(tmp_path, monkeypatch, capsys):
    # A portable model reads only what its transformer has pieces for.
    monkeypatch.setattr(language, "ENGLISH", tiny_bert(letters=string.printable))
    page, names = (ROOT / "docs/labelling.md").read_text(encoding="utf-8"), {}
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    truth, is_later = names["frame"].subpackage, names["is_later"]
    for line in re.findall(r"^\$ sentemb (.*)", page, re.MULTILINE):
        command = shlex.split(line)
        assert main(command) == 0
        if command[0] in ("cluster", "label"):
            type_labels(command[command.index("-o") + 1], truth[~is_later].reset_index(drop=True))
    printed = capsys.readouterr()
    assert re.search(r"On 30 random rows .* interval", printed.err)
    assert "have changed beyond chance" in printed.out
    guesses = pd.read_excel("predictions.xlsx").best_guess
    assert (guesses == truth[is_later].to_numpy()).mean() > 0.35
    assert main(["export", "model.skops", "portable"]) == 0


@pytest.mark.usefixtures("_tiny_default_models")
@pytest.mark.filterwarnings("ignore::sklearn_sentemb.exceptions.UnknownTokensWarning")
def test_the_commands_print_what_their_page_shows(tmp_path, monkeypatch, capsys):
    """Figures depend on the machine, and suggestions on the transformer, which has few words."""
    page = (ROOT / "docs/cli.md").read_text(encoding="utf-8")
    shutil.copy(ROOT / "examples/tickets.csv", tmp_path)
    monkeypatch.chdir(tmp_path)
    (_, new), *commands = re.findall(r"^\$ (.*)\n((?:[^$`].*\n|\n)*)", page, re.MULTILINE)
    Path("new.csv").write_text(new, encoding="utf-8")
    for line, shown in commands:
        command = shlex.split(line)[1:]
        assert main(command) == 0
        printed = capsys.readouterr()
        notes = [one for one in shown.splitlines() if one and one in printed.err]
        results = "".join(f"{one}\n" for one in shown.splitlines() if one not in notes)
        if command[0] == "label":
            results = results.splitlines()[0] + "\n..."
        expected = re.sub(r"\d+\.\d+|\d+,\d{3}$", "...", results, flags=re.MULTILINE)
        flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        assert doctest.OutputChecker().check_output(expected, printed.out, flags), printed


def test_every_public_name_is_in_the_reference():
    page = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    listed = re.findall(r"\.\. auto\w+:: (?:sklearn_sentemb\.)?(\w+)", page)
    assert set(sklearn_sentemb.__all__) <= set(listed)


def test_the_commands_of_the_readme(tmp_path, monkeypatch):
    page = (ROOT / "README.md").read_text(encoding="utf-8")
    (tmp_path / "examples").mkdir()
    shutil.copy(ROOT / "examples/tickets.csv", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    for line in re.findall("^sentemb (.*)", page, re.MULTILINE):
        assert main(shlex.split(line)) == 0
    rows = pd.read_csv("predictions.csv")
    assert (rows.prediction == rows.team).mean() > 0.9
