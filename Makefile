PYTHON ?= python3
# Use RUNTIME=gpu for CUDA. The two cannot share one .venv.
RUNTIME ?= cpu
SOURCE ?= export/earsight_export/sample.mp4
VENV := .venv
PINS := constraints.txt
BIN := $(VENV)/bin
TRIAL := .venv-newest

PYTEST := $(BIN)/pytest --dist=loadfile --no-loadscope-reorder
# The quick tests of servers mostly wait for real time to pass, so they take more workers than cores.
QUICK_WORKERS ?= 6
SLOW_WORKERS ?= 2
NODE_PACKAGES := tests/node_modules clients/node/node_modules
# Nothing is compiled as it is installed, and the tests start Python hundreds of times.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo check test test-unit test-quick test-slow lint stubs upgrade

demo: $(VENV)/installed-export
	$(BIN)/earsight watch "$$SOURCE"

check: $(VENV)/installed-train,dev
	$(MAKE) --jobs=3 --output-sync --keep-going --no-print-directory lint test-unit test-quick

# The slow tests fill the cores, and would make the quick ones late.
test: $(VENV)/installed-train,dev
	$(MAKE) --jobs=2 --output-sync --keep-going --no-print-directory test-unit test-quick
	$(MAKE) --no-print-directory test-slow

# In a process of their own, so that the workers of test-quick need not import torch.
test-unit: $(VENV)/installed-train,dev
	nice $(BIN)/pytest --quiet -m "not slow" tests/unit

test-quick: $(VENV)/installed-train,dev $(NODE_PACKAGES)
	$(PYTEST) --quiet --numprocesses=$(QUICK_WORKERS) -m "not slow" tests/integration

test-slow: $(VENV)/installed-train,dev $(NODE_PACKAGES)
	$(PYTEST) --numprocesses=$(SLOW_WORKERS) -m slow

lint: $(VENV)/installed-train,dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	nice $(BIN)/mypy
	$(BIN)/buf lint protos

stubs: $(VENV)/installed-train,dev
	PATH="$(abspath $(BIN)):$$PATH" scripts/generate-stubs.sh

# Tries the newest versions that pyproject.toml allows, and pins them only if every check passes.
upgrade:
	$(PYTHON) -m venv --clear $(TRIAL)
	$(TRIAL)/bin/python scripts/newest_pins.py ".[cpu,gpu,train,dev]" > $(TRIAL)/pins.txt
	$(MAKE) lint test VENV=$(TRIAL) PINS=$(TRIAL)/pins.txt
	cp $(TRIAL)/pins.txt $(PINS)
	rm -rf $(TRIAL)

# Most modules are never imported, and Python compiles the others when they first are.
$(VENV)/installed-%: pyproject.toml $(PINS)
	$(PYTHON) scripts/install.py $(if $(filter cpu,$(RUNTIME)),--cpu-torch) $(VENV) $(PINS) \
		--no-compile --editable ".[$(RUNTIME),$*]"
	touch $@

# Without npm, the tests that need these are skipped.
%/node_modules: %/package.json
	if command -v npm >/dev/null; then npm install --prefix $* && touch $@; fi

# Passed through the environment, so that no file name is read as shell or make syntax.
override SOURCE := $(value SOURCE)
export SOURCE
