"""Write the command's model files of a new format: python -m tests.stored.command_fixtures NUMBER

Those of a released version stand for users' files, so they are never written again.
"""

import lzma
import pickle
import shlex
import shutil
import sys
import tempfile
from contextlib import chdir, nullcontext
from pathlib import Path
from unittest import mock

import pandas as pd
from sklearn.linear_model import Ridge

from sklearn_sentemb import load
from sklearn_sentemb._cli.main import main
from tests.samples import table, tiny_bert, topic_pairs, topic_texts
from tests.stored.fixtures import PROBES

TARGETS = {
    "labels": "--text text --label topic",
    "two-labels": "--text text --label is_pets",
    "tags": "--text text --label tags --task multilabel",
    "numbers": "--text text --label amount --task regression",
    "joined": "--text text --join other --label topic",
    "features": "--text text --feature other --label topic",
    "scored-pairs": "--text text --text other --label same --task regression",
    "labelled-pairs": "--text text --text other --label same --task classification",
}
METHODS = {
    "tfidf": "--method tfidf",
    "dan": "--method dan",
    "sif": "--method sif --vectors table.vec",
}
EMBEDDERS = {
    "default": "--text text",
    "joined": "--text text --join other --method power-mean --vectors table.vec",
    "doc2vec": "--text text --method doc2vec",
    "static": "--text text --method static --hub-model tiny-bert",
}


def run(line):
    assert main(shlex.split(line)) == 0, line


def output(model, probes, target):
    """What the command makes of the probes with a model, as a frame."""
    if model.name.startswith("search"):
        run(f"search --index {model} --queries {probes} -o {target}")
    elif model.name.startswith("embed"):
        run(f"embed {probes} --model {model} -o {target}")
    else:
        has_classes = "numbers" not in model.name and "scored" not in model.name
        options = "--probabilities" * has_classes + " --explain" * ("pairs" not in model.name)
        run(f"predict {model} {probes} {options} -o {target}")
    return pd.read_csv(target, keep_default_na=False)


def write_inputs():
    (texts, topics), (pairs, same) = topic_texts(120), topic_pairs()
    columns = {
        "text": texts,
        "other": [pair[1] for pair in pairs],
        "same": same,
        "topic": topics,
        "is_pets": [int(topic == "pets") for topic in topics],
        "tags": [
            topic + ", the" * ("the" in text) for text, topic in zip(texts, topics, strict=True)
        ],
        "amount": [len(text) / 7 for text in texts],
    }
    pd.DataFrame(columns).to_csv("data.csv", index=False)
    table().save("table.vec")
    shutil.copytree(tiny_bert(), "tiny-bert")


def baseline_losing():
    """A method is saved only if it wins, and Ridge fails on texts."""
    return mock.patch("sklearn_sentemb.evaluation._compare.baseline", return_value=Ridge())


def saved_models():
    for target, columns in TARGETS.items():
        for method, options in METHODS.items():
            if method != "dan" or "pairs" not in target:
                name = f"compare-{target}-{method}.skops"
                with nullcontext() if method == "tfidf" else baseline_losing():
                    run(f"compare data.csv {columns} {options} --folds 2 --quiet --save {name}")
                yield Path(name)
    run("search data.csv --text text --keep topic --vectors table.vec --save search-index.skops")
    yield Path("search-index.skops")
    run("search data.csv --text text --save search-keywords.skops")
    yield Path("search-keywords.skops")
    with baseline_losing():
        options = "--method dan --portable --folds 2 --quiet --save compare-portable.skops"
        run(f"compare data.csv {TARGETS['labels']} {options}")
    yield Path("compare-portable.skops")
    for method, options in EMBEDDERS.items():
        run(f"embed data.csv {options} --quiet -o rows.npy --save embed-{method}.skops")
        yield Path(f"embed-{method}.skops")


if __name__ == "__main__":
    folder = Path(__file__).resolve().parent / f"format_{sys.argv[1]}" / "commands"
    folder.mkdir()
    probes = pd.DataFrame({"text": PROBES[:-1], "other": PROBES[-2::-1]})
    probes.to_csv(folder / "probes.csv", index=False)
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        write_inputs()
        for model in saved_models():
            (folder / f"{model.name}.xz").write_bytes(lzma.compress(model.read_bytes()))
            output(model, folder / "probes.csv", folder / f"{model.stem}.csv")
        loaded = pickle.dumps(load("compare-features-dan.skops"))
        (folder / "compare-features-dan.pickle.xz").write_bytes(lzma.compress(loaded))
