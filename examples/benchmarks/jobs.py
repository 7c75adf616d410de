"""GoEmotions and EmoBank, from a CSV file to a saved model and predictions, in two commands each.

The winner is chosen on the dev rows. The test rows are scored from the file of predictions.
"""

import argparse
import os
import shlex
import tempfile

import pandas as pd
from common import show, table
from sklearn.metrics import f1_score, r2_score

from sklearn_sentemb._cli.main import main


def micro_f1(rows):
    truth = rows.labels.str.get_dummies(",")
    found = rows.prediction.str.get_dummies(", ").reindex(columns=truth.columns, fill_value=0)
    return f1_score(truth, found, average="micro")


def r2(rows):
    return r2_score(rows.score, rows.prediction)


JOBS = {
    "goemotions": ("--label labels --task multilabel", micro_f1),
    "emobank_valence": ("--label score", r2),
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("job", choices=JOBS)
parser.add_argument("--options", default="--method dan --method static-dan", help="for compare")
args = parser.parse_args()
target, metric = JOBS[args.job]
parts = {part: table(f"{args.job}_{part}") for part in ("train", "dev", "test")}
with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    for part, rows in parts.items():
        rows.to_csv(f"{part}.csv", index=False)
    for command in (
        f"compare train.csv --text text {target} --test dev.csv --save model {args.options}",
        "predict model test.csv --keep-all -o found.csv",
    ):
        print("sentemb", command, flush=True)
        if status := main(shlex.split(command)):
            raise SystemExit(status)
    found = pd.read_csv("found.csv", keep_default_na=False)
    show({args.job: {metric.__name__: 100 * metric(found), "MB": os.path.getsize("model") / 1e6}})
