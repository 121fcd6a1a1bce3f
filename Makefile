# Each target does its own set-up in .venv, and installs the Debian packages that it lacks.

# The newest Python that LiteRT and TensorFlow are built for, or else the system's, as on a Raspberry Pi.
PYTHON ?= $(shell command -v python$(file < .python-version) || echo python3)
BIN := .venv/bin
NEED := hardware/need-packages.sh
READY := .venv/demo.done
DEVELOPING := .venv/dev.done
ALSA_PACKAGES := gcc libc6-dev libasound2-dev python3-dev
TEST_PACKAGES := $(ALSA_PACKAGES) mosquitto openssl chromium openscad shellcheck systemd git device-tree-compiler

.PHONY: demo install test lint soak speed test-arm count-arm

demo: $(READY)
	$(BIN)/tetraloc demo

# For `tetraloc run`, which needs ALSA.
install: $(READY)
	@$(NEED) $(ALSA_PACKAGES)
	$(BIN)/pip install --quiet --editable '.[alsa,demo]'

# Idle BLAS threads would spin on the other worker's core. Reordered, the files with a few slow tests would come last.
test: $(DEVELOPING)
	@$(NEED) $(TEST_PACKAGES)
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder $(TESTS)

lint: $(DEVELOPING)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

# The slow checks. docs/speed.md says what each shows.
soak: $(DEVELOPING)
	PYTHONPATH=tests $(BIN)/python scripts/soak.py

speed: $(DEVELOPING)
	OPENBLAS_NUM_THREADS=1 PYTHONPATH=tests $(BIN)/python scripts/speed.py $(ODAS:%=--odas %) $(SPEECH:%=--speech %)

test-arm: build/arm/python $(DEVELOPING)
	scripts/test-arm.sh build/image $(TESTS)

count-arm: build/arm/python $(DEVELOPING)
	PYTHONPATH=tests $(BIN)/python scripts/count_instructions.py $< $(SPEECH:%=--speech %)

build/arm/python: build/image/libraries.done scripts/arm-python.sh
	scripts/arm-python.sh build/image

$(BIN)/pip:
	@command -v $(PYTHON) >/dev/null && $(PYTHON) -c 'import ensurepip' 2>/dev/null || $(NEED) python3-venv
	$(PYTHON) -m venv .venv

$(READY): pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[demo]'
	@touch $@

$(DEVELOPING): pyproject.toml | $(BIN)/pip
	@$(NEED) $(ALSA_PACKAGES)
	$(BIN)/pip install --quiet --no-compile --editable '.[alsa,demo,train,dev]'
	@touch $@ $(READY)

include hardware/hardware.mk
