"""Install a wheel and the git repository in clean environments.

Time the import and the compilation, then add the `cli` extra and run the tutorial.
"""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TUTORIAL = ROOT / "docs/tutorial.md"
IMPORT = """
import time, sklearn
start = time.perf_counter()
import sklearn_sentemb
print(time.perf_counter() - start)
"""
PIPELINE = """
import importlib.util, time
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn_sentemb import PairSimilarity, SIFSentenceEmbedder
assert importlib.util.find_spec("torch") is None
texts, labels = ["a good film", "a bad film", "好 电影", "坏 电影"] * 9, [1, 0] * 18
start = time.perf_counter()
pipeline = make_pipeline(SIFSentenceEmbedder(), LogisticRegression()).fit(texts, labels)
print(time.perf_counter() - start)
grid = {"sifsentenceembedder__a": [1e-4, 1e-3]}
GridSearchCV(pipeline, grid, error_score="raise").fit(texts, labels)
PairSimilarity(SIFSentenceEmbedder()).fit(list(zip(texts, texts[1:])), labels[1:])
"""


def install(python, *arguments):
    command = [sys.executable, "-m", "pip", "--python", python, "install", "-q", *arguments]
    subprocess.run(command, check=True, env=os.environ | {"PYTHONPATH": ""})


def run_tutorial(folder):
    """All but its last section, which needs the `sbert` extra."""
    (script,) = re.findall(r"```sh\n(.*?)```", TUTORIAL.read_text(encoding="utf-8"), re.DOTALL)
    env = {"PATH": str(folder / "bin"), "HOME": str(folder)}
    for command in (["python", "-m", "doctest", TUTORIAL], ["/bin/sh", "-ec", script]):
        subprocess.run(command, cwd=folder, env=env, check=True)
    print(f"{folder.name}: the tutorial ran")


def check(source, folder):
    venv.create(folder)
    python = folder / "bin" / "python"
    install(python, source)
    # A file where the cache's folder would be makes the install read-only to Numba, even for root.
    (kernels,) = folder.glob("lib/*/site-packages/sklearn_sentemb/_kernels")
    (kernels / "__pycache__").rename(folder / "unused")
    (kernels / "__pycache__").touch()

    def seconds(code):
        env = {"PATH": os.devnull, "HOME": str(folder)}  # No compiler is within reach.
        return float(subprocess.check_output([python, "-c", code], cwd=folder, env=env))

    imports = statistics.median(seconds(IMPORT) for _ in range(5))
    first, later = seconds(PIPELINE), seconds(PIPELINE)
    print(f"{folder.name}: import +{imports:.2f} s, first fit {first:.1f} s, later {later:.1f} s")
    install(python, "--no-compile", "sklearn-sentemb[cli]")
    run_tutorial(folder)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--only", choices=["wheel", "git"])
args = parser.parse_args()
with tempfile.TemporaryDirectory() as scratch:
    if args.only != "git":
        build = [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", scratch, ROOT]
        subprocess.run(build, check=True, capture_output=True)
        check(next(Path(scratch).glob("*.whl")), Path(scratch, "wheel"))
    if args.only != "wheel":
        check(f"git+{ROOT.as_uri()}", Path(scratch, "git"))
