PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
KSVM := $(BIN)/python -m ksvm_exp
PYTEST := $(BIN)/python -m pytest -q -n 2 --dist worksteal
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

.PHONY: figures test test-slow lint docs bench install

figures: .venv/installed
	$(KSVM) $(if $(wildcard runs/*/manifest.json),figures,sweep=rbf_bounded)
	$(KSVM) lecture

# The two test processes already fill two cores.
test test-slow: export OPENBLAS_NUM_THREADS = 1
test test-slow: export OMP_NUM_THREADS = 1

test: .venv/installed-dev
	$(PYTEST) -m "not slow"

test-slow: .venv/installed-dev
	$(PYTEST) -m slow

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed-dev
	$(BIN)/python -m sphinx --quiet --fail-on-warning --fresh-env docs docs/_build

bench: .venv/installed
	$(BIN)/python benchmarks/solver.py
	$(BIN)/python benchmarks/study.py
	$(BIN)/python benchmarks/focus.py
	$(BIN)/python benchmarks/losses.py
	$(BIN)/python benchmarks/regression.py
	$(BIN)/python benchmarks/search.py
	$(BIN)/python benchmarks/notebook.py
	$(BIN)/python benchmarks/plan.py

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -c "import sys; sys.exit(sys.version_info < (3, 11) and 'Python 3.11 or later is needed: make PYTHON=python3.11')"
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(INSTALL) -e .
	touch $@

.venv/installed-dev: .venv/installed
	$(INSTALL) -e '.[dev,cluster,docs]'
	touch $@
