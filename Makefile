PYTHON ?= python3
DATA ?= data
BIN := .venv/bin

.PHONY: demo test test-full test-system system-setup lint test-setup encoder heads benchmarks

demo: .venv/.runtime
	$(BIN)/robot-qa demo

test: lint test-setup
	$(BIN)/pytest -m "not slow"

test-full: lint system-setup
	$(BIN)/pytest

test-system: system-setup
	$(BIN)/pytest tests/system

system-setup: test-setup
	deploy/system-packages debootstrap systemd-container

lint: .venv/.extra-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test-setup: .venv/.extra-test
	deploy/system-packages espeak-ng git libasound2-plugins pulseaudio pulseaudio-utils
	$(BIN)/robot-qa setup

encoder: .venv/.extra-train
	$(BIN)/python -m export.train_encoder --data $(DATA)
	$(BIN)/python -m export.heads --data $(DATA) --steps encoder
	$(MAKE) heads

heads: .venv/.extra-train
	$(BIN)/python -m export.heads --data $(DATA)

benchmarks: .venv/.extra-bench
	for name in selection dialog public_sets speed recognition voice lobby replies endurance; do \
	  $(BIN)/python -m benchmarks.$$name --data $(DATA) || exit; \
	done

.venv/.runtime: pyproject.toml
	deploy/system-packages libatomic1 libportaudio2 python3-venv
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e .
	touch $@

.venv/.extra-%: .venv/.runtime
	$(BIN)/pip install -q -e ".[$*]"
	touch $@
