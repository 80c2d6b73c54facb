# Line coverage of the C core by the C tests and the pytest suite together. Needs Clang and LLVM.

COVERAGE := $(abspath build/coverage)
# Without the kernels' forced inlining and -O3, it builds many times faster.
COVERAGE_FLAGS := -fprofile-instr-generate -fcoverage-mapping -Dalways_inline= -Wno-pass-failed
COVERAGE_RUN := LLVM_PROFILE_FILE=$(COVERAGE)/profiles/%4m.profraw
# These tests limit the size of the files that a process may write, and its profile is one.
COVERAGE_TESTS := -k "not a_write_error_stops_the_run and not a_limit_on_the_size_of_files"

.PHONY: coverage

coverage: install $(VENV)/test.ready
	CC=clang $(BIN)/cmake -S csrc -B $(COVERAGE) -G Ninja -DPYNN_TESTS=ON -DPYNN_PYTHON=ON \
	    -DPython_EXECUTABLE=$(BIN)/python -DCMAKE_BUILD_TYPE=Coverage \
	    -DCMAKE_C_FLAGS="$(COVERAGE_FLAGS)"
	CCC_OVERRIDE_OPTIONS="#O1" $(BIN)/cmake --build $(COVERAGE) --parallel $(JOBS)
	rm -rf $(COVERAGE)/profiles
	$(call copy_package,$(COVERAGE)/site,$(COVERAGE))
	$(COVERAGE_RUN) $(BIN)/ctest --test-dir $(COVERAGE) --parallel $(JOBS) --output-on-failure
	$(COVERAGE_RUN) PYTHONPATH=$(COVERAGE)/site $(BIN)/pytest -q -n $(JOBS) $(COVERAGE_TESTS)
	$(BIN)/python tools/coverage/report.py $(COVERAGE)
