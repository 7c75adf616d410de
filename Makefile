PYTHON ?= python3
BIN := .venv/bin
PEERS := .venv/benchmarks
INSTALL := $(BIN)/pip install -q -c constraints.txt
export TORCH_OPTIONS := $(if $(TORCH_INDEX),--index-url $(TORCH_INDEX))
CORE_TESTS ?= tests/text tests/vectors tests/features tests/base tests/word2vec tests/pooling \
	tests/ngrams tests/dan tests/hybrid tests/similarity tests/stored/test_fixtures.py tests/kernels/test_dan.py \
	tests/kernels/test_training.py tests/test_conformance.py tests/test_embedders.py

.PHONY: demo quick test test-newest test-lowest docs benchmarks lock

demo: .venv/demo-installed
	$(BIN)/python examples/demo.py

# The tests run the examples, so the gallery need not.
test: SPHINX_OPTIONS = -D plot_gallery=0
test: .venv/dev-installed docs
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist loadfile

# The core's tests, offline, without PyTorch and without the real data sets.
quick: .venv/quick-installed
	SENTEMB_QUICK=1 SENTEMB_DATA=none HF_HUB_OFFLINE=1 OMP_NUM_THREADS=1 \
		$(BIN)/pytest -q -r fE -n 2 --dist loadfile $(CORE_TESTS)

# Each extra alone, and then the tests that need no PyTorch, at one end of pyproject.toml's bounds.
test-newest test-lowest: test-%: .venv/uv-installed
	tests/extras/install_each.sh $* $(CORE_TESTS) tests/cli

docs: .venv/dev-installed
	$(BIN)/sphinx-build -q -W --keep-going $(SPHINX_OPTIONS) docs docs/_build

# Prints the tables of docs/benchmarks.md, or only those of SECTION="search duplicates".
benchmarks: $(PEERS)/installed
	@RAYON_NUM_THREADS=2 $(PEERS)/bin/python -m benchmarks $(SECTION)

# Versions that pyproject.toml still allows are kept, unless LOCK_OPTIONS=--upgrade.
lock: .venv/uv-installed
	$(BIN)/uv pip compile -q pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-annotate --custom-compile-command "make lock" -o constraints.txt $(LOCK_OPTIONS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/uv-installed: constraints.txt | $(BIN)/python
	$(INSTALL) uv
	touch $@

.venv/demo-installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e ".[cli]"
	touch $@

.venv/quick-installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e ".[quick]"
	touch $@

# PyTorch comes first and alone, since TORCH_INDEX has little else. The next step pins what it needs.
.venv/dev-installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --no-deps torch $(TORCH_OPTIONS)
	$(INSTALL) -e ".[dev]"
	touch $@ .venv/demo-installed .venv/quick-installed

# The peers have an environment of their own, since model2vec's `distill` needs an older
# `transformers` than the locked one.
$(PEERS)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/pip install -q -c constraints.txt --no-deps torch $(TORCH_OPTIONS)
	$(PEERS)/bin/pip install -q -e ".[benchmarks]"
	touch $@
