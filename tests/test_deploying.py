"""The recipes of docs/deploying.md, as they are written."""

import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import llvmlite.binding
import pandas as pd
import pytest

from benchmarks.deploying import PAGE, recipe
from sklearn_sentemb import load
from sklearn_sentemb._cli.main import main
from tests.samples import run_python, topic_texts

TEXTS, LABELS = topic_texts()
PROBES = [*TEXTS[:3], "RAIN, ｓｎｏｗ and 雨 😀", "cafe\u0301 " + "x" * 50, " ".join(TEXTS[::3])]


@pytest.fixture(autouse=True)
def _the_tutorials_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"text": TEXTS, "subpackage": LABELS}).to_csv("docstrings.csv", index=False)
    tutorial = (PAGE.parent / "tutorial.md").read_text(encoding="utf-8")
    assert main(shlex.split(re.search("^sentemb (compare .*)", tutorial, re.M)[1])) == 0


def run(*blocks):
    prelude = f"import os; os.chdir({os.getcwd()!r}); texts, labels = {TEXTS!a}, {LABELS}\n"
    env = os.environ | {"MLFLOW_DISABLE_TELEMETRY": "true"}
    return run_python(
        "\n".join([prelude, recipe(".load("), recipe("joblib.dump"), *blocks]), env=env
    )


def check_exported(answers):
    assert main(shlex.split(recipe("export", "sh"))[1:]) == 0
    labels, confidences = zip(*json.loads(answers().splitlines()[-1]), strict=True)
    model = load("model.skops")
    assert list(labels) == model.predict(PROBES).tolist()
    assert confidences == pytest.approx(model.predict_proba(PROBES).max(axis=1), abs=1e-4)


def test_onnx_runtime_needs_nothing_of_this_library():
    ask = f"""
import sys
assert not {{"sklearn_sentemb", "sklearn", "numba", "onnx"}} & sys.modules.keys()
assert classify([""])
print(json.dumps(classify({PROBES!a})))
"""
    check_exported(
        lambda: subprocess.check_output([sys.executable, "-c", recipe("InferenceSession") + ask])
    )


@pytest.mark.skipif(not shutil.which("npm"), reason="Node is not installed.")
def test_javascript():
    subprocess.run(shlex.split(recipe("npm", "sh")), check=True)
    ask = f"""
const answers = [];
for (const text of {json.dumps(PROBES)}) answers.push(await classify(text));
console.log(JSON.stringify(answers));
"""
    Path("classify.mjs").write_text(recipe("Tensor", "javascript") + ask)
    check_exported(lambda: subprocess.check_output(["node", "classify.mjs"]))


def test_the_container_serves_without_compiling(tmp_path):
    """Its environment, warming and command, on a port of the loopback address."""
    pytest.importorskip("fastapi")
    steps = dict(line.split(" ", 1) for line in recipe("FROM", "dockerfile").splitlines())
    env = os.environ | dict(one.split("=") for one in shlex.split(steps["ENV"]))
    env["NUMBA_CACHE_DIR"] = str(tmp_path / "cache")
    if "avx2" not in llvmlite.binding.get_host_cpu_features().flatten().replace("-avx2", ""):
        env["NUMBA_CPU_NAME"] = "generic"
    run()
    (tmp_path / "service.py").write_text(recipe("FastAPI"), encoding="utf-8")
    run_python(shlex.split(steps["RUN"])[-1], env=env)
    with socket.create_server(("127.0.0.1", 0)) as listening:
        command = [
            sys.executable,
            "-m",
            *json.loads(steps["CMD"])[:2],
            "--fd",
            str(listening.fileno()),
        ]
        url = f"http://127.0.0.1:{listening.getsockname()[1]}/predict"
        settings = {"pass_fds": [listening.fileno()], "stderr": subprocess.PIPE, "text": True}
        server = subprocess.Popen(command, cwd=tmp_path, env=env, **settings)

    def ask(text):
        body, headers = json.dumps({"text": text}).encode(), {"Content-Type": "application/json"}
        return json.load(
            build_opener(ProxyHandler({})).open(Request(url, body, headers), timeout=120)
        )

    try:
        answer = ask("rain and snow")
        with pytest.raises(HTTPError, match="422"):
            ask("x" * 100_001)
    finally:
        server.terminate()
        log = server.communicate()[1]
    assert answer["label"] == "sky"
    assert 0.5 < answer["confidence"] < 1
    assert "compiling" not in log


def test_mlflow(tmp_path):
    pytest.importorskip("mlflow")
    (tmp_path / "wheels").mkdir()
    (tmp_path / "wheels/sklearn_sentemb-1.0-py3-none-any.whl").touch()
    ask = f"""
from mlflow.pyfunc.scoring_server import invocations
print(*predicted)
for body in {recipe("inputs", "json").splitlines()}:
    print(invocations(body, "application/json", served, None).response)
"""
    lines = run(recipe("mlflow"), ask).splitlines()
    assert lines[-5].split() == LABELS
    assert list(map(json.loads, lines[-4:])) == [{"predictions": ["sky"]}] * 4
    required = (tmp_path / "mlflow-model/requirements.txt").read_text().split()
    (ours,) = (line for line in required if "sentemb" in line)
    assert (tmp_path / "mlflow-model" / ours).is_file()


def test_dask(tmp_path):
    pytest.importorskip("dask")
    (tmp_path / "reviews").mkdir()
    for part in range(2):
        rows = pd.DataFrame({"text": TEXTS, "label": LABELS})[part::2]
        rows.to_parquet(tmp_path / f"reviews/{part}.parquet")
    run(recipe("dask"))
    scored = pd.read_parquet(tmp_path / "scored")
    assert (len(scored), scored.prediction.tolist()) == (60, scored.label.tolist())
