# The tests and the fuzzers under AddressSanitizer and UBSan, in one Clang build: see docs/reference/limits.md.

SANITIZED := $(abspath build/sanitize)
FUZZ_SECONDS ?= 30
FUZZ_SEED ?= 1
SEED_TESTS := tests/formats/tflite tests/formats/onnx tests/formats/armnn tests/layers tests/compiler \
    $(addprefix tests/operators/test_,dynamic_range.py extremes.py gather_operator.py) \
    --ignore tests/formats/armnn/test_damage.py --ignore tests/formats/onnx/test_onnx_loading_cost.py

# Those left out start other programs, or measure memory, which the sanitizer inflates.
SANITIZED_TESTS ?= tests --ignore tests/cli --ignore tests/compat --ignore tests/tools \
    --ignore tests/test_documentation.py --ignore tests/test_notebooks.py \
    --ignore-glob '*loading_cost.py' \
    $(addprefix --ignore tests/api/test_,display.py leaks.py package.py page_faults.py scale_out.py)

.PHONY: build-sanitize test-sanitize fuzz fuzz-seeds

build-sanitize: $(VENV)/build.ready
	$(BIN)/cmake -S csrc -B $(SANITIZED) -G Ninja --log-level=WARNING -DCMAKE_C_COMPILER=clang \
	    -DPYNN_SANITIZE=address,undefined,fuzzer-no-link -DPYNN_FUZZ=ON -DPYNN_TESTS=ON \
	    -DPYNN_PYTHON=ON -DPython_EXECUTABLE=$(BIN)/python
	$(BIN)/cmake --build $(SANITIZED) --parallel $(JOBS)
	$(call copy_package,$(SANITIZED)/site,$(SANITIZED))

# Python never frees some of its own memory, so finding leaks is left to the C tests and fuzzers.
test-sanitize: build-sanitize $(VENV)/test.ready
	$(BIN)/ctest --test-dir $(SANITIZED) --parallel $(JOBS) --output-on-failure
	PYTHONPATH=$(SANITIZED)/site ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 \
	    LD_PRELOAD="$$(clang -print-file-name=libclang_rt.asan-$$(uname -m).so)" \
	    $(BIN)/pytest -q -n $(JOBS) --capture=sys $(SANITIZED_TESTS)

fuzz: build-sanitize fuzz-seeds
	$(MAKE) --no-print-directory --jobs $(JOBS) --output-sync \
	    fuzz-with-tflite fuzz-with-onnx fuzz-with-armnn

fuzz-seeds: install $(VENV)/test.ready
	$(BIN)/python tools/fuzz/record_seeds.py $(SANITIZED)/corpus -q $(SEED_TESTS)

fuzz-with-%:
	cd $(SANITIZED) && fuzz/fuzz_$* corpus/$* -max_total_time=$(FUZZ_SECONDS) -seed=$(FUZZ_SEED) \
	    -max_len=24576 -timeout=60 -malloc_limit_mb=256 -verbosity=0 -print_funcs=0 \
	    -print_final_stats=1
