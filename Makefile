PYTHON ?= python3
VENV ?= .venv
OLDEST ?= .venv-oldest
BIN := $(VENV)/bin

.PHONY: demo lint test test-oldest test-all bench pictures

demo: $(VENV)/installed
	$(BIN)/python examples/demo.py

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test test-oldest: export WITHOUT_ENGINES := any shape,plain loops

# The tests start hundreds of processes, and Python may have been told not to keep its bytecode.
test: export RANDOM_KERNELS := 2
test: lint
	$(BIN)/python -m compileall -q gpu2cpu_magic
	$(BIN)/pytest -n 2 --dist worksteal -m "not thorough"

# The tests of kernels and magics that lean most on other packages.
test-oldest: $(OLDEST)/installed
	$(OLDEST)/bin/pytest -n 2 --dist worksteal $(wildcard tests/runtime/test_*.py) -k "not check" \
		$(patsubst %,tests/runtime/devices/test_%.py,stand_in_driver library_under_nvrtc) \
		$(patsubst %,tests/meaning/test_%.py,guards survival) \
		$(patsubst %,tests/notebook/test_%.py,cell explorer jupyter messages) tests/docs/test_readme.py

# Every engine, seed and sweep. JupyterLab 4 cannot show ipywidgets 7.7's widgets.
test-all: lint $(OLDEST)/installed
	$(BIN)/pytest -n 2 --dist worksteal
	$(OLDEST)/bin/pytest -n 2 --dist worksteal tests/meaning $(wildcard tests/runtime/test_*.py) \
		tests/passes/test_traps.py tests/notebook tests/measure tests/course tests/docs/test_readme.py \
		--ignore tests/notebook/test_browser.py -k "not test_a_lesson or first_kernel"

bench: $(VENV)/installed
	$(BIN)/python -m benchmarks.against_openmp

pictures: $(VENV)/installed
	$(BIN)/python tests/readme.py

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable ".[test]"
	touch $@

# It is too large for the `test` extra. Without it, its tests and its lesson are skipped.
$(VENV)/pytorch: $(VENV)/installed
	$(BIN)/pip install --quiet torch==2.13.0
	touch $@

$(OLDEST)/installed: pyproject.toml tests/oldest.txt
	$(PYTHON) -m venv $(OLDEST)
	$(OLDEST)/bin/pip install --quiet --editable . --requirement tests/oldest.txt
	touch $@
