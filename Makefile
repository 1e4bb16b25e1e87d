PYTHON ?= python3
# Use RUNTIME=gpu for CUDA. The two cannot share one .venv.
RUNTIME ?= cpu
SOURCE ?= export/earsight_export/sample.mp4
VENV := .venv
PINS := constraints.txt
BIN := $(VENV)/bin
TRIAL := .venv-newest

.PHONY: demo test lint stubs upgrade

demo: $(VENV)/installed-export
	$(BIN)/earsight watch "$$SOURCE"

test: $(VENV)/installed-train,dev
	if command -v npm >/dev/null; then for each in tests clients/node; do npm install --prefix $$each; done; fi
	$(BIN)/pytest --numprocesses=2 --dist=loadfile --no-loadscope-reorder

lint: $(VENV)/installed-train,dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy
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

# Passed through the environment, so that no file name is read as shell or make syntax.
override SOURCE := $(value SOURCE)
export SOURCE
