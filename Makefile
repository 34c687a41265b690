# Each target does its own set-up, starting from python3 and make.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
SETS ?= ML-DSA-44 ML-DSA-65 ML-DSA-87 Dilithium2 Dilithium3 Dilithium5
TARGETS ?= cortex-m4 cortex-m3 cortex-m0plus portable

.PHONY: secure-boot check-costs check-builds check-matrix check-boards check-proofs check-forms check-fronts
.PHONY: demo test test-slow test-long test-lowest lint lab notebooks figures costs benchmarks

demo: $(VENV)/has-base
	$(BIN)/dilithium-lab plan ML-DSA-65 sign --out build/
	$(BIN)/dilithium-lab export ML-DSA-65 --out build/c/

secure-boot: $(VENV)/has-test
	$(MAKE) -C examples/secure_boot PYTHON=$(abspath $(BIN))/python BUILD=$(abspath build/secure-boot)

test: $(VENV)/has-test
	$(BIN)/python -m pytest -n 2 --dist loadfile -m "not slow"

test-slow: $(VENV)/has-dev
	$(BIN)/python -m pytest -n 2 --dist loadfile -m "slow and not long"

test-long: $(VENV)/has-dev
	$(BIN)/python -m pytest -n 2 --dist loadfile -m long

# Between them, these tests use each dependency, and load each command.
LOWEST := build/lowest
LOWEST_TESTS := $(addprefix tests/,product/test_command.py product/test_stored.py \
  outputs/test_allocate_command.py outputs/test_basics.py outputs/test_diagram.py \
  outputs/test_header.py placement/test_place.py vectors/test_acvp.py vectors/test_rsp.py \
  vectors/test_steps.py emulator/test_machine.py papers/test_formulas.py fpga/test_files.py)

test-lowest: $(LOWEST)/pins.txt
	$(LOWEST)/bin/python -m pytest -n 2 -m "not slow" --disable-warnings $(LOWEST_TESTS)

$(LOWEST)/pins.txt: pyproject.toml .ci/lowest.py
	$(PYTHON) -m venv --clear $(LOWEST)
	$(PYTHON) .ci/lowest.py > $@.new
	$(LOWEST)/bin/pip install --quiet --disable-pip-version-check --no-compile -r $@.new --editable .
	mv $@.new $@

lint: $(VENV)/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

lab: $(VENV)/has-jupyter $(VENV)/has-emulator
	$(BIN)/jupyter lab notebooks $(if $(filter 0,$(shell id -u)),--allow-root)

notebooks: $(VENV)/has-dev
	$(BIN)/python notebooks/run.py $(ARGS)

figures: $(VENV)/has-base
	$(BIN)/python figures/make.py

costs: $(VENV)/has-emulator
	$(BIN)/dilithium-lab calibrate --out build/costs
	cp build/costs/*.json dilithium_lab/mldsa/costs/

check-forms: $(VENV)/has-dev
	EVERY_BUILD=1 $(BIN)/python -m pytest -n 2 tests/twins/test_small_kernels.py tests/export/test_small.py

check-fronts: $(VENV)/has-base
	set -e; for target in $(TARGETS); do for set in $(SETS); do \
	  for job in keygen verify sign "sign --secret-scratch"; do \
	    echo "$$set $$job on $$target"; \
	    $(BIN)/dilithium-lab explore $$set $$job --target $$target --check >/dev/null; \
	  done; done; done

check-costs: $(VENV)/has-test
	EVERY_BUILD=1 $(BIN)/python -m pytest tests/tradeoffs/test_costs.py

check-builds: $(VENV)/has-test
	EVERY_BUILD=1 $(BIN)/python -m pytest -n 2 tests/export/test_builds.py tests/export/test_folder.py

check-matrix: $(VENV)/has-test
	EVERY_BUILD=1 $(BIN)/python -m pytest -n auto tests/checks/test_matrix.py $(ARGS)

check-boards: $(VENV)/has-test
	EVERY_BUILD=1 $(BIN)/python -m pytest -n 2 tests/boards

check-proofs: $(VENV)/has-test
	EVERY_BUILD=1 $(BIN)/python -m pytest -n 2 tests/proofs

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
