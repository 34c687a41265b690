# Each target does its own set-up, starting from python3 and make.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-slow lint lab notebooks figures costs benchmarks

demo: $(VENV)/has-base
	$(BIN)/dilithium-lab plan ML-DSA-65 sign --out build/

test: $(VENV)/has-test
	$(BIN)/python -m pytest -n 2 --dist loadfile -m "not slow"

test-slow: $(VENV)/has-dev
	$(BIN)/python -m pytest -n 2 --dist loadfile -m slow

lint: $(VENV)/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

lab: $(VENV)/has-jupyter $(VENV)/has-emulator
	$(BIN)/jupyter lab notebooks

notebooks: $(VENV)/has-dev
	$(BIN)/python notebooks/run.py $(ARGS)

figures: $(VENV)/has-base
	$(BIN)/python figures/make.py

costs: $(VENV)/has-emulator
	$(BIN)/dilithium-lab calibrate --out build/costs
	cp build/costs/*.json dilithium_lab/device/costs/

benchmarks: $(VENV)/has-benchmarks
	set -e; for script in benchmarks/*.py; do $(BIN)/python $$script; done

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/has-base: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	touch $@

$(VENV)/has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable ".[$*]"
	touch $@
