"""Where the data sets' files are, and how they reach the disk whole."""

import hashlib
from pathlib import Path

from sklearn.datasets import fetch_file, get_data_home

from .._utils.files import PathLike

HOST = "https://raw.githubusercontent.com"
# Each folder is a repository, a commit and a path; each file has its SHA-256.
FOLDERS = {
    "PhilipMay/stsb-multi-mt/30de0dec4ee199b7f42351d3f1a0b19592955385/data": {
        "stsb-en-train.csv": "e1e84fec60bbb598735552f54a35f4949904a484750fd2cb11e2720e49f63da6",
        "stsb-en-dev.csv": "d29586e96558c4eb52cf5ea5d14e9c24d3bf0e44f111b017caba43a5adc33226",
        "stsb-en-test.csv": "11523b625219e94e9ca05d2816b5f02cac1614c5894fe657376fa0806378d053",
    },
    "brmson/dataset-sts/e1d3375f5b3bc24f21aa4e46f96eb379e9fc1081/data/sts/sick2014": {
        "SICK_train.txt": "266cf8047149bd1d68138dd30439f3122bff30069740ac6705bb6197d9f1b48e",
        "SICK_trial.txt": "5a88cfb62f8c6bd2a3cce0f2421ba2cb8c2be5ab4a800f6f01e2c64aafb7db56",
        "SICK_test_annotated.txt": "2b8aa806658d6fc23c6824c83776c2d4fee7556000817b5ec0f982861413b7d0",
    },
    "harvardnlp/sent-conv-torch/d61ded09c99c0199d8c5bca946cd65864de2b296/data/raw": {
        "TREC.train": "9e4c8bdcaffb96ed61041bd64b564183d52793a8e91d84fc3a8646885f466ec3",
        "TREC.test": "033f22c028c2bbba9ca682f68ffe204dc1aa6e1cf35dd6207f2d4ca67f0d0e8e",
        "rt-polarity.pos": "2da124ec187a9d5a29c9f04e91c540e02baed5af8868f550a26bd6fd4dbf8bf0",
        "rt-polarity.neg": "4ace77d558c3714723843f1d65b60c01e3417b208180f0728808d76ad0eeeaca",
    },
    "prrao87/fine-grained-sentiment/a4401669eecbe9dda494faf36afe1e6a0b065a38/data/sst/raw_data": {
        "train.txt": "e2f3f41b0b1e6d4dddc0effe3bfc2d27ed8928079aa9a03d652311614fc5feb7",
        "dev.txt": "0e9336aed6e4730e19f58d00a77b3f0297efdb755f7b5e598c98a05e3f97ea40",
        "test.txt": "6e54806dee95cf80cd918e7dfb3f6770f6df24bf826f289a4d1f709e1c8f6761",
    },
    "uclnlp/adversarial-nli/7222b0fd2989fff237520c401d00249262f750dc/data/snli": {
        "snli_1.0_dev.jsonl.gz": "e5cfcc71b4846c40e06bae364a13312adeb434884e9a7cedf67037bdd212e39d",
        "snli_1.0_test.jsonl.gz": "ef5f0721f18e6aafd80f0d67aa2ef9784277aa08ba6a582c03fc381367282ac5",
    },
}


def fetch(dataset: str, name: str, data_home: PathLike | None, download: bool) -> bytes:
    """A file's checked content. A damaged copy is downloaded again."""
    folder = next(folder for folder, files in FOLDERS.items() if name in files)
    checksum, path = FOLDERS[folder][name], Path(get_data_home(data_home), dataset, name)
    if download:
        url = f"{HOST}/{folder}/{name}"
        path.parent.mkdir(exist_ok=True)
        try:
            fetch_file(url, path.parent, name, checksum, n_retries=0)
        except OSError as error:
            raise OSError(f"Cannot download {url}: {error}. Or put the file at {path}.") from error
    elif not path.exists() or hashlib.sha256(path.read_bytes()).hexdigest() != checksum:
        fault = "has the wrong checksum" if path.exists() else "is missing"
        raise OSError(f"{path} {fault}, and download_if_missing is False.")
    return path.read_bytes()
