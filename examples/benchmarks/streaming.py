"""The peak memory of `sentemb predict` and `sentemb embed`, as the input grows. Linux only."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from common import classification, show

from sklearn_sentemb import DANClassifier, SIFSentenceEmbedder, Word2VecVectorizer
from sklearn_sentemb._cli.model_file import ModelFile

# The kernel's own figure: getrusage would count the memory of the process that started this one.
MEASURED = """
import re, sys
from sklearn_sentemb._cli.main import main
assert main(sys.argv[1:]) == 0
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""
JOBS = {
    "csv": "predict dan rows --keep id -o out.csv",
    "tsv": "embed rows --model sif -o out.npy",
    "jsonl": "predict dan rows --keep id -o out.parquet",
    "parquet": "embed rows --model sif --keep id -o out.parquet",
}


def write_rows(path, form, texts, n_rows):
    rows = pa.table({"id": np.arange(n_rows)})
    rows = rows.append_column("text", pa.array(texts).take(np.arange(n_rows) % len(texts)))
    if form == "parquet":
        pq.write_table(rows, path)
        return
    with open(path, "w", encoding="utf-8") as file:
        for number, batch in enumerate(rows.to_batches(100_000)):
            if form == "jsonl":
                batch.to_pandas().to_json(file, orient="records", lines=True)
            else:
                separator = "," if form == "csv" else "\t"
                batch.to_pandas().to_csv(file, sep=separator, header=not number, index=False)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("formats", nargs="*", default=list(JOBS))
parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000, 10_000_000])
args = parser.parse_args()
texts, labels, test_texts, _ = classification("trec")
with tempfile.TemporaryDirectory() as folder:
    sif = SIFSentenceEmbedder(Word2VecVectorizer(16), random_state=0)
    for name, model in {"dan": DANClassifier(random_state=0), "sif": sif}.items():
        ModelFile(model.fit(texts, labels), ["text"]).save(str(Path(folder, name)))
    for form in args.formats:
        peaks = {}
        for n_rows in [1000, *args.rows]:  # The first run may compile kernels.
            write_rows(Path(folder, "rows"), form, test_texts, n_rows)
            command = [sys.executable, "-c", MEASURED, *JOBS[form].split()]
            peaks[f"MiB at {n_rows:,}"] = int(subprocess.check_output(command, cwd=folder)) / 1024
        show({f"{form}: {JOBS[form]}": peaks}, 0)
