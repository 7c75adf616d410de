"""Models that are exported to ONNX, and what each way of serving a model costs."""

import importlib.metadata
import json
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import joblib
import numpy as np
import onnxruntime
import tokenizers
from packaging.requirements import Requirement

import sklearn_sentemb as sentemb
from sklearn_sentemb import DANClassifier, HybridClassifier

from . import data
from .measure import memory, over_seeds, peak_bytes, race, score, show, transposed, with_mean

PAGE = Path(__file__).parents[1] / "docs/deploying.md"
N_LATER = 3000
IN_PYTHON = """
import joblib
classify = joblib.load("model.joblib").predict_proba
print(classify(["Design a lowpass filter"]))
"""
# Each prints the seconds for one more text, and then its peak memory.
PYTHON_END = """
import json, sys, time
texts = json.load(open("texts.json"))[: int(sys.argv[1])]
start = time.perf_counter()
for text in texts:
    classify([text])
seconds = (time.perf_counter() - start) / max(len(texts), 1)
print("seconds:", seconds, open("/proc/self/status").read())
"""
JAVASCRIPT_END = """
const texts = JSON.parse(readFileSync("texts.json")).slice(0, +process.argv[2]);
const start = performance.now();
for (const text of texts) await classify(text);
const seconds = (performance.now() - start) / 1000 / Math.max(texts.length, 1);
console.log("seconds:", seconds, readFileSync("/proc/self/status", "utf8"));
process.exit();
"""


def recipe(word, language="python"):
    blocks = re.findall(f"```{language}\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)
    return next(block for block in blocks if word in block)


def megabytes(files):
    return sum(file.stat().st_size for file in files if file.is_file()) / 1e6


def exported(model, texts, **settings):
    """The folder's probabilities, and its size."""
    with tempfile.TemporaryDirectory() as folder:
        sentemb.to_onnx(model, folder, **settings)
        tokenizer = tokenizers.Tokenizer.from_file(f"{folder}/tokenizer.json")
        session, rows = onnxruntime.InferenceSession(f"{folder}/model.onnx"), []
        for start in range(0, len(texts), 8):
            found = tokenizer.encode_batch(texts[start : start + 8])
            ids, mask = [one.ids for one in found], [one.attention_mask for one in found]
            rows += session.run(None, {"input_ids": ids, "attention_mask": mask})
        return np.vstack(rows), megabytes(Path(folder).iterdir())


def accuracy(model, probabilities, labels):
    return 100 * np.mean(model.classes_[probabilities.argmax(axis=1)] == labels)


def word_pieces():
    def scores(split, seed):
        own = score(model := DANClassifier(tokenizer="wordpiece", random_state=seed), *split)
        found, _ = exported(model, split[2], dtype="int8")
        return {"DAN": own, "exported in int8": accuracy(model, found, split[3])}

    columns = {name: over_seeds(scores, data.labelled(name)) for name in data.EIGHT_SETS}
    show("accuracy", with_mean(transposed(columns)))


def exported_models():
    texts, labels, test_texts, test_labels = data.labelled("Banking77")

    def figures(model, **settings):
        own, (found, size) = (
            model.predict_proba(test_texts),
            exported(model, test_texts, **settings),
        )
        return {
            "MB": size,
            "the model's accuracy": accuracy(model, own, test_labels),
            "the folder's": accuracy(model, found, test_labels),
            "largest change": np.format_float_positional(
                abs(found - own).max(), 1, fractional=False
            ),
        }

    dan = DANClassifier(tokenizer="wordpiece", random_state=0).fit(texts, labels)
    hybrid = HybridClassifier(memory=memory(), random_state=0)
    few_shot = sentemb.FewShotClassifier(teacher=hybrid, random_state=0)
    few_shot.fit(texts, [None if row % 10 else label for row, label in enumerate(labels)])
    rows = {
        "DAN": figures(dan),
        "DAN, int8": figures(dan, dtype="int8"),
        "DAN, shrunk to 2 MB": figures(dan.shrink(2)),
        "few-shot": figures(few_shot),
        "few-shot, int8": figures(few_shot, dtype="int8"),
        "hybrid": figures(hybrid.fit(texts, labels)),
        "hybrid, float32": figures(hybrid.set_params(embedder__backend="onnx").fit(texts, labels)),
    }
    show("", rows)


def installed_files(name):
    """Those of a package and of all that it needs."""
    package = importlib.metadata.distribution(name)
    files = {file.locate() for file in package.files}
    for needed in map(Requirement, package.requires or []):
        if not needed.marker or needed.marker.evaluate({"extra": ""}):
            files |= installed_files(needed.name)
    return files


def costs(command, files, folder):
    def run(n_later=0):
        output = subprocess.check_output([*command, str(n_later)], cwd=folder, text=True)
        return float(re.search(r"seconds: (\S+)", output)[1]), peak_bytes(output)

    seconds, peak = run(N_LATER)
    return {
        "MB to install": f"{megabytes(files):.0f}",
        "MB of memory": f"{peak / 1e6:.0f}",
        "seconds to the first answer": f"{np.median(race({'first': run})[0]['first']):.2f}",
        "ms for one more text": f"{1000 * seconds:.2f}",
    }


def deployment():
    texts, labels, test_texts, _ = data.labelled("Banking77")
    model = DANClassifier(tokenizer="wordpiece", random_state=0).fit(texts, labels).shrink(2)
    own = set(
        Path(sentemb.__file__).parent.rglob("*.py")
    )  # An editable install does not list them.
    ways = {
        "Python": (IN_PYTHON, own | installed_files("sklearn-sentemb")),
        "ONNX Runtime in Python": (
            recipe("InferenceSession"),
            installed_files("onnxruntime") | installed_files("tokenizers"),
        ),
    }
    with tempfile.TemporaryDirectory() as folder:
        joblib.dump(model, Path(folder, "model.joblib"))
        sentemb.to_onnx(model, Path(folder, "portable"))
        Path(folder, "texts.json").write_text(json.dumps(test_texts))
        rows = {
            name: costs([sys.executable, "-c", code + PYTHON_END], files, folder)
            for name, (code, files) in ways.items()
        }
        if shutil.which("npm"):
            subprocess.run(
                shlex.split(recipe("npm", "sh")), cwd=folder, check=True, capture_output=True
            )
            Path(folder, "main.mjs").write_text(recipe("Tensor", "javascript") + JAVASCRIPT_END)
            files = Path(folder, "node_modules").rglob("*")
            rows["JavaScript"] = costs(["node", "main.mjs"], files, folder)
        else:
            print("Skipped: node is not installed.\n")
    show("", rows)


SECTIONS = [word_pieces, exported_models, deployment]
