# Each target sets up what it needs in .venv and build/. They need Python 3.11+ and a C compiler.

PYTHON ?= python3
VENV := .venv
BIN := $(abspath $(VENV))/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
WERROR ?= OFF
TESTS := $(if $(filter-out demo notebooks,$(MAKECMDGOALS)),ON,OFF)
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
C_FILES = $(shell find csrc tests tools docs -name '*.[ch]' -o -name '*.cpp')
export PATH := $(BIN):$(PATH)

# $(call copy_package,SITE,BUILD) puts pynn into SITE with BUILD's extension, which leaves the
# installed package alone.
define copy_package
rm -rf $(1)
mkdir $(1)
cp -pR pynn $(1)
cp $(2)/_core*.so $(1)/pynn/_core.abi3.so
endef

.PHONY: demo test notebooks lint format install clean

demo: install
	@$(PIP) pillow
	@$(BIN)/pynn demo

test: install $(VENV)/test.ready
	$(BIN)/ctest --test-dir build/native --parallel $(JOBS) --output-on-failure
	$(BIN)/pytest -q -n $(JOBS)

notebooks: install $(VENV)/test.ready $(VENV)/notebooks.ready
	$(BIN)/jupyter lab --allow-root notebooks

lint: install $(VENV)/test.ready $(VENV)/lint.ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/clang-format --dry-run --Werror $(C_FILES)
	$(BIN)/python tools/run_clang_tidy.py build/native

format: $(VENV)/lint.ready
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .
	$(BIN)/clang-format -i $(C_FILES)

# Incremental, and builds the C tests beside the extension.
install: $(VENV)/build.ready
	$(PIP) --no-build-isolation --no-deps -Cbuild-dir=build/native \
	    -Ccmake.define.PYNN_TESTS=$(TESTS) \
	    -Ccmake.define.PYNN_WERROR=$(WERROR) .

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)
	$(PIP) "pip>=25.1"

# One for each dependency group of pyproject.toml.
$(VENV)/%.ready: pyproject.toml $(VENV)/pyvenv.cfg
	$(PIP) --group $*
	@touch $@

clean:
	rm -rf build $(VENV)

include $(wildcard tools/*/*.mk)
