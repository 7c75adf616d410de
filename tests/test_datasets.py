"""The fetchers, against a server on this machine that holds the original files."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import pytest

from sklearn_sentemb import MeanEmbedder, datasets
from sklearn_sentemb.datasets import _files
from sklearn_sentemb.evaluation import senteval


@pytest.fixture
def server(data, monkeypatch):
    originals = {path.name: path for path in data.glob("originals/*/*")}
    paths = {f"/{at}/{name}": name for at, names in _files.FOLDERS.items() for name in names}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append(self.path)
            content = originals[paths[self.path]].read_bytes()
            self.send_response(server.status)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(server.damage(content))

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.status, server.damage = [], 200, bytes
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setattr(_files, "HOST", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("name", "args", "copy"),
    [
        *(("stsb", [one], f"stsb_{one}") for one in ("train", "dev", "test")),
        *(("sst2", [one], f"sst2_{one}") for one in ("train", "dev", "test")),
        *(("sick", [one], f"sick_{one}") for one in ("train", "test")),
        *(("trec", [one], f"trec_{one}") for one in ("train", "test")),
        *(("snli", [one], f"snli_{one}") for one in ("dev", "test")),
        ("sick", ["dev"], "sick_trial"),
        ("mr", [], "mr"),
    ],
)
def test_rows_equal_an_independent_copy(server, data, tmp_path, name, args, copy):
    bunch = getattr(datasets, f"fetch_{name}")(*args, data_home=tmp_path)
    (path,) = data.glob(f"*/{copy}.tsv.*")
    table = pd.read_csv(path, sep="\t", quoting=3, keep_default_na=False)
    texts = table.text if "text" in table else table.iloc[:, 0] + table.iloc[:, 1]

    def squeezed(rows):
        return ["".join("".join(row).split()) for row in rows]

    ours = pd.DataFrame({"text": squeezed(bunch.data), "y": bunch.target})
    theirs = pd.DataFrame({"text": squeezed(texts), "y": table.get("score", table.get("label"))})
    if "target_names" in bunch:
        theirs.y = np.unique(theirs.y, return_inverse=True)[1]
        assert len(bunch.target_names) == theirs.y.max() + 1
    ours, theirs = (one.sort_values(["text", "y"]) for one in (ours, theirs))
    assert list(ours.text) == list(theirs.text)
    assert list(ours.y) == pytest.approx(list(theirs.y))
    assert f"{len(table):,}" in bunch.DESCR


def test_entailment_labels(server, tmp_path):
    bunch = datasets.fetch_sick("dev", target="entailment", data_home=tmp_path)
    assert bunch.target_names == ["contradiction", "entailment", "neutral"]
    assert np.bincount(bunch.target).tolist() == [74, 144, 282]


@pytest.mark.filterwarnings("ignore:SHA256 checksum of existing")
def test_downloads_once_and_again_if_damaged(server, tmp_path):
    for n_requests in (1, 2):
        for _ in range(2):
            X, y = datasets.fetch_trec("test", data_home=tmp_path, return_X_y=True)
        assert (len(X), len(y), len(server.requests)) == (500, 500, n_requests)
        (tmp_path / "trec" / "TREC.test").write_text("damaged")
    with pytest.raises(OSError, match="wrong checksum, and download_if_missing is False"):
        datasets.fetch_trec("test", data_home=tmp_path, download_if_missing=False)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"damage": lambda content: content[:100]}, "retrieval incomplete"),
        ({"damage": bytes.upper}, "checksum .* differs"),
        ({"status": 404}, "Cannot download .*404"),
    ],
)
def test_failed_download_leaves_no_file(server, tmp_path, fault, message):
    vars(server).update(fault)
    with pytest.raises(OSError, match=message):
        datasets.fetch_trec("test", data_home=tmp_path)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_refusals_need_no_download(tmp_path):
    with pytest.raises(ValueError, match="subset"):
        datasets.fetch_snli("train", data_home=tmp_path)
    with pytest.raises(OSError, match="is missing"):
        datasets.fetch_mr(data_home=tmp_path, download_if_missing=False)


def test_senteval_fetches_a_named_task(server, data, tmp_path):
    embedder = MeanEmbedder(data / "vectors/glove.6B.50d.top100k.txt.xz").fit(["a"])
    result = senteval(embedder, ["sst2", "sick-relatedness"], data_home=tmp_path)
    assert list(result.metric) == ["accuracy", "Pearson"]
    assert (result.score > 0.68).all()


def test_docstrings_need_no_download():
    bunch = datasets.load_docstrings(as_frame=True)
    assert len(set(bunch.data)) == len(bunch.data) > 1000
    assert len(set(bunch.target[:300])) == len(bunch.target_names) == 13
    assert list(bunch.frame.subpackage) == [bunch.target_names[i] for i in bunch.target]
    assert bunch.frame.set_index("name").text["KMeans"].startswith("K-Means clustering")
    assert not any("Parameters ---" in text for text in bunch.data)
    assert datasets.load_docstrings(return_X_y=True)[0] == bunch.data
